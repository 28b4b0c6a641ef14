"""Short runs that take every path through the ring of the direct method."""

from pathlib import Path

import numpy as np
import pytest

from support.bodies import cluster
from support.formats import write_text
from support.runs import HIDDEN

COMPUTE, COMPUTE_2, UPLOAD, DOWNLOAD = range(4)  # the streams, as LAZY_SKIP numbers them
STEPS = ("--dt", 0.01, "--until", 0.025)


def outputs(program, source, *options, **how):
    program.run("nbody", source, "-o", "run", "--force", *options, **how)
    varying = HIDDEN | {"record.json"}
    return {p.name: p.read_bytes() for p in sorted(Path("run").iterdir()) if p.name not in varying}


def mixed_system(count=5300, massless=1100):
    """Tiles of equal and unequal masses and softenings, with test particles among them."""
    bodies = cluster(count)
    bodies.mass[: count // 2] = 1 / count
    bodies.mass[np.random.default_rng(2).choice(count, massless, replace=False)] = 0
    bodies.softening = np.where(np.arange(count) < 0.7 * count, 0.02, 0.05)
    return write_text("mixed.txt", bodies)


def assert_the_ring_needs(cpu, lazy, wait, *options, **how):
    """In some system and order."""
    for seed in range(6):
        for massless in (0, 500, 1300):
            arguments = ("forces", mixed_system(2100, massless), "--force", "-o")
            on_card = (*arguments, "found.hdf5", *options)
            env = {"LAZY_SKIP": wait, "LAZY_SEED": seed}
            done = lazy.run(*on_card, ranks=6, env=env, code=None, **how)
            cpu.run(*arguments, "right.hdf5")
            right = Path("right.hdf5").read_bytes()
            if done.returncode or Path("found.hdf5").read_bytes() != right:
                lazy.run(*on_card, ranks=6, env={"LAZY_SEED": seed}, **how)
                assert Path("found.hdf5").read_bytes() == right
                return
    pytest.fail(f"nothing went wrong without the wait {wait}")
