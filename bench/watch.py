"""What the live sample costs a run. Usage: watch.py [--device NAME] [--ranks N] [--seconds S]"""

import argparse

from runner import Record, distcompute, print_header, print_row, scratch_folder

BODIES = ("--softening", 0.02, "--dt", 0.001)
RUNS = {
    "direct, 8,192 bodies": ("nbody", "plummer:8192", *BODIES, "--method", "direct"),
    "tree, 100,000 bodies": ("nbody", "plummer:100000", *BODIES, "--method", "tree"),
    "heat, 2048²": ("heat", "random:2048x2048"),
    "wave, 160³": ("wave", "random:160x160x160", "--dt", 0.2),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--ranks", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=20, help="of each run, roughly")
    options = parser.parse_args()

    def run(line: tuple[object, ...], steps: int) -> Record:
        with scratch_folder() as folder:
            rest = ("--steps", steps, "--device", options.device, "-o", folder / "run")
            return distcompute(*line, *rest, ranks=options.ranks)

    print_header("The live sample", "run", "work", "samples", "each holds it up", "share")
    for name, line in RUNS.items():
        steps = 2
        while (seconds := run(line, steps)["seconds"]["work"]) < options.seconds / 20:
            steps *= 4
        record = run(line, round(steps * options.seconds / seconds))
        work, live = record["seconds"]["work"], record["live"]
        stalled, samples = live["stalled_seconds"], live["samples"]
        each = f"{1e3 * stalled / samples:.1f} ms"
        print_row(name, f"{work:.0f} s", samples, each, f"{stalled / work:.2%}")


if __name__ == "__main__":
    main()
