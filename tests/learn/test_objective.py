"""Searches that every rank runs by itself, on sums that one reduction joins."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from support.callers import script
from support.program import BUILD

TRAIN = ("nlpca", "random:300x3", "--restarts", 2, "--force", "-o", "model")
UNLIKE = {"LD_PRELOAD": BUILD / "libunlike_sums.so"}


def collectives(program, iterations, **how):
    program.run(*TRAIN, "--iterations", iterations, "--trace", "t.json", ranks=3, **how)
    events = json.loads(Path("t.json").read_text())["traceEvents"]
    return Counter(event["name"] for event in events)


def test_a_pass_is_one_reduction(cpu):
    more = collectives(cpu, 110) - collectives(cpu, 10)
    assert not more["broadcast"]
    assert more["reduce to all"] == pytest.approx(3 * 2 * 100, rel=0.1)


def test_rank_0_leads_once_the_ranks_differ(cpu):
    more = collectives(cpu, 30, env=UNLIKE)
    weights = np.load("model/weights.npy")
    more -= collectives(cpu, 30)
    assert more["broadcast"] > 3 * 50
    np.testing.assert_allclose(weights, np.load("model/weights.npy"), atol=1e-6)


@pytest.mark.parametrize("env", [{}, UNLIKE], ids=["alike", "unlike"])
def test_all_ranks_find_the_same_minimum(cpu, env):
    text = """
        def bowl(p):
            gap = p - [0.1 * world.rank, 1 / 3]
            return (gap**2 + gap**4).sum(), 2 * gap + 4 * gap**3
        for gradient in (True, False):
            objective = bowl if gradient else lambda p: bowl(p)[0]
            found = context.minimize(objective, [2, -1], gradient=gradient)
            assert found.converged and np.allclose(found.point, [0.1, 1 / 3], atol=1e-5)
            assert len(set(world.allgather((found.evaluations, found.value, *found.point)))) == 1
    """
    script(cpu, text, ranks=3, env=env)


@pytest.mark.parametrize("dropped", ["", "pass summed>host"])
def test_a_pass_is_awaited(cpu, lazy, dropped):
    line = (*TRAIN, "--iterations", 5)
    cpu.run(*line)
    weights = np.load("model/weights.npy")
    done = lazy.run(*line, env={"LAZY_SKIP": dropped}, code=None)
    right = not done.returncode and np.allclose(weights, np.load("model/weights.npy"))
    assert right == (not dropped)
