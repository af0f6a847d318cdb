"""Iterative refinement of k and t: Algorithm 1 of the PATSI paper."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

from kintag.arrays import as_count
from kintag.errors import InputError

_GridPoint: TypeAlias = tuple[int, float]
"""A number of neighbours k, and a threshold t."""


class Calls(NamedTuple):
    """The number of evaluations of the objective, counted in the paper's three ways.

    Attributes:
        overall: Every point of every grid.
        real: Distinct points, which is what a cache leaves.
        cleaned: Distinct points at which the weights of k neighbours can sum to more than t.
    """

    overall: int
    real: int
    cleaned: int


class Optimum(NamedTuple):
    """The best number of neighbours and threshold found, and the objective there."""

    k: int
    threshold: float
    score: float
    calls: Calls


def iterative_refinement(
    f: Callable[[int, float], float],
    k_range: tuple[int, int] = (5, 23),
    t_range: tuple[float, float] = (0.1, 2.0),
    *,
    step: float = 0.64,
    divider: int = 2,
    keep: int = 5,
    tolerance: float = 1e-4,
    max_rounds: int = 20,
    max_k: int | None = None,
    most_weight: Callable[[int], float] | None = None,
) -> Optimum:
    """Maximise `f(k, t)` on a grid, and then on finer and finer grids around the best points.

    The search may leave the first grid, but keeps to k >= 1 and t > 0.

    Args:
        f: The objective. It is called once for each distinct point.
        k_range: The first grid's least and greatest k.
        t_range: Its least and greatest t.
        step: Its spacing in t.
        divider: How many times finer each grid is than the last.
        keep: The number of best points that each round refines.
        tolerance: Stop when those points' scores differ by less than this.
        max_rounds: Stop after this many grids in any case.
        max_k: The greatest k that `f` accepts.
        most_weight: The greatest t-value that k neighbours can give. A threshold at or above it
            keeps no word, so `f` is not called there.

    Examples:
        >>> best = kintag.optimize.iterative_refinement(lambda k, t: -abs(k - 7) - (t - 1) ** 2)
        >>> best.k, round(best.threshold, 1)
        (7, 1.0)
    """
    least_k, greatest_k = (as_count(k, "k") for k in k_range)
    divider = as_count(divider, "divider", least=2)
    keep = as_count(keep, "keep")
    if not (0 < step < math.inf and math.isfinite(t_range[1] - t_range[0])):
        raise InputError(f"step must be positive and t_range finite, got {step} and {t_range}")

    def grid(ks: Iterable[int], ts: Iterable[float]) -> list[_GridPoint]:
        # Rounding lets a point reached along two paths be known as one.
        thresholds = [float(f"{t:.12g}") for t in ts if t > step * 1e-9]
        return [(k, t) for k in ks if 1 <= k <= (max_k or k) for t in thresholds]

    columns = math.floor((t_range[1] - t_range[0]) / step + 1e-9) + 1
    points = grid(range(least_k, greatest_k + 1), (t_range[0] + n * step for n in range(columns)))
    if not points:
        raise InputError(f"no point with k in {k_range} and t in {t_range} can be tried")

    scores: dict[_GridPoint, float] = {}
    overall = 0
    cleaned = 0
    for _ in range(as_count(max_rounds, "max_rounds")):
        overall += len(points)
        for k, t in sorted(set(points) - scores.keys()):
            if most_weight is None or t < most_weight(k):
                cleaned += 1
                scores[k, t] = float(f(k, t))
            else:
                scores[k, t] = -math.inf
            if math.isnan(scores[k, t]):
                raise InputError(f"the objective is NaN at k = {k}, t = {t}")

        best = sorted(set(points), key=lambda point: (-scores[point], point))[:keep]
        if len(best) > 1 and scores[best[0]] - scores[best[-1]] < tolerance:
            break

        step /= divider
        offsets = [n * step for n in range(-divider, divider + 1)]
        points = []
        for k, t in best:
            points += grid((k - 1, k, k + 1), [t + offset for offset in offsets])

    k, t = best[0]
    return Optimum(k, t, scores[k, t], Calls(overall, len(scores), cleaned))
