"""Compressed sparse rows. SciPy has them too, but importing it takes longer than tagging."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kintag.arrays import Doubles, Flags, Floats, Integers
from kintag.errors import InputError


@dataclass(frozen=True, eq=False)
class SparseRows:
    """A sparse matrix in SciPy's CSR layout, with columns ascending within each row.

    An *entry* is one stored value. A matrix of "photos by words" has a row for each photo and a
    column for each word. *Labels* are such a matrix with boolean `data` that is all true.

    The core reads this by its attributes' names.
    """

    indptr: Integers
    indices: NDArray[np.int32]
    data: NDArray[Any]
    n_columns: int

    @classmethod
    def from_lengths(
        cls, lengths: ArrayLike, indices: ArrayLike, data: ArrayLike, n_columns: int
    ) -> Self:
        """Build from the number of entries in each row, and those entries end to end."""
        indptr = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
        columns = np.ascontiguousarray(indices, np.int32)
        return cls(indptr, columns, np.ascontiguousarray(data), n_columns)

    @classmethod
    def from_sets(cls, rows: Iterable[Iterable[int]], n_columns: int) -> Self:
        """Build labels from each row's columns, in any order and with any repeats."""
        ordered = [sorted(set(row)) for row in rows]
        indices = [column for row in ordered for column in row]
        lengths = [len(row) for row in ordered]
        return cls.from_lengths(lengths, indices, np.ones(len(indices), bool), n_columns)

    @classmethod
    def from_entries(
        cls, rows: ArrayLike, columns: ArrayLike, shape: tuple[int, int], data: ArrayLike = True
    ) -> Self:
        """Build from entries in any order. Of several in one place, the first stays."""
        places = np.asarray(rows, np.int64) * shape[1] + np.asarray(columns, np.int64)
        values = np.broadcast_to(data, places.shape)
        places, firsts = np.unique(places, return_index=True)
        row_of, column_of = np.divmod(places, max(shape[1], 1))
        lengths = np.bincount(row_of, minlength=shape[0])
        return cls.from_lengths(lengths, column_of, values[firsts], shape[1])

    @classmethod
    def blank(cls, rows: int, n_columns: int) -> Self:
        """Return labels without any entry."""
        return cls(
            np.zeros(rows + 1, np.int64), np.empty(0, np.int32), np.empty(0, bool), n_columns
        )

    @classmethod
    def from_dense(cls, matrix: NDArray[Any]) -> Self:
        """Keep the entries that are not zero."""
        # Several times as fast as `np.nonzero(matrix)`, which is quick only on flat booleans.
        places = np.flatnonzero(matrix.astype(bool, copy=False))
        rows, columns = np.divmod(places, max(matrix.shape[1], 1))
        lengths = np.bincount(rows, minlength=len(matrix))
        return cls.from_lengths(lengths, columns, matrix[rows, columns], matrix.shape[1])

    @classmethod
    def from_scipy(cls, matrix: Any) -> Self:
        """Keep the entries of any SciPy sparse matrix that are not zero."""
        rows = matrix.tocsr(copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        return cls.from_lengths(np.diff(rows.indptr), rows.indices, rows.data, rows.shape[1])

    @classmethod
    def stack(cls, parts: Sequence["SparseRows"]) -> Self:
        """Put matrices under each other. The result is as wide as the widest."""
        return cls.from_lengths(
            np.concatenate([part.lengths() for part in parts]),
            np.concatenate([part.indices for part in parts]),
            np.concatenate([part.data for part in parts]),
            max(part.n_columns for part in parts),
        )

    def __len__(self) -> int:
        return len(self.indptr) - 1

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return len(self), self.n_columns

    def span(self, row: int) -> slice:
        """Where one row lies in `indices` and `data`."""
        return slice(self.indptr[row], self.indptr[row + 1])

    def columns_of(self, row: int) -> list[int]:
        """The columns in which one row has entries."""
        columns: list[int] = self.indices[self.span(row)].tolist()
        return columns

    def lengths(self) -> Integers:
        """The number of entries in each row."""
        return np.diff(self.indptr)

    def entry_rows(self) -> Integers:
        """The row of each entry."""
        return np.repeat(np.arange(len(self)), self.lengths())

    def column_counts(self) -> Integers:
        """The number of entries in each column."""
        return np.bincount(self.indices, minlength=self.n_columns)

    def with_data(self, data: NDArray[Any]) -> Self:
        """Return the same entries with other values."""
        return replace(self, data=data)

    def where(self, keep: Flags) -> Self:
        """Keep only the entries that `keep` marks."""
        kept = np.flatnonzero(keep)
        lengths = np.diff(np.searchsorted(kept, self.indptr))
        return self.from_lengths(lengths, self.indices[kept], self.data[kept], self.n_columns)

    def with_columns(self, kept: Flags) -> Self:
        """Keep only the columns that `kept` marks, and renumber them."""
        if kept.all():
            return self
        rest = self.where(kept[self.indices])
        numbers = np.cumsum(kept, dtype=np.int32) - 1
        return replace(rest, indices=numbers[rest.indices], n_columns=int(kept.sum()))

    def take(self, rows: Integers) -> Self:
        """Return the given rows, in the given order."""
        starts = self.indptr[rows]
        lengths = self.indptr[rows + 1] - starts
        entries = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
        entries += np.arange(len(entries))
        return self.from_lengths(lengths, self.indices[entries], self.data[entries], self.n_columns)

    def joined(self, other: "SparseRows") -> Self:
        """Return the union of both matrices' entries. Where both have one, this one's stays."""
        if not len(other.indices):
            return self
        rows = np.append(self.entry_rows(), other.entry_rows())
        columns = np.append(self.indices, other.indices)
        data = np.append(self.data, other.data)
        return self.from_entries(rows, columns, self.shape, data)

    def found_in(self, other: "SparseRows") -> Flags:
        """For each entry, whether `other` has one in the same place."""
        width = max(self.n_columns, other.n_columns)
        own_places = self.entry_rows() * width + self.indices
        other_places = other.entry_rows() * width + other.indices
        return np.isin(own_places, other_places, assume_unique=True)

    def without(self, other: "SparseRows") -> Self:
        """Drop the entries in places where `other` has one."""
        if not len(other.indices):
            return self
        return self.where(~self.found_in(other))

    def as_labels(self) -> Self:
        """Return labels with the same entries, and with each row's columns in ascending order."""
        return self.from_entries(self.entry_rows(), self.indices, self.shape)

    def to_dense(self, fill: float = 0) -> NDArray[Any]:
        """Return a full matrix, with `fill` where there is no entry."""
        matrix = np.full(self.shape, fill, self.data.dtype)
        matrix[self.entry_rows(), self.indices] = self.data
        return matrix

    def to_scipy(self) -> Any:
        """Return the matrix as a `scipy.sparse.csr_matrix`."""
        from scipy.sparse import csr_matrix

        return csr_matrix((self.data, self.indices, self.indptr), self.shape)


Rows: TypeAlias = Floats | SparseRows
"""Photos by columns, in float32."""


def as_labels(matrix: Any, name: str = "Y") -> SparseRows:
    """Return a 0/1 matrix of photos by words (dense, SciPy or `SparseRows`) as labels."""
    if isinstance(matrix, SparseRows):
        return matrix
    if is_scipy(matrix):
        rows = SparseRows.from_scipy(_two_dimensional(matrix, name))
    else:
        rows = SparseRows.from_dense(_as_dense(matrix, name))
    odd = rows.data[rows.data != 1]
    if odd.size:
        raise InputError(f"{name} must hold only 0 and 1, but holds {odd[0]}")
    return rows.with_data(np.ones(len(rows.data), bool))


def as_scores(matrix: Any, name: str = "scores") -> SparseRows:
    """Return scores in float64. Every value of a dense matrix becomes an entry, even a zero."""
    if isinstance(matrix, SparseRows):
        rows = matrix
    elif is_scipy(matrix):
        rows = SparseRows.from_scipy(_two_dimensional(matrix, name))
    else:
        dense = _as_dense(matrix, name)
        photos, words = dense.shape
        columns = np.tile(np.arange(words, dtype=np.int32), photos)
        rows = SparseRows.from_lengths(np.full(photos, words), columns, dense.ravel(), words)
    values = np.ascontiguousarray(rows.data, np.float64)
    if np.isnan(values).any():
        raise InputError(f"row {rows.entry_rows()[np.isnan(values).argmax()]} of {name} holds NaN")
    return rows.with_data(values)


def as_dense_scores(matrix: Any, name: str = "scores") -> Doubles:
    """Return dense scores as a matrix of float64 in C order."""
    scores: Doubles = np.require(_as_dense(matrix, name), np.float64, ["C", "A"])
    if np.isnan(scores.max(initial=0)):
        raise InputError(f"row {np.isnan(scores).any(axis=1).argmax()} of {name} holds NaN")
    return scores


def is_scipy(matrix: object) -> bool:
    """Whether this is one of SciPy's sparse matrices, found out without importing SciPy."""
    return hasattr(matrix, "tocsr")


def _as_dense(matrix: Any, name: str) -> NDArray[Any]:
    try:
        dense = np.asarray(matrix)
        if dense.dtype.kind not in "biuf":
            dense = dense.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a matrix of numbers: {error}") from error
    return np.asarray(_two_dimensional(dense, name))


def _two_dimensional(matrix: Any, name: str) -> Any:
    if matrix.ndim != 2:
        raise InputError(f"{name} must have the shape (photos, words), got {matrix.shape}")
    return matrix
