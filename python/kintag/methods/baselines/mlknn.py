"""ML-kNN: Zhang and Zhou (2007)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from kintag.arrays import Doubles, Floats, Integers
from kintag.methods.baselines.base import NeighbourBaseline
from kintag.methods.neighbours.leave_one_out import LeaveOneOutSearch
from kintag.methods.neighbours.metric_learning import SpaceLayout, balanced_store
from kintag.methods.neighbours.transfer import Neighbours
from kintag.sparse import SparseRows


@dataclass(frozen=True, eq=False)
class MLkNNScorer(NeighbourBaseline):
    """Bayes' rule on the number of neighbours that carry a word.

    Attributes:
        smoothing: What is added to every count.
        posteriors: Of shape (words, k + 1): the chance of a word, given that number.
    """

    grid: ClassVar = {"k": (10, 5, 20, 40), "smoothing": (1.0, 0.1, 0.01)}

    smoothing: float
    posteriors: Doubles

    @classmethod
    def fit(
        cls,
        X: Floats,
        spaces: Sequence[SpaceLayout],
        labels: SparseRows,
        threads: int,
        k: int = 10,
        smoothing: float = 1.0,
    ) -> Self:
        """Count, over the training photos, how many of their own neighbours carry each word."""
        store, words = balanced_store(X, spaces, labels, threads), labels.n_columns
        search = LeaveOneOutSearch(
            store, labels, k, bursts=False, threads=threads, most_queries=len(store)
        )
        k = search.max_k
        cell = labels.to_dense() * words + np.arange(words)
        cell = cell * (k + 1) + _carriers(search.neighbours, labels, threads)
        counts = np.bincount(cell.ravel(), minlength=2 * words * (k + 1)).reshape(2, words, -1)
        totals = counts.sum(axis=2, keepdims=True)
        lacks, has = (smoothing + totals) * (smoothing + counts) / (smoothing * (k + 1) + totals)
        return cls(store, labels, k, smoothing, has / (has + lacks) * (totals[1] > 0))

    def scores(self, vectors: Floats, threads: int) -> Doubles:
        """Of shape (photos, words)."""
        found = Neighbours(*self.store.search(vectors, self.k, threads=threads))
        words = np.arange(self.labels.n_columns)
        return self.posteriors[words, _carriers(found, self.labels, threads)]


def _carriers(found: Neighbours, labels: SparseRows, threads: int) -> Integers:
    return found.t_values(np.ones(found.rows.shape), labels, threads).to_dense().astype(np.int64)
