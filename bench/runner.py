"""Starts distcompute and its peers for a benchmark, and prints the table."""

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

PROGRAM = Path(__file__).resolve().parent.parent / "build" / "distcompute"

Record = dict[str, Any]


def output_of(command: Sequence[object], code: int = 0) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, check=False, stdout=subprocess.PIPE, text=True)
    if done.returncode != code:
        raise subprocess.CalledProcessError(done.returncode, words, done.stdout)
    return done.stdout


def distcompute(*arguments: object, ranks: int = 1, code: int = 0) -> Record:
    launcher = ["mpirun", "--bind-to", "none", "-np", ranks] if ranks > 1 else []
    line = [*launcher, PROGRAM, *arguments, "--json", "--quiet"]
    record: Record = json.loads(output_of(line, code))
    return record


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """In memory where the machine allows, so that no disk is timed."""
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.path.isdir("/dev/shm") else None) as name:
        yield Path(name)


@contextlib.contextmanager
def private_mps() -> Iterator[None]:
    """Lets ranks that share a card run side by side, rather than in time slices."""
    with tempfile.TemporaryDirectory() as folder:
        settings = {"CUDA_MPS_PIPE_DIRECTORY": folder, "CUDA_MPS_LOG_DIRECTORY": folder}
        os.environ.update(settings)
        subprocess.run(["nvidia-cuda-mps-control", "-d"], check=True)
        try:
            yield
        finally:
            subprocess.run(["nvidia-cuda-mps-control"], input="quit\n", text=True, check=False)
            for name in settings:
                del os.environ[name]


def print_row(*cells: object) -> None:
    print("| " + " | ".join(str(cell) for cell in cells) + " |", flush=True)


def print_header(title: str, *cells: str) -> None:
    print(f"\n{title}\n")
    print_row(*cells)
    print_row(*["---"] * len(cells))
