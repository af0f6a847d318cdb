"""Which files are one tile: a raw file with its JPEG, and exact copies."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kintag.arrays import Doubles, Flags, Integers
from kintag.decision.context.spaces import unique_rows

NOT_ENCODED = 0
"""The digest of a photo that has no vector yet."""


@dataclass(frozen=True, eq=False)
class Tiles:
    """A tile is known by the number of its *cover*, the photo that the grid shows for it.

    Attributes:
        cover_of: For each photo, the cover of its tile.
    """

    cover_of: Integers

    @classmethod
    def joining(cls, groupings: Sequence[Integers], best_first: Integers) -> Self:
        """Join the photos that share a label in any grouping.

        Args:
            groupings: Each has a label for each photo, which is less than the number of photos.
            best_first: All photos. The first of a tile's is its cover.
        """
        rank = np.argsort(best_first)
        while True:  # A copy of a raw file takes two rounds to reach the JPEG.
            before = rank
            for labels in groupings:
                best_of_label = np.full(len(rank), len(rank))
                np.minimum.at(best_of_label, labels, rank)
                rank = best_of_label[labels]
            if np.array_equal(rank, before):
                return cls(best_first[rank])

    @cached_property
    def is_cover(self) -> Flags:
        """For each photo, whether it is a cover."""
        return np.asarray(self.cover_of == np.arange(len(self.cover_of)))

    @cached_property
    def sizes(self) -> Integers:
        """For each cover the number of its tile's files, and 0 for other photos."""
        return np.bincount(self.cover_of, minlength=len(self.cover_of))

    def files_of(self, photo: int) -> list[int]:
        """Return all the photos of one photo's tile, with the cover first."""
        cover = int(self.cover_of[photo])
        return [cover, *self._hidden_behind.get(cover, [])]

    def covers(self, photos: Collection[int]) -> Integers:
        """Return the tiles that have any of these photos, ascending."""
        return np.unique(self.cover_of[list(photos)])

    def wholly_among(self, photos: Collection[int]) -> Integers:
        """Return the tiles that have only these photos, ascending."""
        covers, counts = np.unique(self.cover_of[list(photos)], return_counts=True)
        return np.asarray(covers[counts == self.sizes[covers]])

    def where_any(self, flags: Flags) -> Flags:
        """Flag the covers of the tiles that have a flagged file."""
        found = np.zeros(len(flags), bool)
        found[self.cover_of[flags]] = True
        return found

    def where_all(self, flags: Flags) -> Flags:
        """Flag the covers of the tiles that have only flagged files."""
        return self.is_cover & ~self.where_any(~flags)

    @cached_property
    def _hidden_behind(self) -> dict[int, list[int]]:
        hidden = defaultdict(list)
        for photo in np.flatnonzero(~self.is_cover).tolist():
            hidden[int(self.cover_of[photo])].append(photo)
        return hidden


def exact_copies(digests: Integers, sizes: Integers, captures: Doubles) -> Integers:
    """Label alike the photos that have one vector, file size, time and position.

    Unlike comparing their bytes, that reads no file, and still holds once both have been given the
    same keywords.
    """
    labels = np.arange(len(digests))
    _, digest_numbers, counts = np.unique(digests, return_inverse=True, return_counts=True)
    alike = np.flatnonzero((counts[digest_numbers] > 1) & (digests != NOT_ENCODED))
    if len(alike):
        firsts, numbers = unique_rows(
            digests[alike], sizes[alike], *np.nan_to_num(captures[alike]).T
        )
        labels[alike] = alike[firsts][numbers]
    return labels
