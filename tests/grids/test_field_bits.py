"""A field's bits depend on no rank count, blocking, device, order of work or stop."""

import os
from pathlib import Path

import numpy as np
import pytest

from support.fields import saved
from support.program import BUILD, FIXTURES
from support.runs import assert_same_results, results

FACES = ("--boundary", "insulated,0-=fixed,1=periodic")


def case(name):
    shape = {"2-D": (75, 293), "3-D": (21, 34, 70), "thin": (5, 3), "thin 3-D": (2, 3, 4)}[name[1]]
    u, k, capacity = np.random.default_rng(0).uniform(0.2, 1, (3, *shape))
    options = (saved("u", u), "--dt", 0.03, "--until", 1.1, "--snapshot-every", 0.5)
    if name[0] == "plain":
        return ("heat", *options, *FACES)
    if name[0] == "single":
        return ("heat", *options, "--precision", "single", "--boundary", "0+=insulated")
    if name[0] == "fields":
        options += ("--conductivity", saved("k", k), "--heat-capacity", saved("c", capacity))
        return ("heat", *options, *FACES, "--source", "k.npy", "--precision", "single")
    np.save("receivers.npy", np.argwhere(u > np.sort(u, axis=None)[-6]))
    speed = 5 * k * (capacity > 0.25 if name[0] == "walls" else 1)
    options += ("--speed", saved("k", speed), "--initial-rate", saved("c", capacity))
    options += ("--source-at", ",".join(["1"] + ["0"] * (len(shape) - 1)))
    options += ("--wavelet", "ricker:f=2", "--tolerance", 1)
    options += ("--receivers", "receivers.npy", "--pictures", "--pixels", 32)
    if name[0] == "layers":
        return ("wave", *options, "--boundary", "absorbing", "--precision", "single", "--order", 4)
    if name != ("wave", "3-D"):
        return ("wave", *options, *FACES)
    faces = "insulated,0+=absorbing,2-=absorbing"
    return ("wave", *options, "--boundary", faces, "--absorbing-width", 9)


CASES = [
    ("plain", "2-D"),
    ("plain", "3-D"),
    ("plain", "thin"),
    ("single", "2-D"),
    ("single", "3-D"),
    ("fields", "2-D"),
    ("fields", "thin 3-D"),
    ("wave", "3-D"),
    ("wave", "thin"),
    ("walls", "2-D"),
    ("layers", "thin 3-D"),
]


@pytest.mark.sweep
@pytest.mark.parametrize("name", CASES, ids=" ".join)
def test_any_ranks_depth_and_device(cpu, device, name):
    arguments = case(name)
    cpu.run(*arguments, "--block-steps", 1, "--threads", 1, "-o", "plain")
    assert {"final.npy", "snapshot_0002.npy", "totals.csv"} <= results("plain").keys()
    plans = [(1, 15), (2, 4), (3, 8), (7, 5), (8, 32 if "thin" in name[1] else 2)]
    for ranks, depth in plans[::2] if device.backend == "lazy" else plans:
        env = {"LAZY_SEED": ranks % 3, "DISTCOMPUTE_MESSAGE_LIMIT": 1000 if ranks == 3 else 1e9}
        options = ("--block-steps", depth, "--threads", 3, "-o", "run", "--force")
        device.run(*arguments, *options, ranks=ranks, env=env)
        assert_same_results("run", "plain")


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(211, 403), (23, 31, 70)], ids=str)
def test_quotients_of_any_size(cpu, gpu, shape):
    """The card divides in its own way, but at the ends of the range."""
    u, k, lot = np.random.default_rng(0).uniform(0, 1, (3, *shape))
    u *= np.geomspace(1e-320, 1e300, shape[-1]) * (lot > 0.3)
    k = np.select([lot < 0.02, lot > 0.98], [0, 1e-307], k)
    arguments = ("heat", saved("u", u), "--conductivity", saved("k", k), "--steps", 3)
    for program in (cpu, gpu):
        program.run(*arguments, "-o", program.backend)
    assert_same_results("cpu", "gpu")


@pytest.mark.parametrize("name", [CASES[1], CASES[3], CASES[5], CASES[7], CASES[10]], ids=" ".join)
def test_any_instruction_set(cpu, name):
    cpu.run(*case(name), "-o", "widest")
    for isa in ("avx2", "portable"):
        cpu.run(*case(name), "-o", isa, env={"DISTCOMPUTE_CPU_ISA": isa})
        assert_same_results(isa, "widest")


@pytest.mark.gpu
@pytest.mark.parametrize("shape", ["1500x2111", "150x131x270"])
@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize("order", [None, 2, 8])
def test_many_tiles_on_the_card(cpu, gpu, shape, precision, order):
    arguments = (f"random:{shape}", "--steps", 31, "--precision", precision)
    if order:
        arguments = ("wave", *arguments, "--order", order, "--speed", f"random:{shape}")
        arguments += ("--boundary", "absorbing,0-=fixed")
    else:
        arguments = ("heat", *arguments, *FACES)
    cpu.run(*arguments, "-o", "cpu")
    gpu.run(*arguments, "--block-steps", 16, "-o", "gpu")
    assert_same_results("gpu", "cpu")


@pytest.mark.parametrize("name", [CASES[0], CASES[6], CASES[7]], ids=" ".join)
def test_across_resumes(cpu, device, name):
    arguments = (*case(name), "-o", "run", "--resume")
    cpu.run(*case(name), "-o", "unbroken")
    cpu.run(*arguments, "--time-limit", "1ms", code=75)
    device.run(*arguments, "--time-limit", "1ms", "--block-steps", 3, ranks=3, code=75)
    cpu.run(*arguments, "--until", 0.5, ranks=8)
    assert device.record(*arguments, "--verify")["checkpoints"]["resumed_step"] == 16
    assert_same_results("run", "unbroken")


def test_version_1_still_resumes(cpu):
    np.save("u.npy", np.arange(20.0).reshape(4, 5) ** 2)
    Path("receivers.txt").write_text("1 2\n2 3\n")
    run = (
        "wave",
        "u.npy",
        "--steps",
        7,
        "--boundary",
        "1=periodic",
        "--receivers",
        "receivers.txt",
    )
    os.mkdir("run")
    Path("run/checkpoint.hdf5").write_bytes((FIXTURES / "checkpoint_wave_v1.hdf5").read_bytes())
    assert "after step 3" in cpu.run(*run, "-o", "run", "--resume").stderr
    cpu.run(*run, "--order", 2, "--dt", 0.63, "-o", "unbroken")
    for name in ("final.npy", "traces.npy"):
        assert results("run")[name] == results("unbroken")[name]


@pytest.mark.parametrize(
    "wait", ["halo ready>3", "halo downloaded>host", "halo unpacked>0", "slab moved>host"]
)
def test_lazy_back_end_notices_a_missing_wait(cpu, lazy, wait):
    arguments = ("heat", "random:300x200", "--steps", 9, "--block-steps", 2, "--force", "-o")
    cpu.run(*arguments, "right")
    done = lazy.run(*arguments, "found", ranks=2, env={"LAZY_SKIP": wait}, code=None)
    assert done.returncode or results("found") != results("right")
    lazy.run(*arguments, "found", ranks=2)
    assert_same_results("found", "right")


def test_deep_halos_mean_fewer_messages(cpu):
    def sent(depth):
        options = ("--steps", 1024, "--block-steps", depth, "-o", f"run{depth}")
        return cpu.record("heat", "random:64x16", *options, ranks=2)["messages_sent"]["max"]

    # The clock decides how often the ranks agree.
    assert sent(1) - sent(16) == pytest.approx(1024 - 64, abs=40)


@pytest.mark.parametrize(
    "env, cause",
    [
        ({"LAZY_FAIL_AT": 80, "LAZY_FAIL_RANK": 1}, "fell off the bus (rank 1 on"),
        (
            {"LD_PRELOAD": BUILD / "libfull_disk.so", "FULL_DISK_AFTER": 60000},
            "No space left",
        ),
    ],
)
def test_a_failure_on_one_rank_leaves_a_run_that_resumes(lazy, env, cause):
    Path("receivers.txt").write_text("5 5\n")
    run = ("wave", "random:40x30", "--dt", 0.5, "--steps", 60, "--snapshot-every", 3)
    run += ("--receivers", "receivers.txt")
    said = lazy.run(*run, "-o", "run", "--quiet", ranks=3, env=env, code=1).stderr
    assert said.count("error:") == 1 and cause in said
    assert Path("run/snapshot_0001.npy").exists() and not Path("run/final.npy").exists()
    lazy.run(*run, "-o", "run", "--resume")
    lazy.run(*run, "-o", "unbroken")
    assert_same_results("run", "unbroken")
