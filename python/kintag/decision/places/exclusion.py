"""Keeping the pixels from giving a photo two places that exclude each other.

Places that come from a photo's position or time are consistent already: see `context/nesting.py`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Self

import numpy as np

from kintag.arrays import Flags
from kintag.data.tree import NO_PARENT, Tree
from kintag.decision.context.rules import ContextRules
from kintag.sparse import SparseRows


@dataclass(frozen=True, eq=False)
class PlaceExclusion:
    """Two places exclude each other unless they are known to overlap. Words go by their numbers.

    Attributes:
        places: All words that are places.
        from_pixels: Those of them that the pixels may give.
        overlapping: The pairs of places that a photo can be in at once, each in both orders.
    """

    places: frozenset[int]
    from_pixels: frozenset[int]
    overlapping: frozenset[tuple[int, int]]

    @classmethod
    def of(
        cls, is_place: Flags, tree: Tree, examples: SparseRows, rules: ContextRules | None
    ) -> Self | None:
        """None if the pixels give no place.

        Places overlap if the tree or the map says so, or if some photo in `examples` has both.
        """
        is_from_pixels = is_place
        if rules:
            is_from_pixels = is_place & ~rules.tells
        if not is_from_pixels.any():
            return None

        places = np.flatnonzero(is_place).tolist()
        pairs: set[tuple[int, int]] = set()
        for place in places:
            parent = int(tree.parents[place])
            while parent != NO_PARENT:
                pairs.add((place, parent))
                parent = int(tree.parents[parent])

        place_examples = examples.where(is_place[examples.indices])
        for photo in np.flatnonzero(place_examples.lengths() > 1).tolist():
            pairs.update(permutations(place_examples.columns_of(photo), 2))

        if rules:
            pairs.update((inner, outer) for inner, outer in rules.nested.tolist())
            if rules.place_map:
                pairs.update(rules.place_map.overlaps())
        pairs |= {(second, first) for first, second in pairs}
        from_pixels = np.flatnonzero(is_from_pixels).tolist()
        return cls(frozenset(places), frozenset(from_pixels), frozenset(pairs))

    def are_allowed(self, guesses: Sequence[int | None], known: Iterable[int] = ()) -> list[bool]:
        """For each of one photo's guesses, likeliest first, whether it may be given.

        Args:
            guesses: None stands for a word that is not the model's.
            known: The words that the photo has already.
        """
        known_places = self.places.intersection(known)
        kept: list[int] = []
        are_allowed = []
        for word in guesses:
            if word is None or word not in self.places:
                are_allowed.append(True)
                continue
            rivals = self.from_pixels.intersection(kept)
            if word in self.from_pixels:
                rivals = known_places.union(kept)
            is_allowed = all((word, rival) in self.overlapping for rival in rivals)
            are_allowed.append(is_allowed)
            if is_allowed:
                kept.append(word)
        return are_allowed
