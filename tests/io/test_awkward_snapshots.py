"""Snapshots as SWIFT, GIZMO, AREPO, GADGET-4 and Bonsai write them."""

import json
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest

from support.bodies import assert_same_bodies, galaxy
from support.formats import (
    mass_table,
    read_hdf5,
    tipsy_records,
    type_counts,
    write_gadget,
    write_hdf5,
)
from support.program import SHARED

KINDS = [
    *("swift_own_G", "swift_black_holes", "gizmo_units", "arepo_tracers"),
    *("bonsai_ids_as_softening", "gadget4_header"),
]


def as_read(program, source, **how):
    program.run("convert", source, "-o", "read.hdf5", "--force", **how)
    return read_hdf5("read.hdf5")


def with_groups(groups, path="in.hdf5"):
    with h5py.File(write_hdf5(path, galaxy((0, 9))), "a") as file:
        for name, attributes in groups.items():
            file.require_group(name).attrs.update(attributes)
    return path


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_the_listed_cases(cpu, kind, ranks):
    folder = SHARED / "awkward"
    if not folder.exists():
        pytest.skip(f"the awkward files are not in {SHARED}")
    (case,) = (c for c in json.loads((folder / "cases.json").read_text()) if c["kind"] == kind)
    command, name, *options = case["arguments"]
    if case.get("refused"):
        assert "needs --softening" in cpu.refusal(command, folder / name, *options, ranks=ranks)
    else:
        found = cpu.result(command, folder / name, *options, ranks=ranks)[case["key"]]
        assert found == pytest.approx(case["right"], rel=1e-6)


def swift_units(length, mass, time):
    names = ("length in cgs (U_L)", "mass in cgs (U_M)", "time in cgs (U_t)")
    return {f"Unit {name}": [x] for name, x in zip(names, (length, mass, time), strict=True)}


def test_swift_states_its_g_in_other_units_than_the_snapshot(cpu):
    groups = {"InternalCodeUnits": swift_units(2, 3, 5), "Units": swift_units(7, 11, 13)}
    source = with_groups(groups | {"PhysicalConstants/InternalUnits": {"newton_G": [4.0]}})
    wanted = 4 * (2**3 / 3 / 5**2) / (7**3 / 11 / 13**2)
    assert cpu.record("forces", source)["physics"]["G"] == pytest.approx(wanted, rel=1e-14)


def test_the_units_of_a_comoving_gizmo_file_hold_h(cpu):
    header = {"UnitLength_In_CGS": 3.085678e21 / 0.7, "UnitMass_In_CGS": 1.989e43 / 0.7}
    header |= {"UnitVelocity_In_CGS": 1e5, "HubbleParam": 0.7, "ComovingIntegrationOn": 1}
    physics = cpu.record("forces", with_groups({"Header": header}), "--isolated")["physics"]
    assert (physics["units"], physics["G"]) == ("gadget", 43007.1)


def test_tracers_in_some_files_of_a_snapshot(cpu):
    bodies = galaxy((4, 20))
    for number, (part, tracers) in enumerate([(bodies[:10], 0), (bodies[10:], 7)]):
        with h5py.File(write_hdf5(f"in.{number}.hdf5", part, whole=bodies, files=2), "a") as file:
            for name, count in (("NumPart_ThisFile", tracers), ("NumPart_Total", 7)):
                file["Header"].attrs[name] += count * (np.arange(6) == 3)
            if tracers:
                file["PartType3/TracerID"] = file["PartType3/ParentID"] = np.arange(tracers)
    done = cpu.run("convert", "in", "-o", "out.hdf5", ranks=3)
    assert "leaves out: the tracers of type 3" in done.stderr
    assert_same_bodies(read_hdf5("out.hdf5"), bodies)


def write_gadget4(bodies, types, order, labels, accelerations, box=0):
    counts, table = type_counts(bodies, types), mass_table(bodies, types)
    values = [*counts, *counts, *table, bodies.time, 0, box, 1, 0, 0]
    gas = np.ones(counts[0], order + "f4")
    blocks = {
        "HEAD": struct.pack(f"{order}{2 * types}q{types}d3di4x2q", *values),
        "POS ": bodies.position.astype(order + "f8"),
        "VEL ": bodies.velocity.astype(order + "f8"),
        "ACCE": np.ones((counts.sum() * accelerations, 3), order + "f4"),
        "HACC": np.ones((counts[0] * accelerations, 3), order + "f4"),
        "ID  ": bodies.id.astype(order + "u8"),
        "MASS": bodies.mass[np.take(table, bodies.type) == 0].astype(order + "f8"),
        "U   ": gas,
    }
    with open("in", "wb") as file:
        for label, block in blocks.items():
            data = block if label == "HEAD" else block.tobytes()
            name = [label.encode() + struct.pack(order + "I", len(data) + 8)] * labels
            for record in [*name, data] if data else []:
                mark = struct.pack(order + "I", len(record))
                file.write(mark + record + mark)
    return "in"


@pytest.mark.parametrize(
    "counts, order, labels, accelerations",
    [
        ((5, 40, 23, 0, 9, 0), "<", False, False),
        ((0, 11), ">", False, True),
        ((3, 7, 0, 0, 0, 0, 0, 5), "<", False, True),
        ((3, 7, 2), "<", True, True),
    ],
)
def test_gadget4_with_any_number_of_types(cpu, counts, order, labels, accelerations):
    bodies = galaxy(counts)
    found = as_read(cpu, write_gadget4(bodies, len(counts), order, labels, accelerations), ranks=3)
    assert_same_bodies(found, bodies)
    assert found.time == bodies.time


def test_a_gadget4_box_at_redshift_0_is_comoving(cpu):
    bodies = galaxy((0, 11))
    bodies.time = 1
    source = write_gadget4(bodies, 2, "<", False, False, box=25)
    assert "is comoving" in cpu.refusal("nbody", source, "--G", 1, "--until", 2, "-o", "run")
    Path(source).write_bytes(Path(source).read_bytes()[:-9])
    assert "cut short" in cpu.refusal("forces", source, "--G", 1)


def test_bonsai_has_ids_and_no_softening(cpu):
    bodies = galaxy((0, 12, 0, 0, 7)).rounded()
    bodies.id[:12] += np.uint64(3 * 10**18)
    data = struct.pack("<d6i", bodies.time, 19, 3, 0, 12, 7, 2)
    for kind in (1, 4):
        part = bodies[bodies.type == kind]
        rows = np.full(len(part.id), 7, tipsy_records("<", "f4")[kind])
        for name in ("mass", "position", "velocity"):
            rows[name] = getattr(part, name)
        rows["softening"], rows["phi"] = part.id.view("f4").reshape(-1, 2).T
        data += rows.tobytes()
    Path("in").write_bytes(data)
    found = as_read(cpu, "in", ranks=3)
    assert_same_bodies(found, bodies)
    with h5py.File("read.hdf5") as file:
        assert found.softening is None and "TipsyPhi" not in file["PartType4"]
        assert file["PartType4/Metallicity"][...].tolist() == [7] * 7


@pytest.mark.parametrize("precision", ["single", "double"])
def test_the_header_says_whether_it_has_doubles(cpu, precision):
    for name in ("out.gadget", "out.hdf5"):
        source = write_gadget("in", galaxy(), real="f8")
        cpu.run("convert", source, "--precision", precision, "-o", name)
    with h5py.File("out.hdf5") as file:
        flags = [file["Header"].attrs["Flag_DoublePrecision"]]
    flags += struct.unpack_from("i", Path("out.gadget").read_bytes(), 4 + 196)
    assert flags == [precision == "double"] * 2
