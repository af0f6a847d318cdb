"""SigLIP's vectors for the cells of a 7 x 7 grid over a photo, at about two bits a value.

A *region* is one cell. A word's *direction* is a vector in the same space. The *margin* of a region
for a word is `dot(region / norm(region), direction)`.

Margins are computed from the quantised codes, as `rust/core/src/regions/` explains. They do not
depend on the SIMD level, the threads, the other photos or the other words.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from kintag._core import regions as core
from kintag.arrays import Bytes, Flags, Floats, Integers
from kintag.errors import InputError

SIDE = core.SIDE
"""The number of regions along each side of a photo."""

REGIONS = SIDE * SIDE
"""The number of regions in a photo. They are numbered row by row from the top left."""


class Directions:
    """Words' directions, prepared for scoring regions. Build it once and use it for many photos.

    Args:
        vectors: Of shape (words, columns), with any norms. Each is rounded to eight bits.
    """

    def __init__(self, vectors: Floats) -> None:
        self.vectors = np.ascontiguousarray(vectors, np.float32)
        self.rounded = core.Directions(self.vectors)

    def __len__(self) -> int:
        return len(self.vectors)

    def __reduce__(self) -> tuple[type[Self], tuple[Floats]]:
        return type(self), (self.vectors,)  # The rounded form is particular to a processor.


class BestRegions(NamedTuple):
    """Each word's score in its best region of each photo.

    Attributes:
        margins: Of shape (photos, words): the maximum margin over the regions.
        shares: Of shape (photos, words): the maximum log-softmax over the regions. That is
            `margin - rivals` for a word that competes, and otherwise
            `margin - logaddexp(rivals, margin)`.
        rivals: Of shape (photos, 49): the log of the softmax's denominator,
            `log(exp(floor) + sum of exp(margin) over the words that compete)`.
    """

    margins: Floats
    shares: Floats
    rivals: Floats


@dataclass(frozen=True, eq=False)
class Regions:
    """The coded regions of some photos.

    Attributes:
        codes: Of shape (photos, bytes), with a record for each photo. A record of zeros is
            *blank*: that photo has no regions, and all of its margins are 0.
        columns: The length of a region's vector.
    """

    codes: Bytes
    columns: int

    def __post_init__(self) -> None:
        expected = core.record_bytes(self.columns)
        if self.codes.dtype != np.uint8 or self.codes.shape[1:] != (expected,):
            raise InputError(
                f"regions of {self.columns} columns take {expected} bytes for each photo, "
                f"got {self.codes.dtype} of shape {self.codes.shape}"
            )

    @classmethod
    def encode(cls, vectors: Floats) -> Self:
        """Quantise vectors of shape (photos, 49, columns). Their norms do not matter."""
        regions = cls.blank(len(vectors), vectors.shape[2])
        for record, of_photo in zip(regions.codes, vectors, strict=True):
            record[:] = core.encode(np.ascontiguousarray(of_photo, np.float32))
        return regions

    @classmethod
    def blank(cls, photos: int, columns: int) -> Self:
        """Return blank records, for photos that have no regions."""
        return cls(np.zeros((photos, core.record_bytes(columns)), np.uint8), columns)

    @classmethod
    def concatenate(cls, parts: Sequence["Regions"]) -> Self:
        """Concatenate the photos of one or more parts."""
        widths = sorted({part.columns for part in parts})
        if len(widths) != 1:
            raise InputError(f"expected regions with one number of columns, got {widths}")
        return cls(np.concatenate([part.codes for part in parts]), widths[0])

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def present(self) -> Flags:
        """For each photo, whether it has regions."""
        return np.asarray(self.codes[:, -core.SCALE_BYTES :].any(axis=1))

    def take(self, rows: Integers | Flags | Sequence[int] | slice) -> Self:
        """Return the regions of some photos. A slice shares their memory."""
        return type(self)(self.codes[rows], self.columns)

    def margins(self, directions: Directions, threads: int = 1) -> Floats:
        """Return every margin, in the shape (photos, 7, 7, words).

        The network sees the upright photo squashed to its input, with nothing cropped. So in a
        photo of `width` by `height`, `[photo, row, column]` is the cell whose left edge is at
        `column * width / 7` and whose top edge is at `row * height / 7`.
        """
        margins = directions.rounded.margins(self._records_for(directions), threads)
        return margins.reshape(len(self), SIDE, SIDE, len(directions))

    def rivals(self, directions: Directions, floor: float, threads: int) -> Floats:
        """Return `log(exp(floor) + sum of exp(margin) over all words)`, as (photos, 49)."""
        return directions.rounded.rivals(self._records_for(directions), floor, threads)

    def best(
        self,
        directions: Directions,
        competes: Flags,
        floor: float,
        threads: int,
        rivals: Floats | None = None,
    ) -> BestRegions:
        """Score each word by its best region. Only one photo's margins are held on each thread.

        Args:
            directions: The words to score.
            competes: For each of them, whether it is in the softmax's denominator.
            floor: The margin of an extra term in the softmax, which stands for all unlisted words.
            threads: The most threads to use.
            rivals: Of shape (photos, 49), if they are known. Otherwise they come from the words
                that compete, with the same bits as the method `rivals` gives for those.
        """
        if rivals is not None:
            rivals = np.ascontiguousarray(rivals, np.float32)
        records = self._records_for(directions)
        competes = np.ascontiguousarray(competes, bool)
        return BestRegions(*directions.rounded.best(records, competes, floor, rivals, threads))

    def _records_for(self, directions: Directions) -> Bytes:
        found = directions.vectors.shape[1]
        if found != self.columns:
            raise InputError(f"expected directions of {self.columns} columns, got {found}")
        return np.ascontiguousarray(self.codes)
