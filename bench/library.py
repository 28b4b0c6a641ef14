#!/usr/bin/env python3
"""Gravity from Python beside its kernels' own time. docs/library.md has the figures."""

import argparse
import csv
import functools
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import h5py
from runner import PROGRAM, output_of, print_header, print_row, scratch_folder

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))
import distcompute

SOFTENING = 0.01
CASES: list[tuple[Literal["direct", "tree"], Literal["single", "double"]]] = [
    ("direct", "double"),
    ("direct", "single"),
    ("tree", "single"),
]


def kernel_seconds(*arguments: object) -> float:
    """The sum over a command's kernels, by Nsight Compute, with caches and clocks left alone."""
    ncu = ["ncu", "--csv", "--print-units=base", "--metrics=gpu__time_duration.sum"]
    text = output_of([*ncu, "--clock-control=none", "--cache-control=none", PROGRAM, *arguments])
    rows = csv.DictReader(line for line in text.splitlines() if line.startswith('"'))
    return 1e-9 * sum(float(row["Metric Value"].replace(",", "")) for row in rows)


def seconds_of(call: Callable[[], object]) -> float:
    """Until it returns: freeing its result is left out."""
    started = time.perf_counter()
    result = call()
    seconds = time.perf_counter() - started
    del result
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bodies", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=50)
    options = parser.parse_args()
    print_header(
        f"{options.bodies} bodies; {options.repeats} calls",
        *("method", "precision", "kernels, ms", "best call, ms", "median, ms", "median / kernels"),
        "the command's bits",
    )
    with scratch_folder() as folder, distcompute.Context(device="gpu") as context:
        output = folder / "forces.hdf5"
        for method, precision in CASES:
            kernels = kernel_seconds(
                *("forces", f"plummer:{options.bodies}", "--softening", SOFTENING, "--device=gpu"),
                *("--method", method, "--precision", precision, "-o", output, "--force", "--quiet"),
            )
            with h5py.File(output) as file:
                bodies = {name: values[:] for name, values in file["PartType1"].items()}
            call = functools.partial(
                context.gravity,
                bodies["Masses"],
                bodies["Coordinates"],
                softening=SOFTENING,
                method=method,
                precision=precision,
            )
            same = call().acceleration.tobytes() == bodies["Acceleration"].tobytes()
            calls = [seconds_of(call) for _ in range(options.repeats)]
            median = statistics.median(calls)
            times = (f"{1e3 * seconds:.2f}" for seconds in (kernels, min(calls), median))
            print_row(method, precision, *times, f"{median / kernels:.2f}", "yes" if same else "NO")


if __name__ == "__main__":
    main()
