"""--track against orbits that are built from their elements, and --snapshot-potentials."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from support.bodies import Bodies, cluster, gravity, integrate, on_orbit
from support.formats import read_hdf5, write_text
from support.program import RANKS
from support.runs import MANIFEST, assert_same_results, energy_table

STATE = ["x", "y", "z", "vx", "vy", "vz"]
ELEMENTS = ["a", "e", "inclination", "node", "argument", "true_anomaly"]
SHORT = ("nbody", "plummer:701", "--softening", 0.05, "--dt", 0.01)


def tracks():
    return pd.DataFrame(np.genfromtxt("run/tracks.csv", delimiter=",", names=True))


def test_elements_of_random_orbits(cpu):
    random = np.random.default_rng(3)
    orbits = random.uniform([0.1, 0.01, 1, 1, 1, 1], [50, 0.99, 179, 359, 359, 359], (200, 6))
    orbits[:5] = [
        [-2, 1.7, 40, 10, 300, 290],  # a hyperbola
        [3, 0.3, 0, 0, 120, 45],  # in the plane
        [4, 0.3, 180, 0, 120, 45],  # and backwards
        [5, 0, 20, 70, 0, 200],  # a circle
        [6, 0, 0, 0, 0, 100],
    ]
    mass = np.array([*random.uniform(0, 1e-3, 200), 2])
    states = [on_orbit(3 * (2 + m), *orbit) for m, orbit in zip(mass, orbits, strict=False)]
    x, v = (np.array([*states, np.zeros((2, 3))]) + 0.25).swapaxes(0, 1)
    line = (write_text("in.txt", Bodies(mass, x, v)), "--G", 3, "--softening", 0, "--dt", 1e-9)
    cpu.run("nbody", *line, "--steps", 1, "--track", "all", "-o", "run", ranks=3)
    start = tracks()[:201]
    np.testing.assert_array_equal(start[STATE], np.hstack([x, v]))
    np.testing.assert_allclose(start[ELEMENTS][:200], orbits, rtol=1e-9, atol=1e-9)
    assert start[ELEMENTS][200:].isna().all(axis=None)


def test_a_moons_path_with_default_settings(kernels):
    x, v = [[0, 0, 0], [1, 0, 0], [1.01, 0, 0]], [[0, 0, 0], [0, 1, 0], [0, 1.3, 0.05]]
    bodies = Bodies([1, 1e-3, 0], x, v)
    line = ("nbody", write_text("in.txt", bodies), "--integrator", "hermite", "--until", 2)
    kernels.run(*line, "--track", 3, "--primary", 2, "-o", "run")
    path = tracks()
    assert list(path["time"]) == list(energy_table()["time"]) and len(path) == 1025
    for row in (300, 1024):
        right = integrate(bodies, path["time"][row])
        np.testing.assert_allclose(path.loc[row, STATE[:3]], right.position[2], atol=1e-6)
        r, speed = (np.linalg.norm(w[2] - w[1]) for w in (right.position, right.velocity))
        assert path["a"][row] == pytest.approx(1 / (2 / r - speed**2 / 1e-3), rel=1e-5)


def test_any_ranks_give_the_snapshots_values_and_the_same_run(kernels):
    line = (*SHORT, "--steps", 7, "--snapshot-every", 0.025, "--force")
    kernels.run(*line, "-o", "plain")
    files = set()
    for ranks in RANKS:
        record = kernels.record(*line, "--track", "699-9000, 1,350", "-o", "run", ranks=ranks)
        files.add(Path("run/tracks.csv").read_text())
        assert Path("run/final.hdf5").read_bytes() == Path("plain/final.hdf5").read_bytes()
    assert len(files) == 1 and "no orbital elements" in " ".join(record["notes"])
    rows, chosen = tracks().query("time == 0.025"), [0, 349, 698, 699, 700]
    snapshot = read_hdf5("plain/snapshot_0001.hdf5")[chosen]
    assert list(rows["id"]) == list(snapshot.id) and rows[ELEMENTS].isna().all(axis=None)
    np.testing.assert_array_equal(rows[STATE], np.hstack([snapshot.position, snapshot.velocity]))


def test_a_resume_drops_the_rows_after_its_checkpoint(cpu):
    line = (*SHORT, "--track", "5,600")
    cpu.run(*line, "--steps", 9, "-o", "whole")
    cpu.run(*line, "--steps", 4, "-o", "run")
    with open("run/tracks.csv", "a") as file:
        file.write("0.05,5,1,2,3,4,5,6,nan,nan,nan,nan,nan,nan\n0.0")
    cpu.run(*line, "--steps", 9, "-o", "run", "--resume", ranks=2)
    assert_same_results("run", "whole")
    cpu.run(*SHORT, "--steps", 12, "-o", "run", "--resume")
    assert Path("run/tracks.csv").read_text() == Path("whole/tracks.csv").read_text()
    cpu.run(*SHORT, "--steps", 1, "-o", "run", "--force")
    assert not Path("run/tracks.csv").exists()


@pytest.mark.parametrize("listed", [True, False])
def test_a_users_file_of_that_name_stays(cpu, listed):
    cpu.run(*SHORT, "--steps", 2, "-o", "run")
    Path("run/tracks.csv").write_text("9,mine\n")
    if not listed:
        Path("run", MANIFEST).unlink()
    for how in ("--resume", "--force"):
        line = (*SHORT, "--steps", 3, "-o", "run", how)
        assert "needs its name" in cpu.refusal(*line, "--track", 1)
        cpu.run(*line)
    assert Path("run/tracks.csv").read_text() == "9,mine\n"


def test_bad_tracks(cpu):
    for options, cause in [
        (("--track", "702"), "no body with the id 702"),
        (("--track", "1,800-900"), "id 800 to 900"),
        (("--track", "5,1-9"), "the id 5 twice"),
        *((("--track", text), "as in 3,10-20") for text in ("1,", "9-3", "-1", "1.5", "Io")),
        (("--primary", 1), "without --track"),
        (("--track", 1, "--primary", "1-2"), "one body's id"),
        (("--track", 1, "--primary", 0), "no body with mass and the id 0"),
    ]:
        assert cause in cpu.refusal(*SHORT, "--steps", 1, "-o", "run", *options)


@pytest.mark.parametrize("how", [("--dt", 0.01), ("--integrator", "hermite")], ids=lambda h: h[0])
def test_snapshots_hold_potentials(kernels, how):
    bodies = cluster(301)
    bodies.mass[::7] = 0
    line = ("nbody", write_text("in.txt", bodies), *how, "--softening", 0.05, "--until", 0.05)
    line += ("--external", "plummer:M=3,a=2", "--snapshot-every", 0.025, "--snapshot-potentials")
    kernels.run(*line, "-o", "run", ranks=3)
    for name in ("snapshot_0000", "snapshot_0001", "final"):
        state = read_hdf5(f"run/{name}.hdf5")
        right = gravity(state, 0.05)[1] - 3 / np.sqrt(4 + (state.position**2).sum(axis=1))
        with h5py.File(f"run/{name}.hdf5") as file:
            np.testing.assert_allclose(file["PartType1/Potential"], right, rtol=1e-12)
            assert "Acceleration" not in file["PartType1"]
