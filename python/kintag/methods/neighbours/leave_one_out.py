"""Leave-one-out search: each training photo's neighbours, without itself and its near-copies."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np

from kintag._core import scoring as core
from kintag.arrays import Doubles, Integers, as_count
from kintag.data.copies import MOST_COPIES, copy_ratio, count_copies, loosened
from kintag.decision.thresholds import higher_is_better, objective_at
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
    """One search for `k` neighbours, on which any smaller k can be evaluated.

    Attributes:
        queries: The rows that were left out.
        neighbours: Their nearest other rows.
        max_k: `k`, or fewer if some query has fewer neighbours than that.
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
        random = np.random.default_rng(0)
        queries = random.choice(len(store), min(len(store), most_queries), replace=False)
        queries.sort()
        self.queries = queries
        self.labels = labels
        self.truth = labels.take(queries)
        self.threads = threads

        found = _nearest_other_rows(store, queries, MOST_COPIES + k, threads)
        self.copy_ratio = copy_ratio(found.distances, bursts=bursts)
        ratio = self.copy_ratio
        if bursts:
            ratio = loosened(ratio, found.distances)
        copies = count_copies(found.distances, ratio, len(store))
        copies = _copies_that_leak_labels(copies, found, self.truth, labels, threads)

        # A query's copies are its nearest rows, so its neighbours begin after them.
        self.max_k = int(min(k, found.k - copies.max()))
        kept = np.arange(len(queries))[:, None], copies[:, None] + np.arange(self.max_k)
        self.neighbours = Neighbours(found.distances[kept], found.rows[kept])

    def t_values(self, transfer: str, k: int) -> SparseRows:
        """Return the queries' t-values from `k` neighbours under one of the paper's functions."""
        nearest = self.neighbours.nearest(k)
        return nearest.t_values(nearest.published_weights(transfer), self.labels, self.threads)

    def sweep(
        self, transfer: str = "r1", objective: str = "word_f1", ks: Iterable[int] | None = None
    ) -> Optimum:
        """Find the best k among `ks` (by default 1 to `max_k`), trying every threshold for each."""
        if ks is None:
            sizes = list(range(1, self.max_k + 1))
        else:
            sizes = sorted(map(self._checked, ks))
        if not sizes:
            raise InputError("ks is empty: give at least one number of neighbours")
        found = self.neighbours
        cuts = core.best_cuts(
            found.rows,
            found.distances,
            self.labels,
            transfer,
            sizes,
            self.truth,
            objective,
            self.threads,
        )
        calls = Calls(overall=len(sizes), real=len(sizes), cleaned=len(sizes))
        optima = [
            Optimum(k, threshold, score, calls)
            for k, (threshold, score) in zip(sizes, cuts, strict=True)
        ]
        return max(optima, key=lambda optimum: higher_is_better(optimum.score, objective))

    def refine(self, transfer: str = "r1", objective: str = "word_f1") -> Optimum:
        """Run `iterative_refinement` from the grid that the paper favours."""
        function = self.function(transfer, objective)

        @lru_cache
        def most_weight(k: int) -> float:
            return float(self.neighbours.nearest(k).published_weights(transfer).sum(axis=1).max())

        least_k, greatest_k = _FIRST_SIZES
        best = iterative_refinement(
            lambda k, t: higher_is_better(function(k, t), objective),
            (min(least_k, self.max_k), greatest_k),
            max_k=self.max_k,
            most_weight=most_weight,
        )
        return best._replace(score=function(best.k, best.threshold))

    def function(
        self, transfer: str = "r1", objective: str = "word_f1"
    ) -> Callable[[int, float], float]:
        """Return the objective as `f(k, t)`, for `iterative_refinement` with a custom grid."""

        @lru_cache(maxsize=8)
        def t_values(k: int) -> SparseRows:
            return self.t_values(transfer, k)

        def objective_for(k: int, t: float) -> float:
            scores = t_values(self._checked(k))
            return float(objective_at(scores, self.truth, objective, [t], threads=1)[0])

        return objective_for

    def surface(
        self,
        ks: Sequence[int],
        ts: Sequence[float],
        transfer: str = "r1",
        objective: str = "word_f1",
    ) -> Doubles:
        """Return the objective at every k and t, of shape (len(ks), len(ts))."""
        rows = []
        for k in ks:
            scores = self.t_values(transfer, self._checked(k))
            rows.append(objective_at(scores, self.truth, objective, ts, threads=self.threads))
        return np.array(rows)

    def _checked(self, k: int) -> int:
        if as_count(k, "k") > self.max_k:
            raise InputError(f"k is {k}, but each row has only {self.max_k} neighbours")
        return int(k)


def _nearest_other_rows(store: VectorStore, queries: Integers, k: int, threads: int) -> Neighbours:
    """Find the `k` nearest rows to each of these stored rows, apart from the row itself."""
    distances, rows = store.search(store.vectors(queries), 1 + k, threads=threads)
    is_other = rows != queries[:, None]
    # Among many identical rows a query may not find itself, and then drops the last.
    is_other[is_other.all(axis=1), -1] = False
    shape = len(queries), -1
    return Neighbours(distances[is_other].reshape(shape), rows[is_other].reshape(shape))


def _copies_that_leak_labels(
    copies: Integers, found: Neighbours, truth: SparseRows, labels: SparseRows, threads: int
) -> Integers:
    """For each query, count the copies to leave out: none, unless they share a word with it."""
    if not copies.any():
        return copies
    is_copy = np.arange(copies.max()) < copies[:, None]
    copy_votes = found.t_values(is_copy.astype(np.float64), labels, threads)
    shared = copy_votes.where(copy_votes.found_in(truth) & (copy_votes.data > 0))
    copies = np.where(shared.lengths() > 0, copies, 0)

    # Where most words live in one tight group each, the groups are the subjects themselves.
    # Leaving them out would leave nothing to tune on, so only identical rows go.
    confined = shared.data + 1 >= labels.column_counts()[shared.indices]
    if confined.sum() > 0.9 * len(truth.indices):
        copies = np.minimum(copies, np.count_nonzero(found.distances == 0, axis=1))
    return copies
