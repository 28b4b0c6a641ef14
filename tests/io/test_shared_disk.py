"""What a file system that several hosts share does to drafts and to --record."""

import fcntl
import json
import os
import subprocess
import time
from pathlib import Path

import pytest

from support.program import BUILD

STALE = ("env", f"LD_PRELOAD={BUILD / 'libstale_names.so'}")
SUM = ("reduce", "random:5x3")


def results(folder):
    return {
        path.name: path.read_bytes()
        for path in Path(folder).iterdir()
        if path.suffix in (".hdf5", ".npy", ".csv")
    }


@pytest.mark.parametrize(
    "ranks, line",
    [
        (2, "nbody plummer:301 --softening 0.05 --dt 0.01 --steps 4 --snapshot-every 0.02"),
        (3, "heat random:37x41 --dt 0.1 --steps 4 --snapshot-every 0.2"),
        (8, "pca random:203x7"),
    ],
)
def test_a_cached_name_never_leads_to_an_earlier_draft(cpu, ranks, line):
    cpu.run(*line.split(), "-o", "local", ranks=ranks)
    cpu.run(*line.split(), "-o", "shared", ranks=ranks, wrapper=STALE)
    assert len(results("local")) > 3
    assert results("shared") == results("local")


def test_a_rank_that_opens_another_file_is_found_out(cpu):
    Path("other").write_text("a user's file")
    line = ("transpose", "random:40x30", "-o", "t.npy")
    done = cpu.run(*line, ranks=3, wrapper=STALE, env={"STALE_FILE": "other"}, code=1)
    assert "the ranks do not see the same file" in done.stderr
    assert os.listdir() == ["other"]
    assert Path("other").read_text() == "a user's file"


def test_a_record_waits_for_the_lock_on_its_file(cpu):
    with open("log.jsonl", "a") as log:
        fcntl.lockf(log, fcntl.LOCK_EX)
        line = cpu.command(["transpose", "random:4x3", "-o", "t.npy", "--record", "log.jsonl"])
        job = subprocess.Popen(line, env=cpu.environment())
        while not Path("t.npy").exists() and job.poll() is None:
            time.sleep(0.01)
        time.sleep(0.3)
        log.write('{"command": "first"}\n')
    assert job.wait(60) == 0
    lines = Path("log.jsonl").read_text().splitlines()
    assert [json.loads(line)["command"] for line in lines] == ["first", "transpose"]


def test_a_pipe_without_a_reader_is_refused(cpu):
    os.mkfifo("pipe")
    done = cpu.run(*SUM, "--record", "pipe", wrapper=("timeout", "20"), code=2)
    assert "nothing reads it" in done.stderr


def test_a_pipe_that_waits_gets_the_record(cpu):
    os.mkfifo("pipe")
    with subprocess.Popen(["timeout", "20", "cat", "pipe"], stdout=subprocess.PIPE) as reader:
        while (done := cpu.run(*SUM, "--record", "pipe", code=None)).returncode == 2:
            assert reader.poll() is None
        assert done.returncode == 0
        assert json.loads(reader.stdout.read())["result"]["count"] == 15


def test_a_reader_that_leaves_does_not_kill_the_job(cpu):
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    line = ["heat", "random:8x8", "--steps", "1e9", "-o", "run", "--record", "pipe"]
    job = subprocess.Popen(cpu.command(line), env=cpu.environment(), stderr=subprocess.PIPE)
    while not Path("run/checkpoint.hdf5").exists() and job.poll() is None:
        time.sleep(0.01)
    os.close(reader)
    Path("run/stop").touch()
    job.communicate(timeout=60)
    assert job.returncode == 75
