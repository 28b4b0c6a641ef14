"""Heat and waves against NumPy and against analytic solutions."""

import functools
from pathlib import Path

import numpy as np
import pytest

from support.fields import boundary, heat, listed, mode, ricker, saved, wave
from support.program import RANKS

PAIRS = [
    ("fixed", "fixed"),
    ("insulated", "insulated"),
    ("periodic", "periodic"),
    ("fixed", "insulated"),
    ("insulated", "fixed"),
]
OUT = ("-o", "run", "--force")


def final(program, *arguments, **how):
    program.run(*arguments, *OUT, **how)
    return np.load("run/final.npy")


def random_case(seed):
    """Ragged shapes, from a single cell up, with any faces."""
    random = np.random.default_rng(seed)
    sizes = [[1, 2, 3, 6], [5, 17, 40, 131], [4, 9, 37, 70]][seed % 3]
    shape = tuple(random.choice(sizes, 3 if seed % 3 != 1 and seed % 2 == 0 else 2))
    faces = [PAIRS[i] for i in random.integers(len(PAIRS), size=len(shape))]
    dx = random.uniform(0.5, 1.5, len(shape))
    precision = "single" if seed % 5 == 4 else "double"
    options = ("--boundary", boundary(faces), "--dx", listed(dx), "--precision", precision)
    options += ("--block-steps", random.choice([1, 2, 3, 7, 8, 13]), "--verify")
    tolerance = 1e-13 if precision == "double" else 5e-5
    return random, shape, faces, dx, options, tolerance


def number_or_field(random, name, shape, is_field):
    value = random.uniform(0.5, 2, shape if is_field else ())
    return value, (f"--{name}", saved(name, value) if is_field else float(value))


@pytest.mark.parametrize("seed", range(12))
def test_heat_is_a_plain_loop(device, seed):
    random, shape, faces, dx, options, tolerance = random_case(seed)
    u, plain = random.normal(size=shape), seed >= 8
    k, given = number_or_field(random, "conductivity", shape, seed & 1 and not plain)
    capacity, more = number_or_field(random, "heat-capacity", shape, seed & 2 and not plain)
    source, most = (0, ()) if plain else number_or_field(random, "source", shape, seed & 4)
    options += (*given, *more, *most, "--dt", 0.01, "--until", 0.214)
    found = final(device, "heat", saved("u", u), *options, ranks=RANKS[seed // 3])
    wanted = heat(u, [0.01] * 21 + [0.004], faces, dx, k, capacity, source)
    np.testing.assert_allclose(found, wanted, atol=tolerance, rtol=0)
    assert found.dtype == ("f8" if "double" in options else "f4")


@pytest.mark.parametrize("seed", range(12, 24))
def test_a_wave_is_a_plain_loop(device, seed):
    random, shape, faces, dx, options, tolerance = random_case(seed)
    u = random.normal(size=shape)
    speed, given = number_or_field(random, "speed", shape, seed & 1)
    rate, more = number_or_field(random, "initial-rate", shape, seed & 2)
    order = [8, 2, 8, 4, 8][seed % 5]
    options += (*given, *more, "--dt", 0.1, "--steps", 20, "--order", order)
    found = final(device, "wave", saved("u", u), *options, ranks=RANKS[seed % 4])
    wanted = wave(u, 0.1, 20, faces, dx, speed, rate, order=order)[-1]
    np.testing.assert_allclose(found, wanted, atol=tolerance, rtol=0)


@pytest.mark.parametrize("equation", ["heat", "wave"])
@pytest.mark.parametrize("pairs", [(0, 0), (1, 1), (2, 2), (3, 4), (0, 1, 2)], ids=str)
def test_second_order_convergence(kernels, equation, pairs):
    """The end falls between two steps."""
    faces, end, errors = [PAIRS[i] for i in pairs], 0.02 if equation == "heat" else 0.37, []
    for count in (24, 48):
        dx, shapes, numbers = zip(
            *(mode(count + i * count // 8, pair) for i, pair in enumerate(faces)), strict=True
        )
        u, omega = functools.reduce(np.multiply.outer, shapes), np.linalg.norm(numbers)
        options = ("--boundary", boundary(faces), "--dx", listed(dx), "--until", end)
        if equation == "heat":
            options += ("--dt", dx[0] ** 2 / 41)
            exact = u * np.exp(-(omega**2) * end)
        else:
            options += ("--dt", dx[0] / 4.3, "--initial-rate", saved("v", omega * u), "--order", 2)
            exact = u * (np.cos(omega * end) + np.sin(omega * end))
        errors.append((dx[0], abs(final(kernels, equation, saved("u", u), *options) - exact).max()))
    (coarse, before), (fine, after) = errors
    assert np.log(before / after) / np.log(coarse / fine) == pytest.approx(2, abs=0.12)


@pytest.mark.parametrize("kind", ["insulated", "periodic"])
@pytest.mark.parametrize("varying", [False, True])
def test_heat_is_conserved(kernels, kind, varying):
    random = np.random.default_rng(1)
    u, k, capacity = random.uniform(0.1, 3, (3, 30, 41))
    k[10:20, 5] = 0
    options = ("--conductivity", saved("k", k), "--heat-capacity", saved("c", capacity))
    options, capacity = (options, capacity) if varying else ((), 1)
    found = final(kernels, "heat", saved("u", u), *options, "--boundary", kind, "--steps", 20000)
    assert (capacity * found).sum() == pytest.approx((capacity * u).sum(), rel=1e-13)
    assert np.ptp(found[k > 0]) < 0.1


def test_a_wall_of_concrete_and_foam(kernels):
    """20 degrees inside and -10 outside; each material reaches half a cell beyond its last one."""
    concrete = np.arange(31)[:, None] + np.zeros(3) < 20
    k, capacity = np.where(concrete, 1.4, 0.035), np.where(concrete, 2e6, 4e4)
    u = np.zeros(k.shape)
    u[0], u[-1] = 20, -10
    options = ("--conductivity", saved("k", k), "--heat-capacity", saved("c", capacity))
    options += ("--dx", 0.01, "--boundary", "1=insulated", "--until", 6e5)
    found = final(kernels, "heat", saved("u", u), *options, ranks=2)[:, 1]
    flux = 30 / (0.195 / 1.4 + 0.105 / 0.035)
    interface = 20 - flux * 0.195 / 1.4
    assert found[19] - flux * 0.005 / 1.4 == pytest.approx(interface, abs=1e-4)
    assert found[20] + flux * 0.005 / 0.035 == pytest.approx(interface, abs=1e-4)


def test_single_is_refused_where_it_would_lose_a_slow_cooling(cpu):
    """Copper in plastic: the copper sets the step, and the plastic the pace."""
    copper = np.pad(np.ones((20, 20), bool), 21)
    options = ("--conductivity", saved("k", np.where(copper, 400, 0.2)), "--dx", 0.001)
    options += ("--heat-capacity", saved("c", np.where(copper, 3.4e6, 1.7e6)))
    line = ("heat", saved("u", np.where(copper, 353.0, 293)), *options)
    single = ("--precision", "single")
    assert "use --precision double" in cpu.refusal(*line, *single, "--until", 3600, *OUT)
    assert "off by 0.063" in cpu.refusal(*line, *single, "--steps", 3000, *OUT)
    wanted = final(cpu, *line, "--steps", 2800)
    assert abs(final(cpu, *line, *single, "--steps", 2800) - wanted).max() < 0.001 * 60
    cpu.run(*line, *single, "--steps", 3000, "--tolerance", 0.01, *OUT)


def test_single_may_run_long_where_fixed_faces_drain_its_rounding(cpu):
    line = ("heat", "random:40x30", "--steps", 50000)
    assert abs(final(cpu, *line, "--precision", "single") - final(cpu, *line)).max() < 1e-4


def test_the_step_that_it_chooses(device):
    """The worst cell sets the limit, not the best conductor with the least capacity."""
    k = np.where(np.arange(9)[:, None] + np.zeros(7) < 4, 100.0, 1.0)
    options = ("random:9x7", "--conductivity", saved("k", k), "--heat-capacity", "k.npy")
    limit = 1 / (3 + 200 / 101)
    done = device.run("heat", *options, "--steps", 3, *OUT, ranks=2)
    assert f"using --dt 0.18; steps up to {limit:.6g} are stable" in done.stderr
    assert f"the limit is {limit:.6g}" in device.refusal(
        "heat", *options, "--dt", 0.21, "--steps", 3, *OUT
    )
    silence = ("wave", "zeros:5x6x7", "--speed", 2, "--dx", "1,2,2", "--until", 1, *OUT)
    record = device.record(*silence, "--order", 2)
    assert (record["options"]["dt"], record["result"]["steps"]) == (0.36, 3)
    device.run("heat", "random:5x6", "--dx", 0.1, "--dt", 0.0025, "--steps", 1, *OUT)


@pytest.mark.parametrize("wavelet", ["ricker:f=0.1,delay=3,amplitude=2", "steps.npy", "times.csv"])
def test_a_shot_and_its_traces(device, wavelet):
    faces, dx, dt = [("insulated", "fixed"), ("periodic", "periodic")], np.array([0.5, 2]), 0.25
    strengths = 2 * ricker(dt * np.arange(31), 0.1, 3)
    np.save("steps.npy", strengths)
    pairs = [f"{dt * step};{value}" for step, value in enumerate(strengths)]
    Path("times.csv").write_text("\r\n".join(["time;value", *pairs]))
    point = np.zeros((13, 11))
    point[0, 10] = 1 / dx.prod()
    cells = np.array([[0, 10], [11, 0], [4, 5], [0, 10], [7, 9]])
    np.savetxt("receivers.txt", cells * dx)
    options = ("--boundary", boundary(faces), "--dx", listed(dx), "--dt", dt, "--steps", 30)
    options += ("--source-at", "0,20", "--wavelet", wavelet, "--receivers", "receivers.txt")
    options += ("--tolerance", 1)
    found = final(device, "wave", "zeros:13x11", *options, "--block-steps", 4, "--verify", ranks=3)
    wanted = wave(0 * point, dt, 30, faces, dx, force=lambda t: point * 2 * ricker(t, 0.1, 3))
    np.testing.assert_allclose(found, wanted[-1], atol=1e-13)
    np.testing.assert_allclose(np.load("run/traces.npy"), wanted[:, *cells.T], atol=1e-13)


def test_verify_notices_a_wrong_kernel(lazy):
    for equation in ("heat", "wave"):
        arguments = (equation, "random:20x30", "--steps", 3, "--verify", *OUT)
        record = lazy.record(*arguments, env={"LAZY_SCALE": 1 + 1e-9}, code=1)
        assert not record["verify"]["passed"]


def test_compute_sanitizer_is_clean(sanitized):
    shot = ("--source-at", "9,9", "--wavelet", "ricker:f=0.02", "--speed", "random:70x301")
    for arguments in (
        ("heat", "random:70x301"),
        ("heat", "random:20x41x67"),
        ("wave", "random:70x301", *shot, "--tolerance", 1),
    ):
        options = ("--until", 4.1, "--block-steps", 15, "--boundary", "1=periodic", *OUT)
        sanitized(*arguments, *options)
    walls = saved("c", np.random.default_rng(0).random((9, 19, 70)) > 0.1)
    options = ("--speed", walls, "--boundary", "absorbing,1=fixed", "--dt", 0.3, "--until", 1)
    sanitized("wave", "random:9x19x70", *options, *OUT)
