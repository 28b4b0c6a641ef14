"""--mpi-buffers device, with an MPI that is made to take the lazy card's memory."""

import json
from pathlib import Path

import pytest
from test_same_bits import COMPUTE, STEPS, mixed_system, outputs

from support.program import BUILD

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
        "heat random:301x200x150 --steps 19 --block-steps 2 --force -o run",
        "wave random:1001x777 --steps 19 --boundary periodic --force -o run",
        "poisson random:150x130x111 --force -o u.npy",
    ],
    ids=lambda line: line.split()[0],
)
def test_large_messages_on_a_card(aware_gpu, line):
    assert aware_gpu.result(*line.split(), *DIRECT, ranks=8) == aware_gpu.result(*line.split())


WAITS = ["tiles ready>host", "piece done>host", "reactions merged>host"]


@pytest.mark.parametrize("dropped", ["", *WAITS, f"reactions merged>{COMPUTE}"])
def test_each_wait_is_needed(cpu, lazy, dropped):
    arguments = ("forces", mixed_system(2100, 0))
    how = {"ranks": 4, "env": {"LAZY_SKIP": dropped}, "wrapper": AWARE, "code": None}
    found = lazy.result(*arguments, *DIRECT, **how)
    assert (found == cpu.result(*arguments)) == (not dropped)


@pytest.mark.parametrize(("choice", "settled"), [("auto", "host"), ("device", "device")])
def test_only_host_buffers_need_the_copy_streams(lazy, choice, settled):
    arguments = ("forces", "plummer:900", "--mpi-buffers", choice, "--trace", "t.json")
    assert lazy.record(*arguments, ranks=2, wrapper=AWARE)["options"]["mpi-buffers"] == settled
    events = json.loads(Path("t.json").read_text())["traceEvents"]
    rows = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    copies = [e for e in events if e["ph"] == "X" and e["name"] == rows[e["tid"]]]
    assert bool(copies) == (settled == "host")


@pytest.mark.parametrize("dropped", ["", "edges packed>host"])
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


def test_a_failed_card_is_kept_from_mpi(lazy):
    env = {"LAZY_FAIL_AT": 2, "LAZY_FAIL_RANK": 1}
    done = lazy.run("forces", "plummer:2000", *DIRECT, ranks=3, env=env, wrapper=AWARE, code=1)
    assert "fell off the bus (rank 1" in done.stderr


def test_links_are_tested_from_card_to_card(lazy):
    arguments = ("devices", "--test", "--memory", "1M", *DIRECT)
    record = lazy.record(*arguments, ranks=2, wrapper=AWARE)
    assert record["options"]["mpi-buffers"] == "device" and record["result"]["test"]["passed"]
    assert record["peak_gpu_memory"]["min"] >= 8 << 20


def test_it_is_refused_unless_every_rank_has_such_an_mpi(cpu, lazy):
    how = {"ranks": 2, "wrapper": AWARE, "env": {"DEVICE_MPI_UNAWARE_RANK": 1}}
    assert "use --mpi-buffers host" in lazy.refusal("forces", "plummer:9", *DIRECT, **how)
    assert "takes GPU memory" in cpu.refusal("forces", "plummer:9", *DIRECT)


@pytest.mark.parametrize(
    "line",
    [
        "forces plummer:900 --method tree",
        "nbody plummer:30 --integrator hermite --until 0.01 -o run",
        "matmul random:9x9 random:9x9 -o c.npy",
        "pca random:90x3 -o model",
    ],
    ids=["tree", "hermite", "matmul", "pca"],
)
def test_the_record_says_host_where_no_message_comes_from_a_card(lazy, line):
    done = lazy.run(*line.split(), *DIRECT, "--json", ranks=2, wrapper=AWARE)
    assert json.loads(done.stdout)["options"]["mpi-buffers"] == "host"
    assert "using --mpi-buffers host" in done.stderr


def test_the_cpu_has_only_host_memory(cpu):
    done = cpu.run("forces", "plummer:9", *DIRECT, "--json", wrapper=AWARE)
    assert json.loads(done.stdout)["options"]["mpi-buffers"] == "host"
    assert "using --mpi-buffers host" in done.stderr
