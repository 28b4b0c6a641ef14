#!/usr/bin/env python3
"""Times Sobel's stencil on a 1080p video through map, and compares its frames with SciPy's."""

import argparse
import time
from pathlib import Path

import numpy as np
from runner import distcompute, output_of, print_header, print_row, scratch_folder
from scipy import ndimage

WIDTH, HEIGHT, RATE, COMPARED = 1920, 1080, 60, 6

SOBEL = (
    "x = v[0,-1,1] + 2*v[0,0,1] + v[0,1,1] - v[0,-1,-1] - 2*v[0,0,-1] - v[0,1,-1];"
    "y = v[0,1,-1] + 2*v[0,1,0] + v[0,1,1] - v[0,-1,-1] - 2*v[0,-1,0] - v[0,-1,1];"
    "sqrt(x^2 + y^2)/4"
)


def ffmpeg(*arguments: object) -> None:
    output_of(["ffmpeg", "-nostdin", "-v", "error", "-y", *arguments])


def first_frames(video: Path, folder: Path) -> np.ndarray:
    raw = folder / "frames.raw"
    ffmpeg("-i", video, "-frames:v", COMPARED, "-pix_fmt", "gray", "-f", "rawvideo", raw)
    return np.fromfile(raw, np.uint8).reshape(COMPARED, HEIGHT, WIDTH)


def largest_difference(video: Path, folder: Path, line: list[object], ranks: int) -> float:
    """In levels, between a lossless output and SciPy's rounded result."""
    edges = folder / "edges.mkv"
    distcompute(*line, "--first-frames", COMPARED, "-o", edges, ranks=ranks)
    frames = first_frames(video, folder).astype(float)
    right = np.array([np.hypot(ndimage.sobel(f, 0), ndimage.sobel(f, 1)) / 4 for f in frames])
    return float(np.abs(first_frames(edges, folder) - np.rint(right).clip(0, 255)).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=600)
    parser.add_argument("--device", nargs="+", default=["cpu"], choices=["cpu", "gpu"])
    parser.add_argument("--ranks", type=int, default=1)
    options = parser.parse_args()
    with scratch_folder() as folder:
        video = folder / "in.mp4"
        source = ("-f", "lavfi", "-i", f"testsrc2={WIDTH}x{HEIGHT}:{RATE}")
        ffmpeg(*source, "-frames:v", options.frames, "-preset", "veryfast", video)
        title = f"Sobel on {options.frames} frames of {WIDTH} x {HEIGHT} from H.264"
        columns = ("frames/s", "as a whole process", "peak MiB", "levels off SciPy")
        print_header(title, "device", "output", *columns)
        for device in options.device:
            line: list[object] = ["map", SOBEL, f"v={video}", "--device", device, "--force"]
            off = largest_difference(video, folder, line, options.ranks)
            for name, output in (("H.264", ["-o", folder / "edges.mp4"]), ("statistics", [])):
                began = time.perf_counter()
                record = distcompute(*line, *output, ranks=options.ranks)
                rates = record["rate"]["value"], options.frames / (time.perf_counter() - began)
                memory = record["peak_memory"]["max"] / 2**20
                print_row(device, name, *(f"{x:.0f}" for x in (*rates, memory, off)))


if __name__ == "__main__":
    main()
