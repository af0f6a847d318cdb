"""Choosing k and t for the paper's transfer functions, on photos held out by one search."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from kintag._core import scoring as core
from kintag.scoring.held_out import HeldOut
from kintag.scoring.refinement import Calls, Optimum, iterative_refinement
from kintag.scoring.thresholds import merit, objective_at
from kintag.sparse import SparseRows

SIZES = range(1, 51)
"""The values of k that are tried unless others are asked for."""

# The least and greatest k that the paper starts refinement from.
_FIRST_SIZES = (5, 23)


def exact_sweep(
    held_out: HeldOut, transfer: str, sizes: Sequence[int], objective: str, threads: int
) -> Optimum:
    """The best of all thresholds for the best of `sizes`. Of equal ones, the first wins."""
    rows, distances = held_out.neighbours.rows, held_out.neighbours.distances
    cuts = core.best_cuts(
        rows, distances, held_out.labels, transfer, sizes, held_out.truth, objective, threads
    )
    k, cut = max(zip(sizes, cuts, strict=True), key=lambda each: merit(each[1][1], objective))
    return Optimum(k, *cut, Calls(len(sizes), len(sizes), len(sizes)))


def objective_function(
    held_out: HeldOut, transfer: str, objective: str, threads: int
) -> Callable[[int, float], float]:
    """The objective as a function of k and t."""

    @lru_cache(maxsize=8)
    def t_values(k: int) -> SparseRows:
        return held_out.published_t_values(transfer, k, threads)

    return lambda k, t: float(
        objective_at(t_values(k), held_out.truth, objective, [t], threads=1)[0]
    )


def refine(held_out: HeldOut, transfer: str, objective: str, threads: int) -> Optimum:
    """Iterative refinement, from the grid that the paper favours."""
    function, most = (
        objective_function(held_out, transfer, objective, threads),
        held_out.neighbours.k,
    )

    @lru_cache
    def most_weight(k: int) -> float:
        return float(held_out.neighbours.nearest(k).published_weights(transfer).sum(axis=1).max())

    best = iterative_refinement(
        lambda k, t: merit(function(k, t), objective),
        (min(_FIRST_SIZES[0], most), _FIRST_SIZES[1]),
        max_k=most,
        most_weight=most_weight,
    )
    return best._replace(score=function(best.k, best.threshold))
