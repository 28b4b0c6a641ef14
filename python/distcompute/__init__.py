"""Gravity, exact sums, matrix products, PCA and any distcompute command, on NumPy arrays."""

from ._context import PCA, Context, Evolution, Forces, Minimum
from ._errors import Error, FailedError, RefusedError, StoppedError
from ._library import version
from ._queue import Job, Queue

__all__ = [
    "PCA",
    "Context",
    "Error",
    "Evolution",
    "FailedError",
    "Forces",
    "Job",
    "Minimum",
    "Queue",
    "RefusedError",
    "StoppedError",
    "version",
]
