"""The slow half of scoring some photos, which the review page keeps between decisions."""

from typing import Any, NamedTuple

import numpy as np

from kintag.arrays import Doubles, Floats, Integers


class PreparedQueries(NamedTuple):
    """Where some photos lie among a model's. Each array has a row for each photo.

    Verdicts change only the last two.

    Attributes:
        inputs: Rows of `linear_inputs`.
        rivals: What `whole_rivals` gives, or zero without texts.
        neighbours: The nearest whole photos, counted among the whole ones.
        weights: Their weights, times the vote share.
        distances: Their distances.
        nearest_partial: The partial photos that it nearly copies, counted among the partial ones.
        partial_distances: Their distances, ascending, and infinity where there are no more.
    """

    inputs: Floats
    rivals: Floats
    neighbours: Integers
    weights: Doubles
    distances: Doubles
    nearest_partial: Integers
    partial_distances: Doubles

    def blank(self, photos: int) -> "PreparedQueries":
        """Zeros of the same layout, for this many photos."""
        arrays: Any = self
        return PreparedQueries(*(np.zeros((photos, *it.shape[1:]), it.dtype) for it in arrays))

    def take(self, photos: Integers | slice) -> "PreparedQueries":
        """Of some of the photos."""
        arrays: Any = self
        return PreparedQueries(*(array[photos] for array in arrays))

    def put(self, photos: Integers, other: "PreparedQueries") -> None:
        """Overwrite some photos' rows."""
        for name in self._fields:
            getattr(self, name)[photos] = getattr(other, name)
