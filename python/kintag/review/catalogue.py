"""All that is known of the photos apart from their words: folder, date, place and tile."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property

import numpy as np

from kintag.arrays import Doubles, Flags, Floats, Integers
from kintag.data.captures import unknown_captures
from kintag.data.roster import digest
from kintag.data.trips import dated_trips
from kintag.files.suffixes import RAW_SUFFIXES
from kintag.pixels.capture import Capture
from kintag.review.dates import PhotoDates
from kintag.review.tiles import NOT_ENCODED, Tiles, exact_copies
from kintag.words import word_key


class Catalogue:
    """Each array has an entry for each photo. What follows from them is worked out when asked for.

    Attributes:
        names: Each photo's path from the top folder.
        folders: The paths of the folders that hold photos. That of the top folder is empty.
        folder_numbers: Each photo's position in `folders`.
        captures: Each photo's `Capture`.
        digests: Of each photo's vector, or `NOT_ENCODED`.
        raw_of: For each photo, a raw file of the same shot, or else the photo itself.
        unreadable: By photo, why it cannot be read.
        towns: For one photo of each trip that has positions, the name of the trip's town.
        is_new: Whether a photo has arrived since the review of the day `new_since`.
    """

    def __init__(self, names: Sequence[str], sizes: Sequence[int]) -> None:
        self.names = names
        numbers: dict[str, int] = {}
        self.folder_numbers: Integers = np.array(
            [numbers.setdefault(name.rpartition("/")[0], len(numbers)) for name in names]
        )
        self.folders = list(numbers)
        self.is_raw = np.array([name[name.rfind(".") :].lower() in RAW_SUFFIXES for name in names])
        self.captures: Doubles = unknown_captures(len(names))
        self.digests: Integers = np.full(len(names), NOT_ENCODED, np.int64)
        self.raw_of: Integers = np.arange(len(names))
        self.unreadable: dict[int, str] = {}
        self.towns: dict[int, str] = {}
        self.is_new = np.zeros(len(names), bool)
        self.new_since: date | None = None

        self._sizes: Integers = np.array(sizes, np.int64)
        self._tiles = Tiles(np.arange(len(names)))
        self._are_tiles_outdated = True
        self._dates: PhotoDates | None = None
        self._trips: Integers | None = None

    def set_capture(self, photo: int, capture: Capture) -> bool:
        """Store a photo's time and position, and return whether they have changed."""
        if self.captures[photo].tobytes() == np.array(capture).tobytes():  # As NaN != NaN.
            return False
        self.captures[photo] = capture
        self._dates = None
        self._trips = None
        self._are_tiles_outdated = True
        return True

    def set_vectors(self, photos: Sequence[int], vectors: Floats) -> None:
        """Note the digests of photos that have been encoded."""
        digests = np.array(list(map(digest, vectors)), np.uint64).view(np.int64)
        if not np.array_equal(self.digests[photos], digests):
            self.digests[photos] = digests
            self._are_tiles_outdated = True

    def set_raw(self, photo: int, raw: int) -> None:
        """Note that a photo is the same shot as a raw file."""
        self.raw_of[photo] = raw
        self._are_tiles_outdated = True

    def set_unreadable(self, photo: int, reason: str) -> None:
        """Note why a photo cannot be read. The first reason stays."""
        self.unreadable.setdefault(photo, reason)
        self._are_tiles_outdated = True

    def set_replaced(self, photo: int, size: int) -> None:
        """Forget what was known of a picture, as another has taken its name."""
        self._sizes[photo] = size
        self.digests[photo] = NOT_ENCODED
        self.unreadable.pop(photo, None)
        parted = np.append(np.flatnonzero(self.raw_of == photo), photo)
        self.raw_of[parted] = parted
        self._are_tiles_outdated = True

    @property
    def is_unreadable(self) -> Flags:
        """For each photo, whether it cannot be read."""
        flags = np.zeros(len(self.names), bool)
        flags[list(self.unreadable)] = True
        return flags

    @property
    def tiles(self) -> Tiles:
        """The tiles, which stay the same object until one of them changes."""
        if self._are_tiles_outdated:
            copies = exact_copies(self.digests, self._sizes, self.captures)
            # The best cover is readable, then dated, and then no raw file.
            is_undated = np.isnan(self.captures[:, 0])
            best_first = np.lexsort((self.is_raw, is_undated, self.is_unreadable))
            tiles = Tiles.joining([self._shots(), copies], best_first)
            if not np.array_equal(tiles.cover_of, self._tiles.cover_of):
                self._tiles = tiles
            self._are_tiles_outdated = False
        return self._tiles

    def _shots(self) -> Integers:
        """Label each photo with its shot's first raw file. A JPEG may lead there through a DNG."""
        labels = self.raw_of
        while not np.array_equal(labels[labels], labels):
            labels = labels[labels]
        return labels

    @property
    def dates(self) -> PhotoDates:
        """When each photo was taken."""
        if self._dates is None:
            self._dates = PhotoDates.of(self.captures[:, 0])
        return self._dates

    @property
    def trips(self) -> Integers:
        """Each photo's trip as the model finds them, numbered in time, or `UNDATED`."""
        if self._trips is None:
            self._trips = dated_trips(self.captures)
        return self._trips

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each photo's number, by its name."""
        return {name: photo for photo, name in enumerate(self.names)}

    @cached_property
    def searchable_names(self) -> list[str]:
        """`names`, as `searchable` spells them."""
        return list(map(searchable, self.names))


def searchable(path: str) -> str:
    """Return a path in lower case, with Windows's slashes and a Mac's accents normalised."""
    return word_key(path.replace("\\", "/"))
