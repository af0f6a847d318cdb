"""Vector quantisation: a few codes that stand for many points."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kintag._core import terms as core
from kintag.arrays import Floats, as_count
from kintag.errors import InputError

MOST_CODES = 1 << 20


def as_code_count(n_codes: object) -> int:
    """Return `n_codes` if a codebook can have that size."""
    count = as_count(n_codes, "n_codes")
    if count > MOST_CODES:
        raise InputError(f"n_codes must be at most {MOST_CODES:,}, got {count}")
    return count


@dataclass(frozen=True, eq=False)
class Codebook:
    """Codes, of shape (codes, columns)."""

    codes: Floats

    @classmethod
    def fit(
        cls,
        points: Floats,
        n_codes: int,
        *,
        exhaustive: bool = False,
        seed: int = 0,
        threads: int,
    ) -> Self:
        """Learn `n_codes` codes for `points` (points, columns) by the LBG algorithm."""
        return cls(core.lbg(points, as_code_count(n_codes), exhaustive, seed, threads))

    def __len__(self) -> int:
        return len(self.codes)

    def nearest(self, points: Floats, *, threads: int) -> NDArray[np.uint32]:
        """The number of each point's nearest code. Ties go to the first."""
        return core.nearest_codes(points, self.codes, threads)

    def distortion(self, points: Floats, *, threads: int) -> float:
        """The mean squared distance from a point to its nearest code."""
        return core.distortion(points, self.codes, threads)
