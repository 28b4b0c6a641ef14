"""What the tests of an installed tree share."""

import os
import shutil
import subprocess

import numpy as np
import pytest

from support.program import ROOT

EXAMPLES = ROOT / "examples"


def output_of(*command, **how):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **how)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not on PATH")


def with_prefix(prefix):
    return os.environ | {"DISTCOMPUTE_PREFIX": str(prefix)}


def check_ring(output, ranks):
    angles = 2 * np.pi * np.arange(1, 500 * ranks) / (500 * ranks)
    energy = -np.sum((2 - 2 * np.cos(angles) + 0.01) ** -0.5) / (2 * 500 * ranks)
    assert float(output.removeprefix("energy")) == pytest.approx(energy, abs=1e-13)


def check_five_calls(output):
    """Of the examples in R and Java."""
    energy, *rest = output.splitlines()
    check_ring(energy, 1)
    assert rest == ["in a plane 1.000000", "radius 1.000000", "bodies 1000"]
