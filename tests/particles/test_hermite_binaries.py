"""Hard binaries by Kepler's equation, against REBOUND's IAS15, SciPy and secular theory."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from support.bodies import Bodies, cluster, integrate, on_orbit
from support.formats import read_hdf5, write_text
from support.program import RANKS, SHARED
from support.runs import assert_same_results, energy_table, results

HERMITE = ("nbody", "--integrator", "hermite")
KEPLER = ("--binaries", "kepler")
G_PC = 4.498502151469551e-3


def evolve(program, bodies, until, *options, **how):
    line = (write_text("in.txt", bodies), "--until", until, *options, "-o", "run", "--force")
    return program.result(*HERMITE, *line, **how), read_hdf5("run/final.hdf5")


def binary(*elements, others=()):
    """Of mass 1 and at rest at the origin. The others are rows of m, x and v."""
    x, v = on_orbit(1, *elements)
    rows = np.array([[0.7, *(-0.3 * x), *(-0.3 * v)], [0.3, *(0.7 * x), *(0.7 * v)], *others])
    return Bodies(rows[:, 0], rows[:, 1:4], rows[:, 4:])


def orbit_of(bodies, pair=(0, 1), G=1):
    """a, and then the vectors e and j."""
    one, other = pair
    x, v = (vector[other] - vector[one] for vector in (bodies.position, bodies.velocity))
    GM, r = G * (bodies.mass[one] + bodies.mass[other]), np.linalg.norm(x)
    a, h = 1 / (2 / r - v @ v / GM), np.cross(x, v)
    return a, np.r_[np.cross(v, h) / GM - x / r, h / np.sqrt(abs(GM * a))]


def ias15(bodies, until, G=1):
    simulation = pytest.importorskip("rebound").Simulation()
    simulation.G = G
    for m, (x, y, z), (vx, vy, vz) in zip(
        bodies.mass, bodies.position, bodies.velocity, strict=True
    ):
        simulation.add(m=m, x=x, y=y, z=z, vx=vx, vy=vy, vz=vz)
    simulation.dt = 1e-9 * until
    simulation.integrate(until)
    return Bodies(*zip(*((p.m, p.xyz, p.vxyz) for p in simulation.particles), strict=True))


def test_lone_binaries_keep_their_phase_for_a_million_orbits(cpu):
    random = np.random.default_rng(1)
    for e in (0, 1e-13, 0.3, 0.9, 0.999):
        start = binary(1, e, *random.uniform(0, 180, 4))
        result, final = evolve(cpu, start, 2e6 * np.pi + 2, *KEPLER)
        assert result["steps"] < 10 and result["kepler_binaries"] == 1
        np.testing.assert_allclose(final.rows(), integrate(start, 2).rows(), atol=1e-5)


def test_few_bodies_are_followed_directly_by_default(cpu):
    result, _ = evolve(cpu, binary(1, 0.5, 0, 0, 0, 0), 20)
    assert "kepler_binaries" not in result
    assert "without --integrator hermite" in cpu.refusal("nbody", "in.txt", *KEPLER, "-o", "out")


@pytest.mark.parametrize("miss", [8, 25, 120])
def test_a_passing_star_changes_a_binary_as_under_ias15(kernels, miss):
    """The farthest turns it without its being resolved."""
    start = binary(1, 0.6, 50, 20, 70, 100, others=[[1.5, -600, miss, 0, 1, 0, 0.002]])
    result, final = evolve(kernels, start, 1200, *KEPLER, "--verify")
    assert result["kepler_binaries"] == 1 and result["energy_error_max"] < 3e-5
    assert result["steps"] < evolve(kernels, start, 1200)[0]["steps"] / (3 if miss < 100 else 100)
    (_, before), (a, found), (right_a, right) = map(orbit_of, (start, final, ias15(start, 1200)))
    assert np.linalg.norm(found - right) < 0.05 * np.linalg.norm(right - before)
    assert a == pytest.approx(right_a, rel=1e-4)


def test_a_test_particle_that_comes_near_feels_both_members(cpu):
    start = binary(1, 0.3, 0, 0, 0, 0, others=[[0, -100, 3, 0, 1, 0, 0]])
    _, final = evolve(cpu, start, 200, *KEPLER, "--verify")
    np.testing.assert_allclose(final.velocity, integrate(start, 200).velocity, atol=2e-4)


@pytest.mark.parametrize("by", ["a body", "--external"])
def test_a_far_companion_drives_kozais_cycle(cpu, by):
    """From a circle at 65 degrees, e peaks at sqrt(1 - 5/3 cos^2 i), over ten million orbits."""
    speed = (101 / 600) ** 0.5
    if by == "a body":
        start, options = binary(1, 0.01, 65, 0, 0, 0, others=[[100, 600, 0, 0, 0, speed, 0]]), ()
    else:
        start = binary(1, 0.01, 65, 0, 0, 0)
        options = ("--external", "point:M=101", "--shift", "600,0,0", "--boost", f"0,{speed},0")
    evolve(cpu, start, 1.2e7, *KEPLER, *options, "--track", 2, "--primary", 1, "--eta", 0.003)
    track = np.genfromtxt("run/tracks.csv", delimiter=",", names=True)
    cosine = np.cos(np.radians(track["inclination"]))
    assert track["e"].max() == pytest.approx((1 - 5 / 3 * cosine[0] ** 2) ** 0.5, abs=0.003)
    np.testing.assert_allclose(cosine * (1 - track["e"] ** 2) ** 0.5, cosine[0], atol=0.003)


def among_far_stars(bodies):
    stars = cluster(99)
    return Bodies(
        [*bodies.mass, *(99 * stars.mass)],
        [*bodies.position, *(3e5 * stars.position + 1e5)],
        [*bodies.velocity, *(0.018 * stars.velocity)],
    )


@pytest.mark.parametrize("mass", [1e-3, 0])
def test_a_planet_about_a_clusters_binary_precesses_by_default(cpu, mass):
    x, v = on_orbit(1, 40, 0.05, 40, 0, 0, 0)
    start = binary(1, 0.1, 0, 0, 0, 0, others=[[mass, *x, *v]])
    result, final = evolve(cpu, among_far_stars(start), 6000)

    def normal(bodies):
        x, v = (w[2] - bodies.mass[:2] @ w[:2] for w in (bodies.position, bodies.velocity))
        return np.cross(x, v) / np.linalg.norm(np.cross(x, v))

    turn = normal(ias15(start, 6000)) - normal(start)
    assert "kepler_binaries" not in result and np.linalg.norm(turn) > 1e-3
    assert np.linalg.norm(normal(final) - normal(start) - turn) < 0.1 * np.linalg.norm(turn)


@pytest.mark.parametrize("ruler", ["a body", "--external"])
def test_a_heavy_centre_leaves_a_clusters_binaries_to_kepler(cpu, ruler):
    """At 8 kpc, such a pericentre would have only five digits."""
    hole = [[4e10, -1.6e9, 0, 0, 0, -5, 0]] if ruler == "a body" else []
    start = binary(1, 0.99, 10, 20, 30, 0, others=hole)
    orbit = ("--external", "point:M=4e10", "--shift", "1.6e9,0,0", "--boost", "0,5,0")
    result, final = evolve(cpu, among_far_stars(start), 1e4, *(() if hole else orbit))
    assert result["kepler_binaries"] == 1 and orbit_of(final)[0] == pytest.approx(1, abs=0.02)


def test_a_pair_that_rules_its_system_is_followed_directly(cpu):
    bodies = among_far_stars(binary(1, 0.3, 0, 0, 0, 0))
    bodies.mass[2:] *= 1e-3
    assert "kepler_binaries" not in evolve(cpu, bodies, 20)[0]


def crowded_cluster():
    """The members lie in different tiles. A quick star passes one pair at the time 1/64."""
    bodies, random = cluster(701), np.random.default_rng(4)
    bodies.mass[5::50] = 0
    for index, a in enumerate(np.geomspace(1e-6, 1e-3, 24)):
        one, other = 10 * index, 700 - 7 * index - (index % 50 == 0)
        bodies.mass[[one, other]] = 2e-3, 1e-3
        x, v = on_orbit(3e-3, a, *random.uniform(0, [0.9, 180, 360, 360, 360]))
        bodies.position[other] = bodies.position[one] + x
        bodies.velocity[[one, other]] = bodies.velocity[one] + np.outer([-1 / 3, 2 / 3], v)
    pair = [160, 588]
    centre, drift = (np.dot([2 / 3, 1 / 3], w[pair]) for w in (bodies.position, bodies.velocity))
    bodies.position[1], bodies.velocity[1] = np.add(
        [centre, drift], [[-7 / 64, 1e-3, 0], [7, 0, 0]]
    )
    return write_text("in.txt", bodies)


@pytest.mark.heavy
@pytest.mark.sweep
@pytest.mark.parametrize("ranks", [3, *(ranks for ranks in RANKS if ranks != 3)])
def test_ranks_outputs_and_resumes_change_no_bit(device, ranks):
    line, end = (*HERMITE, crowded_cluster(), "--energy-every", 2**-7), ("--until", 2**-5)
    result = device.result(*line, *end, "--verify", "-o", "whole")
    assert result["kepler_binaries"] == 24 and result["energy_error_max"] < 1e-6
    resumed = (*line, "-o", "run", "--resume")
    assert device.result(*resumed, "--until", 2**-6, ranks=ranks)["kepler_binaries"] == 23
    device.run(*resumed, *end, "--time-limit", "1ms", code=75, ranks=2)
    device.run(*resumed, *end, ranks=ranks)
    assert_same_results("run", "whole")
    device.run(*line, *end, "--snapshot-every", 0.0041, "-o", "watched")
    assert results("watched")["final.hdf5"] == results("whole")["final.hdf5"]


def test_a_softened_system_has_no_kepler_orbits(cpu):
    start = binary(1, 0.5, 0, 0, 0, 0)
    result, final = evolve(cpu, start, 9, *KEPLER, "--softening", 0.1)
    assert "kepler_binaries" not in result
    assert np.array_equal(final.rows(), evolve(cpu, start, 9, "--softening", 0.1)[1].rows())


def test_a_resume_may_go_on_directly(cpu):
    start = binary(1, 0.5, 10, 0, 0, 0, others=[[1e-3, 80, 0, 0, 0, 1, 0]])
    evolve(cpu, start, 10, *KEPLER)
    result = cpu.result(*HERMITE, "in.txt", "--until", 60, "-o", "run", "--resume")
    assert "kepler_binaries" not in result
    np.testing.assert_allclose(
        read_hdf5("run/final.hdf5").rows(), integrate(start, 60).rows(), atol=1e-4
    )


@pytest.fixture
def real_cluster():
    """Its path, its bodies, and its bound pairs within 2,000 au."""
    path = SHARED / "orbits/cluster_with_binaries.txt"
    if not path.exists():
        pytest.skip(f"the orbits are not in {SHARED}")
    rows = np.loadtxt(path)
    bodies = Bodies(rows[:, 0], rows[:, 1:4], rows[:, 4:])
    pairs = KDTree(bodies.position).query_pairs(0.01)
    pairs = [pair for pair in sorted(pairs) if 0 < orbit_of(bodies, pair, G_PC)[0] < 0.01]
    assert len(pairs) == 50
    return path, bodies, pairs


@pytest.mark.heavy
@pytest.mark.parametrize("until", [1, pytest.param(100, marks=pytest.mark.long)])
def test_a_cluster_keeps_its_energy_without_that_of_its_binaries(kernels, real_cluster, until):
    path, bodies, pairs = real_cluster
    kernels.run(*HERMITE, path, "--units", "pc-msun-myr", "--until", until, "--verify", "-o", "run")
    own = sum(-G_PC * bodies.mass[[*p]].prod() / 2 / orbit_of(bodies, p, G_PC)[0] for p in pairs)
    energy = energy_table()["kinetic"] + energy_table()["potential"]
    assert np.ptp(energy) < 1e-5 * until**0.5 * abs(energy[0] - own)


@pytest.mark.long
def test_a_clusters_binaries_agree_with_ias15(cpu, real_cluster):
    """IAS15 gets each pair of over 30 au with its 40 nearest stars, other binaries as points.
    The tighter pairs must stay as they were."""
    path, start, pairs = real_cluster
    cpu.run(*HERMITE, path, "--units", "pc-msun-myr", "--until", 0.05, "-o", "run")
    final = read_hdf5("run/final.hdf5")
    points = Bodies(start.mass.copy(), start.position.copy(), start.velocity.copy())
    for pair in map(list, pairs):
        for vector in (points.position, points.velocity):
            vector[pair] = np.average(vector[pair], axis=0, weights=start.mass[pair])
        points.mass[pair] = start.mass[pair].sum(), 0
    for pair in pairs:
        (a, before), (found_a, found) = (orbit_of(state, pair, G_PC) for state in (start, final))
        right_a, right = a, before
        if a > 1.5e-4:
            distance = np.linalg.norm(points.position - start.position[pair[0]], axis=1)
            near = [k for k in np.argsort(distance) if points.mass[k] and k not in pair][:40]
            parts = start[list(pair)], points[near]
            joined = (
                np.concatenate([getattr(part, name) for part in parts])
                for name in ("mass", "position", "velocity")
            )
            right_a, right = orbit_of(ias15(Bodies(*joined), 0.05, G_PC), G=G_PC)
        assert found_a == pytest.approx(right_a, rel=1e-5) and np.linalg.norm(found - right) < 5e-5
