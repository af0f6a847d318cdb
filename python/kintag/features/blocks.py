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

# About 13,000 photos of 256 x 171 pixels with colour and texture. More are read twice.
MAX_BYTES_KEPT = 320 << 20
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
class BlockSample:
    """What is kept from one pass over a collection.

    Attributes:
        n_photos: How many were read.
        points: For each block feature, blocks sampled equally from every photo.
        all_blocks: Each photo's result of `describe_blocks`, or None if they would not all fit.
    """

    n_photos: int
    points: list[Floats]
    all_blocks: list[list[Floats]] | None

    @classmethod
    def of(cls, described: Iterable[list[Floats]], blocks_per_photo: int, seed: int) -> Self:
        """Read each photo's result of `describe_blocks`. There must be at least one."""
        random = np.random.default_rng(seed)
        bytes_left = MAX_BYTES_KEPT
        sampled = []
        all_blocks = []
        for features in described:
            down, across, _ = features[0].shape
            chosen = random.permutation(down * across)[:blocks_per_photo]
            sampled.append([blocks.reshape(down * across, -1)[chosen] for blocks in features])
            bytes_left -= sum(blocks.nbytes for blocks in features)
            all_blocks.append(features)
            if bytes_left < 0:
                all_blocks.clear()
        points = [as_points(blocks) for blocks in zip(*sampled, strict=True)]
        return cls(len(sampled), points, all_blocks or None)
