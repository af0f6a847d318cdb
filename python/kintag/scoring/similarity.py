"""Several spaces as one distance."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from kintag.arrays import Doubles
from kintag.scoring.held_out import check_trainable
from kintag.scoring.learning import learn_kernel
from kintag.scoring.settings import NeighbourSettings
from kintag.scoring.transfer import KRIGING, Kernel
from kintag.search import Part, VectorStore
from kintag.search.parts import as_parts
from kintag.sparse import SparseRows

SpaceLayout: TypeAlias = tuple[str, int, float | None]
"""A metric, its number of columns, and its weight (None for an equal or learned one)."""

# The pairs of rows behind a mean distance.
_PAIRS = (512, 16)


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
    store, kernel = learn_kernel(store, labels, free, bursts=settings.bursts, threads=threads)
    return Similarity(store, kernel if settings.transfer == KRIGING else None)


def _mean_distances(store: VectorStore, threads: int) -> Doubles:
    """Each space's mean over seeded pairs of different rows, or 1 if those are all identical."""
    random = np.random.default_rng(0)
    firsts = random.integers(len(store), size=_PAIRS[0])
    seconds = (firsts[:, None] + random.integers(1, len(store), size=_PAIRS)) % len(store)
    means = store.part_distances(store.vectors(firsts), seconds, threads=threads).mean(axis=(0, 1))
    return np.where(means > 0, means, 1.0)
