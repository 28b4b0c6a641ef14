"""No SIGKILL loses a run. DISTCOMPUTE_KILLS sets the number of random ones."""

import contextlib
import os
import random
import shutil
import signal
import time
from pathlib import Path

from support.program import BUILD
from support.runs import assert_same_results, ranks_of, running, wait_for_new_checkpoint

KILLS = int(os.environ.get("DISTCOMPUTE_KILLS", 8))
# The disk must have room for every snapshot up to this end.
UNREACHED = ("--steps", 10**5 + 2000 * KILLS)


def test_a_kill_before_each_change_to_the_folder(cpu):
    """The run that is killed first starts afresh, and then goes on past an earlier end."""
    run = ("nbody", "plummer:20", "--softening", 0.05, "--dt", 0.01, "--snapshot-every", 0.02)
    for steps in (2, 4):
        arguments = (*run, "--steps", steps, "--resume", "-o")
        cpu.run(*arguments, f"unbroken{steps}")
        for call in range(1, 1000):
            shutil.rmtree("run", ignore_errors=True)
            if steps == 4:
                shutil.copytree("unbroken2", "run")
            env = {"LD_PRELOAD": BUILD / "libsudden_death.so", "DIE_AT": call, "TMPDIR": "."}
            if cpu.run(*arguments, "run", env=env, code=None).returncode != -signal.SIGKILL:
                break
            cpu.run(*arguments, "run")
            assert_same_results("run", f"unbroken{steps}")
        assert call > 15


def test_kills_at_random_moments(kernels):
    run = ("nbody", "collision:2500", "--softening", 0.05, "--dt", 0.01, "--precision", "single")
    run += ("--snapshot-every", 0.255, "--energy-every", 0.1)
    resume = ("-o", "run", "--resume", "--checkpoint-every", "1ms")
    chance, in_a_write = random.Random(4), 0
    for _ in range(KILLS):
        ranks, victims = chance.choice([1, 2, 3, 3, 8]), chance.choice(["one", "all", "launcher"])
        with running(kernels, *run, *UNREACHED, *resume, ranks=ranks) as process:
            starting = chance.random() < 0.15
            if not starting:
                wait_for_new_checkpoint(process)
            time.sleep(chance.uniform(0, 0.3 if starting else 0.05))
            assert process.poll() is None, process.communicate()[1]
            pids, pick = ranks_of(process), chance.randrange(8)
            if victims == "one" and len(pids) == ranks and not starting:
                pids = [pids[pick % ranks]]
            else:
                pids = [process.pid, *(pids if victims == "all" else [])]
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            process.wait(60)
            said = os.read(process.stderr.fileno(), 1 << 16) if ranks == 1 else b""
        assert b"checksum" not in said and b"cut short" not in said
        in_a_write += any(Path("run").glob(".*.partial"))
    print(f"{in_a_write} of {KILLS} kills came during a write")
    reached = kernels.record(*run, *UNREACHED, *resume, "--dry-run")["plan"]["resumed_step"]
    assert reached > 0
    kernels.run(*run, "--steps", reached + 30, *resume)
    kernels.run(*run, "--steps", reached + 30, "-o", "unbroken")
    assert_same_results("run", "unbroken")
