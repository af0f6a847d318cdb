"""Words that name the year in which their photos were taken, such as `2019` or `Rome 2019`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kintag.arrays import Doubles, Flags, Integers
from kintag.decision.constants import CONSTANTS
from kintag.decision.context.spaces import years_of
from kintag.keywords.spelling import levels
from kintag.sparse import SparseRows

YEAR = re.compile(r"(?<![0-9])(?:19|20)[0-9]{2}(?![0-9])")
"""Matches a year within a word."""

_END_OF_YEARS = 2100  # The first year that `YEAR` does not match.


class YearWords(NamedTuple):
    """What each word has to do with a year.

    Attributes:
        years: The year in the word's name if its photos were taken then, or else 0.
        is_year: Whether the word has such a year and is nothing more, as `Years|2019` is.
        chances: For a word that `is_year`, its chance on a photo of that year. 0 for the others.
    """

    years: Integers
    is_year: Flags
    chances: Doubles


def find_year_words(
    names: Sequence[str],
    is_time: Flags,
    right: SparseRows,
    wrong: SparseRows,
    is_whole: Flags,
    captures: Doubles,
) -> YearWords:
    """Find the words whose name holds the capture year of most of their examples.

    Two kinds of word need no example. A bare year is presumed to be the capture year if it has no
    parent or `is_time`. A word under a year, such as `2019|Paris`, is confined to that year.

    Args:
        is_time: For each word, whether its kind is `Kind.TIME`.
        right: Photos by the words that are right. `wrong` has those that were rejected.
        is_whole: For each photo, whether the words that it lacks are wrong too.
    """
    paths = [levels(name) for name in names]
    named_years = np.array([_year_in(name) for name in names], np.int64)
    is_bare = np.array([bool(YEAR.fullmatch(path[-1])) for path in paths], bool)
    has_no_parent = np.array([len(path) == 1 for path in paths], bool)
    is_under_a_year = np.array([any(map(YEAR.search, path[:-1])) for path in paths], bool)
    is_presumed = is_bare & (is_time | has_no_parent)

    capture_years = years_of(captures)
    is_dated = capture_years > 0

    def count_in_named_year(labels: SparseRows, is_counted: Flags) -> Doubles:
        photos = labels.entry_rows()
        matches = is_counted[photos] & (capture_years[photos] == named_years[labels.indices])
        return np.bincount(labels.indices, matches, len(names)).astype(np.float64)

    dated_examples = np.bincount(right.indices, is_dated[right.entry_rows()], len(names))
    positives = count_in_named_year(right, is_dated)
    is_confirmed = positives >= np.maximum(CONSTANTS.year_agreement * dated_examples, 1)
    is_untested = (dated_examples == 0) & (right.column_counts() < CONSTANTS.fewest_judged)
    years = named_years * (is_confirmed | (is_untested & (is_presumed | is_under_a_year)))
    is_year = is_bare & (years > 0)

    # The chance is the share of the year's judged photos that have the word, smoothed by a prior.
    whole_photos = np.bincount(capture_years[is_whole], minlength=_END_OF_YEARS)[years]
    verdicts = count_in_named_year(right, ~is_whole) + count_in_named_year(wrong, ~is_whole)
    rejections = count_in_named_year(wrong, is_dated)
    # Until the owner is seen to use a listed year, a photo that lacks it is no evidence.
    is_unused = is_presumed & (positives < CONSTANTS.fewest_for_context)
    judged = np.where(is_unused, positives + rejections, whole_photos + verdicts)
    prior = np.where(is_presumed, CONSTANTS.year_chance, 0.5)
    prior_photos = np.where(is_presumed, CONSTANTS.year_chance_photos, 1)
    chances = is_year * (positives + prior * prior_photos) / (judged + prior_photos)
    return YearWords(years, is_year, chances)


def _year_in(name: str) -> int:
    """Return the year that a word names, or 0 if it names none or several."""
    years = set(YEAR.findall(name))
    if len(years) != 1:
        return 0
    return int(years.pop())
