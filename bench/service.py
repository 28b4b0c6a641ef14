#!/usr/bin/env python3
"""The job service beside fresh launches. docs/service.md has the figures and the method."""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from runner import PROGRAM, distcompute, output_of, print_header, print_row

RANKS = 8


def seconds_of(action: Callable[[], object], repeats: int = 1) -> float:
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


@contextlib.contextmanager
def server(queue: Path, device: str) -> Iterator[list[str]]:
    """Gives the processes of its ranks."""
    line = ["mpirun", "--bind-to", "none", "-np", RANKS, PROGRAM, "serve", queue, "--quiet"]
    with subprocess.Popen([*map(str, line), "--device", device], stdout=subprocess.DEVNULL) as run:
        try:
            output_of([PROGRAM, "submit", queue, "--wait", "--", "reduce", "zeros:2x2"])
            lists = Path(f"/proc/{run.pid}/task").glob("*/children")
            yield [pid for path in lists for pid in path.read_text().split()]
        finally:
            distcompute("stop", queue)


def processor_seconds(pid: str) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def holdings(ranks: list[str], device: str) -> tuple[object, ...]:
    pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in ranks)
    counts = (
        sum(len(os.listdir(f"/proc/{pid}/{kind}")) for pid in ranks) for kind in ("fd", "task")
    )
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    card = sum(map(int, output_of(query).split())) if device == "gpu" else ""
    return f"{pages * os.sysconf('SC_PAGE_SIZE') / 2**20:.1f}", card, *counts


def run_in_bulk(queue: Path, lines: list[str]) -> float:
    """Jobs a second, from before submit to the return of wait."""
    file = queue.with_name("jobs.txt")
    file.write_text("\n".join(lines))
    return len(lines) / seconds_of(
        lambda: output_of([PROGRAM, "submit", queue, "--from", file, "--wait"])
    )


def measure(queue: Path, device: str, jobs: int) -> None:
    # Without --device, as a user would type it: a fresh launch then starts no card.
    trivial = ("reduce", "zeros:2x2")
    teams = (1, RANKS)
    fresh = {n: seconds_of(partial(distcompute, *trivial, ranks=n), 5) for n in teams}
    with server(queue, device) as ranks:
        print_header(f"A server of {RANKS} ranks on the {device}", "what", "measured")
        for n in teams:
            line = [PROGRAM, "submit", queue, "--wait", "--quiet", "--ranks", n, "--", *trivial]
            warm = seconds_of(partial(output_of, line), 21)
            times = f"{1e3 * warm:.0f} ms, and by a fresh launch {1e3 * fresh[n]:.0f} ms"
            print_row(f"a trivial job, --ranks {n}", f"{times}: {fresh[n] / warm:.1f}x")
        before = [processor_seconds(pid) for pid in ranks]
        time.sleep(10)
        idle = max(processor_seconds(pid) - then for pid, then in zip(ranks, before, strict=True))
        print_row("the busiest idle rank", f"{idle / 10:.1%} of a core")

        print_header("In bulk", "jobs", "a second", "MiB", "card MiB", "descriptors", "threads")
        kinds = ["reduce random:100x100", "forces plummer:100", "--ranks 2 -- reduce random:99x99"]
        for part in range(1, 6):
            lines = [f"{kinds[n % 3]} --seed {n} --device {device}" for n in range(jobs // 5)]
            print_row(
                part * len(lines), f"{run_in_bulk(queue, lines):.0f}", *holdings(ranks, device)
            )
        count = len(json.loads(output_of([PROGRAM, "status", queue, "--json"]))["result"]["jobs"])
        seconds = seconds_of(lambda: output_of([PROGRAM, "status", queue]), 3)
        print(f"\nstatus of {count} jobs: {seconds:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--jobs", type=int, default=10_000)
    parser.add_argument("--folder", default=".", help="on the file system to be measured")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        measure(Path(folder, "queue"), options.device, options.jobs)


if __name__ == "__main__":
    main()
