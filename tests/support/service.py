"""A queue named Q, and its server."""

import contextlib
import os
from pathlib import Path

from support.program import Program
from support.runs import running, wait_for

CLIENT = Program("cpu")
TRIVIAL = ("reduce", "zeros:2x2")
ORBITS = ("nbody", "plummer:300", "--softening", 0.05, "--dt", 0.001, "--checkpoint-every", "0.1s")
ENDLESS = (*ORBITS, "--steps", 10**8)


def submit(*command, options=()):
    return int(CLIENT.run("submit", "Q", *options, "--", *command).stdout)


def submit_lines(lines):
    Path("lines.txt").write_text("".join(" ".join(map(str, line)) + "\n" for line in lines))
    return [int(word) for word in CLIENT.run("submit", "Q", "--from", "lines.txt").stdout.split()]


def states():
    return {job["id"]: job["state"] for job in CLIENT.result("status", "Q")["jobs"]}


def details(job):
    return CLIENT.result("status", "Q", job)["jobs"][0]


def lying_in(state):
    return sorted(int(name) for name in os.listdir(f"Q/{state}"))


def drain(program=CLIENT, **how):
    """Serves until the queue is empty."""
    return program.run("serve", "Q", "--idle-exit", "1ms", **how)


@contextlib.contextmanager
def server(program=CLIENT, **how):
    Path("Q/server.json").unlink(missing_ok=True)  # a killed one leaves it
    with running(program, "serve", "Q", "--quiet", **how) as process:
        wait_for(process, Path("Q/server.json").exists)
        yield process


def wait_until_begun(process, job):
    wait_for(process, Path(f"Q/marks/{job}.begun").exists)
