"""The regions of a list of photos, some of which may have none.

A photo's regions take 10 KB, and each verdict makes learning select, join and reorder lists of
thousands of photos. So a store holds only row numbers into shared blocks, and those operations
copy no regions.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from kintag.arrays import Flags, Floats, Integers
from kintag.features.regions import Regions

_NO_REGIONS = -1
_PHOTOS_AT_ONCE = 1024
# Each decision on the review page adds a block, and each block costs a call of the kernel.
_MOST_BLOCKS = 32


class RegionBlock(NamedTuple):
    """Some photos' regions, with their `Regions.rivals` for a model's words once computed."""

    regions: Regions
    rivals: Floats | None = None

    def take(self, rows: Integers | slice) -> "RegionBlock":
        """Return the block of some of these photos."""
        if self.rivals is None:
            return RegionBlock(self.regions.take(rows))
        return RegionBlock(self.regions.take(rows), self.rivals[rows])


@dataclass(frozen=True, eq=False)
class RegionStore:
    """An immutable list of photos' regions.

    Attributes:
        blocks: The regions, which other stores may share.
        rows: For each photo, its row counted through all the blocks, or -1 if it has no regions.
    """

    blocks: tuple[RegionBlock, ...]
    rows: Integers

    @classmethod
    def none(cls, photos: int) -> Self:
        """Return a store of photos that have no regions, such as precomputed vectors."""
        return cls((), np.full(photos, _NO_REGIONS))

    @classmethod
    def of(cls, regions: Regions, rivals: Floats | None = None) -> Self:
        """Return a store with one photo for each record."""
        rows = np.where(regions.present, np.arange(len(regions)), _NO_REGIONS)
        return cls((RegionBlock(regions, rivals),), rows)

    @classmethod
    def stack(cls, stores: Sequence["RegionStore"]) -> Self:
        """Concatenate the photos of several stores."""
        blocks: list[RegionBlock] = []
        rows = [np.empty(0, np.int64)]
        first = 0
        for store in stores:
            rows.append(np.where(store.present, first + store.rows, _NO_REGIONS))
            if store.has_any:
                blocks += store.blocks
                first += sum(len(block.regions) for block in store.blocks)
        return cls(tuple(blocks), np.concatenate(rows))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def present(self) -> Flags:
        """For each photo, whether it has regions."""
        return np.asarray(self.rows != _NO_REGIONS)

    @property
    def has_any(self) -> bool:
        """Whether any photo has regions."""
        return bool(self.blocks) and bool(self.present.any())

    def take(self, photos: Integers | Flags | slice) -> Self:
        """Return the store of some of these photos."""
        return type(self)(self.blocks, self.rows[photos])

    def runs(self) -> Iterator[tuple[Integers, RegionBlock]]:
        """Yield the photos that have regions in chunks: their positions, and their block."""
        first = 0
        for block in self.blocks:
            last = first + len(block.regions)
            photos = np.flatnonzero((first <= self.rows) & (self.rows < last))
            for start in range(0, len(photos), _PHOTOS_AT_ONCE):
                run = photos[start : start + _PHOTOS_AT_ONCE]
                rows = self.rows[run] - first
                if (np.diff(rows) == 1).all():  # A slice needs no copy.
                    yield run, block.take(slice(rows[0], rows[-1] + 1))
                else:
                    yield run, block.take(rows)
            first = last

    def compacted(self) -> Self:
        """Return a store with one block, which holds only these photos' regions."""
        if not self.has_any:
            return self.none(len(self))
        count = int(self.present.sum())
        first = self.blocks[0]
        rows = np.where(self.present, np.cumsum(self.present) - 1, _NO_REGIONS)
        if len(self.blocks) == 1 and len(first.regions) == count and (rows == self.rows).all():
            return self

        regions = Regions.blank(count, first.regions.columns)
        rivals = None
        if first.rivals is not None and all(block.rivals is not None for block in self.blocks):
            rivals = np.empty((count, first.rivals.shape[1]), np.float32)
        for photos, run in self.runs():
            regions.codes[rows[photos]] = run.regions.codes
            if rivals is not None:
                rivals[rows[photos]] = run.rivals
        return type(self)((RegionBlock(regions, rivals),), rows)

    def compacted_if_fragmented(self) -> Self:
        """Compact the store if it has many blocks."""
        if len(self.blocks) > _MOST_BLOCKS:
            return self.compacted()
        return self

    def with_rivals(self, rivals_of: Callable[[Regions], Floats]) -> Self:
        """Return a store in which every block has rivals, computing those that are missing."""
        blocks = list(self.blocks)
        for position, block in enumerate(blocks):
            if block.rivals is None:
                blocks[position] = RegionBlock(block.regions, rivals_of(block.regions))
        return type(self)(tuple(blocks), self.rows)

    def without_rivals(self) -> Self:
        """Return a store with no rivals. They are outdated when the competing words change."""
        return type(self)(tuple(RegionBlock(block.regions) for block in self.blocks), self.rows)
