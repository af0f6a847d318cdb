"""Several spaces as one distance, and the kriging kernel over it.

The spaces' weights and the kernel are learned together, by Gauss-Newton steps on the squared
error of held-out kriged t-values.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from kintag._core import scoring as core
from kintag.arrays import Doubles, Floats
from kintag.scoring.held_out import HeldOut, check_trainable
from kintag.scoring.settings import NeighbourSettings
from kintag.scoring.transfer import KRIGING, Kernel
from kintag.search import Part, VectorStore
from kintag.search.parts import as_parts
from kintag.sparse import SparseRows

SpaceLayout: TypeAlias = tuple[str, int, float | None]
"""A metric, its number of columns, and its weight (None for an equal or learned one)."""

# The pairs of rows behind a mean distance.
_PAIRS = (512, 16)

# The size of the problem that settings are learned on, and the work spent on it.
_QUERIES = 1500
_NEIGHBOURS = 48
_SEARCHES = 2
_STEPS = 4
_LONGEST_STEP = 0.7

_USUAL_NUGGET = 0.1
_NUGGETS = (0.02, 0.5)
# The squared error that moving a setting by a factor of e must save. It keeps a small collection
# near equal weights and the usual kernel, and is nothing to a large one.
_RELUCTANCE = 1.0
_WORD_POWER = 0.0


class Similarity(NamedTuple):
    """Stored rows under their combined distance, with a kernel if the transfer is kriging."""

    store: VectorStore
    kernel: Kernel | None


def learn_similarity(
    X: ArrayLike,
    spaces: Sequence[SpaceLayout],
    labels: SparseRows,
    settings: NeighbourSettings,
    threads: int,
) -> Similarity:
    """Store `X` (rows, columns), with each space divided by its mean distance and weighted.

    A single space keeps the distances of its metric.
    """
    parts = as_parts(
        Part(metric, columns, 1.0 if weight is None else weight)
        for metric, columns, weight in spaces
    )
    store = VectorStore.build(X, parts, threads=threads)
    check_trainable(store, labels)
    several = len(parts) > 1
    means = _mean_distances(store, threads) if several else np.ones(1)
    shares = np.array([part.weight for part in parts])
    store = store.reweighted((shares / shares.sum() / means).tolist())

    free = [several and settings.learn_weights and weight is None for _, _, weight in spaces]
    if settings.transfer != KRIGING and not any(free):
        return Similarity(store, None)
    *rates, nugget = _learn(store, labels, free, settings.bursts, threads).tolist()
    rate = float(means @ rates)
    store = store.reweighted([each / rate for each in rates])
    return Similarity(store, Kernel(rate, nugget) if settings.transfer == KRIGING else None)


def _mean_distances(store: VectorStore, threads: int) -> Doubles:
    """Each space's mean over seeded pairs of different rows, or 1 if those are all identical."""
    random = np.random.default_rng(0)
    firsts = random.integers(len(store), size=_PAIRS[0])
    seconds = (firsts[:, None] + random.integers(1, len(store), size=_PAIRS)) % len(store)
    means = store.part_distances(store.vectors(firsts), seconds, threads=threads).mean(axis=(0, 1))
    return np.where(means > 0, means, 1.0)


def _learn(
    store: VectorStore, labels: SparseRows, free: list[bool], bursts: bool, threads: int
) -> Doubles:
    """The kernel's rate in each space, and its nugget. Spaces that are not `free` move as one."""
    problem = _Problem(store, labels, bursts, threads)
    weights = np.array([part.weight for part in store.parts])
    usual = np.append(weights / problem.typical_distance(), _USUAL_NUGGET)
    # What each learned factor multiplies: every rate, one space's rate, or the nugget.
    reach = np.vstack([[*np.ones(len(free)), 0], np.eye(len(free) + 1)[[*free, True]]])
    logs, settings = np.zeros(len(reach)), usual
    for step in range(_STEPS * (_SEARCHES if any(free) else 1)):
        if step and step % _STEPS == 0:
            # New weights bring other neighbours.
            problem = _Problem(store.reweighted(settings[:-1].tolist()), labels, bursts, threads)
        errors, slopes = problem.linearised(settings)
        jacobian = reach @ slopes
        curvature = jacobian @ jacobian.T + _RELUCTANCE * np.eye(len(logs))
        move = np.linalg.solve(curvature, jacobian @ errors + _RELUCTANCE * logs)
        logs -= np.clip(move, -_LONGEST_STEP, _LONGEST_STEP)
        logs[-1] = np.clip(logs[-1], *np.log(np.divide(_NUGGETS, _USUAL_NUGGET)))
        settings = usual * np.exp(logs @ reach)
    return settings


class _Problem:
    """Held-out photos and their neighbours, with every distance kept space by space."""

    def __init__(self, store: VectorStore, labels: SparseRows, bursts: bool, threads: int) -> None:
        self._held_out = HeldOut.search(
            store, labels, _NEIGHBOURS, bursts=bursts, threads=threads, most_queries=_QUERIES
        )
        rows, queries = self._held_out.neighbours.rows, store.vectors(self._held_out.queries)
        distances = store.part_distances(queries, rows, threads=threads).transpose(2, 0, 1)
        self._distances: list[Floats] = list(np.ascontiguousarray(distances, np.float32))
        self._among = [store.among(rows, part=at, threads=threads) for at in range(len(distances))]
        self._threads = threads

    def typical_distance(self) -> float:
        """How far a photo's neighbours are. A good kernel falls to about 1/e over that."""
        distances = self._held_out.neighbours.distances
        return float(np.median(distances[distances > 0])) if distances.any() else 1.0

    def linearised(self, settings: Doubles) -> tuple[Doubles, Doubles]:
        """Each t-value's error, and its slope by the logarithm of each rate and the nugget."""
        held_out, threads = self._held_out, self._threads
        solved = core.kriging_slopes(
            self._among, self._distances, settings[:-1].tolist(), settings[-1], threads
        )
        t_values, *slopes = (
            held_out.neighbours.t_values(weights, held_out.labels, threads)
            for weights in np.split(solved, len(settings) + 1, axis=1)
        )
        counts = held_out.labels.column_counts()
        emphasis = counts[t_values.indices] ** -_WORD_POWER
        emphasis /= (counts[held_out.truth.indices] ** (-2 * _WORD_POWER)).mean() ** 0.5
        errors = t_values.data - t_values.found_in(held_out.truth)
        return errors * emphasis, np.array([slope.data for slope in slopes]) * emphasis
