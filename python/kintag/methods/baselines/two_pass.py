"""2PKNN, without metric learning: Verma and Jawahar (2012)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from kintag.arrays import Doubles, Floats, Integers
from kintag.methods.baselines.base import NeighbourBaseline
from kintag.methods.neighbours.metric_learning import SpaceLayout, balanced_store
from kintag.methods.neighbours.transfer import Neighbours
from kintag.search import VectorStore
from kintag.sparse import SparseRows

_ROWS_FOR_SPREAD = 256
# Photos are scored in batches with at most this many voters between them, at 16 bytes each.
_VOTERS_AT_ONCE = 1 << 22


class _WordExamples(NamedTuple):
    """The training photos that have one word, and a store of their vectors alone."""

    rows: Integers
    store: VectorStore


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
        [distances] = store.pairwise_distances(sample[np.newaxis], threads=threads)
        spread = float(distances[np.triu_indices(len(sample), 1)].std(dtype=np.float64))
        return cls(store, labels, k, rate, spread or 1.0)

    def scores(self, vectors: Floats, threads: int) -> Doubles:
        """Each word's share of the votes, of shape (photos, words)."""
        scores = np.empty((len(vectors), self.labels.n_columns))
        step = max(1, _VOTERS_AT_ONCE // self._most_voters)
        for start in range(0, len(vectors), step):
            batch = slice(start, start + step)
            scores[batch] = self._second_pass(self._first_pass(vectors[batch], threads), threads)
        return scores

    def held_out_scores(self, vectors: Floats, threads: int, memo: dict[Any, Any]) -> Doubles:
        """The first pass takes nearly all the time, and is the same for every `rate`."""
        if len(vectors) * self._most_voters > _VOTERS_AT_ONCE:
            return self.scores(vectors, threads)
        if self.k not in memo:
            memo.clear()
            memo[self.k] = self._first_pass(vectors, threads)
        return self._second_pass(memo[self.k], threads)

    @property
    def _most_voters(self) -> int:
        return max(1, int(np.minimum(self.labels.column_counts(), self.k).sum()))

    def _first_pass(self, vectors: Floats, threads: int) -> Neighbours:
        """The nearest examples of every word, ordered by row.

        A photo that several of its words have sent is infinitely far away after the first time.
        """
        distances_by_word, rows_by_word = [], []
        for examples in self._examples_by_word:
            distances, places = examples.store.search(vectors, self.k, threads=threads)
            distances_by_word.append(distances)
            rows_by_word.append(examples.rows[places])
        rows = np.hstack(rows_by_word)
        order = np.argsort(rows, axis=1)
        rows = np.take_along_axis(rows, order, axis=1)
        distances = np.take_along_axis(np.hstack(distances_by_word), order, axis=1)
        distances[:, 1:][rows[:, 1:] == rows[:, :-1]] = np.inf
        return Neighbours(distances, rows)

    def _second_pass(self, voters: Neighbours, threads: int) -> Doubles:
        past_nearest = voters.distances - voters.distances.min(axis=1, keepdims=True)
        weights = np.exp(-self.rate * past_nearest / self.spread)
        weights /= weights.sum(axis=1, keepdims=True)
        return voters.t_values(weights, self.labels, threads).to_dense()

    @cached_property
    def _examples_by_word(self) -> list[_WordExamples]:
        by_word = self.labels.entry_rows()[np.argsort(self.labels.indices, kind="stable")]
        examples = []
        for rows in np.split(by_word, np.cumsum(self.labels.column_counts())):
            if len(rows):
                store = VectorStore.build(self.store.vectors(rows), self.store.parts, threads=1)
                examples.append(_WordExamples(rows, store))
        return examples
