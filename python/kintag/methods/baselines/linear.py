"""Logistic regression for each word, on standardised columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from kintag._core import terms as core
from kintag.arrays import Doubles, Flags, Floats
from kintag.methods.baselines.base import Baseline
from kintag.methods.neighbours.metric_learning import SpaceLayout
from kintag.sparse import SparseRows

_MOST_STEPS = 100
_LEAST_GAIN = 1e-4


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
        from threadpoolctl import threadpool_limits

        means, deviations = X.mean(axis=0, dtype=np.float64), X.std(axis=0, dtype=np.float64)
        deviations[np.ptp(X, axis=0) == 0] = np.inf
        standard = ((X - means) / deviations).astype(np.float32)
        # On more threads, BLAS would sum in an order that depends on their number.
        with threadpool_limits(1, "blas"):
            weights, bias = _solve(standard, labels.to_dense(), penalty)
        weights = (weights / deviations[:, None]).astype(np.float32)
        bias[labels.column_counts() == 0] = -np.inf
        return cls(penalty, means.astype(np.float32), weights, bias)

    def scores(self, vectors: Floats, threads: int) -> Doubles:
        """Of shape (photos, words)."""
        no_bias = np.zeros(len(self.bias), np.float32)
        margins = core.linear_scores(vectors - self.means, self.weights, no_bias, threads)
        return np.exp(-np.logaddexp(0, -margins - self.bias))


def _solve(X: Floats, truth: Flags, penalty: float) -> tuple[Doubles, Doubles]:
    """By L-BFGS along the principal axes, each scaled to the curvature that a word meets there."""
    from scipy.linalg import svd
    from scipy.optimize import minimize

    _, spreads, axes = svd(X, full_matrices=False)
    rows = np.column_stack([X @ axes.T, np.ones(len(X), np.float32)])
    penalties = np.append(np.full(len(axes), penalty), 0)[:, None]
    share = (truth.sum(axis=0) + 0.5) / (len(X) + 1)
    scales = (penalties + np.append(spreads**2, len(X))[:, None] * share * (1 - share) / 2) ** -0.5
    start = np.zeros(scales.shape)
    start[-1] = np.log(share / (1 - share))
    signs = np.where(truth, -1, 1).astype(np.float32)

    def loss(flat: Doubles) -> tuple[float, Doubles]:
        weights = flat.reshape(scales.shape) * scales
        wrong = signs * (rows @ weights.astype(np.float32))
        losses = np.maximum(wrong, 0) + np.log1p(np.exp(-np.minimum(np.abs(wrong), 60)))
        errors = signs * np.exp(np.maximum(wrong - losses, -60))
        slope = (rows.T @ errors + penalties * weights) * scales
        return losses.sum(dtype=np.float64) + (penalties * weights**2).sum() / 2, slope.ravel()

    options = {"maxiter": _MOST_STEPS, "ftol": _LEAST_GAIN, "maxcor": 5}
    best = minimize(loss, (start / scales).ravel(), jac=True, method="L-BFGS-B", options=options)
    weights = best.x.reshape(scales.shape) * scales
    return axes.T @ weights[:-1], weights[-1]
