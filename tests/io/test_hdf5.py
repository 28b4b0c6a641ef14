"""HDF5 files that lead to other files, are damaged, or are laid out in unusual ways."""

import os
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest

from support.arrays import assert_identical, normal
from support.readers import as_read, assert_read, flipped


@pytest.mark.parametrize("chunks", [None, (400, 400)])
def test_an_external_link_is_read_from_its_own_file(cpu, chunks):
    array = normal(400, 401)
    os.makedirs("in/deep")
    with h5py.File("in/deep/a.h5", "w", userblock_size=1024) as file:
        file.create_dataset("x", data=array, chunks=chunks)
    with h5py.File("in/a.h5", "w") as file:
        file.create_dataset("x", data=-array, chunks=chunks)
        file["link"] = h5py.ExternalLink("deep/a.h5", "/x")
        file["group"] = h5py.ExternalLink("deep/a.h5", "/")
    with h5py.File("in/only.h5", "w") as file:
        file["link"] = h5py.ExternalLink("deep/a.h5", "/x")
    for source in ("in/a.h5:/link", "in/a.h5:/group/x", "in/only.h5"):
        assert_identical(as_read(cpu, source), array)
    os.remove("in/deep/a.h5")
    for source in ("in/a.h5:/group/x", "in/only.h5"):
        message = cpu.refusal("reduce", source)
        assert "HDF5 says" in message and "deep/a.h5" in message


def write_virtual(name, sources, datasets):
    """Each dataset stacks those of its name in the sources."""
    with h5py.File(name, "a") as file:
        for dataset, shape in datasets.items():
            layout = h5py.VirtualLayout((len(sources) * shape[0], *shape[1:]), "f8")
            for i, source in enumerate(sources):
                layout[i * shape[0] : (i + 1) * shape[0]] = h5py.VirtualSource(
                    source, dataset, shape
                )
            file.create_virtual_dataset(dataset, layout)


BODIES = {"PartType1/Coordinates": (5, 3), "PartType1/Velocities": (5, 3), "PartType1/Masses": (5,)}


def write_part(name, seed, rows=5):
    with h5py.File(name, "w") as file:
        for dataset, shape in BODIES.items():
            file[dataset] = abs(normal(rows, *shape[1:], seed=seed))


LOSSES = {
    "removed": (os.remove, "which is missing"),
    "emptied": (lambda name: h5py.File(name, "w").close(), "cannot be read (HDF5 says"),
    "cut": (lambda name: os.truncate(name, 900), "truncated file"),
    "shrunk": (lambda name: write_part(name, 1, rows=3), "than there are"),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_virtual_dataset_that_has_lost_a_part(cpu, loss):
    os.mkdir("in")
    write_part("in/0.h5", 0), write_part("in/100%.h5", 1)
    write_virtual("in/whole.h5", ["0.h5", "100%%.h5"], BODIES)
    write_virtual("in/outer.h5", ["whole.h5"], {"PartType1/Masses": (10,)})
    with h5py.File("in/whole.h5", "a") as file:
        file.create_group("Header").attrs["NumPart_ThisFile"] = [0, 10, 0, 0, 0, 0]
    if loss == "removed":
        mass = sum(abs(normal(5, seed=seed)).sum() for seed in (0, 1))
        assert cpu.result("forces", "in/whole.h5", "--G", 1, ranks=3)["mass"] == pytest.approx(mass)
        assert cpu.result("reduce", "in/outer.h5")["sum"] == pytest.approx(mass)
    damage, cause = LOSSES[loss]
    damage("in/100%.h5")
    assert cause in cpu.refusal("forces", "in/whole.h5", "--G", 1, ranks=2)
    assert cause in cpu.refusal("reduce", "in/outer.h5")


def test_sources_are_sought_where_hdf5_seeks_them(cpu):
    os.mkdir("parts")
    write_part("parts/0.h5", 0)
    write_virtual("whole.h5", ["0.h5"], {"PartType1/Masses": (5,)})
    for prefix in ("/nowhere:parts", "${ORIGIN}/parts"):
        found = as_read(cpu, "whole.h5", env={"HDF5_VDS_PREFIX": prefix})
        assert_identical(found, abs(normal(5)))
    assert "is missing" in cpu.refusal("reduce", "whole.h5", env={"HDF5_VDS_PREFIX": "/nowhere"})
    write_virtual("ring.h5", ["."], {"x": (5,)})
    assert "form a ring" in cpu.refusal("reduce", "ring.h5")


def test_a_source_that_is_an_input_too_never_reads_as_zeros(cpu):
    with h5py.File("part.h5", "w") as file:
        file.create_dataset("x", data=normal(5), chunks=(2,))
    write_virtual("whole.h5", ["part.h5"], {"x": (5,)})
    for inputs in (("whole.h5", "part.h5"), ("part.h5", "whole.h5")):
        done = cpu.run("add", *inputs, "-o", "out.npy", "--force", code=None)
        assert done.returncode == 2 or np.array_equal(np.load("out.npy"), 2 * normal(5))


@pytest.mark.parametrize(
    "chunks, new", [((4,), (999, 77)), (None, (999, 77)), (None, (78, 78))], ids=str
)
def test_a_size_beyond_the_maximum_or_the_storage(cpu, chunks, new):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", data=normal(77), chunks=chunks)
        file["y"] = normal(2000)
    content, sizes = Path("a.h5").read_bytes(), struct.pack("<2Q", 77, 77)
    assert content.count(sizes) == 1
    Path("a.h5").write_bytes(content.replace(sizes, struct.pack("<2Q", *new)))
    message = cpu.refusal("reduce", "a.h5:/x")
    assert "exceeds its own maximum" in message or "HDF5 says" in message


def write_bodies(name, bodies, masses, user_block=0):
    with h5py.File(name, "w", userblock_size=user_block) as file:
        file.create_group("Header").attrs["NumPart_ThisFile"] = [0, bodies, 0, 0, 0, 0]
        for field in ("Coordinates", "Velocities"):
            file[f"PartType1/{field}"] = normal(bodies, 3, dtype="f4")
        masses(file["PartType1"])


@pytest.mark.parametrize("size", [1024, 1 << 20])
def test_user_blocks(cpu, size):
    write_bodies("a.h5", 7, lambda group: group.update(Masses=np.full(7, 0.5)), size)
    with open("a.h5", "r+b") as file:
        file.write(b"1,2,3\n" * (size // 6))
    assert cpu.result("forces", "a.h5", "--G", 1)["mass"] == 3.5
    assert_identical(as_read(cpu, "a.h5:/PartType1/Velocities"), normal(7, 3, dtype="f4"))


def test_chunks_are_counted_however_small_they_become(cpu):
    def masses(group):
        how = {"chunks": (20000,), "scaleoffset": 3, "compression": 9}
        dataset = group.create_dataset("Masses", data=np.full(40000, 0.25), **how)
        assert dataset.id.get_storage_size() * 1100 < dataset.nbytes

    def half_of_them(group):
        group.create_dataset("Masses", (8,), "f8", chunks=(4,), compression=1)[:4] = 1

    write_bodies("a.h5", 40000, masses)
    cpu.run("convert", "a.h5", "-o", "b.hdf5")
    assert (h5py.File("b.hdf5")["PartType1/Masses"][...] == 0.25).all()
    write_bodies("c.h5", 8, half_of_them)
    assert "never written" in cpu.refusal("forces", "c.h5", "--G", 1)


def test_a_damaged_chunk_is_reported_in_hdf5s_words(cpu):
    with h5py.File("a.h5", "w") as file:
        at = file.create_dataset("x", data=normal(99), fletcher32=True).id.get_chunk_info(0)
    Path("a.h5").write_bytes(flipped(Path("a.h5").read_bytes(), at.byte_offset + 9))
    assert "Fletcher32 checksum" in cpu.refusal("reduce", "a.h5", ranks=2)


@pytest.mark.parametrize("chunks", [None, (7, 40)])
def test_attributes_that_declare_packing(cpu, chunks):
    stored = (100 * normal(90, 70)).astype(">i2")
    with h5py.File("a.h5", "w") as file:
        attributes = file.create_dataset("x", data=stored, chunks=chunks).attrs
        attributes.update(scale_factor=0.25, _FillValue=np.int16(12), _Unsigned="true")
        file.create_dataset("density", data=normal(3)).attrs["scale_factor"] = 0.5
    wanted = np.where(stored == 12, np.nan, stored.astype("u2") * 0.25)
    assert np.isnan(wanted).any()
    assert_read(cpu, "a.h5:/x", wanted)
    assert "read as stored" in cpu.run("convert", "a.h5:/density", "-o", "d.npy").stderr
    assert_identical(np.load("d.npy"), normal(3))
