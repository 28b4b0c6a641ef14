"""Gravity, exact sums, matrix products, PCA and any distcompute command, on NumPy arrays."""

from ._context import PCA, Context, Forces, Minimum
from ._errors import Error, FailedError, RefusedError, StoppedError
from ._library import version

__all__ = [
    "PCA",
    "Context",
    "Error",
    "FailedError",
    "Forces",
    "Minimum",
    "RefusedError",
    "StoppedError",
    "version",
]
