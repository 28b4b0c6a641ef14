"""How Hermite's blocks are shared among ranks."""

import json
from collections import Counter
from pathlib import Path

import pytest

from support.program import BUILD
from support.ring import mixed_system, outputs

HERMITE = ("--integrator", "hermite")


@pytest.mark.parametrize(("backend", "most"), [("cpu", 1.1), ("lazy", 1.4)])
def test_a_block_is_one_reduction_and_waits_for_no_whole_device(request, backend, most):
    def spans(until):
        line = ("nbody", "plummer:600", *HERMITE, "--until", until, "--energy-every", until)
        options = ("--binaries", "direct", "--trace", f"{until}.json", "-o", str(until))
        steps = request.getfixturevalue(backend).result(*line, *options, ranks=2)["steps"]
        events = json.loads(Path(f"{until}.json").read_text())["traceEvents"]
        return Counter(event["name"] for event in events) + Counter(steps=2 * steps)

    more = spans(0.5) - spans(0.125)
    assert more["steps"] > 1000
    assert more["reduce to all"] + more["gather"] < most * more["steps"]
    assert more["all streams done"] < 0.1 * more["steps"]


@pytest.mark.parametrize(
    ("count", "massless", "until"),
    [(4300, 4200, 0.01), pytest.param(8500, 4000, 2**-14, marks=pytest.mark.long)],
    ids=["no replica", "blocks in parts"],
)
def test_the_bits_of_one_rank(device, count, massless, until):
    options = (mixed_system(count, massless), *HERMITE, "--until", until, "--dt", until / 2)
    assert outputs(device, *options, ranks=3) == outputs(device, *options)


@pytest.mark.gpu
def test_a_large_cluster_on_a_card(gpu):
    options = ("plummer:70000", *HERMITE, "--until", 2**-7)
    assert outputs(gpu, *options, ranks=3) == outputs(gpu, *options)


@pytest.mark.long
def test_a_card_that_fails_between_the_parts_of_a_block(lazy):
    line = ("nbody", mixed_system(8500, 8000), *HERMITE, "--until", 1, "-o", "run")
    done = lazy.run(*line, ranks=3, env={"LAZY_FAIL_AT": 2, "LAZY_FAIL_RANK": 1}, code=1)
    assert "fell off the bus (rank 1" in done.stderr


def test_hosts_may_differ_in_their_logarithms(cpu):
    line = ("nbody", "plummer:600", *HERMITE, "--external", "nfw:Ms=10,a=2", "--until", 0.25)
    env = {"LD_PRELOAD": BUILD / "libunlike_logarithms.so"}
    alike, unlike = cpu.result(*line, "-o", "a"), cpu.result(*line, "-o", "b", ranks=2, env=env)
    assert unlike["kinetic"] != alike["kinetic"]
    assert unlike["kinetic"] == pytest.approx(alike["kinetic"], rel=1e-4)


def test_ranks_that_disagree_end_the_run(lazy):
    line = ("nbody", "plummer:600", *HERMITE, "--until", 1, "-o", "run")
    done = lazy.run(*line, ranks=3, env={"LAZY_SCALE": 1.5, "LAZY_SCALE_RANK": 1}, code=1)
    assert "the ranks found different block steps" in done.stderr
