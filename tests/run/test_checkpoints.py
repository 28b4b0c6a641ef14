"""Stopping and resuming."""

import json
import os
import shutil
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest

from support.bodies import cluster, leapfrog
from support.formats import read_hdf5, write_text
from support.program import BUILD, FIXTURES, RANKS, folder_state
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

SMALL = ("nbody", "plummer:300", "--softening", 0.05, "--dt", 0.01)
RESUME = ("-o", "run", "--resume")


def times(folder="run"):
    return np.loadtxt(f"{folder}/energy.csv", delimiter=",", skiprows=1, ndmin=2)[:, 0]


@pytest.mark.parametrize("precision", ["single", "double"])
def test_resumed_on_3_then_8_then_1_ranks(device, precision):
    """The system drifts, so that in single the origin moves between the stops."""
    bodies = cluster(1100)
    bodies.velocity += [3000, 0, 0]
    bodies.mass[::7] = 0
    run = ("nbody", write_text("in.txt", bodies), "--softening", 0.05, "--dt", 0.002)
    run += ("--precision", precision, "--snapshot-every", 0.14, "--energy-every", 0.033)
    run += ("--pictures", "--pixels", 32)
    wanted = device.result(*run, "--steps", 280, "-o", "unbroken")
    device.run(*run, "--steps", 140, *RESUME, ranks=2)
    for ranks in (3, 8):
        stopped = device.record(
            *run, "--steps", 280, *RESUME, "--time-limit", "1ms", ranks=ranks, code=75
        )
        assert (stopped["status"], stopped["stop_reason"]) == ("stopped", "time_limit")
    assert stopped["result"]["steps"] == checkpoint_step("run/checkpoint.hdf5") == 142
    assert not list(Path("run").glob("final.*"))
    record = device.record(*run, "--steps", 280, *RESUME, "--verify")
    assert record["checkpoints"]["resumed_step"] == 142
    assert record["result"] == wanted
    assert_same_results("run", "unbroken")


def test_a_stop_at_every_turn_between_steps_and_outputs(cpu):
    run = (*SMALL, "--until", 0.035, "--snapshot-every", 0.015, "--energy-every", 0.004)
    cpu.run(*run, "-o", "unbroken")
    starts = 1
    while cpu.run(*run, *RESUME, "--time-limit", "1ms", code=None).returncode == 75:
        starts += 1
    assert starts > 10
    assert_same_results("run", "unbroken")


def test_the_file_is_plain_hdf5_and_the_same_on_any_ranks(cpu):
    bodies = cluster(5)
    run = ("nbody", write_text("in.txt", bodies), "--softening", 0.05, "--dt", 0.01)
    for ranks in RANKS:
        cpu.run(*run, "--until", 0.034, "-o", ranks, ranks=ranks)
        assert_same_results(str(ranks), "1")
    wanted = leapfrog(bodies, 0.05, [0.01] * 3)
    with h5py.File("8/checkpoint.hdf5") as file:
        assert (file.attrs["Version"], file.attrs["Step"]) == (1, 3)
        np.testing.assert_allclose(file["State/Coordinates"], wanted.position, atol=1e-15)
        np.testing.assert_allclose(file["State/Velocities"], wanted.velocity, atol=1e-15)
    cpu.run(*run, "--until", 0.06, "-o", 1, "--resume", ranks=8)
    wanted = leapfrog(wanted, 0.05, [0.01] * 3)
    np.testing.assert_allclose(read_hdf5("1/final.hdf5").rows(), wanted.rows(), atol=1e-15)


def seal_of(content):
    """As docs/checkpoints.md describes it."""
    xxhash = pytest.importorskip("xxhash")
    words = ((at, content[at : at + 4].ljust(4, b"\0")) for at in range(512, len(content), 4))
    checksum = sum(xxhash.xxh3_64_intdigest(word, seed=at) for at, word in words) % 2**64
    seal = f"distcompute checkpoint\nbytes {len(content)}\nchecksum {checksum:016x}\n"
    return seal.encode().ljust(512, b"\0")


def test_the_seal_and_a_later_version(cpu):
    cpu.run(*SMALL, "--steps", 2, *RESUME, ranks=3)
    path = Path("run/checkpoint.hdf5")
    assert path.read_bytes()[:512] == seal_of(path.read_bytes())
    with h5py.File(path, "r+") as file:
        file.attrs.modify("Version", 2)
    path.write_bytes(seal_of(path.read_bytes()) + path.read_bytes()[512:])
    assert "version 2" in cpu.refusal(*SMALL, "--steps", 3, *RESUME)


def test_version_1_still_resumes(cpu):
    source = FIXTURES / "particles_v1.hdf5"
    Path("run").mkdir()
    shutil.copy(FIXTURES / "checkpoint_nbody_v1.hdf5", "run/checkpoint.hdf5")
    run = ("nbody", source, "--dt", 0.01, "--steps", 5, "--energy-tolerance", 99)  # a coarse one
    done = cpu.run(*run, *RESUME)
    assert "after step 3" in done.stderr and "energy.csv has lost 2 of its rows" in done.stderr
    cpu.run(*run, "-o", "unbroken")
    found, wanted = read_hdf5("run/final.hdf5"), read_hdf5("unbroken/final.hdf5")
    np.testing.assert_allclose(found.rows(), wanted.rows(), rtol=1e-13)
    assert list(times()) == [wanted.time]


def test_on_another_device(cpu, lazy):
    """The lazy back end has the CPU's arithmetic."""
    cpu.run(*SMALL, "--steps", 4, *RESUME)
    lazy.run(*SMALL, "--steps", 9, *RESUME, ranks=2)
    cpu.run(*SMALL, "--steps", 9, "-o", "unbroken")
    assert results("run")["final.hdf5"] == results("unbroken")["final.hdf5"]


@pytest.mark.gpu
def test_between_the_card_and_the_cpu(cpu, gpu):
    for program, steps in ((gpu, 3), (cpu, 6), (gpu, 9)):
        program.run(*SMALL, "--steps", steps, *RESUME)
    cpu.run(*SMALL, "--steps", 9, "-o", "unbroken")
    found, wanted = read_hdf5("run/final.hdf5"), read_hdf5("unbroken/final.hdf5")
    np.testing.assert_allclose(found.rows(), wanted.rows(), atol=1e-13)


def test_a_later_end_and_other_rhythms(cpu):
    cpu.run(*SMALL, "--until", 0.205, "--snapshot-every", 0.1, *RESUME)
    cpu.run(*SMALL, "--until", 0.5, "--snapshot-every", 0.15, "--energy-every", 0.2, *RESUME)
    assert times() == pytest.approx([0, 0.1, 0.2, 0.205, 0.3, 0.4, 0.45, 0.5])
    snapshots = [read_hdf5(path).time for path in sorted(Path("run").glob("snapshot_*"))]
    assert snapshots == pytest.approx([0, 0.1, 0.2, 0.3, 0.45])
    cpu.run(*SMALL, "--until", 0.5, "-o", "unbroken")
    assert results("run")["final.hdf5"] == results("unbroken")["final.hdf5"]


@pytest.mark.parametrize("end", [0, 0.03, 0.034])
def test_resuming_a_finished_run_changes_nothing(cpu, end):
    run = (*SMALL, "--until", end, "--snapshot-every", 0.01, *RESUME)
    first, before = cpu.result(*run), results("run")
    others = {
        name: Path("run", name).read_bytes() for name in ("checkpoint.previous.hdf5", "record.json")
    }
    assert cpu.result(*run, "--verify", ranks=2) == first
    assert results("run") == before
    assert {name: Path("run", name).read_bytes() for name in others} == others


@pytest.mark.parametrize(
    "edit, lost",
    [
        (lambda lines: ["# my run\n", *lines, "# so far\n"], []),
        (lambda lines: [*lines[:-1], lines[-1].strip()], []),
        (lambda lines: [*lines, "0.08,1,2\n", "0."], []),
        (lambda lines: [line.replace("\n", "\r\n") for line in lines], []),
        (lambda lines: [*lines[:2], *lines[3:], "0.08,1,2\n"], [0.02]),
        (lambda lines: [], [0, 0.02, 0.04]),
    ],
)
def test_an_edited_table_keeps_its_rows(cpu, edit, lost):
    run, table = (*SMALL, "--energy-every", 0.02, *RESUME), Path("run/energy.csv")
    cpu.run(*run, "--steps", 4)
    table.write_text("".join(edit(table.read_text().splitlines(keepends=True))))
    assert ("has lost" in cpu.run(*run, "--steps", 8).stderr) == bool(lost)
    header, *rows = (line for line in table.read_text().splitlines() if line[0] != "#")
    assert header.startswith("time,") and all(row.count(",") == header.count(",") for row in rows)
    wanted = [time for time in (0, 0.02, 0.04, 0.06, 0.08) if time not in lost]
    assert [float(row.split(",")[0]) for row in rows] == wanted


def test_the_first_snapshot_stands_in_for_the_input(cpu):
    source = write_text("in.txt", cluster(9))
    cpu.run("nbody", source, *SMALL[2:], "--steps", 2, "--snapshot-every", 0.01, *RESUME)
    Path("run/checkpoint.hdf5").unlink()
    cpu.run("nbody", "run/snapshot_0000.hdf5", "--dt", 0.01, "--steps", 2, *RESUME)
    assert [path.name for path in Path("run").glob("snapshot*")] == ["snapshot_0000.hdf5"]


def test_nothing_is_left_of_a_later_end(cpu):
    run = (*SMALL, "--snapshot-every", 0.01, *RESUME)
    cpu.run(*run, "--steps", 2)
    cpu.run(*run, "--steps", 4, "--pictures", "--pixels", 16)
    for name in ("checkpoint.hdf5", "snapshot_0001.hdf5"):
        Path("run", name).unlink()
    assert "run has lost 1 of its snapshots" in cpu.run(*run, "--steps", 2).stderr
    assert not list(Path("run").glob("*.png"))
    assert json.loads(Path("run/record.json").read_text())["result"]["steps"] == 2


def test_a_dry_run_finds_the_checkpoint(cpu):
    cpu.run(*SMALL, "--steps", 4, *RESUME)
    before = folder_state()
    assert cpu.record(*SMALL, "--steps", 9, *RESUME, "--dry-run")["plan"]["resumed_step"] == 4
    assert folder_state() == before


@pytest.mark.parametrize(
    "ranks, how, reason",
    [
        (1, signal.SIGUSR1, "signal"),
        (1, signal.SIGTERM, "signal"),
        (1, signal.SIGINT, "signal"),
        (3, signal.SIGUSR1, "signal"),
        (3, "one rank", "signal"),
        (2, "stop", "stop_file"),
    ],
)
def test_ways_to_stop(cpu, ranks, how, reason):
    run = (*SMALL, "--energy-every", 0.5)
    with running(cpu, *run, *FOR_EVER, *RESUME, "--json", ranks=ranks) as process:
        wait_for(process, Path("run/energy.csv").exists)
        if how == "stop":
            Path("run/stop").touch()
        elif how == "one rank":
            os.kill(ranks_of(process)[-1], signal.SIGTERM)
        else:
            process.send_signal(how)
        shown, said = process.communicate(timeout=60)
    record = json.loads(shown)
    assert (process.returncode, record["status"], record["stop_reason"]) == (75, "stopped", reason)
    assert record == json.loads(Path("run/record.json").read_text()) and "error" not in record
    assert said.count("--resume goes on") == 1 and "error" not in said
    end = ("--steps", record["result"]["steps"] + 60)
    cpu.run(*run, *end, *RESUME)
    cpu.run(*run, *end, "-o", "unbroken")
    assert_same_results("run", "unbroken")


def test_a_stop_file_from_before_the_start_counts_once(cpu):
    Path("run").mkdir()
    for name in ("stop", "slurm-1.out"):
        Path("run", name).touch()
    assert cpu.record(*SMALL, "--steps", 9, *RESUME, code=75)["stop_reason"] == "stop_file"
    cpu.run(*SMALL, "--steps", 9, *RESUME)
    assert Path("run/slurm-1.out").exists()


def test_checkpoints_come_by_themselves_and_keep_a_second_run_out(cpu):
    with running(cpu, *SMALL, *FOR_EVER, *RESUME, "--checkpoint-every", "0.05s") as process:
        for _ in range(3):
            wait_for_new_checkpoint(process)
        done = cpu.run(*SMALL, "--steps", 1, "-o", "run", "--force", code=2)
        assert "another run is using run" in done.stderr
        wait_for_new_checkpoint(process)
        process.send_signal(signal.SIGUSR1)
        assert process.wait(60) == 75
    steps = [checkpoint_step(f"run/checkpoint{name}.hdf5") for name in (".previous", "")]
    assert 0 < steps[0] <= steps[1]


def test_the_lock_lasts_while_any_rank_lives(cpu):
    with running(cpu, *SMALL, *FOR_EVER, *RESUME, ranks=2) as process:
        wait_for(process, Path("run/energy.csv").exists)
        first, last = ranks_of(process)
        process.send_signal(signal.SIGSTOP)
        os.kill(last, signal.SIGSTOP)
        os.kill(first, signal.SIGKILL)
        assert "another run" in cpu.run(*SMALL, "--steps", 1, *RESUME, code=2).stderr
    cpu.run(*SMALL, "--steps", 1, *RESUME)


@pytest.mark.parametrize(
    "change, named",
    [
        (("--dt", 0.02), "--dt was 0.01, and is now 0.02"),
        (("--softening", "1=0.06"), "--softening was 0.05, and is now 1=0.06"),
        (("--units", "gadget"), "G was 1, and is now 43007.1"),
        (("--precision", "single", "--G", 2), "is now 2; --precision was double"),
        (("--seed", 1), "was plummer:300 with --seed 0, and is now plummer:300 with --seed 1"),
        (("--steps", 3), "has reached step 4 and time 0.04, which is past the end"),
        (("--force",), "give only one"),
        (("--checkpoint-every", "soon"), "a duration such as"),
        (("--time-limit", "0s"), "a duration such as"),
    ],
)
def test_a_resume_refuses(cpu, change, named):
    cpu.run(*SMALL, "--steps", 4, *RESUME)
    assert named in cpu.refusal(*SMALL, "--steps", 9, *RESUME, *change, ranks=2)


def test_the_input_is_known_by_its_bodies(cpu):
    bodies, run = cluster(9), ("--dt", 0.01, "--steps", 4, *RESUME)
    cpu.run("nbody", write_text("in.txt", bodies), *run, "--softening", 0.05)
    cpu.run("convert", "in.txt", "--particles", "-o", "moved.hdf5")
    cpu.run("nbody", "moved.hdf5", *run, "--softening", "1=5e-2", ranks=2)
    bodies.velocity[8, 2] = np.nextafter(bodies.velocity[8, 2], 9)
    refusal = cpu.refusal("nbody", write_text("in.txt", bodies), *run, "--softening", 0.05)
    assert "the input, in.txt, has other values now" in refusal


def test_folders_that_cannot_be_resumed_or_reused(cpu):
    cpu.run(*SMALL, "--steps", 1, *RESUME)
    assert "add --resume" in cpu.refusal(*SMALL, "--steps", 2, "-o", "run")
    for path in Path("run").glob("checkpoint*"):
        path.unlink()
    assert "results but no checkpoint" in cpu.refusal(*SMALL, "--steps", 2, *RESUME)


def damaged(content, case):
    """Cut short, or with a bit flipped in the seal, in HDF5's records, or in the data."""
    random = np.random.default_rng(case)
    if case < 3:
        return content[: [0, 700, len(content) - 1][case]]
    ends = [(0, 70), (70, 512), (512, 4000), (4000, len(content)), (len(content) - 1, len(content))]
    at = random.integers(*ends[case % len(ends)])
    return content[:at] + bytes([content[at] ^ 1 << random.integers(8)]) + content[at + 1 :]


def test_a_damaged_checkpoint_gives_way_to_the_previous_one(cpu):
    run = (*SMALL, "--snapshot-every", 0.02)
    cpu.run(*run, "--steps", 9, "-o", "unbroken")
    for steps in (2, 6):
        cpu.run(*run, "--steps", steps, "-o", "sound", "--resume")
    content = Path("sound/checkpoint.hdf5").read_bytes()
    for case in range(13):
        shutil.rmtree("run", ignore_errors=True)
        shutil.copytree("sound", "run")
        Path("run/checkpoint.hdf5").write_bytes(damaged(content, case))
        said = cpu.run(*run, "--steps", 9, *RESUME, ranks=3 if case % 6 == 0 else 1).stderr
        cause = "is cut short" if case < 3 else ""
        assert f"warning: run/checkpoint.hdf5 {cause}" in said and "after step 2" in said
        assert_same_results("run", "unbroken")
        assert checkpoint_step("run/checkpoint.previous.hdf5") == 2


def test_two_damaged_checkpoints_are_refused(cpu):
    cpu.run(*SMALL, "--steps", 2, *RESUME)
    for case, path in enumerate(sorted(Path("run").glob("checkpoint*")), 2):
        path.write_bytes(damaged(path.read_bytes(), case))
    refusal = cpu.refusal(*SMALL, "--steps", 9, *RESUME, ranks=2)
    assert "checkpoint.hdf5 is cut short, and run/checkpoint.previous.hdf5 does not" in refusal


def test_a_full_disk_keeps_both_checkpoints(cpu):
    cpu.run(*SMALL, "--steps", 2, *RESUME)
    before = {path: path.read_bytes() for path in Path("run").glob("checkpoint*")}
    env = {"LD_PRELOAD": BUILD / "libfull_disk.so", "FULL_DISK_AFTER": 12000}
    limit = ("--time-limit", "1ms")
    done = cpu.run(*SMALL, "--steps", 9, *RESUME, *limit, ranks=2, env=env, code=1)
    assert "cannot write run/checkpoint.hdf5: No space left" in done.stderr
    assert {path: path.read_bytes() for path in Path("run").glob("checkpoint*")} == before


def test_64_ranks_give_the_bits_of_one(cpu):
    run = ("nbody", "collision:17000", "--softening", 0.05, "--dt", 0.01, "--energy-every", 0.01)
    cpu.run(*run, "--steps", 1, *RESUME)
    cpu.run(*run, "--steps", 2, *RESUME, ranks=64)
    cpu.run(*run, "--steps", 2, "-o", "unbroken")
    assert_same_results("run", "unbroken")
