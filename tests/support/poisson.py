"""Runs poisson, and solves its problems with SciPy."""

import numpy as np
import scipy.sparse as sparse
from scipy.sparse.linalg import spsolve

from support.fields import boundary, listed, moving, saved

FIXED, INSULATED, PERIODIC = ((kind, kind) for kind in ("fixed", "insulated", "periodic"))
LOW, HIGH = ("fixed", "insulated"), ("insulated", "fixed")
OUT = ("-o", "u.npy", "--force")


def solve(program, f, faces, *options, dx=1.0, k=None, values=None, **how):
    """Returns the solution and the record's result."""
    options += ("--dx", listed(np.atleast_1d(dx)), "--boundary", boundary(faces), *OUT)
    for name, given in (("conductivity", k), ("boundary-values", values)):
        if given is not None:
            options += (f"--{name}", saved(name, given) if np.ndim(given) else given)
    options += ("--remove-mean",) * bool(moving(f.shape, faces).all())
    result = program.result("poisson", saved("f", f), *options, **how)
    return np.load("u.npy"), result


def operator(shape, faces, dx, k):
    """div(k grad), with a row for every cell."""
    index, k = np.arange(np.prod(shape)).reshape(shape), np.broadcast_to(k, shape)
    total = sparse.csr_array((index.size, index.size))
    for axis, length in enumerate(np.broadcast_to(dx, len(shape))):
        face = 2 / (1 / k + 1 / np.roll(k, -1, axis)) / length**2
        if faces[axis] != PERIODIC:
            np.moveaxis(face, axis, 0)[-1] = 0
        pairs = (index.ravel(), np.roll(index, -1, axis).ravel())
        links = sparse.csr_array((face.ravel(), pairs), total.shape)
        total += links + links.T
    return total - sparse.diags(total @ np.ones(index.size))


def by_scipy(f, faces, dx=1.0, k=1.0, values=0.0):
    free = moving(f.shape, faces).ravel()
    floats = free.all()
    free[0] &= not floats
    u = np.where(free, 0.0, np.broadcast_to(values, f.shape).ravel())
    matrix = operator(f.shape, faces, dx, k)
    side = f.ravel() - floats * f.mean() - matrix @ u
    u[free] = spsolve(matrix[free][:, free].tocsc(), side[free])
    return (u - floats * u.mean()).reshape(f.shape)


def assert_near(found, wanted, share):
    assert np.abs(found - wanted).max() <= share * np.abs(wanted).max()
