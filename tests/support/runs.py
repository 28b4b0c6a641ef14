"""Runs that are under way, and the folders that they leave."""

import contextlib
import os
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np

FOR_EVER = ("--steps", 10**7)
MANIFEST = ".distcompute-files"
STORED_LINE = ".distcompute-command-line"
LIVE = ".distcompute-live"
HIDDEN = {MANIFEST, STORED_LINE, LIVE}
CHECKPOINTS = {"checkpoint.hdf5", "checkpoint.previous.hdf5"}


def energy_table():
    return np.atleast_1d(np.genfromtxt("run/energy.csv", delimiter=",", names=True))


def results(folder):
    """All that must not depend on how a run was broken up."""
    varying = ("record.json", "checkpoint.previous.hdf5", *HIDDEN)
    return {p.name: p.read_bytes() for p in Path(folder).iterdir() if p.name not in varying}


def assert_same_results(folder, other):
    found, wanted = results(folder), results(other)
    assert sorted(found) == sorted(wanted)
    assert [name for name in wanted if found[name] != wanted[name]] == []


def checkpoint_step(path):
    """HDF5 gets an open file: it would look a name up twice, and a live run renames in between."""
    with open(path, "rb") as opened, h5py.File(opened) as file:
        return int(file.attrs["Step"])


def ranks_of(process):
    """The processes of the ranks that a launcher has started so far."""
    with contextlib.suppress(OSError):
        lists = Path(f"/proc/{process.pid}/task").glob("*/children")
        return sorted(int(pid) for path in lists for pid in path.read_text().split())
    return []


@contextlib.contextmanager
def running(program, *arguments, ranks=1, wrapper=()):
    # What a killed mpirun leaves behind goes where the test's other files go.
    litter = {"TMPDIR": Path.cwd(), "OMPI_MCA_btl_vader_backing_directory": Path.cwd()}
    with subprocess.Popen(
        program.command(arguments, ranks, wrapper),
        env=program.environment(litter),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            for pid in ranks_of(process):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, 9)
            process.kill()


def wait_for(process, condition):
    end = time.monotonic() + 120
    while not condition():
        assert process.poll() is None, process.communicate()[1]
        assert time.monotonic() < end
        time.sleep(0.002)


def wait_for_new_checkpoint(process, folder="run"):
    def identity():
        with contextlib.suppress(FileNotFoundError):
            return Path(folder, "checkpoint.hdf5").stat().st_mtime_ns

    before = identity()
    wait_for(process, lambda: identity() not in (None, before))
