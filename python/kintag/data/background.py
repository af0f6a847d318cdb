"""A collection's untagged photos. They are used while learning, and not kept in a model."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kintag.arrays import Doubles, Flags, Floats
from kintag.features.extraction import Extracted
from kintag.features.region_store import RegionStore

# Enough to hold the look-alikes of a word, and few enough to learn from between two key presses.
_SAMPLE = 2048
# Enough to tell a word's rate in a collection within a few percent, and encoded in seconds.
_SMALLEST_SURVEY = 256


class Background(NamedTuple):
    """A collection's untagged photos.

    Attributes:
        vectors: The features of those that are in the collection's sample.
        regions: The regions of the same sample.
        captures: The time and position of every untagged photo.
        rivals: For each vector, what `whole_rivals` gives, if the caller has computed that.
        is_always_given: Whether the caller will pass these photos at every later change, so that
            the model need not store stand-ins for them.
    """

    vectors: Floats
    regions: RegionStore
    captures: Doubles
    rivals: Floats | None = None
    is_always_given: bool = False


NO_BACKGROUND = Background(np.empty((0, 0), np.float32), RegionStore.none(0), np.empty((0, 3)))


class Survey(NamedTuple):
    """A uniform sample of the untagged and partial photos, for estimating the words' rates.

    Attributes:
        share: The share of the collection that those photos make up.
    """

    photos: Extracted
    share: float


def survey_size(whole_photos: int) -> int:
    """Return how many photos to draw for a `Survey`, before the fully tagged ones are dropped.

    Its rates are compared with those of the fully tagged photos, so more than those add little.
    """
    return min(max(whole_photos, _SMALLEST_SURVEY), _SAMPLE)


def sample_share(photos: int, size: int = _SAMPLE) -> float:
    """Return the share of a collection of this many photos that is in its sample."""
    return min(1.0, size / max(photos, 1))


def in_sample(ids: Sequence[str], photos: int, size: int = _SAMPLE) -> Flags:
    """For each id, whether its photo is in the sample of a collection of this many photos.

    That depends on a photo's id alone, so the sample stays the same while photos are judged.
    """
    share = sample_share(photos, size)
    if share == 1:
        return np.ones(len(ids), bool)
    names = ((name or str(row)).encode(errors="surrogatepass") for row, name in enumerate(ids))
    hashes = b"".join(hashlib.blake2s(name, digest_size=4).digest() for name in names)
    return np.asarray(np.frombuffer(hashes, "<u4") < share * 2**32)
