"""Logistic regression with a Gaussian prior and an offset. All of kintag uses this solver."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kintag._core import scoring as core
from kintag.arrays import Floats


class Coefficients(NamedTuple):
    """The result of `fit_logistic`.

    Attributes:
        shared: Of shape (regressions, shared columns).
        bias: Of shape (regressions,).
        own: Of shape (regressions, own inputs).
    """

    shared: Floats
    bias: Floats
    own: Floats


class Regressions(NamedTuple):
    """The arguments of `fit_logistic`, as the core reads them."""

    shared: Floats | None
    own: list[Floats]
    offsets: Floats
    targets: Floats
    weights: Floats
    deviations: Floats


def fit_logistic(
    targets: ArrayLike,
    *,
    shared: Floats | None = None,
    own: Sequence[ArrayLike] = (),
    offsets: ArrayLike = 0.0,
    weights: ArrayLike = 1.0,
    deviations: ArrayLike,
    tolerance: float = 1e-4,
    threads: int = 1,
) -> Coefficients:
    """Fit one regression to each row of `targets`. No result depends on the other rows.

    The log-odds are `offsets + shared @ coefficients + bias + sum(own * coefficients)`. The prior
    is centred on zero, so any prior belief goes into `offsets`.

    Args:
        targets: Of shape (regressions, photos): 1 for yes, 0 for no, or a chance between.
        shared: Of shape (photos, columns): inputs that are the same for every regression.
        own: Further inputs. Like `offsets` and `weights`, each broadcasts to the targets' shape.
        deviations: The prior's standard deviations: of the shared coefficients, of the bias, and of
            each own coefficient. They may have a row for each regression.
        tolerance: The gain in log-likelihood that is not worth another step.
    """
    shape = np.shape(targets)

    def filled(values: ArrayLike, shape: tuple[int, ...] = shape) -> Floats:
        return np.ascontiguousarray(np.broadcast_to(values, shape), np.float32)

    n_shared = 0
    if shared is not None:
        shared = filled(shared, shared.shape)
        n_shared = shared.shape[1]
    regressions = Regressions(
        shared=shared,
        own=[filled(values) for values in own],
        offsets=filled(offsets),
        targets=filled(targets),
        weights=filled(weights),
        deviations=filled(deviations, (shape[0], 2 + len(own))),
    )
    fitted = core.fit_logistic(regressions, tolerance, threads)
    return Coefficients(
        shared=fitted[:, :n_shared], bias=fitted[:, n_shared], own=fitted[:, n_shared + 1 :]
    )


def sigmoid(log_odds: ArrayLike) -> Floats:
    """Return `1 / (1 + exp(-log_odds))`, in the float type of the input."""
    chances: Floats = 1 / (1 + np.exp(-np.maximum(log_odds, -60)))
    return chances


def logit(chances: ArrayLike) -> Floats:
    """Return `log(p / (1 - p))`, clipped so that it is finite at 0 and 1."""
    inside = np.clip(np.asarray(chances, np.float64), 1e-12, 1 - 1e-12)
    log_odds: Floats = np.log(inside / (1 - inside))
    return log_odds
