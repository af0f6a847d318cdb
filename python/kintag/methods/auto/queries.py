"""The result of the slow half of scoring, which the review page keeps between decisions."""

from typing import Any, NamedTuple

import numpy as np

from kintag.arrays import Doubles, Floats, Integers


class PreparedQueries(NamedTuple):
    """Some photos' inputs and neighbours. Each array has a row for each photo.

    A verdict changes only `nearest_partial` and `partial_distances`.

    Attributes:
        inputs: Rows of `linear_inputs`.
        rivals: The result of `whole_rivals`, or zero without texts.
        neighbours: The nearest whole photos, numbered among the whole ones.
        weights: The neighbours' weights, times the vote share.
        distances: The neighbours' distances.
        nearest_partial: The partial photos within the copy radius, numbered among the partial ones.
        partial_distances: Their distances in ascending order, padded with infinity.
    """

    inputs: Floats
    rivals: Floats
    neighbours: Integers
    weights: Doubles
    distances: Doubles
    nearest_partial: Integers
    partial_distances: Doubles

    def blank(self, photos: int) -> "PreparedQueries":
        """Return zeros of the same layout, for this many photos."""
        arrays: Any = self
        return PreparedQueries(
            *(np.zeros((photos, *array.shape[1:]), array.dtype) for array in arrays)
        )

    def take(self, photos: Integers | slice) -> "PreparedQueries":
        """Return the rows of some of the photos."""
        arrays: Any = self
        return PreparedQueries(*(array[photos] for array in arrays))

    def put(self, photos: Integers, other: "PreparedQueries") -> None:
        """Overwrite some photos' rows."""
        for name in self._fields:
            getattr(self, name)[photos] = getattr(other, name)
