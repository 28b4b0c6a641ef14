#!/usr/bin/env python3
"""What checkpoints cost. docs/checkpoints.md has the figures and the method."""

import argparse
import tempfile
from pathlib import Path

from runner import Record, distcompute, print_header, print_row


def evolve(folder: Path, count: int, steps: int, *options: object, ranks: int = 1) -> Record:
    return distcompute(
        *("nbody", f"plummer:{count}", "--method", "direct", "--precision", "single"),
        *("--softening", 0.01, "--dt", 0.001, "--steps", steps, "-o", folder, "--force"),
        *options,
        ranks=ranks,
    )


def cost(folder: Path, device: str) -> None:
    """Many checkpoints, so that what one adds stands out from the noise."""
    count, steps = (1_048_576, 32) if device == "gpu" else (65_536, 40)
    never, often = (
        evolve(folder, count, steps, "--device", device, "--checkpoint-every", every)
        for every in ("1d", "1s")
    )
    title = f"{steps} steps of {count} bodies on the {device}"
    print_header(title, "more checkpoints", "without, s", "with, s", "each, s", "of 10 s")
    without, within = never["seconds"]["work"], often["seconds"]["work"]
    more = often["checkpoints"]["written"] - never["checkpoints"]["written"]
    each = (within - without) / more
    print_row(more, f"{without:.2f}", f"{within:.2f}", f"{each:.3f}", f"{each / 10:.2%}")


def memory(folder: Path, device: str) -> None:
    """The base is what a run of 4096 bodies takes."""
    count = 1_048_576 if device == "gpu" else 524_288
    title = f"Peak host memory of a rank, in MiB, for a step and a checkpoint of {count} bodies"
    print_header(title, "ranks", "base", "beyond the base", "times the ranks")
    for ranks in (1, 2, 4, 8):
        small, large = (
            evolve(folder, bodies, 1, "--device", device, ranks=ranks)["peak_memory"]["max"] / 2**20
            for bodies in (4096, count)
        )
        print_row(ranks, *(f"{n:.0f}" for n in (small, large - small, (large - small) * ranks)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cost", choices=["gpu", "cpu"], help="time with and without checkpoints")
    parser.add_argument("--memory", choices=["gpu", "cpu"], help="peak memory on 1 to 8 ranks")
    parser.add_argument("--folder", default=".", help="on the file system to be measured")
    options = parser.parse_args()
    if not (options.cost or options.memory):
        parser.error("name at least one benchmark")
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        if options.cost:
            cost(Path(folder), options.cost)
        if options.memory:
            memory(Path(folder), options.memory)


if __name__ == "__main__":
    main()
