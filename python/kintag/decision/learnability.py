"""Whether held-out scores tell a word any better than its base rate does."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kintag._core import scoring as core
from kintag.arrays import Doubles, Flags, Integers
from kintag.decision.constants import CONSTANTS
from kintag.sparse import SparseRows


class Reason(IntEnum):
    """Why a word is withheld. Model files hold these numbers, and 0 for any other word."""

    NO_CORRELATION = 1
    ONLY_TRIPS = 2
    NO_CONTEXT = 3


EXPLANATIONS = {
    Reason.NO_CORRELATION: "guesses at it were no better than chance",
    Reason.ONLY_TRIPS: "guesses at it were no better than chance on other trips",
    Reason.NO_CONTEXT: "only time or place tells it, and the model keeps neither",
}


def correlation_from_sums(
    on_true: NDArray[Any], total: NDArray[Any], squares: NDArray[Any], true: Integers, photos: int
) -> Doubles:
    """Of scores with 0/1 labels, from their sum where true, sum, and sum of squares. 0 if flat."""
    share = true / max(photos, 1)
    spread = (squares - np.square(total, dtype=float) / max(photos, 1)) * true * (1 - share)
    flat = spread < 1e-9
    return np.where(flat, 0, (on_true - total * share) / np.sqrt(np.where(flat, 1, spread)))


def word_correlations(scores: SparseRows, truth: SparseRows) -> Doubles:
    """For each word, the correlation of its scores with the truth. No entry counts as 0."""
    parts = scores.data * scores.found_in(truth), scores.data, scores.data**2
    on_true, total, squares = (np.bincount(scores.indices, it, truth.n_columns) for it in parts)
    return correlation_from_sums(on_true, total, squares, truth.column_counts(), len(truth))


def is_significant(skills: Doubles, truth: SparseRows, cases: int) -> Flags:
    """Whether each skill is more than luck would give on this many independent cases.

    A common word that passes by luck lands on most photos, so it must pass more surely.
    """
    shares = truth.column_counts() / len(truth)
    errors = np.interp(shares, (0, 0.4), (CONSTANTS.rare_word_z, CONSTANTS.common_word_z))
    return np.asarray(
        skills
        >= np.clip(
            errors / cases**0.5,
            shares.clip(0, CONSTANTS.useless_correlation),
            CONSTANTS.useful_correlation,
        )
    )


def can_be_judged(truth: SparseRows) -> Flags:
    """For each word, whether enough held-out photos have it."""
    return truth.column_counts() >= CONSTANTS.fewest_judged


def covers_trips(labels: SparseRows, trips: Integers) -> Flags:
    """For each word, whether it is on several whole trips, whose looks could pass for skill."""
    words = labels.n_columns
    keys = trips[labels.entry_rows()] * words + labels.indices
    keys, counts = np.unique(keys, return_counts=True)
    word, sizes = keys % words, np.bincount(trips)[keys // words]
    true, squares = labels.column_counts(), np.bincount(word, counts**2, words)
    companions = np.bincount(word, counts * (sizes - 1), words)
    is_whole = squares - true >= CONSTANTS.whole_trip_share * np.maximum(companions, 1)
    return np.asarray(is_whole & (true**2 >= CONSTANTS.fewest_trips * squares))


def trips_of_words(labels: SparseRows, trips: Integers) -> Integers:
    """For each word, the number of trips that it is on."""
    pairs = np.unique(trips[labels.entry_rows()] * labels.n_columns + labels.indices)
    return np.bincount(pairs % labels.n_columns, minlength=labels.n_columns)


def correlation_on_other_trips(
    queries: Integers, neighbours: Integers, labels: SparseRows, trips: Integers
) -> Doubles:
    """Each word's skill if only the `neighbours` from other trips vote, by their rank."""
    is_foreign = trips[neighbours] != trips[queries, None]
    judged = is_foreign.any(axis=1)
    ranks = np.cumsum(is_foreign[judged], axis=1)
    weights = (is_foreign[judged] & (ranks <= CONSTANTS.other_trip_neighbours)) / (ranks + 1)
    weights /= weights.sum(axis=1, keepdims=True)
    votes = core.t_values(neighbours[judged], weights, labels, 1)
    return word_correlations(
        SparseRows.from_lengths(*votes, labels.n_columns), labels.take(queries[judged])
    )
