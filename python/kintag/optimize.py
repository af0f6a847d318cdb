"""Choosing the number of neighbours k and the threshold t.

`sweep` finds the best pair exactly, and `iterative_refinement` is the paper's grid search.
`LeaveOneOut` searches for neighbours once, and then answers any number of such questions.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kintag.arrays import Doubles, as_count, as_matrix, thread_count
from kintag.errors import InputError
from kintag.scoring.held_out import HeldOut
from kintag.scoring.matrices import as_labels
from kintag.scoring.refinement import Calls, Optimum, iterative_refinement
from kintag.scoring.settings import NeighbourSettings
from kintag.scoring.similarity import SpaceLayout, learn_similarity
from kintag.scoring.sweep import SIZES, exact_sweep, objective_function, refine
from kintag.scoring.thresholds import Cut, best_threshold, objective_at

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


class LeaveOneOut:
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
    """

    def __init__(
        self,
        X: ArrayLike,
        Y: Any,
        metric: str | Sequence[SpaceLayout] = "l1",
        *,
        max_k: int = SIZES[-1],
        bursts: bool = False,
        threads: int | None = None,
    ) -> None:
        X, labels, self._threads = as_matrix(X), as_labels(Y), thread_count(threads)
        spaces = [(metric, X.shape[1], None)] if isinstance(metric, str) else metric
        store = learn_similarity(X, spaces, labels, NeighbourSettings(), self._threads).store
        self._held_out = HeldOut.search(
            store, labels, as_count(max_k, "max_k"), bursts=bursts, threads=self._threads
        )
        self.max_k = self._held_out.neighbours.k

    def sweep(
        self, transfer: str = "r1", objective: str = "word_f1", ks: Iterable[int] | None = None
    ) -> Optimum:
        """The best of all thresholds, for the best of `ks` (by default 1 to `max_k`)."""
        sizes = range(1, self.max_k + 1) if ks is None else sorted(map(self._checked, ks))
        if not sizes:
            raise InputError("ks is empty: give at least one number of neighbours")
        return exact_sweep(self._held_out, transfer, sizes, objective, self._threads)

    def refine(self, transfer: str = "r1", objective: str = "word_f1") -> Optimum:
        """The result of `iterative_refinement` with its default grid."""
        return refine(self._held_out, transfer, objective, self._threads)

    def function(
        self, transfer: str = "r1", objective: str = "word_f1"
    ) -> Callable[[int, float], float]:
        """The objective as `f(k, t)`, for `iterative_refinement` with a grid of one's own."""
        function = objective_function(self._held_out, transfer, objective, self._threads)
        return lambda k, t: function(self._checked(k), t)

    def surface(
        self,
        ks: Sequence[int],
        ts: Sequence[float],
        transfer: str = "r1",
        objective: str = "word_f1",
    ) -> Doubles:
        """The objective at every k and t, of shape (len(ks), len(ts))."""
        held_out, threads = self._held_out, self._threads
        t_values = (held_out.published_t_values(transfer, self._checked(k), threads) for k in ks)
        return np.array(
            [
                objective_at(each, held_out.truth, objective, ts, threads=threads)
                for each in t_values
            ]
        )

    def _checked(self, k: int) -> int:
        if as_count(k, "k") > self.max_k:
            raise InputError(f"k is {k}, but each row has only {self.max_k} neighbours")
        return int(k)


def sweep(
    X: ArrayLike,
    Y: Any,
    metric: str = "l1",
    transfer: str = "r1",
    objective: str = "word_f1",
    *,
    ks: Iterable[int] = SIZES,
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
    """
    sizes = [as_count(k, "k") for k in ks]
    left_out = LeaveOneOut(X, Y, metric, max_k=max(sizes, default=1), threads=threads)
    return left_out.sweep(transfer, objective, {min(k, left_out.max_k) for k in sizes})
