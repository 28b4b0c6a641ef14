"""Help, the record, progress, placement and the tour."""

import json
import os
import pty
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from support.bodies import cluster, galaxy
from support.formats import write_gadget, write_text
from support.program import COMPUTING

COMMANDS = [
    *COMPUTING,
    "map",
    "pairs",
    "fit",
    "combine",
    "profile",
    "convert",
    "render",
    "devices",
    "tour",
    "scale",
    "report",
]
RUN = ("--softening", 0.1, "--dt", 0.01, "-o", "run")


def test_help_and_version_print_once(cpu):
    overview = cpu.run("--help", ranks=3).stdout
    assert overview.count("Usage:") == 1
    assert all(f"\n  {command} " in overview for command in COMMANDS)
    version = cpu.run("--version", ranks=2).stdout
    assert re.fullmatch(r"distcompute \d+\.\d+\.\d+\n([\w ]+: .+\n)+", version)
    assert cpu.run("help", "render").stdout == cpu.run("render", "-h").stdout


@pytest.mark.parametrize("command", COMMANDS[:-4])
def test_the_examples_in_help_are_accepted(cpu, command):
    Path("run").mkdir()
    for name in ("galaxy.dat", "galaxy.hdf5", "run/final.hdf5"):
        write_gadget(name, galaxy((0, 40, 23, 0, 9, 0)))
    for name in ("bodies.csv", "data.csv"):
        write_text(name, galaxy())
    for name in ("a.npy", "part-0.npy"):
        np.save(name, np.ones((3, 2)))
    Path("people.csv").write_text("mass,height\n70,1.8\n")
    Path("curve.csv").write_text("x,y\n1,2\n2,3\n3,3.5\n")
    with h5py.File("b.h5", "w") as file:
        file["data"] = np.ones((3, 2))
    examples = cpu.run(command, "--help").stdout.split("Examples:\n")[1].replace("\\\n", "")
    for example in examples.splitlines():
        arguments = shlex.split(example.split("distcompute ")[1])
        if command == "nbody":
            shutil.rmtree("run", ignore_errors=True)
        assert "plan" in cpu.record(*arguments, "--dry-run", "--force")


def test_the_record(device):
    arguments = ("nbody", "plummer:2000", *RUN, "--steps", 4, "--threads", 2, "--record", "log")
    record = device.record(*arguments, ranks=3)
    assert (record["schema"], record["command"], record["status"]) == (1, "nbody", "ok")
    assert (record["ranks"], record["threads"]) == (3, 2)
    assert record["device"] == ("cpu" if device.backend == "cpu" else "gpu")
    keys = "bodies mass time steps kinetic potential energy_error energy_error_max"
    assert record["result"].keys() == set(keys.split())
    assert 0 < record["seconds"]["work"] < record["seconds"]["total"]
    assert record["rate"]["value"] * record["seconds"]["work"] == pytest.approx(5 * 2000**2)
    assert record["options"].items() >= {"dt": 0.01, "G": 1, "precision": "double"}.items()
    measures = [record[key] for key in ("bytes_sent", "messages_sent", "peak_memory")]
    for spread in [*measures, record["phases"]["compute"]]:
        assert 0 < spread["min"] <= spread["mean"] <= spread["max"]
        assert spread["max_host"] == os.uname().nodename
    assert (record["peak_gpu_memory"]["min"] > 0) == (record["device"] == "gpu")
    again = device.record(*arguments, "--force")
    assert list(map(json.loads, Path("log").read_text().splitlines())) == [record, again]


def test_a_refusal_has_a_record_too(cpu):
    record = cpu.record("forces", "--nonsense", "plummer:5", ranks=2, code=2)
    assert (record["status"], record["command"]) == ("refused", "forces")
    assert "--nonsense" in record["error"]


def test_names_stay_text_in_the_record(cpu):
    name = os.fsdecode(b'-<b>"x"\\\n\xc3\xa9\xff.txt')
    write_text(name, cluster(3))
    record = json.loads(cpu.run("forces", "--json", "--", name).stdout)
    assert record["inputs"] == ['-<b>"x"\\\né\ufffd.txt']


def test_the_summary_reads_back_exactly(cpu):
    done = cpu.run("forces", "plummer:300", "--profile", "--quiet", "--device", "auto")
    shown = dict(line.split()[:2] for line in done.stdout.splitlines() if line)
    assert {key: float(shown[key]) for key in ("bodies", "mass", "kinetic", "potential")} == (
        cpu.result("forces", "plummer:300")
    )
    assert {"compute", "exchange", "peak"} <= shown.keys()
    assert done.stderr == ""


def test_a_dry_run_plans_and_writes_nothing(lazy):
    arguments = ("nbody", "plummer:40000", *RUN, "--until", 0.005, "--snapshot-every", 0.002)
    plan = lazy.record(*arguments, "--dry-run", "--precision", "single", ranks=2)["plan"]
    assert not os.listdir()
    assert (plan["steps"], plan["snapshots"], plan["sources"]) == (1, 3, 40000)
    used = lazy.record(*arguments, "--precision", "single", ranks=2)["peak_gpu_memory"]["max"]
    assert used <= plan["gpu_memory_per_rank"] < 1.05 * used


def test_auto_says_what_it_chose_and_why(cpu, lazy):
    def choice(program, count, **how):
        arguments = ("nbody", f"plummer:{count}", *RUN, "--steps", 1, "--force", "--device", "auto")
        return program.run(*arguments, **how).stderr.splitlines()[0]

    assert re.search("using the CPU.*too small", choice(lazy, 10))
    assert "using the GPU (Lazy, 2 ranks a card)" in choice(lazy, 2000, ranks=2)
    assert re.search("using the CPU.*, as .", choice(cpu, 2000))
    blind = {"ranks": 3, "env": {"LAZY_BLIND_RANK": 1}}
    assert re.search("using the CPU.*no card is visible for rank 1 on", choice(lazy, 2000, **blind))
    assert "for rank 1 on" in lazy.refusal("forces", "plummer:9", "--device", "hybrid", **blind)


@pytest.mark.parametrize("cards", [8, 4, 1, 0])
def test_devices(lazy, cards):
    result = lazy.result("devices", ranks=8, env={"LAZY_CARDS": cards})
    assert [own["rank"] for own in result["placement"]] == list(range(8))
    found = [own["gpu"] and own["gpu"]["index"] for own in result["placement"]]
    assert found == [rank % cards if cards else None for rank in range(8)]
    problems = " ".join(result["problems"])
    assert ("share a GPU" in problems, "run on the CPU" in problems) == (0 < cards < 8, cards == 0)


def test_threads_follow_the_binding(cpu):
    core = str(min(os.sched_getaffinity(0)))
    own = cpu.result("devices", wrapper=("taskset", "-c", core))["placement"][0]
    assert (own["cores"], own["threads"]) == (core, 1)
    assert cpu.record("forces", "plummer:9", env={"OMP_NUM_THREADS": 3})["threads"] == 3


def test_the_tour(kernels):
    record = kernels.record(ranks=8)
    assert len(record["result"]["placement"]) == 8
    runs = record["result"]["runs"]
    assert {run["command"] for run in runs} == set(COMPUTING)
    assert all(run["verify"]["passed"] and run["device"] == kernels.backend for run in runs)
    shown = kernels.run().stdout
    assert shown.count("check passed") == len(runs) and "Try next" in shown
    assert not os.listdir()


@pytest.mark.parametrize("ranks, terminal", [(1, True), (2, True), (2, False)])
def test_progress(cpu, ranks, terminal):
    """Reads the first report of a run that would never end."""
    reader, writer = pty.openpty() if terminal else os.pipe()
    command = cpu.command(("nbody", "plummer:600", *RUN, "--steps", 10**9), ranks)
    with subprocess.Popen(command, env=cpu.environment(), stderr=writer) as process:
        os.close(writer)
        shown = b""
        try:
            while not re.search(rb"left(\n|\033)", shown):
                shown += os.read(reader, 1000) or pytest.fail(shown.decode())
        finally:
            process.terminate()
    os.close(reader)
    line = rb"step \d+ of 1000000000 \(0%\), time [\d.]+, about [\d.]+ \w+ left"
    assert re.search(b"\r" + line if terminal else b"distcompute: " + line + b"\n", shown)
    assert terminal or b"\r" not in shown
