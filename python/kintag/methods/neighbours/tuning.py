"""Chooses the number of neighbours k by leave-one-out, once the distance has been learned."""

import math

from kintag.arrays import Doubles
from kintag.decision.constants import CONSTANTS
from kintag.decision.held_out import HeldOut
from kintag.methods.neighbours.leave_one_out import MAX_K, LeaveOneOutSearch
from kintag.methods.neighbours.settings import NeighbourSettings
from kintag.methods.neighbours.transfer import Kernel
from kintag.search import VectorStore


def neighbours_needed(settings: NeighbourSettings, kernel: Kernel | None) -> int:
    """Return the largest k that tuning will try."""
    if settings.k != "auto":
        return int(settings.k)
    if kernel:
        return max(CONSTANTS.kriged_sizes)
    return MAX_K


def best_published(search: LeaveOneOutSearch, settings: NeighbourSettings) -> tuple[int, HeldOut]:
    """Return the best k for one of the paper's transfer functions, and its held-out t-values."""

    def held_out(k: int) -> HeldOut:
        t_values = search.t_values(settings.transfer, k)
        return HeldOut(t_values, search.truth, search.labels.column_counts(), "votes")

    if settings.k != "auto":
        k = int(settings.k)
    elif settings.top is None and settings.threshold == "auto":
        k = search.sweep(settings.transfer, settings.objective).k
    else:
        k = max(
            range(1, search.max_k + 1), key=lambda k: held_out(k).trial(settings).objective_value
        )
    return k, held_out(k)


def best_kriged(
    search: LeaveOneOutSearch, settings: NeighbourSettings, store: VectorStore, kernel: Kernel
) -> tuple[int, HeldOut, Doubles]:
    """Return the k that best trades accuracy for time, with its held-out t-values and weights.

    More neighbours do kriging no harm, so the search starts from the largest k and stops at the
    first that is no better. It is thus not drawn to a small k that was lucky.
    """
    neighbours = search.neighbours
    labels = search.labels
    sizes = CONSTANTS.kriged_sizes
    if settings.k != "auto":
        sizes = (int(settings.k),)
    available = [min(k, neighbours.k) for k in sizes]
    weights_by_size = kernel.weights(store, neighbours, available, search.threads)
    tolerance = CONSTANTS.tolerance_in_labels / max(1, len(search.truth.indices))

    best_utility = -math.inf
    for k, weights in zip(sizes[::-1], weights_by_size[::-1], strict=True):
        t_values = neighbours.t_values(weights, labels, search.threads)
        held_out = HeldOut(t_values, search.truth, labels.column_counts(), "chances")
        cost = CONSTANTS.cost_of_a_pair * weights.shape[1] ** 2
        utility = held_out.trial(settings).objective_value - cost
        if utility < best_utility + tolerance:
            break
        best_utility = utility
        chosen = k, held_out, weights
    return chosen
