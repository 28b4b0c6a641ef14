"""Fields reach the file system in pieces of 1 MiB or more, however the ranks have cut them."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from support.program import BUILD, RANKS
from support.runs import assert_same_results

MIB = 2**20


@pytest.fixture(autouse=True)
def without_large_leftovers(tmp_path):
    yield
    shutil.rmtree(tmp_path)


def bytes_in_long_writes(program, *arguments, ranks):
    """The rest must be no more than the files' headers."""
    env = {"LD_PRELOAD": BUILD / "libcounted_writes.so", "COUNTED_WRITES": "writes.txt"}
    program.run(*arguments, ranks=ranks, env=env)
    sizes = np.loadtxt("writes.txt", dtype=int)
    Path("writes.txt").unlink()
    short = sizes[sizes < MIB]
    assert len(short) < 100 and short.sum() < 100_000
    return sizes[sizes >= MIB].sum()


def saved_field(shape, dtype=float):
    field = np.random.default_rng(1).random(shape).astype(dtype)
    np.save("in.npy", field)
    return field


@pytest.mark.parametrize(
    "shape, ranks",
    [
        ((64, 64, 64), 8),
        *(((67, 65, 71), ranks) for ranks in RANKS),  # small blocks, which fewer ranks write
        ((131, 129, 133), 8),  # large ones, cut along every axis
        ((61, 223, 59), 3),  # along the middle one
        ((701, 1303), 2),  # along the last
        ((3, 751, 1501), 8),  # with planes of over 1 MiB in each block
        ((3, 300_001), 2),  # with rows of over 1 MiB
    ],
    ids=str,
)
def test_snapshots_final_fields_and_checkpoints(cpu, shape, ranks):
    field = saved_field(shape)
    run = ("heat", "in.npy", "--dt", 0.125, "--steps", 1, "--snapshot-every", 1, "--pictures")
    run += ("--pixels", 16)
    assert bytes_in_long_writes(cpu, *run, "-o", "run", ranks=ranks) == 3 * field.nbytes
    np.testing.assert_array_equal(np.load("run/snapshot_0000.npy"), field)
    cpu.run(*run, "-o", "alone")
    assert_same_results("run", "alone")


def test_a_wave_in_single_precision_with_its_traces(lazy):
    field = saved_field((901, 1801), np.float32)
    cells = np.random.default_rng(2).integers(1, 900, (70_001, 2))
    np.save("receivers.npy", cells.astype(float))
    run = ("wave", "in.npy", "--precision", "single", "--receivers", "receivers.npy")
    run += ("--steps", 8, "--format", "hdf5", "--verify")
    written = bytes_in_long_writes(lazy, *run, "-o", "run", ranks=3)
    traces = np.load("run/traces.npy")
    assert written == 3 * field.nbytes + 2 * traces.nbytes
    with h5py.File("run/final.hdf5") as final, h5py.File("run/checkpoint.hdf5") as checkpoint:
        last = final["data"][:]
        np.testing.assert_array_equal(checkpoint["State/Field"], last)
        np.testing.assert_array_equal(checkpoint["State/Traces"], traces)
    at = tuple(cells.T)
    np.testing.assert_array_equal(traces[[0, -1]], [field[at], last[at]])


@pytest.mark.parametrize("shape, ranks", [((53, 55, 57), 8), ((515, 1031), 2)], ids=str)
def test_a_solution_of_poisson(cpu, shape, ranks):
    field = saved_field(shape)
    solve = ("poisson", "in.npy", "--rtol", 0.01, "--verify", "-o")
    assert bytes_in_long_writes(cpu, *solve, "u.npy", ranks=ranks) == field.nbytes
    cpu.run(*solve, "alone.npy")
    assert Path("u.npy").read_bytes() == Path("alone.npy").read_bytes()


def test_a_table_as_text(cpu):
    table = saved_field((1024, 5 * 64))  # five writes of 65,536 numbers, if a rank has one thread
    convert = ("convert", "in.npy", "-o", "out.csv")
    env = {"LD_PRELOAD": BUILD / "libcounted_writes.so", "COUNTED_WRITES": "writes.txt"}
    cpu.run(*convert, ranks=3, env=env | {"OMP_NUM_THREADS": 1})
    sizes = np.loadtxt("writes.txt", dtype=int)
    assert sizes[sizes >= MIB].sum() >= Path("out.csv").stat().st_size
    np.testing.assert_array_equal(np.loadtxt("out.csv", delimiter=","), table)
