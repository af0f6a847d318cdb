"""Choosing the number of neighbours k and the threshold t.

`sweep` finds the best pair exactly, and `iterative_refinement` is the paper's grid search.
`LeaveOneOut` searches for neighbours once, and then answers any number of such questions.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from kintag.arrays import as_count, as_matrix, thread_count
from kintag.decision.thresholds import Cut, best_threshold, objective_at
from kintag.methods.neighbours.leave_one_out import MAX_K, LeaveOneOutSearch
from kintag.methods.neighbours.metric_learning import SpaceLayout, balanced_store
from kintag.methods.neighbours.refinement import Calls, Optimum, iterative_refinement
from kintag.sparse import as_labels

__all__ = [
    "Calls",
    "Cut",
    "LeaveOneOut",
    "Optimum",
    "best_threshold",
    "iterative_refinement",
    "objective_at",
    "sweep",
]


class LeaveOneOut(LeaveOneOutSearch):
    """Each row's nearest other rows, for judging the paper's transfer functions.

    A row's copies are left out with it. Past 5,000 rows, a seeded sample serves as the queries.

    Args:
        X: Features, of shape (rows, columns).
        Y: 0/1, of shape (rows, words), dense or sparse.
        metric: A metric's name, or `(metric, columns, weight)` for each space in `X`.
        max_k: The most neighbours that will be asked for.
        bursts: Whether rows are photos, whose looser near-copies should be left out too.
        threads: None for every core.

    Attributes:
        max_k: As given, or fewer in a small collection.

    Examples:
        >>> X = [[0], [1], [3], [10], [11], [13]]
        >>> Y = [[1, 0]] * 3 + [[0, 1]] * 3
        >>> search = kintag.optimize.LeaveOneOut(X, Y)
        >>> search.sweep("r1").score, search.surface(ks=[1], ts=[0.5, 2]).tolist()
        (1.0, [[1.0, 0.0]])
    """

    def __init__(
        self,
        X: ArrayLike,
        Y: Any,
        metric: str | Sequence[SpaceLayout] = "l1",
        *,
        max_k: int = MAX_K,
        bursts: bool = False,
        threads: int | None = None,
    ) -> None:
        X = as_matrix(X)
        labels = as_labels(Y)
        threads = thread_count(threads)
        spaces = metric
        if isinstance(spaces, str):
            spaces = [(spaces, X.shape[1], None)]
        store = balanced_store(X, spaces, labels, threads)
        super().__init__(store, labels, as_count(max_k, "max_k"), bursts=bursts, threads=threads)


def sweep(
    X: ArrayLike,
    Y: Any,
    metric: str = "l1",
    transfer: str = "r1",
    objective: str = "word_f1",
    *,
    ks: Iterable[int] = range(1, MAX_K + 1),
    threads: int | None = None,
) -> Optimum:
    """Find the k and t with the best leave-one-out objective, exactly and with one search.

    Args:
        X: Features, of shape (rows, columns).
        Y: 0/1, of shape (rows, words), dense or sparse.
        metric: The distance between rows.
        transfer: `t1` to `t4` or `r1` to `r4`.
        objective: `word_f1`, `micro_f1`, `balanced` or `det_error`.
        ks: The numbers of neighbours to try. Each is cut to the number of other rows.
        threads: None for every core.

    Examples:
        >>> X = [[0], [1], [3], [10], [11], [13]]
        >>> Y = [[1, 0]] * 3 + [[0, 1]] * 3
        >>> best = kintag.optimize.sweep(X, Y)
        >>> best.k, best.threshold, best.score
        (1, 0.5, 1.0)
    """
    sizes = [as_count(k, "k") for k in ks]
    left_out = LeaveOneOut(X, Y, metric, max_k=max(sizes, default=1), threads=threads)
    return left_out.sweep(transfer, objective, {min(k, left_out.max_k) for k in sizes})
