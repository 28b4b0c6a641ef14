"""devices --test. Most runs put all ranks on one core, so that no verdict rests on a timing."""

import os

import pytest

from support.program import BUILD, RANKS

TEST = ("devices", "--test", "--memory", "1M")
ONE_CORE = ("taskset", "-c", str(min(os.sched_getaffinity(0))))
HOST = os.uname().nodename


def faults(program, *options, env, ranks=3, wrapper=ONE_CORE):
    record = program.record(*TEST, *options, ranks=ranks, env=env, wrapper=wrapper, code=1)
    test = record["result"]["test"]
    assert (record["status"], test["passed"], len(test["devices"])) == ("failed", False, ranks)
    assert test["faults"][0]["message"] in record["error"]
    assert all(fault["host"] == HOST and HOST in fault["message"] for fault in test["faults"])
    return [(fault["kind"], fault["measure"], fault["rank"]) for fault in test["faults"]]


@pytest.mark.parametrize("ranks", RANKS)
def test_a_sound_cluster_passes(device, ranks):
    test = device.result(*TEST, ranks=ranks, wrapper=ONE_CORE)["test"]
    assert (test["passed"], test["faults"]) == (True, [])
    assert [row["rank"] for row in test["devices"]] == list(range(ranks))
    card = device.backend != "cpu"
    for row in test["devices"]:
        assert row["device"] == ("gpu" if card else "cpu")
        assert 1e5 < row["arithmetic"] < 1e15 and 1e5 < row["memory"] < 1e14
        assert (bool(row["upload"]), bool(row["download"])) == (card, card)
        assert (row["shared"], row["compared"]) == (ranks > 1, False)
    ring = [(rank, (rank + 1) % ranks) for rank in range(ranks if ranks > 2 else ranks - 1)]
    assert [(link["from"], link["to"]) for link in test["links"]] == ring
    for link in test["links"]:
        assert link["same_host"] and link["bandwidth"] > 1e5 and 1e-8 < link["latency"] < 10


def test_the_full_sizes_on_two_threads(kernels):
    assert "The test passed" in kernels.run("devices", "--test", "--threads", 2).stdout


def test_wrong_answers_are_named_by_host_and_card(lazy):
    env = {"LAZY_CARDS": 3, "LAZY_SCALE": 1 + 2**-20, "LAZY_SCALE_RANK": 1}
    assert faults(lazy, env=env) == [("wrong", "arithmetic", 1), ("wrong", "memory", 1)]
    done = lazy.run(*TEST, ranks=3, env=env, wrapper=ONE_CORE, code=1)
    assert "GFLOP/s" in done.stdout and "within a host" in done.stdout
    assert f"- rank 1 on {HOST} (GPU 1, Lazy, LAZY-1) gave wrong answers" in done.stdout
    assert done.stderr.count("\n") == 1 and "2 faults" in done.stderr


def test_a_copy_that_loses_a_bit(lazy):
    found = faults(lazy, env={"LAZY_BAD_COPY_RANK": 0}, ranks=1)
    assert {("wrong", "upload", 0), ("wrong", "download", 0)} <= set(found)


@pytest.mark.parametrize(("sender", "receiver"), [(1, 2), (2, 1)])
def test_a_link_that_flips_a_bit(cpu, sender, receiver):
    env = {"BAD_LINK_FROM": sender, "BAD_LINK_TO": receiver}
    wrapper = (*ONE_CORE, "env", f"LD_PRELOAD={BUILD / 'libbad_link.so'}")
    found = faults(cpu, env=env, wrapper=wrapper)
    assert found == [("wrong", "bandwidth", 1), ("wrong", "latency", 1)]


def test_cards_that_are_missing_busy_or_failing(lazy):
    env = {"LAZY_BLIND_RANK": 0, "LAZY_BUSY_RANK": 1, "LAZY_FAIL_RANK": 2, "LAZY_FAIL_AT": 2}
    assert faults(lazy, env=env) == [
        ("no_gpu", None, 0),
        ("failure", None, 1),
        ("failure", None, 2),
    ]


@pytest.mark.parametrize("cards", [2, 1])
def test_a_slow_card_is_an_outlier_unless_it_is_shared(lazy, cards):
    if any("share cores" in problem for problem in lazy.result("devices", ranks=2)["problems"]):
        pytest.skip("needs two cores")
    env = {"LAZY_CARDS": cards, "LAZY_SLOW_RANK": 1}
    test = lazy.result(*TEST, "--threads", 1, ranks=2, env=env, code=cards - 1)["test"]
    slow = [(fault["measure"], fault["gpu"]) for fault in test["faults"] if fault["rank"] == 1]
    assert (("memory", "LAZY-1") in slow) == (cards == 2)
    assert [row["compared"] for row in test["devices"]] == [cards == 2] * 2


def test_the_options(cpu, lazy):
    assert lazy.result(*TEST, "--device", "cpu")["test"]["devices"][0]["device"] == "cpu"
    assert "needs a GPU" in cpu.refusal(*TEST, "--device", "gpu")
    assert "does nothing without --test" in cpu.refusal("devices", "--threads", 1)
