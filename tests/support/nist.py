"""NIST's reference problems of nonlinear regression."""

import re
from dataclasses import dataclass

import numpy as np
import pytest

from support.program import SHARED

PROBLEMS = [
    *("Misra1a", "Chwirut2", "Chwirut1", "Lanczos3", "Gauss1", "Gauss2", "DanWood", "Misra1b"),
    *("Kirby2", "Hahn1", "Nelson", "MGH17", "Lanczos1", "Lanczos2", "Gauss3", "Misra1c", "Misra1d"),
    *("Roszman1", "ENSO", "MGH09", "Thurber", "BoxBOD", "Rat42", "MGH10", "Eckerle4", "Rat43"),
    "Bennett5",
]


@dataclass
class Problem:
    formula: str
    starts: np.ndarray
    parameters: np.ndarray
    errors: np.ndarray
    rss: float
    table: str


def problem(name):
    path = SHARED / "regression" / f"{name}.dat"
    if not path.exists():
        pytest.skip(f"the real data files are not in {SHARED}")
    text = path.read_text()
    model = re.search(r"^ +((?:y|log\[y\]) *=.*?)\+ +e\s*$", text, re.MULTILINE | re.DOTALL)[1]
    rows = np.array(
        [row.split() for row in re.findall(r"^ *b\d+ =(.*)", text, re.MULTILINE)], float
    )
    lines = text.splitlines()
    return Problem(
        " ".join(model.split()).replace("[", "(").replace("]", ")"),
        rows[:, :2].T,
        rows[:, 2],
        rows[:, 3],
        float(re.search(r"Residual Sum of Squares: *(\S+)", text)[1]),
        "\n".join([lines[59].removeprefix("Data:"), *lines[60:]]),
    )


def start_list(values):
    return ",".join(f"b{k + 1}={float(value)!r}" for k, value in enumerate(values))
