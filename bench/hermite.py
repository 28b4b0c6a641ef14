#!/usr/bin/env python3
"""The Hermite integrator over whole runs. docs/hermite.md has the figures and the method."""

import argparse
import time
from pathlib import Path

import h5py
from runner import Record, distcompute, print_header, print_row, scratch_folder

COUNTS = {"gpu": (16_384, 131_072), "cpu": (1024, 8192)}


def evolve(folder: Path, source: object, *options: object) -> Record:
    return distcompute(
        "nbody", source, "--method", "direct", "-o", folder / "run", "--force", *options
    )


def hermite(folder: Path, source: object, *options: object, until: float = 1) -> Record:
    """Unsoftened, with outputs at its two ends."""
    span = ("--until", until, "--energy-every", 1)
    return evolve(folder, source, "--integrator", "hermite", *span, *options)


def whole_runs(folder: Path, device: str) -> None:
    """Only the bodies' steps count as work. The leapfrog has no jerks, and meets each pair once."""
    title = f"Plummer spheres on the {device}, in 10^9 interactions/s"
    print_header(title, "N", "bodies a block", "energy error", "Hermite", "leapfrog", "ratio")
    for count in COUNTS[device]:
        source = f"plummer:{count}"
        record = hermite(folder, source, "--device", device, until=0.25 if device == "gpu" else 1)
        result = record["result"]
        rate = result["body_steps"] * count / record["seconds"]["work"] / 1e9
        steps = ("--softening", 0.01, "--dt", 0.001, "--steps", 100)
        plain = evolve(folder, source, *steps, "--device", device)["rate"]["value"] / 1e9
        active, error = result["body_steps"] / result["steps"], result["energy_error_max"]
        rates = (f"{value:.2f}" for value in (rate, plain, rate / plain))
        print_row(count, f"{active:.0f}", f"{error:.0e}", *rates)


def ias15(source: Path) -> tuple[float, float]:
    """Its seconds, and its energy error."""
    import rebound

    simulation = rebound.Simulation()
    with h5py.File(source) as file:
        fields = [file["PartType1"][name][:] for name in ("Masses", "Coordinates", "Velocities")]
    for mass, (x, y, z), (vx, vy, vz) in zip(*fields, strict=True):
        simulation.add(m=mass, x=x, y=y, z=z, vx=vx, vy=vy, vz=vz)
    simulation.integrator = "ias15"
    energy, started = simulation.energy(), time.perf_counter()
    simulation.integrate(1)
    return time.perf_counter() - started, abs(simulation.energy() / energy - 1)


def against_rebound(folder: Path) -> None:
    source = folder / "plummer.hdf5"
    distcompute("convert", "plummer:512", "-o", source)
    theirs, their_error = ias15(source)
    print_header("512 bodies on one core", "integrator", "energy error", "seconds", "ratio")
    print_row("REBOUND's IAS15", f"{their_error:.0e}", f"{theirs:.2f}", 1)
    for eta in (0.01, 0.0001):
        record = hermite(folder, source, "--eta", eta, "--device", "cpu", "--threads", 1)
        ours, error = record["seconds"]["work"], record["result"]["energy_error_max"]
        print_row(f"--eta {eta}", f"{error:.0e}", f"{ours:.2f}", f"{theirs / ours:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=list(COUNTS), help="whole runs on that device")
    parser.add_argument("--rebound", action="store_true", help="a small cluster, beside IAS15")
    options = parser.parse_args()
    if not any(vars(options).values()):
        parser.error("name at least one benchmark")
    with scratch_folder() as folder:
        if options.device:
            whole_runs(folder, options.device)
        if options.rebound:
            against_rebound(folder)


if __name__ == "__main__":
    main()
