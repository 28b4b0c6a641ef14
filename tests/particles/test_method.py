"""What --method auto takes, and what a run says of the physics that it used."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from support.bodies import Bodies, cluster, galaxy, gravity, relative_errors
from support.callers import script
from support.formats import read_hdf5, write_hdf5, write_text
from support.program import FIXTURES, RANKS

STEPS = ("--G", 1, "--softening", 0.25, "--dt", 0.0625)


def swarm(sources, count):
    """On a lattice, so that a stored checkpoint finds the same input on every machine."""
    position = np.column_stack(np.unravel_index(np.arange(count), (64, 64, 64))) / 8
    mass = np.zeros(count)
    mass[np.arange(sources) * (count // sources)] = 0.25
    return Bodies(mass, position, np.zeros((count, 3)))


def method_of(record):
    return record["options"]["method"], record["options"]["precision"]


@pytest.mark.parametrize("ranks", RANKS)
def test_planets_with_many_test_particles_are_summed_directly(cpu, ranks):
    bodies = swarm(5, 66_005)
    write_hdf5("in.hdf5", bodies)
    record = cpu.record("forces", "in.hdf5", "--G", 1, "-o", "out.hdf5", ranks=ranks)
    assert method_of(record) == ("direct", "double") and "theta" not in record["options"]
    chosen = range(0, 66_005, 3001)
    found = read_hdf5("out.hdf5").acceleration[chosen]
    assert relative_errors(found, gravity(bodies, chosen=chosen)[0]).max() < 1e-13


@pytest.mark.parametrize("sources, method", [(2**15, "direct"), (2**15 + 1, "tree")])
def test_auto_counts_sources_times_bodies(cpu, sources, method):
    write_hdf5("in.hdf5", swarm(sources, 2**17))
    run = ("nbody", "in.hdf5", *STEPS, "--steps", 1, "--dry-run", "-o", "run")
    record = cpu.record(*run, ranks=3)
    assert record["options"]["method"] == method
    assert record["plan"] == cpu.record(*run, "--method", method, ranks=3)["plan"]


def test_the_library_chooses_alike(cpu):
    script(
        cpu,
        """
        position, mass = np.random.default_rng(2).normal(size=(66_005, 3)), np.zeros(66_005)
        mass[:5] = 1
        found = context.gravity(mass, position).potential[5:]
        wanted = -(1 / np.linalg.norm(position[5:, None] - position[:5], axis=2)).sum(axis=1)
        assert abs(found / wanted - 1).max() < 1e-13
        """,
    )


def test_a_run_that_began_on_the_tree_stays_on_it(cpu):
    """The fixture is of version 1, from when `auto` counted all bodies."""
    write_hdf5("in.hdf5", swarm(5, 66_005))
    Path("run").mkdir()
    shutil.copy(FIXTURES / "checkpoint_auto_tree_v1.hdf5", "run/checkpoint.hdf5")
    run = ("nbody", "in.hdf5", *STEPS, "--steps", 2)
    resume = (*run, "-o", "run", "--resume")
    assert "--method was tree, and is now direct" in cpu.refusal(*resume, "--method", "direct")
    assert method_of(cpu.record(*resume, "--dry-run", ranks=3)) == ("tree", "single")
    assert method_of(cpu.record(*resume)) == ("tree", "single")
    cpu.run(*run, "--method", "tree", "-o", "unbroken")
    assert Path("run/final.hdf5").read_bytes() == Path("unbroken/final.hdf5").read_bytes()
    assert method_of(cpu.record(*run, "-o", "new")) == ("direct", "double")


def physics_shown(done):
    return re.findall(r"^(?:G|units|softening) +(.*)$", done.stdout, re.MULTILINE)


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_summary_shows_the_physics_that_was_used(cpu, ranks):
    source = write_text("in.txt", galaxy((0, 30, 20, 0, 0, 0)))
    run = ("--dt", 1e-6, "--steps", 1, "--force", "-o")
    done = cpu.run("nbody", source, "--units", "gadget", "--softening", "2=0.5", *run, "run")
    G, *rest = physics_shown(done)
    assert float(G) == pytest.approx(43007.1, rel=1e-5) and rest == ["gadget", "1=0.125,2=0.5"]
    inherited = cpu.run("nbody", "run/final.hdf5", *run, "next", ranks=ranks)
    assert physics_shown(inherited) == [G, *rest]


def test_the_summary_of_forces_shows_its_defaults(cpu):
    bodies = cluster(9)
    assert physics_shown(cpu.run("forces", write_text("in.txt", bodies))) == ["1", "nbody", "0"]
    bodies.softening = np.linspace(0.25, 0.5, 9)
    done = cpu.run("forces", write_text("in.txt", bodies), "--G", 2)
    assert physics_shown(done) == ["2", "not stated", "0.25 to 0.5"]
