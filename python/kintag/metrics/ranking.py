"""The figures that need scores: of each word's ranking of photos, and each photo's of words."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from kintag._core import ranking as core
from kintag.arrays import Bytes, Doubles
from kintag.sparse import SparseRows

# Copying a transposed matrix in strips of this many rows stays within the cache.
_ROWS_PER_STRIP = 128


class RankedLists(NamedTuple):
    """Lists of items to rank, as the core reads them: see `rust/core/src/ranking/mod.rs`.

    Attributes:
        relevant: Lists by items: the truth.
        scored: Which items have a score, or None if all have.
        scores: Those scores, list after list.
        missing: The score of an item that has none.
    """

    relevant: SparseRows
    scored: SparseRows | None
    scores: Doubles
    missing: float


class Ranking:
    """The truth and the scores of some photos, both of shape (photos, words).

    Args:
        missing: The score of a pair that has no entry in sparse `scores`.
    """

    def __init__(
        self, truth: SparseRows, scores: SparseRows | Doubles, missing: float, threads: int
    ) -> None:
        self._truth = truth
        self._scores = scores
        self._missing = missing
        self._threads = threads

    def average_precision(self, weights: Bytes) -> Doubles:
        """Of shape (samples, words), if each photo counts as `weights` (samples, photos) says."""
        by_photo = np.ascontiguousarray(weights.T)
        return core.average_precision(self._photos_of_each_word, by_photo, self._threads).T

    @cached_property
    def photo_figures(self) -> dict[str, Doubles]:
        """Each photo's own value of the figures that judge its ranking of the words."""
        figures = core.label_ranking(self._lists(self._truth, self._scores), self._threads)
        figures["one_error"] = 1 - figures["precision_at_1"]
        return figures

    @cached_property
    def _photos_of_each_word(self) -> RankedLists:
        scores: SparseRows | Doubles
        if isinstance(self._scores, SparseRows):
            scores = _transposed_sparse(self._scores)
        else:
            scores = _transposed_dense(self._scores)
        return self._lists(_transposed_sparse(self._truth), scores)

    def _lists(self, relevant: SparseRows, scores: SparseRows | Doubles) -> RankedLists:
        if isinstance(scores, SparseRows):
            values = np.ascontiguousarray(scores.data, np.float64)
            return RankedLists(relevant, scores, values, self._missing)
        return RankedLists(relevant, None, scores.ravel(), self._missing)


def _transposed_sparse(matrix: SparseRows) -> SparseRows:
    columns = matrix.to_scipy().tocsc()
    lengths = np.diff(columns.indptr)
    return SparseRows.from_lengths(lengths, columns.indices, columns.data, len(matrix))


def _transposed_dense(matrix: Doubles) -> Doubles:
    transposed = np.empty(matrix.shape[::-1])
    for start in range(0, len(matrix), _ROWS_PER_STRIP):
        strip = slice(start, start + _ROWS_PER_STRIP)
        transposed[:, strip] = matrix[strip].T
    return transposed
