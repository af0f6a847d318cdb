"""Synthetic vectors that stand in for a collection's untagged photos in a saved model.

A word that has only yeses is learned against the rest of the collection. `add`, `remove` and
`refit` must learn it again without that collection, and a model may not store photos that nobody
judged. So it stores random mixtures of them.
"""

import hashlib

import numpy as np

from kintag._core import scoring as core
from kintag.arrays import Floats

_MOST = 256
# Mixtures of fewer photos would nearly give those photos away.
_FEWEST_MIXED = 10


def stand_ins_wanted(photos: int) -> int:
    """Return how many stand-ins to make: too few to work the photos' own vectors out from."""
    if photos < _FEWEST_MIXED:
        return 0
    return min(photos // 2, _MOST)


def stand_ins_for(inputs: Floats, threads: int) -> Floats:
    """Draw stand-ins from a Gaussian with the mean and covariance of these rows."""
    mean = inputs.mean(axis=0, dtype=np.float64).astype(np.float32)
    # The seed comes from the photos themselves, so it cannot be recovered from a model.
    seed = int.from_bytes(hashlib.blake2s(inputs.tobytes()).digest())
    shape = stand_ins_wanted(len(inputs)), len(inputs)
    mixtures = np.random.default_rng(seed).standard_normal(shape, np.float32) / len(inputs) ** 0.5
    mixtures -= mixtures.mean(axis=0)  # So that their mean is the photos' own.
    spread = core.products(mixtures, np.ascontiguousarray((inputs - mean).T), threads)
    return np.asarray(mean + spread)
