"""Passing verdicts on to near-copies, so that a correction holds at once for a whole burst.

For each word, a photo follows the nearest of its judged copies that says anything of that word.
"""

from typing import NamedTuple

import numpy as np

from kintag.arrays import Doubles, Flags, Integers
from kintag.data.judgements import Judgements
from kintag.decision.evidence import Copies
from kintag.sparse import SparseRows

MOST_JUDGED_COPIES = 16
"""Of a photo's judged copies, this many of the whole ones and of the partial ones are heard."""


class Nearby(NamedTuple):
    """Some photos' nearest judged photos, in any order. Both arrays are (photos, k)."""

    rows: Integers
    distances: Doubles

    def identical(self) -> Integers:
        """For each photo, a row that has its very vector, or -1."""
        return np.asarray(np.where(self.distances == 0, self.rows, -1).max(axis=1, initial=-1))


def copied_verdicts(nearby: Nearby, radius: float, judged: Judgements, in_use: Flags) -> Copies:
    """What these photos take from the judged photos within the radius."""
    shape = len(nearby.rows), judged.words
    absences = np.zeros(len(nearby.rows))
    photos, places = np.nonzero(nearby.distances < radius)
    if not len(photos):
        return Copies(SparseRows.blank(*shape).with_data(np.empty(0)), absences, in_use)

    said, distances = judged.take(nearby.rows[photos, places]), nearby.distances[photos, places]
    closeness = np.minimum(2 * (1 - distances / radius), 1)
    np.maximum.at(absences, photos[said.is_whole], closeness[said.is_whole])
    nearest_whole = np.full(len(nearby.rows), np.inf)
    np.minimum.at(nearest_whole, photos[said.is_whole], distances[said.is_whole])

    # Noes come first, so that of two copies at one distance, the one that says no prevails.
    copies = np.append(said.wrong.entry_rows(), said.right.entry_rows())
    words = np.append(said.wrong.indices, said.right.indices)
    signs = np.repeat([-1.0, 1.0], [len(said.wrong.indices), len(said.right.indices)])
    # A whole photo speaks of every word that is in use, if only by lacking it.
    is_heard = ~in_use[words] | (distances[copies] <= nearest_whole[photos[copies]])
    order = np.flatnonzero(is_heard)[np.argsort(distances[copies[is_heard]], kind="stable")]
    copies, words, signs = copies[order], words[order], signs[order]
    verdicts = SparseRows.from_entries(photos[copies], words, shape, signs * closeness[copies])
    return Copies(verdicts, absences, in_use)


def copy_behind(word: int, nearby: Nearby, judged: Judgements, in_use: Flags) -> tuple[int, float]:
    """The row whose verdict on a word the first photo has followed, and its distance."""
    speakers = []
    for row, distance in zip(nearby.rows[0].tolist(), nearby.distances[0].tolist(), strict=True):
        if distance == np.inf:
            continue
        if word in judged.wrong.columns_of(row):
            speakers.append((distance, 0, row))
        elif word in judged.right.columns_of(row):
            speakers.append((distance, 1, row))
        elif judged.is_whole[row] and in_use[word]:
            speakers.append((distance, 2, row))
    distance, _, row = min(speakers)
    return row, distance
