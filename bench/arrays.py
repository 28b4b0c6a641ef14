#!/usr/bin/env python3
"""The array commands, as whole processes, beside scripts. docs/performance.md has the figures."""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from runner import distcompute, output_of, print_header, print_row, scratch_folder

# The operands of each command, and the same work in a script, where `xp` is NumPy or CuPy.
COMMANDS = {
    "add": (2, "xp.save(out, xp.load(a) + xp.load(b))"),
    "transpose": (1, "xp.save(out, xp.ascontiguousarray(xp.load(a).T))"),
    "matmul": (2, "xp.save(out, xp.load(a) @ xp.load(b))"),
    "reduce": (1, "print(xp.load(a).sum())"),
}


class Files:
    def __init__(self, folder: Path, side: int, repeats: int) -> None:
        self.inputs, self.output = [folder / "a.npy", folder / "b.npy"], folder / "out.npy"
        self.repeats = repeats
        for seed, path in enumerate(self.inputs):
            distcompute("convert", f"random:{side}x{side}", "--seed", seed, "-o", path, "--force")

    def best_seconds(self, action: Callable[[], object]) -> float:
        seconds = []
        for _ in range(self.repeats):
            self.output.unlink(missing_ok=True)
            started = time.perf_counter()
            action()
            seconds.append(time.perf_counter() - started)
        return min(seconds)

    def line(self, command: str) -> tuple[object, ...]:
        output = () if command == "reduce" else ("-o", self.output)
        return (command, *self.inputs[: COMMANDS[command][0]], *output)

    def ours(self, command: str, device: str = "auto") -> float:
        return self.best_seconds(partial(distcompute, *self.line(command), "--device", device))

    def chosen_device(self, command: str) -> str:
        self.output.unlink(missing_ok=True)
        return str(distcompute(*self.line(command), "--dry-run")["device"])

    def script(self, command: str, module: str) -> float:
        code = f"import sys, {module} as xp; a, b, out = sys.argv[1:]; {COMMANDS[command][1]}"
        words = [sys.executable, "-c", code, *self.inputs, self.output]
        return self.best_seconds(partial(output_of, words))


def against_scripts(files: Files, side: int, modules: list[str]) -> None:
    print_header(
        f"File to file, {side}² doubles, in s", "command", "runs on", "ours", *modules, "ratio"
    )
    for command in COMMANDS:
        ours, theirs = files.ours(command), [files.script(command, module) for module in modules]
        print_row(
            command,
            files.chosen_device(command),
            *(f"{value:.2f}" for value in (ours, *theirs, min(theirs) / ours)),
        )


def automatic_choice(folder: Path, repeats: int) -> None:
    print_header("--device, in s", "command", "side", "auto", "cpu", "gpu", "auto over the best")
    for side in (100, 4096, 8192, 16384):
        files = Files(folder, side, repeats)
        for command in COMMANDS:
            auto, cpu, gpu = (files.ours(command, device) for device in ("auto", "cpu", "gpu"))
            print_row(command, side, *(f"{x:.2f}" for x in (auto, cpu, gpu, auto / min(cpu, gpu))))


def against_loadtxt(folder: Path, repeats: int) -> None:
    files, table = Files(folder, 1, repeats), folder / "table.csv"
    distcompute("convert", "random:2600000x20", "-o", table)
    ours = files.best_seconds(partial(distcompute, "reduce", table))
    code = "import sys, numpy; numpy.loadtxt(sys.argv[1], delimiter=',')"
    theirs = files.best_seconds(partial(output_of, [sys.executable, "-c", code, table]))
    print_header("Reading a CSV file, in s", "GB", "reduce", "numpy.loadtxt", "ratio")
    print_row(*(f"{x:.2f}" for x in (table.stat().st_size / 1e9, ours, theirs, theirs / ours)))
    table.unlink()


def capped_memory(folder: Path, device: str) -> None:
    """The base is what the same command takes on matrices of 600 x 600."""
    title = f"Peak memory under caps of 256 MiB, on the {device}, in MiB"
    print_header(title, "command", "inputs and output", "host", "its base", "card")
    options = ("--memory", "256M", "--gpu-memory", "256M", "--device", device, "--verify")
    for command, side in (("transpose", 23171), ("matmul", 10600)):
        count, peaks = COMMANDS[command][0], []
        for size in (600, side):
            distcompute("convert", f"random:{size}x{size}", "-o", folder / "a.npy", "--force")
            operands = [folder / "a.npy"] * count
            record = distcompute(command, *operands, "-o", folder / "out.npy", "--force", *options)
            peaks += [record["peak_memory"]["max"], record["peak_gpu_memory"]["max"]]
        sizes = ((count + 1) * 8 * side**2, peaks[2], peaks[0], peaks[3])
        print_row(command, *(f"{size / 2**20:.0f}" for size in sizes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scripts", nargs="+", choices=["numpy", "cupy"], help="the peers")
    parser.add_argument("--side", type=int, default=16384, help="of the matrices for --scripts")
    parser.add_argument("--auto", action="store_true", help="--device auto against fixed choices")
    parser.add_argument("--csv", action="store_true", help="a 1 GB table against numpy.loadtxt")
    parser.add_argument("--memory", choices=["gpu", "cpu"], help="peak memory on that device")
    parser.add_argument("--repeats", type=int, default=3, help="the best of this many counts")
    options = parser.parse_args()
    if not (options.scripts or options.auto or options.csv or options.memory):
        parser.error("name at least one benchmark")
    with scratch_folder() as folder:
        if options.scripts:
            files = Files(folder, options.side, options.repeats)
            against_scripts(files, options.side, options.scripts)
        if options.auto:
            automatic_choice(folder, options.repeats)
        if options.csv:
            against_loadtxt(folder, options.repeats)
        if options.memory:
            capped_memory(folder, options.memory)


if __name__ == "__main__":
    main()
