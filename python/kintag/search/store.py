"""Stored vectors, and exact search among them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kintag._core import search as core
from kintag.arrays import Doubles, Floats, Integers, as_count, as_matrix, thread_count
from kintag.errors import InputError
from kintag.search.parts import Part, as_parts
from kintag.search.segments import Segment, encoded, extended


def as_rows(rows: ArrayLike | Set[int], count: int) -> Integers:
    """Return `rows`, of any shape, if each is a whole number from 0 to below `count`."""
    try:
        given = np.asarray(list(rows) if isinstance(rows, Set) else rows)
    except ValueError as error:
        raise InputError(f"rows must be an array of whole numbers: {error}") from error
    if given.size and given.dtype.kind not in "iu":
        raise InputError(f"rows must be whole numbers, got {given.dtype}")
    outside = given[(given < 0) | (given >= count)]
    if outside.size:
        raise InputError(f"row {outside[0]} is out of range: there are {count}")
    return np.require(given, np.int64, ["C", "A"])


class VectorStore:
    """Rows of float32, counted from 0, under a weighted sum of their parts' distances.

    A store never changes, so any number of threads may read it. `added`, `without` and
    `reweighted` return another, which shares what it can with this one.
    """

    def __init__(self, parts: Iterable[Part], segments: Iterable[Segment] = ()) -> None:
        self.parts = as_parts(parts)
        self.segments = tuple(segments)
        core.check_segments(self.parts, self.segments)
        self._starts = np.cumsum([0, *(len(segment.vectors) for segment in self.segments)])

    @classmethod
    def build(
        cls, X: ArrayLike, parts: Iterable[Part], *, threads: int | None = None
    ) -> VectorStore:
        """Store a copy of `X` (rows, columns)."""
        return cls(parts).added(X, threads=threads)

    def __len__(self) -> int:
        return int(self._starts[-1])

    @property
    def columns(self) -> int:
        """The length of a row."""
        return sum(part.columns for part in self.parts)

    def vectors(self, rows: ArrayLike) -> Floats:
        """A copy of these rows, of the shape (*rows.shape, columns)."""
        wanted = as_rows(rows, len(self))
        homes = np.searchsorted(self._starts, wanted, side="right") - 1
        vectors = np.empty((*wanted.shape, self.columns), np.float32)
        for home in np.unique(homes):
            here = homes == home
            vectors[here] = self.segments[home].vectors[wanted[here] - self._starts[home]]
        return vectors

    def search(
        self, Q: ArrayLike, k: int, *, threads: int | None = None, byte_codes: bool = True
    ) -> tuple[Doubles, Integers]:
        """The distances and rows, each (queries, k), of the nearest rows to `Q` (queries, columns).

        Distances ascend, and ties go by row. `k` is cut to the number of rows. Without
        `byte_codes` the results are the same and come slower, which only benchmarks want.
        """
        k = min(as_count(k, "k"), len(self))
        if k == 0:
            raise InputError("there are no rows to search: add some first")
        queries = as_matrix(Q, "Q")
        return core.nearest(
            self.parts, self.segments, queries, k, byte_codes, thread_count(threads)
        )

    def among(
        self, rows: ArrayLike, *, part: int | None = None, threads: int | None = None
    ) -> Floats:
        """The distances (n, k, k) within each set of `rows` (n, k), to float32 accuracy.

        With `part`, they are that part's alone, unweighted. Each matrix is symmetric with a zero
        diagonal: under `kl` and `gauss-kl` it holds the mean of the two directions. Under `js` the
        error is absolute, and grows with the columns.
        """
        parts = self.parts
        if part is not None:
            if part not in range(len(parts)):
                raise InputError(
                    f"there is no part {part!r}: they count from 0 to {len(parts) - 1}"
                )
            parts = self.reweighted([float(at == part) for at in range(len(parts))]).parts
        return core.among(parts, self.segments, self._as_sets(rows), thread_count(threads))

    def part_distances(
        self, Q: ArrayLike, rows: ArrayLike, *, threads: int | None = None
    ) -> Doubles:
        """The unweighted distances (n, k, parts) from `Q` (n, columns) to its `rows` (n, k)."""
        return core.part_distances(
            self.parts,
            self.segments,
            as_matrix(Q, "Q"),
            self._as_sets(rows),
            thread_count(threads),
        )

    def added(self, X: ArrayLike, *, threads: int | None = None) -> VectorStore:
        """This store followed by a copy of `X` (rows, columns)."""
        rows = as_matrix(X)
        core.check_rows(self.parts, rows)
        converted = isinstance(X, np.ndarray) and not np.may_share_memory(rows, X)
        segments = extended(
            self.segments, rows, self.parts, thread_count(threads), copy=not converted
        )
        return VectorStore(self.parts, segments)

    def without(self, rows: ArrayLike, *, threads: int | None = None) -> VectorStore:
        """This store with no trace of `rows`. Later rows move up to fill the gaps."""
        gone = np.unique(as_rows(rows, len(self)))
        by_segment = np.split(gone, np.searchsorted(gone, self._starts[1:-1]))
        segments = []
        for segment, start, lost in zip(self.segments, self._starts, by_segment, strict=False):
            if len(lost) == 0:
                segments.append(segment)
            elif len(lost) < len(segment.vectors):
                kept = np.delete(segment.vectors, lost - start, axis=0)
                segments.append(encoded(kept, self.parts, thread_count(threads)))
        return VectorStore(self.parts, segments)

    def revised(self, added: Floats, removed: Integers, threads: int) -> VectorStore:
        """This store followed by any `added` rows, and then without the `removed` ones."""
        store = self.added(added, threads=threads) if len(added) else self
        return store.without(removed, threads=threads) if len(removed) else store

    def reweighted(self, weights: Sequence[float]) -> VectorStore:
        """The same rows with another weight for each part."""
        if len(weights) != len(self.parts):
            raise InputError(f"expected {len(self.parts)} weights, got {len(weights)}")
        pairs = zip(self.parts, weights, strict=True)
        return VectorStore((part._replace(weight=weight) for part, weight in pairs), self.segments)

    def summary(self) -> dict[str, Any]:
        """The distance, as JSON values."""
        metrics, _, factors = map(list, zip(*self.parts, strict=True))
        return {"metrics": metrics} | ({"space_factors": factors} if len(factors) > 1 else {})

    def _as_sets(self, rows: ArrayLike) -> Integers:
        sets = as_rows(rows, len(self))
        if sets.ndim != 2 or sets.shape[1] == 0:
            raise InputError(f"rows must have the shape (n, k) with k >= 1, got {sets.shape}")
        return sets
