"""The routes between cards: their choice, their bits, their waits, and a card that fails."""

import hashlib
import json
import os
from pathlib import Path

import numpy as np
import pytest

from support.program import BUILD
from support.ring import COMPUTE, DOWNLOAD, STEPS, UPLOAD, assert_the_ring_needs
from support.routes import is_missing, skip_if_missing, wrapper_for
from support.runs import (
    FOR_EVER,
    assert_same_results,
    checkpoint_step,
    ranks_of,
    results,
    running,
    wait_for,
    wait_for_new_checkpoint,
)
from support.service import lying_in, server, submit_lines

IPC = ("--mpi-buffers", "ipc")
AWARE = ("env", f"LD_PRELOAD={BUILD / 'libdevice_mpi.so'}")
HEAT = ("heat", "random:40x30x20", "--steps", 9, "--block-steps", 2)
WORK = {
    "ring": ("nbody", "collision:2600", "--method", "direct", "--softening", 0.02, *STEPS),
    "tree": ("nbody", "collision:3000", "--method", "tree", "--softening", 0.02, *STEPS),
    "hermite": ("nbody", "plummer:300", "--integrator", "hermite", "--until", 0.002),
    "heat": HEAT,
    "wave": ("wave", "random:61x47", "--steps", 9, "--boundary", "periodic"),
}


def pairs_of(record):
    return {route["route"]: route["pairs"] for route in record["routes"]}


@pytest.mark.parametrize("ranks", [2, 3, 8])
def test_ranks_on_one_node_take_ipc(lazy, ranks):
    record = lazy.record(*HEAT, "-o", "run", ranks=ranks)
    assert record["options"]["mpi-buffers"] == "ipc"
    assert pairs_of(record) == {"ipc": ranks * (ranks - 1) // 2}
    assert record["routes"][0]["latency"] > 0 and record["routes"][0]["bandwidth"] > 0


@pytest.mark.sweep
@pytest.mark.parametrize("ranks", [2, 3, 8])
@pytest.mark.parametrize("barred", [-1, 1], ids=["all near", "one far"])
@pytest.mark.parametrize("work", WORK)
def test_the_same_bits_in_pieces_and_in_any_order(cpu, lazy, work, barred, ranks):
    env = {"LAZY_SEED": ranks % 3, "LAZY_NO_IPC_RANK": barred, "DISTCOMPUTE_MESSAGE_LIMIT": 30000}
    lazy.run(*WORK[work], "-o", "found", ranks=ranks, env=env)
    cpu.run(*WORK[work], "-o", "right", ranks=ranks)
    assert_same_results("found", "right")


@pytest.mark.parametrize(
    ("line", "ranks"),
    [
        ("heat random:23x30x21 --steps 9 --block-steps 4 --boundary insulated -o {}", 8),
        ("wave random:19x22x25 --steps 5 --precision single --boundary periodic -o {}", 3),
        ("poisson random:21x18x20 --rtol 1e-3 -o {}/u.npy", 2),
    ],
)
def test_a_halo_is_cut_within_its_rows(cpu, lazy, line, ranks):
    env = {"LAZY_SEED": ranks, "DISTCOMPUTE_MESSAGE_LIMIT": 1000}
    for folder in ("found", "right"):
        Path(folder).mkdir()
    lazy.run(*line.format("found").split(), *IPC, ranks=ranks, env=env)
    cpu.run(*line.format("right").split())
    assert_same_results("found", "right")


def save_factors():
    """Whole numbers, so that every order of the sums is exact."""
    rng = np.random.default_rng(5)
    a, b = rng.integers(-9, 9, (301, 211)), rng.integers(-9, 9, (211, 283))
    np.save("a.npy", a.astype(float))
    np.save("b.npy", b.astype(float))
    return a @ b


PRODUCT = ("matmul", "a.npy", "b.npy", "-o", "c.npy", "--gpu-memory", "600K")


@pytest.mark.parametrize(("ranks", "barred"), [(2, -1), (3, -1), (8, -1), (3, 1)])
def test_a_product_shares_its_panels_on_the_cards_if_all_are_near(lazy, ranks, barred):
    wanted = save_factors()
    env = {"LAZY_SEED": ranks % 3, "LAZY_NO_IPC_RANK": barred}
    record = lazy.record(*PRODUCT, "--trace", "t.json", ranks=ranks, env=env)
    assert np.array_equal(np.load("c.npy"), wanted)
    assert record["options"]["mpi-buffers"] == ("ipc" if barred < 0 else "host")
    events = json.loads(Path("t.json").read_text())["traceEvents"]
    assert any(event["name"] == "receive" for event in events) == (barred < 0)


def test_a_product_on_the_cards_ends_at_a_failure(lazy):
    save_factors()
    env = {"LAZY_FAIL_AT": 3, "LAZY_FAIL_RANK": 1}
    said = lazy.run(*PRODUCT, "--quiet", ranks=3, env=env, code=1).stderr
    assert said.count("error:") == 1 and "fell off the bus (rank 1" in said
    lines = ["1," * 210 + "1"] * 301
    lines[-2] = "1," * 210
    Path("a.csv").write_text("\n".join(lines))
    assert "line 300" in lazy.refusal("matmul", "a.csv", *PRODUCT[2:], "--quiet", ranks=3)
    assert not Path("c.npy").exists()


def test_ipc_beside_a_cuda_aware_mpi(cpu, lazy):
    """Which of MPI's two routes is quicker here is a matter of chance."""
    how = {"ranks": 4, "env": {"LAZY_NO_IPC_RANK": 3}, "wrapper": AWARE}
    record = lazy.record(*HEAT, "-o", "found", **how)
    assert pairs_of(record) in ({"ipc": 3, "host": 3}, {"ipc": 3, "device": 3})
    cpu.run(*HEAT, "-o", "right")
    assert_same_results("found", "right")


@pytest.mark.parametrize(
    ("fault", "cause", "near"),
    [
        ("LAZY_NO_IPC_RANK", "cannot reach another for rank 1 on", 3),
        ("LAZY_BAD_IPC_RANK", "a trial of the route ipc brought wrong bytes", 3),
        ("LAZY_MUTE_RANK", "a trial of the route ipc did not end in time", 0),
    ],
)
def test_a_route_that_fails_its_trial_is_left(cpu, lazy, fault, cause, near):
    env = {fault: 1} | ({} if near else {"DISTCOMPUTE_TRIAL_SECONDS": 1})
    done = lazy.run(*HEAT, "-o", "found", "--json", ranks=4, env=env)
    pairs = pairs_of(json.loads(done.stdout))
    assert (pairs.get("ipc", 0), pairs["host"]) == (near, 6 - near)
    assert done.stderr.count("take a slower route") == 1 and cause in done.stderr
    cpu.run(*HEAT, "-o", "right")
    assert_same_results("found", "right")
    assert cause in lazy.refusal(*HEAT, *IPC, "-o", "refused", "--quiet", ranks=4, env=env)


def test_nccl_is_refused_where_there_is_none(lazy):
    said = lazy.refusal(*HEAT, "--mpi-buffers", "nccl", "-o", "run", "--quiet", ranks=2)
    assert "--mpi-buffers nccl does not work here" in said


def test_the_trials_are_not_counted(cpu, lazy):
    line = ("forces", "plummer:2000", "--method", "direct", "--mpi-buffers")
    by_ipc, by_host = (lazy.record(*line, route, ranks=3) for route in ("ipc", "host"))
    for key in ("bytes_sent", "messages_sent", "peak_gpu_memory"):
        assert by_ipc[key] == by_host[key]


def test_no_host_waits_for_a_halo(lazy):
    def waits(route):
        lazy.run(
            *HEAT, "--mpi-buffers", route, "--force", "-o", "run", "--trace", "t.json", ranks=2
        )
        events = json.loads(Path("t.json").read_text())["traceEvents"]
        return sum(event["name"].startswith(("halo", "wait for")) for event in events)

    assert waits("ipc") == 0 < waits("host")


@pytest.mark.parametrize(
    "dropped",
    [
        "counter>ipc",
        f"piece done>{DOWNLOAD}",
        f"reactions moved>{DOWNLOAD}",
        f"reactions merged>{COMPUTE}",
    ],
)
def test_each_wait_of_the_ring_is_needed(cpu, lazy, dropped):
    assert_the_ring_needs(cpu, lazy, dropped, *IPC)


@pytest.mark.parametrize(
    ("work", "dropped"),
    [
        ("heat", f"edges stepped>{UPLOAD}"),
        ("heat", "counter>ipc"),
        ("tree", f"migrants moved>{COMPUTE}"),
    ],
)
def test_each_wait_after_the_trial_is_needed(cpu, lazy, work, dropped):
    """In some order."""
    env = {"LAZY_SKIP": dropped, "LAZY_SKIP_AFTER": {"counter>ipc": 40}.get(dropped, 1)}
    line = (*WORK[work], *(("--steps", 90) if work == "heat" else ()), "--force")
    cpu.run(*line, "-o", "right", ranks=3)
    for seed in (1, 0, *range(2, 8)):
        done = lazy.run(*line, *IPC, "-o", seed, ranks=3, env=env | {"LAZY_SEED": seed}, code=None)
        assert "does not work here" not in done.stderr
        if done.returncode or results(str(seed)) != results("right"):
            return
    pytest.fail(f"nothing went wrong without the wait {dropped}")


@pytest.mark.sweep
@pytest.mark.parametrize("launch", [2, 3, 6])
@pytest.mark.parametrize("barred", [-1, 2], ids=["all near", "one far"])
@pytest.mark.parametrize("work", ["ring", "tree", "hermite", "heat"])
def test_a_failed_card_hangs_nobody(lazy, work, barred, launch):
    env = {"LAZY_FAIL_AT": launch, "LAZY_FAIL_RANK": 1, "LAZY_NO_IPC_RANK": barred}
    said = lazy.run(*WORK[work], "-o", "run", "--quiet", ranks=3, env=env, code=1).stderr
    assert said.count("error:") == 1 and "fell off the bus (rank 1" in said


def test_the_link_test_takes_the_routes(lazy):
    how = {"ranks": 3, "env": {"LAZY_NO_IPC_RANK": 2}}
    test = lazy.result("devices", "--test", "--memory", "1M", **how)["test"]
    assert [link["route"] for link in test["links"]] == ["ipc", "host", "host"]
    assert test["passed"] and all(link["bandwidth"] > 0 for link in test["links"])


def held_by(pid):
    """Its open files, its mappings of shared memory, and its threads."""
    shared = [
        line for line in Path(f"/proc/{pid}/maps").read_text().splitlines() if " rw-s " in line
    ]
    return len(os.listdir(f"/proc/{pid}/fd")), len(shared), len(os.listdir(f"/proc/{pid}/task"))


@pytest.mark.parametrize(
    ("backend", "jobs"),
    [
        ("lazy", 30),
        pytest.param("lazy", 1000, marks=pytest.mark.long),
        pytest.param("gpu", 100, marks=pytest.mark.gpu),
        pytest.param("gpu", 1000, marks=(pytest.mark.gpu, pytest.mark.long)),
    ],
)
def test_a_server_leaks_no_handles(request, backend, jobs):
    line = ("--ranks", 2, "--", "forces", "plummer:600", "--device", "gpu")

    def serve(process, count, done):
        submit_lines([line] * count)
        for goal in (*range(done + 100, done + count, 100), done + count):
            wait_for(process, lambda goal=goal: len(lying_in("done")) >= goal)
        return [held_by(pid) for pid in ranks_of(process)]

    submit_lines([line])
    with server(request.getfixturevalue(backend), ranks=2) as process:
        before = serve(process, 9, 1)
        after = serve(process, jobs, 10)
    assert pairs_of(json.loads(Path(f"Q/records/{jobs}.json").read_text())) == {"ipc": 1}
    assert len(before) == 2
    for early, late in zip(before, after, strict=True):
        assert all(b <= a + 5 for a, b in zip(early, late, strict=True)), (early, late)


LARGE = {
    "ring": "forces collision:100000 --softening 0.02 --method direct --precision single",
    "tree": "nbody collision:200000 --softening 0.02 --method tree --dt 0.01 --steps 2 -o run",
    "hermite": "nbody plummer:2000 --integrator hermite --until 0.002 -o run",
    "heat": "heat random:301x200x150 --steps 19 --block-steps 2 -o run",
    "poisson": "poisson random:70x60x51 --rtol 1e-2 -o u.npy",
    "wave": "wave random:150x97x203 --steps 9 --precision single --boundary periodic -o run",
    "product": "matmul random:1501x1100 random:1100x1303 -o u.npy",
}


@pytest.mark.gpu
@pytest.mark.sweep
@pytest.mark.parametrize("ranks", [2, 3, 8])
@pytest.mark.parametrize("work", LARGE)
def test_the_same_bits_on_every_route_of_a_card(gpu, work, ranks):
    line = (*LARGE[work].split(), "--force", "--json", "--mpi-buffers")
    found, lacking = {}, ""
    for route in ("host", "ipc", "nccl", "device"):
        done = gpu.run(*line, route, ranks=ranks, wrapper=wrapper_for(route), code=None)
        if is_missing(done.stderr):
            lacking += done.stderr
            continue
        assert done.returncode == 0, done.stderr
        files = [path for path in (Path("u.npy"), *Path().glob("run/final.*")) if path.exists()]
        digests = [hashlib.sha256(path.read_bytes()).hexdigest() for path in files]
        found[route] = json.loads(done.stdout)["result"], digests
        assert found[route] == found["host"], route
    assert "ipc" in found
    if "nccl" not in found:
        pytest.skip(lacking)


@pytest.mark.gpu
@pytest.mark.parametrize("route", ["host", "device", "ipc", "nccl"])
def test_a_card_that_dies_in_mid_exchange(gpu, route):
    line = ("heat", "random:200x300", "--block-steps", 1, "--checkpoint-every", "0.2s", "--quiet")
    chosen = ("--mpi-buffers", route)
    wrapper = wrapper_for(route)
    skip_if_missing(
        gpu.run("forces", "plummer:9", *chosen, ranks=2, wrapper=wrapper, code=None).stderr
    )
    wrapper += ("env", "POISONED_RANK=1", f"LD_PRELOAD={BUILD / 'libpoisoned_card.so'}")
    with running(gpu, *line, *chosen, *FOR_EVER, "-o", "run", ranks=3, wrapper=wrapper) as process:
        wait_for_new_checkpoint(process)
        Path("poison").touch()
        said = process.communicate(timeout=60)[1]
    assert process.returncode == 1 and said.count("error:") == 1 and "(rank 1 on" in said, said
    steps = ("--steps", checkpoint_step("run/checkpoint.hdf5") + 5)
    resumed = gpu.result(*line, *steps, "-o", "run", "--resume")
    assert resumed == gpu.result(*line, *steps, "-o", "unbroken")
