"""The models in equilibrium, against their formulas and the Jeans equation."""

import itertools
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import integrate, special, stats

from support.formats import read_hdf5
from support.program import RANKS
from support.runs import energy_table

RADII = np.geomspace(1e-5, 1e5, 20001)


def hernquist(r):
    return 1 / (r * (1 + r) ** 3)


def nfw(c):
    def density(r):
        x = c * np.minimum(r, 1)
        outside = np.maximum(r, 1)
        fall = outside ** (4 - (1 + 3 * c) / (1 + c)) * np.exp(-4 * (outside - 1))
        return fall / (x * (1 + x) ** 2)

    return density


def king(W0):
    """With a half-mass radius of 1."""

    def of_depth(W):
        W = np.maximum(W, 0)
        return np.exp(W) * special.gammainc(2.5, W)

    def poisson(r, state):
        return [-state[1] / r**2, 9 * r**2 * of_depth(state[0]) / of_depth(W0)]

    W, mass = integrate.solve_ivp(
        poisson, RADII[[0, -1]], [W0, 0], t_eval=RADII, rtol=1e-9, atol=1e-18
    ).y
    half = np.interp(mass[-1] / 2, mass, RADII)
    return lambda r: of_depth(np.interp(r * half, RADII, W))


def generated(cpu, name, *options, **how):
    cpu.run("convert", name, "-o", "bodies.hdf5", "--force", *options, **how)
    return read_hdf5("bodies.hdf5")


@pytest.mark.parametrize(
    ("name", "density"),
    [
        ("hernquist:100000", lambda: hernquist),
        ("nfw:100000", lambda: nfw(10)),
        ("nfw:100000:c=1", lambda: nfw(1)),
        ("nfw:100000:c=1000", lambda: nfw(1000)),
        ("king:100000:rh=1:W0=0.5", lambda: king(0.5)),
        ("king:100000:rh=1", lambda: king(6)),
        ("king:100000:rh=1:W0=16", lambda: king(16)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mass_and_moments_of_the_speed_at_each_radius(cpu, name, density):
    bodies, rho = generated(cpu, name), density()(RADII)
    mass = integrate.cumulative_trapezoid(rho * RADII**2, RADII, initial=0)
    mass /= np.interp(1, RADII, mass) if "nfw" in name else mass[-1]
    assert bodies.mass.sum() == pytest.approx(mass[-1], rel=1e-4)
    r, v2 = np.linalg.norm(bodies.position, axis=1), (bodies.velocity**2).sum(axis=1)
    assert stats.kstest(r, lambda r: np.interp(r, RADII, mass / mass[-1])).statistic < 0.006

    # Isotropic Jeans equations: each pressure is the weight of the last moment outside it.
    moment, pull = rho, mass / RADII**2
    for order, factor in ((1, 3), (2, 5)):
        moment = (
            -factor
            * integrate.cumulative_trapezoid((moment * pull)[::-1], RADII[::-1], initial=0)[::-1]
        )
        expected = np.interp(r, RADII, moment / np.maximum(rho, 1e-300))
        for shell in np.array_split(np.argsort(r), 5):
            found, right = v2[shell] ** order, expected[shell]
            assert abs(np.mean(found - right)) < 4 * np.std(found - right) / len(shell) ** 0.5
    radial = (bodies.position * bodies.velocity).sum(axis=1) ** 2 / (r**2 * v2)
    assert radial.mean() == pytest.approx(1 / 3, abs=0.004)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("name", "until", "softening", "dt"),
    [
        ("king", 28.3, 0.02, 0.02),
        ("hernquist", 147, 0.02, 0.05),
        ("nfw", 20, 0.004, 0.005),
        ("galaxy", 126, 0.01, 0.025),
    ],
)
def test_mass_radii_hold(gpu, name, until, softening, dt):
    """For ten crossing times 2 r_v / v. With fewer bodies the noise of r10 comes near the limit,
    and so many are slow without a card."""
    run = ("--softening", softening, "--softening-kernel", "spline", "--dt", dt, "--theta", 0.7)
    gpu.run("nbody", f"{name}:200000", *run, "--until", until, "-o", "run")
    table = energy_table()
    for radius in ("r10", "r50", "r90"):
        assert np.abs(table[radius] / table[radius][0] - 1).max() < 0.03, radius


@pytest.mark.parametrize(
    "parameters", ["", ":M=100:a=30:Md=9:Rd=2:z0=0.2:Mb=0:Q=2:stars=0.5", ":Mb=0.2:ab=0.1:z0=0.04"]
)
def test_a_galaxys_parts_balance_their_true_forces(cpu, parameters):
    """In equilibrium no mean of g(R) v changes, for any weight g. Here that is a ramp."""
    cpu.run("forces", f"galaxy:300000{parameters}", "--G", 2, "-o", "bodies.hdf5", ranks=2)
    with h5py.File("bodies.hdf5") as file:
        parts = {
            int(name[-1]): [file[name][f][:] for f in ("Coordinates", "Velocities", "Acceleration")]
            for name in file
            if name.startswith("PartType")
        }
    assert set(parts) == ({1, 2} if "Mb=0:" in parameters else {1, 2, 3})
    for kind, vectors in parts.items():
        x, v, a = (vector * [1, 1, kind != 2] for vector in vectors)
        r = np.linalg.norm(x, axis=1)
        outward, pull = (v * x).sum(1) / r, -(a * x).sum(1) / r
        across = ((v**2).sum(1) - outward**2) / r
        for inner, outer in itertools.pairwise(np.quantile(r, [0.05, 0.2, 0.5, 0.8, 0.97])):
            ramp, within = np.clip(r, inner, outer) - inner, (r > inner) & (r < outer)
            support = within * outward**2 + ramp * across
            assert support.sum() == pytest.approx(ramp @ pull, rel=0.01 if kind == 2 else 0.04)
            if kind == 2:
                z, vz, az = (vector[within, 2] for vector in vectors)
                assert vz @ vz == pytest.approx(-z @ az, rel=0.1)  # the halo's grain shows here
    z, vz, az = (vector[:, 2] for vector in parts[2])
    assert vz @ vz == pytest.approx(-z @ az, rel=0.03)


def test_a_galaxys_shape_and_toomres_q_on_any_ranks(cpu):
    name = "galaxy:200001:M=100:a=30:Md=5:Rd=3:z0=0.4:Mb=1:ab=0.7:Q=1.8:stars=0.6"
    files = set()
    for ranks in RANKS:
        bodies = generated(cpu, name, "--units", "gadget", ranks=ranks)
        files.add(Path("bodies.hdf5").read_bytes())
    assert len(files) == 1
    halo, disc, bulge = (bodies[bodies.type == kind] for kind in (1, 2, 3))
    assert [part.mass.sum() for part in (halo, disc, bulge)] == pytest.approx([94, 5, 1])
    for part, scale in ((halo, 30), (bulge, 0.7)):
        r = np.linalg.norm(part.position, axis=1)
        assert stats.kstest((r / (r + scale)) ** 2, "uniform").statistic < 0.012
    R = np.hypot(*disc.position.T[:2])
    assert stats.kstest(R, stats.gamma(2, scale=3).cdf).statistic < 0.006
    assert stats.kstest(disc.position[:, 2], stats.logistic(scale=0.2).cdf).statistic < 0.006

    def speed2(R):
        """Freeman's thin disc, beside the spheres."""
        y = R / 6
        bessels = special.i0(y) * special.k0(y) - special.i1(y) * special.k1(y)
        return 43007.1 * (10 / 3 * y**2 * bessels + 94 * R / (R + 30) ** 2 + R / (R + 0.7) ** 2)

    kappa = np.sqrt((speed2(R * 1.001) - speed2(R)) / 0.001 + 2 * speed2(R)) / R
    critical = 3.36 * 43007.1 * 5 / (18 * np.pi) * np.exp(-R / 3) / kappa
    outward = (disc.position * disc.velocity)[:, :2].sum(axis=1) / R
    assert np.std((outward / critical)[(R > 5) & (R < 10)]) == pytest.approx(1.8, rel=0.03)
    assert np.mean(np.cross(disc.position, disc.velocity)[:, 2] > 0) > 0.95


def test_king_is_in_henons_units(cpu):
    result = cpu.result("forces", "king:8000:W0=3")
    assert (result["kinetic"], result["potential"]) == pytest.approx((0.25, -0.5), rel=0.02)


@pytest.mark.parametrize("name", ["plummer:a", "king:rh", "hernquist:a", "nfw:R"])
def test_a_mass_a_size_and_g_scale_the_model_on_any_ranks(cpu, name):
    kind, size = name.split(":")
    plain = generated(cpu, f"{kind}:1001:{size}=1:imf=kroupa")
    files = set()
    for ranks in RANKS if kind == "king" else [2]:
        scaled = generated(cpu, f"{kind}:1001:M=50,{size}=4:imf=kroupa", "--G", 2, ranks=ranks)
        files.add(Path("bodies.hdf5").read_bytes())
    assert len(files) == 1
    np.testing.assert_allclose(scaled.mass, 50 * plain.mass)
    np.testing.assert_allclose(scaled.position, 4 * plain.position)
    np.testing.assert_allclose(scaled.velocity, 5 * plain.velocity)
    np.testing.assert_allclose(scaled.mass @ scaled.velocity, 0, atol=1e-11)


def test_only_a_bare_plummer_sphere_ignores_g(cpu):
    for name, factor in (("plummer:9", 1), ("plummer:9:imf=kroupa", 2)):
        plain, other = generated(cpu, name), generated(cpu, name, "--G", 4)
        np.testing.assert_allclose(other.velocity, factor * plain.velocity)


def test_kroupas_masses(cpu):
    bodies = generated(cpu, "plummer:200000:imf=kroupa:M=7")
    assert bodies.mass.sum() == pytest.approx(7, rel=1e-12)
    m = np.geomspace(0.08, 100, 9001)
    counts = integrate.cumulative_trapezoid(np.minimum(m**-1.3, 0.5 * m**-2.3), m, initial=0)
    solar = bodies.mass * 0.08 / bodies.mass.min()
    assert stats.kstest(solar, lambda x: np.interp(x, m, counts / counts[-1])).statistic < 0.004
    assert 90 < solar.max() <= 100 and solar.mean() == pytest.approx(0.57, abs=0.02)


def test_bad_names(cpu):
    for name, cause in [
        ("king:many", "whole number from 1 up, as in king:10000"),
        ("king:9:W0=20", "W0 must be a number from 0.1 to 16"),
        ("nfw:9:c=0.5", "c must be a number from 1 to 1000"),
        ("hernquist:9:a=-1", "a must be a number from"),
        ("king:9:a=1", "takes :M=NUMBER, :rh=NUMBER, :W0=NUMBER, :imf=kroupa and :f32"),
        ("king:9:M=1:M=2", "'M=2' is unknown or repeated"),
        ("plummer:9:imf=salpeter", ":imf=kroupa"),
        ("galaxy:99", "from 100 up"),
        ("galaxy:999:imf=kroupa", ":stars=NUMBER, and :f32"),
        ("galaxy:999:Md=4", "nothing of M = 1 for the halo"),
        ("galaxy:999:Rd=30", "10 times the halo's a = 1"),
        ("galaxy:999:z0=0.3", "must not exceed its Rd"),
        ("galaxy:999:Md=0.5:Q=9", "has no equilibrium"),
        ("sphere:9:M=2", "takes only :f32"),
    ]:
        assert cause in cpu.refusal("convert", name, "-o", "bodies.hdf5")
