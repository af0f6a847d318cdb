"""Logistic regression for each word, on standardised columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from kintag._core import terms as core
from kintag.arrays import Doubles, Floats
from kintag.decision.logistic import fit_logistic, logit, sigmoid
from kintag.methods.baselines.base import Baseline
from kintag.methods.neighbours.metric_learning import SpaceLayout
from kintag.sparse import SparseRows

# The standard deviation of the bias's prior. It is so wide that the bias is all but unpenalised.
_BIAS_DEVIATION = 20.0
# The solver stops when a step lowers the mean loss of a photo by less than this.
_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class LinearScorer(Baseline):
    """The model of scikit-learn's `LogisticRegression` with `C = 1 / penalty`, for every word.

    Attributes:
        means: Of the columns, which are subtracted first.
        weights: Of shape (columns, words).
        bias: Of shape (words,). It is minus infinity for a word without examples.
    """

    grid: ClassVar = {"penalty": (30.0, 1.0, 3.0, 10.0, 100.0, 300.0, 1000.0, 3000.0)}

    penalty: float
    means: Floats
    weights: Floats
    bias: Doubles

    @classmethod
    def fit(
        cls,
        X: Floats,
        spaces: Sequence[SpaceLayout],
        labels: SparseRows,
        threads: int,
        penalty: float = 30.0,
    ) -> Self:
        """Solve for all words at once."""
        means = X.mean(axis=0, dtype=np.float64)
        deviations = X.std(axis=0, dtype=np.float64)
        deviations[np.ptp(X, axis=0) == 0] = np.inf  # A constant column becomes zero.
        standardised = X - means
        standardised /= deviations

        word_counts = labels.column_counts()
        prior_log_odds = logit((word_counts + 0.5) / (len(X) + 1))
        fitted = fit_logistic(
            labels.to_dense().T,
            shared=standardised.astype(np.float32),
            offsets=prior_log_odds[:, np.newaxis],
            deviations=(penalty**-0.5, _BIAS_DEVIATION),
            tolerance=_TOLERANCE * len(X),
            threads=threads,
        )
        weights = np.ascontiguousarray((fitted.shared / deviations).T, np.float32)
        bias = (fitted.bias + prior_log_odds).astype(np.float64)
        bias[word_counts == 0] = -np.inf
        return cls(penalty, means.astype(np.float32), weights, bias)

    def scores(self, vectors: Floats, threads: int) -> Doubles:
        """Of shape (photos, words)."""
        no_bias = np.zeros(len(self.bias), np.float32)
        margins = core.linear_scores(vectors - self.means, self.weights, no_bias, threads)
        return np.asarray(sigmoid(margins + self.bias) * np.isfinite(self.bias))
