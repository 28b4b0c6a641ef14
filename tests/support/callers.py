"""Runs programs that call the library."""

import functools
import subprocess
import sys
import textwrap

from support.program import BUILD, LAUNCHER_REMARK, ROOT


@functools.cache
def sanitizer():
    """The ASan library that this build needs, which must load before any other; or ""."""
    words = subprocess.check_output(["ldd", BUILD / "libdistcompute.so"], text=True).split()
    return next((word for word in words if word.startswith("/") and "libasan" in word), "")


def launch(program, command, ranks=None, env=None, timeout=120):
    """The output of a command that must succeed without a word on standard error."""
    launcher = (
        ["mpirun", "--timeout", timeout - 5, "--bind-to", "none", "-np", ranks] if ranks else []
    )
    done = subprocess.run(
        [str(word) for word in [*launcher, *command]],
        env=program.environment(env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert (done.returncode, LAUNCHER_REMARK.sub("", done.stderr)) == (0, ""), (
        done.stdout + done.stderr
    )
    return done.stdout


def preloaded():
    """What starts a program that was built without ASan. Such programs have leaks of their own."""
    options = "ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1"
    return ["env", f"LD_PRELOAD={sanitizer()}", options] if sanitizer() else []


def python(program, *arguments, ranks=None, env=None):
    """With ranks, an exception on one ends them all."""
    env = {"PYTHONPATH": ROOT / "python", "DISTCOMPUTE_PREFIX": BUILD} | (env or {})
    aborting = ["-m", "mpi4py"] if ranks else []
    return launch(program, [*preloaded(), sys.executable, *aborting, *arguments], ranks, env)


def script(program, text, **how):
    """Runs code that has `context` on the program's device, `np`, `raises` and `distcompute`."""
    device = "cpu" if program.backend == "cpu" else "gpu"
    world = "__import__('mpi4py.MPI').MPI.COMM_WORLD" if how.get("ranks") else "None"
    head = (
        "import distcompute, numpy as np, unittest\n"
        "raises = unittest.TestCase().assertRaisesRegex\n"
        f"world = {world}\n"
        f"DEVICE = '{device}'\n"
        "context = distcompute.Context(world, device=DEVICE)\n"
    )
    return python(program, "-c", head + textwrap.dedent(text), **how)
