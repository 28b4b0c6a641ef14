#!/usr/bin/env python3
"""Comoving runs on a card. docs/periodic.md has the figures and the method."""

import argparse
import json
import shutil
import statistics
from collections import Counter
from itertools import pairwise
from pathlib import Path

from runner import Record, distcompute, print_header, print_row, private_mps, scratch_folder

STEPS, STEP = 8, 1e-4

# 256³ bodies in 200 Mpc/h.
SPACING = 200 / 256


def nbody(folder: Path, source: object, *options: object, ranks: int = 1) -> Record:
    shutil.rmtree(folder, ignore_errors=True)
    line = ("nbody", source, "--device", "gpu", "--live-points", 0, "-o", folder)
    return distcompute(*line, *options, ranks=ranks)


def evolve(folder: Path, side: int, options: list[str]) -> Path:
    start = (f"lcdm:{side**3}", "--box", side * SPACING, "--until", 1, "--energy-every", 0.49)
    record = nbody(folder / "start", *start, *options)
    result = record["result"]
    title = "From redshift 49 to 0"
    print_header(
        title, "bodies", "steps", "for each body", "seconds", "energy", "card bytes a body"
    )
    print_row(
        f"{side}³",
        result["steps"],
        result.get("body_steps", side**3 * result["steps"]) // side**3,
        f"{record['seconds']['work']:.1f}",
        f"{result['energy_error_max']:.1e}",
        f"{record['peak_gpu_memory']['max'] / side**3:.0f}",
    )
    return folder / "start/final.hdf5"


def whole_step(folder: Path, source: Path, ranks: int, kernels: bool) -> float:
    """The median seconds from one step's first kernel to the next's, in the run's trace."""
    trace = folder / f"trace{ranks}.json"
    options = ("--dt", STEP, "--steps", STEPS, "--energy-every", 1, "--trace", trace)
    record = nbody(folder / "run", source, *options, ranks=ranks)
    events = json.loads(trace.read_text())["traceEvents"]
    drifts = [e for e in events if e["name"].endswith("_drift")]
    own = drifts[0]["pid"]
    starts = sorted(e["ts"] for e in drifts if e["pid"] == own)
    seconds: float = statistics.median(later - earlier for earlier, later in pairwise(starts)) / 1e6
    result = record["result"]
    print_row(
        ranks,
        f"{1e3 * seconds:.1f}",
        f"{result['bodies'] / seconds / 1e6:.0f}",
        *(f"{result[f'force_error_{key}']:.1e}" for key in ("median", "p99")),
        f"{record['tree']['interactions_per_body']:.0f}",
    )
    if kernels:
        spent: Counter[str] = Counter()
        for event in events:
            if event["pid"] == own and starts[-4] <= event.get("ts", 0) < starts[-1]:
                spent[event["name"]] += event.get("dur", 0)
        print(", ".join(f"{name} {time / 3e3:.2f}" for name, time in spent.most_common(24)))
    return seconds


def speed(folder: Path, source: Path, shared: bool, kernels: bool) -> None:
    title = "Whole steps of all bodies"
    print_header(title, "ranks", "ms", "10^6 body-steps/s", "median", "99%", "interactions")
    one = whole_step(folder, source, 1, kernels)
    if shared:
        with private_mps():
            eight = whole_step(folder, source, 8, kernels)
        print(f"\n8 ranks that share the card have {one / eight:.0%} of the speed of 1.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options, such as --eta, go to the run from redshift 49."
    )
    parser.add_argument("--side", type=int, default=256, help="the bodies along one")
    parser.add_argument("--snapshot", type=Path, help="take it in place of that run's end")
    parser.add_argument("--speed", action="store_true", help="whole steps at the end")
    parser.add_argument("--shared-card", action="store_true", help="and on 8 ranks, under MPS")
    parser.add_argument("--kernels", action="store_true", help="a step's parts on one rank, in ms")
    options, others = parser.parse_known_args()
    with scratch_folder() as folder:
        source = options.snapshot or evolve(folder, options.side, others)
        if options.speed or options.shared_card:
            speed(folder, source, options.shared_card, options.kernels)


if __name__ == "__main__":
    main()
