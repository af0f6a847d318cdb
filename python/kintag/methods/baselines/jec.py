"""Joint equal contribution: Makadia, Pavlovic and Kumar (2008)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from kintag.arrays import Doubles, Floats
from kintag.methods.baselines.base import NeighbourBaseline
from kintag.methods.neighbours.metric_learning import SpaceLayout, balanced_store
from kintag.methods.neighbours.transfer import Neighbours
from kintag.sparse import SparseRows


@dataclass(frozen=True, eq=False)
class JECScorer(NeighbourBaseline):
    """Greedy transfer, as scores whose order is the paper's.

    The nearest photo's words come first, above 0.5, the commonest leading. The words of the other
    neighbours follow, by their count there times how often they go with the first words.
    """

    grid: ClassVar = {"k": (5,)}

    @classmethod
    def fit(
        cls, X: Floats, spaces: Sequence[SpaceLayout], labels: SparseRows, threads: int, k: int = 5
    ) -> Self:
        """Store the rows, with every space counting alike."""
        return cls(balanced_store(X, spaces, labels, threads), labels, k)

    def scores(self, vectors: Floats, threads: int) -> Doubles:
        """Of shape (photos, words)."""
        neighbours = Neighbours(*self.store.search(vectors, self.k, threads=threads))
        word_counts = self.labels.column_counts()
        first_words = self.labels.take(neighbours.rows[:, 0])
        first_scores = 1 + word_counts / len(self.labels)

        equal_weights = np.full(neighbours.rows.shape, 1 / neighbours.k)
        shares = neighbours.t_values(equal_weights, self.labels, threads).to_dense()
        # Adding one lets the neighbours order words that never occur with the first words.
        cooccurrences = (first_words.to_scipy() @ self._cooccurrences).toarray() + 1
        most_possible = (first_words.to_scipy() @ word_counts)[:, np.newaxis] + 1
        other_scores = shares * cooccurrences / most_possible
        return np.where(first_words.to_dense(), first_scores, other_scores) / 2

    @cached_property
    def _cooccurrences(self) -> Any:
        """A sparse matrix (words, words) of the number of training photos that have both."""
        labels = self.labels.to_scipy().astype(np.int64)
        return labels.T @ labels
