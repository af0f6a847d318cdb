"""Which place a keyword means, such as `Places|USA|Texas|Paris` or `Paris, Texas`."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence

from kintag.decision.places.gazetteer import GeoPlace, PlaceLevel, gazetteer
from kintag.keywords.spelling import levels

# A parent with fewer people may be a mere heading: Orte and Holiday are towns too.
_WELL_KNOWN = 100_000
# How far from a town a place may be that is listed below it, in degrees of latitude: 40 km.
_OUTSKIRTS = 0.36
# Where `New York` or `Quebec` is the state. Elsewhere `Madrid` or `Kyoto` is the town.
_KNOWN_BY_STATES = ("US", "CA")
_KNOWN_BY_COUNTIES = ("GB", "IE")


def find_place(word: str) -> GeoPlace | None:
    """Return the place that a word's parents point to, or else the best known of its name."""
    return find_places([word])[0]


def find_places(words: Sequence[str]) -> list[GeoPlace | None]:
    """Return each word's place, as `find_place` does, but preferring one that holds its children.

    So `Georgia` is the state if `Georgia|Atlanta` is among the words.
    """
    candidates = [_candidates(word) for word in words]
    children = defaultdict[tuple[str, ...], list[GeoPlace]](list)
    for word, places in zip(words, candidates, strict=True):
        children[levels(word)[:-1]] += places[:1]

    found: list[GeoPlace | None] = []
    for word, places in zip(words, candidates, strict=True):
        if not places:
            found.append(None)
            continue
        own_children = children[levels(word)]
        held = [sum(_holds(place, child) for child in own_children) for place in places]
        found.append(places[held.index(max(held))])
    return found


def may_be_another(word: str, positions: Sequence[Sequence[float]]) -> bool:
    """Whether photos that are far from a word's place may show another place of that name.

    One photo in Rome that says `Toronto` is a slip, while one in Texas that says `Paris` is not.
    """
    place = find_place(word)
    if place is None or (place.position and place.population < _WELL_KNOWN):
        return True
    namesakes = gazetteer().named(levels(word)[-1])
    towns = [town.position for town in namesakes if town.position]
    return any(_are_close(town, position) for town in towns for position in positions)


def _are_close(one: Sequence[float], other: Sequence[float]) -> bool:
    north, east = (a - b for a, b in zip(one, other, strict=True))
    return math.hypot(north, east * math.cos(math.radians(other[0]))) < _OUTSKIRTS


def _candidates(word: str) -> list[GeoPlace]:
    """Return the places that a word may mean, the likeliest first."""
    *parents, name = levels(word)
    if not gazetteer().named(name):
        name, *qualifiers = re.split("[,(]", name)
        parents += reversed(qualifiers)

    # Each parent narrows the scope. Lists and the data often disagree on counties and continents,
    # so those are only preferred.
    scope: list[GeoPlace] = []
    preferred: list[list[GeoPlace]] = []
    for parent in parents:
        places = _named_within(parent, scope)
        preferred.append(places)
        if any(map(_is_binding, places)):
            scope = places

    def rank(place: GeoPlace) -> tuple[int, bool, float]:
        parents_met = 0
        for meanings in preferred:
            parents_met += any(_holds(parent, place) for parent in meanings)
        return parents_met, not _yields_to_its_town(place, places), _renown(place)

    places = _named_within(name, scope)
    return sorted(places, key=rank, reverse=True)


def _named_within(name: str, scope: list[GeoPlace]) -> list[GeoPlace]:
    places = gazetteer().named(name)
    if not scope:
        return places
    within = [place for place in places if any(_holds(parent, place) for parent in scope)]
    # The data has Puerto Rico and Hong Kong as countries of their own.
    return within or [place for place in places if place.level == PlaceLevel.COUNTRY]


def _renown(place: GeoPlace) -> float:
    """Estimate how well known a place is, in inhabitants."""
    if place.level <= PlaceLevel.COUNTRY:
        return math.inf
    if place.level == PlaceLevel.COUNTY and place.path[1] not in _KNOWN_BY_COUNTIES:
        return place.population / 10
    return place.population


def _is_binding(parent: GeoPlace) -> bool:
    """Whether a parent rules out the places that lie outside it."""
    if parent.level in (PlaceLevel.REGION, PlaceLevel.TOWN):
        return parent.population >= _WELL_KNOWN
    return parent.level == PlaceLevel.COUNTRY


def _holds(parent: GeoPlace, child: GeoPlace) -> bool:
    """Whether a list might have one place below the other."""
    if parent.position and child.position:
        return _are_close(parent.position, child.position) and child.population < parent.population
    return parent.contains(child) and child.level > parent.level


def _yields_to_its_town(area: GeoPlace, namesakes: list[GeoPlace]) -> bool:
    """Whether an area is named after a town of its own, which is then the one meant."""
    if area.level not in (PlaceLevel.REGION, PlaceLevel.COUNTY):
        return False
    if area.level == PlaceLevel.REGION and area.path[1] in _KNOWN_BY_STATES:
        return False
    towns = (
        place for place in namesakes if place.level == PlaceLevel.TOWN and area.contains(place)
    )
    return any(50 * town.population > area.population for town in towns)
