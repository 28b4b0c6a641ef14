"""Where the program and the library are."""

import os
from pathlib import Path

LIBRARY = "libdistcompute.so.0"


def _find(*patterns: str) -> Path:
    """In $DISTCOMPUTE_PREFIX; else in the wheel, or in the build folder of this checkout."""
    package = Path(__file__).resolve().parent
    chosen = os.environ.get("DISTCOMPUTE_PREFIX")
    folders = [Path(chosen).resolve()] if chosen else [package, package.parent.parent / "build"]
    for folder in folders:
        for pattern in patterns:
            for path in folder.glob(pattern):
                if path.is_file():
                    return path
    raise FileNotFoundError(
        f"{patterns[0]} is not in {' or '.join(map(str, folders))}; install distcompute with pip, "
        "or set DISTCOMPUTE_PREFIX to an installed tree or a build folder"
    )


def program() -> Path:
    return _find("distcompute", "bin/distcompute")


def library() -> Path:
    return _find(LIBRARY, f"lib*/{LIBRARY}", f"lib/*/{LIBRARY}")
