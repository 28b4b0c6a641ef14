"""knn, kmeans, mds, layout, mi and svm on arrays, by way of the commands and scratch files."""

import abc
import contextlib
import glob
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import Argument, Array, option_words, reals

Integers = NDArray[np.int64]


class Neighbours(NamedTuple):
    indices: Integers
    """They count through all ranks' rows."""
    distances: Array


@dataclass(frozen=True)
class Clusters:
    labels: Integers
    centres: Array
    inertia: float


@dataclass(frozen=True)
class Map:
    scores: Array
    stress: float


class Layout(NamedTuple):
    nodes: NDArray[Any]
    """All that occur in any rank's edges, sorted."""
    positions: Array


@dataclass(frozen=True)
class Classification:
    classes: NDArray[Any]
    accuracy: float | None
    """On the held-out rows; None if there are none."""
    held_out: Integers
    """They count through all ranks' rows."""
    predicted: NDArray[Any] | None
    """For this rank's rows of `predict`."""


class Input(NamedTuple):
    pattern: str
    own: slice


class Mining(abc.ABC):
    """A part of Context. Each rank passes its own rows, and other keywords are the command's
    options, as in standardize=True or metric="cosine"."""

    @abc.abstractmethod
    def run(self, *arguments: Argument) -> dict[str, Any]: ...

    @abc.abstractmethod
    def _preparing(self) -> contextlib.AbstractContextManager[None]: ...

    @abc.abstractmethod
    def _gather(self, value: Any) -> tuple[list[Any], int]:
        """Every rank's value, and this rank's place among them."""

    @contextlib.contextmanager
    def _scratch(self) -> Iterator[Path]:
        """In TMPDIR, or for several ranks in the working folder, which other hosts can see."""
        ranks, rank = self._gather(None)
        with self._preparing():
            place = Path.cwd() if len(ranks) > 1 else None
            made = "" if rank else tempfile.mkdtemp(prefix="distcompute-", dir=place)
        folder = Path(self._gather(made)[0][0])
        try:
            yield folder
            self._gather(None)  # all have read their results
        finally:
            if made:
                shutil.rmtree(made, ignore_errors=True)

    def _store(self, folder: Path, name: str, values: ArrayLike) -> Input:
        rank = self._gather(None)[1]
        with self._preparing():
            single = getattr(values, "dtype", None) == np.float32 and np.ndim(values) == 2
            rows = (
                np.asarray(values)
                if single and not np.ma.is_masked(values)
                else reals(name, values, 2)
            )
            if len(rows) or not rank:
                np.save(folder / f"{name}{rank}.npy", rows)
        counts = self._gather(len(rows))[0]
        first = sum(counts[:rank])
        return Input(f"{glob.escape(str(folder))}/{name}*.npy", slice(first, first + len(rows)))

    def _compute(self, folder: Path, options: dict[str, Any], *line: Argument) -> dict[str, Any]:
        with self._preparing():
            if unfit := {"output", "drop_missing", "dry_run", "resume"} & set(options):
                raise ValueError(f"{unfit.pop()} is for files; use run")
            words = list(option_words(options))
        result: dict[str, Any] = self.run(*line, *words, "-o", folder / "out")["result"]
        return result

    def _load(self, folder: Path, name: str, rows: slice = slice(None)) -> NDArray[Any]:
        with self._preparing():
            return np.array(np.load(folder / "out" / f"{name}.npy", mmap_mode="r")[rows])

    def _numbered(self, name: str, values: ArrayLike) -> tuple[NDArray[Any], Integers]:
        """The distinct values of all ranks, and the place of each of these among them."""
        with self._preparing():
            given = np.asarray(values)
            own = np.unique(given)
            if (own != own).any():
                raise ValueError(f"{name} must not hold NaN")
        parts = self._gather(own)[0]
        with self._preparing():
            distinct = np.unique(np.concatenate([part for part in parts if part.size] or [own]))
            return distinct, np.searchsorted(distinct, given).astype(np.int64)

    def knn(
        self, x: ArrayLike, y: ArrayLike | None = None, *, neighbours: int = 5, **options: Any
    ) -> Neighbours:
        """For this rank's rows of `x`, the nearest rows of `y`, or else the others of `x`."""
        with self._scratch() as folder:
            rows = self._store(folder, "x", x)
            others = [] if y is None else [self._store(folder, "y", y).pattern]
            self._compute(
                folder, options | {"neighbours": neighbours}, "knn", rows.pattern, *others
            )
            return Neighbours(*(self._load(folder, name, rows.own) for name in Neighbours._fields))

    def kmeans(self, x: ArrayLike, clusters: int, **options: Any) -> Clusters:
        with self._scratch() as folder:
            rows = self._store(folder, "x", x)
            result = self._compute(folder, options | {"clusters": clusters}, "kmeans", rows.pattern)
            return Clusters(
                self._load(folder, "labels", rows.own),
                self._load(folder, "centres"),
                result["inertia"],
            )

    def mds(self, x: ArrayLike, components: int = 2, **options: Any) -> Map:
        """`x` is a table, or a matrix of distances."""
        with self._scratch() as folder:
            rows = self._store(folder, "x", x)
            result = self._compute(
                folder, options | {"components": components}, "mds", rows.pattern
            )
            return Map(self._load(folder, "scores", rows.own), result["stress"])

    def layout(self, edges: ArrayLike, weights: ArrayLike = 1.0, **options: Any) -> Layout:
        """`edges` has the shape (n, 2), and its nodes may be numbers or names."""
        nodes, ends = self._numbered("edges", edges)
        with self._preparing():
            if ends.ndim != 2 or ends.shape[1] != 2:
                raise ValueError(f"edges must have the shape (n, 2), not {ends.shape}")
            table = np.column_stack([ends, np.broadcast_to(reals("weights", weights), len(ends))])
        with self._scratch() as folder:
            self._compute(folder, options, "layout", self._store(folder, "edges", table).pattern)
            return Layout(nodes, self._load(folder, "positions"))

    def mi(self, x: ArrayLike, bins: int | None = None, **options: Any) -> Array:
        """The mutual information of all pairs of columns, in nats."""
        with self._scratch() as folder:
            self._compute(
                folder, options | {"bins": bins}, "mi", self._store(folder, "x", x).pattern
            )
            return self._load(folder, "mi")

    def svm(
        self, x: ArrayLike, labels: ArrayLike, predict: ArrayLike | None = None, **options: Any
    ) -> Classification:
        """Trains on `x`, and classifies any rows of `predict`. The labels may be of any type."""
        classes, codes = self._numbered("labels", labels)
        with self._preparing():
            rows = reals("x", x, 2)
            if codes.shape != rows.shape[:1]:
                raise ValueError(f"labels must have the shape {rows.shape[:1]}, not {codes.shape}")
            table = np.column_stack([codes, rows])
        with self._scratch() as folder:
            result = self._compute(
                folder, options | {"label": 0}, "svm", self._store(folder, "x", table).pattern
            )
            predicted = None
            if predict is not None:
                new = self._store(folder, "predict", predict)
                with self._preparing():
                    if np.shape(predict)[1] != rows.shape[1]:
                        raise ValueError("predict must have as many columns as x")
                self.run("project", folder / "out", new.pattern, "-o", folder / "out" / "new.npy")
                predicted = classes[self._load(folder, "new", new.own)]
            return Classification(
                classes, result.get("accuracy"), self._load(folder, "held_out"), predicted
            )
