"""Compressed files, the standard input and .npz archives."""

import bz2
import gzip
import json
import lzma
import os
import subprocess
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pyarrow
import pytest

from support.arrays import assert_identical, normal, save
from support.program import BUILD
from support.readers import as_read, assert_read, flipped, needs_module
from support.service import CLIENT, drain, states, submit

ARCHIVE = needs_module("archive")
ONE_GIB = () if "sanitize" in BUILD.name else ("sh", "-c", 'ulimit -v 1048576; exec "$@"', "sh")
PACKERS = {
    "gz": lambda content: gzip.compress(content, 1),
    "zst": lambda content: pyarrow.compress(content, "zstd", asbytes=True),
    "xz": lambda content: lzma.compress(content, preset=0),
    "bz2": lambda content: bz2.compress(content, 1),
}
ENDINGS = ["gz", *(pytest.param(ending, marks=ARCHIVE) for ending in ("zst", "xz", "bz2"))]


def csv_of(array):
    return "".join(",".join(map(repr, row)) + "\n" for row in array.tolist()).encode()


def packed(name, content):
    Path(name).write_bytes(PACKERS[name.rpartition(".")[2]](content))
    return name


def fed(program, content, *arguments, ranks=1):
    command = program.command([*arguments, "--json"], ranks)
    done = subprocess.run(command, input=content, env=program.environment(), capture_output=True)
    return json.loads(done.stdout)


@pytest.mark.parametrize("ending", ENDINGS)
def test_streams_that_follow_each_other(cpu, ending):
    text, pack = csv_of(normal(5001, 3)), PACKERS[ending]
    whole = pack(text[:70001]) + pack(text[70001:])
    Path("a").write_bytes(whole)
    assert_identical(as_read(cpu, "a", ranks=3 if ending == "gz" else 1), normal(5001, 3))
    assert sorted(os.listdir()) == ["a", "out.npy"]
    Path("a").write_bytes(whole[:-3])
    assert "a is cut short or damaged" in cpu.refusal("reduce", "a")


def test_a_flipped_bit_fails_gzips_checksum(cpu):
    Path("a.gz").write_bytes(flipped(gzip.compress(b"1,2\n" * 99, 0), 99))
    assert "incorrect data check" in cpu.refusal("reduce", "a.gz", ranks=2)


def test_a_pattern_of_several_formats(cpu):
    whole = normal(50, 4)
    with h5py.File("h5", "w") as file:
        file.create_dataset("x", data=whole[:10], compression=1)
    packed("part0.gz", Path("h5").read_bytes())
    packed("part1.gz", Path(save("1.npy", whole[10:20])).read_bytes())
    packed("part2.gz", csv_of(whole[20:30])), packed("part10.gz", csv_of(whole[40:]))
    save("part3.npy", whole[30:40])
    before = os.listdir()
    assert_read(cpu, "part*", whole)
    assert sorted(os.listdir()) == sorted([*before, "out.npy"])
    assert "also an input" in cpu.refusal("add", "part*", 1, "-o", "part3.npy", "--force")


@pytest.mark.sweep
@pytest.mark.parametrize("ending", ["txt", "hdf5", "gadget", "tipsy"])
@pytest.mark.parametrize("ranks", [1, 3])
def test_particles(cpu, ending, ranks):
    cpu.run("convert", "plummer:99", "-o", f"a.{ending}")
    wanted = cpu.result("forces", f"a.{ending}", "--G", 1)
    content = gzip.compress(Path(f"a.{ending}").read_bytes())
    record = fed(cpu, content, "forces", "-", "--G", 1, ranks=ranks)
    assert (record["result"], record["inputs"]) == (wanted, ["-"])


def test_the_standard_input(cpu):
    text = csv_of(normal(9001, 3))
    assert fed(cpu, text, "add", "-", "-", "-o", "out.npy", ranks=2)["status"] == "ok"
    assert_identical(np.load("out.npy"), 2 * normal(9001, 3))
    assert "/dev/stdin is empty" in cpu.refusal("reduce", "-")
    assert "out.npy exists" in cpu.refusal("convert", "-", "-o", "out.npy")
    redirected = ("sh", "-c", 'exec "$@" <out.npy', "sh")
    assert "also an input" in cpu.refusal(
        "add", "-", 1, "-o", "out.npy", "--force", wrapper=redirected
    )


def test_a_kill_leaves_no_copy(cpu):
    os.mkdir("scratch")
    env = cpu.environment({"TMPDIR": "scratch"})
    with subprocess.Popen(cpu.command(["reduce", "-"]), stdin=subprocess.PIPE, env=env) as process:
        process.stdin.write(b"1\n" * 200000)  # more than a pipe holds, so it is being copied
        process.stdin.flush()
        held = [os.readlink(link) for link in Path(f"/proc/{process.pid}/fd").iterdir()]
        process.kill()
    assert any("/scratch/" in name for name in held)
    assert not list(Path("scratch").glob(".distcompute*"))


def test_the_queue_takes_packed_files_and_no_standard_input(cpu):
    job = submit("convert", packed("a.csv.gz", b"1,2\n3,4\n"), "-o", "out.npy")
    assert "standard input" in CLIENT.refusal("submit", "Q", "--", "reduce", "-")
    assert "standard input" in CLIENT.refusal(
        "scale", "--ranks", 1, "-o", "study", "--", "reduce", "-"
    )
    drain(ranks=2)
    assert states() == {job: "done"} and np.load("out.npy").tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("ending", ENDINGS[:2])
def test_a_file_that_swells_without_end(cpu, ending):
    """It holds 16 GiB, and ulimit -f would show if much of that were written."""
    zeros = bytes(1 << 24)
    Path("a").write_bytes(
        (gzip.compress(zeros) if ending == "gz" else PACKERS["zst"](zeros)) * 1024
    )
    wrapper = ("sh", "-c", 'ulimit -f 1048576; exec "$@"', "sh", *ONE_GIB)
    assert "the limit is 256 MiB and 250 times" in cpu.refusal("reduce", "a", wrapper=wrapper)


@ARCHIVE
@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_npz(cpu, write):
    arrays = {"x": normal(201, 53), "größe": np.asfortranarray(normal(4, 3, 2, dtype="f4"))}
    write("a.npz", **arrays, words=np.array(["a"]))
    assert_read(cpu, "a.npz:/x", arrays["x"])
    assert_identical(as_read(cpu, "a.npz:größe"), arrays["größe"])
    assert "holds 3 arrays: /x, /größe, /words" in cpu.refusal("reduce", "a.npz")
    content = Path("a.npz").read_bytes()
    Path("a.npz").write_bytes(content[:-30])
    assert "cut short or damaged" in cpu.refusal("reduce", "a.npz:x")
    if write is np.savez_compressed:
        Path("a.npz").write_bytes(flipped(content, 75000))
        assert "cut short or damaged" in cpu.refusal("reduce", "a.npz:x", ranks=2)


@ARCHIVE
def test_a_stored_array_needs_no_scratch_file(cpu):
    np.savez("a.npz", normal(30000))
    wrapper = ("sh", "-c", 'ulimit -f 100; exec "$@"', "sh")
    assert cpu.result("reduce", "a.npz", wrapper=wrapper)["max"] == normal(30000).max()
    with zipfile.ZipFile("b.npz", "w") as archive:
        archive.writestr("x.npy", Path(save("x.npy", normal(9))).read_bytes()[:-1])
    assert "too short for the shape (9,)" in cpu.refusal("reduce", "b.npz")
