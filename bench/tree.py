#!/usr/bin/env python3
"""Tree gravity beside Bonsai. docs/tree.md has the figures and the method."""

import argparse
import json
import resource
import statistics
import subprocess
import time
from itertools import pairwise, product
from pathlib import Path

from runner import (
    Record,
    distcompute,
    print_header,
    print_row,
    private_mps,
    scratch_folder,
)

DT, STEPS, MILLION = 0.001, 12, 1_000_000

# The first is the usual one here. The tree is slower at the second, which suits millions of bodies.
SOFTENINGS = (0.05, 0.001)

# Enough that the noise of Bonsai's start does not show.
BONSAI_BODY_STEPS = 800 * MILLION

# Bonsai's angles, and ours for errors no larger than it has there.
ANGLES = {0.75: 0.54, 0.4: 0.26}


def evolve(folder: Path, source: str, steps: int, *options: object, ranks: int = 1) -> Record:
    softening = () if "--softening" in options else ("--softening", SOFTENINGS[0])
    return distcompute(
        *("nbody", source, "--method", "tree", *softening, "--dt", DT),
        *("--steps", steps, "-o", folder / "run", "--force", *options),
        ranks=ranks,
    )


def median_gap(times: list[float]) -> float:
    return statistics.median(later - earlier for earlier, later in pairwise(times))


def step(folder: Path, source: str, *options: object, ranks: int = 1) -> tuple[float, Record]:
    """The median seconds from one step's first kernel to the next's, in the run's trace."""
    trace = folder / "trace.json"
    options += ("--device", "gpu", "--energy-every", 1, "--trace", trace)
    record = evolve(folder, source, STEPS, *options, ranks=ranks)
    drifts = [
        e for e in json.loads(trace.read_text())["traceEvents"] if e["name"].endswith("_drift")
    ]
    return median_gap([e["ts"] / 1e6 for e in drifts if e["pid"] == drifts[0]["pid"]]), record


def bonsai_step(program: Path, folder: Path, count: int, theta: float, softening: float) -> float:
    """From the difference between a long run and a short one, since its log would slow it."""
    options = ["--plummer", count, "--theta", theta, "--eps", softening, "--dt", DT]
    options += ["--tend", 1000, "--rebuild", 1]

    def seconds(steps: int) -> float:
        words = [str(word) for word in (program, *options, "--iend", steps)]
        started = time.perf_counter()
        subprocess.run(words, cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - started

    more = BONSAI_BODY_STEPS // count
    return (seconds(STEPS + more) - seconds(STEPS)) / more


def errors_of(record: Record) -> list[str]:
    return [f"{record['result'][f'force_error_{key}']:.1e}" for key in ("median", "p99")]


def speed(folder: Path, counts: list[int], bonsai: Path | None) -> None:
    most = resource.getrlimit(resource.RLIMIT_STACK)[1]
    resource.setrlimit(resource.RLIMIT_STACK, (most, most))  # Bonsai overflows the usual stack
    title = "Whole steps of a Plummer sphere, in 10^6 body-steps/s"
    peer = ("Bonsai", "ratio") if bonsai else ()
    print_header(title, "N", "theta", "softening", "median", "99%", "distcompute", *peer)
    for (theirs, ours), softening, count in product(ANGLES.items(), SOFTENINGS, counts):
        seconds, record = step(
            folder, f"plummer:{count}", "--theta", ours, "--softening", softening
        )
        cells = [f"{count / seconds / 1e6:.0f}"]
        if bonsai:
            other = bonsai_step(bonsai.resolve(), folder, count, theirs, softening)
            cells += [f"{count / other / 1e6:.0f}", f"{other / seconds:.2f}"]
        print_row(count, ours, softening, *errors_of(record), *cells)


def sizes(folder: Path) -> None:
    print_header("One card", "N", "a step, ms", "over the first", "card bytes a body")
    first = 0.0
    for count in (10**9 // 512, 4 * MILLION, 40 * MILLION):
        seconds, record = step(folder, f"plummer:{count}")
        first = first or seconds
        card = record["peak_gpu_memory"]["max"] / count
        print_row(count, f"{1e3 * seconds:.2f}", f"{seconds / first:.1f}", f"{card:.0f}")


def shared_card(folder: Path) -> None:
    title = "One card under MPS, a collision of 16 million bodies"
    print_header(title, "1 rank, ms", "8 ranks, ms", "efficiency", "busiest rank over the mean")
    with private_mps():
        (one, _), (eight, record) = (step(folder, "collision:16000000", ranks=n) for n in (1, 8))
    times = (f"{1e3 * seconds:.1f}" for seconds in (one, eight))
    print_row(*times, f"{one / eight:.1%}", f"{record['tree']['imbalance']:.3f}")


def block_steps(folder: Path) -> None:
    line = ["nbody", f"hernquist:{MILLION}", "--softening", 0.001, "--until", 4, "--device", "gpu"]
    line += ["--energy-every", 1, "-o", folder / "run", "--force"]
    print_header("A cusp of a million bodies", "steps", "for each body", "seconds", "energy error")
    for options in ((), *(("--dt", 2.0**-power) for power in (6, 7))):
        record = distcompute(*line, *options)
        result, name = record["result"], " ".join(map(str, options)) or "blocks"
        each = result.get("body_steps", MILLION * result["steps"]) // MILLION
        print_row(
            name, each, f"{record['seconds']['work']:.2f}", f"{result['energy_error_max']:.1e}"
        )


def accuracy(folder: Path) -> None:
    """No figure here depends on the machine."""
    title = "Errors and work at the start, and the balance after two steps"
    print_header(title, "system", "theta", "ranks", "median", "99%", "interactions", "imbalance")
    cases = [(f"plummer:{MILLION}", theta, 1) for theta in (0.8, 0.54, 0.5, 0.26)]
    cases += [(f"collision:{MILLION}", 0.5, ranks) for ranks in (1, 8)]
    for source, theta, ranks in cases:
        record = evolve(folder, source, 2 if ranks > 1 else 0, "--theta", theta, ranks=ranks)
        tree = record["tree"]
        work = f"{tree['interactions_per_body']:.0f}", f"{tree['imbalance']:.3f}"
        print_row(f"`{source}`", theta, ranks, *errors_of(record), *work)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--speed", type=int, nargs="+", metavar="N", help="on so many million bodies"
    )
    parser.add_argument("--bonsai", type=Path, metavar="PATH", help="its program, to run too")
    parser.add_argument("--sizes", action="store_true", help="2 to 40 million bodies on one card")
    parser.add_argument("--shared-card", action="store_true", help="8 ranks against 1, on one card")
    parser.add_argument("--accuracy", action="store_true", help="errors and work, on any device")
    parser.add_argument("--block-steps", action="store_true", help="against fixed ones, on a card")
    options = parser.parse_args()
    if not any(vars(options).values()):
        parser.error("name at least one benchmark")
    with scratch_folder() as folder:
        if options.speed:
            speed(folder, [n * MILLION for n in options.speed], options.bonsai)
        if options.sizes:
            sizes(folder)
        if options.shared_card:
            shared_card(folder)
        if options.block_steps:
            block_steps(folder)
        if options.accuracy:
            accuracy(folder)


if __name__ == "__main__":
    main()
