"""Turns a caller's values into arrays and command-line words."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Argument = str | bytes | os.PathLike[str] | int | float


def reals(name: str, values: ArrayLike, dimensions: int | None = None) -> Array:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" or np.ma.is_masked(values):
        raise TypeError(f"{name} must hold real numbers, without a mask")
    if dimensions not in (None, array.ndim):
        raise ValueError(f"{name} must be {dimensions}-D, and has the shape {array.shape}")
    return np.require(array, np.float64, ["C", "A"])


def encode_argument(argument: Argument) -> bytes:
    word = os.fsencode(str(argument) if isinstance(argument, int | float | np.number) else argument)
    if b"\0" in word:
        raise ValueError(f"an argument holds a zero byte: {argument!r}")
    return word


def option_words(options: dict[str, Any]) -> Iterator[bytes]:
    """True is a flag, a sequence of texts repeats the option, and one of numbers is a vector."""
    for name, value in options.items():
        option = encode_argument("--" + name.replace("_", "-"))
        if value is None or isinstance(value, bool | np.bool_):
            yield from [option] if value else []
        elif not np.ndim(value):
            yield option + b"=" + encode_argument(value)
        elif all(isinstance(item, str) for item in value):
            yield from (option + b"=" + encode_argument(item) for item in value)
        else:
            yield option + b"=" + b",".join(map(encode_argument, value))
