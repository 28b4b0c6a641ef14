#!/usr/bin/env python3
"""Shared-card efficiency by route: 8 ranks against 1 on one card, under MPS.

It shows what a decomposition and its exchanges cost. It is not multi-GPU scaling.
"""

import argparse

from runner import distcompute, print_header, print_row, private_mps, scratch_folder

WORK = {
    "heat-3d": "heat zeros:640x640x640 --steps 400",
    "wave-3d": "wave zeros:640x640x640 --steps 200",
    "heat-2d": "heat zeros:16384x16384 --steps 1600",
    "tree": "nbody plummer:4000000 --method tree --softening 0.05 --dt 0.001 --steps 50",
    "poisson": "poisson random:512x512x512",
    "hermite": "nbody plummer:65536 --integrator hermite --until 0.03125",
}


def compare(name: str, routes: list[str]) -> None:
    with scratch_folder() as folder:
        output = folder / ("u.npy" if name == "poisson" else "run")
        line = (*WORK[name].split(), "--device", "gpu", "-o", output, "--force")
        one = distcompute(*line)["seconds"]["work"]
        shared = [
            distcompute(*line, "--mpi-buffers", route, ranks=8)["seconds"]["work"]
            for route in routes
        ]
        print_row(WORK[name], f"{one:.3f}", *(f"{s:.3f}: {one / s:.0%}" for s in shared))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", default=list(WORK), help=f"some of {', '.join(WORK)}")
    parser.add_argument("--routes", default="host,ipc")
    given = parser.parse_args()
    routes = given.routes.split(",")
    print_header("One card under MPS", "work", "1 rank, s", *(f"8 ranks, {r}" for r in routes))
    with private_mps():
        for name in given.work:
            compare(name, routes)


if __name__ == "__main__":
    main()
