"""poisson against analytic solutions and SciPy's sparse solver, and across ranks and devices."""

import json
import xml.etree.ElementTree as ET
from pathlib import Path

import h5py
import numpy as np
import pytest

from support.fields import boundary, divergence, mode, moving, saved
from support.poisson import (
    FIXED,
    HIGH,
    INSULATED,
    LOW,
    OUT,
    PERIODIC,
    assert_near,
    by_scipy,
    solve,
)
from support.program import BUILD


@pytest.mark.parametrize(
    "faces",
    [[FIXED, FIXED], [INSULATED, INSULATED], [PERIODIC, PERIODIC], [LOW, PERIODIC, HIGH]],
    ids=boundary,
)
def test_second_order(kernels, faces):
    errors = []
    for count in (32, 64):
        dx, shapes, numbers = zip(*(mode(count, pair) for pair in faces), strict=True)
        exact = np.prod(np.meshgrid(*shapes, indexing="ij"), axis=0)
        u, _ = solve(kernels, -3 * np.sum(np.square(numbers)) * exact, faces, dx=dx, k=3)
        errors.append(np.abs(u - exact).max())
    assert errors[0] / errors[1] == pytest.approx(4, abs=0.2)


@pytest.mark.parametrize("varied", [False, True])
@pytest.mark.parametrize(
    ("shape", "faces", "dx", "ranks"),
    [
        ((67, 45), [FIXED, LOW], 0.1, 1),
        ((33, 70), [PERIODIC, PERIODIC], (1, 2.5), 2),
        ((14, 11, 19), [HIGH, PERIODIC, INSULATED], (3, 1, 2), 3),
        ((5, 2, 3), [INSULATED, PERIODIC, INSULATED], 1, 8),
        ((3, 2), [FIXED, INSULATED], 1, 8),
    ],
)
def test_against_scipy(device, shape, faces, dx, ranks, varied):
    f, k, values = np.random.default_rng(1).random((3, *shape))
    k = 0.1 + k if varied else 0.7
    values = None if moving(shape, faces).all() else values
    u, result = solve(device, f, faces, "--verify", dx=dx, k=k, values=values, ranks=ranks)
    assert_near(u, by_scipy(f, faces, dx, k, 0.0 if values is None else values), 1e-9)
    side = (f - result.get("mean_removed", 0)) * moving(shape, faces)
    residual = np.linalg.norm(side - divergence(u, faces, dx, k)) / np.linalg.norm(side)
    assert result["residual"] == pytest.approx(residual, rel=0.05, abs=1e-12)
    assert result["shape"] == list(shape) and result["residual"] <= 1e-10


@pytest.mark.parametrize(
    ("shape", "where", "most"),
    [
        ((130, 150), lambda y, x: np.hypot(y - 50, x - 80) < 30, 13),
        ((130, 150), lambda y, x: np.hypot(y - 50, x - 80) > 30, 13),
        ((130, 150), lambda y, x: y // 5 % 2, 12),
        ((130, 150), lambda y, x: (y + 0.4 * x) // 13 % 2, 30),
        ((130, 150), lambda y, x: (y // 19 + x // 19) % 2, 24),
        ((20, 21, 22), lambda z, y, x: (z // 6 + y // 6 + x // 6) % 2, 20),
    ],
    ids=["inclusion", "hole", "layers", "slanted", "checkerboard", "cubes"],
)
def test_a_thousandfold_jump(kernels, shape, where, most):
    f, faces = np.random.default_rng(2).random(shape), [FIXED] * len(shape)
    k = np.where(where(*np.indices(shape)), 1000.0, 1)
    u, result = solve(kernels, f, faces, k=k)
    assert_near(u, by_scipy(f, faces, k=k), 1e-8)
    assert result["cycles"] <= most


def test_a_wall_of_concrete_and_foam(kernels):
    """The first and last cells' centres lie on the wall's two surfaces."""
    dx, concrete, foam = 0.002, 1.4, 0.035
    k = np.repeat([concrete, foam], [100, 50])[:, None] * np.ones(7)
    values = np.where(k == concrete, 20.0, -5)
    u, _ = solve(kernels, 0 * k, [FIXED, INSULATED], "--verify", dx=dx, k=k, values=values, ranks=2)
    inner, outer = 99.5 * dx / concrete, 49.5 * dx / foam
    interface = (concrete * u[99] + foam * u[100]) / (concrete + foam)
    np.testing.assert_allclose(interface, 20 - 25 * inner / (inner + outer), rtol=1e-8)
    assert (u[0] == 20).all() and (u[-1] == -5).all()


@pytest.mark.parametrize("faces", ["fixed", "periodic", "insulated", "insulated,1+=fixed"])
@pytest.mark.parametrize(
    ("shape", "dx"),
    [("257x257", 1), ("1000x777", 1), ("3x5000", 1), ("258x130", "1,30"), ("34x65x47", "1,9,1.3")],
)
def test_few_cycles_for_any_shape(cpu, shape, dx, faces):
    options = ("--dx", dx, "--boundary", faces, "--remove-mean", *OUT)
    result = cpu.result("poisson", f"random:{shape}", *options)
    assert 0 < result["cycles"] <= 10 and result["residual"] <= result["residual_limit"]


@pytest.mark.parametrize(
    ("shape", "faces", "k", "ranks"),
    [
        ((401, 330), [PERIODIC, LOW], False, 2),
        ((401, 330), [INSULATED, PERIODIC], True, 7),
        ((45, 51, 58), [FIXED, PERIODIC, HIGH], True, 8),
        ((45, 51, 58), [PERIODIC] * 3, False, 3),
    ],
)
@pytest.mark.sweep
def test_the_same_bits(cpu, device, shape, faces, k, ranks):
    f, field = np.random.default_rng(3).random((2, *shape))
    k = np.exp(3 * field) if k else 1
    env = {"LAZY_SEED": ranks * (ranks <= 3), "DISTCOMPUTE_MESSAGE_LIMIT": 3000}
    wanted = solve(cpu, f, faces, "--threads", 3, k=k, env={"DISTCOMPUTE_CPU_ISA": "portable"})
    found = solve(device, f, faces, k=k, ranks=ranks, env=env)
    assert (found[0].tobytes(), found[1]) == (wanted[0].tobytes(), wanted[1])


def test_large_coarse_levels_stay_spread_over_cards(cpu, lazy):
    arguments = ("poisson", "random:601x500", "--boundary", "0=periodic", "--rtol", 1e-2, *OUT)
    aware = ("env", f"LD_PRELOAD={BUILD / 'libdevice_mpi.so'}")
    found = lazy.result(*arguments, "--mpi-buffers", "device", ranks=2, wrapper=aware)
    assert found == lazy.result(*arguments, ranks=2) == cpu.result(*arguments)


@pytest.mark.parametrize(
    "dropped", ["sum downloaded>host", "halo ready>3", "halo downloaded>host", "halo unpacked>0"]
)
def test_each_wait_is_needed(cpu, lazy, dropped):
    arguments = ("poisson", "random:40x30", "--max-cycles", 12, *OUT)
    found = lazy.result(*arguments, ranks=2, env={"LAZY_SKIP": dropped}, code=None)
    assert found != cpu.result(*arguments)


@pytest.mark.parametrize("mean", [0, 0.25, 1e9])
def test_the_mean_is_removed(cpu, mean):
    f = np.random.default_rng(4).integers(-9, 9, (30, 41)).astype(float)
    f[0, 0] -= f.sum()
    options = ("--boundary", "periodic", "--verify", "--json", *OUT)
    done = cpu.run("poisson", saved("f", f + mean), *options)
    assert ("removed the mean of f" in done.stderr) == bool(mean)
    assert json.loads(done.stdout)["result"]["mean_removed"] == mean
    u = np.load("u.npy")
    assert_near(u, by_scipy(f, [PERIODIC, PERIODIC]), 1e-9)
    assert abs(u.mean()) < 1e-14 * np.abs(u).max()


def test_a_lone_well_in_a_closed_aquifer(cpu):
    f = np.zeros((30, 41))
    f[7, 9] = 1230
    line = ("poisson", saved("f", f), "--boundary", "periodic,1=insulated", "--verify", *OUT)
    assert "a mean of 1, and a closed box" in cpu.refusal(*line, ranks=2)
    assert "--remove-mean" in cpu.refusal(*line, "--dry-run")
    assert cpu.result(*line, "--remove-mean")["mean_removed"] == 1
    assert_near(np.load("u.npy"), by_scipy(f, [PERIODIC, INSULATED]), 1e-9)


@pytest.mark.parametrize("kind, excess", [("f8", 1e-12), ("f4", 1e-5)])
def test_a_source_balances_to_the_rounding_of_its_file(cpu, kind, excess):
    f = np.random.default_rng(4).normal(size=(30, 41))
    options = ("--boundary", "insulated", "--verify", *OUT)
    assert not cpu.run("poisson", saved("f", (f - f.mean()).astype(kind)), *options).stderr
    saved("f", (f - f.mean() + excess).astype(kind))
    assert "no steady state" in cpu.refusal("poisson", "f.npy", *options)


@pytest.mark.parametrize(
    ("f", "faces", "values"),
    [
        (np.zeros((9, 8)), [FIXED, FIXED], None),
        (np.full((9, 7), 0.1), [PERIODIC, INSULATED], None),
        (np.ones((2, 8)), [FIXED, FIXED], 3.0),
    ],
)
def test_nothing_to_solve(cpu, f, faces, values):
    u, result = solve(cpu, f, faces, "--verify", values=values)
    assert (result["cycles"], result["residual"]) == (0, 0) and (u == (values or 0)).all()


@pytest.mark.parametrize(("size", "k", "dx"), [(900, 600, -100), (-1000, -900, 400)])
def test_any_units(cpu, size, k, dx):
    f, field = np.random.default_rng(5).random((2, 20, 30)) + 0.5
    u, result = solve(cpu, f, [FIXED, LOW], k=field, values=1.0)
    unit = 2.0 ** (size - k + 2 * dx)
    how = {"dx": 2.0**dx, "k": field * 2.0**k, "values": unit}
    scaled, same = solve(cpu, f * 2.0**size, [FIXED, LOW], "--verify", **how)
    assert same | {"flows": 0} == result | {"flows": 0} and (scaled == u * unit).all()


def test_the_tolerance_and_its_floor(cpu):
    f, faces = np.random.default_rng(6).random((60, 50)), [FIXED, FIXED]
    _, loose = solve(cpu, f, faces, "--rtol", 1e-3, "--verify")
    assert 1e-6 < loose["residual"] <= loose["residual_limit"] == 1e-3
    u, tight = solve(cpu, f, faces, "--rtol", 1e-30, "--verify")
    floor = 4 * np.finfo(float).eps * 8 * np.linalg.norm(u) / np.linalg.norm(f[1:-1, 1:-1])
    assert tight["residual"] <= tight["residual_limit"] == pytest.approx(floor, abs=0)
    drowned = cpu.run("poisson", "f.npy", "--boundary-values", 1e14, *OUT)
    assert "rounding ended the solve" in drowned.stderr


@pytest.mark.parametrize("contrast", [1e5, 1e10])
@pytest.mark.parametrize("enclosure", ["disc", "ring"])
def test_an_enclosed_region_finds_its_level(cpu, enclosure, contrast):
    """The medium is symmetric between faces at 300 and 280, so mirrored cells add up to 580."""
    radius = np.hypot(*(np.indices((120, 120)) - 59.5))
    k = np.where(radius < 30, contrast, 1)
    if enclosure == "ring":
        k = np.where(abs(radius - 30) < 1.5, 1 / contrast, 1)
    values = np.broadcast_to(np.where(np.arange(120) < 60, 300.0, 280.0), k.shape)
    problem = (0 * radius, [INSULATED, FIXED], "--verify")
    u, result = solve(cpu, *problem, k=k, values=values)
    assert_near(u + u[:, ::-1], 580, max(1e-9, 1e-15 * contrast))
    split, same = solve(cpu, *problem, k=k, values=values, ranks=3)
    assert same | {"flows": 0} == result | {"flows": 0} and (split == u).all()
    wider = saved("wider", np.where(radius < 30, 1e11, 1))
    assert "a factor of 1e+10 at most" in cpu.refusal(
        "poisson", "f.npy", "--conductivity", wider, *OUT
    )


def test_no_convergence(cpu):
    done = cpu.run("poisson", "random:60x50", "--max-cycles", 2, "--json", *OUT, ranks=2, code=1)
    result = json.loads(done.stdout)["result"]
    assert f"after 2 cycles the residual is {result['residual']:.3g}," in done.stderr
    assert result["residual"] > 1e-10 and not list(Path().iterdir())


@pytest.mark.parametrize(
    ("options", "env", "message"),
    [
        (("--verify", "--conductivity", "random:60x50"), {"LAZY_SCALE": 1.000001}, "--verify fail"),
        ((), {"LAZY_FAIL_AT": 40, "LAZY_FAIL_RANK": 1}, "fell off the bus"),
        (("--conductivity", 1e-307), {}, "beyond the range of double"),
    ],
)
def test_a_failure_leaves_nothing(lazy, options, env, message):
    done = lazy.run("poisson", "random:60x50", *options, *OUT, ranks=3, env=env, code=1)
    assert message in done.stderr and not list(Path().iterdir())


def test_hdf5_comes_with_xdmf(cpu):
    arguments = ("poisson", "random:9x8x7", "--dx", "1,2,3", "--verify", "-o")
    cpu.run(*arguments, "u.npy")
    cpu.run(*arguments, "u.h5", ranks=2)
    root = ET.parse("u.xdmf").getroot()
    name, dataset = root.find(".//Attribute/DataItem").text.split(":")
    assert root.findall(".//Geometry/DataItem")[1].text == "1 2 3"
    with h5py.File(name) as file:
        np.testing.assert_array_equal(file[dataset], np.load("u.npy"))
    Path("u.h5").unlink()
    assert "u.xdmf" in cpu.refusal(*arguments, "u.h5")


@pytest.mark.parametrize("k", [1, "random:70x60x90"])
def test_a_dry_run_knows_the_memory(lazy, k):
    arguments = ("poisson", "random:70x60x90", "--conductivity", k, "--rtol", 0.5, *OUT)
    planned = lazy.record(*arguments, "--dry-run")["plan"]["gpu_memory_per_rank"]
    assert not list(Path().iterdir())
    assert lazy.record(*arguments)["peak_gpu_memory"]["max"] == pytest.approx(planned, rel=0.1)


def test_a_scaling_study(cpu):
    study = ("scale", "--ranks", "1,2", "--repeats", 1, "-o", "study")
    cpu.run(*study, "--", "poisson", "random:40x30", "--device", "cpu")
    last = json.loads(Path("study/records.jsonl").read_text().splitlines()[-1])
    assert last["study"]["agreement"] == "bits"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("nan.npy",), "nan.npy holds nan at the index (4, 2)"),
        (("f.npy", "--boundary-values", "nan.npy"), "(4, 2); --boundary-values must be finite"),
        (("f.npy", "--boundary-values", "inside.npy"), "would all be dropped"),
        (("f.npy", "--conductivity", -1), "must be 0 or more"),
        (("f.npy", "--conductivity", "random:5x6"), "needs the same"),
        (("f.npy", "--dx", "1e-40,1e40"), "spans more than a factor of 1e+100"),
        (("f.npy", "--boundary", "periodic", "--boundary-values", 1), "leaves none"),
        (("f.npy", "--boundary", "absorbing"), "periodic, convective or flux"),
        (("f.npy", "--rtol", 1), "must be below 1"),
        (("random:30",), "2-D or 3-D"),
        (("random:3x3x3x3",), "2-D or 3-D"),
        (("random:90000x90000x90000",), "of host memory"),
        (("random:500x500", "--memory", "4M"), "ranks with that much each"),
        (("f.npy", "--conductivity", "f.npy", "-o", "f.npy", "--force"), "also an input"),
        (("f.npy", "--boundary-values", "hole.npy", "-o", "hole.npy", "--force"), "also an input"),
        (("f.npy", "-o", "hole.npy"), "--force"),
        (("random:3x3x3", "-o", "u.csv"), "u.csv"),
    ],
)
def test_bad_input(cpu, arguments, message):
    for name, value in (("f", 1), ("hole", 0), ("nan", np.nan)):
        field = np.ones((6, 5))
        field[4, 2] = value
        saved(name, field)
    saved("inside", 1 - np.load("hole.npy"))
    output = () if "-o" in arguments else OUT
    ranks = 3 if "index" in message else 1
    assert message in cpu.refusal("poisson", *arguments, *output, ranks=ranks)


def test_compute_sanitizer_is_clean(sanitized):
    options = ("--conductivity", "random:9x12x21", "--rtol", 0.1, "--boundary", "1=periodic")
    sanitized("poisson", "random:9x12x21", *options, "-o", "u.npy")
