"""How to compare plain vectors: as they are, with their columns on one scale, or by angle."""

import numpy as np

from kintag.arrays import Doubles, Floats
from kintag.decision.constants import CONSTANTS
from kintag.methods.neighbours.leave_one_out import LeaveOneOutSearch
from kintag.search import Part, VectorStore
from kintag.sparse import SparseRows

_MOST_ROWS, _NEIGHBOURS = 3000, 24


def best_distance(
    X: Floats, metric: str, labels: SparseRows, threads: int, *, may_change_metric: bool
) -> tuple[str, Floats | None]:
    """The metric, and any factors for the columns, under which left-out rows get the best votes."""
    if metric not in ("l1", "l2") or len(X) <= _NEIGHBOURS:
        return metric, None
    rows = np.sort(np.random.default_rng(0).choice(len(X), min(len(X), _MOST_ROWS), replace=False))
    sample, truth = X[rows], labels.take(rows)

    def errors(metric: str, scales: Floats | None) -> Doubles:
        vectors = sample if scales is None else sample * scales
        store = VectorStore.build(vectors, [Part(metric, X.shape[1])], threads=threads)
        search = LeaveOneOutSearch(store, truth, _NEIGHBOURS, bursts=False, threads=threads)
        weights = search.neighbours.published_weights("r3")
        votes = search.neighbours.t_values(weights / weights[0].sum(), truth, threads)
        # Less the number of true words, which is the same either way.
        squares = votes.data * (votes.data - 2 * votes.found_in(truth))
        return np.bincount(votes.entry_rows(), squares, len(truth)).astype(np.float64)

    best: tuple[str, Floats | None] = metric, None
    least = errors(*best)
    for rival in [(metric, _scales(sample))] + [("cosine", None)] * may_change_metric:
        gains = least - (own := errors(*rival))
        if gains.mean() > CONSTANTS.scaling_z * gains.std() / np.sqrt(len(gains)):
            best, least = rival, own
    return best


def _scales(sample: Floats) -> Floats | None:
    """One over each column's deviation."""
    deviations = sample.std(axis=0, dtype=float)
    # A column that the sample shows as constant keeps the place that it has among the others.
    varies = deviations > 1e-6 * np.abs(sample).max(axis=0) + np.finfo(np.float32).tiny
    if not varies.any():
        return None
    return np.asarray(1 / np.where(varies, deviations, deviations.max()), np.float32)
