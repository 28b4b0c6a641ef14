"""Implicit heat against the exact solution in time, which is a matrix's exponential."""

from pathlib import Path

import numpy as np
import pytest

from support.fields import saved
from support.walls import Body, random_body

RUN, IMPLICIT = ("-o", "run", "--force"), ("--method", "implicit")


@pytest.mark.parametrize("seed", range(8))
def test_it_keeps_its_tolerance(device, seed):
    body, random = random_body(seed, "heat_capacity", "source")
    u, until = random.normal(size=body.shape), 10 ** random.uniform(-1, 2)
    line = ("heat", saved("u", u), *body.options(), "--until", until, *IMPLICIT, "--verify", *RUN)
    result = device.result(*line, "--snapshot-every", until * 0.3, ranks=(1, 2, 3, 8)[seed % 4])
    for name, time in (("snapshot_0001", until * 0.3), ("final", until)):
        found, wanted = np.load(f"run/{name}.npy"), body.later(u, time)
        assert abs(found - wanted).max() < 1e-3 * np.ptp([u, wanted])
    assert result["flows"] == pytest.approx(body.flows(found), rel=1e-10)


def test_it_is_of_second_order(kernels):
    body = Body((12, 9), [("insulated",) * 2] * 2, 1.0)
    u = np.cos(np.pi * (np.arange(12) + 0.5) / 12)[:, None] + np.zeros(9)
    line = ("heat", saved("u", u), *body.options(), "--until", 16, *IMPLICIT, *RUN)
    errors = []
    for dt in (0.125, 0.0625):
        kernels.run(*line, "--dt", dt, "--tolerance", 1e-4)
        errors.append(abs(np.load("run/final.npy") - body.later(u, 16)).max())
    assert errors[0] / errors[1] == pytest.approx(4, abs=0.4)


def copper_in_plastic(side, dimensions):
    copper = np.pad(np.ones((side // 3,) * dimensions, bool), side // 3)
    given = {"conductivity": np.where(copper, 400, 0.2), "transfer_coefficient": 10}
    given |= {"heat_capacity": np.where(copper, 3.4e6, 1.7e6), "ambient": 293}
    body = Body(copper.shape, [("convective",) * 2] * dimensions, 0.06 / side, **given)
    return body, np.where(copper, 353.0, 293)


def test_an_hour_of_cooling_with_default_settings(kernels):
    body, u = copper_in_plastic(30, 2)
    places = saved("places", [[0.03, 0.03], [0.011, 0.004]])
    line = ("heat", saved("u", u), *body.options(), "--until", 3600, *RUN)
    record = kernels.record(*line)
    assert record["options"]["method"] == "implicit" and record["result"]["steps"] < 200
    assert abs(np.load("run/final.npy") - body.later(u, 3600)).max() < 0.01
    interval = kernels.result(*line, "--receivers", places, ranks=2)["trace_interval"]
    traces = np.load("run/traces.npy")
    assert (len(traces) - 1) * interval == pytest.approx(3600)
    for row in (0, 7, 333, len(traces) - 1):
        exact = body.later(u, row * interval)
        assert traces[row] == pytest.approx([exact[15, 15], exact[5:7, 2].mean()], abs=0.02)


def test_a_closed_body_keeps_its_heat(kernels):
    body, u = copper_in_plastic(30, 2)
    kept = {name: body.given[name] for name in ("conductivity", "heat_capacity")}
    closed = Body(body.shape, [("insulated",) * 2] * 2, body.dx, **kept)
    kernels.run("heat", saved("u", u), *closed.options(), "--until", 1e6, *RUN, ranks=3)
    heat = np.genfromtxt("run/totals.csv", delimiter=",", names=True)["heat"]
    assert heat[1] == pytest.approx(heat[0], rel=1e-12) and np.ptp(np.load("run/final.npy")) < 0.01


def test_auto_is_explicit_for_a_short_run_or_given_steps(cpu):
    for options in (("--until", 10), ("--until", 1e5, "--dt", 0.2), ("--steps", 400000)):
        assert cpu.record("heat", "random:6x7", *options, *RUN)["options"]["method"] == "explicit"


def test_a_resume_keeps_the_method_and_the_bits(device):
    body, u = copper_in_plastic(12, 3)
    line = ("heat", saved("u", u), *body.options(), "--snapshot-every", 900)
    device.run(*line, "--until", 3600, "-o", "whole")
    device.run(*line, "--until", 1800, "-o", "run", ranks=2)
    assert "--method" in device.refusal(
        *line, "--until", 3600, "-o", "run", "--resume", "--method", "explicit"
    )
    device.run(*line, "--until", 3600, "-o", "run", "--resume", ranks=3)
    for name in ("final.npy", "totals.csv"):
        assert Path("run", name).read_bytes() == Path("whole", name).read_bytes()


def test_verify_notices_a_run_that_went_wrong(lazy):
    line = ("heat", "random:20x30", "--conductivity", "random:20x30", *IMPLICIT, "-o", "run")
    lazy.run(*line, "--until", 1, env={"LAZY_SCALE": 1.5})
    assert not lazy.record(*line, "--until", 2, "--resume", "--verify", code=1)["verify"]["passed"]


@pytest.mark.parametrize(
    ("options", "message"),
    [("--steps 3", "needs --until"), ("--until 1 --precision single", "double precision only")],
)
def test_refusals(cpu, options, message):
    assert message in cpu.refusal("heat", "random:6x7", *IMPLICIT, *options.split(), *RUN)


def test_a_distant_ambient_does_not_widen_the_tolerance(cpu):
    body, u = copper_in_plastic(21, 2)
    body.given |= {"transfer_coefficient": 0.001, "ambient": 2000}
    u[:] = 293
    cpu.run("heat", saved("u", u), *body.options(), "--until", 100, *IMPLICIT, *RUN)
    wanted = body.later(u, 100)
    assert abs(np.load("run/final.npy") - wanted).max() < 1e-3 * (wanted.max() - 293)
