#!/usr/bin/env python3
"""Works out on paper the efficiency on many GPUs. docs/scaling.md states the assumptions.

It is a model, and measures nothing. --check compares its bytes and messages with real records.
"""

import argparse
import json
import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path

from runner import distcompute, print_header, print_row, scratch_folder

GPUS = (8, 64, 512)


@dataclass(frozen=True)
class Network:
    """For each GPU. Through the host, a message also goes down to pinned memory and up again."""

    bytes_per_second: float = 25e9
    latency: float = 5e-6
    link_bytes_per_second: float = 50e9
    link_latency: float = 10e-6

    def seconds(self, traffic: "Traffic", *, through_host: bool) -> float:
        links = 2 if through_host and not traffic.of_the_host else 0
        each_byte = 1 / self.bytes_per_second + links / self.link_bytes_per_second
        each_message = self.latency + links * self.link_latency
        return traffic.bytes * each_byte + traffic.messages * each_message


@dataclass(frozen=True)
class Traffic:
    """What one rank sends in one step."""

    bytes: float
    messages: float
    of_the_host: bool = field(default=False, compare=False)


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


def doublings(count: int) -> int:
    return (count - 1).bit_length()


def band_depth(ranks: int) -> int:
    """That with the fewest shares of the bodies to move, and then the fewest messages."""

    def cost(depth: int) -> tuple[int, int]:
        visits = ranks // 2 // depth
        return depth - 1 + visits, doublings(depth) + visits

    return min(range(1, ranks + 1), key=cost)


def ring_pieces(bodies: int, precision: str, ranks: int) -> tuple[int, int]:
    """A rank's tiles, and the pieces in which they visit another."""
    tiles, rest = divmod(bodies, TILE_BODIES[precision] * ranks)
    if rest:
        raise ValueError("the model is for bodies that fill the same whole tiles on every rank")
    side = SMALLEST_SQUARE // TILE_BODIES[precision]
    piece = max(math.ceil(tiles * band_depth(ranks) / MOST_PIECES), side * side // tiles)
    return tiles, math.ceil(tiles / min(tiles, piece))


def ring_traffic(bodies: int, precision: str, ranks: int) -> Traffic:
    """Each share that joins a band or visits one costs its tiles, and three sums for each body."""
    tiles, pieces = ring_pieces(bodies, precision, ranks)
    depth = band_depth(ranks)
    visits, sums = ranks // 2 // depth, 3 * LIMBS[precision] * TILE_BODIES[precision] * 8
    messages = 2 * (doublings(depth) + visits * pieces)
    return Traffic((depth - 1 + visits) * tiles * (TILE_BYTES + sums), messages)


def ring_kernels(ranks: int, pieces: int) -> list[float]:
    """Each kernel's pairs, in those of two ranks' shares, on the rank that has the most kernels.

    The end of the ring lies in the middle of that rank's band, and splits every kernel across it.
    """
    depth = band_depth(ranks)

    def meet(first: int, end: int, distance: int) -> list[float]:
        whole = range(first, min(end, depth, (ranks + 1) // 2 - distance))
        below = sum(place < depth // 2 for place in whole)
        opposite = ranks % 2 == 0 and first <= ranks // 2 - distance < min(end, depth)
        return [shares for shares in (below, len(whole) - below, opposite / 2) if shares]

    kernels = [1 / 8, 1 / 8, 1 / 4] if ranks > 1 else [1 / 2]
    for level in range(doublings(depth)):
        kernels += 2 * [shares / 2 for shares in meet(1 << level, 2 << level, 0)]
    for distance in range(depth, ranks // 2 + 1, depth):
        kernels += pieces * [shares / pieces for shares in meet(0, depth, distance)]
    assert math.isclose(sum(kernels), ranks / 2), "every pair is met once"
    return kernels


def kernel_seconds(pairs: float, precision: str) -> float:
    """That of a measured step with as many pairs; and never less than the smallest such step."""
    bodies = max(math.sqrt(2 * pairs), min(RATES[precision]))
    for (low, slow), (high, fast) in pairwise(RATES[precision].items()):
        if bodies <= high:
            return bodies**2 / (slow + (fast - slow) * math.log(bodies / low, high / low))
    return bodies**2 / max(RATES[precision].values())


def direct_step(bodies: int, precision: str, ranks: int) -> Step:
    _, pieces = ring_pieces(bodies, precision, ranks)
    pairs = (bodies / ranks) ** 2
    seconds = sum(kernel_seconds(part * pairs, precision) for part in ring_kernels(ranks, pieces))
    return Step(seconds, ring_traffic(bodies, precision, ranks))


# Heat, by its dimensions: the cells a second of docs/fields.md, and the depth of the halo.
HEAT_RATES, HALO_DEPTHS = {2: 1212e9, 3: 469e9}, {2: 8, 3: 4}


def halo_traffic(side: int, axes: int, ranks: int) -> Traffic:
    """That of a square or cubic block with other ranks all round it."""
    own, depth = round(side / ranks ** (1 / axes)), HALO_DEPTHS[axes]
    return Traffic(8 * ((own + 2 * depth) ** axes - own**axes) / depth, (3**axes - 1) / depth)


def heat_step(side: int, axes: int, ranks: int) -> Step:
    return Step(side**axes / ranks / HEAT_RATES[axes], halo_traffic(side, axes, ranks))


def weak_heat_step(own_side: int, ranks: int) -> Step:
    return heat_step(own_side * round(ranks ** (1 / 3)), 3, ranks)


def tree_step(bodies: int, ranks: int) -> Step:
    """A line through the steps of docs/tree.md, with four gathers and two agreements.

    The bytes of the locally essential trees fit 8 ranks' runs. The messages to near ranks grow as
    from 16 ranks' runs to 64 ranks'.
    """
    own, boxes = bodies / ranks, max(32, min(256, 16384 // ranks))
    gathered = (64 + 4 * ranks) + (8 + 48 * boxes) + (16400 + 8 * ranks) + 40
    near = min(3 * (ranks - 1), round(44 * (71 / 44) ** math.log(ranks / 16, 4)))
    sent = Traffic(1500 * own ** (2 / 3) + (ranks - 1) * gathered, near + 6 * doublings(ranks))
    return Step(1.172e-3 + own * 1.371e-9, sent)


def reduction(size: int, ranks: int) -> Traffic:
    """As a record counts one of `size` bytes."""
    rounds = doublings(ranks)
    if size <= 2048:
        return Traffic(rounds * size, rounds)
    return Traffic(2 * (size - size // ranks), 2 * rounds)


def hermite_block(ranks: int) -> Step:
    """The mean block of docs/hermite.md, and 21 microseconds for its small kernels."""
    bodies, due, rate, small = 131_072, 782, 240e9, 21e-6
    return Step(small + (bodies * due / rate - small) / ranks, reduction(328 * due, ranks))


def network_pass(rows: int, ranks: int) -> Step:
    """A line through the passes of docs/learning.md. The hosts add up 83 slopes and 5 numbers."""
    sums = reduction(8 * (83 + 5), ranks)
    return Step(80e-6 + rows / ranks * 24e-12, Traffic(sums.bytes, sums.messages, of_the_host=True))


# A workload adds its rows here: a name, and its step on a number of GPUs.
WORKLOADS: dict[str, Callable[[int], Step]] = {
    f"direct gravity, {precision}, N = {bodies:,}": partial(direct_step, bodies, precision)
    for precision in RATES
    for bodies in (1 << 20, 1 << 24)
} | {
    "heat, 65536²": partial(heat_step, 65536, 2),
    "heat, 512³ a GPU": partial(weak_heat_step, 512),
    "tree, N = 10⁹": partial(tree_step, 10**9),
    "Hermite, N = 131,072, a block": hermite_block,
    "nlpca, 10¹⁰ rows, a pass": partial(network_pass, 10**10),
}
GROWING = {"heat, 512³ a GPU"}


def print_model(network: Network) -> None:
    print_header(
        "A model, not a measurement: one step, for each GPU",
        *("workload", "GPUs", "compute, ms", "MB sent", "messages", "transfer, ms"),
        *("efficiency, transfer hidden", "not hidden", "hidden, through the host"),
    )
    for name, step_on in WORKLOADS.items():
        for gpus in GPUS:
            step, ideal = step_on(gpus), step_on(1).compute_seconds
            ideal /= 1 if name in GROWING else gpus
            compute = step.compute_seconds
            transfer, staged = (
                network.seconds(step.traffic, through_host=h) for h in (False, True)
            )
            print_row(
                *(name, gpus, f"{1e3 * compute:.2f}", f"{step.traffic.bytes / 1e6:.2f}"),
                *(f"{step.traffic.messages:g}", f"{1e3 * transfer:.2f}"),
                *(f"{ideal / max(compute, transfer):.0%}", f"{ideal / (compute + transfer):.0%}"),
                f"{ideal / max(compute, staged):.0%}",
            )


def without_agreements(folder: Path, ranks: int, *command: object) -> Traffic:
    """A record's counters, less the short reductions in its trace, whose number the clock sets."""
    folder.mkdir()
    record = distcompute(*command, "-o", folder / "run", "--trace", folder / "trace", ranks=ranks)
    spans = json.loads((folder / "trace").read_text())["traceEvents"]
    sizes = [span["args"]["bytes"] for span in spans if span["name"] == "reduce to all"]
    agreements = [reduction(size, ranks) for size in sizes if size <= 64]
    return Traffic(
        record["bytes_sent"]["max"] - sum(sent.bytes for sent in agreements) / ranks,
        record["messages_sent"]["max"] - sum(sent.messages for sent in agreements) / ranks,
    )


def recorded_traffic(ranks: int, steps: int, *command: object) -> Traffic:
    """A run of twice the steps less a run of once, which leaves out the start and the outputs.

    The command ends with the option that takes their number.
    """
    with scratch_folder() as folder:
        short, long = (
            without_agreements(folder / str(count), ranks, *command, count)
            for count in (steps, 2 * steps)
        )
    return Traffic((long.bytes - short.bytes) / steps, (long.messages - short.messages) / steps)


def recorded_ring(bodies: int, precision: str, ranks: int) -> Traffic:
    command = ("nbody", f"plummer:{bodies}", "--method", "direct", "--precision", precision)
    return recorded_traffic(
        ranks, 1, *command, "--softening", 0.01, "--dt", 0.001, "--live-points", 0, "--steps"
    )


def comparisons() -> Iterator[tuple[str, int, Traffic, Traffic]]:
    cases = [(98_304, "single", ranks) for ranks in (3, 8)]
    cases += [(49_152, "double", ranks) for ranks in (2, 6, 16, 64)]
    for bodies, precision, ranks in cases:
        recorded = recorded_ring(bodies, precision, ranks)
        yield f"{bodies} in {precision}", ranks, ring_traffic(bodies, precision, ranks), recorded
    for side, axes, ranks in ((1200, 2, 25), (256, 3, 64)):
        grid = "zeros:" + "x".join([str(side)] * axes)
        options = (
            "--boundary",
            "periodic",
            "--block-steps",
            HALO_DEPTHS[axes],
            "--live-points",
            0,
            "--steps",
        )
        recorded = recorded_traffic(ranks, 16, "heat", grid, *options)
        yield grid, ranks, halo_traffic(side, axes, ranks), recorded
    for ranks in (3, 16):
        training = ("nlpca", "random:1000x2", "--restarts", 1, "--iterations")
        recorded = recorded_traffic(ranks, 20, *training)
        yield "nlpca", ranks, network_pass(1000, ranks).traffic, recorded


def check() -> bool:
    print_header("The formula against records", "input", "ranks", "formula", "recorded")
    agree = True
    for name, ranks, formula, recorded in comparisons():
        print_row(
            name, ranks, *(f"{t.bytes:.0f} bytes in {t.messages:g}" for t in (formula, recorded))
        )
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
