"""Gravity in a periodic box: the forces, and runs without an expansion."""

from pathlib import Path

import h5py
import numpy as np
import pytest

from support.bodies import Bodies, plummer, relative_errors, spline
from support.boxes import clustered, read_csv, shared_snapshot
from support.ewald import ewald
from support.formats import read_hdf5, write_hdf5, write_text
from support.program import RANKS, SHARED

SIDE = 7.0


def forces(program, bodies, *options, **how):
    line = ("forces", write_hdf5("in.hdf5", bodies), "--G", 1, "--box", SIDE, *options)
    record = program.record(*line, "-o", "out.hdf5", "--force", **how)
    return read_hdf5("out.hdf5"), record


def assert_within(errors, median, most):
    assert np.median(errors) < median and np.quantile(errors, 0.99) < most


@pytest.mark.sweep
@pytest.mark.parametrize("ranks", RANKS)
@pytest.mark.parametrize("kernel, precision", [(spline, "single"), (plummer, "double")])
def test_forces_match_ewald_s_sum(device, ranks, kernel, precision):
    bodies = clustered(701, SIDE, seed=ranks)
    bodies.mass[::7], bodies.type[400:] = 0, 2
    options = ("--softening", "1=0.004,2=0.02", "--softening-kernel", kernel.__name__)
    found, record = forces(
        device, bodies, *options, "--precision", precision, "--verify", ranks=ranks
    )
    acceleration, potential = ewald(bodies, SIDE, np.where(bodies.type == 1, 0.004, 0.02), kernel)
    errors = relative_errors(found.acceleration, acceleration)
    assert_within(errors, 1e-3, 1e-2)
    assert_within(abs(found.potential - potential) / potential.std(), 3e-4, 3e-3)
    assert record["result"]["force_error_median"] == pytest.approx(np.median(errors), 0.3, 2e-5)
    np.testing.assert_allclose(found.position, bodies.position % SIDE, atol=1e-14)


@pytest.mark.parametrize("kernel, softening", [(spline, 1.2), (plummer, 0.084)])
def test_the_cutoff_gives_way_to_a_large_softening(cpu, kernel, softening):
    bodies = clustered(1500, SIDE)
    options = ("--softening", softening, "--softening-kernel", kernel.__name__)
    found, record = forces(cpu, bodies, *options)
    assert record["tree"]["cutoff"] == pytest.approx(3.36)
    wanted = ewald(bodies, SIDE, softening, kernel)[0]
    assert_within(relative_errors(found.acceleration, wanted), 1e-3, 2e-2)


def test_one_mass_has_the_tabulated_field(kernels):
    path = SHARED / "cosmology/ewald-unit-cube.txt"
    if not path.exists():
        pytest.skip(f"{path} is not there")
    table = np.loadtxt(path)
    mass = np.r_[1, np.zeros(len(table) - 1)]
    found, _ = forces(kernels, Bodies(mass, SIDE * table[:, :3] + 0.9, 0 * table[:, :3]), ranks=3)
    np.testing.assert_allclose(found.potential * SIDE, table[:, 3], 1e-3, 1e-3)
    miss = np.linalg.norm(found.acceleration * SIDE**2 - table[:, 4:], axis=1)
    assert (miss < 1e-3 * (4 + np.linalg.norm(table[:, 4:], axis=1))).all()


@pytest.mark.parametrize("number, a", [(0, 0.02), (2, 1)])
@pytest.mark.parametrize("ranks", [1, 3])
def test_gadget_s_snapshots(kernels, number, a, ranks):
    path, _ = shared_snapshot(number)
    record = kernels.record("forces", path, "-o", "out.hdf5", ranks=ranks)
    found, table = read_hdf5("out.hdf5"), np.loadtxt(path.with_suffix(".ewald.txt"))
    wanted = table[np.argsort(table[:, 0]), 1:] * record["physics"]["G"] / a**2
    errors = relative_errors(found.acceleration[np.argsort(found.id)], wanted)
    assert_within(errors, 1e-3, 1e-2)
    assert record["result"]["force_error_median"] == pytest.approx(np.median(errors), 0.3)
    with h5py.File(path) as file:
        stored = file["PartType1/Potential"][:]
        np.testing.assert_array_equal(found.velocity, file["PartType1/Velocities"])
    assert np.median(abs(found.potential - stored)) < 0.02 * abs(stored).mean()


def test_wrong_forces_do_not_pass(lazy):
    line = ("forces", write_text("in.txt", clustered(300, SIDE)), "--box", SIDE, "--verify")
    done = lazy.run(*line, env={"LAZY_SCALE": 1.05}, code=1)
    assert "warning: at --theta" in done.stderr and "against an Ewald sum" in done.stderr


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_run_without_expansion_crosses_the_faces(device, ranks):
    bodies = clustered(150, SIDE)
    bodies.velocity /= 2
    line = ("nbody", write_text("in.txt", bodies), "--softening", 0.05, "--dt", 0.001)
    device.run(*line, "--box", SIDE, "--steps", 6, "-o", "run", ranks=ranks)
    position, velocity = bodies.position.copy(), bodies.velocity.copy()
    for step in range(7):
        pull = ewald(Bodies(bodies.mass, position, velocity), SIDE, 0.05)[0]
        velocity += 0.001 * pull * (0.5 if step in (0, 6) else 1)
        position += 0.001 * velocity * (step < 6)
    found = read_hdf5("run/final.hdf5")
    assert (position // SIDE != bodies.position // SIDE).sum() > 5
    np.testing.assert_allclose(found.position, position % SIDE, atol=1e-4)
    np.testing.assert_allclose(found.velocity, velocity, atol=0.03)
    table = read_csv("run/energy.csv")
    assert table.dtype.names == ("time", "kinetic", "potential", "energy_error", "px", "py", "pz")


def test_block_steps_keep_the_energy_and_the_outputs_stay_periodic(cpu):
    bodies = clustered(90, SIDE)
    bodies.velocity /= 50
    line = ("nbody", write_text("in.txt", bodies), "--softening", 0.1, "--until", 0.1)
    result = cpu.result(*line, "--box", SIDE, "--eta", 0.005, "-o", "run")
    table = read_csv("run/energy.csv")
    energy = table["kinetic"] + table["potential"]
    assert np.ptp(energy) < 5e-3 * np.ptp(table["kinetic"]) and result["energy_error_max"] < 1e-3
    assert result["body_steps"] < 0.9 * 90 * result["steps"]
    again = cpu.result("forces", "run/final.hdf5")
    assert (again["box"], again["potential"]) == (SIDE, pytest.approx(result["potential"]))
    assert "box" not in cpu.result("forces", "run/final.hdf5", "--isolated")
    cpu.run("convert", "run/final.hdf5", "-o", "final.txt")
    assert cpu.result("forces", "final.txt") == again


@pytest.mark.parametrize(
    "options, cause",
    [
        (("--box", 7, "--method", "direct"), "needs the tree"),
        (("--box", 7, "--integrator", "hermite"), "hermite does not go"),
        (("--box", 7, "--external", "point:1"), "--external does not go"),
        (("--box", 7, "--softening", 2), "beyond half the box"),
        (("--box", 1e40), "must be from 1e-30"),
        (("--box", 7, "--sigma8", 1), "is not lcdm:N"),
        (("--box", 7, "--hubble", 70), "it is h"),
        (("--box", 7, "--hubble", 0.7), "is not comoving"),
        (("--box", 7, "--omega-matter", 0.3), "its scale factor is 0"),
        (("--omega-matter", 0.3), "needs a periodic box"),
        (("--snapshot-at", "0.5,0.2"), "rising times"),
        (("--snapshot-at", "0.5,x"), "rising times"),
        (("--snapshot-at", "0.5,2"), "lists 2, and the run goes from 0 to 1"),
        (("--snapshot-at", "0.5", "--snapshot-every", 1), "not both"),
    ],
)
def test_bad_lines(cpu, options, cause):
    softening = () if "--softening" in options else ("--softening", 0.1)
    line = ("nbody", write_text("in.txt", clustered(20, SIDE)), "--until", 1, "-o", "run")
    assert cause in cpu.refusal(*line, *softening, *options)


def test_bodies_that_meet_across_a_face_are_named(cpu):
    bodies = clustered(50, SIDE)
    bodies.position[[3, 40]] = [[1, 2, 0], [1 + SIDE, 2, SIDE]]
    message = cpu.refusal("forces", write_text("in.txt", bodies), "--box", SIDE, "--quiet", ranks=2)
    assert "ids 4 and 41 are at one point" in message


@pytest.mark.parametrize("steps", [("--dt", 0.004), ()])
def test_listed_snapshots_in_any_run(cpu, steps):
    line = ("nbody", "plummer:40", "--softening", 0.1, *steps, "--until")
    listed = ("--snapshot-at", "0,0.012,0.05,0.1", "--resume", "-o", "run")
    cpu.run(*line, 0.03, "--snapshot-at", "0,0.012", "-o", "run")
    cpu.run(*line, 0.1, *listed)
    times = [read_hdf5(path).time for path in sorted(Path("run").glob("snapshot_*"))]
    assert times == [0, 0.012, 0.05, 0.1]
    cpu.run(*line, 0.05, "-o", "short")
    assert Path("run/snapshot_0002.hdf5").read_bytes() == Path("short/final.hdf5").read_bytes()
