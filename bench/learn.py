#!/usr/bin/env python3
"""Times learning from tables beside its peers. Each peer's time is that of a whole process."""

import argparse
import sys
import time

import numpy as np
from runner import distcompute, output_of, print_header, print_row, scratch_folder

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


if __name__ == "__main__":
    main()
