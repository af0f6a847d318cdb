"""TagProp, with metric learning and sigmoids: Guillaumin, Mensink, Verbeek and Schmid (2009)."""

import math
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
_MOST_QUERIES = 1000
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
        neighbours, truth = search.neighbours, search.truth
        space_distances = store.part_distances(X[search.queries], neighbours.rows, threads=threads)
        sample = np.arange(0, len(truth), math.ceil(len(truth) / _MOST_QUERIES))
        sampled = Neighbours(neighbours.distances[sample], neighbours.rows[sample])
        factors = _best_factors(
            store, sampled, space_distances[sample], truth.take(sample), labels, threads
        )
        votes = _votes(neighbours, space_distances, factors, labels, threads).to_dense()
        return cls(store, labels, neighbours.k, factors, _best_sigmoids(votes, truth.to_dense()))

    def scores(self, vectors: Floats, threads: int) -> Doubles:
        """Of shape (photos, words)."""
        neighbours = Neighbours(*self.store.search(vectors, self.k, threads=threads))
        space_distances = self.store.part_distances(vectors, neighbours.rows, threads=threads)
        votes = _votes(neighbours, space_distances, self.factors, self.labels, threads).to_dense()
        slopes, offsets = self.sigmoids
        return np.asarray(sigmoid(slopes * votes + offsets) * (self.labels.column_counts() > 0))


def _votes(
    neighbours: Neighbours,
    space_distances: Doubles,
    factors: Doubles,
    labels: SparseRows,
    threads: int,
) -> SparseRows:
    """For each word, the softmax weight of the neighbours that have it."""
    distances = np.einsum("qks,s->qk", space_distances, factors)
    weights = np.exp(distances.min(axis=1, keepdims=True) - distances)
    return neighbours.t_values(weights / weights.sum(axis=1, keepdims=True), labels, threads)


def _best_factors(
    store: VectorStore,
    neighbours: Neighbours,
    space_distances: Doubles,
    truth: SparseRows,
    labels: SparseRows,
    threads: int,
) -> Doubles:
    """Each space's factor, by maximum likelihood. The search is over multiples of a start."""
    from scipy.optimize import minimize

    start = np.array([part.weight for part in store.parts])
    start /= neighbours.distances.std(axis=1).mean() or 1.0
    is_true = _votes(neighbours, space_distances, start, labels, threads).found_in(truth)
    # All present words together count as much as all absent ones, as in the paper.
    n_present = len(truth.indices)
    n_absent = len(truth) * truth.n_columns - n_present
    class_weights = 1 / np.maximum(np.where(is_true, n_present, n_absent), 1)

    def loss(multiples: Doubles) -> float:
        votes = _votes(neighbours, space_distances, start * multiples, labels, threads).data
        chances = EPSILON + (1 - 2 * EPSILON) * np.where(is_true, votes, 1 - votes)
        return float(-(class_weights * np.log(chances)).sum())

    best = minimize(loss, np.ones(len(start)), bounds=[(0, _MOST_FACTOR)] * len(start), tol=1e-6)
    return np.asarray(start * best.x)


def _best_sigmoids(votes: Doubles, truth: Flags) -> Doubles:
    """Each word's slope and offset, as an array of shape (2, words)."""
    odds = (truth.sum() + 1) / ((~truth).sum() + 1)
    class_weights = np.where(truth, 1.0, odds)
    fitted = fit_logistic(
        truth.T, own=[votes.T], weights=class_weights.T, deviations=PENALTY**-0.5, tolerance=1e-7
    )
    # Undoing the class weights keeps the order of all scores, and makes them chances again.
    return np.array([fitted.own[:, 0], fitted.bias + np.log(odds)], np.float64)
