"""Jobs that share files, or name each other, run in the order in which they were submitted."""

import json
import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from support.callers import script
from support.program import FIXTURES
from support.service import (
    ENDLESS,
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

HEAT = "heat zeros:4x4 --steps 1"


def predecessors():
    return [details(job).get("after", []) for job in states()]


def test_a_pipeline_gives_what_its_commands_give_one_by_one(cpu):
    lines = [
        "heat random:200x200 --steps 2000 -o run",
        "add run/final.npy a.npy -o sum.npy --force",
        "transpose sum.npy -o a.npy --force",
        "add a.npy 1 -o part-2.npy",
        "add sum.npy 2 -o part-1.npy --force",
        "convert part-*.npy -o sum.npy --force",
    ]
    for folder in ("alone", "queued"):
        os.mkdir(folder)
        for name in ("a", "sum", "part-1"):
            np.save(f"{folder}/{name}.npy", np.full((200, 200), 7.0))
    os.chdir("alone")
    for line in lines:
        cpu.run(*line.split())
    os.chdir("../queued")
    submit_lines(line.split() for line in lines[:3])
    for line in lines[3:]:
        submit(*line.split())
    drain(ranks=3)
    assert set(states().values()) == {"done"}
    for name in ("a.npy", "sum.npy"):
        np.testing.assert_array_equal(np.load(name), np.load(f"../alone/{name}"))


@pytest.mark.parametrize(
    "first, second, ordered",
    [
        ("convert zeros:4x4 -o real/a.npy", "reduce link/../real//a.npy", True),
        ("convert zeros:4x4 -o real/a.npy", "reduce to-a.npy", True),
        ("convert zeros:4x4 -o real/a.npy", "reduce link/[ab].npy", True),
        ("convert zeros:4x4 -o real/b.npy --force", "reduce to-?.npy", True),
        ("convert zeros:4x4 -o real/a.npy", "reduce real/b*", False),
        ("convert zeros:4x4 -o real/a.npy", "reduce real/b.npy", False),
        ("convert zeros:4x4 -o a.npy", "reduce */b.npy", False),
        ("convert zeros:4x4 -o a[1].npy", "reduce a[1].npy", True),
        ("convert zeros:4x4 -o a.h5", "reduce a.h5:data", True),
        ("convert zeros:4x4 -o a.npy", f"{HEAT} --source a.npy -o run", True),
        ("convert plummer:9 -o snap.1.hdf5", "forces snap", True),
        (f"{HEAT} -o run", "reduce run/final.hdf5:/data", True),
        (f"{HEAT} -o run", "reduce r*/snapshot_*.hdf5:/data", True),
        (f"{HEAT} -o run", "convert zeros:4x4 -o run/more.npy", True),
        (f"{HEAT} -o run", f"{HEAT} -o run/ --resume", True),
        (f"{HEAT} -o run", f"{HEAT} -o run2", False),
        (f"{HEAT} -o new/run", "convert zeros:4x4 -o new/a.npy", False),
        ("pca random:9x3 -o model", "project model random:9x3 -o p.npy", True),
        ("project real real/b.npy --drop-missing -o p.npy", "reduce p.rows.npy", True),
        ("reduce real/b.npy", "convert zeros:4x4 -o link/b.npy --force", True),
        ("reduce real/b.npy", f"{HEAT} -o real --force", True),
        ("reduce real/*.npy", "convert zeros:4x4 -o real/c.npy", True),
        ("reduce real/b.npy", "add real/b.npy 1 -o c.npy", False),
        ("convert zeros:4x4 -o real/b.npy --force --dry-run", "reduce real/b.npy", False),
    ],
)
def test_which_jobs_wait(first, second, ordered):
    os.makedirs("odd [1]*/real")
    os.chdir("odd [1]*")
    Path("link").symlink_to("real")
    Path("to-a.npy").symlink_to("real/a.npy")
    Path("to-b.npy").symlink_to("real/b.npy")
    if "to-?" in second:
        os.remove("to-a.npy")
    Path("real/b.npy").touch()
    Path("snap.0.hdf5").touch()
    submit(*first.split())
    submit(*second.split())
    assert predecessors() == [[], [1] if ordered else []]


def test_a_long_queue_is_ordered_through_its_cache():
    submit_lines(("convert", "zeros:1x1", "-o", f"{n}.npy") for n in range(1, 41))
    for damage in (None, None, b"1 w 9999 /x\n", None):
        if damage:
            Path("Q/.uses-1").write_bytes(damage)
        assert details(submit("reduce", "3?.npy"))["after"] == list(range(30, 40))
    assert details(submit("convert", "zeros:1x1", "-o", "3x.npy"))["after"] == [41, 42, 43, 44]


@pytest.mark.parametrize(
    "line, cause",
    [
        ("-- reduce gone.npy", "gone.npy (No such file or directory), and no earlier job writes"),
        ("-- reduce gone.h5:/data", "gone.h5 (No such file"),
        ("-- reduce gone-*.npy", "no file matches"),
        (f"-- {HEAT} --conductivity k.npy -o run", "k.npy (No such file"),
        ("-- convert zeros:1x1 -o old/a.npy", "a.npy exists; choose another name, or add --force"),
        (f"-- {HEAT} -o old", "old exists and is not empty"),
        (f"-- {HEAT} -o old/a.npy --force", "is not a folder"),
        ("-- reduce zeros:1x1 --trace old/a.npy", "a.npy exists"),
        ("-- convert zeros:1x1 -o new/a.npy", "there is no folder"),
        ("-- transpose old/a.npy -o old/../old/a.npy --force", "input"),
        ("--after 9 -- reduce zeros:1x1", "no job 9"),
        ("--after 1,x -- reduce zeros:1x1", "--after needs the ids of jobs"),
    ],
)
def test_a_line_that_can_only_fail_is_refused(cpu, line, cause):
    os.mkdir("old")
    np.save("old/a.npy", [7])
    assert cause in cpu.refusal("submit", "Q", *line.split())
    submit("convert", "zeros:1x1", "-o", "other.npy")
    assert cause in cpu.refusal("submit", "Q", *line.split())


def test_a_later_line_does_not_make_an_input(cpu):
    Path("jobs.txt").write_text("reduce zeros:1x1\nreduce a.npy\nconvert zeros:1x1 -o a.npy\n")
    assert "jobs.txt, line 2: cannot read" in cpu.refusal("submit", "Q", "--from", "jobs.txt")


def test_a_failure_goes_down_the_chain_and_a_retry_mends_it(cpu):
    Path("in.npy").touch()
    np.save("a.npy", [7])
    submit("add", "in.npy", 1, "-o", "a.npy", "--force")
    submit("add", "a.npy", 1, "-o", "b.npy")
    Path("jobs.txt").write_text("--after 2 -- reduce zeros:1x1\nreduce zeros:1x1\n")
    cpu.run("submit", "Q", "--from", "jobs.txt")
    assert "after job 2" in cpu.run("status", "Q").stdout
    drain(ranks=2)
    assert (lying_in("failed"), lying_in("done")) == ([1, 2, 3], [4])
    assert [f"after job {job - 1}, which failed" in details(job)["error"] for job in (2, 3)] == [
        1,
        1,
    ]
    assert "add a.npy 1, on 1 rank: failed" in cpu.run("report", "Q").stdout
    assert "older than job 1" in cpu.refusal("submit", "Q", "--", "reduce", "a.npy")
    late = cpu.run("submit", "Q", "--", "reduce", "[bi]*.npy")
    assert "job 2 was to write" in late.stderr
    cpu.run("cancel", "Q", late.stdout.strip())
    np.save("in.npy", [1])
    cpu.run("retry", "Q", 3, 2, 1)
    drain(ranks=2)
    assert (lying_in("done"), np.load("b.npy")) == ([1, 2, 3, 4], [3])


def test_a_retry_does_not_run_beside_a_job_that_came_since(cpu):
    np.save("a.npy", [7])
    cpu.run("cancel", "Q", submit("convert", "zeros:1x1", "-o", "a.npy", "--force"))
    submit("reduce", "a.npy")
    assert "job 2, which is queued, also reads" in cpu.refusal("retry", "Q", 1)


def test_the_order_outlasts_a_server_and_a_cancelled_job_fails_the_next(cpu):
    first = submit(*ENDLESS, "-o", "run")
    waiting = [submit("forces", "run/final.hdf5"), submit(*TRIVIAL, options=["--after", first])]
    for last in (False, True):
        with server(ranks=2) as process:
            wait_until_begun(process, first)
            cpu.run("submit", "Q", "--wait", "--", *TRIVIAL)
            assert lying_in("queued") == waiting
            if last:
                cpu.run("cancel", "Q", first)
                said = cpu.run("wait", "Q", *waiting, code=1).stderr
    assert "after job 1, which was cancelled" in said
    assert lying_in("failed") == waiting


def test_a_job_s_file_of_schema_2():
    submit_lines([TRIVIAL] * 2)
    shutil.copy(FIXTURES / "job_v2.json", "Q/queued/2")
    path = Path("Q/queued/2")
    path.write_text(path.read_text().replace('"/project', json.dumps(os.getcwd())[:-1]))
    np.save("a.npy", [[1, 2]])
    assert predecessors() == [[], [1]]
    assert details(submit("reduce", "b.h5"))["after"] == [2]
    drain()
    with h5py.File("b.h5") as file:
        assert file["data"][:].tolist() == [[1], [2]]


def test_python_s_after(cpu):
    script(
        cpu,
        """
        queue = distcompute.Queue("Q")
        first, second = (queue.submit("reduce", "zeros:1x1") for _ in range(2))
        queue.submit("reduce", "zeros:1x1", after=first)
        queue.submit("reduce", "zeros:1x1", after=[second, 3] * 20)
        with raises(ValueError, "another queue"):
            distcompute.Queue("other").submit("reduce", "zeros:1x1", after=first)
        """,
    )
    assert predecessors() == [[], [], [1], [2, 3]]
