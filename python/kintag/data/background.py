"""A collection's untagged photos. They are used while learning, and not kept in a model."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kintag.arrays import Doubles, Flags, Floats
from kintag.features.region_store import RegionStore

# Enough to hold the look-alikes of a word, and few enough to learn from between two key presses.
_SAMPLE = 2048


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


def sample_share(photos: int) -> float:
    """Return the share of a collection of this size that is in its sample."""
    return min(1.0, _SAMPLE / max(photos, 1))


def in_sample(ids: Sequence[str], photos: int) -> Flags:
    """For each id, whether its photo is in the sample of a collection of this size.

    That depends on a photo's id alone, so the sample stays the same while photos are judged.
    """
    if sample_share(photos) == 1:
        return np.ones(len(ids), bool)
    names = ((name or str(row)).encode(errors="surrogatepass") for row, name in enumerate(ids))
    hashes = b"".join(hashlib.blake2s(name, digest_size=4).digest() for name in names)
    return np.asarray(np.frombuffer(hashes, "<u4") < sample_share(photos) * 2**32)
