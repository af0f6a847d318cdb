"""Finding the words that have an example near a photo, in place, season or time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Doubles, Flags, Integers
from kintag.decision.constants import CONSTANTS
from kintag.decision.context.spaces import NO_GROUP, PLACE, SPACES, WordPoints, on_the_globe
from kintag.sparse import SparseRows


class NearbyWords(NamedTuple):
    """The words that have an example within their radius of some photos.

    Attributes:
        chances: Photos by those words, with each word's chance there.
        distances: For each entry, the distance to the word's nearest example.
    """

    chances: SparseRows
    distances: Doubles


class _ExampleSearch(NamedTuple):
    """Examples that are searched together.

    Attributes:
        space: The index of their space in `SPACES`.
        points_of: Turns the photos' captures into query points.
        radii: Each word's radius, or 0 if it takes no part in this search.
    """

    space: int
    points_of: Callable[[Doubles], Doubles]
    examples: WordPoints
    radii: Doubles


@dataclass(frozen=True, eq=False)
class ExampleIndex:
    """The examples of `ContextRules`, ready to be searched. That class describes the attributes."""

    rows: Integers
    words: NDArray[np.int32]
    captures: Doubles
    radii: Doubles
    chances: Doubles
    is_place: Flags
    has_map: bool

    def nearby(self, captures: Doubles, rows: Integers | None = None) -> NearbyWords:
        """Find the words near some photos.

        Args:
            rows: If these are training photos, their rows. None then matches its own examples.
        """
        if rows is None:
            rows = np.full(len(captures), NO_GROUP)
        n_words = len(self.radii)
        chances = SparseRows.blank(len(captures), n_words).with_data(np.empty(0))
        distances = chances
        for search in self._searches:
            points = search.points_of(captures)
            nearest = search.examples.nearest(points, rows, search.radii.max(), n_words)
            is_near = nearest.data <= search.radii[nearest.indices]
            is_near &= ~self._is_decided_earlier(nearest, captures, search.space)
            in_this_space = nearest.with_data(self.chances[nearest.indices, search.space])
            chances = chances.joined(in_this_space.where(is_near))
            distances = distances.joined(nearest.where(is_near))
        return NearbyWords(chances, distances.data)

    def _is_decided_earlier(self, pairs: SparseRows, captures: Doubles, space: int) -> Flags:
        """For each entry, whether the word uses an earlier space in which the photo has a value."""
        photos = pairs.entry_rows()
        is_decided = np.zeros(len(photos), bool)
        for earlier in self._spaces_in_use:
            if earlier < space:
                has_value = ~np.isnan(SPACES[earlier].points(captures)[:, 0])
                is_decided |= has_value[photos] & (self.radii[pairs.indices, earlier] > 0)
        return is_decided

    @cached_property
    def _searches(self) -> list[_ExampleSearch]:
        searches = []
        for number, space in enumerate(SPACES):
            points = space.points(self.captures)
            radii = self.radii[:, number]
            # A place is measured from the photo's exact position, and not from the middle of its
            # cell, so that the nearest of several places can win.
            is_exact = self.is_place & (number == PLACE) & (radii > 0)
            for points_of, search_radii in (
                (space.points, radii * ~is_exact),
                (on_the_globe, np.maximum(radii, CONSTANTS.place_km) * is_exact),
            ):
                used = (search_radii[self.words] > 0) & ~np.isnan(points[:, 0])
                if used.any():
                    examples = WordPoints.of(points[used], self.words[used], self.rows[used])
                    searches.append(_ExampleSearch(number, points_of, examples, search_radii))
        return searches

    @cached_property
    def _spaces_in_use(self) -> set[int]:
        spaces = {search.space for search in self._searches}
        if self.has_map:
            spaces.add(PLACE)
        return spaces
