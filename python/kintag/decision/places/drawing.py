"""Drawing the map of some places from the gazetteer."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from kintag.arrays import Doubles, Flags, Integers
from kintag.decision.context.spaces import on_the_globe, unique_rows
from kintag.decision.places.gazetteer import Level, Place, gazetteer
from kintag.decision.places.lookup import find_places
from kintag.decision.places.map import FARTHEST_KM, PlaceMap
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


class _Points(NamedTuple):
    """Points, each with the number of its path, and of the mapped town that it is part of."""

    points: Doubles
    paths: Integers
    towns: Integers


def draw_map(names: Mapping[int, Sequence[str]]) -> PlaceMap | None:
    """The map of those names that the gazetteer knows, if any.

    Args:
        names: By the number of their word. A word has several if others were merged into it.
    """
    wanted = [(word, name) for word in names for name in names[word]]
    found = zip(wanted, find_places([name for _, name in wanted]), strict=True)
    known = [(word, name, place) for (word, name), place in found if place]
    if not known:
        return None

    places = [place for _, _, place in known]
    towns = sorted({place for place in places if place.position})
    points = _with_towns(towns)
    zones, zone_places, zone_radii = _zones(points, towns, [(name, it) for _, name, it in known])
    kept = _needed(points, zones, zone_places.lengths() > 0)
    coordinates = points.points[kept].astype(np.float32)
    order = np.lexsort(coordinates.T[::-1])
    return PlaceMap(
        words=np.array([word for word, _, _ in known], np.int32),
        names=tuple(name for _, name, _ in known),
        levels=np.array([place.level for place in places], np.int8),
        centres=_centres(places).astype(np.float32),
        radii=np.array([_radius(place) for place in places], np.float32),
        points=coordinates[order],
        zones=zones[kept][order].astype(np.int32),
        zone_radii=zone_radii.astype(np.float32),
        zone_places=zone_places,
    )


def _radius(place: Place) -> float:
    if place.position is None:
        return 0.0
    radius: float = _RADIUS_OF_10_000 * (place.population / 10_000) ** _RADIUS_POWER
    return max(radius * _SPRAWL.get(place.path[1], 1.0), _LEAST_RADIUS)


def _centres(places: Sequence[Place]) -> Doubles:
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
        by_region[towns.paths[path][: Level.REGION]].append(distance)
    wide = {region: sorted(it)[len(it) * 9 // 10] for region, it in by_region.items()}
    spacings = np.array([wide[path[: Level.REGION]] for path in towns.paths])
    steps = np.searchsorted(_ZONE_RADII[:-1], 3 * spacings)
    return _World(points, tree, towns.paths, towns.path_of, _ZONE_RADII[steps])


def _with_towns(towns: Sequence[Place]) -> _Points:
    """The gazetteer's points, and more inside these towns, as one point understates a city."""
    world = _world()
    path_numbers = {path: number for number, path in enumerate(world.paths)}
    town_of, depth = np.full(len(world.points), _NO_TOWN), np.full(len(world.points), np.inf)
    centres = _centres(towns)
    for number, (town, centre) in enumerate(zip(towns, centres, strict=True)):
        for point in world.tree.query_ball_point(centre, _DISTRICTS_WITHIN * _radius(town)):
            # Of two listed towns, a point goes to the one that it lies deeper in.
            share = np.linalg.norm(world.points[point] - centre) / _radius(town)
            if share < depth[point] and _may_be_district(world.paths[world.path_of[point]], town):
                town_of[point], depth[point] = number, share

    countries = np.array([path[1] for path in world.paths])
    parts = [_Points(world.points, world.path_of, town_of)]
    for number, (town, centre) in enumerate(zip(towns, centres, strict=True)):
        path = path_numbers[town.path[:-1]]
        for radius in (_radius(town) / 4, _radius(town) / 2):
            # A city may crowd its suburbs, but must keep well clear of towns abroad.
            ring = _ring(centre, radius)
            distances, nearest = world.tree.query(ring, k=8)
            is_abroad = countries[world.path_of[nearest]] != town.path[1]
            is_clear = distances > radius * np.where(is_abroad, 3 / 2, 2 / 3)
            ring = ring[(is_clear | (town_of[nearest] == number)).all(axis=1)]
            parts.append(_Points(ring, np.full(len(ring), path), np.full(len(ring), number)))
    return _Points(*map(np.concatenate, zip(*parts, strict=True)))


def _may_be_district(path: tuple[str, ...], town: Place) -> bool:
    """Whether a path is in the town's region, and not in another county."""
    county, own_county = path[-1], town.path[Level.COUNTY - 1]
    in_other_county = bool(county and own_county) and county != own_county
    return path[: Level.REGION] == town.path[: Level.REGION] and not in_other_county


def _ring(centre: Doubles, radius: float) -> Doubles:
    """Eight points round a centre, along the ground."""
    east = np.cross([0.0, 0.0, 1.0], centre)
    axes = np.array([east, np.cross(centre, east)])
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    return np.asarray(centre + radius * np.column_stack([np.cos(angles), np.sin(angles)]) @ axes)


def _zones(
    points: _Points, towns: Sequence[Place], places: Sequence[tuple[str, Place]]
) -> tuple[Integers, SparseRows, Doubles]:
    """Each point's zone, the places that each zone lies in, and its radius."""
    world, by_name = _world(), dict(places)
    areas, of_town = defaultdict[Any, list[int]](list), defaultdict[Place, list[int]](list)
    for number, (_, place) in enumerate(places):
        (of_town[place] if place.position else areas[place.path]).append(number)
    for name, place in places:  # A town that is listed below another is a part of that.
        parent = by_name.get(name.rpartition("|")[0])
        if place.position and parent and parent.position:
            of_town[place] += of_town[parent]

    firsts, group_of = unique_rows(points.paths, points.towns)
    zones: dict[tuple[frozenset[int], float], int] = {}
    zone_of_group = []
    for number, town in zip(points.paths[firsts], points.towns[firsts], strict=True):
        path = world.paths[number]
        within = [place for end in range(len(path)) for place in areas.get(path[: end + 1], ())]
        if town != _NO_TOWN:
            within += of_town[towns[town]]
        zone_of_group.append(zones.setdefault((frozenset(within), world.radii[number]), len(zones)))
    zone_places = SparseRows.from_sets([within for within, _ in zones], len(places))
    return np.array(zone_of_group)[group_of], zone_places, np.array([it for _, it in zones])


def _needed(points: _Points, zones: Integers, is_in_a_place: Flags) -> Flags:
    """The points on either side of a border, and enough of the rest to span the places."""
    is_inside = is_in_a_place[zones]
    inside = _tree(points.points[is_inside])
    near = np.flatnonzero(
        inside.query(points.points, distance_upper_bound=FARTHEST_KM)[0] < FARTHEST_KM
    )
    coordinates, zones = points.points[near], zones[near]
    neighbours = _tree(coordinates).query(coordinates, k=range(1, min(len(near), 10) + 1))[1]
    is_kept = (zones[neighbours] != zones[:, np.newaxis]).any(axis=1)
    is_kept[unique_rows(*np.floor(coordinates / _THINNING).T, zones)[0]] = True

    needed = points.towns != _NO_TOWN
    needed[near[is_kept]] = True
    return np.asarray(needed)
