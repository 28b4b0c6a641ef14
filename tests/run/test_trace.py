"""--trace, against the record's own counts and against cause and effect."""

import json
import os
import shutil
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from support.program import BUILD, FIXTURES, RANKS

THROUGH_HOST = ("--mpi-buffers", "host")
RUN = ("nbody", "plummer:2100", "--softening", 0.05, "--dt", 0.01, "--steps", 3, "-o", "run")
FORCES = ("forces", "plummer:900")
STREAMS = ("kernels", "kernels 2", "upload", "download")


def end(span):
    return span["ts"] + span["dur"]


def read(path="t.json"):
    """The header, and each rank's spans by row. No two spans of a row may overlap."""
    trace = json.loads(Path(path).read_text())
    events = trace["traceEvents"]
    labels = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    rows = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    ranks = [defaultdict(list) for _ in labels]
    for span in (event for event in events if event["ph"] == "X"):
        row = ranks[int(labels[span["pid"]].split()[1])][rows[span["tid"]]]
        assert span["dur"] >= 0 and span["ts"] >= (end(row[-1]) if row else 0)
        row.append(span)
    assert len(ranks) == trace["otherData"]["ranks"]
    return trace["otherData"], ranks


def named(rows, name, among=STREAMS):
    return [span for row in among for span in rows[row] if span["name"] == name]


def assert_messages_arrive_after_they_leave(ranks, slack):
    sends, receives = defaultdict(list), defaultdict(list)
    for rank, rows in enumerate(ranks):
        for span in named(rows, "send and receive", ["MPI"]):
            if span["args"]["sent"]:
                sends[rank, span["args"]["to"]].append(span)
            if span["args"]["received"]:
                receives[span["args"]["from"], rank].append(span)
    assert sends.keys() == receives.keys() and bool(sends) == (len(ranks) > 1)
    for pair in sends:
        for send, receive in zip(sends[pair], receives[pair], strict=True):
            assert send["args"]["sent"] == receive["args"]["received"]
            assert send["ts"] <= end(receive) + slack


def bytes_sent(span, ranks):
    """By the manual's rule."""
    size, rounds = span["args"].get("bytes", 0), (ranks - 1).bit_length()
    if span["name"] == "gather":
        return (ranks - 1) * size
    collective = rounds * size if size <= 2048 else 2 * (size - size // ranks)
    return span["args"].get("sent", collective)


def untraced_bytes(record, extreme):
    """Those of the collectives at a job's start and end, which are the same on all ranks."""
    _, ranks = read("run/trace.json")
    traced = [sum(bytes_sent(span, len(ranks)) for span in rows["MPI"]) for rows in ranks]
    return record["bytes_sent"][extreme.__name__] - extreme(traced)


@pytest.mark.parametrize("count", [2, 3, 8])
def test_the_record_counts_collectives(cpu, count):
    """Hermite's steps send nothing else."""
    run = ("nbody", "plummer:300", "--integrator", "hermite", "--trace", "run/trace.json")
    records, untraced = [], set()
    for until in (0.001, 0.002):
        records.append(cpu.record(*run, "--until", until, "-o", "run", ranks=count))
        untraced.add(untraced_bytes(records[-1], max))
        shutil.rmtree("run")
    assert records[0]["bytes_sent"]["max"] < records[1]["bytes_sent"]["max"]
    assert len(untraced) == 1


@pytest.mark.parametrize("count", RANKS)
def test_it_agrees_with_the_record(device, count):
    record = device.record(*RUN, *THROUGH_HOST, "--trace", "run/trace.json", ranks=count)
    header, ranks = read("run/trace.json")
    assert (header["ranks"], header["command"], header["cut_after"]) == (count, "nbody", None)
    assert_messages_arrive_after_they_leave(ranks, slack=0.25)
    assert untraced_bytes(record, min) == untraced_bytes(record, max)
    for phase in ("read", "exchange"):
        most = max(sum(span["dur"] for span in named(rows, phase, ["host"])) for rows in ranks)
        assert most / 1e6 == pytest.approx(record["phases"][phase]["max"], abs=1e-4)
    for rows in ranks:
        assert all(end(a) == b["ts"] for a, b in pairwise(rows["host"]))
        assert bool(named(rows, "reduce to all", ["MPI"])) == (count > 1)
        assert bool(rows["host waits"]) == (device.backend != "cpu")
        assert len(named(rows, "gravity_drift")) == len(named(rows, "gravity_kick")) == 4
        assert sum(span["dur"] for span in named(rows, "gravity_pairs")) > 0
        assert end(rows["kernels"][-1]) <= end(rows["host"][-1])
    for copy in ("upload", "download"):
        assert bool(named(ranks[0], copy, [copy])) == (count > 1 and device.backend != "cpu")


def test_it_neither_waits_for_the_card_nor_changes_the_result(lazy):
    """The lazy card runs nothing until it must: its first pairs come after the first message."""
    result = lazy.result(*FORCES, *THROUGH_HOST, "--trace", "t.json", ranks=2)
    assert result == lazy.result(*FORCES)
    for rows in read()[1]:
        downloaded = named(rows, "tiles downloaded", ["host waits"])[0]
        assert downloaded["ts"] - 50 < rows["download"][0]["ts"] < end(downloaded) + 50
        message = next(span for span in rows["MPI"] if span["ts"] >= end(downloaded))
        assert named(rows, "gravity_pairs", ["kernels"])[0]["ts"] > end(message) - 50


def test_copies_between_cards_are_shown(lazy):
    sent = {}
    for route in ("host", "ipc"):
        lazy.run(*FORCES, "--mpi-buffers", route, "--trace", f"{route}.json", ranks=2)
        sent[route] = read(f"{route}.json")[1][0]
    every, rest = (sum(s["args"].get("sent", 0) for s in rows["MPI"]) for rows in sent.values())
    assert sum(span["args"]["bytes"] for span in named(sent["ipc"], "send")) == every - rest > 0


def test_a_kernel_lasts_as_long_as_it_ran(lazy):
    arguments = ("transpose", "random:90x90", "-o", "out.npy", "--trace", "t.json")
    record = lazy.record(*arguments, env={"LAZY_SLOW_RANK": 0, "LAZY_SEED": 1})
    rows = read()[1][0]
    seconds = [span["dur"] / 1e6 for span in named(rows, "array_transpose")]
    assert len(seconds) == record["pipeline"]["tiles"] and min(seconds) > 0.045
    assert sum(seconds) <= record["pipeline"]["kernel_seconds"] + 1e-6
    for row in ("upload", "download"):
        assert sum(span["args"]["bytes"] for span in rows[row]) == 90 * 90 * 8


def test_hosts_whose_clocks_differ_and_drift(cpu):
    wrapper = ("env", f"LD_PRELOAD={BUILD / 'libskewed_clock.so'}")
    cpu.run(*RUN, "--steps", 30, "--trace", "t.json", ranks=3, wrapper=wrapper)
    header, ranks = read()
    assert 0 < header["clock_error"] < 1
    # The clocks run so fast that they also part while they are compared.
    assert_messages_arrive_after_they_leave(ranks, slack=500 + 4e6 * header["clock_error"])


def test_a_long_run_is_cut_and_says_so(lazy):
    env = {"DISTCOMPUTE_TRACE_SPANS": 300}
    done = lazy.run(*RUN, "--steps", 20, "--trace", "t.json", ranks=2, env=env)
    header, ranks = read()
    assert "the trace was cut after" in done.stderr and header["cut_after"] > 0
    assert [sum(map(len, rows.values())) for rows in ranks] == [300, 300]
    assert Path("t.json").read_text().count("trace cut here") == 2


def test_a_failed_run_has_a_trace(lazy):
    env = {"LAZY_FAIL_AT": 12, "LAZY_FAIL_RANK": 1}
    done = lazy.run(*RUN, "--trace", "run/t.json", ranks=2, env=env, code=1)
    assert "fell off the bus" in done.stderr
    sound, failed = (len(named(rows, "gravity_kick")) for rows in read("run/t.json")[1])
    assert sound > failed > 0


def test_a_stopped_run_has_a_trace_which_its_resumption_replaces(cpu):
    arguments = (*RUN, "--steps", 10**7, "--time-limit", "1ms", "--resume", "--trace")
    for count in (2, 1):
        cpu.run(*arguments, "run/t.json", ranks=count, code=75)
        assert len(read("run/t.json")[1]) == count
    assert "exists" in cpu.refusal(*arguments, Path("run/record.json").rename("notes.json"))


def test_a_full_disk_keeps_the_older_trace(cpu):
    Path("t.json").write_text("older")
    env = {"LD_PRELOAD": BUILD / "libfull_disk.so", "FULL_DISK_RANK": 1}
    record = cpu.record(*FORCES, "--trace", "t.json", "--force", ranks=2, env=env, code=1)
    assert record["status"] == "failed" and "cannot write t.json: No space" in record["error"]
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"t.json": "older"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*FORCES, "--trace", "a.npy"), "add --force"),
        ((*FORCES, "--trace", "nowhere/t.json"), "no folder nowhere"),
        ((*FORCES, "--trace", "new/"), "name of a file"),
        ((*FORCES, "--trace", "./log", "--record", "log"), "also named by"),
        ((*FORCES, "--trace", "./f.hdf5", "-o", "f.hdf5"), "also named by"),
        ((*FORCES, "--trace", "f.hdf5/t.json", "-o", "f.hdf5"), "no folder"),
        ((*RUN, "--trace", "run/record.json"), "could clash"),
        ((*RUN, "--trace", "run/./final.hdf5"), "could clash"),
        ((*RUN, "-o", "runs/one", "--trace", "runs"), "also named by"),
        (("reduce", "a.npy", "--trace", "./a.npy", "--force"), "also an input"),
        (("reduce", "*.npy", "--trace", "a.npy", "--force"), "also an input"),
        (("reduce", "a.npy:/data", "--trace", "a.npy", "--force"), "also an input"),
        (("forces", "missing.txt", "--trace", "t.json"), "missing.txt"),
    ],
)
def test_refusals(cpu, arguments, message):
    np.save("a.npy", np.ones(3))
    assert message in cpu.refusal(*arguments)


def test_a_bad_limit_and_a_dry_run_write_nothing(cpu):
    env = {"DISTCOMPUTE_TRACE_SPANS": "1e15"}
    assert "DISTCOMPUTE_TRACE_SPANS" in cpu.refusal(*FORCES, "--trace", "t.json", env=env)
    cpu.run(*RUN, "-o", "run/", "--trace", Path("run/t.json").absolute(), "--dry-run")
    assert not os.listdir()


def test_profiler_ranges_nest_without_a_trace(lazy):
    lazy.run(*FORCES, ranks=2, env={"LAZY_RANGES": "ranges"})
    ranges = set(Path("ranges").read_text().splitlines())
    assert {"compute", " gravity_pairs", " upload", "exchange", " send and receive"} <= ranges
    assert not any(line.startswith("  ") for line in ranges)


def test_the_format_keeps_what_version_1_had(lazy):
    def shapes(path):
        trace = json.loads(Path(path).read_text())
        found = {(e["ph"], *sorted(e), *e.get("args", ())) for e in trace["traceEvents"]}
        return found | {*trace["otherData"], *(row for rows in read(path)[1] for row in rows)}

    lazy.run(*FORCES, "--trace", "t.json", ranks=2)
    assert shapes(FIXTURES / "trace_v1.json") <= shapes("t.json")


def test_a_reduction_amid_computing_counts_as_exchange(cpu):
    """Training sends nothing else."""
    line = ("nlpca", "random:300x2", "--iterations", 5, "--restarts", 1, "-o", "model")
    assert cpu.record(*line, ranks=2)["phases"]["exchange"]["min"] > 0
