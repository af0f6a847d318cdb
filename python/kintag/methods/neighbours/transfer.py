"""Keyword transfer: each neighbour gets a weight, and a word's t-value sums those that have it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kintag._core import scoring as core
from kintag.arrays import Doubles, Integers
from kintag.data.copies import count_copies
from kintag.decision.constants import CONSTANTS
from kintag.search import VectorStore
from kintag.sparse import SparseRows

KRIGING = "kriging"
PUBLISHED = tuple(core.PUBLISHED_TRANSFERS)
TRANSFERS = (*PUBLISHED, KRIGING)

# Distances among neighbours that one thread handles at once: about as many as stay in its cache.
_PAIRS_PER_THREAD = 1 << 19

# The penalty that takes a neighbour out of play, in units of the farthest neighbour's distance.
_EXCLUDING_PENALTY = 20.0


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Each query's nearest stored rows. Every array has the shape (queries, k).

    Attributes:
        distances: Their distances, in ascending order.
        rows: Their rows in the store.
        penalties: The part of each distance that was added for lacking words known to be right.
    """

    distances: Doubles
    rows: Integers
    penalties: Doubles | None = None

    @property
    def k(self) -> int:
        """The number of neighbours that each query has."""
        return int(self.rows.shape[1])

    def nearest(self, k: int) -> "Neighbours":
        """Keep only the first `k` neighbours of each query."""
        return Neighbours(self.distances[:, :k].copy(), self.rows[:, :k].copy())

    def preferring(self, known: SparseRows, labels: SparseRows, k: int) -> "Neighbours":
        """Re-rank the neighbours with a penalty for lacking known words, and keep the first `k`.

        Args:
            known: Queries by words: the words that each query is known to have.
            labels: The words of every stored row.
        """
        # For each neighbour, count its words, and those of them that the query is known to have.
        neighbour_words = labels.take(self.rows.ravel())
        queries = neighbour_words.entry_rows() // self.k
        neighbour_keys = queries * labels.n_columns + neighbour_words.indices
        known_keys = known.entry_rows() * labels.n_columns + known.indices
        is_known = np.isin(neighbour_keys, known_keys)
        word_counts = neighbour_words.lengths().reshape(self.rows.shape)
        shared = neighbour_words.where(is_known).lengths().reshape(self.rows.shape)

        # The photo's own row, or a copy's, would take all the weight and add no word.
        adds_nothing = (shared > 0) & (shared == word_counts)
        copies = count_copies(self.distances, CONSTANTS.own_copy_ratio, len(labels))
        is_excluded = adds_nothing & (np.arange(self.k) < copies[:, None])

        # Count from the neighbour that shares most, so that a word which none has changes nothing.
        most_shared = np.where(is_excluded, 0, shared).max(axis=1, keepdims=True)
        share_lacking = (most_shared - shared) / np.maximum(known.lengths(), 1)[:, None]
        farthest = self.distances[:, -1:]
        penalties = farthest * np.where(
            is_excluded, _EXCLUDING_PENALTY, CONSTANTS.unknown_word_penalty * share_lacking
        )

        distances = self.distances + penalties
        order = np.argsort(distances, axis=1, kind="stable")
        best = np.arange(len(known))[:, None], order[:, :k]
        return Neighbours(distances[best], self.rows[best], penalties[best])

    def published_weights(self, transfer: str) -> Doubles:
        """Return the neighbours' weights under one of the paper's transfer functions."""
        return core.published_weights(transfer, self.distances)

    def t_values(self, weights: Doubles, labels: SparseRows, threads: int) -> SparseRows:
        """For each word, sum the weights of those of the first neighbours that have it."""
        rows = np.ascontiguousarray(self.rows[:, : weights.shape[1]])
        sums = core.t_values(rows, np.ascontiguousarray(weights), labels, threads)
        return SparseRows.from_lengths(*sums, labels.n_columns)


class Kernel(NamedTuple):
    """The covariance function of kriging, which is Gaussian-process regression on the labels.

    Photos at distance d have the covariance `exp(-rate * (d / reach) ** power)`, so `reach` is the
    length scale. `nugget` is the variance of the noise. A photo with no neighbour within `horizon`
    is unlike every training photo, and its weights fade towards 0.

    `Annotator.info` shows these fields by name.
    """

    reach: float
    rate: float
    power: float
    nugget: float
    horizon: float

    @property
    def parameters(self) -> tuple[float, float, float, float]:
        """The covariance function's parameters, in the order that the core takes them."""
        return self.reach, self.rate, self.power, self.nugget

    def weights(
        self, store: VectorStore, neighbours: Neighbours, sizes: Sequence[int], threads: int
    ) -> list[Doubles]:
        """For each size, return the weights (queries, size) of that many nearest neighbours."""
        weights = np.empty((len(neighbours.rows), sum(sizes)))
        step = threads * max(1, _PAIRS_PER_THREAD // neighbours.k**2)
        for start in range(0, len(weights), step):
            batch = slice(start, start + step)
            among = store.pairwise_distances(neighbours.rows[batch], threads=threads)
            if neighbours.penalties is not None:
                penalties = neighbours.penalties[batch].astype(np.float32)
                among += np.abs(penalties[:, :, None] - penalties[:, None, :])
            weights[batch] = core.kriging_weights(
                among, neighbours.distances[batch], self.parameters, sizes, threads
            )
            del among  # The next batch then reuses this memory, which is still in the cache.
        weights /= self.fading(neighbours.distances)
        return np.split(weights, np.cumsum(sizes)[:-1], axis=1)

    def fading(self, distances: Doubles) -> Doubles:
        """Return the divisor (queries, 1) of each query's weights. It is 1 within the horizon."""
        beyond = np.maximum(distances[:, :1] / self.horizon - 1, 0)
        return 1 + (beyond / CONSTANTS.half_faded) ** 2
