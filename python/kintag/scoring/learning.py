"""Learning the kriging kernel and the spaces' weights together.

Gauss-Newton steps lower the squared error of held-out kriged t-values. Each setting is learned as
the logarithm of its ratio to the usual value: one for each space, then rate, power and nugget.
"""

from typing import NamedTuple

import numpy as np

from kintag._core import scoring as core
from kintag.arrays import Doubles, Flags
from kintag.errors import InputError
from kintag.scoring.held_out import HeldOut
from kintag.scoring.transfer import Kernel
from kintag.search import VectorStore
from kintag.sparse import SparseRows

# The size of the problem, and the work spent on it.
_QUERIES = 1500
_NEIGHBOURS = 64
_STEPS = 6
_LONGEST_STEP = 1.0
_LEAST_GAIN = 1e-4

# Rate, power and nugget, for distances in units of the median distance to a neighbour.
_USUAL = np.array([0.7, 1.0, 0.03])
_LEAST = np.array([0.2, 0.2, 0.003])
_GREATEST = np.array([5.0, 1.5, 0.5])
# A kernel that is not positive definite has no useful slope, but a root of it often has.
_STARTING_POWERS = (1.0, 0.5, 0.25)

# The squared error that moving a setting by a factor of e must save. It keeps a small collection
# near equal weights and the usual kernel, and is little to a large one.
_RELUCTANCE = 1.0

# Kriging works in float32, and needs some room on either side of its distances.
_MOST_DECADES = 34


class _Point(NamedTuple):
    logs: Doubles
    loss: float
    gradient: Doubles
    curvature: Doubles


def learn_kernel(
    store: VectorStore, labels: SparseRows, free: list[bool], *, bursts: bool, threads: int
) -> tuple[VectorStore, Kernel]:
    """Fit a kernel to the labels, and reweight those parts of the store that are `free`."""
    weights = np.array([part.weight for part in store.parts])
    problem = _Problem(store, weights, labels, bursts, threads)
    starts = (np.log([*np.ones(len(free)), 1, power, 1]) for power in _STARTING_POWERS)
    kernel_only = np.array([False] * len(free) + [True] * len(_USUAL))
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


def _horizon(store: VectorStore, held_out: HeldOut, threads: int) -> float:
    """Farther than almost any photo is from its nearest, and nearly as far as unrelated ones."""
    spread = held_out.queries[:: 1 + len(held_out.queries) // _NEIGHBOURS]
    unrelated = float(store.among(spread[np.newaxis], threads=threads).mean(dtype=np.float64))
    return max(float(np.quantile(held_out.neighbours.distances[:, 0], 0.995)), 0.8 * unrelated)


class _Problem:
    """Held-out photos and their neighbours, with every distance kept space by space."""

    def __init__(
        self, store: VectorStore, weights: Doubles, labels: SparseRows, bursts: bool, threads: int
    ) -> None:
        self._held_out = HeldOut.search(
            store, labels, _NEIGHBOURS, bursts=bursts, threads=threads, most_queries=_QUERIES
        )
        found, queries = self._held_out.neighbours, store.vectors(self._held_out.queries)
        by_space = store.part_distances(queries, found.rows, threads=threads).transpose(2, 0, 1)
        farthest = by_space.max(axis=(1, 2))
        if (np.abs(np.log10(farthest[farthest > 0])) > _MOST_DECADES).any():
            raise InputError(
                "distances are too large or too small for float32: rescale the features"
            )
        self._distances = list(np.ascontiguousarray(by_space, np.float32))
        self._among = [
            store.among(found.rows, part=at, threads=threads) for at in range(len(weights))
        ]
        apart = found.distances[found.distances > 0]
        self._reach = float(np.median(apart)) if apart.size else 1.0
        self._horizon = _horizon(store, self._held_out, threads) or self._reach
        self._weights, self._threads = weights, threads

    def kernel(self, logs: Doubles) -> Kernel:
        """The kernel that `logs` stand for."""
        rate, power, nugget = (_USUAL * np.exp(logs[-len(_USUAL) :])).tolist()
        return Kernel(self._reach, rate, power, nugget, self._horizon)

    def at(self, logs: Doubles) -> _Point:
        """The loss at `logs`, with half its gradient and half its Gauss-Newton curvature."""
        held_out, threads = self._held_out, self._threads
        factors = (self._weights * np.exp(logs[: len(self._weights)])).tolist()
        solved = core.kriging_slopes(
            self._among, self._distances, factors, self.kernel(logs)[:4], threads
        )
        t_values, *slopes = (
            held_out.neighbours.t_values(weights, held_out.labels, threads)
            for weights in np.split(solved, 1 + len(logs), axis=1)
        )
        right = t_values.found_in(held_out.truth)
        # Chances follow t-values along an S. Its flat ends keep noise that could never change an
        # answer out of the loss.
        clipped = np.clip(t_values.data, 0, 1)
        errors = clipped**2 * (3 - 2 * clipped) - right
        jacobian = np.array([slope.data for slope in slopes]) * (6 * clipped * (1 - clipped))
        missed = len(held_out.truth.indices) - right.sum()
        # einsum, because BLAS would start its own threads and sum in an order that depends on them.
        return _Point(
            logs,
            float(np.square(errors).sum() + missed + _RELUCTANCE * logs @ logs),
            np.einsum("ij,j", jacobian, errors) + _RELUCTANCE * logs,
            np.einsum("ij,kj", jacobian, jacobian) + _RELUCTANCE * np.eye(len(logs)),
        )

    def descend(self, point: _Point, movable: Flags) -> _Point:
        """Step downhill in the settings that are `movable`, with shorter steps after a miss."""
        unbounded = np.full(len(self._weights), np.inf)
        least = np.append(-unbounded, np.log(_LEAST / _USUAL))
        greatest = np.append(unbounded, np.log(_GREATEST / _USUAL))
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
