"""Completing a partly tagged photo: neighbours that lack its words count as farther away."""

import numpy as np

from kintag.errors import InputError
from kintag.scoring.transfer import Neighbours
from kintag.sparse import SparseRows

WIDEST = 192
"""How many neighbours to look through for those that have the known words."""

# What lacking every known word adds, as a share of the distance to the farthest of those.
_PENALTY = 0.12


def preferring_known(
    found: Neighbours, known: SparseRows, labels: SparseRows, k: int
) -> Neighbours:
    """The `k` of `found` that are nearest once lacking `known` (queries, words) is penalised."""
    if len(known) != len(found.rows):
        raise InputError(f"expected known words for {len(found.rows)} photos, got {len(known)}")
    carried = labels.take(found.rows.ravel())
    by_query = SparseRows(
        carried.indptr[:: found.k], carried.indices, carried.data, carried.n_columns
    )
    width = max(known.n_columns, labels.n_columns)
    is_known = np.isin(
        by_query.entry_rows() * width + by_query.indices, known.entry_rows() * width + known.indices
    )
    shared = carried.where(is_known).lengths().reshape(found.rows.shape)
    # Measured from the neighbour that shares most, so that a word which none has changes nothing.
    lacking = (shared.max(axis=1, keepdims=True) - shared) / np.maximum(known.lengths(), 1)[:, None]
    penalties = _PENALTY * found.distances[:, -1:] * lacking
    distances = found.distances + penalties
    best = np.arange(len(known))[:, None], np.argsort(distances, axis=1, kind="stable")[:, :k]
    return Neighbours(distances[best], found.rows[best], penalties[best])
