"""Building a `PlaceMap` for some places from the gazetteer. `map.py` says what a zone is."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from kintag.arrays import Doubles, Flags, Integers
from kintag.decision.context.spaces import on_the_globe, unique_rows
from kintag.decision.places.gazetteer import GeoPlace, PlaceLevel, gazetteer
from kintag.decision.places.lookup import find_places
from kintag.decision.places.map import FARTHEST_KM, PlaceMap
from kintag.keywords.spelling import levels
from kintag.sparse import SparseRows

# A town's radius is 2.4 km for 10,000 people, 5.1 km for 100,000, and 23 km for 10 million.
_RADIUS_OF_10_000 = 2.4
_RADIUS_POWER = 0.33
_LEAST_RADIUS = 1.2
# Towns of the same population are wider by this much in these countries.
_SPRAWL = {"US": 1.4, "CA": 1.4, "AU": 1.4, "NZ": 1.4}
# The gazetteer's towns within this share of a town's radius are taken for its districts.
_DISTRICTS_WITHIN = 0.7
# How far an area extends from its towns: the least of these that is thrice their spacing.
_ZONE_RADII = np.array([25.0, 60.0, 120.0, 240.0])
# Away from borders, one point is kept in each cube of this side, in km.
_THINNING = 8.0
_NO_TOWN = -1


class _World(NamedTuple):
    """The gazetteer's towns as arrays.

    Attributes:
        tree: A `KDTree` of the points.
        paths: Each distinct path down to a county.
        path_of: For each town, the number of its path.
        radii: For each path, how far its area extends from its towns.
    """

    points: Doubles
    tree: Any
    paths: list[tuple[str, ...]]
    path_of: Integers
    radii: Doubles


class _MapPoints(NamedTuple):
    """Points, each with the number of its path, and of the mapped town that it is part of."""

    points: Doubles
    paths: Integers
    towns: Integers


class _KnownPlace(NamedTuple):
    """A word's number, one of its names, and the place that the gazetteer has for that name."""

    word: int
    name: str
    place: GeoPlace


class _Zones(NamedTuple):
    """The zones of some points.

    Attributes:
        of_points: For each point, its zone.
        places: Zones by the known places that they lie in.
        radii: For each zone, how far it extends from its points.
    """

    of_points: Integers
    places: SparseRows
    radii: Doubles


def draw_map(names: Mapping[int, Sequence[str]]) -> PlaceMap | None:
    """Return the map of the names that the gazetteer knows, or None if it knows none.

    Args:
        names: By the number of their word. A word has several if others were merged into it.
    """
    wanted = [(word, name) for word in names for name in names[word]]
    found = zip(wanted, find_places([name for _, name in wanted]), strict=True)
    known = [_KnownPlace(word, name, place) for (word, name), place in found if place]
    if not known:
        return None

    places = [entry.place for entry in known]
    towns = sorted({place for place in places if place.position})
    points = _points_with_towns(towns)
    zones = _zones(points, towns, known)
    kept = _needed(points, zones)
    coordinates = points.points[kept].astype(np.float32)
    order = np.lexsort(coordinates.T[::-1])
    return PlaceMap(
        words=np.array([entry.word for entry in known], np.int32),
        names=tuple(entry.name for entry in known),
        levels=np.array([place.level for place in places], np.int8),
        centres=_centres(places).astype(np.float32),
        radii=np.array([_radius(place) for place in places], np.float32),
        points=coordinates[order],
        zones=zones.of_points[kept][order].astype(np.int32),
        zone_radii=zones.radii.astype(np.float32),
        zone_places=zones.places,
    )


def _radius(place: GeoPlace) -> float:
    if place.position is None:
        return 0.0
    radius: float = _RADIUS_OF_10_000 * (place.population / 10_000) ** _RADIUS_POWER
    return max(radius * _SPRAWL.get(place.path[1], 1.0), _LEAST_RADIUS)


def _centres(places: Sequence[GeoPlace]) -> Doubles:
    return _points_at(np.reshape([place.position or (0.0, 0.0) for place in places], (-1, 2)))


def _points_at(positions: Doubles) -> Doubles:
    return on_the_globe(np.column_stack([np.zeros(len(positions)), positions]))


def _tree(points: Doubles) -> Any:
    from scipy.spatial import KDTree

    return KDTree(points, balanced_tree=False)


@cache
def _world() -> _World:
    towns = gazetteer().towns
    points = _points_at(towns.positions)
    tree = _tree(points)

    # Far from any town, a photo is in the wilds if the region's towns are sparse, or else at sea.
    spacing = tree.query(points, k=[3])[0][:, 0]
    by_region = defaultdict[tuple[str, ...], list[float]](list)
    for path, distance in zip(towns.path_of.tolist(), spacing.tolist(), strict=True):
        by_region[towns.paths[path][: PlaceLevel.REGION]].append(distance)
    ninth_deciles = {}
    for region, distances in by_region.items():
        ninth_deciles[region] = sorted(distances)[len(distances) * 9 // 10]
    spacings = np.array([ninth_deciles[path[: PlaceLevel.REGION]] for path in towns.paths])
    steps = np.searchsorted(_ZONE_RADII[:-1], 3 * spacings)
    return _World(points, tree, towns.paths, towns.path_of, _ZONE_RADII[steps])


def _points_with_towns(towns: Sequence[GeoPlace]) -> _MapPoints:
    """Return the gazetteer's points and more inside these towns: a city needs several."""
    world = _world()
    path_numbers = {path: number for number, path in enumerate(world.paths)}
    town_of = np.full(len(world.points), _NO_TOWN)
    best_distances = np.full(len(world.points), np.inf)
    centres = _centres(towns)
    for number, (town, centre) in enumerate(zip(towns, centres, strict=True)):
        for point in world.tree.query_ball_point(centre, _DISTRICTS_WITHIN * _radius(town)):
            # Of two listed towns, a point goes to the nearer one, in units of each town's radius.
            distance = np.linalg.norm(world.points[point] - centre) / _radius(town)
            point_path = world.paths[world.path_of[point]]
            if distance < best_distances[point] and _may_be_district(point_path, town):
                town_of[point] = number
                best_distances[point] = distance

    countries = np.array([path[1] for path in world.paths])
    parts = [_MapPoints(world.points, world.path_of, town_of)]
    for number, (town, centre) in enumerate(zip(towns, centres, strict=True)):
        path = path_numbers[town.path[:-1]]
        for radius in (_radius(town) / 4, _radius(town) / 2):
            # A city may crowd its suburbs, but must keep well clear of towns abroad.
            ring = _ring(centre, radius)
            distances, nearest = world.tree.query(ring, k=8)
            is_abroad = countries[world.path_of[nearest]] != town.path[1]
            is_clear = distances > radius * np.where(is_abroad, 3 / 2, 2 / 3)
            ring = ring[(is_clear | (town_of[nearest] == number)).all(axis=1)]
            parts.append(_MapPoints(ring, np.full(len(ring), path), np.full(len(ring), number)))
    return _MapPoints(*map(np.concatenate, zip(*parts, strict=True)))


def _may_be_district(path: tuple[str, ...], town: GeoPlace) -> bool:
    """Whether a path is in the town's region, and not in another county."""
    county = path[-1]
    own_county = town.path[PlaceLevel.COUNTY - 1]
    in_other_county = bool(county and own_county) and county != own_county
    return path[: PlaceLevel.REGION] == town.path[: PlaceLevel.REGION] and not in_other_county


def _ring(centre: Doubles, radius: float) -> Doubles:
    """Return eight points round a centre, along the ground."""
    east = np.cross([0.0, 0.0, 1.0], centre)
    axes = np.array([east, np.cross(centre, east)])
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    return np.asarray(centre + radius * np.column_stack([np.cos(angles), np.sin(angles)]) @ axes)


def _zones(points: _MapPoints, towns: Sequence[GeoPlace], known: Sequence[_KnownPlace]) -> _Zones:
    """Group the points by the set of known places that they lie in."""
    # Both hold positions in `known`.
    in_area = defaultdict[tuple[str, ...], list[int]](list)
    in_town = defaultdict[GeoPlace, list[int]](list)
    for number, entry in enumerate(known):
        if entry.place.position:
            in_town[entry.place].append(number)
        else:
            in_area[entry.place.path].append(number)

    # A town that is listed below another is a part of that.
    by_levels = {levels(entry.name): entry.place for entry in known}
    for entry in known:
        parent = by_levels.get(levels(entry.name)[:-1])
        if entry.place.position and parent and parent.position:
            in_town[entry.place] += in_town[parent]

    world = _world()
    firsts, group_of = unique_rows(points.paths, points.towns)
    zone_numbers: dict[tuple[frozenset[int], float], int] = {}
    zone_of_group = []
    for path_number, town in zip(points.paths[firsts], points.towns[firsts], strict=True):
        path = world.paths[path_number]
        places = []
        for depth in range(1, len(path) + 1):
            places += in_area.get(path[:depth], [])
        if town != _NO_TOWN:
            places += in_town[towns[town]]
        zone = (frozenset(places), world.radii[path_number])
        zone_of_group.append(zone_numbers.setdefault(zone, len(zone_numbers)))
    return _Zones(
        of_points=np.array(zone_of_group)[group_of],
        places=SparseRows.from_sets([places for places, _ in zone_numbers], len(known)),
        radii=np.array([radius for _, radius in zone_numbers]),
    )


def _needed(points: _MapPoints, zones: _Zones) -> Flags:
    """Mark the points on either side of a border, and enough of the rest to span the places."""
    is_inside = (zones.places.lengths() > 0)[zones.of_points]
    inside = _tree(points.points[is_inside])
    distances, _ = inside.query(points.points, distance_upper_bound=FARTHEST_KM)
    near = np.flatnonzero(distances < FARTHEST_KM)
    coordinates = points.points[near]
    zone_of = zones.of_points[near]

    _, neighbours = _tree(coordinates).query(coordinates, k=range(1, min(len(near), 10) + 1))
    is_kept = (zone_of[neighbours] != zone_of[:, np.newaxis]).any(axis=1)
    first_in_each_cube, _ = unique_rows(*np.floor(coordinates / _THINNING).T, zone_of)
    is_kept[first_in_each_cube] = True

    needed = points.towns != _NO_TOWN
    needed[near[is_kept]] = True
    return np.asarray(needed)
