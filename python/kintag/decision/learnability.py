"""Whether held-out scores predict a word any better than its base rate does.

The measure is Pearson's correlation between a word's held-out scores and its 0/1 labels.
"""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kintag._core import scoring as core
from kintag.arrays import Doubles, Flags, Integers
from kintag.decision.constants import CONSTANTS
from kintag.sparse import SparseRows

# A word on this share of the photos must pass the strictest test.
_COMMON_SHARE = 0.4


class Reason(IntEnum):
    """Why a word is withheld. Model files hold these numbers, and 0 for any other word."""

    NO_CORRELATION = 1
    ONLY_TRIPS = 2
    NO_CONTEXT = 3


EXPLANATIONS = {
    Reason.NO_CORRELATION: "guesses at it were no better than chance",
    Reason.ONLY_TRIPS: "guesses at it were no better than chance on other trips",
    Reason.NO_CONTEXT: "only time or place gives it, and the model keeps neither",
}


def correlation_from_sums(
    sum_on_positives: NDArray[Any],
    total: NDArray[Any],
    sum_of_squares: NDArray[Any],
    positives: Integers,
    photos: int,
) -> Doubles:
    """Return the correlation of scores with 0/1 labels, or 0 where either is constant.

    Args:
        sum_on_positives: The sum of the scores on the photos that have the word.
        total: The sum of the scores on all photos.
        positives: The number of photos that have the word.
    """
    base_rate = positives / max(photos, 1)
    covariation = sum_on_positives - total * base_rate
    score_variation = sum_of_squares - np.square(total, dtype=float) / max(photos, 1)
    variations = score_variation * positives * (1 - base_rate)
    is_constant = variations < 1e-9
    return np.where(is_constant, 0, covariation / np.sqrt(np.where(is_constant, 1, variations)))


def word_correlations(scores: SparseRows, truth: SparseRows) -> Doubles:
    """For each word, the correlation of its scores with the truth. A missing score counts as 0."""

    def sum_by_word(values: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(scores.indices, values, truth.n_columns)

    return correlation_from_sums(
        sum_on_positives=sum_by_word(scores.data * scores.found_in(truth)),
        total=sum_by_word(scores.data),
        sum_of_squares=sum_by_word(scores.data**2),
        positives=truth.column_counts(),
        photos=len(truth),
    )


def is_significant(correlations: Doubles, truth: SparseRows, cases: int) -> Flags:
    """For each word, whether its correlation is more than luck gives on independent `cases`.

    The bar is `z / sqrt(cases)`, within limits. A common word that passes by luck would be given
    to most photos, so `z` grows with the word's share of the photos.
    """
    shares = truth.column_counts() / len(truth)
    z = np.interp(shares, (0, _COMMON_SHARE), (CONSTANTS.rare_word_z, CONSTANTS.common_word_z))
    lowest_bars = shares.clip(0, CONSTANTS.useless_correlation)
    bars = np.clip(z / cases**0.5, lowest_bars, CONSTANTS.useful_correlation)
    return np.asarray(correlations >= bars)


def can_be_judged(truth: SparseRows) -> Flags:
    """For each word, whether enough held-out photos have it."""
    return truth.column_counts() >= CONSTANTS.fewest_judged


def covers_trips(labels: SparseRows, trips: Integers) -> Flags:
    """For each word, whether it is on several whole trips.

    Photos of one trip look alike, so such a word seems learnable unless whole trips are held out.
    """
    n_words = labels.n_columns
    keys = trips[labels.entry_rows()] * n_words + labels.indices
    keys, counts = np.unique(keys, return_counts=True)
    words = keys % n_words
    trip_sizes = np.bincount(trips)[keys // n_words]
    examples = labels.column_counts()
    squared_counts = np.bincount(words, counts**2, n_words)

    # Of the pairs of an example and another photo of its trip, most must both have the word.
    pairs = np.bincount(words, counts * (trip_sizes - 1), n_words)
    is_whole = squared_counts - examples >= CONSTANTS.whole_trip_share * np.maximum(pairs, 1)
    # The effective number of trips is sum(counts) ** 2 / sum(counts ** 2).
    has_several = examples**2 >= CONSTANTS.fewest_trips * squared_counts
    return np.asarray(is_whole & has_several)


def trips_of_words(labels: SparseRows, trips: Integers) -> Integers:
    """For each word, the number of trips that it is on."""
    pairs = np.unique(trips[labels.entry_rows()] * labels.n_columns + labels.indices)
    return np.bincount(pairs % labels.n_columns, minlength=labels.n_columns)


def correlation_on_other_trips(
    queries: Integers, neighbours: Integers, labels: SparseRows, trips: Integers
) -> Doubles:
    """For each word, its correlation if only neighbours from other trips vote, by 1 / (rank + 1).

    Args:
        queries: The rows of the held-out photos.
        neighbours: Of shape (queries, k): the rows of their neighbours, nearest first.
    """
    is_other_trip = trips[neighbours] != trips[queries, None]
    has_voters = is_other_trip.any(axis=1)
    is_other_trip = is_other_trip[has_voters]
    ranks = np.cumsum(is_other_trip, axis=1)
    weights = (is_other_trip & (ranks <= CONSTANTS.other_trip_neighbours)) / (ranks + 1)
    weights /= weights.sum(axis=1, keepdims=True)
    votes = core.t_values(neighbours[has_voters], weights, labels, 1)
    scores = SparseRows.from_lengths(*votes, labels.n_columns)
    return word_correlations(scores, labels.take(queries[has_voters]))
