#!/usr/bin/env python3
"""knn, kmeans, mds, layout, mi and svm beside their peers. docs/mining.md has the figures."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from runner import Record, distcompute, print_header, print_row, scratch_folder

RANDOM = np.random.default_rng(0)


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def warm(work: Callable[[], Any]) -> float:
    """The second of two runs, since a peer's first one compiles."""
    work()
    return timed(work)[0]


def ours(folder: Path, command: str, rows: Any, *options: object) -> tuple[float, Record]:
    """The whole process's seconds, and its record."""
    np.save(folder / "x.npy", rows)
    line = (command, folder / "x.npy", *options, "-o", folder / command, "--force")
    return timed(lambda: distcompute(*line))


def show(
    work: str, own: float, whole: float, peer: str = "", theirs: float = 0, more: str = ""
) -> None:
    beside = (peer, f"{theirs:.3g}", f"{theirs / own:.3g}") if peer else ("",) * 3
    print_row(work, f"{own:.3g}", f"{whole:.3g}", *beside, more)


def knn(folder: Path, size: float, card: bool) -> None:
    x = RANDOM.standard_normal((int(200_000 * size), 128), np.float32)
    whole, record = ours(folder, "knn", x, "--neighbours", 10)
    work, own = f"knn, {len(x)}² x 128", record["seconds"]["work"]
    if not card:
        from sklearn.neighbors import NearestNeighbors

        theirs = timed(NearestNeighbors(n_neighbors=10).fit(x).kneighbors)[0]
        show(work, own, whole, "scikit-learn", theirs)
        return
    import torch

    rows = torch.from_numpy(x).cuda()
    norms = (rows * rows).sum(1)

    def by_products() -> list[Any]:
        squares = (torch.addmm(norms, part, rows.T, alpha=-2) for part in rows.split(8192))
        return [part.topk(11, largest=False)[1].cpu() for part in squares]

    show(work, own, whole, "PyTorch", warm(by_products))


def kmeans(folder: Path, size: float, card: bool) -> None:
    """A peer's pass is the difference between two runs, over that of their passes."""
    from sklearn.cluster import KMeans

    x = RANDOM.standard_normal((int(10_000_000 * size**2), 64), np.float32)
    options = ("--clusters", 1000, "--iterations", 20, "--restarts", 1)
    whole, record = ours(folder, "kmeans", x, *options)
    work, own = f"kmeans, {len(x)} x 64, a pass", record["kmeans"]["pass_seconds"]

    def by_scikit_learn(passes: int) -> float:
        model = KMeans(1000, init=x[:1000], n_init=1, max_iter=passes, tol=0, copy_x=False)
        return timed(lambda: model.fit(x))[0]

    show(work, own, whole, "scikit-learn", (by_scikit_learn(4) - by_scikit_learn(1)) / 3)
    if not card:
        return
    import torch

    rows = torch.from_numpy(x).cuda()
    centres = rows[:1000].clone()

    def lloyd() -> Any:
        norms = (centres * centres).sum(1)
        parts = (torch.addmm(norms, part, centres.T, alpha=-2) for part in rows.split(1 << 19))
        labels = torch.cat([part.argmin(1) for part in parts])
        sums = torch.zeros_like(centres).index_add_(0, labels, rows)
        return (sums / torch.bincount(labels, minlength=1000)[:, None]).cpu()

    show(work, own, whole, "PyTorch", warm(lloyd))


def mds(folder: Path, size: float, card: bool) -> None:
    from sklearn.manifold import smacof
    from sklearn.metrics import euclidean_distances

    x = RANDOM.standard_normal((int(10_000 * size**0.5), 50)) / np.arange(1, 51)
    whole, record = ours(folder, "mds", x)
    passes, distances = record["result"]["iterations"], euclidean_distances(x)

    def by_scikit_learn(count: int) -> float:
        return timed(lambda: smacof(distances, init=x[:, :2], n_init=1, max_iter=count, eps=0))[0]

    theirs = passes * (by_scikit_learn(4) - by_scikit_learn(1)) / 3
    own, more = record["seconds"]["work"], f"{passes} passes; the peer's time is from 3"
    show(f"mds, {len(x)} x 50", own, whole, "scikit-learn", theirs, more)
    if card:
        x = RANDOM.standard_normal((500_000, 50)) / np.arange(1, 51)
        whole, record = ours(folder, "mds", x, "--iterations", 1)
        more = f"{record['peak_gpu_memory']['max'] / 2**30:.1f} GiB"
        show(
            "mds, 500000 x 50, the start and two passes",
            record["seconds"]["work"],
            whole,
            more=more,
        )


def layout(folder: Path, size: float, card: bool) -> None:
    nodes = int(300_000 * size**1.5)
    sources = np.repeat(np.arange(nodes), 3)
    edges = np.c_[sources, sources // 1000 * 1000 + RANDOM.integers(1100, size=len(sources))]
    whole, record = ours(folder, "layout", edges % nodes)
    show(f"layout, {nodes} nodes, 500 iterations", record["seconds"]["work"], whole)


def mi(folder: Path, size: float, card: bool) -> None:
    x = RANDOM.standard_normal((2000, int(20_000 * size)), np.float32)
    whole, record = ours(folder, "mi", x)
    show(f"mi, {x.shape[1]} columns x 2000", record["seconds"]["work"], whole)


def svm(folder: Path, size: float, card: bool) -> None:
    from sklearn.datasets import make_classification
    from sklearn.svm import SVC

    rows = int(50_000 * size**0.5)
    x, y = make_classification(rows, 50, n_informative=20, n_clusters_per_class=8, random_state=0)
    whole, record = ours(folder, "svm", np.c_[x, y], "--label", 50)
    held = np.isin(np.arange(rows), np.load(folder / "svm/held_out.npy"))
    theirs, right = timed(
        lambda: SVC(cache_size=8000).fit(x[~held], y[~held]).score(x[held], y[held])
    )
    more = f"accuracies {record['result']['accuracy']:.4f} and {right:.4f}"
    show(f"svm, {(~held).sum()} x 50", record["seconds"]["work"], whole, "SVC", theirs, more)


def main() -> None:
    benchmarks = {work.__name__: work for work in (knn, kmeans, mds, layout, mi, svm)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="+", choices=benchmarks)
    parser.add_argument("--cpu", action="store_true", help="smaller sizes, for no card")
    options = parser.parse_args()
    print_header("Seconds", "work", "its work", "the process", "peer", "the peer's", "ratio", "")
    for name in options.commands:
        with scratch_folder() as folder:
            benchmarks[name](folder, 0.1 if options.cpu else 1, not options.cpu)


if __name__ == "__main__":
    main()
