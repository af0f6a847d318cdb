"""Leave-one-out: training photos as queries, each without itself and its copies."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np

from kintag._core import scoring as core
from kintag.arrays import Doubles, Integers, as_count
from kintag.data.copies import MOST_COPIES, copy_ratio, count_copies, loosened
from kintag.decision.thresholds import merit, objective_at
from kintag.errors import InputError
from kintag.methods.neighbours.refinement import Calls, Optimum, iterative_refinement
from kintag.methods.neighbours.transfer import Neighbours
from kintag.search import VectorStore
from kintag.sparse import SparseRows

MOST_QUERIES = 5000
"""A larger collection is tuned on a seeded sample of this many queries, against all its rows."""

MAX_K = 50
"""The most neighbours that are tried with a published function, unless more are asked for."""

# The least and greatest k that the paper starts refinement from.
_FIRST_SIZES = (5, 23)


class LeaveOneOutSearch:
    """One search for `k` neighbours, from which any smaller k can be judged.

    Attributes:
        queries: The rows that were left out.
        neighbours: Their nearest other rows.
        max_k: `k`, or as many as every query has.
        truth: The queries' words.
        labels: The words of every row.
        copy_ratio: The jump in distance that marks a copy beyond doubt.
    """

    def __init__(
        self,
        store: VectorStore,
        labels: SparseRows,
        k: int,
        *,
        bursts: bool,
        threads: int,
        most_queries: int = MOST_QUERIES,
    ) -> None:
        queries = np.random.default_rng(0).choice(
            len(store), min(len(store), most_queries), replace=False
        )
        queries.sort()
        distances, rows = store.search(store.vectors(queries), 1 + MOST_COPIES + k, threads=threads)
        others = rows != queries[:, None]
        # Among many identical rows a query may not find itself, and then drops the last.
        others[others.all(axis=1), -1] = False
        distances, rows = (found[others].reshape(len(queries), -1) for found in (distances, rows))

        ratio, truth = copy_ratio(distances, bursts=bursts), labels.take(queries)
        copies = count_copies(
            distances, loosened(ratio, distances) if bursts else ratio, len(store)
        )
        copies = _giving_away(copies, Neighbours(distances, rows), truth, labels, threads)
        self.max_k = int(min(k, rows.shape[1] - copies.max()))
        kept = np.arange(len(queries))[:, None], copies[:, None] + np.arange(self.max_k)
        self.queries, self.neighbours = queries, Neighbours(distances[kept], rows[kept])
        self.truth, self.labels, self.copy_ratio, self.threads = truth, labels, ratio, threads

    def t_values(self, transfer: str, k: int) -> SparseRows:
        """The queries' t-values from `k` neighbours under one of the paper's functions."""
        nearest = self.neighbours.nearest(k)
        return nearest.t_values(nearest.published_weights(transfer), self.labels, self.threads)

    def sweep(
        self, transfer: str = "r1", objective: str = "word_f1", ks: Iterable[int] | None = None
    ) -> Optimum:
        """The best of all thresholds, for the best of `ks` (by default 1 to `max_k`)."""
        sizes = range(1, self.max_k + 1) if ks is None else sorted(map(self._checked, ks))
        if not sizes:
            raise InputError("ks is empty: give at least one number of neighbours")
        rows, distances = self.neighbours.rows, self.neighbours.distances
        cuts = core.best_cuts(
            rows, distances, self.labels, transfer, sizes, self.truth, objective, self.threads
        )
        k, cut = max(zip(sizes, cuts, strict=True), key=lambda each: merit(each[1][1], objective))
        return Optimum(k, *cut, Calls(len(sizes), len(sizes), len(sizes)))

    def refine(self, transfer: str = "r1", objective: str = "word_f1") -> Optimum:
        """The result of `iterative_refinement`, from the grid that the paper favours."""
        function = self.function(transfer, objective)

        @lru_cache
        def most_weight(k: int) -> float:
            return float(self.neighbours.nearest(k).published_weights(transfer).sum(axis=1).max())

        best = iterative_refinement(
            lambda k, t: merit(function(k, t), objective),
            (min(_FIRST_SIZES[0], self.max_k), _FIRST_SIZES[1]),
            max_k=self.max_k,
            most_weight=most_weight,
        )
        return best._replace(score=function(best.k, best.threshold))

    def function(
        self, transfer: str = "r1", objective: str = "word_f1"
    ) -> Callable[[int, float], float]:
        """The objective as `f(k, t)`, for `iterative_refinement` with a grid of one's own."""
        t_values = lru_cache(maxsize=8)(lambda k: self.t_values(transfer, k))
        return lambda k, t: float(
            objective_at(t_values(self._checked(k)), self.truth, objective, [t], threads=1)[0]
        )

    def surface(
        self,
        ks: Sequence[int],
        ts: Sequence[float],
        transfer: str = "r1",
        objective: str = "word_f1",
    ) -> Doubles:
        """The objective at every k and t, of shape (len(ks), len(ts))."""
        scores = (self.t_values(transfer, self._checked(k)) for k in ks)
        return np.array(
            [objective_at(each, self.truth, objective, ts, threads=self.threads) for each in scores]
        )

    def _checked(self, k: int) -> int:
        if as_count(k, "k") > self.max_k:
            raise InputError(f"k is {k}, but each row has only {self.max_k} neighbours")
        return int(k)


def _giving_away(
    copies: Integers, found: Neighbours, truth: SparseRows, labels: SparseRows, threads: int
) -> Integers:
    """The counts of copies to leave out: those that would give the query's words away."""
    if not copies.any():
        return copies
    is_copy = np.arange(copies.max()) < copies[:, None]
    carried = found.t_values(is_copy.astype(np.float64), labels, threads)
    shared = carried.where(carried.found_in(truth) & (carried.data > 0))
    copies = np.where(shared.lengths() > 0, copies, 0)

    # Where most words live in one tight group each, the groups are the subjects themselves.
    # Leaving them out would leave nothing to tune on, so only identical rows go.
    confined = shared.data + 1 >= labels.column_counts()[shared.indices]
    if confined.sum() > 0.9 * len(truth.indices):
        copies = np.minimum(copies, np.count_nonzero(found.distances == 0, axis=1))
    return copies
