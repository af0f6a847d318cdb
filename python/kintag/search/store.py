"""Stored vectors, and exact search among them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence, Set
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
    if isinstance(rows, Set):
        rows = list(rows)
    try:
        given = np.asarray(rows)
    except ValueError as error:
        raise InputError(f"rows must be an array of whole numbers: {error}") from error
    if given.size and given.dtype.kind not in "iu":
        raise InputError(f"rows must be whole numbers, got {given.dtype}")
    outside = given[(given < 0) | (given >= count)]
    if outside.size:
        raise InputError(f"row {outside[0]} is out of range: there are {count}")
    return np.require(given, np.int64, ["C", "A"])


def _distinct(rows: Integers) -> Integers:
    """`np.unique`, which is slow, unless the rows already ascend as those of a filter do."""
    rows = rows.ravel()
    if not (rows[1:] > rows[:-1]).all():
        rows = np.sort(rows)
        rows = rows[np.append(True, rows[1:] > rows[:-1])]
    return rows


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
        if len(self.segments) == 1:
            return self.segments[0].vectors.take(wanted, axis=0)
        segment_numbers = np.searchsorted(self._starts, wanted, side="right") - 1
        vectors = np.empty((*wanted.shape, self.columns), np.float32)
        for number in np.flatnonzero(np.bincount(segment_numbers.ravel())):
            here = segment_numbers == number
            vectors[here] = self.segments[number].vectors[wanted[here] - self._starts[number]]
        return vectors

    def search(
        self,
        Q: ArrayLike,
        k: int,
        *,
        among: ArrayLike | None = None,
        threads: int | None = None,
        byte_codes: bool = True,
    ) -> tuple[Doubles, Integers]:
        """The distances and rows, each (queries, k), of the nearest rows to `Q` (queries, columns).

        Distances ascend, and ties go by row.

        Args:
            k: It is cut to the number of rows that are searched.
            among: Search only these rows.
            byte_codes: Without them the results are the same and come slower. For benchmarks.
        """
        k = min(as_count(k, "k"), len(self))
        if k == 0:
            raise InputError("there are no rows to search: add some first")
        queries, threads = as_matrix(Q, "Q"), thread_count(threads)
        if among is None:
            return core.nearest(self.parts, self.segments, queries, k, byte_codes, threads)

        rows = _distinct(as_rows(among, len(self)))
        if len(rows) == 0:
            core.check_rows(self.parts, queries)
            return np.empty((len(queries), 0)), np.empty((len(queries), 0), np.int64)
        subsets = [segment.subset(own) for segment, own in self._by_segment(rows) if len(own)]
        k = min(k, len(rows))
        distances, places = core.nearest(self.parts, subsets, queries, k, byte_codes, threads)
        return distances, rows[places]

    def pairwise_distances(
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
            only_that_part = [float(number == part) for number in range(len(parts))]
            parts = self.reweighted(only_that_part).parts
        return core.pairwise_distances(
            parts, self.segments, self._as_sets(rows), thread_count(threads)
        )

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
        # If `as_matrix` has made a copy already, the store can keep that one.
        converted = isinstance(X, np.ndarray) and not np.may_share_memory(rows, X)
        segments = extended(
            self.segments, rows, self.parts, thread_count(threads), copy=not converted
        )
        return VectorStore(self.parts, segments)

    def without(self, rows: ArrayLike, *, threads: int | None = None) -> VectorStore:
        """This store with no trace of `rows`. Later rows move up to fill the gaps."""
        segments = []
        for segment, lost in self._by_segment(_distinct(as_rows(rows, len(self)))):
            if len(lost) == 0:
                segments.append(segment)
            elif len(lost) < len(segment.vectors):
                kept = np.delete(segment.vectors, lost, axis=0)
                segments.append(encoded(kept, self.parts, thread_count(threads)))
        return VectorStore(self.parts, segments)

    def revised(self, added: Floats, removed: Integers, threads: int) -> VectorStore:
        """This store followed by any `added` rows, and then without the `removed` ones."""
        store = self
        if len(added):
            store = store.added(added, threads=threads)
        if len(removed):
            store = store.without(removed, threads=threads)
        return store

    def reweighted(self, weights: Sequence[float]) -> VectorStore:
        """The same rows with another weight for each part."""
        if len(weights) != len(self.parts):
            raise InputError(f"expected {len(self.parts)} weights, got {len(weights)}")
        pairs = zip(self.parts, weights, strict=True)
        return VectorStore((part._replace(weight=weight) for part, weight in pairs), self.segments)

    def summary(self) -> dict[str, Any]:
        """The distance, as JSON values."""
        summary: dict[str, Any] = {"metrics": [part.metric for part in self.parts]}
        if len(self.parts) > 1:
            summary["space_factors"] = [part.weight for part in self.parts]
        return summary

    def _by_segment(self, rows: Integers) -> Iterator[tuple[Segment, Integers]]:
        """Each segment, with its share of the ascending `rows`, counted from its own start."""
        cuts = np.searchsorted(rows, self._starts)
        for number, segment in enumerate(self.segments):
            yield segment, rows[cuts[number] : cuts[number + 1]] - self._starts[number]

    def _as_sets(self, rows: ArrayLike) -> Integers:
        sets = as_rows(rows, len(self))
        if sets.ndim != 2 or sets.shape[1] == 0:
            raise InputError(f"rows must have the shape (n, k) with k >= 1, got {sets.shape}")
        return sets
