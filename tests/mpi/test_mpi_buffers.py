"""--mpi-buffers device, with an MPI that is made to take the lazy card's memory."""

import json
from pathlib import Path

import pytest

from support.program import BUILD
from support.ring import (
    COMPUTE,
    DOWNLOAD,
    STEPS,
    UPLOAD,
    assert_the_ring_needs,
    mixed_system,
    outputs,
)

DIRECT = ("--mpi-buffers", "device")
AWARE = ("env", f"LD_PRELOAD={BUILD / 'libdevice_mpi.so'}")


@pytest.mark.parametrize(
    ("ranks", "seed", "massless"), [(1, 0, 0), (2, 1, 0), (3, 0, 500), (5, 2, 2300), (8, 3, 500)]
)
def test_the_same_bits(cpu, lazy, ranks, seed, massless):
    options = (mixed_system(2600, massless), *STEPS)
    env = {"LAZY_SEED": seed, "DISTCOMPUTE_MESSAGE_LIMIT": 30000}
    found = outputs(lazy, *options, *DIRECT, ranks=ranks, env=env, wrapper=AWARE)
    assert found == outputs(cpu, *options)


def test_blocks_that_travel_in_pieces(cpu, lazy):
    arguments = ("forces", "collision:35000", "--softening", 0.02, "--precision", "single")
    assert lazy.result(*arguments, *DIRECT, ranks=2, wrapper=AWARE) == cpu.result(*arguments)


@pytest.fixture
def aware_gpu(gpu):
    probe = gpu.run("forces", "plummer:9", *DIRECT, ranks=2, code=None)
    if "needs an MPI that takes GPU memory" in probe.stderr:
        pytest.skip("this MPI takes no GPU memory")
    return gpu


@pytest.mark.gpu
def test_on_a_card(aware_gpu):
    options = (mixed_system(), *STEPS)
    assert outputs(aware_gpu, *options, *DIRECT, ranks=3) == outputs(aware_gpu, *options)


@pytest.mark.gpu
@pytest.mark.parametrize(
    "line",
    [
        "forces collision:200000 --softening 0.02 --method direct --precision single",
        "forces collision:200000 --softening 0.02 --method tree",
        "heat random:301x200x150 --steps 19 --block-steps 2 --force -o run",
        "wave random:1001x777 --steps 19 --boundary periodic --force -o run",
        "poisson random:150x130x111 --force -o u.npy",
    ],
    ids=["ring", "tree", "heat", "wave", "poisson"],
)
def test_large_messages_on_a_card(aware_gpu, line):
    wanted = aware_gpu.result(*line.split(), ranks=8 if "tree" in line else 1)
    assert aware_gpu.result(*line.split(), *DIRECT, ranks=8) == wanted


WAITS = [
    "tiles ready>host",
    "tiles vacated>host",
    f"piece done>{DOWNLOAD}",
    "reactions ready>host",
    f"slot free>{UPLOAD}",
    f"reactions merged>{COMPUTE}",
]


@pytest.mark.parametrize("dropped", WAITS)
def test_each_wait_is_needed(cpu, lazy, dropped):
    assert_the_ring_needs(cpu, lazy, dropped, *DIRECT, wrapper=AWARE)


TREE = ("collision:3000", "--method", "tree", "--softening", 0.02)


@pytest.mark.parametrize("ranks", [2, 3, 8])
def test_the_tree(cpu, lazy, ranks):
    env = {"LAZY_SEED": ranks, "DISTCOMPUTE_MESSAGE_LIMIT": 30000}
    found = outputs(lazy, *TREE, *STEPS, *DIRECT, ranks=ranks, env=env, wrapper=AWARE)
    assert json.loads(Path("run/record.json").read_text())["options"]["mpi-buffers"] == "device"
    assert found == outputs(cpu, *TREE, *STEPS, ranks=ranks)


@pytest.mark.parametrize("dropped", ["LETs ready>host", "LETs arrived>0"])
def test_each_wait_of_the_tree_is_needed(cpu, lazy, dropped):
    how = {"ranks": 3, "env": {"LAZY_SKIP": dropped}, "wrapper": AWARE, "code": None}
    done = lazy.run("forces", *TREE, *DIRECT, "--json", **how)
    potential = cpu.result("forces", *TREE, ranks=3)["potential"]
    assert f'"potential": {potential:.17g}' not in done.stdout


@pytest.mark.parametrize(
    ("buffers", "dropped"),
    [
        ("host", ""),
        ("host", f"migrants ready>{DOWNLOAD}"),
        ("host", "migrants downloaded>host"),
        ("device", "migrants ready>host"),
    ],
)
def test_each_wait_of_a_migration_is_needed(cpu, lazy, buffers, dropped):
    """The first one stays whole: fresh memory would give bodies that no tree can tell apart."""
    arguments = ("nbody", *TREE, "--dt", 0.05, "--steps", 1, "--force", "-o", "run")
    env = {"LAZY_SKIP": dropped, "LAZY_SKIP_AFTER": 1}
    how = {"ranks": 3, "env": env, "wrapper": AWARE, "code": None}
    found = lazy.result(*arguments, "--mpi-buffers", buffers, **how)
    assert (found == cpu.result(*arguments, ranks=3)) == (not dropped)


@pytest.mark.parametrize("choice", ["host", "device", "ipc"])
def test_only_host_buffers_need_the_copy_streams(lazy, choice):
    arguments = ("forces", "plummer:900", "--mpi-buffers", choice, "--trace", "t.json")
    assert lazy.record(*arguments, ranks=2, wrapper=AWARE)["options"]["mpi-buffers"] == choice
    events = json.loads(Path("t.json").read_text())["traceEvents"]
    rows = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    copies = [e for e in events if e["ph"] == "X" and e["name"] == rows[e["tid"]]]
    assert bool(copies) == (choice == "host")


@pytest.mark.parametrize("dropped", ["", "halo ready>host", "halo unpacked>0"])
def test_halos(cpu, lazy, dropped):
    arguments = (
        "heat",
        "random:40x30x20",
        "--steps",
        9,
        "--block-steps",
        2,
        "--force",
        "-o",
        "run",
    )
    how = {"ranks": 3, "env": {"LAZY_SKIP": dropped}, "wrapper": AWARE, "code": None}
    found = lazy.result(*arguments, *DIRECT, **how)
    assert (found == cpu.result(*arguments)) == (not dropped)


@pytest.mark.parametrize(
    "line",
    [
        "forces plummer:2000",
        "forces plummer:2000 --method tree",
        "heat random:40x30 --steps 9 -o r",
    ],
    ids=["ring", "tree", "halo"],
)
def test_a_failed_card_is_kept_from_mpi(lazy, line):
    env = {"LAZY_FAIL_AT": 2, "LAZY_FAIL_RANK": 1}
    done = lazy.run(*line.split(), *DIRECT, ranks=3, env=env, wrapper=AWARE, code=1)
    assert "fell off the bus (rank 1" in done.stderr


def test_links_are_tested_from_card_to_card(lazy):
    arguments = ("devices", "--test", "--memory", "1M", *DIRECT)
    record = lazy.record(*arguments, ranks=2, wrapper=AWARE)
    assert record["options"]["mpi-buffers"] == "device" and record["result"]["test"]["passed"]
    assert record["peak_gpu_memory"]["min"] >= 8 << 20
    env = {"LAZY_SKIP": "payload ready>host"}
    record = lazy.record(*arguments, ranks=2, wrapper=AWARE, env=env, code=1)
    assert {fault["kind"] for fault in record["result"]["test"]["faults"]} == {"wrong"}


def test_it_is_refused_unless_every_rank_has_such_an_mpi(cpu, lazy):
    how = {"ranks": 2, "wrapper": AWARE, "env": {"DEVICE_MPI_UNAWARE_RANK": 1}}
    assert "use --mpi-buffers host" in lazy.refusal("forces", "plummer:9", *DIRECT, **how)
    assert "takes GPU memory" in cpu.refusal("forces", "plummer:9", *DIRECT)


def test_an_mpi_whose_support_is_off_gets_no_memory_of_a_card(lazy):
    how = {"ranks": 2, "wrapper": AWARE, "env": {"DEVICE_MPI_OFF": 1, "LAZY_NO_IPC_RANK": 1}}
    assert "opal_cuda_support=1" in lazy.refusal("forces", "plummer:9", *DIRECT, **how)
    routes = lazy.record("forces", "plummer:9", **how)["routes"]
    assert [route["route"] for route in routes] == ["host"]


@pytest.mark.parametrize(
    "line",
    [
        "matmul random:9x9 random:9x9 -o c.npy",
        "pca random:90x3 -o model",
    ],
    ids=["matmul", "pca"],
)
def test_the_record_says_host_where_no_message_comes_from_a_card(lazy, line):
    done = lazy.run(*line.split(), *DIRECT, "--json", ranks=2, wrapper=AWARE)
    assert json.loads(done.stdout)["options"]["mpi-buffers"] == "host"
    assert "using --mpi-buffers host" in done.stderr


def test_the_cpu_has_only_host_memory(cpu):
    done = cpu.run("forces", "plummer:9", *DIRECT, "--json", wrapper=AWARE)
    assert json.loads(done.stdout)["options"]["mpi-buffers"] == "host"
    assert "using --mpi-buffers host" in done.stderr
