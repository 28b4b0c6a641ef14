"""Gravity, exact sums, matrix products, learning and any distcompute command, on NumPy arrays."""

from ._context import PCA, Context, Evolution, Forces, Minimum
from ._errors import Error, FailedError, RefusedError, StoppedError
from ._library import version
from ._mining import Classification, Clusters, Layout, Map, Neighbours
from ._queue import Job, Queue

__version__ = "0.1.0"

__all__ = [
    "PCA",
    "Classification",
    "Clusters",
    "Context",
    "Error",
    "Evolution",
    "FailedError",
    "Forces",
    "Job",
    "Layout",
    "Map",
    "Minimum",
    "Neighbours",
    "Queue",
    "RefusedError",
    "StoppedError",
    "version",
]
