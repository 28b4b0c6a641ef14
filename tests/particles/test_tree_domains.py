"""Domains that last from step to step, while the bodies move on."""

import numpy as np
import pytest

from support.bodies import cluster
from support.formats import write_hdf5
from support.runs import assert_same_results

TREE = ("--method", "tree", "--G", 1, "--softening", 0.05, "--live-points", 0)


def traveller(count, speed):
    """A cluster on its way between two outliers, which keep the tree's cube as it is."""
    bodies = cluster(count)
    bodies.velocity[:, 0] += speed
    bodies.position[:2], bodies.velocity[:2] = [[-900] * 3, [900] * 3], 0
    return write_hdf5("in.hdf5", bodies)


@pytest.mark.parametrize(
    "steps",
    [("--dt", 0.01, "--steps", 2), pytest.param(("--until", 0.02), marks=pytest.mark.long)],
    ids=["one step", "block steps"],
)
def test_a_moving_cluster_crowds_no_rank(lazy, steps):
    def peak(speed):
        line = ("nbody", traveller(6000, speed), *TREE, *steps, "-o", speed)
        record = lazy.record(*line, ranks=5)
        return record["peak_gpu_memory"]["max"], record["tree"]["imbalance"]

    (resting, _), (moving, imbalance) = peak(0), peak(2000)
    assert moving < 1.3 * resting and imbalance < 1.3


def test_block_steps_cut_alike_after_a_resume(cpu):
    line = ("nbody", traveller(1500, 3), *TREE, "--energy-every", 0.125)
    cuts = cpu.record(*line, "--until", 0.5, "-o", "unbroken", ranks=3)["tree"]["domain_cuts"]
    assert cuts > 2
    for until in np.arange(1, 5) / 8:
        cpu.run(*line, "--until", until, "-o", "run", "--resume", ranks=3)
    assert_same_results("run", "unbroken")
