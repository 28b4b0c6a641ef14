"""A run whose energy strays is stopped, and a good run never is."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from support.bodies import Bodies, cluster, figure_eight, gravity
from support.formats import read_hdf5, write_text
from support.program import RANKS, folder_state
from support.runs import CHECKPOINTS, assert_same_results, energy_table

COARSE = ("plummer:100", "--softening", 0.01, "--dt", 0.1)
FAR_ORBIT = ("--external", "point:M=1e6", "--shift", "1e4,0,0", "--boost", "0,10,0")
GALAXY = ("--external", "point:M=1e6", "--shift", "100,0,0", "--boost", "0,80,0")


def binary(eccentricity, softening=0.0):
    """Two unit masses at their apocentre, 2 apart."""
    speed = (1 - eccentricity) ** 0.5 / 2
    bodies = Bodies([1, 1], [[1, 0, 0], [-1, 0, 0]], [[0, speed, 0], [0, -speed, 0]])
    bodies.softening = np.full(2, softening)
    return bodies


def flyby(excess=0.0):
    """Parabolic, but for that share of the kinetic energy."""
    velocity = np.array([-0.96, 0.28, 0]) * ((1 + excess) / 10) ** 0.5
    return Bodies([1, 1], [[5, 0, 0], [-5, 0, 0]], [velocity, -velocity], softening=np.zeros(2))


def tracers():
    """So light and so close that their internal energy is lost beside that of their orbit."""
    bodies = cluster(20)
    return Bodies(1e-20 * bodies.mass, 1e-3 * bodies.position, 0 * bodies.velocity)


def lone_mass():
    bodies = cluster(300)
    bodies.mass[1:] = 0
    return bodies


def line_for(source, *options):
    return (
        "nbody",
        write_text("in.txt", source) if isinstance(source, Bodies) else source,
        *options,
    )


def internal_parts(bodies, softening):
    velocity = bodies.velocity - np.average(bodies.velocity, axis=0, weights=bodies.mass)
    kinetic = bodies.mass @ (velocity**2).sum(axis=1) / 2
    return kinetic, float(bodies.mass @ gravity(bodies, softening)[1] / 2)


@pytest.mark.parametrize("motion", [FAR_ORBIT, ("--boost", "0,100,0")])
@pytest.mark.parametrize("tolerance, said", [(0.1, "has stopped"), (9, "--verify failed")])
def test_verify_judges_the_internal_energy(cpu, motion, tolerance, said):
    wide = ("--energy-tolerance", tolerance) if tolerance > 1 else ()
    run = ("nbody", *COARSE, "--steps", 3, *motion, *wide, "--verify", "--json", "-o", "run")
    done = cpu.run(*run, code=1)
    result, verify = map(json.loads(done.stdout).get, ("result", "verify"))
    assert result["energy_error_max"] < 0.01 and result["energy_error_internal_max"] > 0.1
    assert not verify["passed"] and said in done.stderr and "internal energy" in done.stderr


LIGHT = ("plummer:100", "--external", "point:M=1e12", "--shift", "1e6,0,0", "--boost", "0,900,0")


@pytest.mark.parametrize("tolerance, said", [(0.1, "has stopped"), (9, "--verify failed")])
def test_an_orbit_with_a_million_times_the_energy_hides_nothing(cpu, tolerance, said):
    run = ("nbody", *LIGHT, "--softening", 0.01, "--energy-tolerance", tolerance, "--verify")
    done = cpu.run(*run, "--dt", 0.1, "--until", 0.3, "--json", "-o", "run", code=1)
    cpu.run("convert", "plummer:100", "-o", "start.hdf5")
    ends = map(read_hdf5, ("start.hdf5", "run/final.hdf5"))
    before, after = (sum(internal_parts(bodies, 0.01)) for bodies in ends)
    assert abs(after / before - 1) > 0.1 and said in done.stderr
    step = json.loads(done.stdout)["result"]["advised_dt"]
    cpu.run(*run, "--dt", step, "--until", 0.3, "-o", "anew")


BAD = {
    "cluster": (*COARSE, "--until", 10),
    "cluster on an orbit": (*COARSE, *FAR_ORBIT, "--until", 10),
    "tree": (*COARSE, "--until", 10, "--method", "tree"),
    "hermite": (binary(0.9, 0.01), "--integrator", "hermite", "--eta", 1, "--until", 3000),
    "collapse": ("sphere:300", "--softening", 0.02, "--dt", 0.1, "--until", 3),
    "eccentric binary": (binary(0.95), "--dt", 0.05, "--until", 10),
    "head-on": (binary(1, 0.02), "--dt", 0.05, "--until", 10),
    "figure eight": (figure_eight(), "--softening", 0, "--dt", 0.7, "--until", 30),
    "parabolic": (flyby(), "--dt", 1, "--until", 40),
    "plunge": (
        Bodies([1], [[1, 0, 0]], [[0, 0.2, 0]]),
        *("--external", "point:M=1", "--softening", 0, "--dt", 0.05, "--until", 5),
    ),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_run_stops_and_the_step_that_it_names_does(cpu, case):
    run = line_for(*BAD[case])
    done = cpu.run(*run, "--json", "-o", "run", code=1)
    option, step = re.search(r"start anew with (--\w+) ([\d.e-]+\d)", done.stderr).groups()
    assert json.loads(done.stdout)["result"][f"advised_{option[2:]}"] == float(step)
    at = run.index(option) + 1
    assert run[at] / 5000 <= float(step) < run[at]
    cpu.run(*run[:at], step, *run[at + 1 :], "--verify", "-o", "anew")


def stop_of(done):
    found = re.search(r"error: the energy was off by ([\d.e+]+)%.* at time ([\d.]+),", done.stderr)
    return float(found[1]) / 100, float(found[2])


@pytest.mark.parametrize("ranks", RANKS)
def test_it_stops_at_the_first_row_past_the_limit_and_keeps_all(lazy, ranks):
    run = ("nbody", *COARSE, "--boost", "0,9,0", "--until", 1e4, "--snapshot-every", 2, "-o", "run")
    error, time = stop_of(lazy.run(*run, ranks=ranks, code=1))
    snapshots = sorted(Path("run").glob("snapshot_*"))
    energies = [sum(internal_parts(read_hdf5(path), 0.01)) for path in snapshots]
    errors = abs(np.array(energies) / energies[0] - 1)
    assert errors[:-1].max() <= 0.1 < errors[-1] == pytest.approx(error, rel=5e-3)
    assert list(energy_table()["time"]) == pytest.approx(np.arange(0, time + 1, 2))
    assert len(snapshots) == len(energy_table()) and not Path("run/final.hdf5").exists()
    assert {path.name for path in Path("run").iterdir()} >= CHECKPOINTS
    assert json.loads(Path("run/record.json").read_text())["status"] == "failed"


def test_a_parabolic_run_is_judged_by_a_tenth_of_its_parts(cpu):
    run = (*line_for(flyby(1e-6)), "--dt", 1, "--until", 40, "-o", "run")
    error, _ = stop_of(cpu.run(*run, code=1))
    (kinetic, potential), last = internal_parts(flyby(1e-6), 0), read_hdf5("run/final.hdf5")
    later = internal_parts(last, 0)
    change, parts = sum(later) - kinetic - potential, min(kinetic - potential, later[0] - later[1])
    assert error == pytest.approx(abs(change) / (0.1 * parts), rel=5e-3)


def test_a_start_at_pericentre_does_not_hide_an_error(cpu):
    """K + |W| is 4,000 times |E| there."""
    speed = (1.999 / 4) ** 0.5
    pair = Bodies([1, 1], [[1, 0, 0], [-1, 0, 0]], [[0, speed, 0], [0, -speed, 0]])
    run = ("--softening", 0, "--dt", 0.2, "--until", 2000, "--energy-every", 2000, "-o", "run")
    cpu.run("nbody", write_text("in.txt", pair), *run, code=1)
    assert abs(energy_table()["energy_error"][-1]) > 0.1


@pytest.mark.parametrize("case", ["cluster", "tree", "hermite"])
def test_a_resume_goes_on_only_under_a_wider_tolerance(kernels, case):
    run = (*line_for(*BAD[case]), "--snapshot-every", 245 if case == "hermite" else 2.45)
    resume, wide = (*run, "--resume", "-o", "run"), ("--energy-tolerance", 1e9)
    stop = stop_of(kernels.run(*resume, code=1))
    before = folder_state()
    assert stop_of(kernels.run(*resume, ranks=2, code=1)) == stop and folder_state() == before
    kernels.run(*resume, *wide)
    kernels.run(*run, *wide, "-o", "unbroken")
    assert_same_results("run", "unbroken")


def test_the_tolerance_sets_the_limit(cpu):
    run = (*line_for(figure_eight()), "--softening", 0, "--dt", 0.05, "--steps", 20, "--force")
    error = cpu.result(*run, "-o", "run")["energy_error_max"]
    cpu.run(*run, "--energy-tolerance", 1.01 * error, "-o", "run")
    cpu.run(*run, "--energy-tolerance", 0.99 * error, "-o", "run", code=1)
    assert Path("run/final.hdf5").exists()
    assert "--energy-tolerance" in cpu.refusal(*run, "--energy-tolerance", 0, "-o", "run")


TREE, HERMITE = ("--method", "tree"), ("--integrator", "hermite")
GOOD = {
    "parabolic": (flyby(), "--dt", 0.01, "--until", 40),
    "nearly parabolic": (flyby(1e-9), "--dt", 0.01, "--until", 40),
    "parabolic galaxies": ("collision:600", *TREE, "--softening", 0.1, "--dt", 0.02, "--until", 10),
    "on an orbit": ("plummer:100", *FAR_ORBIT, "--softening", 0.05, "--dt", 0.01, "--until", 5),
    "hermite on an orbit": ("plummer:50", *FAR_ORBIT, *HERMITE, "--until", 2),
    "one body": (cluster(1), "--softening", 0, "--dt", 1, "--until", 9),
    "one body at rest": (Bodies([1], [[1, 2, 3]], [[0, 0, 0]]), *HERMITE, "--until", 9),
    "test particles": (lone_mass(), *TREE, "--softening", 0.1, "--dt", 0.05, "--until", 5),
    "collapse": ("sphere:1000", *TREE, "--softening", 0.05, "--dt", 0.005, "--until", 1.6),
}


@pytest.mark.parametrize("case", GOOD)
def test_a_good_run_passes_without_a_word_on_its_energy(cpu, case):
    done = cpu.run(*line_for(*GOOD[case]), "--energy-every", 0.1, "--verify", "-o", "run")
    assert "the energy is off" not in done.stderr


@pytest.mark.parametrize(
    "line",
    [
        (tracers(), *GALAXY, "--softening", 0, "--dt", 0.01, "--until", 5),
        (tracers(), *GALAXY, *HERMITE, "--eta", 0.003, "--until", 5),
        ("plummer:50", *GALAXY, "--softening", 0.2, "--dt", 0.02, "--until", 5),
        (
            "plummer:300",
            "--boost",
            "0,1e4,0",
            *TREE,
            "--softening",
            0.1,
            "--dt",
            0.01,
            "--until",
            1,
        ),
    ],
)
def test_errors_of_the_common_motion_stop_no_run(cpu, line):
    result = cpu.result(*line_for(*line), "--energy-every", 0.1, "-o", "run")
    assert result["energy_error_max"] < 1e-3 and result["energy_error_internal_max"] > 0.1
