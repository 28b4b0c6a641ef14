#!/usr/bin/env python3
"""Strong scaling of direct gravity on one host: over its cores, and over ranks that share a card.

The studies stay in the folder, with one page for both; the same line again continues them.
"""

import argparse
import json
from pathlib import Path

from runner import PROGRAM, output_of, print_header, print_row, private_mps

STEPS = ("--method", "direct", "--softening", 0.01, "--dt", 0.001, "--steps", 10)


def study(title: str, folder: Path, ranks: str, repeats: int, *command: object) -> None:
    scale = [PROGRAM, "scale", "--ranks", ranks, "--repeats", repeats, "-o", folder, "--json"]
    record = json.loads(output_of([*scale, "--", *command, *STEPS]))
    for series in record["result"]["series"]:
        heading = f"{title}: `{series['title']}` on {series['processor']}"
        print_header(heading, "ranks", "seconds", "speed-up", "efficiency")
        for row in series["rows"]:
            print_row(
                row["ranks"],
                f"{row['seconds']:.3g} ({row['seconds_min']:.3g} to {row['seconds_max']:.3g})",
                f"{row['speedup']:.2f}",
                f"{row['efficiency']:.0%}",
            )
        print("", series["bottleneck"], *series["cautions"], sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cpu-ranks", default="1,2,4,8,16")
    parser.add_argument("--cpu-bodies", type=int, default=32_768)
    parser.add_argument("--card-ranks", default="1,2,4,8", help="'' leaves the card out")
    parser.add_argument("--card-bodies", type=int, default=1_048_576)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    folders = [given.folder / "cpu"]
    on_cpu = ("nbody", f"plummer:{given.cpu_bodies}", "--device", "cpu", "--threads", 1)
    study("One core for each rank", folders[0], given.cpu_ranks, given.repeats, *on_cpu)
    if given.card_ranks:
        folders.append(given.folder / "card")
        on_card = ("nbody", f"plummer:{given.card_bodies}", "--device", "gpu", "--precision=single")
        with private_mps():
            study("One card, under MPS", folders[1], given.card_ranks, given.repeats, *on_card)
    output_of([PROGRAM, "report", *folders, "-o", given.folder / "report.html", "--force"])


if __name__ == "__main__":
    main()
