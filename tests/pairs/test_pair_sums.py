"""pairs against SciPy's whole matrix of distances."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from support.formulas import pointed_at
from support.program import RANKS

REDUCTIONS = {name: getattr(np, name) for name in ("sum", "min", "max", "argmin", "argmax")}
REDUCTIONS["logsumexp"] = logsumexp


def paired(program, formula, *line, output="out.npy", **how):
    program.run(
        "pairs", formula, "x.npy", "y.npy", *line, "-o", output, "--force", "--verify", **how
    )
    return np.load(output) if output.endswith("npy") else None


def points(x_rows, y_rows, columns, centre=0):
    rng = np.random.default_rng(x_rows)
    x, y = (centre + rng.normal(size=(rows, columns)) for rows in (x_rows, y_rows))
    np.save("x.npy", x)
    np.save("y.npy", y)
    return x, y


@pytest.mark.parametrize("how", ["sum", "logsumexp"])
def test_any_ranks_threads_and_instruction_sets_give_the_same_bits(cpu, how):
    x, y = points(5, 1301, 3)
    w = np.random.default_rng(1).normal(size=len(y))
    np.save("w.npy", w)
    line = ("exp(-d2/(2*s^2))*w", "s=0.7", "w=w.npy", "--reduce", how)
    runs = [paired(cpu, *line, "--threads", 4 - ranks % 4, ranks=ranks) for ranks in RANKS]
    runs.append(
        paired(cpu, *line, "--evaluator", "compiler", env={"DISTCOMPUTE_CPU_ISA": "portable"})
    )
    assert len({run.tobytes() for run in runs}) == 1
    terms = np.exp(-cdist(x, y, "sqeuclidean") / (2 * 0.7**2)) * w
    np.testing.assert_allclose(runs[0], REDUCTIONS[how](terms, axis=1), rtol=1e-13, atol=1e-13)


@pytest.mark.parametrize("how", REDUCTIONS)
def test_each_reduction_with_each_name(kernels, how):
    x, y = points(301, 777, 37)
    found = paired(kernels, "200*(d - dot/9) + x0*y36 + (i - j)/99", "--reduce", how, ranks=2)
    terms = 200 * (cdist(x, y) - x @ y.T / 9) + np.outer(x[:, 0], y[:, 36])
    right = REDUCTIONS[how](terms + (np.arange(301)[:, None] - np.arange(777)) / 99, axis=1)
    assert found.dtype == right.dtype
    np.testing.assert_allclose(found, right, rtol=1e-12)


def test_tight_clusters_far_from_the_origin(cpu):
    x, y = points(200, 600, 3, centre=1e6)
    y[::2] += 1e3
    np.save("y.npy", y)
    right = np.exp(-cdist(x, y, "sqeuclidean")).sum(axis=1)
    np.testing.assert_allclose(paired(cpu, "exp(-d2)"), right, rtol=1e-13)


def test_ties_go_to_the_first_row_and_nan_is_told(kernels):
    np.save("x.npy", [1.0, 2, -1, 9])
    np.save("y.npy", np.arange(900) % 3)
    formula = "where(x0 == 9, inf, abs(sqrt(x0)^2 - y0))"
    assert paired(kernels, formula, "--reduce", "argmin", ranks=3).tolist() == [1, 2, -1, 0]
    for how in ("sum", "max", "logsumexp"):
        line = ("pairs", formula, "x.npy", "y.npy", "--reduce", how, "--verify")
        result = kernels.result(*line, "-o", f"{how}.npy")
        assert (result["nan"], result["infinite"]) == (1, 1)
    assert np.all(paired(kernels, "-inf", "--reduce", "logsumexp") == -np.inf)


@pytest.mark.parametrize("output", ["out.h5", "out.nc", "out.csv"])
def test_rows_are_integers_in_every_format(cpu, output):
    x, y = points(9, 300, 2)
    paired(cpu, "d2", "--reduce", "argmin", output=output)
    cpu.run("convert", output, "-o", "back.npy")
    np.testing.assert_array_equal(np.load("back.npy").ravel(), cdist(x, y).argmin(axis=1))


def test_charges_beside_the_coordinates(cpu):
    rng = np.random.default_rng(4)
    atoms = pd.DataFrame(rng.normal(size=(50, 4)), columns=["q", "x", "y", "z"])
    atoms.insert(0, "atom", [f"C{k}" for k in range(50)])
    atoms.to_csv("atoms.csv", index=False)
    line = ("pairs", "phi = where(i == j, 0, q/d)", "atoms.csv", "atoms.csv", "-o", "phi.csv")
    message = cpu.run(*line, code=2).stderr
    assert "would also count as a coordinate" in message and pointed_at(message) == "q/d)"
    cpu.run(*line, "--columns", "x,y,z", "--verify", ranks=2)
    distances = cdist(atoms[["x", "y", "z"]], atoms[["x", "y", "z"]]) + np.diag([np.inf] * 50)
    found = pd.read_csv("phi.csv")
    np.testing.assert_allclose(found["phi"], 1 / distances @ atoms["q"], rtol=1e-12)
    assert found["atom"].equals(atoms["atom"])


def test_bad_input(cpu):
    points(4, 600, 2)
    Path("j.csv").write_text("a,b,j\n1,2,10\n3,4,10\n")
    for unit in ("km", "m"):
        Path(f"{unit}.csv").write_text(f"a,b\n[{unit}],[{unit}]\n1,2\n3,4\n")
    Path("gap.csv").write_text("a,b\n1,2\n3,\n")
    Path("ab.csv").write_text("x1,x2\n1,2\n3,4\n")
    for line, cause in [
        (("d", "x.npy", "zeros:5x3"), "2 columns and zeros:5x3 has 3"),
        (("d*w", "x.npy", "y.npy", "w=zeros:4"), "each of the 600 rows"),
        (("d", "x.npy", "gap.csv"), "missing value in column b of row 1"),
        (("d", "gap.csv", "ab.csv"), "name their columns differently"),
        (("d", "km.csv", "m.csv"), "column a is in km in km.csv, and in m in m.csv"),
        (("d", "x.npy", "zeros:2x2x2"), "a row for each sample"),
        (("d", "x.npy", "zeros:1000000x2", "--memory", "8M"), "it needs 3 ranks"),
    ]:
        assert cause in cpu.refusal("pairs", *line, "-o", "out.npy", ranks=2)
    for line, cause in [
        (("y2", "x.npy", "y.npy"), "has 2 columns, and the first is y0"),
        (("x1", "ab.csv", "y.npy"), "column 1 by its number, and column 0 by the names"),
        (("j/d", "j.csv", "j.csv", "--columns", "a,b"), "also a column of j.csv"),
        (("dott", "x.npy", "y.npy"), "did you mean dot?"),
    ]:
        assert cause in cpu.run("pairs", *line, "-o", "out.npy", code=2).stderr
