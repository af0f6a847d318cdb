"""Naming the town at a position, for headings and for the enlarged photo."""

from collections import Counter
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from kintag.arrays import Doubles, Integers
from kintag.data.trips import UNDATED
from kintag.decision.context.spaces import on_the_globe
from kintag.decision.places.gazetteer import country_names, gazetteer

NEAR = "near "
"""What a name starts with if the position is outside the town."""

_FARTHEST_KM = 50.0
_KM_IN_A_DEGREE = 111.0
# The gazetteer has no borders. A town of a million people is taken to reach 10 km from its centre,
# and the area grows with the population. A photo within several towns is named after the largest.
_KM_PER_ROOT_OF_POPULATION = 0.01
_LEAST_RADIUS_KM = 2.0
_SAMPLES_OF_A_TRIP = 5


class _TownsByLatitude(NamedTuple):
    numbers: Integers
    latitudes: Doubles
    points: Doubles


@cache
def _towns_by_latitude() -> _TownsByLatitude:
    """Sort the gazetteer's towns. Loading it takes a second or two."""
    positions = gazetteer().towns.positions
    numbers = np.argsort(positions[:, 0])
    return _TownsByLatitude(numbers, positions[numbers, 0], _points(positions[numbers]))


def towns_of_trips(captures: Doubles, trips: Integers) -> dict[int, str]:
    """Return, for one photo of each trip with positions, the town where most of it was."""
    photos = np.flatnonzero((trips != UNDATED) & ~np.isnan(captures[:, 1]))
    if not len(photos):
        return {}
    photos = photos[np.argsort(captures[photos, 0], kind="stable")]
    towns = {}
    for trip in np.split(photos, np.flatnonzero(np.diff(trips[photos])) + 1):
        samples = trip[np.linspace(0, len(trip) - 1, _SAMPLES_OF_A_TRIP, dtype=int)]
        votes = Counter(town_at(north, east) for north, east in captures[samples, 1:].tolist())
        [(towns[int(trip[0])], _)] = votes.most_common(1)
    return towns


def town_at(north: float, east: float) -> str:
    """Return a name such as `Lisbon, Portugal` or `near Banff, Canada`, or none if all are far."""
    return _town_at(round(north, 2), round(east, 2))


@lru_cache(maxsize=1 << 16)
def _town_at(north: float, east: float) -> str:
    towns = gazetteer().towns
    index = _towns_by_latitude()
    degrees = _FARTHEST_KM / _KM_IN_A_DEGREE
    band = slice(*index.latitudes.searchsorted([north - degrees, north + degrees]))
    distances = np.linalg.norm(index.points[band] - _points(np.array([[north, east]])), axis=1)
    if not (distances <= _FARTHEST_KM).any():
        return ""

    numbers = index.numbers[band]
    populations = towns.populations[numbers]
    radii = np.maximum(_KM_PER_ROOT_OF_POPULATION * np.sqrt(populations), _LEAST_RADIUS_KM)
    is_inside = distances <= radii
    if is_inside.any():
        prefix = ""
        town = numbers[is_inside][populations[is_inside].argmax()]
    else:
        prefix = NEAR
        town = numbers[distances.argmin()]
    _, country_code, *_, name = towns[town].path
    return f"{prefix}{name}, {country_names().get(country_code, country_code)}"


def _points(positions: Doubles) -> Doubles:
    return on_the_globe(np.column_stack([np.zeros(len(positions)), positions]))
