#!/usr/bin/env python3
"""Times map, pairs and fit beside their peers, on the same files."""

import argparse
import json
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from runner import PROGRAM, distcompute, output_of, print_header, print_row, scratch_folder

MAPPED = "a*b + c*c - 2*a"

NUMEXPR = """
import sys, numexpr, numpy as np
a, b, c = (np.load(f"{sys.argv[1]}/{name}.npy", mmap_mode="r") for name in "abc")
np.save(f"{sys.argv[1]}/peer.npy", numexpr.evaluate(sys.argv[2]))
"""

KEOPS = """
import sys, numpy as np
from pykeops.numpy import LazyTensor
x, y, w = (np.load(f"{sys.argv[1]}/{name}.npy") for name in "xyw")
d2 = ((LazyTensor(x[:, None]) - LazyTensor(y[None])) ** 2).sum(-1)
sums = ((-d2 / (2 * 0.3**2)).exp() * LazyTensor(w[None, :, None])).sum(1, backend="CPU")
np.save(f"{sys.argv[1]}/peer.npy", sums[:, 0])
"""

KEOPS_ON_CARD = """
import sys, time, numpy as np, torch
from pykeops.torch import LazyTensor
x, y, w = (torch.from_numpy(np.load(f"{sys.argv[1]}/{name}.npy")).cuda() for name in "xyw")
d2 = ((LazyTensor(x[:, None]) - LazyTensor(y[None])) ** 2).sum(-1)
scale = LazyTensor(torch.tensor([-1 / (2 * 0.3**2)], dtype=x.dtype).cuda())
seconds = []
for _ in range(3):
    began = time.perf_counter()
    ((d2 * scale).exp() * LazyTensor(w[None, :, None])).sum(1).cpu()
    seconds.append(time.perf_counter() - began)
print(min(seconds))
"""

MODEL = "c1 = a*exp(-k*c0) + b*exp(-(c0 - m)^2) + c"

SCIPY = """
import json, sys, numpy as np
from scipy.optimize import least_squares
x, y = np.load(sys.argv[1]).T.copy()
def residuals(p):
    return p[0] * np.exp(-p[1] * x) + p[2] * np.exp(-((x - p[3]) ** 2)) + p[4] - y
print(json.dumps(list(least_squares(residuals, [1, 1, 1, 4.5, 0], method=sys.argv[2]).x)))
"""


def timed(command: Sequence[object], repeats: int) -> tuple[float, str]:
    """The least time, and the last output."""
    least, output = np.inf, ""
    for _ in range(repeats):
        began = time.perf_counter()
        output = output_of(command)
        least = min(least, time.perf_counter() - began)
    return least, output


def print_times(work: str, peer: str, own: float, other: float, difference: float) -> None:
    print_row(work, peer, f"{own:.2f}", f"{other:.2f}", f"{other / own:.1f}", f"{difference:.0e}")


def compare_files(folder: Path, work: str, line: list[str], peer: list[str], repeats: int) -> None:
    """`peer` has its name, its script, and that script's further arguments."""
    own, _ = timed([PROGRAM, *line, "-o", folder / "own.npy", "--force", "--quiet"], repeats)
    other, _ = timed([sys.executable, "-c", peer[1], folder, *peer[2:]], repeats)
    found, right = np.load(folder / "own.npy"), np.load(folder / "peer.npy")
    print_times(work, peer[0], own, other, np.abs(found - right).max() / np.abs(right).max())


def time_map(side: int, repeats: int) -> None:
    with scratch_folder() as folder:
        for seed, name in enumerate("abc"):
            np.save(folder / name, np.random.default_rng(seed).random((side, side)))
        line = ["map", MAPPED, *(f"{name}={folder}/{name}.npy" for name in "abc")]
        compare_files(folder, f"map, {side}²", line, ["numexpr", NUMEXPR, MAPPED], repeats)


def time_pairs(rows: int, columns: int, repeats: int) -> None:
    rng = np.random.default_rng(0)
    with scratch_folder() as folder:
        for name, shape in (("x", [rows, columns]), ("y", [rows, columns]), ("w", [rows])):
            np.save(folder / name, rng.random(shape))
        line = ["pairs", "exp(-d2/(2*s^2))*w", f"{folder}/x.npy", f"{folder}/y.npy", "s=0.3"]
        work = f"pairs, {rows}², {columns} columns"
        compare_files(folder, work, [*line, f"w={folder}/w.npy"], ["KeOps", KEOPS], repeats)


def time_pairs_on_card(rows: int, columns: int, stored: str, precision: str, peer: bool) -> None:
    """On the card, our time has the upload of Y, and KeOps's the download of the sums."""
    rng = np.random.default_rng(0)
    with scratch_folder() as folder:
        x, y, w = (rng.random(shape).astype(stored) for shape in [(rows, columns)] * 2 + [(rows,)])
        for name, values in zip("xyw", (x, y, w), strict=True):
            np.save(folder / name, values)
        line = ["pairs", "exp(-d2/(2*s^2))*w", folder / "x.npy", folder / "y.npy", "s=0.3"]
        line += [f"w={folder}/w.npy", "--precision", precision, "-o", folder / "own.npy", "--force"]
        record = distcompute(*line)
        own, whole = rows**2 / record["pipeline"]["kernel_seconds"], record["rate"]["value"]
        right = [np.exp(-((y - row.astype(float)) ** 2).sum(1) / 0.18) @ w for row in x[:8]]
        error = np.abs(np.load(folder / "own.npy")[:8] / right - 1).max()
        other = np.nan
        if peer:
            seconds = output_of([sys.executable, "-c", KEOPS_ON_CARD, folder]).split()[-1]
            other = rows**2 / float(seconds)
        rates = [f"{rate / 1e9:.0f}" for rate in (whole, own, other)]
        print_row(
            f"{rows}², {columns} columns of {stored}",
            precision,
            *rates,
            f"{own / other:.2f}",
            f"{error:.0e}",
        )


def time_card(repeats: int) -> None:
    print_header(
        "10⁹ pairs/s", "work", "precision", "with files", "on the card", "KeOps", "ratio", "error"
    )
    time_pairs_on_card(1_000_000, 3, "float32", "single", True)
    time_pairs_on_card(200_000, 16, "float32", "single", True)
    time_pairs_on_card(1_000_000, 3, "float64", "single", False)
    time_pairs_on_card(500_000, 3, "float64", "double", True)
    line = [PROGRAM, "map", "--shape", 9, "--quiet", "--device", "gpu"]
    fresh = [timed([*line, f"exp(-i0^2/{time.time()})*sin(i0)"], 1)[0] for _ in range(repeats)]
    print(f"\nA new formula's whole process on the card: {min(fresh):.2f} s")


def time_fit(rows: int, repeats: int) -> None:
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, rows)
    y = 3 * np.exp(-0.5 * x) + 2 * np.exp(-((x - 5) ** 2)) + 1 + 0.1 * rng.normal(size=rows)
    with scratch_folder() as folder:
        np.save(folder / "rows", np.column_stack([x, y]))
        line = ["fit", MODEL, folder / "rows.npy", "--start", "a=1,k=1,b=1,m=4.5,c=0"]
        own, record = timed([PROGRAM, *line, "--json", "--quiet"], repeats)
        found = np.array(list(json.loads(record)["result"]["parameters"].values()))
        for method in ("trf", "lm"):
            other, right = timed(
                [sys.executable, "-c", SCIPY, folder / "rows.npy", method], repeats
            )
            difference = np.abs(found / json.loads(right) - 1).max()
            print_times(f"fit, {rows} rows", f"SciPy's {method}", own, other, difference)


def time_first_use(repeats: int) -> None:
    line = [PROGRAM, "map", "exp(-i0^2/9)*sin(i0)", "--shape", 9, "--quiet", "--evaluator"]
    print_header("A formula's first use, in seconds", "interpreter", "compiler")
    print_row(*(f"{timed([*line, way], repeats)[0]:.2f}" for way in ("interpreter", "compiler")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=("map", "pairs", "fit", "card"))
    options = parser.parse_args()
    if options.only == "card":
        time_card(options.repeats)
        return
    print_header("Seconds", "work", "peer", "distcompute", "peer", "ratio", "difference")
    if options.only in (None, "map"):
        time_map(8192, options.repeats)
    if options.only in (None, "pairs"):
        for columns in (3, 16):
            time_pairs(50_000, columns, options.repeats)
    if options.only in (None, "fit"):
        time_fit(10_000_000, options.repeats)
    time_first_use(options.repeats)


if __name__ == "__main__":
    main()
