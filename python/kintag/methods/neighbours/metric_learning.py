"""Combines several spaces into one distance, and learns their weights with the kriging kernel.

Gauss-Newton steps lower the squared error of held-out kriged t-values. The parameters are one
weight for each space, and then the kernel's rate, power and nugget. Each is learned as the log of
its ratio to its usual value, and the vector of those logs is called `logs` here.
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

# A mean distance is estimated from this many rows, each paired with this many others.
_SAMPLED_ROWS = 512
_PARTNERS = 16

# The size of the problem, and the work spent on it.
_QUERIES = 1500
_NEIGHBOURS = 64
_STEPS = 6
_LONGEST_STEP = 1.0
_LEAST_GAIN = 1e-4

# A kernel that is not positive definite has no useful gradient, but a root of it often has.
_STARTING_POWERS = (1.0, 0.5, 0.25)

# Kriging works in float32, so distances must lie within this many powers of ten of 1.
_MOST_DECADES = 34


class _LossPoint(NamedTuple):
    """The loss at some parameters, with half its gradient and half its Gauss-Newton Hessian."""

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
    parts = []
    for metric, width, weight in spaces:
        if weight is None:
            weight = 1.0
        parts.append(Part(metric, width, weight))
    store = VectorStore.build(X, parts, threads=threads)
    if len(store) != len(labels):
        raise InputError(f"there are {len(store)} rows of features, but {len(labels)} of labels")
    if len(store) < 2:
        raise InputError(f"training needs at least 2 tagged photos, got {len(store)} sample")
    if not len(labels.indices):
        raise InputError("there are no labels: give at least one photo a keyword")
    means = np.ones(1)
    if len(spaces) > 1:
        means = mean_distances(store, threads)
    shares = np.array([part.weight for part in store.parts])
    return store.reweighted((shares / shares.sum() / means).tolist())


def mean_distances(store: VectorStore, threads: int) -> Doubles:
    """Estimate each space's mean distance from seeded pairs of rows. A mean of 0 becomes 1."""
    random = np.random.default_rng(0)
    firsts = random.integers(len(store), size=_SAMPLED_ROWS)
    offsets = random.integers(1, len(store), size=(_SAMPLED_ROWS, _PARTNERS))
    seconds = (firsts[:, None] + offsets) % len(store)
    means = store.part_distances(store.vectors(firsts), seconds, threads=threads).mean(axis=(0, 1))
    return np.where(means > 0, means, 1.0)


def learn_kernel(
    store: VectorStore, labels: SparseRows, free: list[bool], *, bursts: bool, threads: int
) -> tuple[VectorStore, Kernel]:
    """Fit a kernel to the labels, and reweight those parts of the store that are `free`."""
    weights = np.array([part.weight for part in store.parts])
    spaces = len(free)
    problem = _KernelProblem(store, weights, labels, bursts, threads)

    # First fit the kernel alone.
    starts = [np.log([*np.ones(spaces), 1, power, 1]) for power in _STARTING_POWERS]
    start = min(map(problem.at, starts), key=lambda point: point.loss)
    kernel_only = np.array([False] * spaces + [True] * len(CONSTANTS.usual_kernel))
    best = problem.descend(start, kernel_only)

    # Then fit the free weights with it.
    if any(free):
        movable = np.append(free, kernel_only[spaces:])
        logs = problem.descend(best, movable).logs
        # New weights bring other neighbours, so only another search shows what they are worth.
        reweighted = store.reweighted((weights * np.exp(logs[:spaces])).tolist())
        second_problem = _KernelProblem(reweighted, weights, labels, bursts, threads)
        confirmed = second_problem.descend(second_problem.at(logs), kernel_only)
        if confirmed.loss < best.loss:
            return reweighted, second_problem.kernel(confirmed.logs)
    return store, problem.kernel(best.logs)


def _horizon(store: VectorStore, search: LeaveOneOutSearch, threads: int) -> float:
    """Choose the distance past which a photo counts as unlike every training photo.

    It exceeds nearly every photo's distance to its nearest neighbour, and is at least 0.8 of the
    mean distance between unrelated photos.
    """
    sample = search.queries[:: 1 + len(search.queries) // _NEIGHBOURS]
    unrelated = float(
        store.pairwise_distances(sample[np.newaxis], threads=threads).mean(dtype=np.float64)
    )
    to_nearest = search.neighbours.distances[:, 0]
    return max(float(np.quantile(to_nearest, 0.995)), 0.8 * unrelated)


class _KernelProblem:
    """The loss on held-out photos. Distances are kept for each space, so weights can change."""

    def __init__(
        self, store: VectorStore, weights: Doubles, labels: SparseRows, bursts: bool, threads: int
    ) -> None:
        self._search = LeaveOneOutSearch(
            store, labels, _NEIGHBOURS, bursts=bursts, threads=threads, most_queries=_QUERIES
        )
        found = self._search.neighbours
        queries = store.vectors(self._search.queries)
        by_space = store.part_distances(queries, found.rows, threads=threads).transpose(2, 0, 1)
        farthest = by_space.max(axis=(1, 2))
        if (np.abs(np.log10(farthest[farthest > 0])) > _MOST_DECADES).any():
            raise InputError(
                "distances are too large or too small for float32: rescale the features"
            )
        self._distances = list(np.ascontiguousarray(by_space, np.float32))
        self._among = [
            store.pairwise_distances(found.rows, part=part, threads=threads)
            for part in range(len(weights))
        ]
        nonzero = found.distances[found.distances > 0]
        self._length_scale = 1.0
        if nonzero.size:
            self._length_scale = float(np.median(nonzero))
        self._horizon = _horizon(store, self._search, threads) or self._length_scale
        self._weights = weights
        self._threads = threads

    def kernel(self, logs: Doubles) -> Kernel:
        """Return the kernel that `logs` stand for."""
        ratios = np.exp(logs[len(self._weights) :])
        rate, power, nugget = (np.array(CONSTANTS.usual_kernel) * ratios).tolist()
        return Kernel(self._length_scale, rate, power, nugget, self._horizon)

    def at(self, logs: Doubles) -> _LossPoint:
        """Evaluate the loss and its derivatives at `logs`."""
        search = self._search
        factors = (self._weights * np.exp(logs[: len(self._weights)])).tolist()
        # The neighbours' weights, followed by their derivative in each parameter.
        solved = core.kriging_slopes(
            self._among, self._distances, factors, self.kernel(logs).parameters, self._threads
        )
        t_values, *slopes = (
            search.neighbours.t_values(weights, search.labels, self._threads)
            for weights in np.split(solved, 1 + len(logs), axis=1)
        )

        # A t-value x is turned into a chance by the smoothstep 3x^2 - 2x^3. Its flat ends keep
        # noise that could never change an answer out of the loss.
        is_right = t_values.found_in(search.truth)
        clipped = np.clip(t_values.data, 0, 1)
        errors = clipped**2 * (3 - 2 * clipped) - is_right
        jacobian = np.array([slope.data for slope in slopes]) * (6 * clipped * (1 - clipped))
        # A true word that no neighbour has is an error of 1.
        missed = len(search.truth.indices) - is_right.sum()

        # einsum, because BLAS would start its own threads and sum in an order that depends on them.
        penalty = CONSTANTS.kernel_penalty
        return _LossPoint(
            logs=logs,
            loss=float(np.square(errors).sum() + missed + penalty * logs @ logs),
            gradient=np.einsum("ij,j", jacobian, errors) + penalty * logs,
            curvature=np.einsum("ij,kj", jacobian, jacobian) + penalty * np.eye(len(logs)),
        )

    def descend(self, point: _LossPoint, movable: Flags) -> _LossPoint:
        """Take Gauss-Newton steps in the `movable` parameters, within the kernel's bounds."""
        unbounded = np.full(len(self._weights), np.inf)
        usual = CONSTANTS.usual_kernel
        least = np.append(-unbounded, np.log(np.divide(CONSTANTS.least_kernel, usual)))
        greatest = np.append(unbounded, np.log(np.divide(CONSTANTS.greatest_kernel, usual)))

        longest = _LONGEST_STEP
        for _ in range(_STEPS):
            bound_ahead = np.where(point.gradient > 0, least, greatest)
            moving = movable & (point.logs != bound_ahead)
            step = np.zeros(len(moving))
            step[moving] = np.linalg.solve(
                point.curvature[moving][:, moving], -point.gradient[moving]
            )
            if -step @ point.gradient <= _LEAST_GAIN * point.loss:
                break

            full_length = np.abs(step).max()
            length = min(longest, full_length)
            tried = self.at(np.clip(point.logs + step * length / full_length, least, greatest))
            if tried.loss < point.loss:
                point = tried
            else:
                longest = length / 3
        return point
