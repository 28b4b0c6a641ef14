#!/usr/bin/env python3
"""Direct gravity beside its peers. docs/performance.md has the figures and the method."""

import argparse
import re
import sys
import time
from pathlib import Path

import h5py
import numpy as np
from runner import (
    Record,
    distcompute,
    output_of,
    print_header,
    print_row,
    private_mps,
    scratch_folder,
)

SOFTENING, DT = 0.01, 0.001
MILLION = 1_048_576
STEPS = {16_384: 5000, 131_072: 200, MILLION: 8}


def plummer(folder: Path, count: int, equal: bool) -> Path:
    path = folder / f"{count}-{equal}.hdf5"
    if not path.exists():
        distcompute("convert", f"plummer:{count}", "-o", path)
        if not equal:
            with h5py.File(path, "a") as file:
                file["PartType1/Masses"][:] *= np.random.default_rng(0).uniform(0.5, 1.5, count)
    return path


def evolve(source: Path, steps: int, precision: str, *options: object, ranks: int = 1) -> Record:
    return distcompute(
        *("nbody", source, "--method", "direct", "--softening", SOFTENING, "--dt", DT),
        *("--steps", steps, "--precision", precision, "-o", source.parent / "run", "--force"),
        *options,
        ranks=ranks,
    )


def billions(record: Record) -> float:
    return float(record["rate"]["value"]) / 1e9


def rate_of_steps(source: Path, count: int, precision: str) -> float:
    """A run less a run of one step, which has the same outputs at its start and its end."""
    short, long = (
        float(evolve(source, steps, precision, "--device", "gpu")["seconds"]["work"])
        for steps in (1, STEPS[count])
    )
    return count**2 * (STEPS[count] - 1) / (long - short) / 1e9


def cuda_samples_rate(peer: Path, count: int, precision: str) -> float:
    iterations = {16_384: 1000, 131_072: 20, MILLION: 2}[count]
    command = [peer, "-benchmark", f"-numbodies={count}", f"-i={iterations}"]
    shown = output_of(command + ["-fp64"] * (precision == "double"))
    return float(re.findall(r"([\d.]+) billion interactions", shown)[0])


def against_cuda_samples(folder: Path, peer: Path) -> None:
    card = distcompute("devices")["result"]["placement"][0]["gpu"]["name"]
    title = f"Whole steps on one {card}, in 10^9 interactions/s"
    print_header(title, "precision", "masses", "N", "distcompute", "cuda-samples", "ratio")
    for precision, cases in (("single", (False, True)), ("double", (False,))):
        for count in STEPS:
            theirs = cuda_samples_rate(peer, count, precision)
            for equal in cases:
                ours = rate_of_steps(plummer(folder, count, equal), count, precision)
                masses, ratio = "equal" if equal else "unequal", f"{ours / theirs:.2f}"
                print_row(precision, masses, count, f"{ours:.0f}", f"{theirs:.0f}", ratio)


def shared_card(folder: Path) -> None:
    source = plummer(folder, MILLION, equal=False)
    print_header("One card under MPS, single", "N", "1 rank, s", "8 ranks, s", "efficiency")
    with private_mps():
        one, eight = (
            evolve(source, 10, "single", "--device", "gpu", ranks=ranks)["seconds"]["work"]
            for ranks in (1, 8)
        )
    print_row(MILLION, f"{one:.3f}", f"{eight:.3f}", f"{one / eight:.1%}")


def rebound_rate(package: Path, source: Path, steps: int) -> float:
    sys.path.insert(0, str(package))
    import rebound

    simulation = rebound.Simulation()
    simulation.integrator, simulation.gravity = "leapfrog", "basic"
    simulation.softening, simulation.dt = SOFTENING, DT
    with h5py.File(source) as file:
        fields = [file["PartType1"][name][:] for name in ("Masses", "Coordinates", "Velocities")]
    for mass, (x, y, z), (vx, vy, vz) in zip(*fields, strict=True):
        simulation.add(m=mass, x=x, y=y, z=z, vx=vx, vy=vy, vz=vz)
    started = time.perf_counter()
    simulation.steps(steps)
    return len(fields[0]) ** 2 * steps / (time.perf_counter() - started) / 1e9


def against_rebound(folder: Path, package: Path) -> None:
    source = plummer(folder, 16_384, equal=False)
    theirs = rebound_rate(package, source, 4)
    ours = {
        precision: evolve(source, 20, precision, "--device", "cpu", "--threads", 1)
        for precision in ("double", "single")
    }
    hardware = ours["double"]["hardware"]
    title = f"One core of {hardware['cpu']} ({hardware['instruction_set']}), in 10^9 interactions/s"
    print_header(title, "precision", "distcompute", "REBOUND, double", "ratio")
    for precision, record in ours.items():
        rate = billions(record)
        print_row(precision, f"{rate:.2f}", f"{theirs:.3f}", f"{rate / theirs:.1f}")


def memory(folder: Path, device: str) -> None:
    """The base is what a run of 4096 bodies takes."""
    count = MILLION if device == "gpu" else MILLION // 4
    title = f"Bytes a body at N = {count}, in double, summed over the ranks, on the {device}"
    print_header(title, "ranks", "host", "card", "both", "base of a rank, MiB")
    for ranks in (1, 8):
        small, large = (
            evolve(plummer(folder, n, equal=False), 1, "double", "--device", device, ranks=ranks)
            for n in (4096, count)
        )
        host, card = (
            ranks * (large[key]["mean"] - small[key]["mean"]) / (count - 4096)
            for key in ("peak_memory", "peak_gpu_memory")
        )
        base = small["peak_memory"]["mean"] / 2**20
        print_row(ranks, *(f"{value:.0f}" for value in (host, card, host + card, base)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuda-samples", type=Path, metavar="PATH", help="its nbody program")
    parser.add_argument("--rebound", type=Path, metavar="PATH", help="the folder with its package")
    parser.add_argument("--shared-card", action="store_true", help="8 ranks against 1, on one card")
    parser.add_argument("--memory", choices=["gpu", "cpu"], help="peak memory on that device")
    options = parser.parse_args()
    if not any(vars(options).values()):
        parser.error("name at least one benchmark")
    with scratch_folder() as folder:
        if options.cuda_samples:
            against_cuda_samples(folder, options.cuda_samples.resolve())
        if options.shared_card:
            shared_card(folder)
        if options.rebound:
            against_rebound(folder, options.rebound)
        if options.memory:
            memory(folder, options.memory)


if __name__ == "__main__":
    main()
