"""The spaces in which two captures can be near: place, season and time.

Captures are of shape (photos, 3): the hour since 1970, the latitude and the longitude, or NaN.
A date that names only a month or a year is the middle of that period plus half an hour, so an hour
that is not a whole number gives a year and nothing finer. Compare times through `exact_hours`.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kintag._core import scoring as core
from kintag.arrays import Doubles, Integers
from kintag.sparse import SparseRows

NO_GROUP = -1
"""The group of a point that may be matched with any other."""

_EARTH_RADIUS = 6371.0
_DAYS_IN_A_YEAR = 365.2425
_CELLS_IN_A_DEGREE = 10  # A cell is 11 km high.


def coarse(captures: Doubles) -> Doubles:
    """Move each position to the middle of its grid cell, which is as wide as it is high."""
    north = np.round(captures[:, 1] * _CELLS_IN_A_DEGREE) / _CELLS_IN_A_DEGREE
    cells_on_parallel = np.floor(360 * _CELLS_IN_A_DEGREE * np.cos(np.radians(north)))
    width = 360 / np.maximum(cells_on_parallel, 1)
    east = (np.floor((captures[:, 2] + 180) % 360 / width) + 0.5) * width - 180
    return np.column_stack([captures[:, 0], north, east])


def exact_hours(captures: Doubles) -> Doubles:
    """Return the hour of each capture, or NaN if its date does not name a day.

    Two scans that are both dated `1975` were not taken at the same moment.
    """
    hours = captures[:, 0]
    return np.where(hours == np.floor(hours), hours, np.nan)


def years_of(captures: Doubles) -> Integers:
    """Return the year of each capture, or 0 if it has no date."""
    hours = np.nan_to_num(captures[:, 0]).astype(np.int64).astype("datetime64[h]")
    years = 1970 + hours.astype("datetime64[Y]").astype(np.int64)
    return np.where(np.isnan(captures[:, 0]), 0, years)


def on_the_globe(captures: Doubles) -> Doubles:
    """Return each position as Cartesian coordinates, in km from the centre of the Earth."""
    north, east = np.radians(captures[:, 1:]).T
    axes = np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)
    return np.asarray(_EARTH_RADIUS * np.column_stack(axes))


def _cell_on_the_globe(captures: Doubles) -> Doubles:
    return on_the_globe(coarse(captures))


def _round_the_year(captures: Doubles) -> Doubles:
    """Return each day as a point on a circle whose circumference is a year, in days."""
    radius = _DAYS_IN_A_YEAR / (2 * np.pi)
    angles = np.floor(exact_hours(captures) / 24) / radius
    return np.asarray(radius * np.column_stack([np.cos(angles), np.sin(angles)]))


def _along_time(captures: Doubles) -> Doubles:
    return exact_hours(captures)[:, np.newaxis]


class ContextSpace(NamedTuple):
    """A way to measure the distance between captures.

    Attributes:
        points: Turns captures into points, which are NaN where a capture has no such value.
        radii: The distances from its examples within which a word may be given. Tuning tries each,
            and prefers the earlier ones.
    """

    name: str
    points: Callable[[Doubles], Doubles]
    radii: tuple[float, ...]


SPACES = (
    ContextSpace("place", _cell_on_the_globe, (20, 1, 50, 200)),  # In km.
    ContextSpace("season", _round_the_year, (1.5, 4, 10, 30)),  # In days.
    ContextSpace("time", _along_time, (8, 3, 1, 30, 72, 240, 720)),  # In hours.
)
"""A word that uses several spaces follows the first in which a photo has a value."""

PLACE, SEASON, TIME = range(len(SPACES))


def unique_rows(*columns: NDArray[np.generic]) -> tuple[Integers, Integers]:
    """Return where each distinct row first occurs, in ascending order, and each row's number.

    These are the `index` and `inverse` of `np.unique(axis=0)`, for columns of any types.
    """
    order = np.lexsort(columns[::-1])
    is_new = np.ones(len(order), bool)
    is_new[1:] = np.any([column[order[1:]] != column[order[:-1]] for column in columns], axis=0)
    numbers = np.empty(len(order), np.int64)
    numbers[order] = np.cumsum(is_new) - 1
    return order[is_new], numbers


class WordPoints(NamedTuple):
    """Distinct pairs of a point and a word, each with its group, or `NO_GROUP` if in several."""

    points: Doubles
    words: NDArray[np.int32]
    groups: Integers

    @classmethod
    def of(cls, points: Doubles, words: NDArray[np.int32], groups: Integers) -> Self:
        """Build from pairs in any order, and with any repeats."""
        firsts, numbers = unique_rows(*points.T, words)
        is_shared = np.bincount(numbers, groups != groups[firsts][numbers], len(firsts)) > 0
        return cls(points[firsts], words[firsts], np.where(is_shared, NO_GROUP, groups[firsts]))

    def nearest(self, points: Doubles, groups: Integers, radius: float, words: int) -> SparseRows:
        """Return points by words: the least distance within `radius`, outside the point's group."""
        found = core.nearest_examples(
            (points, groups), (self.points, self.groups), self.words, radius
        )
        return SparseRows.from_lengths(*found, words)
