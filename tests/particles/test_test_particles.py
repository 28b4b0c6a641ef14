"""--verify on bodies without mass, whose errors the energy of a run cannot show."""

import numpy as np
import pytest

from support.bodies import Bodies, cluster
from support.formats import read_hdf5, write_text
from support.runs import results

LEAPFROG = ("--softening", 0, "--dt")
HERMITE = ("--integrator", "hermite")


def comets(speeds, star=1):
    """Each starts at its apocentre of 1, about a star at rest."""
    angles = np.arange(len(speeds))
    places = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    velocities = np.cross([0, 0, 1], places) * np.array(speeds)[:, None]
    bodies = Bodies([1] + [0] * len(speeds), [[0, 0, 0], *places], [[0, 0, 0], *velocities])
    return bodies if star else bodies[1:]


def check(program, bodies, *options, **how):
    line = ("nbody", write_text("in.txt", bodies), *options, "--verify", "-o", "run", "--force")
    return program.record(*line, **how)


def kepler_errors(start):
    """The energy of a Kepler orbit is constant, so its change is the true error."""
    before, after = (
        0.5 * (b.velocity**2).sum(axis=1) - 1 / np.linalg.norm(b.position, axis=1)
        for b in (bodies[start.mass == 0] for bodies in (start, read_hdf5("run/final.hdf5")))
    )
    return abs(after - before) / np.maximum(abs(before), abs(after))


@pytest.mark.parametrize("ranks", [1, 3])
def test_one_ruined_orbit_fails_and_is_named(device, ranks):
    start = comets([1, 0.9, 0.15, 0.8])
    record = check(device, start, *LEAPFROG, 0.01, "--until", 2, ranks=ranks, code=1)
    assert kepler_errors(start)[2] > 0.5 and record["result"]["energy_error_max"] == 0
    assert not record["verify"]["passed"] and record["verify"]["test_particle_error_median"] < 1e-3
    assert "test particle with id 4 is off by" in str(record["error"])


@pytest.mark.parametrize(
    "star, options, ranks",
    [
        (1, (*LEAPFROG, 0.004, "--until", 4.003), 1),
        (1, (*LEAPFROG, 0.004, "--until", 4.003, "--method", "tree"), 2),
        (0, (*LEAPFROG, 0.004, "--until", 1.3, "--external", "point:M=1"), 8),
        (1, (*HERMITE, "--eta", 0.05, "--until", 30), 1),
        (0, (*HERMITE, "--eta", 0.05, "--until", 4, "--external", "point:M=1"), 2),
    ],
)
def test_the_estimate_is_the_true_error(cpu, star, options, ranks):
    start = comets([0.6, 0.7, 0.9], star)
    found = check(cpu, start, *options, ranks=ranks)["verify"]
    assert found["passed"] and found["test_particles"] == 3
    assert found["test_particle_error_max"] == pytest.approx(kepler_errors(start).max(), rel=0.3)


def test_coarse_hermite_steps_fail(kernels):
    record = check(kernels, comets([0.3]), *HERMITE, "--eta", 1, "--until", 300, code=1)
    assert "smaller --eta" in str(record["error"])


def test_a_fast_orbit_does_not_hide_the_error(cpu):
    orbit = ("--shift", "1e4,0,0", "--boost", "0,1e3,0", "--external", "point:M=1e10")
    record = check(cpu, comets([0.15]), *LEAPFROG, 0.01, "--until", 2, *orbit, code=1)
    assert record["verify"]["test_particle_error_max"] > 0.1


@pytest.mark.heavy
def test_chaos_is_no_error(cpu):
    bodies = cluster(24)
    bodies.mass = 2 * bodies.mass * (np.arange(24) % 2)
    found = check(cpu, bodies, *HERMITE, "--softening", 0.02, "--until", 60)["verify"]
    one = read_hdf5("run/final.hdf5").position
    cpu.run(
        "nbody", "in.txt", *HERMITE, "--softening", 0.02, "--until", 60, "--eta=1e-3", "-o", "b"
    )
    assert np.median(abs(read_hdf5("b/final.hdf5").position - one)) > 0.1
    assert found["test_particle_error_max"] < 1e-4 and found["test_particles_until"] == 60


def test_many_bodies_are_sampled_and_the_outputs_stay(device):
    bodies = cluster(1500)
    bodies.mass[::4] = 0
    options = ("--method", "tree", "--softening", 0.1, "--dt", 0.005, "--steps", 34)
    found = check(device, bodies, *options, ranks=2)["verify"]
    assert (found["test_particles"], found["test_particles_until"]) == (256, 32 * 0.005)
    device.run("nbody", "in.txt", *options, "-o", "plain", ranks=2)
    assert results("plain")["final.hdf5"] == results("run")["final.hdf5"]


def test_a_resumed_run_is_checked_from_its_start(cpu):
    line = ("nbody", write_text("in.txt", comets([0.15])), *LEAPFROG, 0.01, "-o", "run", "--resume")
    assert "--verify checks" in cpu.run(*line, "--until", 2).stderr
    assert "test particle" in cpu.run(*line, "--until", 2.1, "--verify", code=1).stderr
