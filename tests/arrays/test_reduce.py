"""Statistics against rational arithmetic."""

import math

import numpy as np
import pytest

from support.arrays import SMALL_TILES, assert_stats, computed, exact_stats, normal, save
from support.program import RANKS, SHARED

STATS = ["sum", "mean", "sd", "min", "max"]


def hard_values(kind, count=12007):
    random = np.random.default_rng(count)
    values = random.normal(size=count)
    if kind == "cancelling":
        values *= 2.0 ** random.integers(-300, 300, count)
        values = random.permutation(np.r_[values, -values[3:]])
    elif kind == "drifting":
        values *= 2.0 ** np.linspace(-480, 520, count)
    elif kind == "window's edge":
        values = np.where(random.random(count) < 0.5, 1 - 2**-53, values * 2.0**-29)
    elif kind == "sparse":
        values *= random.random(count) < 0.01
    scale = {"subnormal": 1e-320, "huge": 1e303}.get(kind, 1)
    values = scale * values + (1e8 if kind == "far from zero" else 0)
    return values.astype("f4") if kind == "single" else values


KINDS = "normal,single,cancelling,drifting,window's edge,sparse,subnormal,huge,far from zero"


@pytest.mark.parametrize("kind", KINDS.split(","))
def test_exact_on_any_device(kernels, kind):
    values = hard_values(kind)
    result = kernels.result("reduce", save("a.npy", values), "--verify")
    assert (result["shape"], result["count"]) == ([len(values)], len(values))
    assert_stats(result, exact_stats(values))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("sign", [1, -1])
def test_late_extremes_among_values_of_one_sign(kernels, sign, dtype):
    values = np.full(8192, 2, dtype)
    values[:512], values[4096], values[7000] = 3, 1, 1.5
    for case in (
        values,
        np.geomspace(9, 1, 1 << 21, dtype=dtype),
        np.geomspace(1, 9, 1 << 21, dtype=dtype),
    ):
        result = kernels.result("reduce", save("a.npy", sign * case))
        assert [result["min"], result["max"]] == sorted([sign * case.min(), sign * case.max()])


def test_the_same_bits_everywhere(cpu, device):
    source = save("a.npy", np.r_[hard_values("cancelling"), normal(200000)])
    wanted = cpu.result("reduce", source)
    assert wanted["sum"] == math.fsum(np.load(source))
    for ranks, isa in zip(RANKS, ["portable", "avx2", "avx512", "avx512"], strict=True):
        how = {"ranks": ranks, "env": {"DISTCOMPUTE_CPU_ISA": isa}}
        assert device.result("reduce", source, *SMALL_TILES, **how) == wanted


@pytest.mark.parametrize("special", [[np.nan], [np.inf], [-np.inf], [np.inf, -np.inf], [-np.nan]])
def test_nan_and_infinities_behave_as_in_numpy(kernels, special):
    values = normal(5000)
    values[2500 : 2500 + len(special)] = special
    result = kernels.result("reduce", save("a.npy", values), ranks=2)
    with np.errstate(invalid="ignore"):
        wanted = [values.sum(), values.mean(), values.std(ddof=1), values.min(), values.max()]
    np.testing.assert_array_equal([float(result[name]) for name in STATS], wanted)


def test_few_values(kernels):
    def stats_of(values):
        result = kernels.result("reduce", save("a.npy", np.array(values, float)), ranks=3)
        return [result[name] for name in STATS]

    assert stats_of([[], []]) == [0, "nan", "nan", "nan", "nan"]
    assert stats_of(2.5) == [2.5, 2.5, "nan", 2.5, 2.5]
    assert stats_of([1.5e308] * 2) == ["inf", 1.5e308, 0, 1.5e308, 1.5e308]


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("shape, order", [((150, 23), "C"), ((5003, 4), "C"), ((3, 5003), "F")])
@pytest.mark.parametrize("ranks, memory", [(1, "1G"), (3, "100K"), (8, "1M")])
@pytest.mark.sweep
def test_along_an_axis(cpu, axis, shape, order, ranks, memory):
    values = np.array(1e6 + normal(*shape), order=order)
    options = (
        "--axis",
        axis,
        "--stat",
        "max,sd,sum",
        "--memory",
        memory,
        "--threads",
        2,
        "--verify",
    )
    result = cpu.result("reduce", save("a.npy", values), *options, "-o", "out.npy", ranks=ranks)
    assert result["sum"] == math.fsum(values.ravel())
    found, lines = np.load("out.npy"), values if axis else values.T
    assert found.shape == ((len(lines), 3) if axis else (3, len(lines)))
    assert (found if axis else found.T)[:, 2].tolist() == [math.fsum(line) for line in lines]
    for line, stats in list(zip(lines, found if axis else found.T, strict=True))[::40]:
        wanted = exact_stats(line)
        assert_stats(
            dict(zip(["max", "sd"], stats, strict=False)),
            {"sd": wanted["sd"], "max": wanted["max"]},
        )


def test_many_long_columns_go_in_groups(cpu):
    values = normal(700, 90)
    np.savetxt("a.csv", values, delimiter=",")
    found = computed(cpu, "reduce", "a.csv", "--axis", 0, "--memory", "200K", ranks=2)
    assert found.tolist() == [math.fsum(column) for column in values.T]


def test_an_empty_axis(cpu, lazy):
    save("a.npy", np.zeros((0, 3)))
    assert computed(lazy, "reduce", "a.npy", "--axis", 0).tolist() == [0, 0, 0]
    assert computed(cpu, "reduce", "a.npy", "--axis", 1, "--stat", "min").shape == (0,)
    assert "no min" in cpu.refusal("reduce", "a.npy", "--axis", 0, "--stat", "min", "-o", "m.npy")


def test_verify_fails_on_a_wrong_sum_and_on_nan(lazy):
    for scale in (1.000001, "nan"):
        done = lazy.run("reduce", "random:9x9", "--verify", env={"LAZY_SCALE": scale}, code=1)
        assert "--verify failed" in done.stderr


@pytest.mark.parametrize("name", ["NumAcc1", "NumAcc4", "Michelso"])
def test_nist_sets(kernels, expected, name):
    facts = expected[f"tables/{name}.txt"]
    result = kernels.result("reduce", SHARED / f"tables/{name}.txt", ranks=2)
    assert result["count"] == facts["n"]
    for key in ("mean", "sd"):
        assert abs(result[key] - facts[key]) <= 2 * math.ulp(facts[key])
