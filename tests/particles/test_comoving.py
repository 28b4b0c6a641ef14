"""Comoving snapshots and gas are never taken for something else without a word."""

import itertools
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest

from support.bodies import Bodies, assert_same_bodies, galaxy, gravity, leapfrog
from support.formats import read_hdf5, write_gadget, write_hdf5, write_tipsy
from support.program import SHARED

UNIVERSE = {"Redshift": 3, "BoxSize": 100, "Omega0": 0.3, "OmegaLambda": 0.7, "HubbleParam": 0.68}
RUN = ("--G", 1, "--softening", 0.1, "--dt", 0.01, "--steps", 2, "-o", "run")


def stars(time=0.25):
    bodies = galaxy((0, 11, 0, 0, 6, 0)).rounded()
    bodies.time = time
    return bodies


def hdf5(time=0.25, **groups):
    with h5py.File(write_hdf5("in", stars(time)), "a") as file:
        for name, attributes in groups.items():
            file.require_group(name).attrs.update(attributes)
    return "in"


def gadget(time=0.25, **changes):
    redshift, *others = (UNIVERSE | changes).values()
    data = bytearray(Path(write_gadget("in", stars(time), box=(redshift, 0))).read_bytes())
    struct.pack_into("<4d", data, 4 + 128, *others)
    Path("in").write_bytes(data)
    return "in"


def swift(cosmological=1):
    return hdf5(
        0.002,
        Header={"Scale-factor": [0.25], "Redshift": [3], "BoxSize": [100] * 3},
        Cosmology={"Cosmological run": [cosmological], "Omega_lambda": [0.7], "h": [0.68]},
    )


def tipsy(time=0.25, radius=1):
    position = np.random.default_rng(0).uniform(-0.5, 0.5, (400, 3))
    position = position[np.linalg.norm(position, axis=1) < radius]
    mass = np.full(len(position), 0.3 / len(position))
    return write_tipsy("in", Bodies(mass, position, 0 * position, softening=mass, time=time))


def header_of(path):
    with h5py.File(path) as file:
        return {**file["Header"].attrs, **file["Parameters"].attrs}


COMOVING = {
    "binary": gadget,
    "binary without a box": lambda: gadget(BoxSize=0),
    "binary today": lambda: gadget(1, Redshift=0, BoxSize=0),
    "AREPO": lambda: hdf5(Header=UNIVERSE),
    "HDF5 without a box": lambda: hdf5(Header={"Redshift": 3, "BoxSize": 0}),
    "GADGET-4": lambda: hdf5(1, Parameters={"ComovingIntegrationOn": 1}),
    "GIZMO": lambda: hdf5(1, Header={"Redshift": 0, "Omega_Matter": 0.3}),
    "SWIFT": swift,
    "Tipsy": tipsy,
}
ISOLATED = {
    "a stray redshift": lambda: gadget(0),
    "a time of 1": lambda: gadget(1, Redshift=0, Omega0=0),
    "GIZMO": lambda: hdf5(1, Header=UNIVERSE | {"Redshift": 0, "ComovingIntegrationOn": 0}),
    "SWIFT": lambda: swift(0),
    "a Tipsy sphere": lambda: tipsy(radius=0.5),
    "a Tipsy cube at time 0": lambda: tipsy(0),
}


@pytest.mark.parametrize("kind", COMOVING)
def test_comoving_snapshots_without_a_fitting_universe_are_refused(cpu, kind):
    name = COMOVING[kind]()
    message = cpu.refusal("nbody", name, "--units", "gadget", *RUN[2:])
    assert "comoving" in message and "--isolated" in message
    boxed = kind in ("binary", "AREPO", "SWIFT")
    assert boxed or "--box" in cpu.refusal("forces", name, "--G", 1)
    assert "change their meaning" in cpu.refusal("convert", name, "-o", "out.csv")
    cpu.run("convert", name, "-o", "out.txt")
    assert "comoving" in cpu.refusal("nbody", "out.txt", "--units", "gadget", *RUN[2:])


@pytest.mark.parametrize("kind", ISOLATED)
def test_isolated_systems_need_no_option(cpu, kind):
    cpu.run("nbody", ISOLATED[kind](), *RUN)


def test_isolated_takes_the_values_as_they_are(cpu):
    cpu.run("nbody", gadget(), "--isolated", *RUN, ranks=3)
    found, wanted = read_hdf5("run/final.hdf5"), leapfrog(stars(), 0.1, [0.01] * 2)
    np.testing.assert_allclose(found.rows(), wanted.rows(), atol=1e-13)
    header = header_of("run/final.hdf5")
    assert {name: header[name] for name in UNIVERSE} == UNIVERSE
    assert header["ComovingIntegrationOn"] == 0
    cpu.run("forces", "run/final.hdf5")
    cpu.run("forces", "in", "--isolated", "--G", 1, "-o", "forces.hdf5")
    np.testing.assert_allclose(read_hdf5("forces.hdf5").potential, gravity(stars())[1])
    assert header_of("forces.hdf5")["ComovingIntegrationOn"] == 1


def test_convert_carries_the_cosmology(cpu):
    names = [gadget(), "a.hdf5", "b.txt", "c.gadget", "d.hdf5"]
    for source, target in itertools.pairwise(names):
        cpu.run("convert", source, "--units", "gadget", "-o", target)
    assert struct.unpack_from("<4d", Path("c.gadget").read_bytes(), 132) == (100, 0.3, 0.7, 0.68)
    header = header_of("d.hdf5")
    assert {name: header[name] for name in UNIVERSE} == UNIVERSE
    assert (header["Time"], header["ComovingIntegrationOn"]) == (0.25, 1)
    assert "Time_GYR" not in header
    assert_same_bodies(read_hdf5("d.hdf5"), stars())


@pytest.mark.parametrize("make, ending", [(gadget, "tipsy"), (swift, "hdf5"), (tipsy, "gadget")])
def test_one_code_s_comoving_values_are_not_another_s(cpu, make, ending):
    assert "change their meaning" in cpu.refusal("convert", make(), "-o", f"out.{ending}", ranks=2)
    cpu.run("convert", "in", "--isolated", "-o", f"out.{ending}")
    cpu.run("forces", f"out.{ending}", "--G", 1)


def test_a_binary_header_gives_the_right_impression(cpu):
    done = cpu.run("convert", gadget(), "--isolated", "-o", "out.gadget")
    assert "leaves out: the cosmology" in done.stderr
    cpu.run("forces", "out.gadget", "--G", 1)
    assert "write .hdf5" in cpu.refusal("convert", COMOVING["GADGET-4"](), "-o", "new.gadget")


def test_nbody_refuses_gas(cpu):
    bodies = galaxy()
    message = cpu.refusal("nbody", write_hdf5("in", bodies), *RUN, ranks=3)
    assert "5 gas particles" in message and "--gas collisionless" in message
    assert "gas" not in cpu.run("nbody", "in", *RUN, "--gas", "collisionless").stderr
    wanted = leapfrog(bodies, 0.1, [0.01] * 2)
    np.testing.assert_allclose(read_hdf5("run/final.hdf5").rows(), wanted.rows(), atol=1e-13)
    assert "5 gas particles" in cpu.run("forces", "in", "--G", 1).stderr


def test_real_files(cpu, expected):
    for name in ("snapshot_000.hdf5", "snapshot_002.hdf5"):
        source = SHARED / "cosmology" / name
        cpu.run("convert", source, "-o", name)
        found, wanted = header_of(name), header_of(source)
        for key in (*UNIVERSE, "OmegaBaryon", "Hubble", "Time", "UnitLength_in_cm"):
            assert found[key] == wanted[key]
    plan = ("--units", "gadget", "--softening", 0.4, "--dt", 1e-9, "--steps", 0, "-o", "run")
    for name in ("galaxy_littleendian.dat", "model3_child_compact.tipsy"):
        cpu.run("nbody", SHARED / "particles" / name, *plan, "--dry-run")
    assert "1000 gas" in cpu.refusal("nbody", SHARED / "particles" / "gadget_snapshot", *plan)
    cpu.run("nbody", SHARED / "particles" / "ICs_hf_rot_n10000.hdf5", *plan)
    header = header_of("run/final.hdf5")
    assert (header["Redshift"], header["HubbleParam"], header["BoxSize"]) == (15, 0.7, 0)
