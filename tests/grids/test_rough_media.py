"""poisson in media that need algebraic multigrid, against a refined sparse LU."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.sparse.linalg import splu

from support.callers import script
from support.fields import boundary, moving, saved
from support.poisson import FIXED, HIGH, INSULATED, LOW, OUT, PERIODIC, assert_near, operator, solve
from support.program import BUILD, RANKS

pytestmark = pytest.mark.skipif(
    not (BUILD / "libdistcompute_amg.so").exists(), reason="this build lacks hypre"
)


def refined(f, faces, k, dx=1.0, values=0.0):
    """The residuals are sums of fluxes in long double, which keep the digits that the LU loses."""
    free = moving(f.shape, faces).ravel()
    floats, matrix = free.all(), operator(f.shape, faces, dx, k)
    free[0] &= not floats
    u = np.where(free, 0, np.broadcast_to(values, f.shape).ravel()).astype(np.longdouble)
    factors, links = splu(matrix[free][:, free].tocsc()), matrix.tocoo()
    for _ in range(12):
        residual = f.ravel() - floats * f.mean(dtype=np.longdouble)
        np.subtract.at(residual, links.row, links.data * (u[links.col] - u[links.row]))
        u[free] += factors.solve(residual[free].astype(float))
    return (u - floats * u.mean()).reshape(f.shape).astype(float)


def medium(kind, shape, contrast):
    noise = np.random.default_rng(6).normal(size=shape)
    if kind == "lognormal":
        smooth = gaussian_filter(noise, 1)
        return contrast ** ((smooth - smooth.min()) / np.ptp(smooth))
    cell = np.indices(shape)
    high = noise > 0 if kind == "random" else (cell[0] + 0.4 * cell[-1]) // 3 % 2
    return np.where(high, contrast, 1.0)


@pytest.mark.sweep
@pytest.mark.parametrize("ranks", RANKS)
@pytest.mark.parametrize("contrast", [1e6, 1e10, 1e3])
@pytest.mark.parametrize("kind", ["random", "lognormal", "slanted"])
@pytest.mark.parametrize(
    ("shape", "faces"),
    [
        ((131, 150), [FIXED, FIXED]),
        ((97, 64), [PERIODIC, INSULATED]),
        ((17, 22, 19), [LOW, PERIODIC, HIGH]),
    ],
    ids=["fixed", "closed", "3-D"],
)
def test_default_settings(cpu, shape, faces, kind, contrast, ranks):
    f, k = np.random.default_rng(2).random(shape), medium(kind, shape, contrast)
    u, result = solve(cpu, f, faces, "--verify", k=k, ranks=ranks)
    assert_near(u, refined(f, faces, k), max(1e-8, 1e-15 * contrast))
    assert result["cycles"] <= (60 if "algebraic_cycles" in result else 100)


@pytest.mark.sweep
@pytest.mark.parametrize("ranks", RANKS)
@pytest.mark.parametrize(
    ("shape", "faces"),
    [
        ((41, 30), [FIXED, INSULATED]),
        ((2, 37), [PERIODIC, LOW]),
        ((3, 2), [PERIODIC, PERIODIC]),
        ((3, 3), [FIXED, FIXED]),
        ((9, 1, 8), [HIGH, PERIODIC, PERIODIC]),
        ((7, 11, 9), [PERIODIC] * 3),
    ],
    ids=lambda value: boundary(value) if isinstance(value, list) else str(value),
)
def test_the_matrix_for_any_faces_and_blocks(device, shape, faces, ranks):
    """With another matrix than CG's, the cycles would be many more."""
    f, values = np.random.default_rng(3).normal(size=(2, *shape))
    k, dx = medium("random", shape, 1e4), [0.5, 2, 1][: len(shape)]
    values = None if moving(shape, faces).all() else values
    options = ("--multigrid", "algebraic")
    u, result = solve(device, f, faces, *options, k=k, dx=dx, values=values, ranks=ranks)
    assert_near(u, refined(f, faces, k, dx, 0 if values is None else values), 1e-8)
    assert result["algebraic_cycles"] == result["cycles"] <= 22


def rough_line():
    k = saved("k", medium("random", (150, 150), 3e3))
    return "poisson", "random:150x150", "--conductivity", k, *OUT


@pytest.mark.heavy
def test_geometric_cycles_keep_their_bits_on_any_ranks(cpu):
    line, found = (*rough_line(), "--multigrid", "geometric"), set()
    for ranks in (1, 3):
        assert "algebraic_cycles" not in cpu.result(*line, ranks=ranks)
        found.add(np.load("u.npy").tobytes())
    assert len(found) == 1


@pytest.mark.heavy
def test_without_room_hypre_or_mpi_it_goes_on_slowly(cpu):
    line = rough_line()
    assert cpu.result(*line)["cycles"] < 30
    wanted = np.load("u.npy")
    bare = [shutil.copy(BUILD / "distcompute", "./bare"), *line, "--json"]
    for cause, record in {
        "raise --memory": cpu.record(*line, "--memory", "8M", ranks=2),
        "libhypre-dev": json.loads(
            subprocess.run(bare, env=cpu.environment(), capture_output=True).stdout
        ),
    }.items():
        assert record["result"]["cycles"] > 100 and cause in record["warnings"][0]
    assert_near(np.load("u.npy"), wanted, 1e-8)
    script(
        cpu,
        f"""
        with raises(distcompute.RefusedError, "needs MPI"):
            context.run(*{[*map(str, line)]}, "--multigrid", "algebraic")
        """,
    )
    assert "is a field" in cpu.refusal("poisson", "random:9x9", "--multigrid", "algebraic", *OUT)


def test_a_cards_failure_ends_the_solve(lazy):
    """First within the set-up of the levels, and then among the cycles."""
    for launch in (20, 60):
        env = {"LAZY_FAIL_AT": launch, "LAZY_FAIL_RANK": 1}
        done = lazy.run(*rough_line(), "--multigrid", "algebraic", ranks=3, env=env, code=1)
        assert "fell off the bus" in done.stderr
