"""A stored checkpoint of each kind of irregular steps goes on as a new run does."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from support.formats import read_hdf5
from support.program import FIXTURES

BODIES = """m,x,y,z,vx,vy,vz,radius
1,0,0,0,0,0,0,0.1
0.5,0.5,0,0,0,0.1,0,0.1
0.25,0,3,0,-0.6,0,0.1,0.1
0,0,-0.4,0,0,0,0,0
"""
LINES = {
    "block_steps": "nbody in.csv --softening 0.05",
    "collisions": "nbody in.csv --integrator hermite --collisions merge",
    "implicit": "heat random:5x6 --method implicit --snapshot-every 1",
}


def final(folder):
    path = Path(folder, "final.npy")
    return np.load(path) if path.exists() else read_hdf5(path.with_suffix(".hdf5")).position


@pytest.mark.parametrize("kind", LINES)
def test_it_goes_on(cpu, kind):
    Path("in.csv").write_text(BODIES)
    Path("run").mkdir()
    shutil.copy(FIXTURES / f"checkpoint_{kind}_v1.hdf5", "run/checkpoint.hdf5")
    with h5py.File("run/checkpoint.hdf5") as file:
        assert 0.9 < file.attrs["Reached"] <= 1
    line = (*LINES[kind].split(), "--until", 2)
    assert "resuming from" in cpu.run(*line, "-o", "run", "--resume", ranks=2).stderr
    cpu.run(*line, "-o", "whole")
    # A less exact leapfrog stored these block steps, and the test particle magnifies its error.
    allowed = np.c_[[3e-4, 3e-4, 3e-4, 0.05]] if kind == "block_steps" else 1e-6
    assert (abs(final("run") - final("whole")) < allowed).all()
