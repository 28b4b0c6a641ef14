"""kmeans against NumPy and scikit-learn."""

from pathlib import Path

import numpy as np
import pytest

from support.learning import LABELLED, labelled_table, saved
from support.program import SHARED

OUT = ("-o", "model", "--force")


def blobs(rows, columns, count, seed=0):
    random = np.random.default_rng(seed)
    which = random.integers(count, size=rows)
    return 8 * random.normal(size=(count, columns))[which] + random.normal(size=(rows, columns))


def fit(program, source, clusters, *options, **how):
    result = program.result("kmeans", source, "--clusters", clusters, *options, *OUT, **how)
    return result["inertia"], np.load("model/labels.npy"), np.load("model/centres.npy")


def assert_fixed_point(x, inertia, labels, centres):
    squares = ((x[:, None] - centres) ** 2).sum(axis=2)
    np.testing.assert_array_equal(labels, squares.argmin(axis=1))
    assert inertia == pytest.approx(squares.min(axis=1).sum(), rel=1e-9)
    means = [x[labels == cluster].mean(axis=0) for cluster in range(len(centres))]
    np.testing.assert_allclose(centres, means, rtol=1e-14, atol=1e-9)


def test_the_same_bits_on_any_ranks(device):
    x = blobs(1003, 35, 7).astype(np.float32)
    line = (saved(x), 9, "--restarts", 2, "--verify")
    first = fit(device, *line, "--threads", 2)
    assert_fixed_point(x.astype(float), *first)
    for ranks in (2, 3, 8):
        found = fit(device, *line, ranks=ranks)
        assert all(np.array_equal(a, b) for a, b in zip(found, first, strict=True))


@pytest.mark.parametrize("name", LABELLED)
def test_real_tables_against_scikit_learn(kernels, expected, name):
    from sklearn.cluster import KMeans

    x, y = labelled_table(name)
    count = len(set(y))
    inertia = fit(kernels, SHARED / "tables" / name, count, "--exclude-columns", x.shape[1])[0]
    assert inertia < 1.01 * KMeans(count, n_init=10, random_state=0).fit(x).inertia_


@pytest.mark.parametrize(("columns", "clusters"), [(24, 3), (64, 70), (101, 129), (130, 5)])
def test_wide_rows_with_ties(kernels, columns, clusters):
    x = np.random.default_rng(0).integers(0, 2, (401, columns)).astype(float)
    assert_fixed_point(x, *fit(kernels, saved(x), clusters, "--restarts", 1))


def test_far_from_zero_and_with_an_outlier(kernels):
    x = blobs(500, 3, 4) + 1e6
    x[7] = 1e15
    found = fit(kernels, saved(x), 5, "--verify")
    assert_fixed_point(x, *found)
    assert found[0] < 1.2 * 3 * 500


@pytest.mark.parametrize(("distinct", "clusters"), [(1, 1), (1, 3), (4, 4), (4, 6), (40, 40)])
def test_duplicate_rows(cpu, distinct, clusters):
    x = np.repeat(np.random.default_rng(0).normal(size=(distinct, 2)), 1 + 39 // distinct, axis=0)
    done = cpu.run("kmeans", saved(x), "--clusters", clusters, "--verify", *OUT, ranks=3)
    labels, centres = np.load("model/labels.npy"), np.load("model/centres.npy")
    np.testing.assert_allclose(centres[labels], x, atol=1e-15)
    assert ("clusters have rows" in done.stderr) == (clusters > distinct)


def test_project_gives_the_same_labels(device):
    x = blobs(60, 2, 3) * [1, 1000]
    Path("x.csv").write_text("city,a,b\n" + "".join(f'"c, {a:.0f}",{a},{b}\n' for a, b in x))
    _, labels, centres = fit(device, "x.csv", 3, "--standardize")
    np.testing.assert_allclose(centres[0], x[labels == 0].mean(axis=0))
    device.run("project", "model", "x.csv", "-o", "labels.csv", "--verify", ranks=3)
    assert Path("labels.csv").read_text() == Path("model/labels.csv").read_text()
    assert Path("labels.csv").read_text().startswith(f'city,cluster\n"c, {x[0, 0]:.0f}",')
    device.run("project", "model", saved(x[:7]), "-o", "labels.npy")
    np.testing.assert_array_equal(np.load("labels.npy"), labels[:7])


def test_too_few_passes_fail_the_check(cpu):
    line = ("kmeans", "random:2000x2", "--clusters", 30, "--iterations", 1, "--verify")
    said = cpu.run(*line, code=1).stderr
    assert "the centres still moved" in said and "--verify failed" in said


@pytest.mark.parametrize(
    ("line", "message"),
    [("random:4x2 --clusters 5", "has only 4 rows"), ("random:4x2", "needs --clusters")],
)
def test_refusals(cpu, line, message):
    assert message in cpu.refusal("kmeans", *line.split(), *OUT)


def test_compute_sanitizer_is_clean(sanitized):
    sanitized("kmeans", "random:301x25", "--clusters", 3, "--restarts", 1, "--iterations", 2)
