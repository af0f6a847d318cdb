"""Finding the best threshold on scores. Every method uses this sweep."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from kintag._core import scoring as core
from kintag.arrays import Doubles, thread_count
from kintag.sparse import SparseRows, as_labels, as_scores

OBJECTIVES = ("word_f1", "micro_f1", "balanced", "det_error")


class Cut(NamedTuple):
    """A threshold, and the objective when the scores above it are kept."""

    threshold: float
    score: float


def best_threshold(scores: Any, labels: Any, objective: str = "word_f1") -> Cut:
    """Find the best of all thresholds, exactly.

    Args:
        scores: Of shape (photos, words). A word with no entry in a sparse matrix is never kept.
        labels: The true words: 0/1, of the same shape.
        objective: `word_f1`, `micro_f1` or `balanced` to maximise, or `det_error` to minimise.

    Examples:
        >>> kintag.optimize.best_threshold([[3, 1], [0, 2]], [[1, 0], [0, 1]], "micro_f1")
        Cut(threshold=1.5, score=1.0)
    """
    scored = as_scores(scores)
    return Cut(*core.best_cut(scored, scored.data, as_labels(labels, "labels"), objective))


def objective_at(
    scores: Any,
    labels: Any,
    objective: str,
    thresholds: Iterable[float],
    *,
    threads: int | None = None,
) -> Doubles:
    """The objective at each threshold. The other arguments are those of `best_threshold`.

    Examples:
        >>> kintag.optimize.objective_at([[3, 1], [0, 2]], [[1, 0], [0, 1]], "micro_f1", [0.5, 1.5])
        array([0.8, 1. ])
    """
    scored = as_scores(scores)
    truth = as_labels(labels, "labels")
    cuts = [float(threshold) for threshold in thresholds]
    return np.array(
        core.scores_at(scored, scored.data, truth, objective, cuts, thread_count(threads))
    )


def strongest(scores: SparseRows, count: int) -> SparseRows:
    """Keep only each photo's `count` highest scores. Of equal ones, the earlier word stays."""
    return scores.where(core.strongest(scores, scores.data, min(count, scores.n_columns)))


def higher_is_better(score: float, objective: str) -> float:
    """Return an objective's score, negated if the objective is a loss."""
    if objective == "det_error":
        return -score
    return score
