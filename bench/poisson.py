#!/usr/bin/env python3
"""Cycles and seconds of poisson. docs/poisson.md has the figures and the method."""

import argparse
import math
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from runner import Record, distcompute, print_header, print_row, scratch_folder

SHAPES = ["257x257", "1025x1025", "8193x8193", "1000x777", "3x5000", "129x129x129", "513x513x513"]
CONTRASTS = [1e3, 1e6]
FACES = ["fixed", "insulated", "periodic"]


def solve(folder: Path, device: str, *arguments: object) -> Record:
    return distcompute("poisson", *arguments, "--device", device, "-o", folder / "u.npy", "--force")


def shapes(folder: Path, device: str) -> None:
    print_header(f"Cycles on the {device}", "shape", *FACES, "seconds, fixed")
    for shape in SHAPES:
        problem = (f"random:{shape}", "--remove-mean", "--boundary")
        runs = [solve(folder, device, *problem, faces) for faces in FACES]
        cycles = [run["result"]["cycles"] for run in runs]
        print_row(shape, *cycles, f"{runs[0]['seconds']['work']:.3g}")


def patterns(shape: tuple[int, ...]) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """Where k is higher than elsewhere."""
    cell, side, random = np.indices(shape), shape[0], np.random.default_rng(1)

    def ball(radius: float) -> NDArray[np.bool_]:
        middle = random.uniform(radius, side - radius, (len(shape),) + (1,) * len(shape))
        return np.asarray(((cell - middle) ** 2).sum(axis=0) < radius**2)

    balls = np.asarray(np.any([ball(side / 20) for _ in range(30)], axis=0))
    yield "one inclusion", ball(side / 4)
    yield "30 inclusions", balls
    yield "30 holes", ~balls
    yield "layers of 7 cells", cell[0] // 7 % 2 == 0
    yield "slanted layers of 13 cells", (cell[0] + 0.4 * cell[1]) // 13 % 2 == 0
    yield "checkerboard, 8 to a side", (cell // (side // 8 + 1)).sum(axis=0) % 2 == 0
    yield "each cell at random", random.random(shape) < 0.5


def jumps(folder: Path, device: str) -> None:
    grids = [(1000, 1000), (100, 100, 100)]
    names = ["x".join(map(str, shape)) for shape in grids]
    columns = [f"{name}, {contrast:g}" for name in names for contrast in CONTRASTS]
    print_header("Cycles with a jump in k, and fixed faces; + marks algebraic ones", "k", *columns)
    for row in zip(*(patterns(shape) for shape in grids), strict=True):
        cycles = []
        for (name, (_, high)), contrast in product(zip(names, row, strict=True), CONTRASTS):
            np.save(folder / "k.npy", np.where(high, contrast, 1))
            run = solve(folder, device, f"random:{name}", "--conductivity", folder / "k.npy")
            total, algebraic = run["result"]["cycles"], run["result"].get("algebraic_cycles")
            cycles.append(f"{total - algebraic} + {algebraic}" if algebraic else total)
        print_row(row[0][0], *cycles)


def matrix_of(k: NDArray[np.float64]) -> Any:
    """-div(k grad) for the cells within fixed faces."""
    from scipy import sparse

    index = np.arange(k.size).reshape(k.shape)
    links = sparse.csr_matrix((k.size, k.size))
    for axis in range(k.ndim):
        low, high = (np.delete(index, end, axis).ravel() for end in (-1, 0))
        faces = 2 / (1 / k.flat[low] + 1 / k.flat[high])
        links += sparse.csr_matrix((faces, (low, high)), links.shape)
    inner = index[(slice(1, -1),) * k.ndim].ravel()
    return sparse.csgraph.laplacian(links + links.T).tocsr()[inner][:, inner]


def peer(folder: Path, device: str) -> None:
    """Both times hold the set-up of the levels, and neither the assembly of PyAMG's matrix."""
    import pyamg

    title = f"To the same residual: one thread on the {device}, and PyAMG {pyamg.__version__}"
    print_header(title, "shape", "seconds", "PyAMG's cycles", "PyAMG's seconds", "ratio")
    smooth = [(shape, 1.0) for shape in ((1000, 777), (2049, 2049), (129, 129, 129))]
    for shape, contrast in (*smooth, ((1000, 1000), 1e6), ((100, 100, 100), 1e6)):
        f, dice = np.random.default_rng(1).random((2, *shape))
        k = np.where(dice < 0.5, contrast, 1)
        np.save(folder / "f.npy", f)
        np.save(folder / "k.npy", k)
        medium = ("--conductivity", folder / "k.npy") if contrast > 1 else ()
        ours = solve(folder, device, folder / "f.npy", *medium, "--threads", 1)
        inner = (slice(1, -1),) * len(shape)
        matrix = matrix_of(k)
        residuals: list[float] = []
        started = time.perf_counter()
        # PyAMG's default stalls in a rough 2-D medium, and is the quicker one in 3-D.
        twice = contrast > 1 and len(shape) == 2
        levels = pyamg.ruge_stuben_solver(matrix, CF=("RS", {"second_pass": twice}))
        theirs = levels.solve(
            -f[inner].ravel(), tol=ours["result"]["residual_limit"], accel="cg", residuals=residuals
        )
        seconds, work = time.perf_counter() - started, ours["seconds"]["work"]
        apart = np.linalg.norm(np.load(folder / "u.npy")[inner].ravel() - theirs)
        if not math.isclose(apart / np.linalg.norm(theirs), 0, abs_tol=1e-8 * contrast**0.5):
            raise SystemExit(f"the two solutions for {shape} differ")
        cells = "x".join(map(str, shape)) + (f", k 1 or {contrast:g}" if medium else "")
        print_row(
            cells, f"{work:.3g}", len(residuals) - 1, f"{seconds:.3g}", f"{seconds / work:.1f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--shapes", action="store_true", help="up to 513^3, which takes 11 GiB")
    parser.add_argument("--jumps", action="store_true", help="cycles for fields of k")
    parser.add_argument("--peer", action="store_true", help="seconds beside PyAMG's")
    options = parser.parse_args()
    chosen = [bench for bench in (shapes, jumps, peer) if getattr(options, bench.__name__)]
    if not chosen:
        parser.error("name at least one benchmark")
    with scratch_folder() as folder:
        for bench in chosen:
            bench(folder, options.device)


if __name__ == "__main__":
    main()
