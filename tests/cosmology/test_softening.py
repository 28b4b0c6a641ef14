"""The softening of comoving runs, and above all one that is held to a physical length."""

from dataclasses import replace

import h5py
import numpy as np
import pytest

from support.bodies import relative_errors, spline
from support.boxes import clustered, read_csv, write_box
from support.ewald import ewald
from support.formats import read_hdf5, write_hdf5
from support.program import RANKS
from support.runs import assert_same_results

G, SIDE, START = 43.0, 10.0, 0.25
# The first shrinks from the start, the second from a = 0.26, and the third never.
COMOVING, PHYSICAL = np.array([0, 0.3, 0.3, 0.2]), np.array([0, 0.06, 0.078, 100])


def universe(count=100):
    """Clumps of three types, which have the critical density."""
    bodies = clustered(count, SIDE)
    bodies.position += np.random.default_rng(1).normal(0, 0.2, bodies.position.shape)
    bodies.mass *= 3e4 / (8 * np.pi * G) * SIDE**3 / bodies.mass.sum()
    bodies.type = np.sort(1 + np.arange(count) % 3)
    return bodies


def lengths(bodies, a):
    return np.minimum(COMOVING, PHYSICAL / a)[bodies.type]


def parameters(word="Class", physical=PHYSICAL):
    stated = {"GravityConstantInternal": G, "Hubble": 100.0}
    for kind in 1, 2, 3:
        stated[f"Softening{word}OfPartType{kind}"] = 3 - kind
        stated[f"SofteningComoving{word}{3 - kind}"] = COMOVING[kind]
        stated[f"SofteningMaxPhys{word}{3 - kind}"] = physical[kind]
    return stated


def write(bodies, **how):
    header = {"Omega0": 1, "OmegaLambda": 0, "HubbleParam": 0.7}
    return write_box("in.hdf5", bodies, SIDE, Header=header, Parameters=parameters(**how))


def end(program, source, *options):
    program.run("nbody", source, "--dt", 0.01, "--until", 0.3, *options, "-o", "run", "--force")
    return read_hdf5("run/final.hdf5")


@pytest.mark.sweep
@pytest.mark.parametrize("ranks", RANKS)
def test_the_steps_match_numpy_s(device, ranks):
    bodies, dt = universe(), 0.008
    line = ("nbody", write(bodies), "--dt", dt, "--steps", 4, "--snapshot-potentials", "--verify")
    device.run(*line, "--theta", 0.2, "--energy-tolerance", 10, "-o", "run", ranks=ranks)
    scale_factors = START + dt * np.arange(5)
    spans = np.diff(-2 / (100 * np.sqrt(scale_factors)))
    x, p = bodies.position.copy(), bodies.velocity * START**1.5
    for a, before, after in zip(scale_factors, [0, *spans], [*spans, 0], strict=True):
        pull, potential = ewald(replace(bodies, position=x), SIDE, lengths(bodies, a), spline)
        p += (before + after) / 2 * a * G * pull
        x += after * p
    found = read_hdf5("run/final.hdf5")
    np.testing.assert_allclose(found.softening, lengths(bodies, a), 1e-14)
    assert np.quantile(relative_errors(found.velocity, p / a**1.5), 0.9) < 1e-3
    np.testing.assert_allclose(found.potential, G * potential, atol=1e-3 * G * potential.std())


@pytest.mark.sweep
@pytest.mark.parametrize("ranks", [1, 3])
def test_layzer_irvine_counts_the_work_and_a_resume_keeps_the_bits(device, ranks):
    line = ("nbody", write(universe(60)), "--eta", 0.005, "--energy-every", 0.025, "--until")
    done = device.run(*line, 0.4, "-o", "whole", ranks=ranks)
    assert "warning" not in done.stderr and "from a scale factor of 0.2 on" in done.stderr
    table = read_csv("whole/energy.csv")
    change = table["time"] * (table["kinetic"] + table["potential"]) + table["expansion_loss"]
    work = table["softening_work"]
    assert np.ptp(change - work) < -0.03 * work[-1]
    assert abs(table["energy_error"]).max() < 3e-3

    device.run(*line, 0.325, "-o", "parts", ranks=ranks)
    resumed = device.result(*line, 0.4, "--resume", "-o", "parts", ranks=ranks)
    assert resumed["force_error_p99"] < 0.01
    assert_same_results("parts", "whole")


def test_a_resume_keeps_the_limit(cpu):
    line = ("--dt", 0.001, "--resume", "--quiet", "-o", "run", "--steps")
    cpu.run("nbody", write(universe()), *line, 1)
    later = write(universe(), physical=PHYSICAL * [1, 1, 2, 1])
    assert "physical limit of the softening" in cpu.refusal("nbody", later, *line, 2)


@pytest.mark.parametrize("ending", ["hdf5", "txt"])
def test_our_own_files_keep_the_limit(cpu, ending):
    bodies = universe()
    wanted = end(cpu, write(bodies, word="Type"))
    cpu.run("nbody", "in.hdf5", "--dt", 0.01, "--steps", 2, "-o", "first")
    cpu.run("convert", "first/final.hdf5", "-o", f"middle.{ending}")
    found = end(cpu, f"middle.{ending}")
    np.testing.assert_allclose(found.softening, lengths(bodies, 0.3), 1e-14)
    assert np.median(relative_errors(found.velocity, wanted.velocity)) < 1e-4


def test_a_typed_or_edited_softening_stays_comoving(cpu):
    bodies = universe()
    wanted = np.where(bodies.type == 1, 0.24, lengths(bodies, 0.3))
    np.testing.assert_allclose(end(cpu, write(bodies), "--softening", "1=0.24").softening, wanted)
    with h5py.File("in.hdf5", "a") as file:
        file["PartType1"].attrs["Softening"] = 0.25
    np.testing.assert_allclose(end(cpu, "in.hdf5").softening[bodies.type == 1], 0.25)


def test_likely_slips_get_a_warning_and_the_summary_has_the_limit(cpu):
    def said(*line):
        done = cpu.run("nbody", *line, "--dt", 1e-4, "--steps", 1, "--force", "-o", "run")
        return done.stdout + done.stderr

    clean = said(write(universe()))
    assert "warning" not in clean and "physically at most 1=0.06,2=0.078,3=100" in clean
    assert "1/21544 of the mean spacing" in said("in.hdf5", "--softening", 1e-4)
    cpu.run("convert", "in.hdf5", "-o", "edited.hdf5")
    with h5py.File("edited.hdf5", "a") as file:
        file["Parameters"].attrs["SofteningMaxPhysClass1"] = 0.03
    assert "the Softening of type 1 is not" in said("edited.hdf5")
    assert "the Softening of type" not in said("edited.hdf5", "--softening", "1=0.2")
    with h5py.File("edited.hdf5", "a") as file:
        del file["PartType1"].attrs["Softening"]
        for group in ("Header", "Parameters"):
            del file[group].attrs["HubbleParam"]
    mended = said("edited.hdf5")
    assert "at most 1=0.03," in mended and "gives no h" in mended


def test_a_type_that_the_named_part_lacks_keeps_its_limit(cpu):
    bodies = replace(universe(), time=START)
    for number, part in enumerate([bodies[bodies.type != 2], bodies[bodies.type == 2]]):
        with h5py.File(write_hdf5(f"in.{number}.hdf5", part, whole=bodies, files=2), "a") as file:
            file["Header"].attrs.update(Redshift=3, BoxSize=SIDE, Omega0=1, OmegaLambda=0)
            file.create_group("Parameters").attrs.update(parameters())
    np.testing.assert_allclose(end(cpu, "in.0.hdf5").softening, lengths(bodies, 0.3))


def swift(bodies, h=0.5):
    own = replace(bodies, mass=bodies.mass / h, position=bodies.position / h)
    length = "softening length (Plummer equivalent)"
    return write_box(
        "in.hdf5",
        own,
        SIDE / h,
        Header={"Scale-factor": START, "Hubble": 100.0},
        Cosmology={"Cosmological run": 1, "Omega_m": 1, "Omega_lambda": 0, "h": h},
        GravityScheme={
            f"Comoving DM {length}  [internal units]": COMOVING[2] / h,
            f"Maximal physical DM {length} [internal units]": PHYSICAL[2] / h,
        },
    )


def test_swift_s_limit(cpu):
    bodies = replace(universe(), type=None)
    np.testing.assert_allclose(end(cpu, swift(bodies), "--G", G).softening, PHYSICAL[2] / 0.3)


def test_the_default_follows_each_type_s_mass_and_keeps_what_the_file_gives(cpu):
    """As in a zoom run of SWIFT's, which states no length for its heavy background."""
    bodies = universe()
    bodies.mass[bodies.type == 2] *= 1000
    bodies.mass *= universe().mass.sum() / bodies.mass.sum()
    stated = {name: value for name, value in parameters().items() if "Type2" not in name}
    for given in {"GravityConstantInternal": G, "Hubble": 100.0}, stated:
        write_box("in.hdf5", bodies, SIDE, Header={"Omega0": 1}, Parameters=given)
        cpu.run("nbody", "in.hdf5", "--dt", 1e-4, "--steps", 1, "-o", "run", "--force", ranks=3)
        found = read_hdf5("run/final.hdf5")
        mean = np.bincount(bodies.type, bodies.mass)[1:] / np.bincount(bodies.type)[1:]
        wanted = SIDE / 30 * np.cbrt(mean / bodies.mass.sum())[bodies.type - 1]
        if given is stated:
            wanted = np.where(bodies.type == 2, wanted, lengths(bodies, found.time))
        np.testing.assert_allclose(found.softening, wanted, 1e-6)


def test_a_length_that_convert_stores_is_the_spline_s_too(cpu):
    start = ("lcdm:216", "--box", 10, "--softening", 0.3)
    cpu.run("convert", *start, "-o", "ics.hdf5")
    assert (
        cpu.result("forces", "ics.hdf5")["potential"] == cpu.result("forces", *start)["potential"]
    )
