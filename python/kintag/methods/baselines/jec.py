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
        found = Neighbours(*self.store.search(vectors, self.k, threads=threads))
        first, counts = self.labels.take(found.rows[:, 0]), self.labels.column_counts()
        shares = found.t_values(np.full(found.rows.shape, 1 / found.k), self.labels, threads)
        # One more in every count lets the neighbours order words that never go with the first.
        together = (first.to_scipy() @ self._together).toarray() + 1
        possible = (first.to_scipy() @ counts)[:, None] + 1
        rest = shares.to_dense() * together / possible
        return np.where(first.to_dense(), 1 + counts / len(self.labels), rest) / 2

    @cached_property
    def _together(self) -> Any:
        carries = self.labels.to_scipy().astype(np.int64)
        return carries.T @ carries
