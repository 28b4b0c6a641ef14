"""Scaling studies: through the real mpirun, and through stand-ins that log or spoil a launch."""

import csv
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from support.program import BUILD, FIXTURES, ROOT
from support.runs import MANIFEST

STEPS = ("--softening", 0.1, "--dt", 0.01, "--steps")
REDUCE = ("--", "reduce", "random:9x7")
FILES = [MANIFEST, "records.jsonl", "report.html", "scaling.csv", "study.json"]

# Runs the program alone, which is quick, and claims the ranks that were asked for. For two ranks
# it first does $BEFORE, and afterwards $AFTER.
LAUNCHER = r"""#!/bin/bash
echo "${0##*/} $*" >> "$0.log"
while [[ $1 != /* ]]; do
    case $1 in -np) ranks=$2 ;; --ntasks=*) ranks=${1#*=} ;; esac
    shift
done
spoil() { [[ $ranks == 2 && $* != *--dry-run* ]]; }
if spoil "$@"; then eval "$BEFORE"; fi
"$@" | sed "s/\"ranks\": 1,/\"ranks\": ${CLAIM:-$ranks},/"
code=${PIPESTATUS[0]}
if spoil "$@"; then eval "$AFTER"; fi
exit "$code"
"""


@pytest.fixture
def launches(tmp_path_factory, monkeypatch):
    """Puts the stand-ins on PATH, and gives the lines that one of them was called with."""
    folder = tmp_path_factory.mktemp("bin")
    for name in ("mpirun", "srun"):
        (folder / name).write_text(LAUNCHER)
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return lambda name="mpirun": (folder / f"{name}.log").read_text().splitlines()


@pytest.fixture(autouse=True)
def outside_an_allocation(monkeypatch):
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)


def scale(ranks, repeats=1, *options):
    return ("scale", "--ranks", ranks, "--repeats", repeats, "-o", "study", *options)


def records():
    return [json.loads(line) for line in Path("study/records.jsonl").read_text().splitlines()]


def sheet():
    with open("study/scaling.csv", newline="") as file:
        return list(csv.DictReader(file))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_study_on_real_ranks(cpu):
    strict = {"OMPI_MCA_rmaps_base_oversubscribe", "PRTE_MCA_rmaps_default_mapping_policy"}
    unset = ["env", *(f"--unset={name}" for name in strict)]
    line = (*scale("8,1,3,2"), "--", "nbody", "plummer:1300", *STEPS, 2)
    shown = cpu.run(*line, wrapper=unset).stdout
    assert sorted(os.listdir("study")) == FILES
    alone = cpu.result("nbody", "plummer:1300", *STEPS, 2, "-o", "run")
    assert [(run["ranks"], run["result"]) for run in records()] == [
        (n, alone) for n in (1, 2, 3, 8)
    ]
    pinned = {tuple(run["options"][key] for key in ("device", "threads")) for run in records()}
    assert len(pinned) == 1 and pinned.pop()[0] == "cpu"
    assert "agree bit for bit" in shown
    if len(os.sched_getaffinity(0)) < 8:
        assert "shared a core" in shown and sheet()[-1]["cores_shared"] == "true"


def test_a_product_agrees_to_rounding_on_a_shared_card(lazy):
    product = ("matmul", "random:9x3001:f32", "random:3001x7:f32", "--device", "gpu")
    shown = lazy.run(*scale("1,3"), "--", *product).stdout
    assert "agree to rounding" in shown and "not multi-GPU scaling" in shown


def test_what_a_job_tunes_to_its_ranks_splits_no_series(lazy):
    heat = ("heat", "random:200x210", "--steps", 2, "--device", "gpu")
    result = json.loads(lazy.run(*scale("1,2", 1, "--json"), "--", *heat).stdout)["result"]
    for option in ("mpi-buffers", "block-steps"):
        assert len({run["options"][option] for run in records()}) == 2
    assert [len(series["rows"]) for series in result["series"]] == [2] and not result["sweeps"]

    for typed in (("--mpi-buffers", "host"), ("--block-steps", 1)):
        lazy.run(*heat, *typed, "-o", "run", "--force", "--record", "typed", ranks=2)
    assert len(lazy.result("report", "study", "typed")["series"]) == 3


def test_values_reach_the_ranks_as_typed(cpu):
    name = "-a $(b) <c>.txt"
    Path(name).write_text("1:2\n3:4\n")
    cpu.run(*scale("1"), "--", "reduce", "--delimiter", ":", "--", name)
    assert (records()[0]["inputs"], records()[0]["result"]["sum"]) == ([name], 10)


def test_the_sheet_follows_from_the_records(cpu, launches):
    cpu.run(*scale("2,6", 3), *REDUCE)
    assert [run["ranks"] for run in records()] == [2, 6] * 3
    times = [[run["seconds"]["work"] for run in records()[i::2]] for i in (0, 1)]
    base = statistics.median(times[0])
    for row, own, ranks in zip(sheet(), times, (2, 6), strict=True):
        middle = statistics.median(own)
        expected = {
            "ranks": ranks,
            "nodes": 1,
            "seconds": middle,
            "seconds_max": max(own),
            "speedup": base / middle,
            "efficiency": base / middle * 2 / ranks,
            "efficiency_min": base / max(own) * 2 / ranks,
            "node_hours": middle / 3600,
            "relative_node_hours": middle / base,
        }
        assert {key: float(row[key]) for key in expected} == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    "command, grown",
    [
        (("forces", "collision:1e2"), ["collision:283"]),
        (("nbody", "plummer:50:f32", *STEPS, 1), ["plummer:141:f32"]),
        (("matmul", "random:5x6", "random:6x7"), ["random:10x12", "random:12x14"]),
        (("add", "random:5x6x2", "-1.5"), ["random:40x6x2", "-1.5"]),
        (("transpose", "random:5x6"), ["random:40x6"]),
        (("knn", "random:70x6"), ["random:198x6"]),
        (("reduce", "random:5x6", "--axis", 0), ["random:40x6"]),
    ],
)
def test_weak_scaling_keeps_the_work_of_a_rank(cpu, launches, command, grown):
    shown = cpu.run(*scale("2,16", 1, "--weak", "--json"), "--", *command).stdout
    series = json.loads(shown)["result"]["series"]
    small, large = records()
    assert large["inputs"] == grown
    work = [run["rate"]["value"] * run["seconds"]["work"] / run["ranks"] for run in records()]
    assert work[1] == pytest.approx(work[0], rel=0.01)
    assert len(series) == 1 and "agreement" not in series[0]
    efficiency = large["rate"]["value"] / small["rate"]["value"] / 8
    assert series[0]["rows"][1]["efficiency"] == pytest.approx(efficiency)


def nudge(amount):
    script = f"import numpy as n; a = n.load(p := 'study/.scratch/result.npy'); a[3, 4] += {amount}"
    return {"AFTER": f'{sys.executable} -c "{script}; n.save(p, a)"'}


@pytest.mark.parametrize(
    "command, spoiled, said",
    [
        (("reduce", "random:9x7"), {"BEFORE": 'set -- "$1" "$2" --seed=1 "${@:3}"'}, "sum is"),
        (("transpose", "random:9x7"), nudge(1e-15), "different bits"),
        (("matmul", "random:9x7", "random:7x8"), nudge(1e-7), "1e-07 apart"),
        (("matmul", "random:9x7", "random:7x8"), nudge("n.nan"), "not finite"),
        (("matmul", "random:9x7", "random:7x8"), nudge(1e-13), None),
    ],
)
def test_answers_are_compared(cpu, launches, command, spoiled, said):
    line = (*scale("1,2"), "--", *command)
    done = cpu.run(*line, env=spoiled, code=1 if said else 0)
    assert ("DISAGREE" in Path("study/report.html").read_text()) == bool(said)
    if said:
        assert "disagree: between runs on 1 and 2 ranks" in done.stderr and said in done.stderr
        assert said in cpu.run(*line, code=1).stderr


def test_a_study_continues_after_a_failure_and_a_torn_line(cpu, launches):
    broken = {"BEFORE": "echo ------- no route to host ------- >&2; exit 7"}
    done = cpu.run(*scale("1,2,3"), *REDUCE, env=broken, code=1)
    assert "on 2 ranks, mpirun ended with code 7: no route to host (" in done.stderr
    assert sorted(os.listdir("study")) == FILES and len(sheet()) == 1
    first = Path("study/records.jsonl").read_text()
    Path("study/records.jsonl").write_text(first + first[:100])
    cpu.run(*scale("1,2,3"), *REDUCE)
    assert records()[0] == json.loads(first)
    assert [run["ranks"] for run in records()] == [1, 2, 3]
    before = launches()
    cpu.run(*scale("1,2,3"), "--resume", *REDUCE)
    assert launches() == before
    cpu.run(*scale("1,2,3", 2), *REDUCE)
    assert [run["ranks"] for run in records()] == [1, 2, 3] * 2


def test_another_study_is_refused(cpu, launches):
    np.save("a.npy", np.ones((3, 2)))
    line = (*scale("1,2"), "--", "reduce", "a.npy")
    cpu.run(*line)
    for other, difference in [
        ((*scale("1,4"), "--", "reduce", "a.npy"), "--ranks: 1,2 there, and 1,4 here"),
        ((*scale("1,2"), "--", "transpose", "a.npy"), "the command: reduce there"),
        ((*scale("1,2"), *REDUCE), "the input: a.npy there, and random:9x7 here"),
        ((*line, "--seed", 4), "--seed: none there, and 4 here"),
    ]:
        assert difference in cpu.refusal(*other)
    more = (*scale("1,2", 2), "--", "reduce", "a.npy")
    if records()[0]["hardware"]["instruction_set"] != "portable":
        assert "the hardware" in cpu.refusal(*more, env={"DISTCOMPUTE_CPU_ISA": "portable"})
    np.save("a.npy", np.ones((4, 2)))
    assert "the input's file" in cpu.refusal(*more)
    assert "cannot read b.npy" in cpu.refusal(*scale("4", 1, "--force"), "--", "reduce", "b.npy")
    Path("study/notes.txt").write_text("mine")
    cpu.run(*scale("4", 1, "--force"), *REDUCE)
    assert [run["ranks"] for run in records()] == [4] and Path("study/notes.txt").exists()


def test_a_study_of_format_1_is_read(cpu, launches):
    shutil.copytree(FIXTURES / "study_v1", "study")
    shown = cpu.run(*scale("1,2"), "--", "matmul", "random:30x20", "random:20x10").stdout
    assert "agree to rounding" in shown and [row["ranks"] for row in sheet()] == ["1", "2"]


def processes_of(folder):
    def works_there(process):
        try:
            return b"--output=" + bytes(folder) in (process / "cmdline").read_bytes()
        except OSError:
            return False

    return [process for process in Path("/proc").glob("[0-9]*") if works_there(process)]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_ranks_too(cpu, tmp_path, how):
    folder = tmp_path / "study"
    line = ("scale", "--ranks", 2, "-o", folder, "--json", "--", "nbody", "plummer:9", *STEPS, 1e12)
    command, environment = cpu.command(line), cpu.environment()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as study:
        try:
            wait_until((folder / ".scratch/run/energy.csv").exists)
            assert len(processes_of(folder)) == 3
            if how == signal.SIGKILL:
                assert "another run is using" in cpu.run(*line, code=2).stderr
                assert (folder / ".scratch/run/energy.csv").exists()
        finally:
            study.send_signal(how)
        output = study.communicate()[0]
    wait_until(lambda: not processes_of(folder))
    if how == signal.SIGTERM:
        assert (study.returncode, json.loads(output)["stop_reason"]) == (75, "signal")
        assert not folder.exists()
    else:
        cpu.run(*scale("1"), *REDUCE)
        assert sorted(os.listdir("study")) == FILES


def test_in_an_allocation_srun_fills_each_node_first(cpu, launches):
    job = {"JOB_ID": 7, "JOB_NUM_NODES": 2, "NTASKS": 8, "TASKS_PER_NODE": "4(x2)"}
    job |= {"CPUS_PER_TASK": 6}
    cpu.run(*scale("1,4,5,9"), *REDUCE, env={f"SLURM_{key}": job[key] for key in job})
    options = [line.split(f" {BUILD.resolve()}")[0] for line in launches("srun")[1:]]
    assert options == [
        f"srun --ntasks={ranks} --nodes={nodes} --kill-on-bad-exit=1 --cpus-per-task=6{more}"
        for ranks, nodes, more in [(1, 1, ""), (4, 1, ""), (5, 2, ""), (9, 2, " --overcommit")]
    ]


@pytest.mark.parametrize(
    "line, env, said",
    [
        (("scale", "-o", "a/b", *REDUCE), {}, "needs --ranks"),
        (("scale", "--ranks", 1, *REDUCE), {}, "needs -o"),
        (scale("1,2"), {}, "needs a command after --"),
        ((*scale("1,2"), "reduce", "random:3"), {}, "-- COMMAND"),
        ((*scale("1,0"), *REDUCE), {}, "--ranks must list"),
        ((*scale("1-4"), *REDUCE), {}, "--ranks must list"),
        ((*scale("2,1,2"), *REDUCE), {}, "has 2 twice"),
        ((*scale(1), "--", "--weak"), {}, "own options come before"),
        ((*scale(1), *REDUCE, "-o", "x.npy"), {}, "leave --output out"),
        ((*scale(1), "--", "devices"), {}, "cannot study devices"),
        ((*scale(1), "--", "reduc", "random:3"), {}, "did you mean reduce"),
        ((*scale(1, 1, "--weak"), "--", "reduce", "a.npy"), {}, "cannot grow a.npy"),
        ((*scale(1, 1, "--weak"), "--", "matmul", "random:3x3", "random:3"), {}, "needs 2 sizes"),
        ((*scale(1, 1, "--force", "--resume"), *REDUCE), {}, "give only one"),
        ((*scale(1), "-o", "a/b/", "--", "nbody", "plummer:9", "--steps", 1), {}, "needs --dt"),
        ((*scale(1), "-o", ".", *REDUCE), {}, "records.jsonl was not written by scale"),
        ((*scale(2), *REDUCE), {"CLAIM": 1}, "a job of 1 where 2 ranks"),
        ((*scale(2), *REDUCE), {"PATH": "/nowhere"}, "cannot start mpirun"),
    ],
)
def test_refusals(cpu, launches, line, env, said):
    Path("records.jsonl").write_text("mine")
    assert said in cpu.refusal(*line, env=env)


def test_it_refuses_to_run_under_a_launcher(cpu):
    assert "without mpirun" in cpu.refusal(*scale("1,2"), *REDUCE, ranks=2)


def test_the_model_sends_what_the_ring_sends_and_is_the_one_in_the_docs(cpu, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    import model

    monkeypatch.setattr(model, "distcompute", cpu.record)
    for case in [(36_864, "single", 2), (1536, "double", 3)]:
        assert model.recorded_ring(*case) == model.ring_traffic(*case)
    table = subprocess.check_output([sys.executable, ROOT / "bench/model.py"], text=True)
    assert table[table.index("|") :] in (ROOT / "docs/scaling.md").read_text()


def test_a_weak_study_grows_the_coefficients_too(cpu):
    study = ("scale", "--ranks", "1,2", "--repeats", 1, "--weak", "-o", "study", "--")
    wave = ("wave", "zeros:20x9", "--speed", "random:20x9", "--dt", 0.1, "--steps", 3)
    assert "leave --format out" in cpu.refusal(*study, *wave, "--format", "hdf5")
    cpu.run(*study, *wave)
    last = json.loads(Path("study/records.jsonl").read_text().splitlines()[-1])
    assert (last["result"]["shape"], last["options"]["speed"]) == ([40, 9], "random:40x9")


def test_a_tree_agrees_within_its_force_error(cpu):
    study = ("scale", "--ranks", "1,2", "--repeats", 1, "--force", "-o", "study", "--")
    study += ("forces", "plummer:3000", "--method", "tree")
    assert "agree within the force error" in cpu.run(*study).stdout
