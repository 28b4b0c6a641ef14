"""Arrays in a GPU's memory, as CuPy, PyTorch and others describe them by CUDA's array interface."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arguments import Array, reals


@dataclass(frozen=True)
class Operand:
    """An array of doubles without gaps, on the host or on a card."""

    values: Any
    address: int
    shape: tuple[int, ...]
    stream: int | None = None
    """Whose work must end first; None on the host."""


def is_on_card(values: Any) -> bool:
    return hasattr(values, "__cuda_array_interface__")


def _library_of(values: Any, name: str, kind: str) -> Any:
    module = sys.modules.get(name)
    return module if module and isinstance(values, getattr(module, kind)) else None


def _is_known(values: Any) -> bool:
    return bool(_library_of(values, "torch", "Tensor") or _library_of(values, "cupy", "ndarray"))


def stays_on_card(leader: Any, out: Any) -> bool:
    """Whether a call has a place on the card for its results, which follow the array `leader`."""
    return out is not None or (is_on_card(leader) and _is_known(leader))


def _on_host(array: Array) -> Operand:
    return Operand(array, array.ctypes.data, array.shape)


def _on_card(name: str, values: Any, *, written: bool = False) -> Operand:
    interface = values.__cuda_array_interface__
    shape, (address, read_only) = tuple(interface["shape"]), interface["data"]
    if interface["typestr"] != np.dtype(np.float64).str or interface.get("mask") is not None:
        raise TypeError(f"{name} is on a GPU, and must hold float64, without a mask")
    dense = 8
    for extent, stride in zip(shape[::-1], (interface.get("strides") or ())[::-1], strict=False):
        if extent > 1 and stride != dense and 0 not in shape:
            raise ValueError(
                f"{name} is on a GPU, and must be C-contiguous, but has the strides "
                f"{tuple(interface['strides'])}; pass a contiguous copy"
            )
        dense *= extent
    if written and read_only:
        raise ValueError(f"{name} is read-only")
    stream = interface.get("stream")
    if stream is None and (torch := _library_of(values, "torch", "Tensor")):  # which names none
        stream = torch.cuda.current_stream(values.device).cuda_stream
    return Operand(values, address, shape, stream or 0)


def operand(
    name: str, values: Any, dimensions: int | None = None, *, may_stay: bool = False
) -> Operand:
    """Unless it `may_stay` on its card, an array that NumPy can convert goes through the host."""
    by_host = not may_stay and not _is_known(values) and hasattr(values, "__array__")
    if by_host or not is_on_card(values):
        return _on_host(reals(name, values, dimensions))
    found = _on_card(name, values)
    if not found.shape:
        raise ValueError(f"{name} is a single number on a GPU; pass a plain number")
    if dimensions not in (None, len(found.shape)):
        raise ValueError(f"{name} must be {dimensions}-D, and has the shape {found.shape}")
    return found


def output(given: Any, shape: tuple[int, ...], like: Operand) -> Operand:
    """The caller's `out`, or else a new array of the same library and place as `like`."""
    if given is None and like.stream is None:
        return _on_host(np.empty(shape))
    if given is None and _library_of(like.values, "torch", "Tensor"):
        given = like.values.new_empty(shape)
    elif given is None and (cupy := _library_of(like.values, "cupy", "ndarray")):
        with like.values.device:
            given = cupy.empty(shape)
    if not is_on_card(given):
        raise TypeError(
            "out must be on a GPU, and is needed for other arrays there than CuPy's and PyTorch's"
        )
    found = _on_card("out", given, written=True)
    if found.shape != shape:
        raise ValueError(f"out must have the shape {shape}, not {found.shape}")
    return found
