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
        store = balanced_store(X, spaces, labels, threads)
        search = LeaveOneOutSearch(
            store, labels, k, bursts=False, threads=threads, most_queries=len(store)
        )
        k = search.max_k
        votes = _neighbours_with_word(search.neighbours, labels, threads)

        # counts[has the word, word, number of neighbours that have it]
        n_words = labels.n_columns
        cells = (labels.to_dense() * n_words + np.arange(n_words)) * (k + 1) + votes
        counts = np.bincount(cells.ravel(), minlength=2 * n_words * (k + 1)).reshape(2, n_words, -1)
        totals = counts.sum(axis=2, keepdims=True)
        # The prior times the likelihood, but for the prior's denominator, which cancels.
        joint = (smoothing + totals) * (smoothing + counts) / (smoothing * (k + 1) + totals)
        without_word, with_word = joint
        has_examples = totals[1] > 0
        posteriors = with_word / (with_word + without_word) * has_examples
        return cls(store, labels, k, smoothing, posteriors)

    def scores(self, vectors: Floats, threads: int) -> Doubles:
        """Of shape (photos, words)."""
        neighbours = Neighbours(*self.store.search(vectors, self.k, threads=threads))
        votes = _neighbours_with_word(neighbours, self.labels, threads)
        return self.posteriors[np.arange(self.labels.n_columns), votes]


def _neighbours_with_word(neighbours: Neighbours, labels: SparseRows, threads: int) -> Integers:
    """Of shape (photos, words): how many of a photo's neighbours have the word."""
    counts = neighbours.t_values(np.ones(neighbours.rows.shape), labels, threads)
    return counts.to_dense().astype(np.int64)
