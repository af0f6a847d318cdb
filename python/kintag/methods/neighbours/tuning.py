"""Choosing k by leave-one-out, once distances are settled."""

import math

from kintag.arrays import Doubles
from kintag.decision.constants import CONSTANTS
from kintag.decision.held_out import HeldOut
from kintag.methods.neighbours.leave_one_out import MAX_K, LeaveOneOutSearch
from kintag.methods.neighbours.settings import NeighbourSettings
from kintag.methods.neighbours.transfer import Kernel
from kintag.search import VectorStore


def neighbours_needed(settings: NeighbourSettings, kernel: Kernel | None) -> int:
    """The largest k that tuning will try."""
    if settings.k != "auto":
        return int(settings.k)
    return max(CONSTANTS.kriged_sizes) if kernel else MAX_K


def best_published(search: LeaveOneOutSearch, settings: NeighbourSettings) -> tuple[int, HeldOut]:
    """The best k for one of the paper's functions, and its t-values."""

    def held_out(k: int) -> HeldOut:
        t_values = search.t_values(settings.transfer, k)
        return HeldOut(t_values, search.truth, search.labels.column_counts(), "votes")

    if settings.k != "auto":
        k = int(settings.k)
    elif settings.top is None and settings.threshold == "auto":
        k = search.sweep(settings.transfer, settings.objective).k
    else:
        k = max(range(1, search.max_k + 1), key=lambda k: held_out(k).trial(settings).merit)
    return k, held_out(k)


def best_kriged(
    search: LeaveOneOutSearch, settings: NeighbourSettings, store: VectorStore, kernel: Kernel
) -> tuple[int, HeldOut, Doubles]:
    """The k below which accuracy falls faster than time, with its t-values and weights.

    More neighbours do kriging no harm, so the search runs downwards and is not drawn to a small
    k that was lucky.
    """
    neighbours, labels, threads = search.neighbours, search.labels, search.threads
    sizes = CONSTANTS.kriged_sizes if settings.k == "auto" else (int(settings.k),)
    weights = kernel.weights(store, neighbours, [min(k, neighbours.k) for k in sizes], threads)
    best_worth, tolerance = (
        -math.inf,
        CONSTANTS.tolerance_in_labels / max(1, len(search.truth.indices)),
    )
    for k, each in zip(sizes[::-1], weights[::-1], strict=True):
        t_values = neighbours.t_values(each, labels, threads)
        held_out = HeldOut(t_values, search.truth, labels.column_counts(), "chances")
        worth = held_out.trial(settings).merit - CONSTANTS.cost_of_a_pair * each.shape[1] ** 2
        if worth < best_worth + tolerance:
            break
        best_worth, chosen = worth, (k, held_out, each)
    return chosen
