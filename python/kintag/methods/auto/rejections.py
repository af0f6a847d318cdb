"""Photos of which nothing is known but that some words are wrong.

They take no part in scoring other words. For their own words, kriging treats them as examples
whose label is 0 where the model would have scored more, and spreads that difference.
"""

import numpy as np

from kintag.arrays import Doubles
from kintag.decision.evidence import Evidence, Objections
from kintag.methods.neighbours.transfer import Neighbours
from kintag.sparse import SparseRows


def tagged_among(found: Neighbours, rejected: SparseRows, k: int) -> Neighbours:
    """Each query's first `k` neighbours that are tagged, of which it must have that many."""
    is_tagged = rejected.indptr[found.rows + 1] == rejected.indptr[found.rows]
    kept = is_tagged & (np.cumsum(is_tagged, axis=1) <= k)
    return Neighbours(*(it[kept].reshape(len(it), k) for it in (found.distances, found.rows)))


def objected(
    evidence: Evidence, found: Neighbours, weights: Doubles, rejected: SparseRows
) -> Evidence:
    """Less each rejected word's score on a neighbour, times that neighbour's weight."""
    heard = rejected.take(found.rows.ravel())
    places, scores = heard.entry_rows(), evidence.scores
    amounts = -np.maximum(weights.ravel()[places], 0) * heard.data
    photos, width = places // found.k, scores.n_columns
    entries, wanted = scores.entry_rows() * width + scores.indices, photos * width + heard.indices
    counts = np.isin(wanted, entries) & (amounts < 0)
    losses = np.bincount(np.searchsorted(entries, wanted[counts]), amounts[counts], len(entries))
    rows, distances = found.rows.ravel()[places], found.distances.ravel()[places]
    objections = (it[counts] for it in (photos, heard.indices, rows, distances, amounts))
    return evidence._replace(
        scores=scores.with_data(scores.data + losses), objections=Objections(*objections)
    )
