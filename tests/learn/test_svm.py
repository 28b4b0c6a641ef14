"""svm against LIBSVM, as scikit-learn wraps it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from support.learning import LABELLED, labelled_table, saved
from support.program import RANKS, SHARED

OUT = ("-o", "model", "--force")


def rings(rows, classes, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 5))
    radius = np.linalg.norm(x[:, :3], axis=1) + 0.2 * random.normal(size=rows)
    return x, np.argsort(np.argsort(radius)) * classes // rows


def train(program, source, label, *options, **how):
    result = program.result("svm", source, "--label", label, "--verify", *options, *OUT, **how)
    return result, np.load("model/held_out.npy")


def libsvm(x, y, held, **settings):
    from sklearn.svm import SVC

    return SVC(**settings).fit(np.delete(x, held, axis=0), np.delete(y, held))


@pytest.mark.parametrize("ranks", RANKS)
def test_it_finds_the_same_machine(device, ranks):
    rows, classes = {1: (3001, 2), 2: (301, 5), 3: (2803, 3), 8: (31, 2)}[ranks]
    x, y = rings(rows, classes, ranks)
    result, held = train(device, saved(np.c_[y, x]), 0, ranks=ranks)
    theirs = libsvm(x, y, held)
    assert abs(np.bincount(y[held]) - 0.2 * np.bincount(y)).max() <= 0.5
    assert result["accuracy"] == pytest.approx(theirs.score(x[held], y[held]), abs=0.005)
    assert result["support_vectors"] == pytest.approx(len(theirs.support_), rel=0.01)
    sign = -1 if classes == 2 else 1
    np.testing.assert_allclose(np.load("model/offsets.npy"), sign * theirs.intercept_, atol=0.01)
    device.run("project", "model", "x.npy", "-o", "y.npy", "--verify", ranks=ranks)
    assert (np.load("y.npy") != theirs.predict(x)).mean() < 0.002


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ("--kernel linear --cost 0.1", {"kernel": "linear", "C": 0.1}),
        ("--gamma 2 --cost 30", {"gamma": 2, "C": 30}),
        ("--kernel formula:(gamma*dot+1)^3", {"kernel": "poly", "coef0": 1}),
        ("--kernel formula:s=2;exp(-d^2/s)", {"gamma": 0.5}),
    ],
)
def test_other_kernels(kernels, options, settings):
    x, y = rings(1500, 2)
    x[:, 3] += y + 1
    held = train(kernels, saved(np.c_[x, y]), 5, *options.split())[1]
    kernels.run("project", "model", saved(x, "new.npy"), "-o", "y.npy")
    assert (np.load("y.npy") != libsvm(x, y, held, **settings).predict(x)).mean() < 0.002


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("name", LABELLED)
def test_real_tables(kernels, expected, name, standardize):
    x, y = labelled_table(name)
    options = ["--standardize"] * standardize
    result, held = train(kernels, SHARED / "tables" / name, x.shape[1], *options)
    if standardize:
        known = np.delete(x, held, axis=0)
        x = (x - known.mean(axis=0)) / np.where(known.std(axis=0), known.std(axis=0, ddof=1), 1)
    assert result["accuracy"] == pytest.approx(
        libsvm(x, y, held).score(x[held], y[held]), abs=0.005
    )


def test_far_from_zero(cpu):
    x, y = rings(300, 2)
    line = (5, "--gamma", 0.2)
    near = train(cpu, saved(np.c_[x, y]), *line)[0]
    assert train(cpu, saved(np.c_[x + 1e8, y]), *line)[0]["accuracy"] == near["accuracy"]


@pytest.mark.parametrize("names", [["+1", "-1", "007"], ['"a, b"', "None", "<i>é"]])
def test_labels_stay_as_they_were_typed(cpu, names):
    rows = [f"r{i},{names[i % 3]},{10 * (i % 3) + i / 30},{i % 2}" for i in range(30)]
    Path("x.csv").write_text("\n".join(["id,kind,a,b", *rows, "r30,,5,1", "r31,+1,,1\n"]))
    assert "add --drop-missing" in cpu.refusal("svm", "x.csv", "--label", "kind")
    result = train(cpu, "x.csv", "kind", "--drop-missing", "--holdout", 0, ranks=2)[0]
    assert result["classes"] == 3 and "accuracy" not in result
    assert "<i>" not in Path("model/report.html").read_text()
    Path("new.csv").write_text("a,b\n0.5,1\n10.5,0\n20.5,1\n")
    cpu.run("project", "model", "new.csv", "-o", "y.csv", ranks=2)
    assert Path("y.csv").read_text().splitlines() == ["predicted", *names]
    cpu.run("project", "model", "x.csv", "--drop-missing", "-o", "all.csv")
    last = Path("all.csv").read_text().splitlines()[30]
    assert last.startswith("r29,") and last.endswith(names[2])
    if "None" in names:
        assert "write .csv" in cpu.refusal("project", "model", "new.csv", "-o", "y.npy")


def test_parquet_with_words_an_id_and_a_rare_class(cpu):
    x, y = rings(300, 2)
    kind = pd.Categorical(np.where(np.arange(300) % 30 == 7, "rare", np.array(["in", "out"])[y]))
    pd.DataFrame(
        {"id": np.arange(300), "kind": kind, "r": np.linalg.norm(x[:, :3], axis=1)}
    ).to_parquet("x.parquet", row_group_size=70)
    record = cpu.record("svm", "x.parquet", "--label", "kind", "--standardize", *OUT, ranks=2)
    counts, lost = record["warnings"]
    assert "column id only counts the rows" in counts and "classes right: rare" in lost
    cpu.run("project", "model", "x.parquet", "-o", "y.csv")
    assert (pd.read_csv("y.csv")["predicted"] == kind.astype(str)).mean() > 0.8


def test_a_damaged_model_is_refused(cpu):
    x, y = rings(40, 2)
    train(cpu, saved(np.c_[x, y]), 5)
    path = Path("model/model.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"gamma": 1.0}))
    assert "is damaged" in cpu.refusal("project", "model", "x.npy", "-o", "y.npy")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("x.csv", "needs --label"),
        ("x.csv --label one", "has only the class 'x'"),
        ("x.csv --label nowhere", "nowhere"),
        ("x.csv --label two,one", "must name one column"),
        ("x.csv --label gap", "row 1 (counting from 0) has no class"),
        ("random:99x2 --label 0", "so it holds no classes"),
        ("random:2000x2 --label 0", "over 1000 different values"),
        ("x.csv --label two --holdout 1", "--holdout is a share"),
        ("x.csv --label two --kernel poly", "must be rbf, linear"),
        ("x.csv --label two --kernel formula:3", "needs the rows' distance"),
        ("x.csv --label two --kernel linear --gamma 1", "--gamma does nothing"),
        ("x.csv --label two --kernel formula:log(d2-9)", "is not finite"),
    ],
)
def test_refusals(cpu, line, message):
    Path("x.csv").write_text("a,one,two,gap\n1,x,p,u\n2,x,q,\n4,x,p,v\n")
    assert message in cpu.refusal("svm", *line.split())


def test_compute_sanitizer_is_clean(sanitized):
    x, y = rings(101, 2)
    sanitized("svm", saved(np.c_[x, y]), "--label", 5)
