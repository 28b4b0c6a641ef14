#!/usr/bin/env python3
"""The spline softening beside Plummer's, in each method. docs/nbody.md has the figures."""

import argparse

from runner import distcompute, print_header, print_row, scratch_folder

STEPS = ("--dt", 0.001, "--steps", 20)
# A method's options, and its bodies on a card and on the CPU.
METHODS = {
    "direct, single": (("--method", "direct", "--precision", "single", *STEPS), 262_144, 16_384),
    "direct, double": (("--method", "direct", *STEPS), 262_144, 16_384),
    "tree": (("--method", "tree", *STEPS), 4_000_000, 50_000),
    "Hermite": (("--integrator", "hermite", "--until", 0.125, "--energy-every", 1), 65_536, 2048),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["gpu", "cpu"], required=True)
    parser.add_argument("--softening", default="0.01")
    options = parser.parse_args()
    print_header("Plummer spheres", "method", "N", "Plummer's rate", "the spline's", "ratio")
    with scratch_folder() as folder:
        for name, (method, on_card, on_cpu) in METHODS.items():
            count = on_card if options.device == "gpu" else on_cpu
            line = ("nbody", f"plummer:{count}", *method, "--softening", options.softening)
            where = ("--device", options.device, "-o", folder / "run", "--force")
            plummer, spline = (
                distcompute(*line, *where, "--softening-kernel", kernel)["rate"]["value"]
                for kernel in ("plummer", "spline")
            )
            print_row(name, count, f"{plummer:.3g}", f"{spline:.3g}", f"{spline / plummer:.2f}")


if __name__ == "__main__":
    main()
