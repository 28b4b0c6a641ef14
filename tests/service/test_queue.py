"""A queue's clients and its folder."""

import csv
import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from support.program import FIXTURES
from support.runs import wait_for
from support.service import ORBITS, TRIVIAL, details, drain, lying_in, states, submit, submit_lines


def test_submit_makes_a_private_queue_and_needs_no_server(cpu):
    assert [submit(*TRIVIAL), submit(*TRIVIAL, options=["--name", "b", "--ranks", "ALL"])] == [1, 2]
    assert os.stat("Q").st_mode & 0o777 == 0o700
    assert states() == {1: "queued", 2: "queued"}
    assert (details(2)["name"], details(2)["ranks"]) == ("b", "all")
    assert "2 queued\nno server is alive" in cpu.run("status", "Q").stdout
    assert "no server is alive" in cpu.run("wait", "Q", "--patience", "10ms", code=75).stderr
    late = cpu.run("submit", "Q", "--wait", "--patience", "10ms", "--", *TRIVIAL, code=75)
    assert (late.stdout, "no server is alive" in late.stderr) == ("3\n", True)
    assert "no server is alive" in cpu.run("stop", "Q").stderr
    drain()
    assert cpu.run("wait", "Q").stdout == "3 done\n"


@pytest.mark.parametrize(
    "line, cause",
    [
        (("--", "reduce", "a.npy", "--axes", 0), "did you mean --axis"),
        (("--", "matmul", "a.npy", "b.npy"), "matmul needs -o"),
        (("--", "serve", "Q"), "run 'serve' by itself"),
        (("--", "devices"), "run 'devices' by itself"),
        (("--", "--json"), "run '--json' by itself"),
        (("--", *TRIVIAL, "--help"), "run '--help' by itself"),
        (("--", *ORBITS, "--steps", 1, "-o", "r", "--force", "--resume"), "only one of"),
        (("--", *TRIVIAL, *["--quiet"] * 5000), "may have 4096 arguments"),
        (("--ranks", 0, "--", *TRIVIAL), "--ranks must be"),
        (("--patience", 1, "--", *TRIVIAL), "without --wait"),
        (("--from", "missing.txt"), "missing.txt"),
        (("--from", "x", "--", *TRIVIAL), "either --from"),
        ((), "needs a command after --"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_submit_refuses_at_once(cpu, line, cause):
    assert cause in cpu.refusal("submit", "Q", *line)


def test_other_refusals(cpu):
    assert "cannot open the queue Q" in cpu.refusal("status", "Q")
    Path("mine").mkdir()
    Path("mine/thesis.tex").touch()
    assert "not a queue" in cpu.refusal("submit", "mine", "--", *TRIVIAL)
    submit(*TRIVIAL)
    for command in ("status", "wait", "cancel", "retry"):
        assert "no job '7'" in cpu.refusal(command, "Q", 1, 7)
    assert "job 1 is queued" in cpu.refusal("retry", "Q", 1)
    assert "needs no launcher" in cpu.refusal("status", "Q", ranks=2)
    for folder, mode in (("Q", 0o770), ("Q/queued", 0o707)):
        os.chmod(folder, mode)
        assert f"other users can write in {folder};" in cpu.refusal("serve", "Q")
        os.chmod(folder, 0o700)
    Path("Q/format").write_text("distcompute queue 2\n")
    assert "use a newer distcompute" in cpu.refusal("serve", "Q")


def test_an_output_belongs_to_one_waiting_job(cpu):
    Path("real").mkdir()
    Path("link").symlink_to("real")
    convert = ("submit", "Q", "--", "convert", "zeros:2x2", "--force", "-o")
    cpu.run(*convert, "real/a.npy")
    for name in ("real/a.npy", "./link//a.npy", Path("real/x/../a.npy").absolute()):
        assert "job 1, which is queued, also writes" in cpu.refusal(*convert, name)
    cpu.run("cancel", "Q", 1)
    with ThreadPoolExecutor(8) as pool:
        racers = pool.map(lambda _: cpu.run(*convert, "real/a.npy", code=None), range(8))
    assert sorted(done.returncode for done in racers) == [0] + [2] * 7
    assert "job 2, which is queued, also writes" in cpu.refusal("retry", "Q", 1)
    traced = ("submit", "Q", "--", *TRIVIAL, "--trace", "real/trace.json")
    cpu.run(*traced)
    assert "job 3, which is queued, also writes" in cpu.refusal(*traced)
    cpu.run("cancel", "Q", 3)
    cpu.run(*traced)
    assert "job 4, which is queued, also writes" in cpu.refusal("retry", "Q", 3)


def test_arguments_arrive_unchanged(cpu):
    names = ["a b", 'it\'s "x"', "two\nlines", "$(touch injected)", "é\\", os.fsdecode(b"\xff\x1b")]
    folder = Path(os.fsdecode(b"odd \xfe"))
    folder.mkdir()
    os.chdir(folder)
    for name in names:
        submit("convert", "zeros:1x2", "-o", f"{name}.npy", options=["--name", name])
    os.chdir("..")
    cpu.run("serve", folder / "Q", "--idle-exit", "1ms")
    assert sorted(os.listdir(folder)) == sorted(["Q", *(f"{name}.npy" for name in names)])
    shown = cpu.run("status", folder / "Q").stdout
    assert "\x1b" not in shown and shown.count("\n") == len(names) + 3


@pytest.mark.parametrize("start, end", [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_a_file_of_jobs(cpu, start, end):
    lines = [
        "# a sweep",
        "",
        "  reduce\tzeros:2x2  # the first",
        r"""./distcompute convert zeros:2x2 -o 'a b'"\"$x\c"\ #.npy""",
        "--ranks 3 --name 'the last' -- reduce 'a b'",
    ]
    Path("a b").touch()
    Path("jobs.txt").write_bytes((start + end.join(lines)).encode())
    assert cpu.run("submit", "Q", "--name", "n", "--from", "jobs.txt").stdout == "1\n2\n3\n"
    assert [(j["name"], j["ranks"], j["arguments"]) for j in map(details, (1, 2, 3))] == [
        ("n", 1, ["reduce", "zeros:2x2"]),
        ("n", 1, ["convert", "zeros:2x2", "-o", 'a b"$x\\c #.npy']),
        ("the last", 3, ["reduce", "a b"]),
    ]


@pytest.mark.parametrize(
    "second, cause",
    [
        ("reduce 'a", "line 2: a quote"),
        ("reduce a \\", "line 2: a quote or a backslash"),
        ("redcue a", "line 2: unknown command"),
        ("convert zeros:1x1 -o ./a.npy", "line 2: line 1 also writes"),
        ("reduce zeros:1x1 --trace a.npy", "line 2: line 1 also writes"),
        ("--wait -- reduce a", "line 2: only --ranks and --name"),
    ],
)
def test_one_bad_line_keeps_all_out(cpu, second, cause):
    Path("jobs.txt").write_text(f"convert zeros:2x2 -o a.npy\n{second}\n")
    assert cause in cpu.refusal("submit", "Q", "--from", "jobs.txt")


def test_a_signal_leaves_all_jobs_or_none_and_their_ids_come_at_once(cpu):
    with subprocess.Popen(
        cpu.command(["submit", "Q", "--from", "-", "--wait"]),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        process.stdin.write("distcompute reduce zeros:2x2\n" * 1500)
        process.stdin.close()
        wait_for(process, Path("Q/queued/1").exists)
        process.terminate()
        assert list(map(int, process.stdout)) == lying_in("queued") == list(range(1, 1501))


def test_a_full_disk_gives_no_id(cpu):
    submit(*TRIVIAL)
    done = cpu.run("submit", "Q", "--", *TRIVIAL, wrapper=("prlimit", "--fsize=20"), code=1)
    assert (done.stdout, "cannot write Q/drafts/2" in done.stderr) == ("", True)
    assert (states(), os.listdir("Q/drafts")) == ({1: "queued"}, [])


def test_damaged_jobs_are_set_aside(cpu):
    submit_lines([TRIVIAL] * 9)
    text = Path("Q/queued/1").read_text()
    damage = {
        1: (text[:40], "half written"),
        2: ("", "half written"),
        3: (text.replace('"schema": 1', '"schema": 3'), "use a newer"),
        4: (text.replace('"reduce"', "[0]"), 'no valid "arguments"'),
        5: (text.replace('"ranks": 1', '"ranks": -1'), 'no valid "ranks"'),
        6: (text.replace('"reduce", "zeros:2x2"', '"stop", "Q"'), "run 'stop' by itself"),
        7: (text.replace('"folder": "', '"folder": "/gone'), "cannot enter its folder"),
        8: (" " * 2**21 + text, "which is the limit"),
    }
    for job, (content, _) in damage.items():
        Path(f"Q/queued/{job}").write_text(content)
    Path("Q/queued/notes.txt").write_text("mine")
    drain()
    assert (lying_in("failed"), lying_in("done")) == (list(damage), [9])
    assert [job for job, (_, cause) in damage.items() if cause not in details(job)["error"]] == []
    assert Path("Q/damaged/notes.txt").read_text() == "mine"
    assert "no id" in Path("Q/damaged/notes.txt.reason").read_text()
    assert cpu.run("retry", "Q").stdout == "2 queued\n"


def test_a_report_has_a_row_for_each_job(cpu):
    for seed in (1, 2):
        submit("reduce", "random:9x9", "--seed", seed, options=["--name", f"={seed}+1"])
    Path("missing.npy").touch()
    submit("reduce", "missing.npy")
    os.remove("missing.npy")
    drain()
    submit(*TRIVIAL)
    cpu.run("report", "Q", "-o", "results.csv")
    with open("results.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["job.state"] for row in rows] == ["done", "done", "failed", "queued"]
    assert (rows[1]["job.name"], rows[1]["options.seed"]) == ("'=2+1", "2")
    assert float(rows[1]["result.sum"]) == cpu.result("reduce", "random:9x9", "--seed", 2)["sum"]
    assert "missing.npy" in rows[2]["error"]
    assert cpu.result("report", "Q", "-o", "page.html")["records"] == 3


def test_a_queue_of_version_1(cpu):
    """It has a job in each state that matters."""
    shutil.copytree(FIXTURES / "queue-v1", "Q")
    for path in [Path("Q"), *Path("Q").rglob("*")]:
        path.chmod(0o700)
        if path.parent.name in ("queued", "running"):
            path.write_text(path.read_text().replace('"/project', json.dumps(os.getcwd())[:-1]))
    assert states() == {1: "done", 2: "failed", 3: "running", 4: "queued"}
    assert details(1)["record"]["result"]["count"] == 4
    assert submit(*TRIVIAL) == 5
    drain()
    assert lying_in("done") == [1, 3, 4, 5]
    assert np.load("a.npy").shape == (2, 3)
    assert os.path.exists(b"\xff.npy")
