"""Hermite with no --eta: planets, brief encounters, and binaries and clusters in a galaxy."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.integrate import solve_ivp

from support.bodies import Bodies, cluster, integrate
from support.formats import read_hdf5, write_text
from support.program import FIXTURES, SHARED
from support.runs import assert_same_results, energy_table

HERMITE = ("nbody", "--integrator", "hermite")
G_AU, G_PC = 39.476926408897626, 4.498502151469551e-3
GALACTIC_ORBIT = (
    *("--units", "pc-msun-myr", "--shift", "8000,0,0", "--boost", "0,225,10"),
    *("--external", "nfw:Ms=4.37e11,a=16000", "--external", "hernquist:M=5e9,a=500"),
    *("--external", "miyamoto-nagai:M=6.8e10,a=3000,b=280"),
)


@pytest.fixture
def orbits():
    if not (SHARED / "orbits").exists():
        pytest.skip(f"the orbits are not in {SHARED}")
    return SHARED / "orbits"


def evolve(program, source, until, *options):
    source = write_text("in.txt", source) if isinstance(source, Bodies) else source
    result = program.result(*HERMITE, source, "--until", until, *options, "-o", "run", "--force")
    return result, read_hdf5("run/final.hdf5")


def binary(eccentricity, axis=1, G=1):
    """Of total mass 1, at apocentre."""
    r, v = axis * (1 + eccentricity), np.sqrt(G / axis * (1 - eccentricity) / (1 + eccentricity))
    shares = np.array([[0.25], [-0.75]])
    return Bodies([0.75, 0.25], shares * [r, 0, 0], shares * [0, v, 0])


def axes(bodies, G):
    """Of the orbits about the first body."""
    x, v = (part[1:] - part[0] for part in (bodies.position, bodies.velocity))
    pull = G * (bodies.mass[1:] + bodies.mass[0])
    return 1 / (2 / np.linalg.norm(x, axis=1) - (v * v).sum(axis=1) / pull)


def galaxy_field(position):
    """By a complex step, which is exact to rounding."""
    x, y, z = np.moveaxis(position[:, None] + 1e-30j * np.eye(3), -1, 0)
    r, disc = np.sqrt(x * x + y * y + z * z), 3000 + np.sqrt(z * z + 280**2)
    depth = 4.37e11 * np.log(1 + r / 16000) / r + 5e9 / (r + 500)
    return G_PC * (depth + 6.8e10 / np.sqrt(x * x + y * y + disc * disc)).imag / 1e-30


@pytest.mark.heavy
def test_the_planets_after_1000_years(cpu, orbits):
    final = evolve(cpu, orbits / "solar_system.txt", 1000, "--units", "au-msun-yr")[1]
    wanted = np.loadtxt(orbits / "solar_system_1000_years.txt")[:, 1:4]
    assert np.linalg.norm(final.position - wanted, axis=1).max() < 3e-4


@pytest.mark.long
def test_the_planets_after_30000_years(cpu, orbits):
    simulation = pytest.importorskip("rebound").Simulation()
    simulation.G, simulation.integrator, simulation.dt = G_AU, "whfast", 1 / 256
    for m, x, y, z, vx, vy, vz in np.loadtxt(orbits / "solar_system.txt"):
        simulation.add(m=m, x=x, y=y, z=z, vx=vx, vy=vy, vz=vz)
    simulation.integrate(30000)
    wanted = Bodies(*zip(*((p.m, p.xyz, p.vxyz) for p in simulation.particles), strict=True))
    final = evolve(cpu, orbits / "solar_system.txt", 30000, "--units", "au-msun-yr")[1]
    print("relative errors of the semi-major axes:", axes(final, G_AU) / axes(wanted, G_AU) - 1)
    np.testing.assert_allclose(axes(final, G_AU), axes(wanted, G_AU), rtol=1e-5)


def test_a_wide_binary_on_a_galactic_orbit(cpu, orbits):
    def rates(_, state):
        centre, gap, *velocities = state.reshape(4, 3)
        one, other = galaxy_field(centre + np.outer([0.5, -0.5], gap))
        bond = G_PC * gap / np.linalg.norm(gap) ** 3
        return np.ravel([*velocities, (one + other) / 2, one - other - bond])

    gap = np.subtract(*np.loadtxt(orbits / "wide_binary.txt"))
    start = np.r_[8000, 0, 0, gap[1:4], 0, 225, 10, gap[4:]]
    end = solve_ivp(rates, (0, 100), start, "DOP853", rtol=1e-10, atol=1e-12).y[:, -1]
    wanted = 1 / (2 / np.linalg.norm(end[3:6]) - end[9:] @ end[9:] / G_PC)
    final = evolve(cpu, orbits / "wide_binary.txt", 100, *GALACTIC_ORBIT)[1]
    assert axes(final, G_PC)[0] == pytest.approx(wanted, rel=1e-6)


@pytest.mark.parametrize("until", [1, pytest.param(40, marks=pytest.mark.long)])
@pytest.mark.heavy
def test_a_cluster_on_a_galactic_orbit(cpu, orbits, until):
    result = evolve(cpu, orbits / "cluster.txt", until, *GALACTIC_ORBIT)[0]
    print("energy_error_internal_max:", result["energy_error_internal_max"])
    assert result["energy_error_internal_max"] < 1e-6 * until


def test_rounding_far_from_the_origin_does_not_shorten_the_steps(cpu):
    start, period = binary(0.5, 5e-6, G_PC), 2 * np.pi * np.sqrt(5e-6**3 / G_PC)
    at_rest = evolve(cpu, start, 10 * period, *GALACTIC_ORBIT[:2])[0]
    result, final = evolve(cpu, start, 10 * period, *GALACTIC_ORBIT)
    assert result["steps"] < 1.5 * at_rest["steps"]
    assert axes(final, G_PC)[0] == pytest.approx(5e-6, rel=1e-4)


@pytest.mark.parametrize("eccentricity", [0.9, 0.9999])
def test_a_close_pericentre_far_from_the_origin_keeps_the_orbit(kernels, eccentricity):
    """At 8 kpc one double has two digits of the smaller pericentre."""
    start, period = binary(eccentricity, 5e-7, G_PC), 2 * np.pi * np.sqrt(5e-7**3 / G_PC)
    final = evolve(kernels, start, 20 * period, *GALACTIC_ORBIT)[1]
    assert axes(final, G_PC)[0] == pytest.approx(5e-7, rel=2e-5)


@pytest.mark.parametrize("eccentricity", [0, 0.2, 0.9])
def test_the_energy_hardly_drifts(cpu, eccentricity):
    """Without the symmetry in time, these orbits lose 8e-5 to 9e-4."""
    evolve(cpu, binary(eccentricity), 2000 * np.pi, "--eta", 0.01)
    assert abs(energy_table()["energy_error"]).max() < 1e-5


def test_a_brief_pass_by_a_light_body_is_not_missed(kernels):
    """The two meet head-on, after a quarter of an orbit each."""
    r = 1 + 1e-5
    start = Bodies(
        [1, 1e-10, 0], [[0, 0, 0], [1, 0, 0], [-r, 0, 0]], [[0, 0, 0], [0, 1, 0], [0, r**-0.5, 0]]
    )
    wanted = integrate(start, 2).velocity[2]
    kick = np.linalg.norm(wanted - integrate(start[[0, 2]], 2).velocity[1])
    found = evolve(kernels, start, 2)[1].velocity[2]
    assert kick > 5e-6 and np.linalg.norm(found - wanted) < 0.01 * kick


def ruled():
    bodies = cluster(100)
    bodies.mass[7] = 1
    return bodies


@pytest.mark.parametrize(
    "bodies, options, eta",
    [
        (cluster(100), (), 0.01),
        (cluster(100), ("--boost", "0,30,0"), 0.001),
        (cluster(100), ("--external", "plummer:M=9,a=3"), 0.001),
        (cluster(100), ("--external", "point:M=9"), 0.0004),
        (cluster(64), (), 0.0004),
        (ruled(), (), 0.0004),
        (ruled(), ("--eta", 0.02), 0.02),
    ],
)
def test_the_accuracy_suits_the_bodies(cpu, bodies, options, eta):
    line = (*HERMITE, write_text("in.txt", bodies), *options, "--until", 1, "-o", "run")
    assert cpu.record(*line, "--dry-run", ranks=2)["options"]["eta"] == eta


def resume(program, fixture, *line, **how):
    shutil.rmtree("run", ignore_errors=True)
    Path("run").mkdir()
    shutil.copy(FIXTURES / fixture, "run/checkpoint.hdf5")
    return program.run(*line, "-o", "run", "--resume", **how)


@pytest.mark.parametrize("scheme", [1, 2])
def test_checkpoints_of_each_scheme_go_on(cpu, scheme):
    """Both were stopped at time 0.5, and the first began with the --eta of its day."""
    source = write_text("in.txt", binary(0.5, 0.5))
    line = (*HERMITE, source, "--shift", "30,0,0", "--boost", "0,18,0", "--until", 3)
    line += ("--external", "plummer:M=1e4,a=1")
    fixture = f"checkpoint_hermite_orbit_v{scheme}.hdf5"
    said = resume(cpu, fixture, *line, ranks=2).stderr
    assert ("began with --eta 0.01, and keeps it" in said) == (scheme == 1)
    with h5py.File("run/checkpoint.hdf5") as file:
        assert file["State"].attrs["HermiteScheme"] == 2
    Path("run").rename("two")
    resume(cpu, fixture, *line)
    assert_same_results("run", "two")
    with h5py.File(FIXTURES / fixture) as file:
        assert 0.4 < file.attrs["Reached"] <= 0.5
    start = binary(0.5, 0.5)
    start.position += [30, 0, 0]
    start.velocity += [0, 18, 0]
    wanted = integrate(start, 3, field=lambda x: -1e4 * x / (1 + (x * x).sum(1))[:, None] ** 1.5)
    found = read_hdf5("run/final.hdf5")
    np.testing.assert_allclose(found.rows(), wanted.rows(), atol=2e-3 if scheme == 1 else 1e-6)
