"""Which places a photo can be in at once. Any other two exclude each other.

A *mapped* place is one that the gazetteer knows. A *learned* place is known only by its examples.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import permutations
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Flags
from kintag.decision.constants import CONSTANTS
from kintag.decision.context.nearby import ExampleIndex, NearbyWords
from kintag.decision.context.spaces import PLACE
from kintag.decision.places.gazetteer import PlaceLevel
from kintag.decision.places.map import PlaceMap
from kintag.sparse import SparseRows


@dataclass(frozen=True, eq=False)
class Nesting:
    """How places lie in each other. A place goes by the number of its word.

    Attributes:
        pairs: The places of which one lies in the other, each pair in both orders.
        is_place: For each word, whether it is a place at all.
        is_wide: For each word, whether it is a learned area, which may hold any mapped town or
            county.
        is_unlocated: For each word, whether it is a place with no position, which may be anywhere.
        is_country: For each word, whether the map has it as a country or continent.
    """

    pairs: set[tuple[int, int]]
    is_place: Flags
    is_wide: Flags
    is_unlocated: Flags
    is_country: Flags

    @classmethod
    def of(
        cls, examples: ExampleIndex, nested: NDArray[np.int32], place_map: PlaceMap | None
    ) -> Self:
        """Gather the pairs that are stated in `nested`, shown by the map or implied by examples."""
        pairs = {(inner, outer) for inner, outer in nested.tolist()}
        is_learned = examples.is_place.copy()
        is_country = np.zeros(len(is_learned), bool)
        if place_map:
            pairs |= place_map.overlaps()
            is_learned[place_map.words] = False
            is_country[place_map.words] = place_map.levels <= PlaceLevel.COUNTRY
        pairs |= _sharing_a_photo(examples, is_learned)
        pairs |= _covered_by_an_area(examples, is_learned)
        return cls(
            pairs=pairs | {(outer, inner) for inner, outer in pairs},
            is_place=examples.is_place,
            is_wide=examples.radii[:, PLACE] >= CONSTANTS.wide_place_km,
            is_unlocated=examples.radii[:, PLACE] == 0,
            is_country=is_country,
        )

    def consistent(self, on_map: SparseRows, nearby: NearbyWords) -> Flags:
        """For each entry of `nearby`, whether no surer place of its photo excludes it.

        The places `on_map` are the surest. Of the others, that with the nearer example wins.
        """
        chances = nearby.chances
        photos = chances.entry_rows()
        surest_first = np.lexsort((-chances.data, nearby.distances))
        place_entries = surest_first[self.is_place[chances.indices[surest_first]]]

        is_kept = np.ones(len(photos), bool)
        accepted = defaultdict[int, list[int]](list)
        for entry in place_entries.tolist():
            photo = int(photos[entry])
            word = int(chances.indices[entry])
            fits_map = all(self._may_overlap(word, mapped) for mapped in on_map.columns_of(photo))
            fits_accepted = all((word, other) in self.pairs for other in accepted[photo])
            is_kept[entry] = fits_map and fits_accepted
            if is_kept[entry] and chances.data[entry] > 0.5:
                accepted[photo].append(word)
        return is_kept

    def _may_overlap(self, word: int, mapped: int) -> bool:
        if (word, mapped) in self.pairs or self.is_unlocated[word]:
            return True
        return bool(self.is_wide[word] and not self.is_country[mapped])


def _sharing_a_photo(examples: ExampleIndex, is_learned: Flags) -> set[tuple[int, int]]:
    """Return the pairs of a learned place and another place that some example has together."""
    of_a_place = examples.is_place[examples.words]
    rows = examples.rows[of_a_place].tolist()
    words = examples.words[of_a_place].tolist()
    places_by_row = defaultdict[int, list[int]](list)
    for row, word in zip(rows, words, strict=True):
        places_by_row[row].append(word)

    pairs = set()
    for places in set(map(tuple, places_by_row.values())):
        for first, second in permutations(places, 2):
            if is_learned[first]:
                pairs.add((first, second))
    return pairs


def _covered_by_an_area(examples: ExampleIndex, is_learned: Flags) -> set[tuple[int, int]]:
    """Return the pairs of a learned place and a wider area that is near all of its examples."""
    is_located = is_learned[examples.words] & ~np.isnan(examples.captures[:, 1])
    words = examples.words[is_located]
    nearby = examples.nearby(examples.captures[is_located]).chances
    matches = np.column_stack([words[nearby.entry_rows()], nearby.indices])
    pairs, counts = np.unique(matches, axis=0, return_counts=True)

    inner, outer = pairs.T
    radii = examples.radii[:, PLACE]
    is_covered = counts == np.bincount(words, minlength=len(is_learned))[inner]
    is_covered &= (radii[outer] >= CONSTANTS.wide_place_km) & (radii[outer] > radii[inner])
    return set(map(tuple, pairs[is_covered].tolist()))
