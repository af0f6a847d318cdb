"""Chooses how to compare plain vectors: as they are, with standardised columns, or by angle."""

from typing import NamedTuple

import numpy as np

from kintag.arrays import Doubles, Floats
from kintag.decision.constants import CONSTANTS
from kintag.methods.neighbours.leave_one_out import LeaveOneOutSearch
from kintag.search import Part, VectorStore
from kintag.sparse import SparseRows

_MOST_ROWS = 3000
_NEIGHBOURS = 24


class ScaledMetric(NamedTuple):
    """A metric, and the factors that the columns are multiplied by first, if any."""

    metric: str
    scales: Floats | None = None


def best_distance(
    X: Floats, metric: str, labels: SparseRows, threads: int, *, may_change_metric: bool
) -> ScaledMetric:
    """Return the distance under which left-out rows get the best votes from their neighbours."""
    best = ScaledMetric(metric)
    if metric not in ("l1", "l2") or len(X) <= _NEIGHBOURS:
        return best
    rows = np.sort(np.random.default_rng(0).choice(len(X), min(len(X), _MOST_ROWS), replace=False))
    sample = X[rows]
    truth = labels.take(rows)

    alternatives = [ScaledMetric(metric, _scales(sample))]
    if may_change_metric:
        alternatives.append(ScaledMetric("cosine"))

    best_errors = _squared_errors(sample, truth, best, threads)
    for alternative in alternatives:
        errors = _squared_errors(sample, truth, alternative, threads)
        gains = best_errors - errors
        if gains.mean() > CONSTANTS.scaling_z * gains.std() / np.sqrt(len(gains)):
            best = alternative
            best_errors = errors
    return best


def _squared_errors(
    vectors: Floats, truth: SparseRows, distance: ScaledMetric, threads: int
) -> Doubles:
    """For each row, return the squared error of its neighbours' votes, less a constant."""
    if distance.scales is not None:
        vectors = vectors * distance.scales
    store = VectorStore.build(vectors, [Part(distance.metric, vectors.shape[1])], threads=threads)
    search = LeaveOneOutSearch(store, truth, _NEIGHBOURS, bursts=False, threads=threads)
    weights = search.neighbours.published_weights("r3")
    votes = search.neighbours.t_values(weights / weights[0].sum(), truth, threads)
    # (vote - label)^2 without its term label^2, which no distance changes.
    squares = votes.data * (votes.data - 2 * votes.found_in(truth))
    return np.bincount(votes.entry_rows(), squares, len(truth)).astype(np.float64)


def _scales(sample: Floats) -> Floats | None:
    """Return one over each column's standard deviation, or None if no column varies."""
    deviations = sample.std(axis=0, dtype=float)
    # A column that is constant in the sample gets the smallest factor, so that it cannot dominate.
    varies = deviations > 1e-6 * np.abs(sample).max(axis=0) + np.finfo(np.float32).tiny
    if not varies.any():
        return None
    return np.asarray(1 / np.where(varies, deviations, deviations.max()), np.float32)
