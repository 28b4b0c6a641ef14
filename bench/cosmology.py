#!/usr/bin/env python3
"""lcdm:N, spectrum and groups on one thread a rank. docs/cosmology.md has the figures."""

import argparse
from pathlib import Path

import h5py
import numpy as np
from runner import distcompute, print_header, print_row, scratch_folder


def write_halos(path: Path, count: int) -> None:
    """Half the bodies lie in 64 isothermal spheres, each 200 times as dense as the unit box."""
    random = np.random.default_rng(0)
    position = random.random((count, 3))
    direction = random.normal(size=(count // 2, 3))
    direction /= np.linalg.norm(direction, axis=1)[:, None]
    radius = (0.5 / 64 / 200 * 3 / (4 * np.pi)) ** (1 / 3) * random.random((count // 2, 1))
    position[: count // 2] = position[random.integers(-64, 0, count // 2)] + radius * direction
    with h5py.File(path, "w") as file:
        file.create_group("Header").attrs.update(
            NumPart_ThisFile=[0, count], MassTable=[0, 1.0], BoxSize=1.0
        )
        file["PartType1/Coordinates"] = position
        file["PartType1/Velocities"] = np.zeros((count, 3), "f4")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[64, 128, 256])
    parser.add_argument("--ranks", type=int, default=1)
    options = parser.parse_args()
    print_header("Seconds of work", "bodies", "lcdm:N", "spectrum", "groups")
    with scratch_folder() as folder:
        halos = folder / "halos.hdf5"
        for size in options.sizes:
            write_halos(halos, size**3)
            lines: list[tuple[object, ...]] = [
                ("convert", f"lcdm:{size**3}", "--box", 200, "-o", folder / "ics.hdf5"),
                ("spectrum", halos, "-o", folder / "spectrum.csv"),
                ("groups", halos, "-o", folder / "groups.csv"),
            ]
            records = [
                distcompute(*line, "--threads", 1, "--force", ranks=options.ranks) for line in lines
            ]
            print_row(f"{size}³", *(f"{record['seconds']['work']:.2f}" for record in records))


if __name__ == "__main__":
    main()
