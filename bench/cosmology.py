#!/usr/bin/env python3
"""lcdm:N, spectrum and groups on one thread a rank, or the mesh's forces on a card.

docs/cosmology.md has the figures.
"""

import argparse
import json
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray
from runner import PROGRAM, distcompute, output_of, print_header, print_row, scratch_folder

STAGES = {
    "assignment": ("clear", "mesh_pack", "mesh_deposit"),
    "transforms": ("mesh_load", "mesh_fft", "mesh_store", "mesh_influence"),
    "interpolation": ("mesh_interpolate", "mesh_unpack"),
}


def halos(count: int) -> NDArray[np.float64]:
    """Half the bodies lie in 64 isothermal spheres, each 200 times as dense as the unit box."""
    random = np.random.default_rng(0)
    position = random.random((count, 3))
    direction = random.normal(size=(count // 2, 3))
    direction /= np.linalg.norm(direction, axis=1)[:, None]
    radius = (0.5 / 64 / 200 * 3 / (4 * np.pi)) ** (1 / 3) * random.random((count // 2, 1))
    position[: count // 2] = position[random.integers(-64, 0, count // 2)] + radius * direction
    return position


def write_halos(path: Path, count: int) -> None:
    with h5py.File(path, "w") as file:
        file.create_group("Header").attrs.update(
            NumPart_ThisFile=[0, count], MassTable=[0, 1.0], BoxSize=1.0
        )
        file["PartType1/Coordinates"] = halos(count)
        file["PartType1/Velocities"] = np.zeros((count, 3), "f4")


def time_commands(folder: Path, sizes: list[int], ranks: int) -> None:
    print_header("Seconds of work", "bodies", "lcdm:N", "spectrum", "groups")
    snapshot = folder / "halos.hdf5"
    for size in sizes:
        write_halos(snapshot, size**3)
        lines: list[tuple[object, ...]] = [
            ("convert", f"lcdm:{size**3}", "--box", 200, "-o", folder / "ics.hdf5"),
            ("spectrum", snapshot, "--device", "cpu", "-o", folder / "spectrum.csv"),
            ("groups", snapshot, "-o", folder / "groups.csv"),
        ]
        records = [distcompute(*line, "--threads", 1, "--force", ranks=ranks) for line in lines]
        print_row(f"{size}³", *(f"{record['seconds']['work']:.2f}" for record in records))


def in_morton_order(position: NDArray[np.float64]) -> NDArray[np.float64]:
    cells = np.arange(1024)
    spread = np.sum([(cells >> bit & 1) << 3 * bit for bit in range(10)], axis=0)
    return position[np.argsort(spread[(position * 1024).astype(int) % 1024] @ [4, 2, 1])]


def time_mesh(folder: Path, sizes: list[int]) -> None:
    """As periodic gravity uses it: in single precision, with a cell for each body."""
    print_header("Milliseconds on a card", "bodies", "in all", *STAGES, "bytes a body")
    for size in sizes:
        count = size**3
        np.c_[in_morton_order(halos(count)), np.ones(count)].tofile(folder / "points")
        request = {"in": str(folder / "points"), "points": count, "magnitudes": count, "gpu": 1}
        request |= {"box": [1] * 3, "mesh": [size] * 3, "alpha": 0.6 * size, "order": 6}
        request |= {"single": 1, "repeats": 9}
        found = json.loads(output_of([PROGRAM.with_name("long_range_caller"), json.dumps(request)]))
        stages = [sum(found["kernels"][name] for name in names) for names in STAGES.values()]
        times = (f"{1e3 * seconds:.1f}" for seconds in (found["seconds"], *stages))
        print_row(f"{size}³", *times, f"{found['held'] / count:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[64, 128, 256])
    parser.add_argument("--ranks", type=int, default=1, help="of the commands")
    parser.add_argument("--mesh", action="store_true", help="time the mesh's forces")
    options = parser.parse_args()
    with scratch_folder() as folder:
        if options.mesh:
            time_mesh(folder, options.sizes)
        else:
            time_commands(folder, options.sizes, options.ranks)


if __name__ == "__main__":
    main()
