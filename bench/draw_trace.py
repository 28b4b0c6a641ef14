#!/usr/bin/env python3
"""Draws one leapfrog step of a --trace file as SVG, with the rows that Perfetto would show."""

import argparse
import json
from html import escape
from pathlib import Path

LEFT, WIDTH, ROW = 130, 760, 18
COLOURS = {
    "MPI": "#d55e00",
    "kernels": "#0072b2",
    "kernels 2": "#0072b2",
    "upload": "#009e73",
    "download": "#009e73",
}


def draw(trace: Path, step: int) -> str:
    events = json.loads(trace.read_text())["traceEvents"]
    named = (e for e in events if e["name"] == "thread_name")
    rows = {(e["pid"], e["tid"]): e["args"]["name"] for e in named if e["args"]["name"] in COLOURS}
    ranks = sorted({pid for pid, _ in rows})
    drifts = [e["ts"] for e in events if e["name"].endswith("_drift") and e["pid"] == ranks[0]]
    start, end = drifts[step : step + 2]
    scale, shapes = WIDTH / (end - start), []
    for line, (key, name) in enumerate(sorted(rows.items())):
        rank = ranks.index(key[0])
        y = ROW * (line + rank + 0.5)
        shapes.append(f'<text x="8" y="{y + 12}">rank {rank} {escape(name)}</text>')
        for span in (e for e in events if e["ph"] == "X" and (e["pid"], e["tid"]) == key):
            first, last = max(span["ts"], start), min(span["ts"] + span["dur"], end)
            if first < last:
                shapes.append(
                    f'<rect x="{LEFT + (first - start) * scale:.1f}" y="{y}" height="{ROW - 3}" '
                    f'width="{max(0.6, (last - first) * scale - 0.8):.1f}" fill="{COLOURS[name]}"/>'
                )
    bottom = ROW * (len(rows) + len(ranks) + 0.5)
    for ms in range(0, int((end - start) / 1e3) + 1, max(1, int((end - start) / 4e3))):
        x = LEFT + 1e3 * ms * scale
        shapes.append(f'<text x="{x:.1f}" y="{bottom}" text-anchor="middle">{ms} ms</text>')
    size = f'width="{LEFT + WIDTH + 24}" height="{bottom + 8}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    )
    return "\n".join([head, f'<rect {size} fill="white"/>', *shapes, "</svg>"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("--step", type=int, default=3)
    given = parser.parse_args()
    print(draw(given.trace, given.step))
