"""Several spaces as one distance, and the kriging kernel over it."""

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

# Where learning starts, for distances of mean 1, and what a small collection stays close to.
_USUAL = Kernel(rate=2.0, nugget=0.15)
_NUGGETS = (0.02, 0.5)
# The squared error that a change by a factor of e has to save.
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
    kriging, several = settings.transfer == KRIGING, len(parts) > 1
    if not (kriging or several):
        return Similarity(store.reweighted([1.0]), None)

    means = _mean_distances(store, threads)
    shares = np.array([part.weight for part in parts])
    usual = np.append(_USUAL.rate * shares / shares.sum() / means, _USUAL.nugget)
    free = [several and settings.learn_weights and weight is None for _, _, weight in spaces]
    # What each learned number multiplies: every rate, one space's rate, or the nugget.
    reach = np.vstack([[*np.ones(len(parts)), 0], np.eye(len(parts) + 1)[[*free, True]]])
    logs = np.zeros(len(reach))

    def similarity() -> tuple[VectorStore, Kernel]:
        *rates, nugget = usual * np.exp(logs @ reach)
        rate = float(rates @ means if several else rates[0])
        return store.reweighted([float(each / rate) for each in rates]), Kernel(rate, float(nugget))

    # New weights bring other neighbours, so learning them takes more than one search.
    for _ in range(_SEARCHES if any(free) else int(kriging)):
        problem = _Problem(similarity()[0], labels, settings.bursts, threads)
        for _ in range(_STEPS):
            logs += problem.step(usual * np.exp(logs @ reach), reach, logs)
            logs[-1] = np.clip(logs[-1], *np.log(np.divide(_NUGGETS, _USUAL.nugget)))
    store, kernel = similarity()
    return Similarity(store, kernel if kriging else None)


def _mean_distances(store: VectorStore, threads: int) -> Doubles:
    """Each space's mean over seeded pairs of different rows, or 1 if those are all identical."""
    random = np.random.default_rng(0)
    firsts = random.integers(len(store), size=_PAIRS[0])
    seconds = (firsts[:, None] + random.integers(1, len(store), size=_PAIRS)) % len(store)
    means = store.part_distances(store.vectors(firsts), seconds, threads=threads).mean(axis=(0, 1))
    return np.where(means > 0, means, 1.0)


class _Problem:
    """The squared error of held-out kriged t-values, as the kernel's settings vary."""

    def __init__(self, store: VectorStore, labels: SparseRows, bursts: bool, threads: int) -> None:
        self._held_out = HeldOut.search(
            store, labels, _NEIGHBOURS, bursts=bursts, threads=threads, most_queries=_QUERIES
        )
        rows, queries = self._held_out.neighbours.rows, store.vectors(self._held_out.queries)
        distances = store.part_distances(queries, rows, threads=threads).transpose(2, 0, 1)
        self._distances: list[Floats] = list(np.ascontiguousarray(distances, np.float32))
        self._among = [store.among(rows, part=at, threads=threads) for at in range(len(distances))]
        self._threads = threads

    def step(self, settings: Doubles, reach: Doubles, logs: Doubles) -> Doubles:
        """The Gauss-Newton step in `logs` from `settings`: each space's rate, then the nugget."""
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
        errors = (t_values.data - t_values.found_in(held_out.truth)) * emphasis
        jacobian = reach @ np.array([slope.data for slope in slopes]) * emphasis
        curvature = jacobian @ jacobian.T + _RELUCTANCE * np.eye(len(logs))
        step = -np.linalg.solve(curvature, jacobian @ errors + _RELUCTANCE * logs)
        return np.clip(step, -_LONGEST_STEP, _LONGEST_STEP)
