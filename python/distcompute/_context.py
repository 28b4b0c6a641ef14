"""A context, with NumPy arrays in and out."""

import contextlib
import functools
import json
import operator
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator
from ctypes import byref, c_char_p, c_double, c_int64, c_void_p
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from . import _library
from ._arguments import Argument, Array, encode_argument, option_words, reals
from ._card import Operand, is_on_card, operand, output, stays_on_card
from ._errors import RefusedError, StoppedError, error_for
from ._mining import Mining
from ._units import gravity_units, length_scale


class Communicator(Protocol):
    """What is used of an mpi4py communicator."""

    def Dup(self) -> "Communicator": ...
    def Free(self) -> None: ...
    def Get_rank(self) -> int: ...
    def py2f(self) -> int: ...
    def allgather(self, sendobj: Any, /) -> list[Any]: ...


class Forces(NamedTuple):
    """It unpacks as a pair, and always will. For positions on a GPU, both are on that GPU."""

    acceleration: Array
    potential: Array
    """Per unit mass."""


@dataclass(frozen=True)
class Evolution:
    position: Array
    velocity: Array
    record: dict[str, Any]
    """That of the `nbody` command; its "result" has the error of the energy."""


@dataclass(frozen=True)
class PCA:
    components: Array
    """One to a row."""
    variances: Array
    variance_ratios: Array
    mean: Array
    scale: Array
    scores: Array
    """Of this rank's rows: ((table - mean) / scale) @ components.T."""


@dataclass(frozen=True)
class Minimum:
    point: Array
    value: float
    evaluations: int
    converged: bool
    """False if the evaluations ran out, or the search was interrupted."""


def _vectors(name: str, values: ArrayLike) -> Array:
    array = np.empty((0, 3)) if np.shape(values) == (0,) else reals(name, values, 2)
    if array.shape[1] != 3:
        raise ValueError(f"{name} must have the shape (n, 3), not {array.shape}")
    return array


def _for_each(name: str, values: ArrayLike, count: int) -> Array:
    array = reals(name, values)
    if array.shape not in ((), (count,)):
        raise ValueError(f"{name} must be a number or have the shape ({count},), not {array.shape}")
    return array if array.ndim else np.full(count, array)


def _index_of(name: str, choice: str, *choices: str) -> int:
    if choice not in choices:
        raise ValueError(f"{name} must be one of {choices}, not {choice!r}")
    return choices.index(choice)


class Context(Mining):
    """The engine on the ranks of an mpi4py communicator, or on this process without MPI.

    With a communicator every call is collective, and raises on all ranks if it does on one. Each
    rank passes its own rows. Arithmetic is in float64. `memory` and `gpu_memory` are caps in bytes.
    `card` is the index of this rank's GPU; by default a node's ranks spread over its cards.
    """

    def __init__(
        self,
        comm: Communicator | None = None,
        *,
        device: Literal["auto", "cpu", "gpu"] = "auto",
        threads: int | None = None,
        memory: int | None = None,
        gpu_memory: int | None = None,
        card: int | None = None,
    ) -> None:
        if comm is not None and not comm:
            raise RefusedError("the communicator is null")
        self._comm = comm = None if comm is None else comm.Dup()
        self._handle, self._lock, self._searching = c_void_p(), threading.RLock(), False
        with self._preparing():
            self._c = _library.load()
            options = _library.Options(
                device=_index_of("device", device, "auto", "cpu", "gpu"),
                threads=threads or 0,
                memory=memory or 0,
                gpu_memory=gpu_memory or 0,
                has_card=card is not None,
                card=card or 0,
            )
        if comm is None:
            status = self._c.distcompute_create(byref(options), byref(self._handle))
        else:
            status = self._c.distcompute_create_mpi(
                comm.py2f(), byref(options), byref(self._handle)
            )
        self._destroy = weakref.finalize(self, self._c.distcompute_destroy, self._handle.value)
        self._destroy.atexit = False  # another thread may still be in a call
        try:
            self._check(status)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Gives back the communicator and the device's memory. It is collective too."""
        with self._lock:
            if self._searching:
                raise RefusedError("a context cannot be closed by its own objective")
            self._handle = c_void_p()
            self._destroy()
            if self._comm is not None and not sys.modules["mpi4py.MPI"].Is_finalized():
                self._comm.Free()
            self._comm = None

    def __enter__(self) -> "Context":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def interrupt(self) -> None:
        """From any thread of one rank: makes a long run checkpoint and stop, or a search stop."""
        self._c.distcompute_interrupt(self._handle)

    @contextlib.contextmanager
    def _preparing(self) -> Iterator[None]:
        """Refuses on all ranks what one cannot turn into arguments, or the others would wait."""
        cause = None
        try:
            yield
        except Exception as error:
            cause = error
        own = None if cause is None else str(cause) or type(cause).__name__
        for rank, problem in enumerate([own] if self._comm is None else self._comm.allgather(own)):
            if problem is not None:
                place = "" if self._comm is None else f"on rank {rank}, "
                raise RefusedError(place + problem) from cause

    def _gather(self, value: Any) -> tuple[list[Any], int]:
        if self._comm is None:
            return [value], 0
        return self._comm.allgather(value), self._comm.Get_rank()

    @contextlib.contextmanager
    def _calling(self) -> Iterator[None]:
        with self._lock:
            if not self._handle:
                raise RefusedError("the context is closed")
            yield

    def _await(self, *operands: Operand) -> None:
        for stream in {array.stream for array in operands} - {None}:
            self._c.distcompute_await_stream(self._handle, stream)

    def _check(self, status: int, record: dict[str, Any] | None = None) -> None:
        if status:
            message = self._c.distcompute_message(self._handle).decode(errors="replace")
            raise error_for(status, message, record)
        for line in self._c.distcompute_warnings(self._handle).splitlines():
            warnings.warn(line.decode(errors="replace"), RuntimeWarning, stacklevel=3)

    def run(self, *arguments: Argument) -> dict[str, Any]:
        """Runs a command, as in run("reduce", "data.csv"), and returns its record."""
        with self._preparing():
            words = (c_char_p * len(arguments))(*map(encode_argument, arguments))
        with self._calling():
            text = c_char_p()
            status = self._c.distcompute_run(self._handle, len(words), words, byref(text))
            record: dict[str, Any] = json.loads(text.value or "{}")
            self._check(status, record or None)
        return record

    def gravity(
        self,
        mass: ArrayLike,
        position: ArrayLike,
        *,
        softening: ArrayLike = 0.0,
        G: float | None = None,
        method: Literal["auto", "direct", "tree"] = "auto",
        theta: float = 0.5,
        precision: Literal["auto", "single", "double"] = "auto",
        out: tuple[Any, Any] | None = None,
    ) -> Forces:
        """The pull of all ranks' bodies on this rank's, as the `forces` command finds it.

        `position` has the shape (bodies, 3). `mass` and `softening` are a number, or one for each.
        G is 1, unless `mass` and `position` have astropy's units; then so have the results.
        Arrays may be on the context's GPU, and `out` names two there for the results.
        """
        with self._preparing():
            none = not is_on_card(position) and np.shape(position) == (0,)
            take = functools.partial(operand, may_stay=stays_on_card(position, out))
            x = take("position", np.empty((0, 3)) if none else position, 2)
            m, eps, count = take("mass", mass), take("softening", softening), x.shape[0]
            if x.shape[1] != 3 or not {m.shape, eps.shape} <= {(), x.shape[:1]}:
                raise ValueError(
                    "position, mass and softening must have the shapes (n, 3), (n,) and (n,), "
                    f"not {x.shape}, {m.shape} and {eps.shape}"
                )
            units = gravity_units(mass, position, softening, G)
            if units.softening_scale != 1:
                eps = operand("softening", eps.values * units.softening_scale)
            if units.G == 0 or theta == 0:  # which the library takes for the default
                raise ValueError("G and theta must be above 0")
            m = m if m.shape else operand("mass", np.full(count, m.values))
            options = _library.GravityOptions(
                method=_index_of("method", method, "auto", "direct", "tree"),
                precision=_index_of("precision", precision, "auto", "single", "double"),
                G=units.G,
                theta=float(theta),
                softening=0.0 if eps.shape else float(eps.values),
                softenings=eps.address if eps.shape else None,
            )
            given = (None, None) if out is None else out
            forces = [output(*pair, x) for pair in zip(given, (x.shape, m.shape), strict=True)]
        with self._calling():
            self._await(m, x, eps, *forces)
            arrays = (array.address for array in (m, x, *forces))
            self._check(self._c.distcompute_gravity(self._handle, byref(options), count, *arrays))
        return Forces(*units.attach(*(array.values for array in forces)))

    def field(
        self,
        mass: ArrayLike,
        position: ArrayLike,
        points: ArrayLike,
        *,
        softening: ArrayLike = 0.0,
        **options: Any,
    ) -> Forces:
        """The pull of all ranks' bodies at this rank's `points`. The options are `gravity`'s."""
        with self._preparing():
            length = getattr(position, "unit", None)
            x, at = _vectors("position", position), _vectors("points", points)
            at = at * length_scale("points", points, length, needs_unit=True)

            def joined(given: ArrayLike, bodies: Array, rest: Array) -> Any:
                unit, values = getattr(given, "unit", None), np.concatenate([bodies, rest])
                return values if unit is None else values << unit

            m, eps = (
                joined(values, _for_each(name, values, len(x)), np.zeros(len(at)))
                for name, values in (("mass", mass), ("softening", softening))
            )
        forces = self.gravity(m, joined(position, x, at), softening=eps, **options)
        return Forces(forces.acceleration[len(x) :].copy(), forces.potential[len(x) :].copy())

    def evolve(
        self,
        mass: ArrayLike,
        position: ArrayLike,
        velocity: ArrayLike,
        *,
        softening: ArrayLike | None = None,
        **options: Any,
    ) -> Evolution:
        """Runs `nbody` on all ranks' bodies from the time 0, and returns this rank's at the end.

        The options are the command's, as in until=10, integrator="hermite", shift=(8, 0, 0),
        external=["point:M=1"] or verify=True. Files are written only with output="folder".
        """
        with self._preparing():
            if any(
                getattr(value, "unit", None) is not None
                for value in (mass, position, velocity, softening, *options.values())
            ):
                raise ValueError("evolve takes plain numbers; name their units with units= or G=")
            x, v = _vectors("position", position).copy(), _vectors("velocity", velocity).copy()
            if x.shape != v.shape:
                raise ValueError(f"position has the shape {x.shape}, and velocity {v.shape}")
            m = _for_each("mass", mass, len(x))
            eps = None if softening is None else _for_each("softening", softening, len(x)).ctypes
            words = list(option_words(options))
            line = (c_char_p * len(words))(*words)
        with self._calling():
            text = c_char_p()
            arrays = (m.ctypes, eps, x.ctypes, v.ctypes)
            status = self._c.distcompute_evolve(
                self._handle, len(x), *arrays, len(line), line, byref(text)
            )
            record: dict[str, Any] = json.loads(text.value or "{}")
            self._check(status, record or None)
        return Evolution(x, v, record)

    def sum(self, values: ArrayLike) -> float:
        """The sum of all ranks' values, rounded once."""
        with self._preparing():
            array, total = reals("values", values), c_double()
        with self._calling():
            self._check(
                self._c.distcompute_sum(self._handle, array.size, array.ctypes, byref(total))
            )
        return total.value

    def matmul(self, a: ArrayLike, b: ArrayLike, *, out: Any = None) -> Any:
        """The rows of A @ B that belong to this rank's rows of A. B is split by rows too.

        If both are on the context's GPU, so is the result, and `out` may name an array for it.
        """
        with self._preparing():
            take = functools.partial(operand, may_stay=stays_on_card(a, out))
            left, right = take("a", a, 2), take("b", b, 2)
            b_rows, columns = right.shape
            c = output(out, (left.shape[0], columns), left)
        with self._calling():
            self._await(left, right, c)
            arguments = (*left.shape, columns, left.address, b_rows, right.address, c.address)
            self._check(self._c.distcompute_matmul(self._handle, *arguments))
        return c.values

    def pca(self, table: ArrayLike, components: int, *, standardize: bool = False) -> PCA:
        """The first principal components of all ranks' rows."""
        with self._preparing():
            x, count = reals("table", table, 2), operator.index(components)
            rows, columns = x.shape
            if not 1 <= count <= columns:
                raise ValueError(f"components must be from 1 to {columns}, not {count}")
            shapes = ((count, columns), (count,), (count,), (columns,), (columns,), (rows, count))
            outputs = [np.empty(shape) for shape in shapes]
            options = _library.PcaOptions(standardize=bool(standardize))
        with self._calling():
            arrays = (array.ctypes for array in outputs)
            self._check(
                self._c.distcompute_pca(
                    self._handle, byref(options), rows, columns, x.ctypes, count, *arrays
                )
            )
        return PCA(*outputs)

    def minimize(
        self,
        objective: Callable[[Array], tuple[float, ArrayLike]] | Callable[[Array], float],
        start: ArrayLike,
        *,
        gradient: bool = True,
        max_evaluations: int = 10000,
    ) -> Minimum:
        """Minimises the sum of all ranks' objectives, by L-BFGS.

        The objective returns this rank's share of the value and of the gradient. With
        `gradient=False` it returns only the value, and the method is Nelder-Mead. Its exception is
        raised again on its own rank, and the others get FailedError.
        """
        raised: list[BaseException] = []
        answered = 0

        def evaluate(data: int, count: int, at: Any, value: Any, slopes: Any) -> int:
            nonlocal answered
            try:
                result: Any = objective(np.ctypeslib.as_array(at, (count,)).copy())
                if gradient:
                    result, given = result
                    if np.shape(given) != (count,):
                        raise ValueError(f"the gradient must have the shape ({count},)")
                    np.ctypeslib.as_array(slopes, (count,))[:] = reals("the gradient", given)
                value[0] = float(result)
                answered += 1
            except BaseException as error:
                raised.append(error)
            return len(raised)

        with self._preparing():
            point = reals("start", start, 1).copy()
            if max_evaluations < 1:
                raise ValueError("max_evaluations must be 1 or more")
            options = _library.MinimizeOptions(
                max_evaluations=max_evaluations, no_gradient=not gradient
            )
        with self._calling():
            least, evaluations, callback = c_double(), c_int64(), _library.Objective(evaluate)
            results = (point.ctypes, byref(least), byref(evaluations))
            outer, self._searching = self._searching, True
            try:
                status = self._c.distcompute_minimize(
                    self._handle, byref(options), callback, None, len(point), *results
                )
            finally:
                self._searching = outer
            if raised:
                raise raised[0]
            if answered < evaluations.value:  # ctypes drops a signal's exception outside the `try`
                raise KeyboardInterrupt
            self._check(0 if status == StoppedError.status else status)
        return Minimum(point, least.value, evaluations.value, converged=not status)
