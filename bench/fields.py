#!/usr/bin/env python3
"""Heat and waves beside their bounds. docs/fields.md has the figures and the method."""

import argparse
import math
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from runner import (
    Record,
    distcompute,
    output_of,
    print_header,
    print_row,
    private_mps,
    scratch_folder,
)

# The size and depth that suit it on a card of 132 multiprocessors.
EBISU_SIDE = 10208
EBISU_OPTIONS = (EBISU_SIDE, EBISU_SIDE, "--iter=12", "--warmup", "--verbose")

# Stable at order 8 in 3-D, for speeds up to 2.
DT = 0.2


def march(folder: Path, *arguments: object, device: str, ranks: int = 1) -> Record:
    return distcompute(*arguments, "--device", device, "-o", folder / "run", "--force", ranks=ranks)


def card_bandwidth() -> float:
    """Bytes read plus written in a second, by the card's own copy."""
    import cupy

    source, target = cupy.ones(2**28), cupy.empty(2**28)
    rates = []
    for _ in range(9):
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        start.record()
        target.data.copy_from_device_async(source.data, source.nbytes)
        end.record()
        end.synchronize()
        rates.append(2e3 * source.nbytes / cupy.cuda.get_elapsed_time(start, end))
    del source, target
    cupy.get_default_memory_pool().free_all_blocks()
    return float(np.median(rates))


def host_bandwidth() -> float:
    """The same for memcpy on all cores, at its best."""
    cores = len(os.sched_getaffinity(0))
    sources, targets = np.ones((2, cores, 2**28 // cores))
    seconds = []
    with ThreadPoolExecutor(cores) as pool:
        for _ in range(7):
            started = time.perf_counter()
            list(pool.map(np.copyto, targets, sources))
            seconds.append(time.perf_counter() - started)
    return float(2 * sources.nbytes / min(seconds))


def against_bounds(folder: Path, device: str, ebisu: Path | None) -> None:
    bandwidth = card_bandwidth() if device == "gpu" else host_bandwidth()
    cube = "768x768x768" if device == "gpu" else "512x512x512"
    flat, ragged, small = "16384x16384", "10007x9001", "512x512x512"
    cases: list[tuple[str, str, tuple[str, ...], int]] = [
        ("heat", flat, (), 16),
        ("heat", ragged, (), 16),
        ("heat", cube, (), 16),
        ("wave", ragged, ("--order", "2"), 24),
        ("wave", small, ("--order", "2"), 24),
        ("heat", ragged, ("--conductivity", f"random:{ragged}"), 24),
        ("heat", small, ("--conductivity", f"random:{small}"), 24),
    ]
    square = f"{EBISU_SIDE}x{EBISU_SIDE}"
    if ebisu:
        cases.append(("heat", square, (), 16))
    title = f"10^9 cells/s in double on the {device}, which copies {bandwidth / 1e9:.0f} GB/s"
    print_header(title, "run", "distcompute", "one-step bound", "ratio")
    for command, shape, options, cell_bytes in cases:
        bound = bandwidth / cell_bytes
        steps = 8 * math.ceil(2 * bound / math.prod(map(int, shape.split("x"))) / 8 + 2)
        run = march(folder, command, f"random:{shape}", "--steps", steps, *options, device=device)
        rate = run["rate"]["value"]
        name = " ".join((command, shape, *options))
        print_row(name, f"{rate / 1e9:.4g}", f"{bound / 1e9:.3g}", f"{rate / bound:.2f}")
    if ebisu:
        theirs = re.findall(r"GCells/s\) *: *(\S+)", output_of([ebisu.resolve(), *EBISU_OPTIONS]))[
            0
        ]
        print_row(
            f"EBISU, {square}",
            f"{float(theirs):.0f}",
            "",
            f"{16e9 * float(theirs) / bandwidth:.2f}",
        )


def devito_rate(speed: NDArray[np.float32], steps: int) -> float:
    """Cells/s of the same steps with no absorbing faces, after Devito has tuned its blocks."""
    import devito

    devito.configuration["log-level"] = "ERROR"
    grid = devito.Grid(shape=speed.shape, extent=tuple(count - 1.0 for count in speed.shape))
    u = devito.TimeFunction(name="u", grid=grid, time_order=2, space_order=8)
    c = devito.Function(name="c", grid=grid)
    u.data[:] = c.data[:] = speed
    update = devito.Eq(u.forward, 2 * u - u.backward + (DT * c) ** 2 * u.laplace)
    operator = devito.Operator(update, subs=grid.spacing_map, language="openmp")
    tuned = operator.arguments(time_M=steps, autotune=("aggressive", "preemptive"))
    blocks = {name: size for name, size in tuned.items() if re.search(r"_blk\d+_size$", name)}
    summary = operator.apply(time_m=1, time_M=steps, **blocks)
    return float(steps * speed.size / sum(section.time for section in summary.values()))


def waves(folder: Path, device: str, with_devito: bool) -> None:
    """A step reads three fields and writes one. The rates count no cell of an absorbing layer."""
    bandwidth = card_bandwidth() if device == "gpu" else host_bandwidth()
    side, bound = 768 if device == "gpu" else 384, bandwidth / 16
    steps = math.ceil(4 * bound / side**3)
    speed = 1 + np.random.default_rng(0).random((side,) * 3, np.float32)
    np.save(path := folder / "speed.npy", speed)
    title = f"Order 8, {side}^3, single, on the {device}, which copies {bandwidth / 1e9:.0f} GB/s"
    print_header(title, "run", "10^9 cells/s", "over the one-step bound")
    line = ("wave", path, "--speed", path, "--precision", "single", "--dt", DT, "--steps", steps)
    for faces in ("fixed", "absorbing"):
        rate = march(folder, *line, "--boundary", faces, device=device)["rate"]["value"]
        print_row(f"{faces} faces", f"{rate / 1e9:.3g}", f"{rate / bound:.2f}")
    if with_devito:
        rate = devito_rate(speed, steps)
        print_row("Devito", f"{rate / 1e9:.3g}", f"{rate / bound:.2f}")


def cooling(folder: Path, device: str) -> None:
    """A copper cube of 34 mm in plastic cools from 353 K in air. The reference has finer steps."""
    copper = np.pad(np.ones((34,) * 3, bool), 34)
    fields = {"u": (353.0, 293), "conductivity": (400, 0.2), "heat-capacity": (3.4e6, 1.7e6)}
    for name, values in fields.items():
        np.save(folder / name, np.where(copper, *values))
    line: list[object] = ["heat", folder / "u.npy", "--dx", 0.001, "--until", 3600]
    line += ["--boundary", "convective", "--transfer-coefficient", 10, "--ambient", 293]
    for name in ("conductivity", "heat-capacity"):
        line += [f"--{name}", folder / f"{name}.npy"]
    started = time.perf_counter()
    result = march(folder, *line, device=device)["result"]
    seconds, found = time.perf_counter() - started, np.load(folder / "run/final.npy")
    march(folder, *line, "--tolerance", 1e-5, device=device)
    error = abs(found - np.load(folder / "run/final.npy")).max()
    print_header(f"An hour's cooling, 102^3, on the {device}", "seconds", "steps", "cycles", "K")
    print_row(f"{seconds:.2f}", result["steps"], result["cycles"], f"{error:.2g}")


def shared_card(folder: Path) -> None:
    arguments = ("heat", "random:32768x32768", "--steps", 1600)
    print_header("One card under MPS, heat, 32768^2", "1 rank, s", "8 ranks, s", "efficiency")
    with private_mps():
        one, eight = (
            march(folder, *arguments, device="gpu", ranks=ranks)["seconds"]["work"]
            for ranks in (1, 8)
        )
    print_row(f"{one:.3f}", f"{eight:.3f}", f"{one / eight:.1%}")


def memory(folder: Path, device: str) -> None:
    """The base is what a field of 64 x 64 takes."""
    title = f"Peak memory on the {device} beyond the base, in fields, summed over the ranks"
    print_header(title, "run", "ranks", "host", "card", "working fields", "host copy")
    for command, shape, ranks in (("heat", "8192x8192", 1), ("wave", "512x512x512", 8)):
        small, large = (
            march(folder, command, f"random:{size}", "--steps", 8, device=device, ranks=ranks)
            for size in ("64x64", shape)
        )
        field = 8 * math.prod(map(int, shape.split("x")))
        host, card = (
            f"{ranks * (large[key]['mean'] - small[key]['mean']) / field:.2f}"
            for key in ("peak_memory", "peak_gpu_memory")
        )
        print_row(f"{command} {shape}", ranks, host, card, 2, 1 + (command == "wave"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed", choices=["gpu", "cpu"], help="against the one-step bounds")
    parser.add_argument(
        "--ebisu", type=Path, metavar="PATH", help="its 5-point program, to run too"
    )
    parser.add_argument("--waves", choices=["gpu", "cpu"], help="order 8 against its bound")
    parser.add_argument("--devito", action="store_true", help="run it too, with --waves cpu")
    parser.add_argument("--cooling", choices=["gpu", "cpu"], help="implicit heat, for an hour")
    parser.add_argument("--shared-card", action="store_true", help="8 ranks against 1, on one card")
    parser.add_argument("--memory", choices=["gpu", "cpu"], help="peak memory on that device")
    options = parser.parse_args()
    if not any(vars(options).values()):
        parser.error("name at least one benchmark")
    if options.devito and options.waves != "cpu":
        parser.error("--devito needs --waves cpu")
    with scratch_folder() as folder:
        if options.speed:
            against_bounds(folder, options.speed, options.ebisu)
        if options.waves:
            waves(folder, options.waves, options.devito)
        if options.cooling:
            cooling(folder, options.cooling)
        if options.shared_card:
            shared_card(folder)
        if options.memory:
            memory(folder, options.memory)


if __name__ == "__main__":
    main()
