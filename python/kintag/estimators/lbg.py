"""LBG vector quantisation as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from kintag._core import terms as core
from kintag.arrays import Floats, Integers, as_matrix, thread_count
from kintag.features.terms import as_code_count


def as_seed(random_state: Any) -> int:
    """A seed for the core, from anything that scikit-learn takes as a `random_state`."""
    if isinstance(random_state, int | np.integer) and 0 <= random_state < 2**32:
        return int(random_state)
    return int(check_random_state(random_state).randint(2**32, dtype=np.int64))


class LBG(BaseEstimator):  # type: ignore[misc]
    """A codebook that grows from the mean by splitting codes (Linde, Buzo and Gray 1980).

    Args:
        n_codes: Any number. With fewer distinct rows than this, some codes repeat.
        exhaustive: End with Lloyd steps on every row. Otherwise more than 128 rows a code (and
            more than 16,384) are only sampled, which is far faster and leaves about 1% more
            distortion.
        random_state: Chooses the samples.
        threads: None for every core. The result is the same for any number.

    Attributes:
        codebook_: Of shape (n_codes, columns), in float32.

    Examples:
        >>> lbg = kintag.LBG(n_codes=2).fit([[0], [2], [10], [12]])
        >>> lbg.codebook_[lbg.predict([[3], [9]])].tolist()
        [[1.0], [11.0]]
        >>> lbg.distortion([[0], [12]])
        1.0
    """

    def __init__(
        self,
        n_codes: int = 128,
        *,
        exhaustive: bool = False,
        random_state: Any = 0,
        threads: int | None = None,
    ) -> None:
        self.n_codes = n_codes
        self.exhaustive = exhaustive
        self.random_state = random_state
        self.threads = threads

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Learn codes for the rows of `X` (rows, columns)."""
        # The core looks for NaN itself, on all threads. Here that would take longer than the fit.
        with np.errstate(over="ignore"):
            points = validate_data(self, X, dtype=np.float32, order="C", ensure_all_finite=False)
        n_codes = as_code_count(self.n_codes)
        seed = as_seed(self.random_state)
        points = np.require(points, requirements="A")
        threads = thread_count(self.threads)
        self.codebook_ = core.lbg(points, n_codes, self.exhaustive, seed, threads)
        return self

    def predict(self, X: ArrayLike) -> Integers:
        """The number of each row's nearest code, of shape (rows,). Ties go to the first."""
        nearest = core.nearest_codes(self._validated(X), self.codebook_, thread_count(self.threads))
        return nearest.astype(np.int64)

    def fit_predict(self, X: ArrayLike, y: Any = None) -> Integers:
        """Learn codes, and give each row of `X` its nearest."""
        return self.fit(X).predict(X)

    def distortion(self, X: ArrayLike) -> float:
        """The mean squared distance from a row of `X` to its nearest code."""
        return core.distortion(self._validated(X), self.codebook_, thread_count(self.threads))

    def score(self, X: ArrayLike, y: Any = None) -> float:
        """Minus the distortion, so that higher is better."""
        return -self.distortion(X)

    def _validated(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "codebook_")
        return as_matrix(validate_data(self, X, reset=False, ensure_all_finite=False))
