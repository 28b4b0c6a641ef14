"""The Lennard-Jones melt on one card. Usage: bench/md_card.py [STEPS [LARGE_STEPS]]

It runs a million atoms in each precision; and 16 million, on one rank and on eight that share the
card. A count of 0 leaves those runs out. A rate counts the steps, with a row of thermo.csv after
every 100, and not the start or the checkpoint. Each run is stopped soon after its steps, which
saves writing its atoms as text.
"""

import sys
import threading
from pathlib import Path

from runner import distcompute, print_header, print_row, private_mps, scratch_folder

DT, ROW_STEPS, STOPPED = 0.005, 100, 75
MELT = ("--density", 0.8442, "--temperature", 1.44, "--dt", DT, "--thermo-every", DT * ROW_STEPS)


def stop_after(folder: Path, steps: int, ended: threading.Event) -> None:
    table = folder / "thermo.csv"
    while not ended.wait(0.02):
        if table.exists() and table.read_text().count("\n") - 2 >= steps / ROW_STEPS:
            (folder / "stop").touch()
            return


def melt(cells: int, steps: int, precision: str, *options: object, ranks: int = 1) -> None:
    atoms, ended = 4 * cells**3, threading.Event()
    line = ("md", f"fcc:{atoms}", *MELT, "--steps", 10**6, "--precision", precision, *options)
    with scratch_folder() as folder:
        threading.Thread(target=stop_after, args=(folder, steps, ended)).start()
        try:
            record = distcompute(*line, "--device", "gpu", "-o", folder, ranks=ranks, code=STOPPED)
        finally:
            ended.set()
    print_row(
        atoms,
        precision,
        ranks,
        record["result"]["steps"],
        f"{record['rate']['value'] / 1e6:.0f}",
        f"{record['peak_gpu_memory']['mean'] * ranks / atoms:.0f}",
    )


def main(steps: int = 2000, large_steps: int = 300) -> None:
    columns = ("atoms", "precision", "ranks", "steps", "10^6 atom-steps/s", "bytes an atom")
    print_header("The melt", *columns)
    for precision in ("single", "double") if steps else ():
        melt(63, steps, precision)
    if large_steps:
        melt(159, large_steps, "single")
        with private_mps():
            melt(159, large_steps, "single", ranks=8)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
