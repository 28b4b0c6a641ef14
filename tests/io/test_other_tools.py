"""What we write opens in yt and pynbody."""

import h5py
import numpy as np
import pytest

from support.bodies import galaxy
from support.formats import write_hdf5

pytestmark = pytest.mark.filterwarnings("ignore")
GYR_PER_TIME_UNIT = 0.9778


@pytest.fixture(params=[(0, 40, 23, 0, 9, 0), (50, 40, 0, 0, 9, 0)], ids=["stars", "gas"])
def bodies(request):
    made = galaxy(request.param).rounded()
    write_hdf5("in.hdf5", made)
    return made


def assert_same_set(found, wanted):
    np.testing.assert_allclose(np.sort(found, axis=0), np.sort(wanted, axis=0), rtol=1e-3)


@pytest.mark.parametrize("ending", ["hdf5", "gadget"])
def test_yt(cpu, bodies, ending):
    yt = pytest.importorskip("yt")
    cpu.run("convert", "in.hdf5", "--units", "gadget", "-o", f"out.{ending}", ranks=3)
    dataset = yt.load(f"out.{ending}", bounding_box=[[-20, 20]] * 3 if ending == "gadget" else None)
    data = dataset.all_data()
    assert_same_set(data["all", "particle_mass"].to("Msun").v, 1e10 * bodies.mass)
    assert_same_set(data["all", "particle_position"].to("kpc").v, bodies.position)
    assert_same_set(data["all", "particle_velocity"].to("km/s").v, bodies.velocity)
    assert dataset.current_time.to("Gyr").v == pytest.approx(1.25 * GYR_PER_TIME_UNIT, 1e-3)


@pytest.mark.parametrize(
    "units, length, mass, time",
    [
        ("gadget", "kpc", "1e10 Msol", "0.9778 Gyr"),
        ("pc-msun-myr", "pc", "Msol", "Myr"),
        ("si", "m", "kg", "s"),
    ],
)
def test_pynbody_takes_the_units_from_hdf5(cpu, bodies, units, length, mass, time):
    pynbody = pytest.importorskip("pynbody")
    options = ("--units", units, "--softening", 1, "--dt", 1, "--steps", 0, "-o", "run")
    cpu.run("nbody", "in.hdf5", *options, "--gas", "collisionless", ranks=2)
    snapshot = pynbody.load("run/final.hdf5")
    assert_same_set(np.array(snapshot["mass"].in_units(mass)), bodies.mass)
    assert_same_set(np.array(snapshot["pos"].in_units(length)), bodies.position)
    assert snapshot.properties["time"].in_units(time) == pytest.approx(1.25, 1e-3)


@pytest.mark.parametrize("ending", ["gadget", "tipsy"])
def test_pynbody_opens_the_formats_without_units(cpu, bodies, ending):
    pynbody = pytest.importorskip("pynbody")
    cpu.run("convert", "in.hdf5", "-o", f"out.{ending}")
    snapshot = pynbody.load(f"out.{ending}")
    assert_same_set(np.array(snapshot["mass"]), bodies.mass)
    assert_same_set(np.array(snapshot["pos"]), bodies.position)


def test_yt_is_told_of_other_units(cpu, bodies):
    yt = pytest.importorskip("yt")
    cpu.run("convert", "in.hdf5", "--units", "pc-msun-myr", "-o", "out.hdf5")
    dataset = yt.load("out.hdf5", unit_base=dict(h5py.File("out.hdf5")["Parameters"].attrs))
    assert_same_set(dataset.all_data()["all", "particle_mass"].to("Msun").v, bodies.mass)
    assert_same_set(dataset.all_data()["all", "particle_position"].to("pc").v, bodies.position)
    assert dataset.current_time.to("Myr").v == pytest.approx(1.25, 1e-3)


@pytest.mark.parametrize("with_gas", [False, True])
def test_yt_finds_other_units_by_itself(cpu, with_gas):
    yt = pytest.importorskip("yt")
    bodies = galaxy((5 * with_gas, 40, 23, 0, 9, 0))
    with h5py.File(write_hdf5("in.hdf5", bodies), "a") as file:
        if with_gas:
            file["PartType0/Density"] = np.ones(5)
    cpu.run("convert", "in.hdf5", "--units", "pc-msun-myr", "-o", "out.hdf5")
    data = yt.load("out.hdf5").all_data()
    assert_same_set(data["all", "particle_mass"].to("Msun").v, bodies.mass)
    assert_same_set(data["all", "particle_position"].to("pc").v, bodies.position)
    assert_same_set(data["all", "particle_velocity"].to("pc/Myr").v, bodies.velocity)


def test_yt_opens_tipsy(cpu, bodies):
    yt = pytest.importorskip("yt")
    cpu.run("convert", "in.hdf5", "--softening", 0.1, "-o", "out.tipsy")
    data = yt.load("out.tipsy").all_data()
    assert_same_set(data["all", "particle_mass"].to("code_mass").v, bodies.mass)
    assert_same_set(data["all", "particle_position"].to("code_length").v, bodies.position)


@pytest.fixture
def universe():
    """Gas and dark matter at a = 1/4, with h = 1/2."""
    made = galaxy((50, 40, 0, 0, 0, 0)).rounded()
    made.time, made.position = 0.25, (made.position + 20).astype("f4").astype("f8")
    with h5py.File(write_hdf5("in.hdf5", made), "a") as file:
        file["Header"].attrs.update(
            Redshift=3, BoxSize=40, Omega0=0.3, OmegaLambda=0.7, HubbleParam=0.5
        )
        file["PartType0/InternalEnergy"] = made.id[:50].astype("f4")
        file["PartType0/Density"] = file["PartType0/SmoothingLength"] = np.ones(50, "f4")
    return made


@pytest.mark.parametrize("ending", ["hdf5", "gadget"])
def test_yt_sees_the_cosmology_and_the_gas(cpu, universe, ending):
    yt = pytest.importorskip("yt")
    cpu.run("convert", "in.hdf5", "--units", "gadget", "-o", f"out.{ending}")
    data = yt.load(f"out.{ending}").all_data()
    assert_same_set(data["all", "particle_position"].to("kpc").v, universe.position / 2)
    assert_same_set(data["all", "particle_mass"].to("Msun").v, 2e10 * universe.mass)
    gas = "PartType0" if ending == "hdf5" else "Gas"
    assert_same_set(data[gas, "InternalEnergy"].v, universe.id[:50])


@pytest.mark.parametrize("ending", ["hdf5", "gadget"])
def test_pynbody_sees_the_cosmology_and_the_gas(cpu, universe, ending):
    pynbody = pytest.importorskip("pynbody")
    cpu.run("convert", "in.hdf5", "--units", "gadget", "-o", f"out.{ending}")
    snapshot = pynbody.load(f"out.{ending}")
    assert [snapshot.properties[name] for name in ("a", "h", "omegaM0")] == [0.25, 0.5, 0.3]
    assert_same_set(np.array(snapshot.gas["u"]), universe.id[:50])
    if ending == "hdf5":
        snapshot.physical_units()
        assert_same_set(np.array(snapshot["pos"]), universe.position / 2)
        assert_same_set(np.array(snapshot["vel"]), universe.velocity / 2)
        assert_same_set(np.array(snapshot["mass"]), 2e10 * universe.mass)
