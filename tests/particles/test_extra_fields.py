"""What gravity has no use for still follows each body into the outputs."""

import struct
from pathlib import Path

import h5py
import numpy as np
import pytest

from support.bodies import galaxy, gravity
from support.formats import read_hdf5, tipsy_records, write_gadget, write_hdf5, write_tipsy
from support.program import RANKS, SHARED

# Each value follows from the body's id, so it shows whether it has stayed with its body.
FIELDS = {
    "InternalEnergy": ((0,), lambda n: n / 7),
    "Density": ((0,), lambda n: (n / 3).astype("f4")),
    "SmoothingLength": ((0,), lambda n: n / 512),
    "Metallicity": ((0, 4), lambda n: (n / 1e4).astype(">f4")),
    "Metals": ((0, 4), lambda n: np.outer(n, [1, 2, 3, 4.5])),
    "ElementAbundance/Iron": ((4,), lambda n: n / 9),
    "Generation": ((2, 4), lambda n: (100 - n).astype("i2")),
    "ParentID": ((0, 1, 2, 4), lambda n: n.astype("u8") + np.uint64(2**63)),
}
RUN = ("--G", 1, "--softening", 0.1, "--dt", 0.001, "--gas", "collisionless")


def write_rich(path, bodies, **how):
    with h5py.File(write_hdf5(path, bodies, **how), "a") as file:
        for kind in np.unique(bodies.type):
            group, ids = file[f"PartType{kind}"], bodies.id[bodies.type == kind].astype(int)
            group["Potential"], group["Acceleration"] = -1.0 * ids, np.ones((len(ids), 3))
            for name, (kinds, values) in FIELDS.items():
                if kind in kinds:
                    group[name] = values(ids)
    return path


def assert_fields(path, names=FIELDS, same_kind=True):
    with h5py.File(path) as file:
        for kind in (0, 1, 2, 4):
            group = file[f"PartType{kind}"]
            for name in names:
                kinds, values = FIELDS[name]
                assert (name in group) == (kind in kinds), (kind, name)
                if kind in kinds:
                    wanted = values(group["ParticleIDs"][...].astype(int))
                    assert group[name][...].tolist() == wanted.tolist(), name
                    assert not same_kind or group[name].dtype.str[1:] == wanted.dtype.str[1:]


def records_of(path):
    data, records = Path(path).read_bytes(), []
    while data:
        (size,) = struct.unpack_from("I", data)
        records.append(data[4 : 4 + size])
        data = data[8 + size :]
    return records


def tipsy_families(path):
    with open(path, "rb") as file:
        counts = struct.unpack(">d6i", file.read(32))[3:6]
        kinds = zip(tipsy_records(">", "f4").values(), counts, strict=True)
        return [np.fromfile(file, record, count) for record, count in kinds]


@pytest.mark.parametrize("ranks", RANKS)
def test_convert_carries_them_from_a_split_snapshot(cpu, ranks):
    bodies = galaxy()
    share = np.r_[0, 0, 2, 2, 2, np.repeat([0, 1, 2], [7, 30, 3]), [1] * 23, [1] * 4, [2] * 5]
    for number in range(3):
        write_rich(f"snap.{number}.hdf5", bodies[share == number], whole=bodies, files=3)
    assert cpu.run("convert", "snap", "-o", "out.hdf5", ranks=ranks).stderr == ""
    assert_fields("out.hdf5")
    assert read_hdf5("out.hdf5").potential.tolist() == (-1.0 * bodies.id).tolist()


def test_what_cannot_be_carried_is_named(cpu):
    bodies = galaxy()
    for number in range(2):
        write_rich(f"snap.{number}.hdf5", bodies[number::2], whole=bodies, files=2)
    with h5py.File("snap.0.hdf5", "a") as first, h5py.File("snap.1.hdf5", "a") as second:
        del first["PartType0/Density"], second["PartType0/SmoothingLength"]
        first["PartType1/Names"], first["PartType1/Short"] = [b"a"] * 20, [1, 2]
    stderr = cpu.run("convert", "snap", "-o", "out.hdf5").stderr
    assert stderr.endswith("leaves out: Names, Short, SmoothingLength, Density\n")
    assert_fields("out.hdf5", set(FIELDS) - {"Density", "SmoothingLength"})


@pytest.mark.parametrize("ending", ["txt", "csv"])
def test_text_holds_them(cpu, ending):
    cpu.run("convert", write_rich("in", galaxy()), "--G", 1, "-o", f"a.{ending}", ranks=3)
    lines = Path(f"a.{ending}").read_text().splitlines(keepends=True)
    rows = np.random.default_rng(0).permutation(lines[-77:])
    Path(f"a.{ending}").write_text("".join([*lines[:-77], *rows]))
    cpu.run("convert", f"a.{ending}", "--particles", "-o", "b.txt", "--threads", 3, ranks=2)
    cpu.run("convert", "b.txt", "-o", "c.hdf5", ranks=8)
    assert_fields("c.hdf5", set(FIELDS) - {"ElementAbundance/Iron"}, same_kind=False)
    assert (read_hdf5("c.hdf5").acceleration == 1).all()


def test_threads_keep_them_with_their_rows(cpu):
    source = write_rich("in", galaxy((700, 900, 500, 0, 800, 0)))
    cpu.run("convert", source, "-o", "a.txt", "--threads", 3)
    cpu.run("convert", "a.txt", "-o", "b.hdf5")
    assert_fields("b.hdf5", set(FIELDS) - {"ElementAbundance/Iron"}, same_kind=False)


def test_a_catalogue_s_columns(cpu):
    rows = [f"1,{i},0,0,0,0,0,{i / 2 if i else ''},{i if i < 299 else 'x'}\n" for i in range(300)]
    Path("in.csv").write_text("m,x,y,z,vx,vy,vz,Fe/H,remark\n" + "".join(rows))
    done = cpu.run("convert", "in.csv", "--particles", "-o", "out.hdf5", ranks=2)
    assert "leaves out: remark" in done.stderr
    with h5py.File("out.hdf5") as file:
        np.testing.assert_array_equal(file["PartType1/Fe_H"], np.r_[np.nan, 1:300] / 2)


@pytest.mark.parametrize("options", [("--method", "direct"), ("--method", "tree")])
def test_a_run_carries_them_through_a_resume(device, options):
    bodies = galaxy()
    bodies.mass[[2, 50, 70]] = 0
    run = ("nbody", write_rich("in", bodies), *RUN, *options, "--snapshot-every", 0.002)
    done = device.run(*run, "--steps", 2, "-o", "run", ranks=3)
    assert "leave out: Acceleration, Potential" in done.stderr
    device.run(*run, "--steps", 4, "-o", "run", "--resume", ranks=2)
    for name in ("snapshot_0001", "snapshot_0002", "final"):
        assert_fields(f"run/{name}.hdf5")
        found = read_hdf5(f"run/{name}.hdf5")
        assert found.potential is None and found.acceleration is None
        np.testing.assert_allclose(found.position, bodies.position, atol=0.01)


def test_stored_forces_never_pass_for_current_ones(cpu):
    bodies = galaxy()
    cpu.run("forces", write_rich("in", bodies), "--G", 1, "-o", "out.hdf5", ranks=3)
    assert_fields("out.hdf5")
    np.testing.assert_allclose(read_hdf5("out.hdf5").potential, gravity(bodies)[1])
    assert "Potential" in cpu.run("convert", "out.hdf5", "--G", 2, "-o", "other.hdf5").stderr
    assert read_hdf5("other.hdf5").potential is None


def test_gadget_binary_holds_the_gas(cpu):
    with h5py.File(write_rich("in", galaxy().rounded()), "a") as file:
        file["Header"].attrs["Flag_Entropy_ICs"] = 1
    stderr = cpu.run("convert", "in", "-o", "out.gadget", ranks=3).stderr
    assert "Metallicity" in stderr and "InternalEnergy" not in stderr
    names = ("InternalEnergy", "Density", "SmoothingLength")
    for name, record in zip(names, records_of("out.gadget")[-3:], strict=True):
        assert np.frombuffer(record).tolist() == FIELDS[name][1](galaxy().id[:5]).tolist()
    cpu.run("convert", "out.gadget", "-o", "back.hdf5", ranks=8)
    assert_fields("back.hdf5", names, same_kind=False)
    with h5py.File("back.hdf5") as file:
        assert file["Header"].attrs["Flag_Entropy_ICs"] == 1


@pytest.mark.parametrize("labels, cooling", [(False, True), (False, False), (True, True)])
def test_later_blocks_of_gadget_binary(cpu, labels, cooling):
    bodies = galaxy()
    data = bytearray(Path(write_gadget("in", bodies, ">", labels=labels)).read_bytes())
    for flag in () if labels else (120, 164):  # cooling and metals
        struct.pack_into(">i", data, 4 + flag, 1)
    gas, enriched = bodies.id[:5], bodies.id[np.isin(bodies.type, (0, 4))]
    blocks = {"RHO ": gas / 3, "NE  ": gas, "NH  ": gas, "HSML": gas / 512, "Z   ": enriched / 1e4}
    if not cooling:
        del blocks["NE  "], blocks["NH  "]
    for label, values in blocks.items():
        named = [label.encode() + struct.pack(">I", 4 * len(values) + 8)] * labels
        for record in (*named, values.astype(">f4").tobytes()):
            data += struct.pack(">I", len(record)) + record + struct.pack(">I", len(record))
    Path("in").write_bytes(data)
    assert cpu.run("convert", "in", "-o", "out.hdf5", ranks=3).stderr == ""
    assert_fields("out.hdf5", ("Density", "SmoothingLength", "Metallicity"), same_kind=False)


def test_tipsy_keeps_every_byte(cpu):
    data = bytearray(Path(write_tipsy("in", galaxy((6, 31, 0, 0, 12, 0)))).read_bytes())
    data[32:] = np.random.default_rng(0).uniform(1, 2, len(data) // 4 - 8).astype(">f4").tobytes()
    Path("in").write_bytes(data)
    cpu.run("convert", "in", "-o", "a.hdf5", ranks=3)
    cpu.run("convert", "a.hdf5", "-o", "b.tipsy", ranks=2)
    assert Path("b.tipsy").read_bytes() == data
    gas, _, stars = tipsy_families("in")
    with h5py.File("a.hdf5") as file:
        assert file["PartType0/Temperature"][...].tolist() == gas["temp"].tolist()
        assert file["PartType4/StellarFormationTime"][...].tolist() == stars["tform"].tolist()
        assert "Potential" not in file["PartType1"]  # it would be negative somewhere


def test_tipsy_gets_no_false_temperature(cpu):
    assert "temperature" in cpu.run("convert", write_rich("in", galaxy()), "-o", "a.tipsy").stderr
    gas, dark, _ = tipsy_families("a.tipsy")
    assert np.isnan(gas["temp"]).all()
    assert gas["rho"].tolist() == FIELDS["Density"][1](galaxy().id[:5]).tolist()
    assert dark["phi"].tolist() == (-1.0 * galaxy().id[5:45]).tolist()


def test_gadget_binary_gets_no_false_energy(cpu):
    source = write_tipsy("in", galaxy((6, 31, 0, 0, 12, 0)))
    assert "energy (it is NaN)" in cpu.run("convert", source, "-o", "a.gadget", ranks=2).stderr
    energy, density = (np.frombuffer(record, "f4") for record in records_of("a.gadget")[-3:-1])
    assert np.isnan(energy).all() and density.tolist() == [7] * 6


def test_they_count_against_the_memory(cpu):
    with h5py.File(write_hdf5("in", galaxy((0, 2000))), "a") as file:
        file["PartType1/Spectrum"] = np.ones((2000, 1000), "f4")
    assert "memory" in cpu.refusal("convert", "in", "-o", "out.hdf5", "--memory", "4M")
    cpu.run("render", "in", "--pixels", 16, "-o", "out.png", "--memory", "4M")


def test_a_real_file_keeps_its_gas_energies(cpu, expected):
    source = SHARED / "particles" / "gadget_snapshot"
    cpu.run("convert", source, "-o", "a.hdf5", ranks=2)
    cpu.run("convert", "a.hdf5", "-o", "b.gadget")
    energies = np.frombuffer(records_of(source)[5], "f4")
    assert energies.all() and np.array_equal(np.frombuffer(records_of("b.gadget")[-3]), energies)
