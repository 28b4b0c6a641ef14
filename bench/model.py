#!/usr/bin/env python3
"""Works out on paper the efficiency on many GPUs. docs/scaling.md states the assumptions.

It is a model, and measures nothing. --check compares its bytes and messages with real records.
"""

import argparse
import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from runner import distcompute, print_header, print_row, scratch_folder

GPUS = (8, 64, 512)


@dataclass(frozen=True)
class Network:
    """For each GPU. A message goes down to pinned memory, over the network, and up again."""

    bytes_per_second: float = 25e9
    latency: float = 5e-6
    link_bytes_per_second: float = 50e9
    link_latency: float = 10e-6

    def seconds(self, traffic: "Traffic") -> float:
        each_byte = 1 / self.bytes_per_second + 2 / self.link_bytes_per_second
        return traffic.bytes * each_byte + traffic.messages * (self.latency + 2 * self.link_latency)


@dataclass(frozen=True)
class Traffic:
    """What one rank sends in one step."""

    bytes: float
    messages: float


@dataclass(frozen=True)
class Step:
    compute_seconds: float
    traffic: Traffic


# Direct gravity. The rates are those of docs/performance.md for unequal masses, on one H200.
RATES = {
    "single": {16_384: 1740e9, 131_072: 2942e9, 1_048_576: 3073e9},
    "double": {16_384: 1123e9, 131_072: 1291e9, 1_048_576: 1300e9},
}
TILE_BODIES = {"single": 512, "double": 256}
LIMBS = {"single": 3, "double": 5}
TILE_BYTES, MOST_PIECES, SMALLEST_SQUARE = 10_304, 8, 16_384


def ring_pieces(bodies: int, precision: str, ranks: int) -> tuple[int, int]:
    """A rank's tiles, and the pieces in which they travel."""
    tiles, rest = divmod(bodies, TILE_BODIES[precision] * ranks)
    if rest:
        raise ValueError("the model is for bodies that fill the same whole tiles on every rank")
    side = SMALLEST_SQUARE // TILE_BODIES[precision]
    piece = min(tiles, max(math.ceil(tiles / MOST_PIECES), side * side // tiles))
    return tiles, math.ceil(tiles / piece)


def ring_traffic(bodies: int, precision: str, ranks: int) -> Traffic:
    """In each round a rank sends its tiles, and returns three sums for each body it received."""
    tiles, pieces = ring_pieces(bodies, precision, ranks)
    sums = 3 * LIMBS[precision] * TILE_BODIES[precision] * 8
    return Traffic(ranks // 2 * tiles * (TILE_BYTES + sums), ranks // 2 * pieces * 2)


def kernel_seconds(pairs: float, precision: str) -> float:
    """That of a measured step with as many pairs; and never less than the smallest such step."""
    bodies = max(math.sqrt(2 * pairs), min(RATES[precision]))
    for (low, slow), (high, fast) in pairwise(RATES[precision].items()):
        if bodies <= high:
            return bodies**2 / (slow + (fast - slow) * math.log(bodies / low, high / low))
    return bodies**2 / max(RATES[precision].values())


def direct_step(bodies: int, precision: str, ranks: int) -> Step:
    own = bodies / ranks
    _, pieces = ring_pieces(bodies, precision, ranks)
    # With an even count, ranks opposite each other share their pairs.
    shares = [0.5 if 2 * turn == ranks else 1.0 for turn in range(1, ranks // 2 + 1)]
    seconds = kernel_seconds(own * own / 2, precision)
    seconds += sum(pieces * kernel_seconds(s * own * own / pieces, precision) for s in shares)
    return Step(seconds, ring_traffic(bodies, precision, ranks))


# Heat, by its dimensions: the cells a second of docs/fields.md, and the depth of the halo.
HEAT_RATES, HALO_DEPTHS = {2: 1020e9, 3: 341e9}, {2: 8, 3: 4}


def halo_traffic(side: int, axes: int, ranks: int) -> Traffic:
    """That of a square or cubic block with other ranks all round it."""
    own, depth = round(side / ranks ** (1 / axes)), HALO_DEPTHS[axes]
    return Traffic(8 * ((own + 2 * depth) ** axes - own**axes) / depth, (3**axes - 1) / depth)


def heat_step(side: int, axes: int, ranks: int) -> Step:
    return Step(side**axes / ranks / HEAT_RATES[axes], halo_traffic(side, axes, ranks))


def tree_step(bodies: int, ranks: int) -> Step:
    """A line through the steps of docs/tree.md; the locally essential trees fit 8 ranks' runs."""
    own = bodies / ranks
    return Step(1.7e-3 + own * 1.4e-9, Traffic(1500 * own ** (2 / 3), 3 * (ranks - 1)))


def collectives(calls: int, size: float, ranks: int) -> Traffic:
    """By recursive halving and doubling, of `size` bytes in all."""
    return Traffic(2 * size * (1 - 1 / ranks), 2 * calls * math.log2(ranks))


def hermite_block(ranks: int) -> Step:
    """The mean block of docs/hermite.md, and 21 microseconds for its three small kernels."""
    bodies, due, rate, small = 131_072, 782, 240e9, 21e-6
    return Step(small + (bodies * due / rate - small) / ranks, collectives(3, 384 * due, ranks))


def network_pass(rows: int, ranks: int) -> Step:
    """A line through the passes of docs/learning.md; 83 weights go out, and their slopes return."""
    return Step(80e-6 + rows / ranks * 24e-12, collectives(2, 2 * 8 * 83, ranks))


# A workload adds its rows here: a name, and its step on a number of GPUs.
WORKLOADS: dict[str, Callable[[int], Step]] = {
    f"direct gravity, {precision}, N = {bodies:,}": partial(direct_step, bodies, precision)
    for precision in RATES
    for bodies in (1 << 20, 1 << 24)
} | {
    "heat, 65536²": partial(heat_step, 65536, 2),
    "heat, 2048³": partial(heat_step, 2048, 3),
    "tree, N = 10⁹": partial(tree_step, 10**9),
    "Hermite, N = 131,072, a block": hermite_block,
    "nlpca, 10⁹ rows, a pass": partial(network_pass, 10**9),
}


def print_model(network: Network) -> None:
    print_header(
        "A model, not a measurement: one step, for each GPU",
        *("workload", "GPUs", "compute, ms", "MB sent", "messages", "transfer, ms"),
        *("efficiency, transfer hidden", "not hidden"),
    )
    for name, step_on in WORKLOADS.items():
        for gpus in GPUS:
            step, ideal = step_on(gpus), step_on(1).compute_seconds / gpus
            compute, transfer = step.compute_seconds, network.seconds(step.traffic)
            print_row(
                *(name, gpus, f"{1e3 * compute:.2f}", f"{step.traffic.bytes / 1e6:.2f}"),
                *(f"{step.traffic.messages:g}", f"{1e3 * transfer:.2f}"),
                *(f"{ideal / max(compute, transfer):.0%}", f"{ideal / (compute + transfer):.0%}"),
            )


def recorded_traffic(ranks: int, steps: int, *command: object) -> Traffic:
    """A run of twice the steps less a run of once, which leaves out the start and the outputs."""
    with scratch_folder() as folder:
        short, long = (
            distcompute(*command, "--steps", count, "-o", folder / str(count), ranks=ranks)
            for count in (steps, 2 * steps)
        )
    keys = ("bytes_sent", "messages_sent")
    return Traffic(*((long[key]["max"] - short[key]["max"]) / steps for key in keys))


def recorded_ring(bodies: int, precision: str, ranks: int) -> Traffic:
    command = ("nbody", f"plummer:{bodies}", "--method", "direct", "--precision", precision)
    return recorded_traffic(ranks, 1, *command, "--softening", 0.01, "--dt", 0.001)


def comparisons() -> Iterator[tuple[str, int, Traffic, Traffic]]:
    cases = [(98_304, "single", ranks) for ranks in (2, 3, 8)]
    cases += [(49_152, "double", ranks) for ranks in (2, 3, 16)]
    for bodies, precision, ranks in cases:
        recorded = recorded_ring(bodies, precision, ranks)
        yield f"{bodies} in {precision}", ranks, ring_traffic(bodies, precision, ranks), recorded
    for side, axes, ranks in ((1200, 2, 25), (256, 3, 64)):
        field = "zeros:" + "x".join([str(side)] * axes)
        options = ("--boundary", "periodic", "--block-steps", HALO_DEPTHS[axes])
        recorded = recorded_traffic(ranks, 16, "heat", field, *options)
        yield field, ranks, halo_traffic(side, axes, ranks), recorded


def check() -> bool:
    print_header("The formula against records", "input", "ranks", "formula", "recorded")
    agree = True
    for name, ranks, formula, recorded in comparisons():
        print_row(name, ranks, formula, recorded)
        agree &= formula == recorded
    return agree


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bandwidth", type=float, default=Network.bytes_per_second, help="bytes/s")
    parser.add_argument("--latency", type=float, default=Network.latency, help="seconds")
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()
    if arguments.check:
        sys.exit(0 if check() else "the formula and the records differ")
    print_model(Network(arguments.bandwidth, arguments.latency))


if __name__ == "__main__":
    main()
