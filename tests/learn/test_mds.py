"""mds against SciPy's distances and scikit-learn's SMACOF."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from support.learning import LABELLED, labelled_table, saved
from support.program import RANKS, SHARED

OUT = ("-o", "map", "--force")


def stress_of(scores, distances):
    return np.sqrt(((pdist(scores) - distances) ** 2).sum() / (pdist(scores) ** 2).sum())


def scale(program, *arguments, **how):
    stress = program.result("mds", *arguments, *OUT, **how)["stress"]
    return stress, np.load("map/scores.npy")


@pytest.mark.parametrize("ranks", RANKS)
def test_it_is_smacof_from_the_principal_components(device, ranks):
    axes = {1: 1, 2: 2, 3: 3, 8: 5}[ranks]
    x = np.random.default_rng(ranks).normal(size=(61, 7)) * np.arange(7, 0, -1) + 1e6
    centred, wanted = x - x.mean(axis=0), pdist(x)
    left, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    plain = (left * sizes)[:, :axes]
    for _ in range(4):
        ratios = squareform(wanted / pdist(plain))
        plain = (ratios.sum(axis=1)[:, None] * plain - ratios @ plain) / 61
    for source in (x, squareform(wanted)):
        line = (saved(source), "--components", axes, "--iterations", 4)
        stress, scores = scale(device, *line, ranks=ranks)
        np.testing.assert_allclose(pdist(scores), pdist(plain), rtol=1e-6, atol=1e-6)
        assert stress == pytest.approx(stress_of(scores, wanted))


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.long] * ("digits" in name)) for name in LABELLED]
)
def test_real_tables_against_scikit_learn(kernels, expected, name):
    from sklearn.manifold import smacof

    x, _ = labelled_table(name)
    stress, scores = scale(
        kernels, SHARED / "tables" / name, "--exclude-columns", x.shape[1], "--verify"
    )
    theirs = smacof(squareform(pdist(x)), n_init=4, random_state=0)[0]
    assert stress == pytest.approx(stress_of(scores, pdist(x)))
    assert stress < 1.01 * stress_of(theirs, pdist(x))


def test_many_tiles(kernels):
    x = np.random.default_rng(0).normal(size=(1500, 3)) * [3, 2, 0.1]
    stress, scores = scale(kernels, saved(x), "--verify", "--gpu-memory", "20M")
    assert stress == pytest.approx(stress_of(scores, pdist(x))) and stress < 0.005


@pytest.mark.parametrize("rows", [[[0, 1], [3, 5]], [[1, 2]] * 3, [[0], [0], [2], [7]]])
def test_flat_and_duplicate_rows(cpu, rows):
    stress, scores = scale(cpu, saved(rows), "--metric", "euclidean", "--verify", ranks=3)
    np.testing.assert_allclose(pdist(scores), pdist(rows), atol=1e-7)
    assert stress < 1e-7


def test_a_matrix_with_names(cpu):
    Path("km.csv").write_text(",A,B,C\nA,0,3,4\nB,3,0,5\nC,4,5,0\n")
    assert "counts as distances" in cpu.run("mds", "km.csv", *OUT).stderr
    np.testing.assert_allclose(pdist(np.load("map/scores.npy")), [3, 4, 5])
    lines = Path("map/scores.csv").read_text().splitlines()
    assert lines[0] == ",score1,score2" and lines[3].startswith("C,")


def test_too_few_passes_fail_the_check(cpu):
    said = cpu.run("mds", "random:99x9", "--iterations", 1, "--verify", *OUT, code=1).stderr
    assert "the stress still fell" in said and "--verify failed" in said


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([[0, 1, 2], [1, 0, 2], [2, 3, 0]], "", "is not symmetric: from row 1 to 2"),
        ([[0, -1], [-1, 0]], "", "no distance is negative"),
        ([[1, 1], [1, 0]], "--metric precomputed", "from itself is 0"),
        ([[0, 1, 2], [1, 0, 2]], "--metric precomputed", "is square"),
        ([[0, 1], [1, 0]], "--standardize", "holds distances"),
        ([[7, 0, 1, 2], [8, 1, 0, 2], [9, 2, 2, 0]], "", "add --exclude-columns 0"),
        ([[0, 1]], "", "at least two rows"),
    ],
)
def test_refusals(cpu, rows, options, message):
    assert message in cpu.refusal("mds", saved(rows), *options.split(), *OUT, ranks=len(rows) - 1)


def test_compute_sanitizer_is_clean(sanitized):
    sanitized("mds", "random:301x5", "--iterations", 2, "--components", 3, *OUT)
