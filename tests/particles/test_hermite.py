"""--integrator hermite: known answers, the same bits, stops, and collisions."""

import json
import re
import shutil
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest

from support.bodies import Bodies, cluster, figure_eight, galaxy, integrate
from support.formats import read_hdf5, write_gadget, write_text
from support.program import FIXTURES, SHARED
from support.runs import (
    assert_same_results,
    checkpoint_step,
    energy_table,
    results,
    running,
    wait_for,
)

HERMITE = ("nbody", "--integrator", "hermite")
RESUME = ("-o", "run", "--resume")


def evolve(program, bodies, until, *options, **how):
    """The record's result, and the final state."""
    arguments = (write_text("in.txt", bodies), "--until", until, *options, "-o", "run", "--force")
    return program.result(*HERMITE, *arguments, **how), read_hdf5("run/final.hdf5")


def kepler(eccentricity):
    """At apocentre, with a period of 2 pi."""
    r, v = 1 + eccentricity, np.sqrt((1 - eccentricity) / (1 + eccentricity))
    shares = np.array([[0.25], [-0.75]])
    return Bodies([0.75, 0.25], shares * [r, 0, 0], shares * [0, v, 0])


def mixed_system(count=900):
    """Three ragged tiles of sources, two softenings, and test particles among them."""
    bodies = cluster(count)
    bodies.mass[3::5] = 0
    bodies.softening = np.where(np.arange(count) < 0.6 * count, 0.01, 0.05)
    return write_text("mixed.txt", bodies)


def test_fourth_order(cpu):
    start = figure_eight()
    wanted = integrate(start, 2).position

    def order(option, values, *others):
        finals = [evolve(cpu, start, 2, option, value, *others)[1] for value in values]
        misses = [abs(final.position - wanted).max() for final in finals]
        return np.polyfit(np.log(values), np.log(misses), 1)[0]

    assert order("--dt", [0.02, 0.01, 0.005], "--eta", 1) == pytest.approx(4, abs=0.15)
    assert order("--eta", [4e-3, 1e-3, 2.5e-4]) == pytest.approx(2, abs=0.15)


def test_the_pythagorean_problem(cpu):
    start = Bodies([3, 4, 5], [[1, 3, 0], [-2, -1, 0], [1, -1, 0]], np.zeros((3, 3)))
    result, final = evolve(cpu, start, 10, "--eta", 1e-4)
    wanted = [[0.7784804, 0.1413923], [-2.0250925, 0.0972194], [1.1529857, -0.1626109]]
    np.testing.assert_allclose(final.position[:, :2], wanted, rtol=0, atol=1e-6)
    assert result["kinetic"] + result["potential"] == pytest.approx(-769 / 60, 1e-8)


def test_an_eccentricity_of_099(cpu):
    result, final = evolve(cpu, kepler(0.99), 20 * np.pi, "--eta", 1e-3)
    np.testing.assert_allclose(final.rows(), kepler(0.99).rows(), rtol=0, atol=1e-4)
    assert abs(result["energy_error"]) < 1e-6 and result["steps"] < 20000


@pytest.mark.heavy
def test_a_real_cluster_keeps_its_energy(cpu, expected):
    source = SHARED / "particles/tab1024.txt"
    result = cpu.result(*HERMITE, source, "--until", 1, "--verify", "-o", "run")
    assert result["energy_error_max"] < 1e-7
    assert result["body_steps"] < 0.1 * 1024 * result["steps"]


def test_planets_agree_with_ias15(cpu):
    rebound = pytest.importorskip("rebound")
    simulation = rebound.Simulation()
    simulation.add(m=1)
    for k, (m, a, e) in enumerate([(3e-6, 1, 0.02), (1e-3, 5.2, 0.05), (3e-4, 9.5, 0.06)]):
        simulation.add(m=m, a=a, e=e, inc=0.02 * k, f=2.0 * k)
    simulation.add(m=0, a=4, e=0.8, inc=0.4)

    def bodies():
        return Bodies(*zip(*((p.m, p.xyz, p.vxyz) for p in simulation.particles), strict=True))

    final = evolve(cpu, bodies(), 600, "--eta", 1e-4)[1]
    simulation.integrator = "ias15"
    simulation.integrate(600)
    np.testing.assert_allclose(final.rows(), bodies().rows(), rtol=0, atol=2e-6)


def test_softening_by_type_and_test_particles_agree_with_scipy(device):
    bodies = galaxy((0, 9, 8, 0, 0, 0))
    bodies.mass[2::5] = 0
    options = ("--G", 2, "--softening", "1=0.125,2=0.1875", "--eta", 1e-3, "--until", 1.55)
    source = write_gadget("in", bodies, real="f8")
    device.run(*HERMITE, source, *options, "--snapshot-every", 0.2, "--verify", "-o", "run")
    for name, time in (("snapshot_0001", 0.2), ("final", 0.3)):
        found, wanted = read_hdf5(f"run/{name}.hdf5"), integrate(bodies, time, G=2)
        assert found.time == pytest.approx(1.25 + time, abs=1e-15)
        np.testing.assert_allclose(found.rows(), wanted.rows(), rtol=0, atol=2e-8)


@pytest.mark.parametrize("isa", ["portable", "avx2"])
def test_other_instruction_sets(cpu, isa):
    arguments = (*HERMITE, mixed_system(400), "--until", 0.02, "--verify", "-o")
    record = cpu.record(*arguments, isa, env={"DISTCOMPUTE_CPU_ISA": isa})
    if record["hardware"]["instruction_set"] != isa:
        pytest.skip(f"this CPU has no {isa}")
    cpu.run(*arguments, "run")
    found, wanted = read_hdf5(f"{isa}/final.hdf5"), read_hdf5("run/final.hdf5")
    np.testing.assert_allclose(found.rows(), wanted.rows(), rtol=0, atol=1e-13)


def test_any_units(cpu):
    length, mass, time = 2.0**60, 2.0**110, 2.0**45
    start = kepler(0.6)
    wanted = evolve(cpu, start, 4)[1]
    scaled = Bodies(start.mass * mass, start.position * length, start.velocity * length / time)
    found = evolve(cpu, scaled, 4 * time, "--G", length**3 / mass / time**2)[1]
    np.testing.assert_allclose(found.position / length, wanted.position, rtol=0, atol=1e-13)


def test_forces_that_cancel_do_not_collapse_a_step(cpu):
    angles = 2 * np.pi * np.arange(3) / 3 + 0.3
    ring = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    speeds = np.cross([0, 0, np.sqrt(1 + 1e-3 / np.sqrt(3))], ring)
    start = Bodies([1, 1e-3, 1e-3, 1e-3], [[0, 0, 0], *ring], [[0, 0, 0], *speeds])
    start.position += [7, 3, 1]
    result, final = evolve(cpu, start, 10, "--eta", 0.01)
    assert result["steps"] < 500 and result["energy_error_max"] < 1e-5
    assert final.position[0] == pytest.approx([7, 3, 1], abs=1e-6)


def test_a_lone_body_takes_no_steps(device):
    result, final = evolve(device, Bodies([2], [[1, 2, 3]], [[0.5, 0, -1]]), 2, ranks=3)
    assert final.position.tolist() == [[2, 2, 1]] and result["steps"] == 0


def test_the_same_bits_on_any_ranks_and_threads(device):
    arguments = (*HERMITE, mixed_system(), "--until", 0.01, "--snapshot-every", 0.007, "--verify")
    arguments += ("--external", "nfw:Ms=3,a=2")
    device.run(*arguments, "--threads", 2, "-o", "one")
    for ranks in (3,) if device.backend == "lazy" else (2, 3, 8):
        device.run(*arguments, "-o", ranks, ranks=ranks, env={"LAZY_SEED": 5})
        assert_same_results(str(ranks), "one")


def test_more_targets_than_one_message_holds(kernels):
    bodies = cluster(9000)
    bodies.mass[3:] = 0
    arguments = (*HERMITE, write_text("in.txt", bodies), "--softening", 0.1, "--dt", 1e-5)
    kernels.run(*arguments, "--until", 2e-5, "--energy-every", 1, "-o", "one")
    kernels.run(*arguments, "--until", 2e-5, "--energy-every", 1, "-o", "three", ranks=3)
    assert_same_results("three", "one")


def test_outputs_and_resumes_change_nothing(device):
    arguments = (*HERMITE, mixed_system(330), "--dt", 0.003, "--energy-every", 0.01)
    device.run(*arguments, "--until", 0.03, "-o", "unbroken")
    device.run(*arguments, "--until", 0.01, *RESUME, ranks=2)
    stopped = device.record(*arguments, "--until", 0.03, *RESUME, "--time-limit", "1ms", code=75)
    assert 0.01 < stopped["result"]["time"] < 0.03
    assert stopped["result"]["steps"] == checkpoint_step("run/checkpoint.hdf5")
    for _ in range(2):
        device.run(*arguments, "--until", 0.03, *RESUME)
        assert_same_results("run", "unbroken")
    device.run(*arguments, "--until", 0.03, "--snapshot-every", 0.0041, "-o", "watched")
    assert results("watched")["final.hdf5"] == results("unbroken")["final.hdf5"]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_run_stops_and_checkpoints_far_from_any_output(cpu, ranks):
    arguments = (*HERMITE, write_text("in.txt", kepler(0.5)), "--until", 1e9, *RESUME)
    with running(cpu, *arguments, "--checkpoint-every", "20ms", ranks=ranks) as process:
        previous = Path("run/checkpoint.previous.hdf5")
        wait_for(process, lambda: previous.exists() and checkpoint_step(previous) > 0)
        process.send_signal(signal.SIGUSR1)
        assert process.wait(60) == 75
    assert "which is past the end" in cpu.refusal(*arguments, "--until", 1e-9)


def test_a_resume_keeps_a_row_whose_time_was_rounded(cpu):
    bodies = kepler(0.5)
    bodies.time = 0.2  # 0.2 + (0.9 - 0.2) is below 0.9
    arguments = (*HERMITE, write_gadget("in", bodies, real="f8"), "--G", 1, "--energy-every", 5)
    for until in (0.9, 1):
        cpu.run(*arguments, "--until", until, *RESUME)
    assert list(energy_table()["time"]) == [0.2, 0.9, 1]


def test_a_resume_keeps_the_settings(cpu):
    arguments = (*HERMITE, "plummer:8", "--softening", 0.1, "--until", 0.1, *RESUME)
    cpu.run(*arguments)
    message = cpu.refusal(*arguments, "--eta", 0.02, "--dt", 0.5)
    assert "--eta was 0.0004, and is now 0.02" in message and "--dt was not given" in message
    message = cpu.refusal(*arguments, "--integrator", "leapfrog", "--dt", 0.01)
    assert "--integrator was hermite" in message


def test_version_1_still_resumes(cpu):
    arguments = (*HERMITE, FIXTURES / "particles_v1.hdf5", "--until", 2)
    Path("run").mkdir()
    shutil.copy(FIXTURES / "checkpoint_hermite_v1.hdf5", "run/checkpoint.hdf5")
    assert cpu.record(*arguments, *RESUME)["checkpoints"]["resumed_step"] > 0
    cpu.run(*arguments, "-o", "unbroken")
    found, wanted = read_hdf5("run/final.hdf5"), read_hdf5("unbroken/final.hdf5")
    # It keeps the errors of its coarser steps.
    np.testing.assert_allclose(found.rows(), wanted.rows(), rtol=2e-3)


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_collision_names_the_pair_and_saves_the_run(kernels, ranks):
    bodies = Bodies([0, 1, 1], [[0, 9, 0], [-1, 0, 0], [1, 0, 0]], np.zeros((3, 3)))
    bodies.id = np.array([5, 70, 12])
    arguments = (*HERMITE, write_text("in.txt", bodies), "--until", 4, *RESUME)
    message = kernels.run(*arguments, code=1, ranks=ranks).stderr
    assert "ids 12 and 70 collide" in message and "run/last_good.hdf5, at time 2" in message
    free_fall = pytest.approx(np.pi / np.sqrt(2), 1e-5)
    assert float(re.search(r"collapsed at time ([\d.]+)", message)[1]) == free_fall
    assert json.loads(Path("run/record.json").read_text())["status"] == "failed"
    with h5py.File("run/checkpoint.hdf5") as file:
        assert file.attrs["Reached"] == free_fall
        assert all(np.isfinite(array).all() for array in file["State"].values())
    saved = read_hdf5("run/last_good.hdf5")
    np.testing.assert_allclose(saved.rows(), integrate(bodies, 2).rows(), rtol=0, atol=1e-4)
    before = results("run")
    assert "ids 12 and 70 collide" in kernels.run(*arguments, code=1).stderr
    assert results("run") == before and "final.hdf5" not in before
    kernels.run(*HERMITE, "run/last_good.hdf5", "--softening", 0.1, "--until", 3, "-o", "anew")


def test_a_fall_into_an_external_point(cpu):
    source = write_text("in.txt", Bodies([0], [[1, 0, 0]], [[0, 0, 0]]))
    done = cpu.run(*HERMITE, source, "--external", "point:M=1", "--until", 2, *RESUME, code=1)
    assert re.search(r"time 1\.1107\d*: the body with id 1 is at the centre", done.stderr)


@pytest.mark.parametrize(
    "wait", ["", "targets downloaded>host", "sums downloaded>host", "batch done>host"]
)
def test_lazy_back_end_notices_a_missing_wait(cpu, lazy, wait):
    arguments = ("nbody", "plummer:300", "--integrator", "hermite", "--until", 0.01, "--force")
    found = lazy.result(*arguments, "-o", "run", ranks=2, env={"LAZY_SKIP": wait}, code=None)
    assert (found == cpu.result(*arguments, "-o", "run")) == (not wait)


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_failed_card_ends_all_ranks(lazy, ranks):
    env = {"LAZY_FAIL_AT": 9, "LAZY_FAIL_RANK": ranks - 1}
    done = lazy.run(*HERMITE, mixed_system(), "--until", 1, *RESUME, ranks=ranks, env=env, code=1)
    assert "fell off the bus" in done.stderr


def test_bodies_at_one_point_are_refused(kernels):
    bodies = cluster(600)
    bodies.position[570] = bodies.position[2]
    arguments = (*HERMITE, write_text("in.txt", bodies), "--until", 1, *RESUME)
    assert "ids 3 and 571 are at one point" in kernels.refusal(*arguments, ranks=2)


@pytest.mark.parametrize(
    "options, words",
    [
        ((), "needs --until"),
        (("--steps", 5), "takes no --steps"),
        (("--until", 1, "--precision", "single"), "double precision only"),
        (("--until", 1, "--eta", 2), "--eta must be from 1e-06 to 1"),
        (("--until", 1, "--dt", 1e-20), "use a larger --dt"),
        (("--until", -1), "lies before the input's time"),
        (("--until", 1, "--eta", 0.1, "--dt", 1, "--integrator", "leapfrog"), "leave out one"),
    ],
)
def test_bad_options(cpu, options, words):
    assert words in cpu.refusal(*HERMITE, "plummer:10", *options, "-o", "run")


def test_compute_sanitizer_is_clean(sanitized):
    sanitized(*HERMITE, mixed_system(), "--until", 1e-3, *RESUME)
