"""distcompute.h in ctypes."""

import functools
import os
from ctypes import (
    CDLL,
    CFUNCTYPE,
    POINTER,
    Structure,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_void_p,
    sizeof,
)
from typing import Any

from . import _paths


class Sized(Structure):
    def __init__(self, **members: Any) -> None:
        super().__init__(size=sizeof(self), **members)
        for name, value in members.items():
            if isinstance(value, int) and getattr(self, name) != value:  # it has wrapped round
                raise ValueError(f"{name} is out of range: {value}")


class Options(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("device", c_int32),
        ("threads", c_int32),
        ("memory", c_int64),
        ("gpu_memory", c_int64),
        ("has_card", c_int32),
        ("card", c_int32),
    )


class GravityOptions(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("method", c_int32),
        ("precision", c_int32),
        ("G", c_double),
        ("theta", c_double),
        ("softening", c_double),
        ("softenings", c_void_p),
    )


class PcaOptions(Sized):
    _fields_ = (("size", c_size_t), ("standardize", c_int64))


class MinimizeOptions(Sized):
    _fields_ = (("size", c_size_t), ("max_evaluations", c_int64), ("no_gradient", c_int64))


Reals = POINTER(c_double)
Objective = CFUNCTYPE(c_int, c_void_p, c_int64, Reals, Reals, Reals)

_OMP_PAUSE_SOFT = 1
_P, _N = c_void_p, c_int64
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "create": (c_int, _P, _P),
    "create_mpi": (c_int, c_int, _P, _P),
    "destroy": (None, _P),
    "message": (c_char_p, _P),
    "warnings": (c_char_p, _P),
    "interrupt": (None, _P),
    "await_stream": (None, _P, _P),
    "run": (c_int, _P, c_int, _P, _P),
    "gravity": (c_int, _P, _P, _N, _P, _P, _P, _P),
    "evolve": (c_int, _P, _N, _P, _P, _P, _P, c_int, _P, _P),
    "sum": (c_int, _P, _N, _P, _P),
    "matmul": (c_int, _P, _N, _N, _N, _P, _N, _P, _P),
    "pca": (c_int, _P, _P, _N, _N, _P, _N, _P, _P, _P, _P, _P, _P),
    "minimize": (c_int, _P, _P, Objective, _P, _N, _P, _P, _P),
}


@functools.cache
def load() -> CDLL:
    library = CDLL(str(_paths.library()))
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, f"distcompute_{name}")
        function.restype, function.argtypes = result, arguments
    # OpenMP's threads do not survive a fork, and a child would wait for them.
    if pause := getattr(library, "omp_pause_resource_all", None):
        os.register_at_fork(before=lambda: pause(_OMP_PAUSE_SOFT))
    return library


def version() -> str:
    """The library's version, such as "0.1.0"."""
    return str(load().distcompute_version().decode())
