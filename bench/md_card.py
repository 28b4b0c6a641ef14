"""The Lennard-Jones melt on one card. Usage: bench/md_card.py [SECONDS [LARGE_SECONDS]]

It runs a million atoms in each precision; and, unless LARGE_SECONDS is 0, 16 million on one rank
and on eight that share the card. Each run stops at its time limit. A rate counts the steps, with a
row of thermo.csv after every 100, and not the start or the checkpoint.
"""

import sys
from pathlib import Path

from runner import distcompute, print_header, print_row, private_mps, scratch_folder

MELT = ("--density", 0.8442, "--temperature", 1.44, "--dt", 0.005, "--thermo-every", 0.5)
STOPPED = 75


def melt(folder: Path, cells: int, seconds: float, precision: str, ranks: int = 1) -> None:
    atoms = 4 * cells**3
    line = ("md", f"fcc:{atoms}", *MELT, "--steps", 10**6, "--time-limit", f"{seconds}s")
    how = ("--device", "gpu", "--precision", precision, "--force", "-o", folder / "run")
    record = distcompute(*line, *how, ranks=ranks, code=STOPPED)
    print_row(
        atoms,
        precision,
        ranks,
        record["result"]["steps"],
        f"{record['rate']['value'] / 1e6:.0f}",
        f"{record['peak_gpu_memory']['mean'] * ranks / atoms:.0f}",
    )


def main(seconds: float = 5, large_seconds: float = 15) -> None:
    columns = ("atoms", "precision", "ranks", "steps", "10^6 atom-steps/s", "bytes an atom")
    print_header("The melt", *columns)
    with scratch_folder() as folder:
        for precision in ("single", "double"):
            melt(folder, 63, seconds, precision)
        if large_seconds:
            melt(folder, 159, large_seconds, "single")
            with private_mps():
                melt(folder, 159, large_seconds, "single", ranks=8)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
