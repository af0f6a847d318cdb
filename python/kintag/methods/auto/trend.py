"""Kriging around a trend.

A word's score is what is expected of the photo, plus the weighted amounts by which its neighbours'
labels differ from what was expected of them. That is the plain t-value plus each trend's *share*:
its value at the photo, less its weighted values at the neighbours. So a share all but vanishes on
a photo that is tagged, and is whole far from any.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kintag._core import scoring as core
from kintag.arrays import Doubles, Flags, Floats, Integers
from kintag.decision.evidence import ALL_PHOTOS, TEXT, Evidence, Votes
from kintag.decision.thresholds import strongest
from kintag.methods.auto.names import Names
from kintag.methods.auto.ridge import Ridge
from kintag.methods.neighbours.transfer import Kernel, Neighbours
from kintag.search import VectorStore
from kintag.sparse import SparseRows, as_scores

# The part of their weight that neighbours give up to a regression, or to names with or without one.
# A copy of the photo gives up nothing, so that a correction holds at once.
_GIVEN_TO_RIDGE, _GIVEN_TO_NAMES, _COPY_REACH = 0.3, 0.2, 0.5

# A trend scores every word. Past this many for a photo, the rest are as good as ruled out.
_MOST_SCORED = 256
_VALUES_AT_ONCE = 1 << 23


@dataclass(frozen=True, eq=False)
class Trend:
    """Stored photos, with what is expected of them. It has names, a regression or both."""

    store: VectorStore
    labels: SparseRows
    kernel: Kernel
    names: Names | None
    ridge: Ridge | None

    def evidence(
        self,
        vectors: Floats,
        found: Neighbours,
        weights: Doubles,
        threads: int,
        own_rows: Integers | None = None,
    ) -> Evidence:
        """Score photos from their neighbours' kriging weights. Held-out ones have `own_rows`."""
        if found.k:
            apart = np.minimum(found.distances[:, :1] / (_COPY_REACH * self.kernel.reach), 1)
            belief = self.names.belief if self.names else 0
            given = belief * _GIVEN_TO_NAMES + (1 - belief) * _GIVEN_TO_RIDGE * bool(self.ridge)
            weights = weights * (1 - given * apart)
        scores, shares = [], []
        for run in self._runs(len(vectors), found.k):
            near = Neighbours(found.distances[run], found.rows[run])
            own = None if own_rows is None else own_rows[run]
            share = self._shares(vectors[run], near, weights[run], own, threads)
            t_values = near.k and near.t_values(weights[run], self.labels, threads).to_dense()
            kept = strongest(as_scores(sum(share.values(), t_values)), _MOST_SCORED)
            if own is not None:
                kept = kept.where(~self._only_example(kept, own))
            scores.append(kept)
            shares.append({name: it[kept.entry_rows(), kept.indices] for name, it in share.items()})
        whole = SparseRows.stack(scores)
        by_name = {n: whole.with_data(np.concatenate([it[n] for it in shares])) for n in shares[0]}
        return Evidence(whole, Votes(found.rows, found.distances, weights), shares=by_name)

    def _runs(self, photos: int, k: int) -> Iterator[slice]:
        """Few enough photos that their neighbours' vectors and trends fit in the budget."""
        rows = _VALUES_AT_ONCE // max(self.labels.n_columns, self.store.columns)
        step = max(1, rows // (4 if len(self.store) <= rows else k))
        return (slice(start, start + step) for start in range(0, photos, step))

    def _shares(
        self,
        vectors: Floats,
        near: Neighbours,
        weights: Doubles,
        own: Integers | None,
        threads: int,
    ) -> dict[str, Doubles]:
        rows, places = np.unique(near.rows, return_inverse=True)
        stored, shares = self.store.vectors(rows), {}

        def among_neighbours(table: Floats) -> Floats | int:
            at = places.reshape(near.rows.shape)
            return near.k and core.weighted_rows(table, at, np.ascontiguousarray(weights), threads)

        if names := self.names:
            if own is None:
                expected, trust = names.expected(vectors, threads), names.trust
            else:
                expected, trust = names.held_out(vectors, own, self.labels, threads)
            shares[TEXT] = trust * (expected - among_neighbours(names.expected(stored, threads)))
        if ridge := self.ridge:
            # Being linear, its share is its value at what the neighbours leave of the row.
            left = ridge.offsets(vectors) - among_neighbours(ridge.offsets(stored))
            share = core.products(left, ridge.slopes, threads)
            fading = self.kernel.fading(near.distances)
            shares[ALL_PHOTOS] = (
                share + (1 - weights.sum(axis=1, keepdims=True)) * ridge.rates
            ) / fading
        return shares

    def _only_example(self, scores: SparseRows, rows: Integers) -> Flags:
        """The entries of words that the model would not have without that very photo."""
        lone = self.labels.column_counts() == 1
        lone &= ~self.names.listed if self.names else True
        own = self.labels.take(rows)
        return scores.found_in(own.where(lone[own.indices]))
