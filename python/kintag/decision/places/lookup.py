"""Which place a keyword means, such as `Places|USA|Texas|Paris` or `Paris, Texas`."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence

from kintag.decision.places.gazetteer import Level, Place, gazetteer

# A parent with fewer people may be a mere heading: Orte and Holiday are towns too.
_WELL_KNOWN = 100_000
# How far from a town a place may be that is listed below it, in degrees of latitude: 40 km.
_OUTSKIRTS = 0.36
# Where `New York` or `Quebec` is the state. Elsewhere `Madrid` or `Kyoto` is the town.
_KNOWN_BY_STATES = ("US", "CA")
_KNOWN_BY_COUNTIES = ("GB", "IE")


def find_place(word: str) -> Place | None:
    """The place that a word's parents point to, or else the best known of its name."""
    return find_places([word])[0]


def find_places(words: Sequence[str]) -> list[Place | None]:
    """`find_place` for each word of a list. A word's children settle it too.

    So `Georgia` is the state if `Georgia|Atlanta` is among the words.
    """
    candidates = [_candidates(word) for word in words]
    children = defaultdict[str, list[Place]](list)
    for word, places in zip(words, candidates, strict=True):
        children[word.rpartition("|")[0]] += places[:1]

    found = []
    for word, places in zip(words, candidates, strict=True):
        held = [sum(_holds(place, child) for child in children[word]) for place in places]
        found.append(places[held.index(max(held))] if places else None)
    return found


def may_be_another(word: str, positions: Sequence[Sequence[float]]) -> bool:
    """Whether photos that are far from a word's place may show another place of that name.

    One photo in Rome that says `Toronto` is a slip, while one in Texas that says `Paris` is not.
    """
    place = find_place(word)
    if place is None or (place.position and place.population < _WELL_KNOWN):
        return True
    namesakes = gazetteer().named(word.rpartition("|")[2])
    towns = [town.position for town in namesakes if town.position]
    return any(_are_close(town, position) for town in towns for position in positions)


def _are_close(one: Sequence[float], other: Sequence[float]) -> bool:
    north, east = (a - b for a, b in zip(one, other, strict=True))
    return math.hypot(north, east * math.cos(math.radians(other[0]))) < _OUTSKIRTS


def _candidates(word: str) -> list[Place]:
    """The places that a word may mean, the likeliest first."""
    *parents, name = word.split("|")
    if not gazetteer().named(name):
        name, *qualifiers = re.split("[,(]", name)
        parents += reversed(qualifiers)

    # Each parent narrows the scope. Lists and the data often disagree on counties and continents,
    # so those are only preferred.
    scope: list[Place] = []
    preferred: list[list[Place]] = []
    for parent in parents:
        places = _named_within(parent, scope)
        preferred.append(places)
        if any(map(_is_binding, places)):
            scope = places

    def rank(place: Place) -> tuple[int, bool, float]:
        parents_met = sum(any(_holds(it, place) for it in parent) for parent in preferred)
        return parents_met, not _yields_to_its_town(place, places), _renown(place)

    places = _named_within(name, scope)
    return sorted(places, key=rank, reverse=True)


def _named_within(name: str, scope: list[Place]) -> list[Place]:
    places = gazetteer().named(name)
    if not scope:
        return places
    within = [place for place in places if any(_holds(parent, place) for parent in scope)]
    # The data has Puerto Rico and Hong Kong as countries of their own.
    return within or [place for place in places if place.level == Level.COUNTRY]


def _renown(place: Place) -> float:
    if place.level <= Level.COUNTRY:
        return math.inf
    if place.level == Level.COUNTY and place.path[1] not in _KNOWN_BY_COUNTIES:
        return place.population / 10
    return place.population


def _is_binding(parent: Place) -> bool:
    if parent.level in (Level.REGION, Level.TOWN):
        return parent.population >= _WELL_KNOWN
    return parent.level == Level.COUNTRY


def _holds(parent: Place, child: Place) -> bool:
    """Whether a list might have one place below the other."""
    if parent.position and child.position:
        return _are_close(parent.position, child.position) and child.population < parent.population
    return parent.contains(child) and child.level > parent.level


def _yields_to_its_town(area: Place, namesakes: list[Place]) -> bool:
    """Whether an area is named after a town of its own, which is then the one meant."""
    if area.level not in (Level.REGION, Level.COUNTY):
        return False
    if area.level == Level.REGION and area.path[1] in _KNOWN_BY_STATES:
        return False
    towns = (it for it in namesakes if it.level == Level.TOWN and area.contains(it))
    return any(50 * town.population > area.population for town in towns)
