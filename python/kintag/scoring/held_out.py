"""Leave-one-out: training photos as queries, each without itself and its copies."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kintag.arrays import Integers
from kintag.errors import InputError
from kintag.scoring.copies import MOST_COPIES, copy_ratio, count_copies, loosened
from kintag.scoring.transfer import Neighbours
from kintag.search import VectorStore
from kintag.sparse import SparseRows

MOST_QUERIES = 5000
"""A larger collection is tuned on a seeded sample of this many queries, against all its rows."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The result of one search, from which any smaller k can be judged.

    Attributes:
        queries: The rows that were held out.
        neighbours: Their nearest other rows.
        truth: Their words.
        labels: The words of every row.
        copy_ratio: The jump in distance that marks a copy beyond doubt.
    """

    queries: Integers
    neighbours: Neighbours
    truth: SparseRows
    labels: SparseRows
    copy_ratio: float

    @classmethod
    def search(
        cls,
        store: VectorStore,
        labels: SparseRows,
        k: int,
        *,
        bursts: bool,
        threads: int,
        most_queries: int = MOST_QUERIES,
    ) -> Self:
        """Find `k` neighbours for each query, or as many as every query has."""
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
        kept = copies[:, None] + np.arange(min(k, rows.shape[1] - copies.max()))
        neighbours = Neighbours(
            *(np.take_along_axis(found, kept, 1) for found in (distances, rows))
        )
        return cls(queries, neighbours, truth, labels, ratio)

    def published_t_values(self, transfer: str, k: int, threads: int) -> SparseRows:
        """The queries' t-values from `k` neighbours under one of the paper's functions."""
        nearest = self.neighbours.nearest(k)
        return nearest.t_values(nearest.published_weights(transfer), self.labels, threads)


def check_trainable(store: VectorStore, labels: SparseRows) -> None:
    """Refuse training data from which no photo can be held out."""
    if len(store) != len(labels):
        raise InputError(f"there are {len(store)} rows of features, but {len(labels)} of labels")
    if len(store) < 2:
        raise InputError(f"training needs at least 2 tagged photos, got {len(store)} sample")
    if not len(labels.indices):
        raise InputError("there are no labels: give at least one photo a keyword")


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
