"""External potentials travel with the bodies that move in them."""

from pathlib import Path

import h5py
import numpy as np
import pytest

from support.bodies import Bodies, cluster, gravity
from support.formats import read_hdf5, write_text
from support.program import FIXTURES
from support.runs import assert_same_results

HALO = ("--external", "hernquist:M=3,a=0.7", "--external", "point:M=0.1")
STEP = ("--dt", 0.001, "--softening", 0)


def pull(position, point=0.1, hernquist=3):
    r = np.linalg.norm(position, axis=1, keepdims=True)
    return -position / r * (point / r**2 + hernquist / (r + 0.7) ** 2)


def external_pull(program, name, *options, G=1, ranks=1):
    program.run("forces", name, *options, "-o", "pull.hdf5", "--force", ranks=ranks)
    found = read_hdf5("pull.hdf5")
    return found.position, (found.acceleration - gravity(found, G=G)[0]).astype(float) / G


@pytest.fixture
def stored(cpu):
    cpu.run("forces", write_text("in.txt", cluster(7)), *HALO, "-o", "stored.hdf5")
    return "stored.hdf5"


def test_an_orbit_goes_on_from_a_snapshot(device):
    start = write_text("in.txt", Bodies([0], [[1, 0, 0]], [[0, 2, 0]]))
    device.run("nbody", start, "--external", "point:M=4", *STEP, "--until", 0.1, "-o", "first")
    record = device.record("nbody", "first/final.hdf5", *STEP, "--until", 0.5, "-o", "second")
    found = read_hdf5("second/final.hdf5").position[0]
    assert found == pytest.approx([np.cos(1), np.sin(1), 0], abs=1e-5)
    assert record["options"]["external"] == ["point:M=4"]
    assert "--external none drops them" in record["notes"][0]


def test_convert_carries_them_in_the_units_of_the_bodies(cpu, stored):
    cpu.run("convert", stored, "-o", "a.txt", ranks=3)
    cpu.run("convert", "a.txt", "--units", "gadget", "-o", "b.hdf5", ranks=2)
    for name, G, ranks in (("a.txt", 1, 1), ("b.hdf5", 43007.1, 8)):
        position, found = external_pull(cpu, name, G=G, ranks=ranks)
        np.testing.assert_allclose(found, pull(position), rtol=1e-10)


def test_sixteen_long_ones_fit(cpu):
    spec = "miyamoto-nagai:M=1.2345678901234567e-100,a=1.2345678901234567e-100,b=1.2345678901234567"
    wanted = cpu.result("forces", "plummer:9", *("--external", spec) * 16, "-o", "a.txt")
    cpu.run("convert", "a.txt", "-o", "b.hdf5")
    assert cpu.result("forces", "b.hdf5")["external_potential"] == wanted["external_potential"]


def test_typed_ones_replace_them_all(cpu, stored):
    position, found = external_pull(cpu, stored, "--external", "point:M=2")
    np.testing.assert_allclose(found, pull(position, 2, 0), rtol=1e-10)
    np.testing.assert_allclose(external_pull(cpu, stored, "--external", "none")[1], 0, atol=1e-12)
    assert "external_potential" not in cpu.result("forces", "pull.hdf5")
    assert "stand alone" in cpu.refusal("forces", stored, "--external", "none", *HALO)


@pytest.mark.parametrize("ending", ["gadget", "tipsy", "csv"])
def test_formats_that_cannot_hold_them(cpu, stored, ending):
    assert "--external none" in cpu.refusal("convert", stored, "-o", f"out.{ending}")
    done = cpu.run("convert", stored, "--external", "none", "-o", f"out.{ending}")
    assert "Acceleration, Potential" in done.stderr  # they held the potentials' pull
    assert "needs --external again" in cpu.run("forces", stored, "-o", f"f.{ending}").stderr


def test_a_resume_keeps_them(cpu, stored):
    run = ("nbody", stored, *STEP, "--energy-every", 0.002)
    cpu.run(*run, "--steps", 2, "-o", "run")
    resume = (*run, "--steps", 4, "-o", "run", "--resume")
    assert "--external was the input's own" in cpu.refusal(*resume, "--external", "none")
    cpu.run(*resume, ranks=3)
    cpu.run(*run, *HALO, "--steps", 4, "-o", "typed")
    for folder in ("run", "typed"):
        Path(folder, "checkpoint.hdf5").unlink()  # it shows the spelling
    assert_same_results("run", "typed")


@pytest.mark.parametrize(
    "value, words",
    [
        (np.bytes_("king:W=6"), "stored.hdf5: its stored --external king:W=6 is no known"),
        (np.bytes_("point:M=1 " * 17), "over 16"),
        (3.5, "must be one string"),
    ],
)
def test_damaged_ones_are_refused(cpu, stored, value, words):
    with h5py.File(stored, "a") as file:
        file["Header"].attrs["ExternalPotentials"] = value
    assert words in cpu.refusal("forces", stored)


@pytest.mark.parametrize("name", ["particles_v2.hdf5", "particles_v2.txt"])
def test_files_of_version_2_still_open(cpu, name):
    assert "periodic box" in cpu.refusal("forces", FIXTURES / name)
    position, found = external_pull(cpu, FIXTURES / name, "--isolated", "--softening", 0, G=2)
    np.testing.assert_allclose(found, pull(position), rtol=1e-10)
    with h5py.File("pull.hdf5") as file:
        assert file["PartType4/Metallicity"][...].tolist() == [0.02]
        assert file["Header"].attrs["OmegaLambda"] == 0.7
