"""Bodies in NumPy, and gravity on them in the plainest way: the tests' oracle."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation


@dataclass
class Bodies:
    mass: np.ndarray
    position: np.ndarray
    velocity: np.ndarray
    id: np.ndarray = None
    type: np.ndarray = None
    softening: np.ndarray = None
    time: float = 0.0
    acceleration: np.ndarray = None
    potential: np.ndarray = None

    def __post_init__(self):
        for name in ("mass", "position", "velocity"):
            setattr(self, name, np.array(getattr(self, name), dtype=float))
        count = len(self.mass)
        self.id = np.arange(1, count + 1, dtype=np.uint64) if self.id is None else self.id
        self.type = np.ones(count, dtype=int) if self.type is None else self.type

    def __getitem__(self, chosen):
        arrays = {k: v[chosen] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **arrays)

    def rounded(self):
        """As a format of 4-byte reals keeps them."""
        names = ("mass", "position", "velocity", "softening")
        reals = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        return replace(self, **{k: v.astype("f4").astype("f8") for k, v in reals.items()})

    def rows(self):
        return np.column_stack([self.mass, self.position, self.velocity])


def cluster(count, seed=0):
    """Unequal masses with a core and a halo, roughly bound for G = 1."""
    random = np.random.default_rng(seed)
    position = random.normal(size=(count, 3)) * random.lognormal(-0.7, 0.6, size=(count, 1))
    return Bodies(
        random.uniform(0.2, 1.8, count) / count, position, random.normal(0, 0.35, (count, 3))
    )


def galaxy(counts=(5, 40, 23, 0, 9, 0), seed=1):
    """Several types with shuffled ids; type 1 has one mass, and each type one softening."""
    bodies = cluster(sum(counts), seed)
    bodies.type = np.repeat(np.arange(len(counts)), counts)
    bodies.mass[bodies.type == 1] = 0.015625
    bodies.id = np.random.default_rng(seed).permutation(sum(counts)).astype(np.uint64) + 100
    bodies.softening = 0.0625 * (1 + bodies.type)
    bodies.time = 1.25
    return bodies


def on_orbit(GM, a, e, inclination, node, argument, anomaly):
    """A relative position and velocity. The angles are in degrees, and the anomaly the true one."""
    p, f = a * (1 - e * e), np.radians(anomaly)
    x = p / (1 + e * np.cos(f)) * np.array([np.cos(f), np.sin(f), 0])
    v = np.sqrt(GM / p) * np.array([-np.sin(f), e + np.cos(f), 0])
    return Rotation.from_euler("ZXZ", [node, inclination, argument], degrees=True).apply([x, v])


def figure_eight():
    x, v = np.array([0.97000436, -0.24308753, 0]), np.array([-0.93240737, -0.86473146, 0])
    return Bodies([1, 1, 1], [x, -x, 0 * x], [-v / 2, -v / 2, v])


def plummer(r, softening):
    """The depth of a unit mass's potential, and its pull over r."""
    depth = 1 / np.sqrt(r * r + softening * softening)
    return depth, depth**3


def spline(r, softening):
    """By integrating the density (8 / pi) (2 (1 - u)^3 - 8 (1/2 - u)^3) over u = r / (2.8 eps)."""
    reach = np.maximum(np.longdouble(14) / 5 * softening, r)
    u, polynomial = r / reach, np.polynomial.Polynomial
    outer = polynomial(np.array([1, -3, 3, -1], np.longdouble)) * 64
    inner = outer - polynomial(np.array([1, -6, 12, -8], np.longdouble)) * 32

    def integral(power, end):
        weight = polynomial([0] * power + [1])
        first, second = (inner * weight).integ(), (outer * weight).integ()
        half = np.longdouble(0.5)
        return np.where(end < half, first(end), first(half) + second(end) - second(half))

    within = np.where(u < 1, integral(2, u), 1)
    beyond = np.where(u < 1, integral(1, np.longdouble(1)) - integral(1, u), 0)
    safe = np.where(r > 0, r, 1)
    return within / safe + beyond / reach, within / safe**3


def gravity(bodies, softening=0.0, G=1.0, chosen=None, kernel=plummer):
    """Accelerations and potentials in long double. A pair takes the larger softening."""
    wide = np.longdouble
    position, mass = bodies.position.astype(wide), bodies.mass.astype(wide)
    softening = np.broadcast_to(softening, mass.shape).astype(wide)
    chosen = range(len(mass)) if chosen is None else chosen
    acceleration, potential = np.zeros((len(chosen), 3), wide), np.zeros(len(chosen), wide)
    for row, body in enumerate(chosen):
        sources = (mass > 0) & (np.arange(len(mass)) != body)
        gap = position[sources] - position[body]
        lengths = np.maximum(softening[sources], softening[body])
        depth, pull = kernel(np.sqrt((gap * gap).sum(axis=1)), lengths)
        acceleration[row] = wide(G) * ((mass[sources] * pull)[:, None] * gap).sum(axis=0)
        potential[row] = -wide(G) * (mass[sources] * depth).sum()
    return acceleration, potential


def leapfrog(bodies, softening, steps, kernel=plummer):
    """Kick-drift-kick through the given step sizes."""
    bodies = replace(bodies)
    acceleration = gravity(bodies, softening, kernel=kernel)[0].astype(float)
    for dt in steps:
        bodies.velocity += 0.5 * dt * acceleration
        bodies.position += dt * bodies.velocity
        acceleration = gravity(bodies, softening, kernel=kernel)[0].astype(float)
        bodies.velocity += 0.5 * dt * acceleration
    return bodies


def integrate(bodies, time, G=1.0, field=np.zeros_like, kernel=plummer):
    """By SciPy, to about 1e-11. `field` gives more accelerations from the positions."""
    softening = 0 if bodies.softening is None else bodies.softening

    def rates(_, state):
        now = Bodies(bodies.mass, *state.reshape(2, -1, 3))
        acceleration = gravity(now, softening, G, kernel=kernel)[0].astype(float) + field(
            now.position
        )
        return np.ravel([now.velocity, acceleration])

    start = np.ravel([bodies.position, bodies.velocity])
    end = solve_ivp(rates, (0, time), start, "DOP853", rtol=1e-13, atol=1e-13).y[:, -1]
    return Bodies(bodies.mass, *end.reshape(2, -1, 3))


def relative_errors(found, wanted):
    return np.sqrt(((found - wanted) ** 2).sum(axis=1) / (wanted**2).sum(axis=1)).astype(float)


def assert_same_bodies(found, wanted, fields=("mass", "position", "velocity", "id", "type")):
    for field in fields:
        np.testing.assert_array_equal(getattr(found, field), getattr(wanted, field), err_msg=field)
