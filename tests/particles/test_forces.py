"""Accelerations and potentials against a sum in long double."""

from pathlib import Path

import numpy as np
import pytest

from support.bodies import Bodies, assert_same_bodies, cluster, gravity, relative_errors
from support.formats import read_hdf5, read_text, write_text
from support.program import RANKS, SHARED

LIMIT = {"double": 1e-14, "single": 1e-6}
both_precisions = pytest.mark.parametrize("precision", LIMIT)


def forces_on(program, bodies, *options, **how):
    """The forces in the order of the bodies, whatever their types."""
    write_text("in.txt", bodies)
    program.run("forces", "in.txt", "-o", "out.txt", "--force", *options, **how)
    found = read_text("out.txt")
    assert_same_bodies(found, bodies)
    return found


def check(found, precision, softening=0.0, G=1.0, samples=150):
    count = len(found.mass)
    chosen = np.unique(
        np.r_[np.linspace(0, count - 1, samples).astype(int), : 3 if count > 2 else 0]
    )
    acceleration, potential = gravity(found, softening, G, chosen)
    errors = relative_errors(found.acceleration[chosen], acceleration)
    assert np.median(errors) < LIMIT[precision]
    assert errors.max() < 300 * LIMIT[precision]
    np.testing.assert_allclose(found.potential[chosen], potential, rtol=20 * LIMIT[precision])
    return errors


@both_precisions
@pytest.mark.parametrize("ranks", RANKS)
@pytest.mark.sweep
def test_ragged_cluster(device, precision, ranks):
    found = forces_on(device, cluster(4701), "--precision", precision, ranks=ranks)
    check(found, precision)


@both_precisions
@pytest.mark.parametrize("count", [2, 3, 33, 256, 257, 512, 513, 1024])
def test_small_systems_on_more_ranks_than_tiles(kernels, precision, count):
    ranks = 8 if count == 3 else 3 if count % 2 else 1
    options = ("--precision", precision, "--softening", 0.01)
    check(forces_on(kernels, cluster(count), *options, ranks=ranks), precision, 0.01)


@both_precisions
def test_one_body_feels_nothing(device, precision):
    found = forces_on(device, cluster(1), "--precision", precision, ranks=2)
    assert not found.acceleration.any() and not found.potential.any()


@both_precisions
@pytest.mark.parametrize("isa", ["portable", "avx2", "avx512"])
def test_each_instruction_set(cpu, precision, isa):
    env = {"DISTCOMPUTE_CPU_ISA": isa}
    if cpu.record("forces", "plummer:2", env=env)["hardware"]["instruction_set"] != isa:
        pytest.skip(f"this CPU has no {isa}")
    bodies = cluster(1500)
    bodies.mass[::5] = 0
    check(forces_on(cpu, bodies, "--precision", precision, env=env), precision)


@both_precisions
def test_tiles_of_equal_masses(kernels, precision):
    bodies = cluster(4000)
    bodies.mass = np.where(np.arange(4000) < 1800, 3e-4, 1e-4)
    bodies.mass[3200:] = 0
    check(forces_on(kernels, bodies, "--precision", precision, ranks=2), precision)


@both_precisions
def test_si_units(kernels, precision):
    bodies = cluster(3000)
    bodies = Bodies(bodies.mass * 2e42, bodies.position * 3e20, bodies.velocity * 6e5)
    found = forces_on(kernels, bodies, "--precision", precision, "--units", "si")
    check(found, precision, G=6.6743e-11)


@both_precisions
@pytest.mark.parametrize("scale", [1e-90, 1e90])
def test_absurd_units(kernels, precision, scale):
    bodies = cluster(600)
    bodies = Bodies(bodies.mass / scale, bodies.position * scale, bodies.velocity / scale)
    check(forces_on(kernels, bodies, "--precision", precision), precision)


@both_precisions
def test_a_million_radii_from_the_origin(kernels, precision):
    bodies = cluster(3000)
    bodies.position += [1e6, -2e6, 3e5]
    check(forces_on(kernels, bodies, "--precision", precision), precision)


@both_precisions
@pytest.mark.parametrize("distance", [1e6, 1e11])
def test_one_far_escaper(kernels, precision, distance):
    bodies = cluster(3000)
    bodies.position[0] = [distance, distance / 3, 0]
    errors = check(forces_on(kernels, bodies, "--precision", precision), precision)
    assert errors[0] < 3 * LIMIT[precision]


@pytest.mark.parametrize("precision, mass", [("single", 1e8), ("double", 700)])
def test_a_sun_feels_a_tiny_body(kernels, precision, mass):
    bodies = Bodies([2e30, mass], [[0, 0, 0], [1e11, 7e10, 3e9]], np.zeros((2, 3)))
    found = forces_on(kernels, bodies, "--precision", precision, "--units", "si", "--verify")
    check(found, precision, G=6.6743e-11)
    bodies.mass[1] *= 1e-12
    done = kernels.run("forces", write_text("in.txt", bodies), "--precision", precision)
    assert "warning: one body outweighs" in done.stderr


def test_hard_binary_and_far_halo(kernels):
    bodies = cluster(2000)
    bodies.position[1] = bodies.position[0] + [1e-10, 0, 2e-11]
    bodies.position[2] *= 1e8
    bodies.position[-200:] *= 1e7
    errors = check(forces_on(kernels, bodies, ranks=3), "double")
    assert errors.max() < 1e-14


@both_precisions
@pytest.mark.parametrize("order", ["sorted", "mixed"])
def test_a_pair_takes_the_larger_softening(kernels, precision, order):
    bodies = cluster(2500)
    bodies.type = np.random.default_rng(3).choice([1, 2, 4], 2500)
    if order == "sorted":
        bodies.type.sort()
    options = ("--precision", precision, "--softening", "1=0.4,0.02,2=0.1")
    found = forces_on(kernels, bodies, *options, ranks=2)
    check(found, precision, np.take([0, 0.4, 0.1, 0, 0.02], bodies.type))


@both_precisions
@pytest.mark.parametrize("sources", [3, 1300])
def test_massless_bodies(device, precision, sources):
    bodies = cluster(5000)
    bodies.mass[np.random.default_rng(5).permutation(np.arange(5000))[sources:]] = 0
    massless = np.flatnonzero(bodies.mass == 0)
    bodies.position[massless[1]] = bodies.position[massless[0]]
    found = forces_on(device, bodies, "--precision", precision, ranks=3)
    check(found[np.argsort(-bodies.mass, kind="stable")], precision)


def test_massless_bodies_cost_sources_times_bodies(cpu):
    bodies = cluster(3000)
    bodies.mass[4:] = 0
    record = cpu.record("forces", write_text("in.txt", bodies), ranks=3)
    assert record["rate"]["value"] * record["seconds"]["work"] == pytest.approx(4 * 3000)


@pytest.mark.parametrize("seed", range(8))
def test_random_systems(device, seed):
    random = np.random.default_rng(seed)
    count, precision = int(random.integers(20, 3000)), ["single", "double"][seed % 2]
    bodies = cluster(count, seed)
    bodies.mass[random.random(count) < random.choice([0, 0.5])] = 0
    bodies.softening = random.choice(random.uniform(0, 0.2, random.integers(1, 4)), count)
    how = {"ranks": int(random.integers(1, 8)), "env": {"LAZY_SEED": seed}}
    check(forces_on(device, bodies, "--precision", precision, **how), precision, bodies.softening)


@both_precisions
def test_real_files(kernels, expected, precision):
    files = {name: facts for name, facts in expected.items() if name.startswith("particles/")}
    assert len(files) == 5
    for ranks, (name, facts) in zip([1, 2, 3, 8, 3], files.items(), strict=True):
        options = ("--G", facts["G"], "--softening", facts["softening"], "--precision", precision)
        result = kernels.result("forces", SHARED / name, *options, ranks=ranks)
        assert result["bodies"] == facts["n"]
        for key in ("mass", "kinetic", "potential"):
            assert result[key] == pytest.approx(facts[key], 1e-9 if precision == "double" else 1e-5)


def test_hdf5_output_adds_the_forces(cpu):
    bodies = cluster(100)
    result = cpu.result("forces", write_text("in.txt", bodies), "--G", 2, "-o", "f.hdf5", ranks=3)
    found = read_hdf5("f.hdf5")
    assert_same_bodies(found, bodies)
    check(found, "double", G=2)
    assert result["potential"] == pytest.approx(0.5 * found.mass @ found.potential, 1e-14)


@pytest.mark.parametrize("scale", [1.001, "nan"])
def test_verify_fails_on_wrong_forces(lazy, scale):
    arguments = ("forces", "plummer:700", "--verify")
    assert lazy.record(*arguments, ranks=2)["verify"]["passed"]
    done = lazy.run(*arguments, "-o", "f.hdf5", ranks=2, env={"LAZY_SCALE": scale}, code=1)
    assert "--verify failed" in done.stderr
    assert not Path("f.hdf5").exists()
