"""The binary particle formats and the generators, against independent readers and writers."""

from pathlib import Path

import h5py
import numpy as np
import pytest

from support.bodies import assert_same_bodies, cluster, galaxy
from support.formats import (
    read_gadget,
    read_hdf5,
    read_text,
    read_tipsy,
    write_gadget,
    write_hdf5,
    write_text,
    write_tipsy,
)
from support.program import FIXTURES, RANKS, SHARED

ALL_FIELDS = ("mass", "position", "velocity", "id", "type", "softening")


def as_read(program, source, *options, **how):
    program.run("convert", source, "-o", "read.hdf5", "--force", *options, **how)
    return read_hdf5("read.hdf5")


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("real, ids", [("f4", "u4"), ("f8", "u4"), ("f4", "u8")])
@pytest.mark.parametrize("labels", [False, True])
def test_gadget_binary_variants(cpu, order, real, ids, labels):
    bodies = galaxy() if real == "f8" else galaxy().rounded()
    bodies.id += np.uint64(2**40 if ids == "u8" else 0)
    found = as_read(cpu, write_gadget("in", bodies, order, real, ids, labels, files=int(labels)))
    assert_same_bodies(found, bodies)
    assert found.time == bodies.time


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("pad, wide", [(b"junk", "f4"), (b"", "f4"), (b"\0" * 4, "f8")])
def test_tipsy_variants(cpu, order, pad, wide):
    bodies = galaxy((6, 31, 0, 0, 12, 0)).rounded()
    found = as_read(cpu, write_tipsy("in.hdf5", bodies, order, pad, wide), ranks=3)
    assert_same_bodies(found, bodies, ("mass", "position", "velocity", "type"))
    assert found.softening.tolist() == (bodies.softening / 1.4).tolist()
    assert (found.time, found.id.tolist()) == (bodies.time, list(range(1, 50)))


@pytest.mark.parametrize(
    "counts, options",
    [
        ((0, 20, 7), {"real": "f4"}),
        ((3, 20, 0, 0, 0, 0, 0, 5), {"compression": "gzip", "chunks": True}),
        ((0, 2, 0, 0, 0, 0), {"real": ">f8"}),
    ],
)
def test_hdf5_variants(cpu, counts, options):
    bodies = galaxy(counts).rounded()
    found = as_read(cpu, write_hdf5("in.dat", bodies, len(counts), **options), ranks=8)
    assert_same_bodies(found, bodies)


@pytest.mark.parametrize("ranks", RANKS)
@pytest.mark.parametrize("write, ending", [(write_gadget, ""), (write_hdf5, ".hdf5")])
def test_snapshots_split_over_files(cpu, ranks, write, ending):
    bodies = galaxy().rounded()
    share = np.r_[np.repeat([0, 3], [2, 3]), np.repeat([0, 1, 3], [7, 30, 3]), [1] * 23, [3] * 9]
    for number in range(4):
        write(f"snap.{number}{ending}", bodies[share == number], whole=bodies, files=4)
    name = {1: "snap", 2: f"snap.0{ending}", 3: f"snap.2{ending}", 8: "snap"}[ranks]
    assert_same_bodies(as_read(cpu, name, ranks=ranks), bodies)
    Path(f"snap.1{ending}").unlink()
    assert f"snap.1{ending} is missing" in cpu.refusal("forces", name, "--G", 1, ranks=ranks)


@pytest.mark.parametrize(
    "ending, read",
    [("hdf5", read_hdf5), ("gadget", read_gadget), ("txt", read_text), ("CSV", read_text)],
)
def test_writers_lose_no_bit_on_any_ranks(cpu, ending, read):
    bodies, files = galaxy(), set()
    bodies.id[3] = 2**63 + 5
    bodies.softening[50] = 0.7
    for ranks in RANKS:
        name = f"{ranks}.{ending}"
        cpu.run("convert", write_text("in.txt", bodies), "--particles", "-o", name, ranks=ranks)
        files.add(Path(name).read_bytes())
    assert len(files) == 1
    fields = ALL_FIELDS[:-1] if ending == "gadget" else ALL_FIELDS
    assert_same_bodies(read(name), bodies, fields)
    assert_same_bodies(as_read(cpu, name, "--particles"), bodies, fields)


def test_tipsy_writer_names_what_it_drops(cpu):
    bodies = galaxy()
    done = cpu.run("convert", write_gadget("in", bodies, real="f8"), "-o", "out.tipsy", ranks=3)
    found = read_tipsy("out.tipsy")
    assert_same_bodies(found, bodies.rounded(), ("mass", "position", "velocity"))
    assert (found.time, np.bincount(found.type).tolist()) == (1.25, [5, 40, 0, 0, 32])
    for dropped in ("InternalEnergy", "ids", "digits beyond single", "types other than"):
        assert dropped in done.stderr
    assert "--softening" in cpu.refusal("nbody", "out.tipsy", "--dt", 1, "--steps", 1, "-o", "run")


def test_nothing_is_named_where_nothing_is_dropped(cpu):
    assert cpu.run("convert", write_hdf5("in.h5", galaxy()), "-o", "out.txt").stderr == ""
    with h5py.File("in.h5", "a") as file:
        file["PartType4/Names"] = [b"star"] * 9
    stderr = cpu.run("convert", "in.h5", "--units", "si", "-o", "out.csv").stderr
    assert stderr.endswith("\ndistcompute: out.csv leaves out: Names, the time, the units and G\n")


def test_mixed_types_keep_their_order_within_a_type(cpu):
    bodies = galaxy()[np.random.default_rng(1).permutation(77)]
    done = cpu.run("convert", write_text("in.txt", bodies), "--particles", "-o", "out.h5", ranks=3)
    assert_same_bodies(read_hdf5("out.h5"), bodies[np.argsort(bodies.type, kind="stable")])
    assert "the order between types" in done.stderr


def test_single_precision_output(cpu):
    bodies = cluster(40)
    found = as_read(cpu, write_hdf5("in.h5", bodies), "--precision", "single")
    assert_same_bodies(found, bodies.rounded())
    bodies.mass *= 1e50
    assert "beyond their range" in cpu.refusal(
        "convert", write_hdf5("big", bodies), "-o", "x.tipsy"
    )


def test_units_travel_with_the_bodies(cpu):
    cpu.run("convert", write_gadget("in", galaxy()), "-o", "unknown.txt")
    assert "--units gadget" in cpu.refusal("forces", "unknown.txt")
    cpu.run("convert", "in", "--units", "gadget", "-o", "a.txt")
    cpu.run("convert", "a.txt", "-o", "b.hdf5")
    assert read_hdf5("b.hdf5").time == 1.25
    for options, G in (((), 43007.1), (("--units", "si"), 6.6743e-11), (("--G", 2), 2)):
        assert cpu.record("forces", "b.hdf5", *options)["options"]["G"] == G
    assert cpu.record("forces", "b.hdf5", "--G", 2, "--units", "si")["options"]["G"] == 2


def test_units_of_other_codes(cpu):
    with h5py.File(write_hdf5("in.h5", galaxy()), "a") as file:
        file.create_group("Parameters").attrs.update(
            UnitLength_in_cm=3.085678e24, UnitMass_in_g=1.989e43, UnitVelocity_in_cm_per_s=1e5
        )
    assert cpu.record("forces", "in.h5")["options"]["G"] == pytest.approx(43.02, 1e-3)


def test_doubts_about_g_get_a_warning(cpu):
    assert (
        "read with G = 1" in cpu.run("convert", write_gadget("in", galaxy()), "-o", "a.csv").stderr
    )
    cpu.run("convert", "in", "--units", "gadget", "-o", "b.hdf5")
    assert "gives other units" in cpu.run("forces", "b.hdf5", "--units", "si").stderr
    assert "gives other units" not in cpu.run("forces", "b.hdf5", "--units", "gadget").stderr


@pytest.mark.parametrize("name", ["particles_v1.hdf5", "particles_v1.txt"])
def test_files_of_the_first_release_still_open(cpu, name):
    found = as_read(cpu, FIXTURES / name)
    rows = [[0.5, 1, 2, 3, 0.1, 0.2, 0.3], [0.25, -1, 0, 1, 0, 1, 0], [0, 4, 5, 6, -1, -2, -3]]
    assert found.rows().tolist() == rows
    assert (found.id.tolist(), found.type.tolist()) == ([7, 2**40, 9], [1, 2, 2])
    assert (found.time, found.softening.tolist()) == (1.5, [0.4, 0.1, 0.2])
    with h5py.File("read.hdf5") as file:
        assert file["Parameters"].attrs["GravityConstantInternal"] == 43007.1
        assert file["Parameters"].attrs["UnitMass_in_g"] == 1.989e43


def test_real_files_keep_their_counts(cpu, expected):
    for name in ("galaxy_littleendian.dat", "gadget_snapshot"):
        wanted = read_gadget(SHARED / "particles" / name)
        assert (
            np.bincount(wanted.type, minlength=6).tolist()
            == (expected[f"particles/{name}"]["n_per_type"])
        )
        assert_same_bodies(as_read(cpu, SHARED / "particles" / name, ranks=3), wanted)


def test_plummer_sphere_is_in_henon_units(cpu):
    result = cpu.result("forces", "plummer:20000", "-o", "p.hdf5")
    assert result["mass"] == pytest.approx(1)
    assert (result["kinetic"], result["potential"]) == pytest.approx((0.25, -0.5), rel=0.02)
    bodies = read_hdf5("p.hdf5")
    radii = np.quantile(np.linalg.norm(bodies.position, axis=1), [0.1, 0.5, 0.9])
    assert radii == pytest.approx([0.30868, 0.76857, 2.18367], rel=0.03)
    assert abs(bodies.mass @ bodies.rows()[:, 1:]).max() < 1e-15


def test_collision_is_two_bound_galaxies(cpu):
    bodies = as_read(cpu, "collision:8002")
    assert (bodies.mass.sum(), np.bincount(bodies.type).tolist()) == (
        pytest.approx(1),
        [0, 4002, 4000],
    )
    one = bodies[np.r_[:2001, 4002:6002]]
    assert one.mass @ one.position[:, 0] / one.mass.sum() == pytest.approx(3, 0.02)
    one.velocity -= one.mass @ one.velocity / one.mass.sum()
    result = cpu.result("forces", write_text("one.txt", one))
    assert -2 * result["kinetic"] / result["potential"] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("name", ["plummer:5", "collision:1e3:f32"])
def test_generators_depend_on_the_seed_alone(cpu, name):
    first = as_read(cpu, name, "--seed", 4)
    for ranks in RANKS[1:]:
        assert_same_bodies(as_read(cpu, name, "--seed", 4, ranks=ranks), first)
    assert not np.isin(as_read(cpu, name).position, first.position).all()
    assert np.array_equal(first.rounded().rows(), first.rows()) == name.endswith("f32")


@pytest.mark.parametrize("name", ["out.gadget", "out.tipsy", "out.csv"])
def test_a_format_without_units_names_the_g_that_gives_the_same_energy(cpu, name):
    cpu.run("convert", "plummer:50", "--G", 43.0187, "--softening", 0.1, "-o", "in.hdf5")
    advice = cpu.run("convert", "in.hdf5", "-o", name).stderr.partition("reads it needs ")[2]
    again = cpu.result("forces", name, "--softening", 0.1, *advice.split()[:2])
    assert again["potential"] == pytest.approx(cpu.result("forces", "in.hdf5")["potential"], 1e-5)
