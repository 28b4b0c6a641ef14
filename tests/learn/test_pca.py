"""pca and project, against NumPy's SVD and scikit-learn."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.arrays import SMALL_TILES, computed, normal, save
from support.program import FIXTURES, SHARED


def table(rows, columns, dtype="f8"):
    return (normal(rows, columns) * np.linspace(1, 3, columns) + 5).astype(dtype)


def by_svd(x, count):
    centred = x.astype("f8") - x.mean(axis=0, dtype="f8")
    _, singular, components = np.linalg.svd(centred, full_matrices=False)
    components = components[:count]
    components *= np.sign(components[range(count), abs(components).argmax(axis=1)])[:, None]
    return singular[:count] ** 2 / (len(x) - 1), components, centred @ components.T


def fitted(program, *arguments, **how):
    program.run("pca", *arguments, "-o", "model", "--force", "--verify", **how)
    return [np.load(f"model/{name}.npy") for name in ("variances", "components", "scores")]


@pytest.mark.parametrize(
    "rows, columns, dtype, ranks",
    [(1501, 13, "f8", 1), (1501, 13, "f4", 3), (23, 701, "f8", 2), (5, 4, "f8", 8)],
)
def test_components_and_projection(device, rows, columns, dtype, ranks):
    x = table(rows, columns, dtype)
    found = fitted(device, save("x.npy", x), "--components", 3, *SMALL_TILES, ranks=ranks)
    wanted = by_svd(x, 3)
    loose = 1e-5 if dtype == "f4" else 1e-9
    for ours, theirs, limit in zip(found, wanted, (1e-9, 1e-9, loose), strict=True):
        assert_allclose(ours, theirs, atol=limit, rtol=0)
    assert found[2].dtype == dtype
    if ranks < 8:
        back = computed(device, "project", "model", "x.npy", "--reconstruct", "--verify")
        assert_allclose(back, wanted[2] @ wanted[1] + x.mean(axis=0, dtype="f8"), atol=loose)


@pytest.mark.parametrize("shape", [(1501, 263), (263, 1501)], ids=str)
def test_products_in_tiles_for_many_threads(cpu, shape):
    x = table(*shape)
    found = fitted(cpu, save("x.npy", x), "--components", 50, "--threads", 7)
    for ours, theirs in zip(found, by_svd(x, 50), strict=True):
        assert_allclose(ours, theirs, atol=1e-9, rtol=0)


def test_against_scikit_learn(cpu):
    peer = pytest.importorskip("sklearn.decomposition").PCA(0.8, svd_solver="full")
    x = table(300, 9)
    scores = peer.fit_transform(x)
    found = fitted(cpu, save("x.npy", x), "--variance", 0.8, ranks=3)
    wanted = peer.explained_variance_, peer.components_, scores
    for ours, theirs in zip(found, wanted, strict=True):
        assert_allclose(ours, theirs, atol=1e-10)


@pytest.mark.parametrize(
    "name, columns, variances",
    [
        ("iris.csv", "0-3", [4.22824170603, 0.242670747929, 0.0782095000429, 0.0238350929734]),
        ("wine_data.csv", "0-12", [99201.7895175, 172.535266478, 9.43811370347, 4.99117860764]),
        ("digits.csv", "0-63", [179.006930098, 163.717746882, 141.788439092, 101.100375203]),
        ("heat_iris.csv", "0-3", [4.22484076832, 0.242243571628, 0.0785239080942, 0.023683027126]),
        ("heat_iris.h5", None, [4.22484076832, 0.242243571628, 0.0785239080942, 0.023683027126]),
    ],
)
def test_real_tables(cpu, expected, name, columns, variances):
    result = cpu.result("pca", SHARED / "tables" / name, *(["--columns", columns] * bool(columns)))
    assert_allclose(result["variances"][:4], variances, rtol=1e-9)


def test_a_line_of_counts_names_no_columns(cpu):
    Path("counted.csv").write_text("3,4,oak,ash,elm\n1,2,3,7,0\n2,1,5,2,1\n4,4,1,3,2\n")
    cpu.run("pca", "counted.csv", "-o", "model")
    assert "oak" not in Path("model/columns.csv").read_text()


@pytest.mark.parametrize("shape", [(2000, 4), (6, 40)])
def test_a_large_mean_and_no_variance(cpu, shape):
    x = table(*shape) + 1e8
    x[:, 1], x[:, 2] = 0.1, x[:, 0]
    variances, components, _ = fitted(cpu, save("x.npy", x), ranks=2)
    assert_allclose(variances, by_svd(x - x[0], min(shape))[0], atol=1e-10)
    assert variances.min() >= 0
    assert_allclose(components @ components.T, np.eye(min(shape)), atol=1e-12)
    scale = np.where(np.ptp(x, axis=0), x.std(axis=0, ddof=1), 1)
    wanted = by_svd((x - x[0]) / scale, min(shape))[0]
    assert_allclose(fitted(cpu, "x.npy", "--standardize")[0], wanted, atol=1e-9)


def test_first_rows_far_from_the_rest(cpu):
    x = table(100000, 2)
    x[:256, 0] += 1e6
    record = cpu.record("pca", save("x.npy", x))
    assert_allclose(record["result"]["variances"], by_svd(x, 2)[0], rtol=1e-6)
    assert record["pipeline"]["tiles"] == 2  # a second pass, from the true mean


def test_a_table_as_people_keep_it(cpu):
    lines = ["id,=1+1,kind,<script>", *(f"{100 * i},{i % 3},cat,{i % 5}" for i in range(20))]
    lines[4], lines[9] = "300,,cat,3", "800,2,dog,NA"
    Path("t.csv").write_text("\r\n".join(lines), encoding="utf-8-sig")
    message = cpu.refusal("pca", "t.csv", "-o", "model", "--quiet")
    assert "line 5, column 1 (=1+1)" in message and "--drop-missing" in message
    said = cpu.run("pca", "t.csv", "-o", "model", "--drop-missing", ranks=3).stderr
    assert "2 (kind)" in said and "2 of 20 rows" in said and "column id holds" in said
    kept = np.load("model/rows.npy")
    assert kept.dtype == "i8" and list(kept) == [i for i in range(20) if i not in (3, 8)]
    scores = by_svd(np.c_[100 * kept, kept % 3, kept % 5], 3)[2]
    assert_allclose(np.load("model/scores.npy"), scores, atol=1e-8)
    assert "<script>" not in Path("model/report.html").read_text()
    sheet = csv.reader(Path("model/columns.csv").read_text().splitlines())
    assert [row[0] for row in sheet] == ["column", "id", "'=1+1", "<script>"]
    assert_allclose(computed(cpu, "project", "model", "t.csv", "--drop-missing"), scores, atol=1e-8)
    assert list(np.load("out.rows.npy")) == list(kept)
    other = ("project", "model", "t.csv", "-o", "s.npy", "--columns")
    assert "where the model has 'id'" in cpu.refusal(*other, "1,0,3")
    assert "the model has 3" in cpu.refusal(*other, "0,1")


@pytest.mark.parametrize(
    "shape, value, options, words",
    [
        ((900, 3), np.nan, (), "row 899, column 2"),
        ((3, 900), np.inf, (), "row 2, column 899"),
        ((9, 3), 1e200, (), "beyond double"),
        ((1, 3), 0, (), "one row"),
        ((2, 3), np.nan, ("--drop-missing", "--quiet"), None),
        ((9, 3), 0, ("--components", 4), "3 components at most"),
        ((9, 3), 0, ("--variance", 95), "such as 0.95"),
        ((9, 3, 2), 0, (), "two dimensions"),
    ],
)
def test_refusals(cpu, shape, value, options, words):
    x = normal(*shape)
    x[-1, -1] = value
    line = ("pca", save("x.npy", x), "-o", "model", *options)
    if words:
        assert words in cpu.refusal(*line, ranks=1 if np.isfinite(value) else 2)
    else:
        assert "one row" in cpu.run(*line, code=2).stderr and not Path("model").exists()


def test_a_saved_model_and_damage_to_it(cpu):
    shutil.copytree(FIXTURES / "pca-1", "model")
    x = table(5, 3)
    scaled = (x - np.load("model/mean.npy")) / np.load("model/scale.npy")
    components = np.load("model/components.npy")
    assert_allclose(computed(cpu, "project", "model", save("x.npy", x)), scaled @ components.T)
    line = ("project", "model", "x.npy", "-o", "s.npy")
    np.save("model/components.npy", -components)
    assert "checksum" in cpu.refusal(*line, ranks=2)
    about = json.loads(Path("model/model.json").read_text())
    for text, words in [
        (json.dumps(about | {"version": 4}), "newer"),
        (json.dumps(about | {"columns": 10**9}), "shape"),
        (json.dumps(about)[:-9], "damaged"),
    ]:
        Path("model/model.json").write_text(text)
        assert words in cpu.refusal(*line)


def test_verify_notices_a_wrong_kernel(lazy):
    done = lazy.run("pca", "random:50x4", "--verify", env={"LAZY_SCALE": 1.001}, code=1)
    assert "--verify failed" in done.stderr


def samples(header, first=None):
    """Five labelled rows, and `first` above them."""
    rows = [f"s{i}," + ",".join(map(str, row)) for i, row in enumerate(table(5, 4))]
    Path("x.csv").write_text("\n".join([header, *filter(None, [first]), *rows]) + "\n")
    return "x.csv"


def test_a_header_of_numbers_is_no_sample(cpu):
    assert cpu.result("pca", samples("land,2019,2020,2021,2022"))["shape"] == [5, 4]
    assert "--header" in cpu.refusal("pca", samples("sample,430.5,420.5,410.5,400.5"))
    assert cpu.result("pca", "x.csv", "--header")["shape"] == [5, 4]


def test_no_sample_goes_unsaid(cpu):
    samples("id,a,b,c,d", "first,NA,,NA,NA")
    assert "--drop-missing" in cpu.refusal("pca", "x.csv")
    cpu.run("pca", "x.csv", "--drop-missing", "-o", "model")
    assert np.load("model/rows.npy").tolist() == [1, 2, 3, 4, 5]
    samples("id,a,b,c,d", "first,1,2,3,5\n,,,,\n#5,1,2,3,4\n# a remark\n")
    assert "line 3, column 1 (a): the cell is empty" in cpu.refusal("pca", "x.csv", "--quiet")
    line = ("pca", "x.csv", "--drop-missing", "--quiet")
    assert "--comment none" in cpu.refusal(*line, ranks=2)
    samples("id,a,b,c,d", "first,1,2,3,5\n,,,,\n#5,1,2,3,4\n")
    assert cpu.result(*line, "--comment", "none")["shape"] == [7, 4]


def test_names_that_differ_in_case_alone(cpu):
    result = cpu.result("pca", samples("id,t,T,p,q"), "--columns", "T,Q")
    assert_allclose(result["variances"], by_svd(table(5, 4)[:, [1, 3]], 2)[0])
    cpu.run("pca", "x.csv", "-o", "model")
    cpu.run("project", "model", samples("id,t,T,P,Q"), "-o", "same.npy")
    swapped = cpu.refusal("project", "model", samples("id,T,t,p,q"), "-o", "other.npy")
    assert "has the column 'T' where the model has 't'" in swapped


def test_force_leaves_the_files_of_others(cpu):
    Path("model").mkdir()
    others = [Path("model", name) for name in ("totals.csv", "final.png", "snapshot_0001.png")]
    for path in others:
        path.touch()
    cpu.run("pca", "random:9x3", "-o", "model", "--force")
    assert all(path.exists() for path in others)
    Path("new.rows.npy").touch()
    assert (
        "from an earlier run" in cpu.run("project", "model", "random:4x3", "-o", "new.npy").stderr
    )
