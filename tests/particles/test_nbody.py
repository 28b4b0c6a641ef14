"""Runs in time: the integrator, and what a run leaves in its folder."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest

from support.bodies import (
    Bodies,
    assert_same_bodies,
    cluster,
    figure_eight,
    galaxy,
    gravity,
    integrate,
    leapfrog,
    spline,
)
from support.formats import read_hdf5, write_gadget, write_text, write_tipsy
from support.program import RANKS, SHARED
from support.runs import CHECKPOINTS, HIDDEN, energy_table

PERIOD, ENERGY = 6.32591398, -1.2871419918
UNSOFTENED = ("--softening", 0, "-o", "run", "--force")


def test_figure_eight_closes_at_second_order(kernels):
    start, misses = figure_eight(), []
    for steps in (500, 1000, 2000):
        options = ("--dt", PERIOD / steps, "--until", PERIOD, *UNSOFTENED)
        result = kernels.result("nbody", write_text("eight.txt", start), *options)
        assert (result["steps"], result["time"]) == (steps, PERIOD)
        misses.append(abs(read_hdf5("run/final.hdf5").position - start.position).max())
    assert misses[-1] < 3e-5
    assert np.log2(np.divide(misses[:-1], misses[1:])) == pytest.approx([2, 2], abs=0.05)
    assert result["kinetic"] + result["potential"] == pytest.approx(ENERGY, 1e-8)


@pytest.mark.parametrize("ranks", RANKS)
def test_agrees_with_a_plain_leapfrog(device, ranks):
    bodies = cluster(300)
    bodies.mass[7::9] = 0
    options = ("--softening", 0.05, "--dt", 0.01, "--until", 0.034, "--snapshot-every", 0.015)
    result = device.result(
        "nbody", write_text("in.txt", bodies), *options, "-o", "run", ranks=ranks
    )
    assert (result["steps"], result["time"]) == (4, 0.034)
    moments = {
        "snapshot_0000": [],
        "snapshot_0001": [0.01, 0.005],
        "snapshot_0002": [0.01] * 3,
        "final": [0.01] * 3 + [0.004],
    }
    assert {path.stem for path in Path("run").glob("[sf]*.hdf5")} == moments.keys()
    for name, steps in moments.items():
        found, wanted = read_hdf5(f"run/{name}.hdf5"), leapfrog(bodies, 0.05, steps)
        assert found.time == pytest.approx(sum(steps), abs=1e-15)
        assert_same_bodies(found, bodies, ("mass", "id", "type"))
        np.testing.assert_allclose(found.rows(), wanted.rows(), rtol=0, atol=1e-14)


def test_a_planet_and_a_comet_agree_with_scipy(kernels):
    bodies = Bodies([1, 1e-3, 0], [[0, 0, 0], [1, 0, 0], [0, 2, 0.3]], np.zeros((3, 3)))
    bodies.velocity[1:] = [[0, 6.3, 0], [-3.5, 0, 0]]
    options = ("--units", "au-msun-yr", "--dt", 1e-4, "--until", 1.5, *UNSOFTENED)
    kernels.run("nbody", write_text("in.txt", bodies), *options)
    wanted = integrate(bodies, 1.5, G=39.476926409).position
    np.testing.assert_allclose(read_hdf5("run/final.hdf5").position, wanted, atol=1e-5)


def test_one_body_drifts(device):
    bodies = Bodies([2], [[1, 2, 3]], [[0.5, 0, -1]])
    options = ("--dt", 0.25, "--steps", 8, *UNSOFTENED)
    result = device.result("nbody", write_text("in.txt", bodies), *options, ranks=3)
    assert read_hdf5("run/final.hdf5").position.tolist() == [[2, 2, 1]]
    assert (result["kinetic"], result["potential"], result["energy_error"]) == (1.25, 0, 0)


def test_energy_table(cpu):
    bodies = cluster(200)
    bodies.velocity += [0.1, 0.2, 0.3]
    options = ("--softening", 0.1, "--dt", 0.02, "--steps", 20, "--snapshot-every", 0.1)
    result = cpu.result("nbody", write_text("in.txt", bodies), *options, "-o", "run", ranks=3)
    table = energy_table()
    assert len(table) == 5
    for number, row in enumerate(table):
        state = read_hdf5(f"run/snapshot_{number:04}.hdf5")
        momenta = state.mass[:, None] * state.velocity
        kinetic = 0.5 * (momenta * state.velocity).sum()
        potential = 0.5 * float(state.mass @ gravity(state, 0.1)[1])
        first = table[0]["kinetic"] + table[0]["potential"]
        wanted = [state.time, kinetic, potential, (kinetic + potential - first) / abs(first)]
        wanted += [*momenta.sum(axis=0), *np.cross(state.position, momenta).sum(axis=0)]
        np.testing.assert_allclose(list(row)[:10], wanted, rtol=1e-13, atol=1e-14)
    assert result["energy_error"] == table[-1]["energy_error"]
    assert result["energy_error_max"] == abs(table["energy_error"]).max()


@pytest.mark.parametrize(
    "options, times",
    [
        (("--steps", 0), [0]),
        (("--steps", 250), [0, 1, 2, 2.5]),
        (("--steps", 100, "--energy-every", 0.4), [0, 0.4, 0.8, 1]),
        (
            ("--steps", 100, "--energy-every", 0.25, "--snapshot-every", 0.5),
            [0, 0.25, 0.5, 0.75, 1],
        ),
    ],
)
def test_rhythm_of_the_rows(cpu, options, times):
    cpu.run("nbody", write_text("in.txt", figure_eight()), "--dt", 0.01, *options, *UNSOFTENED)
    assert energy_table()["time"] == pytest.approx(times)


def test_a_poor_run_warns_once_and_fails_verify(cpu):
    arguments = ("nbody", write_text("in.txt", figure_eight()), "--dt", 0.5, "--steps", 30)
    arguments += ("--energy-every", 0.5, "--energy-tolerance", 1e9, *UNSOFTENED)
    assert cpu.run(*arguments).stderr.count("warning: the energy is off by") == 1
    record = cpu.record(*arguments, "--verify", code=1)
    assert (record["status"], record["verify"]["passed"]) == ("failed", False)


def test_a_final_state_carries_all_that_the_next_run_needs(cpu):
    bodies = galaxy((0, 30, 20, 0, 0, 0))
    options = ("--units", "pc-msun-myr", "--softening", "1=0.5,2=0.25", "--dt", 0.125)
    cpu.run(
        "nbody", write_gadget("in", bodies, real="f8"), *options, "--until", 2.25, "-o", "whole"
    )
    cpu.run("nbody", "in", *options, "--steps", 3, "-o", "first")
    cpu.run("nbody", "first/final.hdf5", "--dt", 0.125, "--until", 2.25, "-o", "second", ranks=2)
    assert Path("second/final.hdf5").read_bytes() == Path("whole/final.hdf5").read_bytes()
    with h5py.File("whole/final.hdf5") as file:
        assert file["Parameters"].attrs["GravityConstantInternal"] == pytest.approx(4.498502e-3)
        assert file["PartType2"].attrs["Softening"] == 0.25


def test_softening_comes_from_tipsy(cpu):
    bodies = galaxy((0, 40, 0, 0, 30, 0)).rounded()
    options = ("--dt", 0.01, "--steps", 2, "-o", "run", "--force")
    for given, stars in (((), 0.3125 / 1.4), (("--softening", "4=0.5"), 0.5)):
        cpu.run("nbody", write_tipsy("in", bodies), *options, *given)
        wanted = leapfrog(
            bodies, np.where(bodies.type == 4, stars, 0.125 / 1.4), [0.01] * 2, spline
        )
        np.testing.assert_allclose(read_hdf5("run/final.hdf5").rows(), wanted.rows(), atol=1e-14)


def test_force_replaces_results_and_nothing_else(cpu):
    options = ("plummer:20", "--softening", 0.1, "--dt", 0.1, "--steps", 2, "-o", "a/b/run")
    cpu.run("nbody", *options, "--snapshot-every", 0.1, "--pictures", "--pixels", 16)
    folder = Path("a/b/run")
    (folder / "snapshot_notes.hdf5").write_text("mine")
    record = cpu.record("nbody", *options, "--force")
    names = HIDDEN | {"energy.csv", "final.hdf5", "record.json", "snapshot_notes.hdf5"}
    assert {path.name for path in folder.iterdir()} == names | CHECKPOINTS
    assert json.loads((folder / "record.json").read_text()) == record


@pytest.mark.gpu
def test_the_galaxy_keeps_its_energy(gpu, expected):
    options = ("--units", "gadget", "--softening", 0.4, "--dt", 0.001, "--until", 3)
    options += ("--precision", "single", "--snapshot-every", 0.1, "--pictures", "-o", "run")
    result = gpu.result("nbody", SHARED / "particles/galaxy_littleendian.dat", *options)
    assert result["energy_error_max"] < 1e-4
    assert len(list(Path("run").glob("snapshot_*"))) == 2 * 31


@pytest.mark.parametrize("precision", ["single", "double"])
def test_compute_sanitizer_is_clean(sanitized, precision):
    bodies = cluster(2900)
    bodies.mass[:1100], bodies.mass[2300:] = 1e-3, 0
    bodies.softening = np.where(np.arange(2900) < 2100, 0.05, 0.1)
    options = ("--dt", 0.01, "--until", 0.015, "--precision", precision, "-o", "run")
    sanitized("nbody", write_text("in.txt", bodies), *options, ranks=2)
