"""Calibration: the map from a score to the probability that the word is right."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from kintag.arrays import Doubles, Integers
from kintag.decision.constants import CONSTANTS
from kintag.sparse import SparseRows


@dataclass(frozen=True, eq=False)
class Calibration:
    """A rising, piecewise linear map from scores to chances: isotonic regression, smoothed.

    Attributes:
        knots: Scores, ascending.
        rates: The chance at each knot.
    """

    knots: Doubles
    rates: Doubles

    @classmethod
    def fit(cls, scores: SparseRows, labels: SparseRows) -> Self:
        """Learn from the scores of held-out photos and their true words."""
        if not len(scores.data):
            return cls(np.zeros(1), np.full(1, 0.5))
        order = np.argsort(scores.data)  # Ties share a bin, so their order plays no part.
        values = scores.data[order].astype(np.float64)
        right = scores.found_in(labels)[order]
        starts = _bin_starts(values, np.flatnonzero(right))
        sizes = np.diff(starts, append=len(values))
        # Half a right and half a wrong word in every bin keep a small sample from certainty.
        rates = (np.add.reduceat(right, starts, dtype=float) + 0.5) / (sizes + 1)
        rising = isotonic_regression(rates, weights=sizes + 1)

        # Each step of the isotonic fit gives one knot, at its median score.
        rates, first_bins = np.unique(rising, return_index=True)
        starts = starts[first_bins]
        middles = values[(starts + np.append(starts[1:], len(values)) - 1) // 2]
        # The ends slope too, so that the order of scores survives as the order of chances.
        knots, first = np.unique([*middles, values[0], values[-1]], return_index=True)
        return cls(knots, np.array([*rates, rates[0] / 2, (1 + rates[-1]) / 2])[first])

    def for_rough_chances(self, trust: float) -> Self:
        """Return `trust * this map + (1 - trust) * 0.95 * score`, for scores that are like chances.

        The result falls to nearly 0 at a score of 0, and keeps the order of negative scores.
        """
        knots = np.union1d(self.knots[self.knots > 0], [1.0])
        fitted = np.interp(knots, self.knots, self.rates)
        as_is = np.interp(knots, [0, 1], [0, 0.95])
        rates = trust * fitted + (1 - trust) * as_is
        return type(self)(np.r_[-1.0, 0.0, knots], np.r_[0.0, rates[0] / 1000, rates])


class _PooledRun(NamedTuple):
    """Adjacent values that share their weighted mean."""

    mean: float
    weight: float
    length: int


def isotonic_regression(values: Doubles, weights: Integers) -> Doubles:
    """Return the non-decreasing sequence nearest to `values`, by pooling adjacent violators.

    SciPy has this too, but importing `scipy.optimize` takes longer than training on 100 photos.
    """
    pools: list[_PooledRun] = []
    for value, weight in zip(values.tolist(), weights.tolist(), strict=True):
        pool = _PooledRun(value, weight, 1)
        while pools and pools[-1].mean >= pool.mean:
            last = pools.pop()
            total = last.weight + pool.weight
            mean = (last.mean * last.weight + pool.mean * pool.weight) / total
            pool = _PooledRun(mean, total, last.length + pool.length)
        pools.append(pool)
    return np.repeat([pool.mean for pool in pools], [pool.length for pool in pools])


def _bin_starts(values: Doubles, right_places: Integers) -> Integers:
    """Cut ascending scores into bins that hold about as many right words each, and whole ties."""
    bins = min(CONSTANTS.most_bins, max(2, len(right_places) // CONSTANTS.least_right_per_bin))
    right_per_bin = max(1, math.ceil(len(right_places) / bins))
    places = right_places[::right_per_bin]
    # Few of the lowest scores are right, so those are also cut by their number.
    places = np.concatenate([places, np.arange(bins // 2) * len(values) // (bins // 2)])
    return np.unique(np.searchsorted(values, values[places]))
