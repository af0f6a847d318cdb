"""Trips: runs of photos with no long gap in time.

Photos of one trip look alike whatever they show, so cross-validation holds out whole trips too.
"""

from collections.abc import Sequence

import numpy as np

from kintag.arrays import Doubles, Integers
from kintag.decision.constants import CONSTANTS
from kintag.decision.context.spaces import exact_hours

UNDATED = -1


def dated_trips(captures: Doubles) -> Integers:
    """For each photo the number of its trip, which has no long gap in time, or else `UNDATED`."""
    hours = exact_hours(captures)
    dated = np.flatnonzero(~np.isnan(hours))
    dated = dated[np.argsort(hours[dated], kind="stable")]
    hours = hours[dated]

    follows_a_gap = np.diff(hours, prepend=-np.inf) > CONSTANTS.trip_gap_hours
    since_the_gap = hours - hours[follows_a_gap][np.cumsum(follows_a_gap) - 1]
    stretch = since_the_gap // CONSTANTS.longest_trip_hours
    starts_a_trip = follows_a_gap | (np.diff(stretch, prepend=0) > 0)

    trips = np.full(len(captures), UNDATED)
    trips[dated] = np.cumsum(starts_a_trip) - 1
    return trips


def with_folders(trips: Integers, ids: Sequence[str]) -> Integers:
    """Number all trips from 0, with each folder's undated photos as one more.

    If all photos share one folder, it says nothing, and each undated photo stands alone.
    """
    numbers: dict[str, int] = {}
    names = [photo.rpartition("/")[0] for photo in ids]
    folders = np.array([numbers.setdefault(name, len(numbers)) for name in names], int)
    if len(numbers) == 1:
        folders = np.arange(len(ids))
    keys = np.where(trips == UNDATED, -1 - folders, trips)
    _, renumbered = np.unique(keys, return_inverse=True)
    return renumbered
