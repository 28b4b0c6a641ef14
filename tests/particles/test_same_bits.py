"""The same bits on any number of ranks and threads, and in any legal order of the device's work."""

import pytest

from support.bodies import cluster
from support.formats import write_text
from support.program import RANKS
from support.ring import (
    COMPUTE,
    COMPUTE_2,
    DOWNLOAD,
    STEPS,
    UPLOAD,
    assert_the_ring_needs,
    mixed_system,
    outputs,
)


@pytest.mark.parametrize("precision", ["single", "double"])
def test_any_ranks_and_threads(device, precision):
    options = (mixed_system(), *STEPS, "--precision", precision, "--snapshot-every", 0.015)
    options += ("--pictures", "--pixels", 64)
    wanted = outputs(device, *options, "--threads", 1)
    assert {"final.hdf5", "snapshot_0001.hdf5", "energy.csv", "final.png"} <= wanted.keys()
    for ranks, threads in zip(RANKS, [4, 3, 1, 2], strict=True):
        assert outputs(device, *options, "--threads", threads, ranks=ranks) == wanted


def test_blocks_that_travel_in_pieces(device):
    options = ("collision:35000", "--softening", 0.02, "--dt", 0.01, "--steps", 1)
    options += ("--precision", "single")
    assert outputs(device, *options, ranks=2) == outputs(device, *options)


def test_when_the_origin_follows_a_moving_system(device):
    bodies = cluster(1100)
    bodies.velocity += [3000, 0, 0]
    options = (write_text("in.txt", bodies), "--softening", 0.05, "--precision", "single")
    options += ("--dt", 0.002, "--steps", 300, "--verify")
    assert outputs(device, *options, ranks=3) == outputs(device, *options)


def test_messages_split_at_a_low_limit(cpu):
    options = (mixed_system(1500, 200), *STEPS, "--pictures", "--pixels", 32)
    env = {"DISTCOMPUTE_MESSAGE_LIMIT": 1000}
    assert outputs(cpu, *options, ranks=3, env=env) == outputs(cpu, *options)
    sent = cpu.record("forces", "mixed.txt", ranks=3, env=env)
    assert sent["bytes_sent"]["max"] <= 1000 * sent["messages_sent"]["max"]


@pytest.mark.parametrize("precision", ["single", "double"])
def test_outputs_never_change_a_run(device, precision):
    options = ("plummer:900", "--softening", 0.05, "--dt", 0.01, "--steps", 140)
    options += ("--precision", precision)
    watched = outputs(
        device, *options, "--snapshot-every", 0.333, "--energy-every", 0.07, "--verify"
    )
    assert watched["final.hdf5"] == outputs(device, *options)["final.hdf5"]


@pytest.mark.parametrize("seed", range(6))
def test_lazy_back_end_agrees_with_the_cpu(cpu, lazy, seed):
    options = (mixed_system(2600, [0, 500, 2300][seed % 3]), *STEPS)
    found = outputs(lazy, *options, ranks=[8, 7, 6, 5, 4, 2][seed], env={"LAZY_SEED": seed})
    assert found == outputs(cpu, *options)


WAITS = [
    f"tiles filled>{UPLOAD}",
    f"tiles ready>{DOWNLOAD}",
    "tiles downloaded>host",
    "tiles vacated>host",
    f"piece arrived>{COMPUTE}",
    f"piece arrived>{COMPUTE_2}",
    f"piece done>{DOWNLOAD}",
    "reactions downloaded>host",
    f"slot free>{UPLOAD}",
    f"reactions merged>{COMPUTE}",
]


@pytest.mark.parametrize("wait", WAITS)
def test_lazy_back_end_notices_a_missing_wait(cpu, lazy, wait):
    assert_the_ring_needs(cpu, lazy, wait)
