#!/usr/bin/env python3
"""Times learning from tables beside its peers. PCA's times are those of whole processes."""

import argparse
import importlib.util
import sys
import time

import numpy as np
from runner import distcompute, output_of, print_header, print_row, private_mps, scratch_folder

# The card has a faster kernel for 2 to 4 columns.
COLUMNS = (2, 16)

SCIKIT_LEARN = """
import sys, numpy as np
from sklearn.decomposition import PCA
np.save(sys.argv[2], PCA(16).fit_transform(np.load(sys.argv[1])))
"""

CUPY = """
import sys, cupy as cp, numpy as np
x = cp.asarray(np.load(sys.argv[1], mmap_mode="r"))
x -= x.mean(axis=0)
cp.save(sys.argv[2], x @ cp.linalg.eigh(x.T @ x)[1][:, :-17:-1])
"""


TORCH = """
import sys, time, torch
from torch.nn import Linear, Sequential, Tanh
n = int(sys.argv[2])
x = torch.rand(int(sys.argv[1]), n, device=sys.argv[3])
net = Sequential(Linear(n, 10), Tanh(), Linear(10, 1), Linear(1, 10), Tanh(), Linear(10, n))
net.to(x.device)
error = torch.compile(lambda: ((net(x) - x) ** 2).mean())
for passes in (5, 50):
    began = time.perf_counter()
    for _ in range(passes):
        torch.autograd.grad(error(), list(net.parameters()))[0].cpu()
print((time.perf_counter() - began) / passes)
"""


def pass_seconds(rows: int, columns: int, *options: object, ranks: int = 1) -> float:
    with scratch_folder() as folder:
        line = (
            "nlpca",
            f"random:{rows}x{columns}:f32",
            "--restarts",
            1,
            "--iterations",
            30,
            *options,
        )
        record = distcompute(*line, "-o", folder / "m", ranks=ranks)
    return float(record["seconds"]["work"] / record["result"]["iterations"])


def network(device: str, rows: int, columns: int) -> None:
    title = f"Error and gradient, {columns}-10-1-10-{columns}, {rows} rows"
    print_header(title, "program", "ms", "over ours")
    ours = pass_seconds(rows, columns, "--device", device)
    times = {"distcompute": ours}
    if columns == COLUMNS[0]:
        times["one core"] = pass_seconds(rows, columns, "--device", "cpu", "--threads", 1)
    if importlib.util.find_spec("torch"):
        place = "cuda" if device == "gpu" else "cpu"
        times["compiled PyTorch"] = float(
            output_of([sys.executable, "-c", TORCH, rows, columns, place])
        )
    else:
        print_row("compiled PyTorch", "not installed", "")
    for name, seconds in times.items():
        print_row(name, f"{1000 * seconds:.2f}", f"{seconds / ours:.2f}")


def shared_card(rows: int) -> None:
    print_header(f"Ranks that share one card, {rows} rows", "ranks", "ms", "efficiency")
    with private_mps():
        times = {
            ranks: pass_seconds(rows, COLUMNS[0], "--device", "gpu", ranks=ranks)
            for ranks in (1, 8)
        }
    for ranks, seconds in times.items():
        print_row(ranks, f"{1000 * seconds:.2f}", f"{times[1] / seconds:.0%}")


def pca(device: str, rows: int) -> None:
    print_header(f"PCA of {rows} x 512 float32", "program", "seconds", "over ours", "peak MiB")
    with scratch_folder() as folder:
        table = folder / "x.npy"
        np.save(table, np.random.default_rng(0).random((rows, 512), dtype=np.float32))
        line = ("pca", table, "--components", 16, "--device", device, "-o", folder / "m", "--force")
        ours = 0.0
        for cap in ((), ("--memory", "512M")):
            began = time.perf_counter()
            peak = distcompute(*line, *cap)["peak_memory"]["max"]
            seconds = time.perf_counter() - began
            ours = ours or seconds
            name = " ".join(("distcompute", *cap))
            print_row(name, f"{seconds:.2f}", f"{seconds / ours:.2f}", peak >> 20)
        peers = {"scikit-learn": SCIKIT_LEARN} | ({"CuPy": CUPY} if device == "gpu" else {})
        for name, script in peers.items():
            began = time.perf_counter()
            output_of([sys.executable, "-c", script, table, folder / "scores.npy"])
            seconds = time.perf_counter() - began
            print_row(name, f"{seconds:.2f}", f"{seconds / ours:.2f}", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--shrink", type=int, default=1, help="divide the row counts by this")
    options = parser.parse_args()
    pca(options.device, 2_000_000 // options.shrink)
    for columns in COLUMNS:
        network(options.device, 10**7 // options.shrink, columns)
    if options.device == "gpu":
        shared_card(10**8 // options.shrink)


if __name__ == "__main__":
    main()
