"""Telling copies and bursts from photos that are merely alike.

The copies of a photo lie much nearer to it than any other photo does, so they show as a jump in
the distances to its neighbours. How large a jump chance can make depends on how many dimensions
the data really has, which those same distances reveal.
"""

import numpy as np

from kintag.arrays import Doubles, Integers

MOST_COPIES = 64
"""More photos than this in one spot are a common scene, and not a burst."""

# The share of photos in evenly spread data whose nearest neighbour may pass for a copy.
_FALSE_ALARMS = 1e-3

# The mildest jumps that count, as the ratio of the distances before and after them.
_BURST_RATIO = 0.7
_DUPLICATE_RATIO = 0.1


def copy_ratio(distances: Doubles, *, bursts: bool) -> float:
    """The ratio of successive distances (queries, k) below which a jump is no accident."""
    near, far = distances[:, distances.shape[1] // 4], distances[:, -1]
    usable = near > 0
    # In m dimensions, four times the neighbours lie within 4 ** (1 / m) times the distance.
    growth = np.median(far[usable] / near[usable]) if usable.any() else 1.0
    by_chance = _FALSE_ALARMS ** (np.log(growth) / np.log(4))
    return float(np.clip(by_chance, 1e-3, _BURST_RATIO if bursts else _DUPLICATE_RATIO))


def count_copies(distances: Doubles, ratio: float, stored: int) -> Integers:
    """How many of each query's neighbours (queries, k), of `stored` photos, lie before a jump."""
    before = distances[:, :-1][:, :MOST_COPIES]
    jumps = before < ratio * distances[:, 1 : MOST_COPIES + 1]
    # A jump after much of a small collection only shows that the rest is odd.
    most = max(2, stored // 4)
    jumps[:, most:] &= before[:, most:] == 0
    counts: Integers = (jumps * np.arange(1, jumps.shape[1] + 1)).max(axis=1, initial=0)
    return counts
