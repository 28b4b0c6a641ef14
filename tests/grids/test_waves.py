"""Waves with default settings against exact answers; absorbing layers, walls and old runs."""

import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.special import hankel2

from support.fields import listed, ricker, saved, wave
from support.program import FIXTURES, SHARED

OUT = ("-o", "run", "--force")


def shoot(program, shape, source, receivers, wavelet, *options, **how):
    """Returns the times and the traces. `wavelet` is a peak frequency, or a file."""
    wavelet = wavelet if isinstance(wavelet, str) else f"ricker:f={wavelet}"
    options += ("--source-at", listed(source), "--wavelet", wavelet, *OUT)
    options += ("--receivers", saved("receivers", np.array(receivers, float)))
    record = program.record("wave", "zeros:" + "x".join(map(str, shape)), *options, **how)
    traces = np.load("run/traces.npy")
    return record["options"]["dt"] * np.arange(len(traces)), traces.T


def exact_trace(times, offset, f):
    """In a boundless medium whose speed is 1."""
    distance = np.linalg.norm(offset)
    if len(offset) == 3:
        return ricker(times - distance, f) / (4 * np.pi * distance)
    longer = times[1] * np.arange(8 * len(times))
    omega = 2 * np.pi * np.fft.rfftfreq(len(longer), times[1])
    green = np.append(0, hankel2(0, omega[1:] * distance) / 4j)
    return np.fft.irfft(np.fft.rfft(ricker(longer, f)) * green)[: len(times)]


def misfit(found, wanted):
    return float(abs(found - wanted).max() / abs(wanted).max())


@pytest.mark.parametrize("f", [5, 15])
@pytest.mark.heavy
def test_a_shot_over_two_layers(kernels, f):
    table = SHARED / "waves" / f"two_layers_{f}Hz.csv"
    if not table.exists():
        pytest.skip(f"the real data files are not in {SHARED}")
    exact = np.loadtxt(table, delimiter=",", skiprows=1).T
    speed = saved("c", np.repeat([2000.0, 3500], [120, 121])[:, None] * np.ones(401))
    options = ("--speed", speed, "--dx", 5, "--boundary", "absorbing,0-=fixed", "--until", 1.5)
    receivers = [(20, x) for x in (1100, 1300, 1500, 1700)]
    times, traces = shoot(kernels, (241, 401), (20, 1000), receivers, f, *options, "--verify")
    errors = [
        misfit(np.interp(exact[0], times, trace), wanted)
        for trace, wanted in zip(traces, exact[1:], strict=True)
    ]
    print(errors)
    assert max(errors) < 0.03


@pytest.mark.parametrize(
    "offsets",
    [
        [(0, 150), (150, 0), (106, 106), (57, 139)],
        [(0, 375), (4, 375)],
        [(0, 0, 150), (6, 8, 150)],
        pytest.param([(0, 0, 150), (87, 87, 87), (0, 106, 106)], marks=pytest.mark.long),
        pytest.param([(0, 0, 375)], marks=pytest.mark.long),
    ],
    ids=lambda offsets: "x".join(map(str, np.max(offsets, axis=0))),
)
def test_thirty_wavelengths_at_five_cells_each(kernels, offsets):
    """150 cells are 30 of the shortest wavelengths, and 375 are 30 of the strongest. The waves
    graze the absorbing faces all the way."""
    f, shape = 1 / 12.5, np.max(offsets, axis=0) + 1
    options = ("--boundary", "absorbing", "--until", shape.max() + 2.5 / f, "--precision", "single")
    times, traces = shoot(kernels, shape, 0 * shape, offsets, f, *options, "--verify")
    errors = [misfit(t, exact_trace(times, o, f)) for t, o in zip(traces, offsets, strict=True)]
    print(errors)
    assert max(errors) < 0.02


@pytest.mark.parametrize(
    "f, order, slowness", [(0.08, 8, 1), (0.08, 8, 4), (0.03, 4, 1), (0.008, 2, 1), (0.002, 8, 1)]
)
@pytest.mark.heavy
def test_what_an_absorbing_face_returns(kernels, f, order, slowness):
    """Head-on, and at 70 degrees. The echo is the difference from a run whose face is far away,
    over the echo of a fixed face. A fast cell in a far corner puts the layer out of tune."""
    until = 130 + 2.5 / f

    def traces(depth, face):
        speed = np.ones((depth + 21, 201))
        speed[0, -1] = slowness
        options = ("--speed", saved("c", speed), "--order", order, "--until", until)
        options += ("--dt", 0.5 / slowness, "--boundary", f"absorbing,0-={face}", "--tolerance", 1)
        receivers = [(depth, 5), (depth, 115)]
        return shoot(kernels, speed.shape, (depth, 5), receivers, f, *options)[1]

    free = traces(120, "absorbing")
    echoes = [abs(traces(20, face) - free).max(axis=1) for face in ("absorbing", "fixed")]
    print(echoes[0] / echoes[1])
    assert (echoes[0] < 0.005 * echoes[1]).all()


@pytest.mark.parametrize("precision, order", [("double", 8), ("single", 8), ("single", 2)])
def test_layers_stay_quiet_at_the_longest_step(kernels, precision, order):
    speed = np.random.default_rng(0).uniform(0.3, 1, (20, 30))
    options = ("--speed", saved("c", speed), "--boundary", "absorbing,0-=insulated")
    options += ("--dt", {2: 0.707, 8: 0.554}[order], "--order", order, "--precision", precision)
    u = np.pad(np.random.default_rng(1).normal(size=(18, 28)), 1)
    options += ("--steps", 30000, "--snapshot-every", 2500, "--verify")
    kernels.run("wave", saved("u", u), *options, *OUT)
    totals = np.genfromtxt("run/totals.csv", delimiter=",", names=True)
    sizes = np.maximum(totals["max"], -totals["min"])
    assert sizes[-3:].max() < 0.6 * sizes[0]  # slow cells hold some of the shortest waves


@pytest.mark.heavy
def test_a_wave_in_an_endless_channel_does_not_grow(kernels):
    speed = np.ones((20, 30))
    speed[2:6] = 0.6
    options = ("--speed", saved("c", speed), "--boundary", "absorbing,1=periodic", "--dt", 0.5)
    _, (trace,) = shoot(kernels, speed.shape, (4, 4), [(4, 9)], 0.03, *options, "--steps", 50000)
    assert abs(trace[-5000:]).max() < 1.05 * abs(trace[5000:10000]).max()


def test_a_level_field_stays_level_in_its_layers(device):
    options = ("--boundary", "absorbing", "--steps", 200, "--verify", *OUT)
    device.run("wave", saved("u", np.full((9, 7), 101325.0)), *options, ranks=3)
    assert (np.load("run/final.npy") == 101325).all()


@pytest.mark.parametrize("shape", [(23, 30), (9, 8, 11)], ids=str)
def test_a_wall_one_cell_thick_is_a_fixed_face(device, shape):
    u, speed = np.random.default_rng(2).uniform(0.5, 1, (2, *shape))
    speed[..., [2, 5]] = 0
    options = ("--speed", saved("c", speed), "--dt", 0.25, "--steps", 30, "--verify", *OUT)
    device.run("wave", saved("u", u), *options, ranks=3)
    found, faces = np.load("run/final.npy"), [("fixed", "fixed")] * len(shape)
    for room in (np.s_[..., :3], np.s_[..., 2:6], np.s_[..., 5:]):
        wanted = wave(u[room], 0.25, 30, faces, speed=speed[room])[-1]
        np.testing.assert_allclose(found[room], wanted, atol=1e-13)


@pytest.mark.parametrize("start", ["field", "rate"])
def test_the_step_suits_an_initial_field(kernels, start):
    """A standing wave of 10 cells swings 40 times."""
    omega = 2 * np.pi / 10
    u, until = np.cos(omega * np.arange(30)) * np.ones((4, 1)), 400 + 2.5 * (start == "field")
    given = (
        (saved("u", u),)
        if start == "field"
        else ("zeros:4x30", "--initial-rate", saved("v", omega * u))
    )
    kernels.run("wave", *given, "--boundary", "periodic", "--until", until, *OUT, ranks=2)
    assert abs(np.load("run/final.npy")).max() < 0.01


@pytest.mark.parametrize("order, f", [(8, 0.13), (4, 0.08), (2, 0.03)])
@pytest.mark.parametrize("named", [True, False])
def test_a_coarse_grid_is_refused_with_a_spacing_that_will_do(cpu, order, f, named):
    times = np.linspace(0, 9 / f, 400)
    np.savetxt("wavelet.txt", np.c_[times, ricker(times, f)])
    wavelet, distance = f"ricker:f={f}" if named else "wavelet.txt", 6 / f
    options = ("--order", order, "--boundary", "absorbing", "--until", distance + 2 / f)
    line = ("wave", "zeros:3x300", "--source-at", "0,0", "--wavelet", wavelet, *options, *OUT)
    said = cpu.refusal(*line)
    cells, dx = map(float, re.search(r"span (\S+) cells.* --dx (\S+) or less", said).groups())
    assert cells == pytest.approx(1 / (2.5 * f), rel=0.05)
    cpu.refusal(*line, "--dx", 1.15 * dx, "--dry-run")
    cpu.run(*line, "--tolerance", 0.5, "--dry-run")
    count = int(distance / dx)
    offset = (0, count * dx)
    times, (trace,) = shoot(cpu, (3, count + 1), (0, 0), [offset], wavelet, *options, "--dx", dx)
    assert misfit(trace, exact_trace(times, offset, f)) < 0.03


def test_the_least_speed_above_zero_decides(cpu):
    speed = np.ones((30, 30))
    speed[5], speed[20] = 0, 0.25
    shot = ("--source-at", "9,9", "--wavelet", "ricker:f=0.05", "--steps", 9, *OUT)
    assert "span 2 cells" in cpu.refusal("wave", "zeros:30x30", "--speed", saved("c", speed), *shot)


def test_a_longer_resume_keeps_its_step(cpu):
    line = ("wave", "zeros:20x20", "--source-at", "9,9", "--wavelet", "ricker:f=0.04", "-o", "run")
    dt = cpu.record(*line, "--until", 50, "--order", 4)["options"]["dt"]
    longer = cpu.record(*line, "--until", 2000, "--resume")
    assert (longer["options"]["dt"], longer["options"]["order"]) == (dt, "4")
    assert "may be off by" in longer["warnings"][0]


def resumable(fixture):
    Path("run").mkdir()
    shutil.copy(FIXTURES / fixture, "run/checkpoint.hdf5")
    Path("receivers.txt").write_text("15 22\n")
    shot = ("--source-at", "15,17", "--wavelet", "ricker:f=0.06", "--receivers", "receivers.txt")
    return ("wave", "zeros:31x35", "--boundary", "absorbing", "--precision", "single", *shot)


def test_damped_faces_become_matched_layers(device):
    """The checkpoint is of order 2 with 6 damped cells, as the wave begins to enter those."""
    line = (*resumable("checkpoint_wave_damped_v1.hdf5"), "--steps", 150)
    with h5py.File("run/checkpoint.hdf5") as file:
        stored = file["State/Traces"][:]
    resume = (*line, "-o", "run", "--resume")
    assert "--order was not given, and is now 8" in device.refusal(*resume, "--order", 8, "--quiet")
    said = device.run(*resume, "--steps", 60, ranks=3).stderr
    assert "matched layers beyond them" in said and "too coarse" in said
    assert "matched layers" not in device.run(*resume, "--verify", ranks=2).stderr
    device.run(*line, "--order", 2, "--dt", 0.63, "--tolerance", 1, "-o", "unbroken")
    traces = np.load("run/traces.npy")
    np.testing.assert_array_equal(traces[: len(stored)], stored)
    assert misfit(traces, np.load("unbroken/traces.npy")) < 0.01


def test_a_checkpoint_with_layers_resumes(cpu):
    line = (*resumable("checkpoint_wave_layers_v1.hdf5"), "--steps", 150)
    assert "after step 100" in cpu.run(*line, "-o", "run", "--resume", ranks=2).stderr
    cpu.run(*line, "--dt", 0.4, "--absorbing-width", 4, "-o", "unbroken")
    for name in ("final.npy", "traces.npy"):
        assert Path("run", name).read_bytes() == Path("unbroken", name).read_bytes()


@pytest.mark.parametrize("ranks", [1, 8])
def test_places_between_cells(device, ranks):
    """On the nearest cells, these would be 20% off."""
    source, receivers = np.array([20.4, 30.5]), [[40.5, 31.3], [3.7, 58.45], [20.4, 45]]
    options = ("--boundary", "absorbing", "--until", 75, "--verify")
    times, traces = shoot(device, (48, 61), source, receivers, 0.06, *options, ranks=ranks)
    for receiver, trace in zip(receivers, traces, strict=True):
        wanted = exact_trace(times, receiver - source, 0.06)
        assert abs(trace - wanted).max() < 0.015 * abs(wanted).max()


@pytest.mark.parametrize(("order", "ranks", "limit"), [(8, 1, 0.02), (8, 3, 0.02), (2, 2, 0.03)])
def test_a_step_in_density_reflects_as_an_image(device, order, ranks, limit):
    """With one speed on both sides, the echo is that of a mirror image at any angle."""
    f, reflected = 0.03 if order == 8 else 0.012, (2.5 - 1) / (2.5 + 1)
    density = saved("rho", np.where(np.arange(90)[:, None] + np.zeros(70) < 60, 1000, 2500))
    options = ("--density", density, "--boundary", "absorbing", "--order", order, "--verify")
    source, image, places = np.array([30, 20]), np.array([89, 20]), np.array([[20, 50], [80, 45]])
    times, traces = shoot(
        device, (90, 70), source, places, f, *options, "--until", 80 + 2 / f, ranks=ranks
    )
    direct = [exact_trace(times, place - source, f) for place in places]
    echo = reflected * exact_trace(times, places[0] - image, f)
    for trace, wanted in zip(traces, (direct[0] + echo, (1 + reflected) * direct[1]), strict=True):
        assert abs(trace - wanted).max() < limit * abs(wanted).max()


@pytest.mark.parametrize("faces", ["fixed", "insulated,1=periodic", "absorbing,0-=fixed"])
def test_a_rough_density_stays_stable_with_the_same_bits(cpu, device, faces):
    random = np.random.default_rng(3)
    density = saved("rho", np.where(random.random((23, 19)) < 0.3, 1.2, 2500))
    line = ("wave", "random:23x19", "--density", density, "--boundary", faces, "--steps", 1500)
    cpu.run(*line, "--verify", "-o", "one")
    device.run(*line, *OUT, ranks=3)
    assert abs(np.load("one/final.npy")).max() < 100
    assert Path("run/final.npy").read_bytes() == Path("one/final.npy").read_bytes()
