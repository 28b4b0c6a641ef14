"""What a job says on standard error is also in its record, and in all that shows records."""

import csv
import html
import json
from pathlib import Path

import numpy as np
import pytest

from support.callers import script
from support.runs import wait_for
from support.service import TRIVIAL, details, drain, server, submit

NAME = '=<b>"a",.npy'
WARNING = f"{NAME} has integers beyond 2^53, which were rounded"


@pytest.fixture
def line():
    np.save(NAME, [2**53 + 1])
    return ("add", NAME, 1, "--device", "auto", "-o")


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_record_has_what_was_said(cpu, line, ranks):
    done = cpu.run(*line, "1.npy", "--json", ranks=ranks)
    record = json.loads(done.stdout)
    assert WARNING in record["warnings"] and record["notes"]
    said = [text.removeprefix("distcompute: ") for text in done.stderr.splitlines()]
    assert sorted(said) == sorted(
        [*record["notes"], *(f"warning: {w}" for w in record["warnings"])]
    )
    quiet = cpu.record(*line, "1.npy", "--force", "--quiet", ranks=ranks)
    assert (quiet["warnings"], quiet["notes"]) == (record["warnings"], record["notes"])


def test_status_wait_and_reports(cpu, line):
    submit(*TRIVIAL)
    for name in ("2.npy", "3.npy"):
        submit(*line, name)
    drain()
    notes = details(2)["record"]["notes"]
    for command in ("status", "wait"):
        jobs = cpu.result(command, "Q")["jobs"]
        assert [job["warnings"] for job in jobs] == [[], [WARNING], [WARNING]]
        assert jobs[1]["notes"] == notes != []
    assert cpu.run("status", "Q").stdout.count(f"warning: {WARNING}\n") == 2
    summary = f"job 2, and 1 more: {WARNING}"
    assert cpu.run("wait", "Q").stderr == f"distcompute: warning: {summary}\n"
    assert f"job 2: {notes[0]}" in cpu.run("wait", "Q", 2).stderr
    assert summary in cpu.run("report", "Q", "-o", "page.html").stdout
    page = Path("page.html").read_text()
    assert "<b>" not in page and summary in html.unescape(page) and notes[0] in html.unescape(page)
    cpu.run("report", "Q", "-o", "sheet.csv")
    with open("sheet.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["warnings"] for row in rows] == ["", f"'{WARNING}", f"'{WARNING}"]
    assert rows[1]["notes"].splitlines() == notes


def test_status_shows_the_warnings_of_a_job_that_runs(cpu):
    Path("dust.txt").write_text("0 0 0 0 0 0 0\n0 1 0 0 0 0 0\n")
    submit("nbody", "dust.txt", "--softening", 0, "--dt", 1, "--steps", 10**7, "-o", "run")
    with server() as process:
        wait_for(process, Path("Q/marks/1.progress").exists)
        assert "warning: no body has mass" in cpu.run("status", "Q").stdout


def test_python_s_futures_warn_once(cpu, line):
    submit(*line, "1.npy")
    drain()
    script(
        cpu,
        f"""
        import warnings
        job = distcompute.Queue("Q").job(1)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            assert job.result(60)["warnings"] == job.warnings == [{WARNING!r}]
            assert job.result()["notes"] == job.notes != []
        assert [str(each.message) for each in caught] == ["job 1: " + {WARNING!r}]
        """,
    )
