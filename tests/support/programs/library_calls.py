"""Makes each call on ragged parts of inputs.npz, and saves all ranks' results."""

import pickle
import sys
from pathlib import Path

import numpy as np
from mpi4py import MPI

import distcompute

# In reverse, so that the library cannot get by with the world's communicator.
comm = MPI.COMM_WORLD.Split(0, -MPI.COMM_WORLD.rank)
inputs = np.load("inputs.npz")


def own(name, seed=0):
    """With three ranks or more, the second has nothing."""
    whole = inputs[name]
    cuts = np.sort(np.random.default_rng(seed).integers(0, len(whole) + 1, comm.size - 1))
    cuts[1:2] = cuts[:1]
    return np.split(whole, cuts)[comm.rank]


def misfit(point, x, y):
    residual = x @ point - y
    return residual @ residual, 2 * x.T @ residual


results = {}
with distcompute.Context(comm, device=sys.argv[1]) as context:
    bodies, softening = (own("mass"), own("position")), own("softening")
    for method in ("direct", "tree"):
        for precision in ("auto", "single" if method == "direct" else "double"):
            results[method, precision] = context.gravity(
                *bodies, softening=0.03, G=2.5, method=method, precision=precision, theta=0.4
            )
    results["softenings"] = context.gravity(*bodies, softening=softening)
    for method in ("direct", "tree"):
        results["some softenings", method] = context.gravity(
            *bodies, softening=softening if comm.rank % 3 == 0 else 0, method=method, theta=0.2
        )
    results["given softenings"] = softening * (comm.rank % 3 == 0)
    results["pair"] = context.gravity(own("pair_mass"), own("pair_position"))
    results["sum"] = context.sum(own("terms"))
    for a, b in (("a", "b"), ("few_rows", "few_columns")):
        results[a, b] = context.matmul(own(a), own(b, seed=1))
    for table in ("tall", "wide"):
        for standardize in (False, True):
            results[table, standardize] = vars(context.pca(own(table), 3, standardize=standardize))
    x, y = own("x"), own("y")
    results["lbfgs"] = vars(context.minimize(lambda p: misfit(p, x, y), np.zeros(3)))
    results["simplex"] = vars(
        context.minimize(lambda p: misfit(p, x, y)[0], np.zeros(3), gradient=False)
    )
    results["record"] = context.run("reduce", "tall.npy")

everyone = comm.gather({k: tuple(v) if isinstance(v, tuple) else v for k, v in results.items()})
if comm.rank == 0:
    Path("results.pickle").write_bytes(pickle.dumps(everyone))
