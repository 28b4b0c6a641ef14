"""pairs on a card: its schedule, its single precision, and rows of every width."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from support.program import RANKS

LINE = ("pairs", "exp(-d2/(2*s^2))*w", "x.npy", "y.npy", "w=w.npy", "-o", "out.npy", "--force")


def gaussian_sums(x_rows, y_rows, columns, kind=float, apart=0):
    """Saves two clusters of width 1. It returns the width to use, and the first rows' sums."""
    rng = np.random.default_rng(columns)
    x, y = (
        (rng.normal(size=(rows, columns)) + apart * (np.c_[:rows] % 2)).astype(kind)
        for rows in (x_rows, y_rows)
    )
    w = rng.uniform(0.5, 1, y_rows)
    for name, values in zip("xyw", (x, y, w), strict=True):
        np.save(name, values)
    return f"s={columns**0.5}", np.exp(-cdist(x[:300], y, "sqeuclidean") / (2 * columns)) @ w


@pytest.mark.parametrize("precision", ["single", "double"])
def test_any_ranks_give_the_same_bits(device, precision):
    width, right = gaussian_sums(701, 1301, 3)
    seen = set()
    for ranks in RANKS if precision == "single" else (1, 3):
        device.run(*LINE, width, "--precision", precision, "--verify", ranks=ranks)
        seen.add(np.load("out.npy").tobytes())
    assert len(seen) == 1
    np.testing.assert_allclose(
        np.load("out.npy")[:300], right, rtol=1e-5 if precision == "single" else 1e-13
    )


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["single", "double"])
def test_a_long_x_has_the_bits_of_its_shares(gpu, precision):
    """On one rank a thread goes through all tiles of Y, and on two the blocks share them out."""
    width, right = gaussian_sums(140_001, 900, 3, np.float32)
    gpu.run(*LINE, width, "--precision", precision)
    alone = np.load("out.npy")
    gpu.run(*LINE, width, "--precision", precision, ranks=2)
    assert np.load("out.npy").tobytes() == alone.tobytes()
    np.testing.assert_allclose(alone[:300], right, rtol=1e-5)


@pytest.mark.gpu
@pytest.mark.parametrize(
    "columns, kind", [(3, np.float32), (3, float), (16, np.float32), (40, float), (200, float)]
)
def test_single_keeps_tight_clusters_that_lie_far_apart(gpu, columns, kind):
    width, right = gaussian_sums(300, 2001, columns, kind, apart=1e4)
    record = gpu.record(*LINE, width, "--precision", "single", "--verify")
    assert record["options"]["precision"] == "single"
    np.testing.assert_allclose(np.load("out.npy"), right, rtol=1e-5)


@pytest.mark.gpu
def test_single_logsumexp_does_not_underflow(gpu):
    gaussian_sums(300, 777, 3)
    options = ("--precision", "single", "--reduce", "logsumexp", "-o", "out.npy")
    gpu.run("pairs", "-500 - d/(1 + y0^2)", "x.npy", "y.npy", *options)
    terms = -500 - cdist(np.load("x.npy"), y := np.load("y.npy")) / (1 + y[:, 0] ** 2)
    np.testing.assert_allclose(np.load("out.npy"), logsumexp(terms, axis=1), rtol=1e-6)


def test_values_beyond_single_are_summed_in_double(lazy):
    gaussian_sums(9, 300, 3, apart=3e21)
    record = lazy.record(*LINE, "s=1", "--precision", "single")
    assert record["options"]["precision"] == "double"
    assert any("too large or too small" in note for note in record["notes"])


def test_a_panel_waits_for_the_upload_before_it(lazy):
    width, right = gaussian_sums(9, 1301, 3)
    lazy.run(*LINE, width, ranks=3, env={"LAZY_SKIP": "panel uploaded>host"})
    assert not np.allclose(np.load("out.npy"), right)


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["single", "double"])
def test_quick_arithmetic_decides_nothing(gpu, precision):
    """49 times its rounded inverse is less than 1."""
    np.save("x.npy", [[0.0], [800], [-np.inf]])
    np.save("y.npy", y := np.c_[:999.0])
    formula = "floor(j/49) + (sqrt(y0^2) <= 7) + exp(x0 - y0/3)"
    gpu.run("pairs", formula, "x.npy", "y.npy", "--precision", precision, "-o", "out.npy")
    steps = (y // 49).sum() + 8
    right = [steps + np.exp(-y / 3).sum(), np.inf, steps]
    np.testing.assert_allclose(np.load("out.npy"), right, rtol=1e-6)
