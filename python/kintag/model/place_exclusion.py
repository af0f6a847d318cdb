"""Keeping the pixels from giving a photo two places that exclude each other.

Places that come from a photo's position or time are consistent already: see
`decision/context/nesting.py`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import permutations
from typing import Self

import numpy as np

from kintag.arrays import Flags
from kintag.data.tree import NO_PARENT, KeywordTree
from kintag.decision.context.rules import ContextRules
from kintag.sparse import SparseRows


@dataclass(frozen=True, eq=False)
class PlaceExclusion:
    """Two places exclude each other unless they are known to overlap. Words go by their numbers.

    Attributes:
        is_place: For each word, whether it is a place.
        is_from_pixels: For each word, whether it is a place that the pixels may give.
        overlapping: The pairs of places that a photo can be in at once, each in both orders.
    """

    is_place: Flags
    is_from_pixels: Flags
    overlapping: frozenset[tuple[int, int]]

    @classmethod
    def of(
        cls, is_place: Flags, tree: KeywordTree, examples: SparseRows, rules: ContextRules | None
    ) -> Self | None:
        """Find the places that overlap, or return None if the pixels give no place.

        Places overlap if the tree or the map says so, or if some photo in `examples` has both.
        """
        is_from_pixels = is_place
        if rules:
            is_from_pixels = is_place & ~rules.is_context_only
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
        return cls(is_place, is_from_pixels, frozenset(pairs))

    def are_allowed(self, guesses: SparseRows, known: SparseRows | None) -> Flags:
        """For each guess, whether it may be given. A photo's guesses run from the likeliest down.

        Args:
            known: The words that the photos have already.
        """
        if known is None:
            known = SparseRows.blank(*guesses.shape)
        is_guessed_place = self.is_place[guesses.indices]
        guessed_places = guesses.where(is_guessed_place)
        known_places = known.where(self.is_place[known.indices])

        is_place_allowed = np.ones(len(guessed_places.indices), bool)
        has_several = guessed_places.lengths() + known_places.lengths() > 1
        for photo in np.flatnonzero(has_several).tolist():
            start, end = guessed_places.indptr[photo : photo + 2]
            is_place_allowed[start:end] = self.are_allowed_for_one(
                guessed_places.columns_of(photo), known_places.columns_of(photo)
            )
        is_allowed = np.ones(len(guesses.indices), bool)
        is_allowed[is_guessed_place] = is_place_allowed
        return is_allowed

    def are_allowed_for_one(self, guesses: Iterable[int], known: Iterable[int]) -> list[bool]:
        """For each of one photo's guesses, from the likeliest down, whether it may be given."""
        known_places = [word for word in known if self.is_place[word]]
        kept: list[int] = []
        are_allowed = []
        for word in guesses:
            if self.is_from_pixels[word]:
                rivals = known_places + kept
            elif self.is_place[word]:
                rivals = [place for place in kept if self.is_from_pixels[place]]
            else:
                rivals = []
            is_allowed = all((word, rival) in self.overlapping for rival in rivals)
            are_allowed.append(is_allowed)
            if is_allowed and self.is_place[word]:
                kept.append(word)
        return are_allowed
