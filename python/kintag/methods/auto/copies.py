"""Passes verdicts on to near-copies, so that a correction holds at once for a whole burst.

For each word, a photo follows the nearest of its copies that was judged for that word.
"""

from typing import NamedTuple

import numpy as np

from kintag.arrays import Doubles, Flags, Floats, Integers
from kintag.data.judgements import Judgements
from kintag.decision.evidence import Copies
from kintag.methods.neighbours.transfer import Neighbours
from kintag.search import VectorStore
from kintag.sparse import SparseRows

MOST_JUDGED_COPIES = 16
"""A photo is compared with this many whole photos, and this many partial ones, to find copies."""

FEWEST_NEIGHBOURS = 5
"""This many neighbours are found even if none votes, so that `audit` can name them."""


class Nearby(NamedTuple):
    """Some photos' nearest judged photos, in any order. Both arrays are (photos, k)."""

    rows: Integers
    distances: Doubles

    def identical(self) -> Integers:
        """For each photo, return a row with an identical vector, or -1."""
        return np.asarray(np.where(self.distances == 0, self.rows, -1).max(axis=1, initial=-1))


def nearest_with_copies(
    store: VectorStore, vectors: Floats, radius: float, threads: int
) -> Neighbours:
    """Return each photo's `FEWEST_NEIGHBOURS` nearest rows, and any further ones within `radius`.

    The distances are padded with infinity. Each neighbour costs an exact distance and most photos
    have no copy, so the full search is run only for those that may have many.
    """
    most = min(len(store), MOST_JUDGED_COPIES)
    fewest = min(len(store), FEWEST_NEIGHBOURS)
    distances = np.full((len(vectors), most), np.inf)
    rows = np.zeros((len(vectors), most), np.int64)
    distances[:, :fewest], rows[:, :fewest] = store.search(vectors, fewest, threads=threads)

    may_have_more = distances[:, fewest - 1] <= radius
    if may_have_more.any():
        found = store.search(vectors[may_have_more], most, threads=threads)
        distances[may_have_more], rows[may_have_more] = found
    return Neighbours(distances, rows)


def copied_verdicts(nearby: Nearby, radius: float, judged: Judgements, in_use: Flags) -> Copies:
    """Return what these photos take from the judged photos within the radius."""
    shape = len(nearby.rows), judged.words
    absences = np.zeros(len(nearby.rows))
    photos, ranks = np.nonzero(nearby.distances < radius)
    if not len(photos):
        return Copies(SparseRows.blank(*shape).with_data(np.empty(0)), absences, in_use)

    # These have an element for each pair of a photo and one of its copies.
    of_copies = judged.take(nearby.rows[photos, ranks])
    distances = nearby.distances[photos, ranks]
    closeness = np.minimum(2 * (1 - distances / radius), 1)  # It is 1 up to half the radius.

    is_whole = of_copies.is_whole
    np.maximum.at(absences, photos[is_whole], closeness[is_whole])
    nearest_whole = np.full(len(nearby.rows), np.inf)
    np.minimum.at(nearest_whole, photos[is_whole], distances[is_whole])

    # These have an element for each wrong or right word of each pair. Wrong words come first, so
    # that of two copies at one distance, the one that says no prevails.
    wrong, right = of_copies.wrong, of_copies.right
    pairs = np.append(wrong.entry_rows(), right.entry_rows())
    words = np.append(wrong.indices, right.indices)
    signs = np.repeat([-1.0, 1.0], [len(wrong.indices), len(right.indices)])

    # A whole copy judges every word that is in use, if only by lacking it, and so hides any
    # farther copy's verdict on such a word.
    counts = ~in_use[words] | (distances[pairs] <= nearest_whole[photos[pairs]])
    nearest_first = np.flatnonzero(counts)[np.argsort(distances[pairs[counts]], kind="stable")]
    pairs = pairs[nearest_first]
    values = signs[nearest_first] * closeness[pairs]
    verdicts = SparseRows.from_entries(photos[pairs], words[nearest_first], shape, values)
    return Copies(verdicts, absences, in_use)


def copy_behind(word: int, nearby: Nearby, judged: Judgements, in_use: Flags) -> tuple[int, float]:
    """Return the row whose verdict on a word the first photo has followed, and its distance."""
    # At one distance, a no prevails over a yes, and a yes over an absence.
    no, yes, absence = range(3)
    candidates = []
    for row, distance in zip(nearby.rows[0].tolist(), nearby.distances[0].tolist(), strict=True):
        if distance == np.inf:
            continue
        if word in judged.wrong.columns_of(row):
            candidates.append((distance, no, row))
        elif word in judged.right.columns_of(row):
            candidates.append((distance, yes, row))
        elif judged.is_whole[row] and in_use[word]:
            candidates.append((distance, absence, row))
    distance, _, row = min(candidates)
    return row, distance
