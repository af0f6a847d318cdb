"""2PKNN, without metric learning: Verma and Jawahar (2012)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from kintag.arrays import Doubles, Floats, Integers
from kintag.methods.baselines.base import NeighbourBaseline
from kintag.methods.neighbours.metric_learning import SpaceLayout, balanced_store
from kintag.methods.neighbours.transfer import Neighbours
from kintag.search import VectorStore
from kintag.sparse import SparseRows

_ROWS_FOR_SPREAD = 256


@dataclass(frozen=True, eq=False)
class TwoPassScorer(NeighbourBaseline):
    """The `k` nearest examples of every word vote, each once, by exp(-rate * distance / spread).

    Attributes:
        spread: The standard deviation of distances between training photos.
    """

    grid: ClassVar = {"rate": (4.0, 1.0, 2.0, 8.0), "k": (4, 16)}

    rate: float
    spread: float

    @classmethod
    def fit(
        cls,
        X: Floats,
        spaces: Sequence[SpaceLayout],
        labels: SparseRows,
        threads: int,
        k: int = 4,
        rate: float = 4.0,
    ) -> Self:
        """Store the rows, and measure the spread."""
        store = balanced_store(X, spaces, labels, threads)
        sample = np.random.default_rng(0).permutation(len(store))[:_ROWS_FOR_SPREAD]
        apart = store.among(sample[np.newaxis], threads=threads)[0][np.triu_indices(len(sample), 1)]
        return cls(store, labels, k, rate, float(apart.std(dtype=np.float64)) or 1.0)

    def scores(self, vectors: Floats, threads: int) -> Doubles:
        """Each word's share of the votes, of shape (photos, words)."""
        distances, rows = [], []
        for examples, store in self._by_word:
            near, places = store.search(vectors, self.k, threads=threads)
            distances.append(near)
            rows.append(examples[places])
        order = np.arange(len(vectors))[:, None], np.argsort(np.hstack(rows), axis=1)
        voters = Neighbours(np.hstack(distances)[order], np.hstack(rows)[order])
        beyond = voters.distances - voters.distances.min(axis=1, keepdims=True)
        is_new = np.diff(voters.rows, axis=1, prepend=-1) > 0
        weights = is_new * np.exp(-self.rate * beyond / self.spread)
        weights /= weights.sum(axis=1, keepdims=True)
        return voters.t_values(weights, self.labels, threads).to_dense()

    @cached_property
    def _by_word(self) -> list[tuple[Integers, VectorStore]]:
        rows = self.labels.entry_rows()[np.argsort(self.labels.indices, kind="stable")]
        return [
            (examples, VectorStore.build(self.store.vectors(examples), self.store.parts, threads=1))
            for examples in np.split(rows, np.cumsum(self.labels.column_counts()))
            if len(examples)
        ]
