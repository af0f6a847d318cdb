"""Narrowing all that the page shows, counts and writes to some of the tiles."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kintag.arrays import Flags
from kintag.errors import InputError
from kintag.review.catalogue import Catalogue
from kintag.review.dates import Period
from kintag.review.state import ReviewState

NO_DATE = "none"


class TileFilter(NamedTuple):
    """A tile must meet every condition. By default there is none.

    Attributes:
        folder: The path of a folder that holds one of its files, at any depth.
        date: A period, as `Period.parse` reads it, or `NO_DATE`.
        new: All its files have arrived since the last review.
        untagged: None of its files has a keyword, not even a guess.
        written: A guess has been written into it.
        unreadable: One of its files cannot be read.
        among_first: Its cover is among this many photos. While photos are being encoded, that keeps
            a write to what was listed.
    """

    folder: str = ""
    date: str = ""
    new: bool = False
    untagged: bool = False
    written: bool = False
    unreadable: bool = False
    among_first: int | None = None

    def passing(self, state: ReviewState) -> Flags:
        """For each photo, return whether it is the cover of a tile that passes."""
        catalogue = state.catalogue
        index = state.index
        tiles = catalogue.tiles
        passes = tiles.is_cover.copy()
        if self.folder:
            passes &= tiles.where_any(in_folders(catalogue, self._holds))
        if self.date:
            passes &= self._on_date(catalogue)
        if self.new:
            passes &= tiles.where_all(catalogue.is_new)
        if self.untagged:
            passes &= tiles.where_all(~(index.has_own_words | index.has_guesses))
        if self.written:
            passes &= tiles.where_any(index.has_guesses)
        if self.unreadable:
            passes &= tiles.where_any(catalogue.is_unreadable)
        if self.among_first is not None:
            passes[self.among_first :] = False
        return passes

    def _holds(self, folder: str) -> bool:
        return f"{folder}/".startswith(f"{self.folder}/")

    def _on_date(self, catalogue: Catalogue) -> Flags:
        if self.date == NO_DATE:
            return ~catalogue.dates.is_dated
        period = Period.parse(self.date)
        if period is None:
            raise InputError(f"{self.date!r} is no date; write one as 2019, 2019-05 or 2019-05-03")
        return catalogue.dates.within(period)


NO_FILTER = TileFilter()


def in_folders(catalogue: Catalogue, is_wanted: Callable[[str], bool]) -> Flags:
    """For each photo, return whether the path of its folder is wanted."""
    return np.array(list(map(is_wanted, catalogue.folders)), bool)[catalogue.folder_numbers]
