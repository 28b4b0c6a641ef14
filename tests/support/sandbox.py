"""A private machine for tests that need root: its own network, processes, mounts and host name."""

import contextlib
import os
import shutil
import subprocess
import time

import pytest

from support.program import Program

NAMESPACES = ["--net", "--pid", "--mount", "--uts", "--ipc"]
# The first process lasts as long as its input is open, and the kernel then kills all the others.
# So nothing outlives pytest, however that ends. As a shell, it also reaps the orphans.
FIRST_PROCESS = """
set -e
ip link set lo up
mount -t tmpfs none /run
mount -t tmpfs none /dev/shm
echo ready
cat >/dev/null
exit
"""


class Sandbox:
    def __init__(self, pid):
        self.pid = pid
        self.environment = {
            name: value
            for name, value in Program("lazy").environment().items()
            if not name.startswith(("SLURM", "SBATCH_", "SQUEUE_", "SRUN_", "SALLOC_", "PMI"))
        } | {"DISTCOMPUTE_SANDBOX": "1", "PATH": system_path()}
        # Open MPI names its files by host and process id, which two sandboxes may have in common.
        self.environment["TMPDIR"] = "/run"

    def run(self, *command, cwd=None, env=None, code=0):
        """Checks the exit code, unless `code` is None."""
        spaces = f"/proc/{self.pid}/ns"
        enter = [f"--net={spaces}/net", f"--pid={spaces}/pid_for_children", f"--uts={spaces}/uts"]
        enter += [f"--mount={spaces}/mnt", f"--ipc={spaces}/ipc"]
        done = subprocess.run(
            ["nsenter", *enter, "env", f"--chdir={cwd or os.getcwd()}", *map(str, command)],
            env=self.environment | {name: str(value) for name, value in (env or {}).items()},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert code in (None, done.returncode), f"exit {done.returncode}: {done.stderr}"
        return done


def system_path():
    return f"{os.environ['PATH']}:/usr/sbin:/sbin"


@contextlib.contextmanager
def sandbox(*programs):
    """Skips the test, and says why, without root, namespaces or one of the programs."""
    if os.geteuid():
        pytest.skip("private namespaces need root")
    for program in ("unshare", "nsenter", "ip", *programs):
        if not shutil.which(program, path=system_path()):
            pytest.skip(f"{program} is not installed")
    with subprocess.Popen(
        ["unshare", *NAMESPACES, "--mount-proc", "--kill-child", "bash", "-c", FIRST_PROCESS],
        env=os.environ | {"PATH": system_path()},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as first:
        answer = first.stdout.readline().strip()
        if answer != "ready":
            pytest.skip(f"no private namespaces here: {answer}")
        yield Sandbox(first.pid)


def wait_for(condition, seconds=240):
    """Returns the condition's first true value."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, f"still waiting after {seconds} s"
        time.sleep(0.1)
    return value
