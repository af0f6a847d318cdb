"""Visual terms: a photo as weighted counts of codes, and of pairs of neighbouring codes."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np

from kintag._core import terms as core
from kintag.arrays import Floats, as_count
from kintag.errors import InputError, ModelFileError, check_choice
from kintag.features.blocks import (
    BLOCK_FEATURES,
    REVISION,
    BlockSample,
    as_points,
    describe_blocks,
    in_batches,
)
from kintag.features.pipeline import Steps
from kintag.sparse import SparseRows

PhotoPass: TypeAlias = Callable[[Steps[Any], str], Iterator[Any]]
"""Runs steps on the same photos each time that it is called. The text names the stage."""

_MAX_CODES = 1 << 20
_BLOCKS_PER_CODE = 1024  # About as many as LBG samples.
_MIN_BLOCKS_PER_CODE = 12

Pairs: TypeAlias = Literal["none", "ordered", "merged"]
"""Which bigrams are counted. Merging (a, b) with (b, a) halves the work, and changes no score."""


def as_code_count(n_codes: object) -> int:
    """Return `n_codes` if a codebook can have that size."""
    count = as_count(n_codes, "n_codes")
    if count > _MAX_CODES:
        raise InputError(f"n_codes must be at most {_MAX_CODES:,}, got {count}")
    return count


@dataclass(frozen=True)
class TermSettings:
    """How dictionaries are learned.

    Attributes:
        shrink: Use fewer codes for a few photos, which would otherwise have no terms in common.
        normalize: As in `Dictionary`.
    """

    n_codes: int = 128
    shrink: bool = True
    pairs: Pairs = "merged"
    normalize: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        core.vocabulary_size(as_code_count(self.n_codes), self.pairs)


def count_terms(
    blocks: Sequence[Floats], codebook: Floats, *, pairs: Pairs, threads: int
) -> SparseRows:
    """Count the terms (photos, terms) in each photo's blocks (down, across, values)."""
    codes = core.nearest_codes(as_points(blocks), codebook, threads)
    shapes = np.array([photo.shape[:2] for photo in blocks], np.uint32)
    counted = core.count_terms(codes, shapes, len(codebook), pairs, threads)
    return SparseRows.from_lengths(*counted, core.vocabulary_size(len(codebook), pairs))


@dataclass(frozen=True, eq=False)
class Dictionary:
    """The visual terms of one block feature.

    Attributes:
        codebook: Of shape (codes, values in a block).
        weights: For each term, 1 minus its normalised entropy over the training photos.
        normalize: Whether a row holds the square roots of its weighted counts, scaled to unit
            length. Otherwise it holds weighted frequencies.
    """

    block_feature: str
    codebook: Floats
    pairs: Pairs
    weights: Floats
    normalize: bool
    revision: int = REVISION

    def __post_init__(self) -> None:
        if self.block_feature not in BLOCK_FEATURES or self.revision != REVISION:
            raise ModelFileError(
                f"the model needs revision {self.revision} of {self.name}, "
                "which this release lacks; upgrade kintag"
            )

    @property
    def name(self) -> str:
        """What `features=` calls it."""
        return f"{self.block_feature}-terms"

    def rows(self, blocks: Sequence[Floats], *, threads: int) -> SparseRows:
        """A row (photos, terms) for each photo's blocks (down, across, values)."""
        return self.weigh(count_terms(blocks, self.codebook, pairs=self.pairs, threads=threads))

    def weigh(self, counts: SparseRows) -> SparseRows:
        """Turn counts into rows. A term of weight 0 keeps its entry, as a zero."""
        return counts.with_data(core.weigh_terms(counts, counts.data, self.weights, self.normalize))


def learn_dictionaries(
    read: PhotoPass, n_photos: int, names: Sequence[str], settings: TermSettings, *, threads: int
) -> list[tuple[Dictionary, SparseRows]]:
    """Learn a dictionary for each named block feature, and give the photos' rows under it."""
    for name in names:
        check_choice("block feature", name, BLOCK_FEATURES)
    describe = partial(describe_blocks, names=names)
    blocks_per_photo = math.ceil(_BLOCKS_PER_CODE * settings.n_codes / n_photos)
    described = read(Steps(describe), "Describing blocks")
    sample = BlockSample.of(described, blocks_per_photo, settings.seed)
    n_codes = settings.n_codes
    if settings.shrink:
        codes_with_enough_blocks = len(sample.points[0]) // _MIN_BLOCKS_PER_CODE
        n_codes = min(n_codes, max(sample.n_photos, codes_with_enough_blocks))
    codebooks = [
        core.lbg(points, n_codes, False, settings.seed, threads) for points in sample.points
    ]

    counted: list[list[SparseRows]] = [[] for _ in names]
    for batch in in_batches(sample.all_blocks or read(Steps(describe), "Counting terms")):
        for parts, codebook, blocks in zip(counted, codebooks, batch, strict=True):
            parts.append(count_terms(blocks, codebook, pairs=settings.pairs, threads=threads))

    learned = []
    for name, codebook, parts in zip(names, codebooks, counted, strict=True):
        counts = SparseRows.stack(parts)
        weights = core.entropy_weights(counts, counts.data)
        dictionary = Dictionary(name, codebook, settings.pairs, weights, settings.normalize)
        learned.append((dictionary, dictionary.weigh(counts)))
    return learned
