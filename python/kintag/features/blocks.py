"""Photos as grids of block vectors, held in bounded memory while codebooks are learned."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from kintag._core import terms as core
from kintag.arrays import Floats
from kintag.pixels import Photo

BLOCK_FEATURES = tuple(core.BLOCK_FEATURES)

REVISION = 1
"""Raised whenever a block's vector changes. A model records it, and refuses another."""

# About 13,000 photos of 256 x 171 pixels under colour and texture. More are read a second time.
MOST_BYTES_KEPT = 320 << 20
_PHOTOS_PER_BATCH = 256


def describe_blocks(photo: Photo, names: Sequence[str]) -> list[Floats]:
    """For each named block feature, an array of shape (blocks down, blocks across, values)."""
    return core.describe_blocks(photo.pixels, names)


def as_points(blocks: Iterable[Floats]) -> Floats:
    """The blocks of one or more photos as one matrix, in reading order."""
    return np.concatenate([photo.reshape(-1, photo.shape[-1]) for photo in blocks])


def in_batches(described: Iterable[list[Floats]]) -> Iterator[list[Sequence[Floats]]]:
    """Regroup results of `describe_blocks`: for each block feature, some photos' blocks."""
    photos = iter(described)
    while batch := list(islice(photos, _PHOTOS_PER_BATCH)):
        yield list(zip(*batch, strict=True))


@dataclass(frozen=True)
class Survey:
    """What one reading of a collection leaves.

    Attributes:
        photos: How many were read.
        samples: For each block feature, blocks drawn equally from every photo.
        kept: Each photo's result of `describe_blocks`, or None if they would not all fit.
    """

    photos: int
    samples: list[Floats]
    kept: list[list[Floats]] | None

    @classmethod
    def of(cls, described: Iterable[list[Floats]], blocks_per_photo: int, seed: int) -> Self:
        """Read each photo's result of `describe_blocks`. There must be at least one."""
        random, room = np.random.default_rng(seed), MOST_BYTES_KEPT
        drawn, kept = [], []
        for features in described:
            down, across, _ = features[0].shape
            chosen = random.permutation(down * across)[:blocks_per_photo]
            drawn.append([blocks.reshape(down * across, -1)[chosen] for blocks in features])
            room -= sum(blocks.nbytes for blocks in features)
            kept.append(features)
            if room < 0:
                kept.clear()
        samples = [as_points(blocks) for blocks in zip(*drawn, strict=True)]
        return cls(len(drawn), samples, kept or None)
