"""Neighbours to weights, and weights to t-values."""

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


# A copy of the photo that is being completed is moved this many times beyond the last neighbour.
_OUT_OF_SIGHT = 20.0


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Each query's nearest stored rows. Every array has the shape (queries, k).

    Attributes:
        distances: Ascending.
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
        """Only the first `k` of each query."""
        return Neighbours(self.distances[:, :k].copy(), self.rows[:, :k].copy())

    def preferring(self, known: SparseRows, labels: SparseRows, k: int) -> "Neighbours":
        """The `k` that are nearest once lacking `known` (queries, words) is penalised."""
        carried = labels.take(self.rows.ravel())
        query, width = carried.entry_rows() // self.k, labels.n_columns
        is_known = np.isin(
            query * width + carried.indices, known.entry_rows() * width + known.indices
        )
        shared = carried.where(is_known).lengths().reshape(self.rows.shape)
        # The photo's own row, or a copy's, would take all the weight and add no word.
        adds_nothing = (shared > 0) & (shared == carried.lengths().reshape(shared.shape))
        copies = count_copies(self.distances, CONSTANTS.own_copy_ratio, len(labels))
        spent = adds_nothing & (np.arange(self.k) < copies[:, None])
        # From the neighbour that shares most, so that a word which none has changes nothing.
        lacking = np.where(spent, 0, shared).max(axis=1, keepdims=True) - shared
        lacking = lacking / np.maximum(known.lengths(), 1)[:, None]
        penalties = self.distances[:, -1:] * np.where(
            spent, _OUT_OF_SIGHT, CONSTANTS.unknown_word_penalty * lacking
        )
        distances = self.distances + penalties
        best = np.arange(len(known))[:, None], np.argsort(distances, axis=1, kind="stable")[:, :k]
        return Neighbours(distances[best], self.rows[best], penalties[best])

    def published_weights(self, transfer: str) -> Doubles:
        """Their weights under one of the paper's transfer functions."""
        return core.published_weights(transfer, self.distances)

    def t_values(self, weights: Doubles, labels: SparseRows, threads: int) -> SparseRows:
        """For each word that the first `weights.shape[1]` neighbours carry, their total weight."""
        rows = np.ascontiguousarray(self.rows[:, : weights.shape[1]])
        sums = core.t_values(rows, np.ascontiguousarray(weights), labels, threads)
        return SparseRows.from_lengths(*sums, labels.n_columns)


class Kernel(NamedTuple):
    """Kriging's model of the labels.

    Photos at distance d agree by exp(-rate (d / reach) ^ power), and `nugget` is the noise.
    A photo with no neighbour within `horizon` is unlike anything known, and its weights fade.
    """

    reach: float
    rate: float
    power: float
    nugget: float
    horizon: float

    def weights(
        self, store: VectorStore, neighbours: Neighbours, sizes: Sequence[int], threads: int
    ) -> list[Doubles]:
        """For each size, the weights (queries, size) of that many nearest neighbours."""
        weights = np.empty((len(neighbours.rows), sum(sizes)))
        step = threads * max(1, _PAIRS_PER_THREAD // neighbours.k**2)
        for start in range(0, len(weights), step):
            batch = slice(start, start + step)
            among = store.pairwise_distances(neighbours.rows[batch], threads=threads)
            if neighbours.penalties is not None:
                penalties = neighbours.penalties[batch].astype(np.float32)
                among += np.abs(penalties[:, :, None] - penalties[:, None, :])
            weights[batch] = core.kriging_weights(
                among, neighbours.distances[batch], self[:4], sizes, threads
            )
            del among  # So that the next takes its memory, which is mapped and in the cache.
        weights /= self.fading(neighbours.distances)
        return np.split(weights, np.cumsum(sizes)[:-1], axis=1)

    def fading(self, distances: Doubles) -> Doubles:
        """What each query's weights are divided by, of shape (queries, 1)."""
        beyond = np.maximum(distances[:, :1] / self.horizon - 1, 0)
        return 1 + (beyond / CONSTANTS.half_faded) ** 2
