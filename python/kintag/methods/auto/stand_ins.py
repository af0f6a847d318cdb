"""Made-up vectors that stand in for a collection's untagged photos once those are out of reach.

A word that has only yeses is learned against the rest of the collection. `add`, `remove` and
`refit` learn it again without that collection, and a model must not keep photos that nobody judged.
"""

import hashlib

import numpy as np

from kintag._core import scoring as core
from kintag.arrays import Floats

_MOST = 256
# Mixtures of fewer photos would nearly give those photos away.
_FEWEST_MIXED = 10


def stand_ins_wanted(photos: int) -> int:
    """Too few for the photos' own vectors to be worked out from them."""
    return min(photos // 2, _MOST) if photos >= _FEWEST_MIXED else 0


def stand_ins_for(inputs: Floats, threads: int) -> Floats:
    """Draws from a Gaussian with the mean and covariance of these rows."""
    mean = inputs.mean(axis=0, dtype=np.float64).astype(np.float32)
    seed = int.from_bytes(hashlib.blake2s(inputs.tobytes()).digest())  # A model does not tell it.
    shape = stand_ins_wanted(len(inputs)), len(inputs)
    mixtures = np.random.default_rng(seed).standard_normal(shape, np.float32) / len(inputs) ** 0.5
    mixtures -= mixtures.mean(axis=0)  # So that their mean is the photos' own.
    spread = core.products(mixtures, np.ascontiguousarray((inputs - mean).T), threads)
    return np.asarray(mean + spread)
