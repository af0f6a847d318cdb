"""Detecting near-duplicates and bursts, as opposed to photos that are merely alike.

The copies of a photo lie much nearer to it than any other photo does, so they show as a jump in
the distances to its neighbours. A jump is measured by the ratio of the distances before and after
it. How low chance can take that ratio depends on the intrinsic dimension of the data, which is
estimated from the same distances.
"""

import numpy as np

from kintag.arrays import Doubles, Integers

MOST_COPIES = 64
"""More photos than this in one spot are a common scene, and not a burst."""

# The share of photos in evenly spread data whose nearest neighbour may pass for a copy.
_FALSE_ALARMS = 1e-3

# The greatest ratio that counts: for any rows, for photos, and for photos full of bursts.
_DUPLICATE_RATIO = 0.1
_BURST_RATIO = 0.6
_LOOSE_BURST_RATIO = 0.88

# Few photos have a jump within this factor of the limit. If more than this share do, the
# collection is full of loose copies.
_JUST_MISSED = 1.1
_CROWDED = 0.06


def copy_ratio(distances: Doubles, *, bursts: bool) -> float:
    """Return the ratio below which a jump in these distances (queries, k) is no accident."""
    distances = distances[:, :MOST_COPIES]
    near = distances[:, distances.shape[1] // 4]
    far = distances[:, -1]
    usable = near > 0
    # In m dimensions, four times the neighbours lie within 4 ** (1 / m) times the distance.
    growth = np.float64(1)
    if usable.any():
        growth = np.median(far[usable] / near[usable])
    by_chance = _FALSE_ALARMS ** (np.log(growth) / np.log(4))
    greatest = _DUPLICATE_RATIO
    if bursts:
        greatest = _BURST_RATIO
    return float(np.clip(by_chance, 1e-3, greatest))


def loosened(ratio: float, distances: Doubles) -> float:
    """Raise `ratio` for as long as jumps in these distances (queries, k) crowd just above it."""
    ratios = _ratios(distances[:, : MOST_COPIES + 1])
    while ratio < _LOOSE_BURST_RATIO:
        looser = min(ratio * _JUST_MISSED, _LOOSE_BURST_RATIO)
        missed = ((ratio <= ratios) & (ratios < looser)).any(axis=1).sum()
        # The square root is the margin for luck in a small collection.
        if missed < _CROWDED * len(ratios) + np.sqrt(len(ratios)):
            break
        ratio = looser
    return ratio


def count_copies(distances: Doubles, ratio: float, stored: int) -> Integers:
    """Count each query's neighbours (queries, k) before the last jump, among `stored` photos."""
    ratios = _ratios(distances[:, : MOST_COPIES + 1])
    jumps = ratios < ratio
    # A jump after much of a small collection only shows that the rest is odd.
    most = max(2, stored // 4)
    jumps[:, most:] &= ratios[:, most:] == 0
    counts: Integers = (jumps * np.arange(1, jumps.shape[1] + 1)).max(axis=1, initial=0)
    return counts


def _ratios(distances: Doubles) -> Doubles:
    before = distances[:, :-1]
    after = distances[:, 1:]
    ratios: Doubles = np.divide(before, after, out=np.ones_like(before), where=after > 0)
    return ratios
