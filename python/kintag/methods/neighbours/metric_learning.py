"""Several spaces as one distance, whose weights are learned together with the kriging kernel.

Gauss-Newton steps lower the squared error of held-out kriged t-values. Each setting is learned as
the logarithm of its ratio to the usual value: one for each space, then rate, power and nugget.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from kintag._core import scoring as core
from kintag.arrays import Doubles, Flags
from kintag.decision.constants import CONSTANTS
from kintag.errors import InputError
from kintag.methods.neighbours.leave_one_out import LeaveOneOutSearch
from kintag.methods.neighbours.transfer import Kernel
from kintag.search import Part, VectorStore
from kintag.sparse import SparseRows

SpaceLayout: TypeAlias = tuple[str, int, float | None]
"""A metric, its number of columns, and its weight (None for an equal or learned one)."""

# The pairs of rows behind a mean distance.
_PAIRS = (512, 16)

# The size of the problem, and the work spent on it.
_QUERIES = 1500
_NEIGHBOURS = 64
_STEPS = 6
_LONGEST_STEP = 1.0
_LEAST_GAIN = 1e-4

# A kernel that is not positive definite has no useful slope, but a root of it often has.
_STARTING_POWERS = (1.0, 0.5, 0.25)


# Kriging works in float32, and needs some room on either side of its distances.
_MOST_DECADES = 34


class _Point(NamedTuple):
    logs: Doubles
    loss: float
    gradient: Doubles
    curvature: Doubles


def balanced_store(
    X: ArrayLike, spaces: Sequence[SpaceLayout], labels: SparseRows, threads: int
) -> VectorStore:
    """Store `X` (rows, columns), with each space divided by its mean distance and weighted.

    A single space keeps the distances of its metric.
    """
    parts = (
        Part(metric, width, 1.0 if given is None else given) for metric, width, given in spaces
    )
    store = VectorStore.build(X, parts, threads=threads)
    if len(store) != len(labels):
        raise InputError(f"there are {len(store)} rows of features, but {len(labels)} of labels")
    if len(store) < 2:
        raise InputError(f"training needs at least 2 tagged photos, got {len(store)} sample")
    if not len(labels.indices):
        raise InputError("there are no labels: give at least one photo a keyword")
    means = mean_distances(store, threads) if len(spaces) > 1 else np.ones(1)
    shares = np.array([part.weight for part in store.parts])
    return store.reweighted((shares / shares.sum() / means).tolist())


def mean_distances(store: VectorStore, threads: int) -> Doubles:
    """Each space's mean over seeded pairs of different rows, or 1 if those are all identical."""
    random = np.random.default_rng(0)
    firsts = random.integers(len(store), size=_PAIRS[0])
    seconds = (firsts[:, None] + random.integers(1, len(store), size=_PAIRS)) % len(store)
    means = store.part_distances(store.vectors(firsts), seconds, threads=threads).mean(axis=(0, 1))
    return np.where(means > 0, means, 1.0)


def learn_kernel(
    store: VectorStore, labels: SparseRows, free: list[bool], *, bursts: bool, threads: int
) -> tuple[VectorStore, Kernel]:
    """Fit a kernel to the labels, and reweight those parts of the store that are `free`."""
    weights = np.array([part.weight for part in store.parts])
    problem = _Problem(store, weights, labels, bursts, threads)
    starts = (np.log([*np.ones(len(free)), 1, power, 1]) for power in _STARTING_POWERS)
    kernel_only = np.array([False] * len(free) + [True] * len(CONSTANTS.usual_kernel))
    start = min(map(problem.at, starts), key=lambda point: point.loss)
    best = problem.descend(start, kernel_only)
    if any(free):
        movable = np.append(free, kernel_only[len(free) :])
        logs = problem.descend(best, movable).logs
        # New weights bring other neighbours, so only another search shows what they are worth.
        other = store.reweighted((weights * np.exp(logs[: len(free)])).tolist())
        again = _Problem(other, weights, labels, bursts, threads)
        confirmed = again.descend(again.at(logs), kernel_only)
        if confirmed.loss < best.loss:
            return other, again.kernel(confirmed.logs)
    return store, problem.kernel(best.logs)


def _horizon(store: VectorStore, search: LeaveOneOutSearch, threads: int) -> float:
    """Farther than almost any photo is from its nearest, and nearly as far as unrelated ones."""
    spread = search.queries[:: 1 + len(search.queries) // _NEIGHBOURS]
    unrelated = float(
        store.pairwise_distances(spread[np.newaxis], threads=threads).mean(dtype=np.float64)
    )
    return max(float(np.quantile(search.neighbours.distances[:, 0], 0.995)), 0.8 * unrelated)


class _Problem:
    """Held-out photos and their neighbours, with every distance kept space by space."""

    def __init__(
        self, store: VectorStore, weights: Doubles, labels: SparseRows, bursts: bool, threads: int
    ) -> None:
        self._search = LeaveOneOutSearch(
            store, labels, _NEIGHBOURS, bursts=bursts, threads=threads, most_queries=_QUERIES
        )
        found, queries = self._search.neighbours, store.vectors(self._search.queries)
        by_space = store.part_distances(queries, found.rows, threads=threads).transpose(2, 0, 1)
        farthest = by_space.max(axis=(1, 2))
        if (np.abs(np.log10(farthest[farthest > 0])) > _MOST_DECADES).any():
            raise InputError(
                "distances are too large or too small for float32: rescale the features"
            )
        self._distances = list(np.ascontiguousarray(by_space, np.float32))
        self._among = [
            store.pairwise_distances(found.rows, part=at, threads=threads)
            for at in range(len(weights))
        ]
        apart = found.distances[found.distances > 0]
        self._reach = float(np.median(apart)) if apart.size else 1.0
        self._horizon = _horizon(store, self._search, threads) or self._reach
        self._weights, self._threads = weights, threads

    def kernel(self, logs: Doubles) -> Kernel:
        """The kernel that `logs` stand for."""
        rate, power, nugget = (
            np.array(CONSTANTS.usual_kernel) * np.exp(logs[-len(CONSTANTS.usual_kernel) :])
        ).tolist()
        return Kernel(self._reach, rate, power, nugget, self._horizon)

    def at(self, logs: Doubles) -> _Point:
        """The loss at `logs`, with half its gradient and half its Gauss-Newton curvature."""
        search, threads = self._search, self._threads
        factors = (self._weights * np.exp(logs[: len(self._weights)])).tolist()
        solved = core.kriging_slopes(
            self._among, self._distances, factors, self.kernel(logs)[:4], threads
        )
        t_values, *slopes = (
            search.neighbours.t_values(weights, search.labels, threads)
            for weights in np.split(solved, 1 + len(logs), axis=1)
        )
        right = t_values.found_in(search.truth)
        # Chances follow t-values along an S. Its flat ends keep noise that could never change an
        # answer out of the loss.
        clipped = np.clip(t_values.data, 0, 1)
        errors = clipped**2 * (3 - 2 * clipped) - right
        jacobian = np.array([slope.data for slope in slopes]) * (6 * clipped * (1 - clipped))
        missed = len(search.truth.indices) - right.sum()
        # einsum, because BLAS would start its own threads and sum in an order that depends on them.
        return _Point(
            logs,
            float(np.square(errors).sum() + missed + CONSTANTS.kernel_penalty * logs @ logs),
            np.einsum("ij,j", jacobian, errors) + CONSTANTS.kernel_penalty * logs,
            np.einsum("ij,kj", jacobian, jacobian) + CONSTANTS.kernel_penalty * np.eye(len(logs)),
        )

    def descend(self, point: _Point, movable: Flags) -> _Point:
        """Step downhill in the settings that are `movable`, with shorter steps after a miss."""
        unbounded = np.full(len(self._weights), np.inf)
        least = np.append(
            -unbounded, np.log(np.divide(CONSTANTS.least_kernel, CONSTANTS.usual_kernel))
        )
        greatest = np.append(
            unbounded, np.log(np.divide(CONSTANTS.greatest_kernel, CONSTANTS.usual_kernel))
        )
        longest = _LONGEST_STEP
        for _ in range(_STEPS):
            moving = movable & (point.logs != np.where(point.gradient > 0, least, greatest))
            step = np.zeros(len(moving))
            step[moving] = np.linalg.solve(
                point.curvature[moving][:, moving], -point.gradient[moving]
            )
            if -step @ point.gradient <= _LEAST_GAIN * point.loss:
                break
            length = min(longest, np.abs(step).max())
            tried = self.at(
                np.clip(point.logs + step * length / np.abs(step).max(), least, greatest)
            )
            point, longest = (tried, longest) if tried.loss < point.loss else (point, length / 3)
        return point
