"""TagProp, with metric learning and sigmoids: Guillaumin, Mensink, Verbeek and Schmid (2009)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from kintag.arrays import Doubles, Flags, Floats
from kintag.decision.logistic import fit_logistic, sigmoid
from kintag.methods.baselines.base import NeighbourBaseline
from kintag.methods.neighbours.leave_one_out import LeaveOneOutSearch
from kintag.methods.neighbours.metric_learning import SpaceLayout, balanced_store
from kintag.methods.neighbours.transfer import Neighbours
from kintag.search import VectorStore
from kintag.sparse import SparseRows

# The paper's chance that a neighbour's label is wrong.
EPSILON = 1e-5
# The photos whose likelihood sets the distance. A handful of factors needs no more.
_QUERIES = 1000
_MOST_FACTOR = 100.0
# A word with few examples has no finite best sigmoid without a penalty on its slope and offset.
PENALTY = 0.1


@dataclass(frozen=True, eq=False)
class TagPropScorer(NeighbourBaseline):
    """Neighbours vote by the softmax of their learned distances; each word has its own sigmoid.

    Attributes:
        factors: For each space, what its distance is multiplied by.
        sigmoids: Of shape (2, words): slopes and offsets.
    """

    grid: ClassVar = {"k": (200,)}

    factors: Doubles
    sigmoids: Doubles

    @classmethod
    def fit(
        cls,
        X: Floats,
        spaces: Sequence[SpaceLayout],
        labels: SparseRows,
        threads: int,
        k: int = 200,
    ) -> Self:
        """Maximise the likelihood of each training photo's words, given its neighbours."""
        store = balanced_store(X, spaces, labels, threads)
        search = LeaveOneOutSearch(store, labels, k, bursts=False, threads=threads)
        found, truth = search.neighbours, search.truth
        by_space = store.part_distances(X[search.queries], found.rows, threads=threads)
        sample = np.arange(0, len(truth), -(-len(truth) // _QUERIES))
        sampled = Neighbours(found.distances[sample], found.rows[sample])
        factors = _best_factors(
            store, sampled, by_space[sample], truth.take(sample), labels, threads
        )
        votes = _votes(found, by_space, factors, labels, threads).to_dense()
        return cls(store, labels, found.k, factors, _best_sigmoids(votes, truth.to_dense()))

    def scores(self, vectors: Floats, threads: int) -> Doubles:
        """Of shape (photos, words)."""
        found = Neighbours(*self.store.search(vectors, self.k, threads=threads))
        by_space = self.store.part_distances(vectors, found.rows, threads=threads)
        votes = _votes(found, by_space, self.factors, self.labels, threads).to_dense()
        slopes, offsets = self.sigmoids
        return np.asarray(sigmoid(slopes * votes + offsets) * (self.labels.column_counts() > 0))


def _votes(
    found: Neighbours, by_space: Doubles, factors: Doubles, labels: SparseRows, threads: int
) -> SparseRows:
    distances = np.einsum("qks,s->qk", by_space, factors)
    weights = np.exp(distances.min(axis=1, keepdims=True) - distances)
    return found.t_values(weights / weights.sum(axis=1, keepdims=True), labels, threads)


def _best_factors(
    store: VectorStore,
    found: Neighbours,
    by_space: Doubles,
    truth: SparseRows,
    labels: SparseRows,
    threads: int,
) -> Doubles:
    from scipy.optimize import minimize

    units = np.array([part.weight for part in store.parts])
    units /= found.distances.std(axis=1).mean() or 1.0
    right = _votes(found, by_space, units, labels, threads).found_in(truth)
    # All present words together count as much as all absent ones, as in the paper.
    present = len(truth.indices)
    costs = 1 / np.maximum(np.where(right, present, len(truth) * truth.n_columns - present), 1)

    def loss(scaled: Doubles) -> float:
        votes = _votes(found, by_space, units * scaled, labels, threads).data
        chances = EPSILON + (1 - 2 * EPSILON) * np.where(right, votes, 1 - votes)
        return float(-(costs * np.log(chances)).sum())

    best = minimize(loss, np.ones(len(units)), bounds=[(0, _MOST_FACTOR)] * len(units), tol=1e-6)
    return np.asarray(units * best.x)


def _best_sigmoids(votes: Doubles, truth: Flags) -> Doubles:
    """Each word's slope and offset, as an array of shape (2, words)."""
    odds = (truth.sum() + 1) / ((~truth).sum() + 1)
    costs = np.where(truth, 1.0, odds)
    fitted = fit_logistic(
        truth.T, own=[votes.T], weights=costs.T, deviations=PENALTY**-0.5, tolerance=1e-7
    )
    # Undoing the costs keeps the order of all scores, and makes them chances again.
    return np.array([fitted.own[:, 0], fitted.bias + np.log(odds)], np.float64)
