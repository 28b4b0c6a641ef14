"""knn against plain differences in NumPy, and against scikit-learn."""

from pathlib import Path

import numpy as np
import pytest

from support.learning import LABELLED, labelled_table, saved
from support.program import RANKS, SHARED

OUT = ("-o", "near", "--force")


def search(program, *arguments, **how):
    result = program.result("knn", *arguments, *OUT, **how)
    indices, distances = np.load("near/indices.npy"), np.load("near/distances.npy")
    assert result["shape"] == list(indices.shape) and indices.dtype == np.int64
    return indices, distances


def plainly(x, y, count):
    others = x if y is None else y
    squares = np.array([((others.astype(float) - row) ** 2).sum(axis=1) for row in x])
    if y is None:
        np.fill_diagonal(squares, np.inf)
    indices = np.argsort(squares, axis=1, kind="stable")[:, :count]
    return indices, np.sqrt(np.take_along_axis(squares, indices, axis=1))


def assert_exact(found, x, y, count):
    indices, distances = plainly(x, y, count)
    np.testing.assert_array_equal(found[0], indices)
    np.testing.assert_allclose(found[1], distances, rtol=1e-13)


@pytest.mark.parametrize("ranks", RANKS)
def test_it_is_exact_on_any_ranks(device, ranks):
    random = np.random.default_rng(ranks)
    x = random.normal(size=(203 + ranks, 33)).astype(np.float32)
    y = random.normal(size=(1301, 33))
    line = (saved(x, "x.npy"), saved(y, "y.npy"), "--neighbours", 7, "--verify")
    found = search(device, *line, ranks=ranks)
    assert_exact(found, x, y, 7)
    if ranks > 2:
        assert search(device, *line)[1].tobytes() == found[1].tobytes()


@pytest.mark.parametrize("seed", range(6))
def test_odd_shapes_and_ties(kernels, seed):
    random = np.random.default_rng(seed)
    rows, columns = [(2, 1), (5, 70), (65, 2), (700, 3), (130, 1), (600, 26)][seed]
    count = [1, 4, 64, 33, 31, 1][seed]
    x = random.integers(0, 4, (rows, columns)).astype(float)
    found = search(kernels, saved(x), "--neighbours", count, ranks=1 + seed % 3)
    assert_exact(found, x, None, count)


@pytest.mark.parametrize("kind", ["far", "clusters", "outlier", "tiny", "huge"])
def test_hard_data_stays_exact(kernels, kind):
    random = np.random.default_rng(0)
    x = random.normal(size=(900, 40))
    x += {"far": 1e6, "clusters": 1e6 * random.integers(-1, 2, (900, 1))}.get(kind, 0)
    x[5] *= 1e30 if kind == "outlier" else 1
    x *= {"tiny": 1e-90, "huge": 1e90}.get(kind, 1)
    found = search(kernels, saved(x), "--neighbours", 3, "--verify")
    keep = np.arange(900) != 5  # whose distances all round to one value
    np.testing.assert_array_equal(found[0][keep], plainly(x, None, 3)[0][keep])


def test_more_rows_than_a_panel(kernels):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(40, 24)), random.normal(size=(40001, 24))
    assert_exact(search(kernels, saved(x, "x.npy"), saved(y, "y.npy")), x, y, 5)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("name", LABELLED)
def test_real_tables_against_scikit_learn(kernels, expected, name, metric):
    from sklearn.neighbors import NearestNeighbors

    x, _ = labelled_table(name)
    line = (SHARED / "tables" / name, "--exclude-columns", x.shape[1], "--metric", metric)
    indices, distances = search(kernels, *line, "--neighbours", 10)
    theirs = NearestNeighbors(n_neighbors=11, metric=metric).fit(x).kneighbors()
    np.testing.assert_allclose(distances, theirs[0][:, :10], atol=1e-9)
    untied = (np.diff(theirs[0]) > 1e-9).all(axis=1)
    assert untied.sum() > 10 and (indices == theirs[1][:, :10])[untied].all()


def test_names_standardizing_and_missing_rows(cpu):
    Path("y.csv").write_text("name,a,b\np,0,0\nq,1,3000\nr,2,1000\n")
    Path("x.csv").write_text("name,a,b\ns,2,0\nt,,5\nu,0,1000\n")
    line = ("x.csv", "y.csv", "--neighbours", 1, "--drop-missing")
    assert search(cpu, *line)[0].tolist() == [[0], [2]]
    assert search(cpu, *line, "--standardize", ranks=3)[0].tolist() == [[2], [0]]
    assert np.load("near/rows.npy").tolist() == [0, 2]
    Path("x.csv").write_text("b,a\n2,0\n")
    assert "has the column 'a' where x.csv has 'b'" in cpu.refusal("knn", *line, *OUT)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("random:4x2 --neighbours 4", "has only 3 other rows"),
        ("random:9x2 random:4x2", "asks for 5, and random:4x2 has only 4 rows"),
        ("random:9x2 random:9x3", "has 3 columns to use, and random:9x2 has 2"),
        ("random:9x2 random:9x2 random:9x2", "one argument too many"),
        ("zeros:9x2 --metric cosine", "row 0 (counting from 0) is all zeros"),
        ("random:900000x2 --memory 10M", "memory"),
        ("nan.npy", "row 7, column 1"),
        ("large.npy", "use other units"),
    ],
)
def test_refusals(cpu, line, message):
    saved(np.where(np.arange(18).reshape(9, 2) == 15, np.nan, 1), "nan.npy")
    saved(np.full((9, 2), 1e200), "large.npy")
    assert message in cpu.refusal("knn", *line.split(), *OUT, ranks=1 + 2 * ("npy" in line))


def test_compute_sanitizer_is_clean(sanitized):
    sanitized("knn", "random:301x5", "--neighbours", 33, *OUT)
