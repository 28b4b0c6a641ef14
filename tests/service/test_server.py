"""A server's jobs against the same commands run alone, through stops, crashes and bad cards."""

import contextlib
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from support.callers import script
from support.program import BUILD, RANKS
from support.runs import assert_same_results, checkpoint_step, ranks_of, wait_for
from support.service import (
    ENDLESS,
    ORBITS,
    TRIVIAL,
    details,
    drain,
    lying_in,
    server,
    states,
    submit,
    submit_lines,
    wait_until_begun,
)

# Each has the same bits on any number of ranks.
KINDS = [
    (("forces", "plummer:700", "--softening", 0.05), ".txt"),
    ((*ORBITS, "--steps", 30), ""),
    (("heat", "random:37x45", "--steps", 20), ""),
    (("poisson", "random:33x20"), ".npy"),
    (("transpose", "random:3x50"), ".npy"),
    (("reduce", "random:5x40", "--axis", 0), ".csv"),
]


def assert_same_output(found, wanted):
    if Path(wanted).is_dir():
        assert_same_results(found, wanted)
    else:
        assert Path(found).read_bytes() == Path(wanted).read_bytes()


def starts(job):
    log = Path(f"Q/logs/{job}.log")
    return log.read_text().count("using the CPU") if log.exists() else 0


def run_alone(program):
    for number, (command, extension) in enumerate(KINDS):
        program.run(*command, "-o", f"alone{number}{extension}")


def test_teams_of_any_size_give_the_bits_of_a_lone_run(device):
    run_alone(device)
    place = ("--device", "cpu" if device.backend == "cpu" else "gpu")
    cases = [(ranks, number, *kind) for ranks in RANKS for number, kind in enumerate(KINDS)]
    submit_lines(
        ("--ranks", r, "--", *line, *place, "-o", f"{r}-{n}{e}") for r, n, line, e in cases
    )
    drain(device, ranks=8, env={"LAZY_CARDS": 4})
    assert set(states().values()) == {"done"}
    for job, (ranks, number, _, extension) in enumerate(cases, 1):
        assert_same_output(f"{ranks}-{number}{extension}", f"alone{number}{extension}")
        if number == 0:
            record = details(job)["record"]
            assert (record["ranks"], record["device"]) == (ranks, place[1])
    if device.backend == "lazy":  # a lone rank knows that it shares its card
        assert details(1)["record"]["hardware"]["ranks_per_gpu"] == 2


def test_failures_harm_no_other_job(cpu):
    submit("convert", "zeros:2x2", "-o", "mine.npy")
    np.save("mine.npy", [7])
    Path("late.npy").touch()
    Path("pair.txt").write_text("1 0 0 0 0 0 0\n1 0 0 0 0 0 0\n")
    with server(ranks=2) as process:
        wait = ("submit", "Q", "--wait")
        assert "mine.npy exists" in cpu.run("wait", "Q", 1, code=2).stderr
        for line, cause in [
            (("--ranks", 3, "--", *TRIVIAL), "it wants 3 ranks, and the server has 2"),
            (("--ranks", 2, "--", "forces", "pair.txt"), "softening"),
            (("--", "reduce", "late.npy"), "late.npy"),
        ]:
            assert cause in cpu.run(*wait, *line, code=2).stderr
        slow = ("poisson", "random:99x99", "--max-cycles", 1, "-o", "u.npy")
        assert "residual" in cpu.run(*wait, "--", *slow, code=1).stderr
        assert cpu.run(*wait, "--ranks", "all", "--", *TRIVIAL).stdout == "6\n"
        assert "and 4 more" in cpu.run("wait", "Q", code=1).stderr
        assert "has a server already" in cpu.run("serve", "Q", code=2).stderr
        np.save("late.npy", [1, 2])
        assert cpu.run("retry", "Q").stdout == "5 queued\n"
        cpu.run("wait", "Q", 4, 6)
        assert "sum                  3" in cpu.run("status", "Q", 4).stdout
        cpu.run("wait", "Q", code=1)
        cpu.run("stop", "Q")
        assert process.wait() == 0
    assert (lying_in("done"), np.load("mine.npy")) == ([4, 6], [7])


def test_gaps_are_filled_but_a_wide_job_never_starves(cpu):
    with server(ranks=3) as process:
        first = submit(*ENDLESS, "-o", "first", options=["--ranks", 2])
        wait_until_begun(process, first)
        wide = submit(*ENDLESS, "-o", "wide", options=["--ranks", "all"])
        cpu.run("submit", "Q", "--wait", "--", *TRIVIAL)  # while rank 0 computes
        filler = submit(*ENDLESS, "-o", "filler")
        wait_until_begun(process, filler)
        wait_for(process, lambda: details(filler).get("progress", {}).get("step"))
        cpu.run("cancel", "Q", first)
        late, dropped = submit(*TRIVIAL), submit(*TRIVIAL)
        cpu.run("cancel", "Q", dropped)
        cpu.run("submit", "Q", "--wait", "--ranks", 4, "--", *TRIVIAL, code=2)
        assert (lying_in("queued"), lying_in("running")) == ([wide, late], [filler])
        cpu.run("cancel", "Q", filler)
        wait_until_begun(process, wide)
        assert lying_in("queued") == [late]
        cpu.run("cancel", "Q", wide)
        cpu.run("wait", "Q", late)
    assert lying_in("cancelled") == [first, wide, filler, dropped]


@pytest.mark.parametrize("ranks", [1, 2])
def test_cancel_ends_a_job_without_checkpoints(cpu, ranks):
    with server(ranks=ranks) as process:
        job = submit(
            "reduce", "random:9000000x90000", "--trace", "t.json", options=["--ranks", "all"]
        )
        for start in (1, 2):
            wait_for(process, lambda n=start: starts(job) == n)
            assert cpu.run("cancel", "Q", job).stdout == "1 cancelled\n"
            cpu.run("retry", "Q", job)
        cpu.run("cancel", "Q", job)
        cpu.run("submit", "Q", "--wait", "--ranks", "all", "--", *TRIVIAL)


def has_gone_on():
    with contextlib.suppress(FileNotFoundError):  # between its two renames
        return checkpoint_step("run/checkpoint.hdf5") > 1


@pytest.mark.parametrize("how, code", [("stop", 0), ("signal", 75), ("kill", None)])
def test_the_next_server_resumes_a_long_run(cpu, how, code):
    cpu.run(*ORBITS, "--steps", 1, "-o", "run")
    job = submit(*ENDLESS, "-o", "run", "--force", options=["--ranks", "all"])
    with server(ranks=2) as process:
        wait_until_begun(process, job)
        wait_for(process, Path("Q/marks/1.progress").exists)
        wait_for(process, has_gone_on)
        if how == "stop":
            cpu.run("stop", "Q")
        else:
            os.kill(ranks_of(process)[1], signal.SIGUSR1 if how == "signal" else signal.SIGKILL)
        assert code in (process.wait(), None)
    assert states() == {job: "running" if how == "kill" else "queued"}
    reached = max(map(checkpoint_step, Path("run").glob("checkpoint*")))
    with server(ranks=3) as process:
        wait_for(process, lambda: starts(job) == 2)
        cpu.run("cancel", "Q", job)
    record = details(job)["record"]
    assert record["checkpoints"]["resumed_step"] == reached > 1
    cpu.run(*ORBITS, "--steps", record["result"]["steps"], "-o", "alone")
    cpu.run(*ORBITS, "--steps", record["result"]["steps"], "-o", "run", "--resume")
    assert Path("run/final.hdf5").read_bytes() == Path("alone/final.hdf5").read_bytes()


def test_retry_goes_on_from_a_job_s_own_time_limit(cpu):
    job = submit(*ENDLESS, "-o", "run", "--time-limit", "0.1s")
    drain()
    first = details(job)
    assert cpu.record("wait", "Q", code=75)["stop_reason"] == "time_limit"
    cpu.run("retry", "Q")
    drain()
    assert first["state"] == details(job)["state"] == "stopped"
    assert (
        details(job)["record"]["checkpoints"]["resumed_step"] == first["record"]["result"]["steps"]
    )


def test_a_rerun_replaces_only_what_it_wrote():
    lines = [("convert", "zeros:2x2", "-o", f"{name}.npy") for name in ("before", "since", "its")]
    lines += [("pca", "random:9x3", "-o", name, "--trace", f"{name}.json") for name in "abc"]
    submit_lines(lines)
    np.save("before.npy", [7])
    drain()
    for path in [*Path("Q/failed").iterdir(), *Path("Q/done").iterdir()]:
        path.rename(f"Q/running/{path.name}")
    for name in ("since.npy", "a/mean.npy"):
        np.save(name, [7])
    Path("b.json").write_text("mine")
    drain()
    assert (lying_in("failed"), lying_in("done")) == ([1, 2, 4, 5], [3, 6])
    assert [np.load(name) for name in ("before.npy", "since.npy", "a/mean.npy")] == [7, 7, 7]
    assert Path("b.json").read_text() == "mine"


def test_a_killed_run_never_resumes_what_it_was_to_replace(cpu):
    cpu.run(*ORBITS, "--steps", 1, "-o", "run")
    slow = ("nbody", "plummer:400000", "--method", "direct", "--softening", 0.1, "--dt", 0.1)
    job = submit(*slow, "--steps", 1, "-o", "run", "--force")
    for start in (1, 2):
        with server() as process:
            wait_for(process, lambda n=start: starts(job) == n)
            time.sleep(0.5)  # into its first forces
            assert (states(), os.listdir("Q/marks")) == (
                {job: "running"},
                ["1.crashes"][: start - 1],
            )


def test_a_job_that_keeps_crashing_the_server_is_run_alone_and_then_failed():
    guilty, innocent = submit(*ENDLESS, "-o", "guilty"), submit(*ENDLESS, "-o", "innocent")
    for crash in range(5):
        with server(ranks=2) as process:
            wait_until_begun(process, innocent)
            wait_until_begun(process, guilty)
            wait_for(process, lambda n=crash: starts(guilty) > n and starts(innocent) > min(n, 1))
            assert lying_in("running") == ([guilty, innocent] if crash < 2 else [guilty])
    with server(ranks=2) as process:
        wait_for(process, lambda: starts(innocent) == 3)
    assert "went down 3 times" in details(guilty)["error"]


def test_a_card_error_ends_the_server_only_if_it_lasts(lazy):
    heavy = ("heat", "random:9x9", "--steps", 99, "--device", "gpu", "-o")
    submit_lines([(*heavy, "first"), (*TRIVIAL, "--device", "gpu")])
    drain(lazy, env={"LAZY_FAIL_AT": 5, "LAZY_FAIL_RANK": 0})
    assert states() == {1: "failed", 2: "done"}
    submit_lines([("--ranks", 2, "--", *heavy, "second"), TRIVIAL])
    poison = {"LAZY_FAIL_AT": 5, "LAZY_FAIL_RANK": 1, "LAZY_POISON": 1}
    assert "fell off the bus" in drain(lazy, ranks=2, env=poison, code=75).stderr
    assert lying_in("queued") == [3, 4]
    drain(lazy, ranks=2)
    assert lying_in("done") == [2, 3, 4]


@pytest.mark.gpu
def test_a_kernel_s_fault_ends_the_server_and_the_next_does_its_job(gpu):
    job = ("heat", "random:37x45", "--steps", 20, "--device", "gpu", "-o")
    gpu.run(*job, "alone")
    submit(*job, "before")
    Path("poison").mkdir()
    with contextlib.chdir("poison"):
        gpu.run("submit", "../Q", "--", *job, "../hit")
    submit(*job, "after")
    # Away from any MPS daemon, whose other clients the fault would end too.
    fault = {"LD_PRELOAD": BUILD / "libpoisoned_card.so", "CUDA_MPS_PIPE_DIRECTORY": "no-mps"}
    assert "CUDA error" in drain(gpu, env=fault, code=75).stderr
    assert states() == {1: "done", 2: "queued", 3: "queued"}
    drain(gpu)
    for name in ("before", "hit", "after"):
        assert_same_results(name, "alone")


def test_many_clients_and_kills(kernels):
    """DISTCOMPUTE_KILLS=20 makes it 1,000 jobs."""
    kills, chance = int(os.environ.get("DISTCOMPUTE_KILLS", 3)), random.Random(8)
    run_alone(kernels)
    Path("void").touch()
    plans = [(n, chance.randrange(len(KINDS) + 1), chance.randint(1, 3)) for n in range(50 * kills)]

    def client(own):
        for number, kind, ranks in own:
            line, extension = KINDS[kind] if kind < len(KINDS) else (("transpose", "void"), ".npy")
            line = (*line, "--device", kernels.backend, "-o", f"{number}{extension}")
            yield submit(*line, options=["--ranks", ranks]), number

    with ThreadPoolExecutor(8) as pool:
        clients = [pool.submit(list, client(plans[first::8])) for first in range(8)]
        for _ in range(kills):
            with server(kernels, ranks=3) as process:
                goal = len(lying_in("done")) + chance.randint(1, 25)
                wait_for(process, lambda n=goal: len(lying_in("done")) >= n and lying_in("running"))
                os.kill(chance.choice([process.pid, *ranks_of(process)]), signal.SIGKILL)
    drain(kernels, ranks=3)
    accepted = dict(pair for client in clients for pair in client.result())
    assert sorted(lying_in("done") + lying_in("failed")) == list(range(1, len(plans) + 1))
    assert lying_in("queued") == lying_in("running") == []
    assert lying_in("failed") == sorted(j for j, n in accepted.items() if plans[n][1] == len(KINDS))
    for number, kind, _ in plans:
        if kind < len(KINDS):
            assert_same_output(f"{number}{KINDS[kind][1]}", f"alone{kind}{KINDS[kind][1]}")


def test_descriptors_threads_and_communicators_stay_flat(cpu, lazy):
    def held(process, count):
        place = ("--device", "gpu", "--force", "-o")
        kinds = [(*line, *place, f"{n}{e}") for n, (line, e) in enumerate(KINDS * count)]
        submit_lines(("--ranks", 1 + n // len(KINDS) % 2, "--", *k) for n, k in enumerate(kinds))
        cpu.run("wait", "Q")
        cpu.run("submit", "Q", "--wait", "--ranks", "all", "--", *TRIVIAL)
        rank = ranks_of(process)[0]
        folders = (f"/proc/{rank}/fd", f"/proc/{rank}/task", "communicators")
        return np.array([len(os.listdir(folder)) for folder in folders])

    os.mkdir("communicators")
    counter = (
        "env",
        f"LD_PRELOAD={BUILD / 'libcounted_communicators.so'}",
        f"COMMUNICATORS={Path.cwd() / 'communicators'}",
    )
    with server(lazy, ranks=2, wrapper=counter) as process:
        before = held(process, 2)
        assert before.all()
        assert (held(process, 10) <= before + 6).all()  # a few may be in use just now


def test_a_queue_that_is_removed_ends_its_server():
    with server(ranks=2) as process:
        os.remove("Q/server.json")
        assert process.wait() == 1
        assert "has been removed" in process.stderr.read()


def test_python_s_futures(cpu):
    with server(ranks=2):
        script(
            cpu,
            """
            from concurrent.futures import as_completed, wait
            queue = distcompute.Queue("Q")
            endless = queue.submit("reduce", "random:9000000x90000", name="--long")
            jobs = {queue.submit("reduce", f"zeros:{n}x3"): 3 * n for n in range(1, 9)}
            for job in as_completed(jobs, timeout=60):
                assert job.result()["result"]["count"] == jobs[job]
            assert not job.cancel() and not endless.done() and endless.cancel()
            assert wait([endless], timeout=60).done == {endless}
            assert queue.job(job.id).result(0) == job.result()
            assert queue.submit("reduce", "zeros:1x1", ranks="all").result(60)["ranks"] == 2
            with raises(distcompute.RefusedError, "needs -o"):
                queue.submit("transpose", "a.npy")
            open("a.npy", "w").close()
            with raises(distcompute.RefusedError, "a.npy is empty"):
                queue.submit("reduce", "a.npy").result(60)
            with raises(distcompute.RefusedError, "no job '99'"):
                queue.job(99).result(60)
            run = ("heat", "zeros:9x9", "--steps", 10**9, "--time-limit", "0.1s", "-o", "run")
            with raises(distcompute.StoppedError, "checkpoint"):
                queue.submit(*run).result(60)
            """,
        )
