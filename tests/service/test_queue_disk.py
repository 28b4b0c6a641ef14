"""A queue on a disk that is shared, faulty or full. faults/queue_disk.c lists the faults."""

import contextlib
import json
import os
import select
import threading
import time
from pathlib import Path

import pytest

from support.program import BUILD
from support.runs import running, wait_for
from support.service import (
    ENDLESS,
    TRIVIAL,
    details,
    drain,
    lying_in,
    server,
    submit,
    submit_lines,
    wait_until_begun,
)


def faulty(faults):
    library = BUILD / "libqueue_disk.so"
    return ("env", f"LD_PRELOAD={library}", f"QUEUE_DISK={faults}", f"QUEUE_FULL={Path.cwd()}/full")


@pytest.mark.parametrize("fault", ["lookups", "messages", "renames", "outage"])
def test_server_and_clients_bear(cpu, fault):
    def client(*arguments):
        return cpu.run(*arguments, wrapper=("timeout", "30", *faulty(fault))).stdout

    Path("lines.txt").write_text("--ranks 2 -- reduce zeros:2x2\nreduce zeros:2x2\n" * 10)
    assert client("submit", "Q", "--from", "lines.txt").split() == [str(n + 1) for n in range(20)]
    with server(ranks=2, wrapper=faulty(fault)) as process:
        assert client("wait", "Q", *range(1, 21)) == "20 done\n"
        job = submit(*ENDLESS, "-o", "run")
        wait_until_begun(process, job)
        assert client("cancel", "Q", job) == "1 cancelled\n"
        assert client("retry", "Q", job) == "1 queued\n"
        assert client("cancel", "Q", job) == "1 cancelled\n"
        client("stop", "Q")
        assert process.wait() == 0
    assert (lying_in("done"), os.listdir("Q/drafts")) == (list(range(1, 21)), [])


@contextlib.contextmanager
def server_elsewhere(clock_ahead):
    """Its locks do not reach this host. Without a clock of its own, the disk's stamps its file."""
    path, ended = Path("Q/server.json"), threading.Event()
    path.write_text(json.dumps({"host": "another-host", "process": 1, "ranks": 4}))

    def beat():
        os.utime(path, (time.time() + clock_ahead,) * 2 if clock_ahead else None)

    def live():
        while not ended.wait(0.1):
            beat()

    beat()
    thread = threading.Thread(target=live)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


@pytest.mark.parametrize("fault, clock_ahead", [("clock", 0), ("", -3600), ("", 3600)])
def test_a_server_on_another_host_is_alive_whatever_the_clocks_say(cpu, fault, clock_ahead):
    submit(*TRIVIAL)
    with server_elsewhere(clock_ahead):
        assert cpu.result("status", "Q", wrapper=faulty(fault))["server"]["ranks"] == 4
        second = cpu.run("serve", "Q", "--idle-exit", "1ms", wrapper=faulty(fault), code=2)
    assert "has a server on another-host" in second.stderr
    assert lying_in("queued") == [1]


def test_a_server_that_died_on_another_host_is_replaced(cpu):
    submit(*TRIVIAL)
    with server_elsewhere(-3600):
        pass
    with running(cpu, "status", "Q") as status:
        assert "no server is alive" in status.communicate()[0]
    cpu.run("serve", "Q", "--idle-exit", "1ms")
    assert lying_in("done") == [1]


def has_paused(process):
    ready = select.select([process.stderr], [], [], 20)[0]
    return ready and "is full, so no job starts" in process.stderr.readline()


def test_a_full_disk_pauses_the_server(cpu):
    """The first job ends while the disk is full, and the others would start."""
    jobs = submit_lines([(*ENDLESS, "-o", "run", "--time-limit", "0.7s"), *[TRIVIAL] * 5])
    with running(cpu, "serve", "Q", "--idle-exit", "1ms", wrapper=faulty("full")) as process:
        wait_until_begun(process, 1)
        Path("full").touch()
        wait_for(process, Path("run/record.json").exists)
        time.sleep(0.5)
        assert process.poll() is None
        assert (lying_in("running"), lying_in("queued")) == ([1], jobs[1:])
        assert "is full" in cpu.run("status", "Q", wrapper=faulty("full")).stderr
        os.remove("full")
        assert process.wait() == 0
    assert (lying_in("stopped"), lying_in("done")) == ([1], jobs[1:])
    assert details(1)["record"]["stop_reason"] == "time_limit"


def test_a_job_that_fails_on_a_full_disk_gets_another_try():
    job = submit(*ENDLESS, "-o", "run")
    with server(wrapper=faulty("full")) as process:
        wait_until_begun(process, job)
        Path("full").touch()
        os.rename("run", "gone")
        assert has_paused(process)
        os.remove("full")
        wait_for(process, lambda: lying_in("failed") or Path("run/checkpoint.hdf5").exists())
        assert lying_in("running") == [job]


@pytest.mark.parametrize("ending", ["room", "signal"])
def test_no_job_starts_on_a_full_disk(cpu, ending):
    with server(wrapper=faulty("full")) as process:
        Path("full").touch()
        jobs = submit_lines([TRIVIAL, ("--ranks", 9, "--", *TRIVIAL), TRIVIAL])
        assert has_paused(process)
        assert lying_in("queued") == jobs
        if ending == "signal":
            process.terminate()
            assert (process.wait(), lying_in("queued")) == (75, jobs)
            return
        os.remove("full")
        cpu.run("wait", "Q", 1, 3)
        assert "it wants 9 ranks" in details(2)["error"]


def test_a_pipe_for_records_does_not_hang_the_server(cpu):
    job = submit(*TRIVIAL, "--record", "pipe")
    os.mkfifo("pipe")
    submit(*TRIVIAL)
    drain(wrapper=("timeout", "-s", "KILL", "20"))
    assert (lying_in("failed"), lying_in("done")) == ([1], [2])
    assert "pipe" in details(job)["error"]
