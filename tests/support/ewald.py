"""Gravity in a periodic cube by Ewald's sum in NumPy: the tests' oracle."""

import itertools

import numpy as np
from scipy.special import erf

from support.bodies import plummer

ALPHA, REACH = 8.0, 10  # in a box of side 1, where the pairs end at 2e-8 and the modes at 2e-7


def ewald(bodies, side, softening=0.0, kernel=plummer):
    """Accelerations and potentials for G = 1. The nearest image of a pair is softened."""
    x, mass = bodies.position / side, bodies.mass
    gap = x[None] - x[:, None]
    gap -= np.rint(gap)
    r = np.linalg.norm(gap, axis=2) + np.eye(len(x))
    lengths = np.broadcast_to(softening, mass.shape) / side
    lengths = np.maximum(lengths[None], lengths[:, None])
    near = r < 3 * lengths if kernel is not plummer else r > 0
    depth, pull = 1 / r, r**-3
    depth[near], pull[near] = kernel(r[near], lengths[near])
    smooth = erf(ALPHA * r) / r
    weight = mass * (1 - np.eye(len(x)))
    pull -= (smooth - 2 * ALPHA / np.sqrt(np.pi) * np.exp(-((ALPHA * r) ** 2))) / r**2
    acceleration = np.einsum("ij,ijk->ik", weight * pull, gap)
    potential = -(weight * (depth - smooth)).sum(axis=1)
    n = np.array(
        [n for n in itertools.product(range(-REACH, REACH + 1), repeat=3) if n > (0, 0, 0)]
    )
    n = n[(n * n).sum(axis=1) <= REACH**2]
    n2, waves = (n * n).sum(axis=1), np.exp(2j * np.pi * x @ n.T)
    field = waves * (mass @ waves).conj() * 2 * np.exp(-((np.pi / ALPHA) ** 2) * n2) / (np.pi * n2)
    acceleration -= 2 * np.pi * field.imag @ n
    potential += np.pi * mass.sum() / ALPHA**2 + 2 * ALPHA / np.sqrt(np.pi) * mass
    return acceleration / side**2, (potential - field.real.sum(axis=1)) / side
