#!/usr/bin/env python3
"""Gravity from Python beside its kernels' own time. docs/library.md has the figures."""

import argparse
import functools
import json
import math
import sys
import timeit
from pathlib import Path
from typing import Literal

import h5py
from runner import print_header, print_row, scratch_folder

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))
import distcompute

SOFTENING = 0.01
CASES: list[tuple[Literal["direct", "tree"], Literal["single", "double"]]] = [
    ("direct", "double"),
    ("direct", "single"),
    ("tree", "single"),
]


def kernel_seconds(trace: Path) -> float:
    """For how long any kernel ran."""
    events = json.loads(trace.read_text())["traceEvents"]
    rows = {
        event["tid"]
        for event in events
        if event["name"] == "thread_name" and event["args"]["name"].startswith("kernels")
    }
    spans = [(e["ts"], e["ts"] + e["dur"]) for e in events if e["ph"] == "X" and e["tid"] in rows]
    busy, reached = 0.0, -math.inf
    for start, end in sorted(spans):
        busy += max(0, end - max(start, reached))
        reached = max(reached, end)
    return busy * 1e-6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bodies", type=int, default=100_000)
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    print_header(
        f"{options.bodies} bodies on the {options.device}; the best of {options.repeats}",
        *("method", "precision", "kernels, ms", "call, ms", "ratio", "the command's bits"),
    )
    with scratch_folder() as folder, distcompute.Context(device=options.device) as context:
        output, trace = folder / "forces.hdf5", folder / "trace.json"
        for method, precision in CASES:
            kernels = math.inf
            for _ in range(options.repeats):
                context.run(
                    *("forces", f"plummer:{options.bodies}", "--softening", SOFTENING, "--force"),
                    *("--method", method, "--precision", precision, "-o", output, "--trace", trace),
                )
                kernels = min(kernels, kernel_seconds(trace))
            with h5py.File(output) as file:
                bodies = {name: values[:] for name, values in file["PartType1"].items()}
                mass = bodies.get("Masses", file["Header"].attrs["MassTable"][1])
            call = functools.partial(
                context.gravity,
                mass,
                bodies["Coordinates"],
                softening=SOFTENING,
                method=method,
                precision=precision,
            )
            same = call().acceleration.tobytes() == bodies["Acceleration"].tobytes()
            seconds = min(timeit.repeat(call, number=1, repeat=options.repeats))
            times = (f"{1e3 * kernels:.1f}", f"{1e3 * seconds:.1f}", f"{seconds / kernels:.2f}")
            print_row(method, precision, *times, "yes" if same else "NO")


if __name__ == "__main__":
    main()
