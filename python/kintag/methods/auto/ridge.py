"""A ridge regression over all photos as a trend. It tells what lies beyond the nearest few."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kintag._core import scoring as core
from kintag.arrays import Floats, Integers, unit_rows
from kintag.data.folds import Folds
from kintag.decision.learnability import skill
from kintag.search import VectorStore
from kintag.sparse import SparseRows

# With fewer rows the neighbours are most of the collection. With more, refitting on every removal
# would take seconds.
_ROWS = range(256, 20_001)
_MOST_COLUMNS = 2048
_FOLDS = 10
# The penalty where labels are half signal and half noise, and the limits of that share.
_PENALTY, _SIGNAL = 1.25, (0.02, 0.9)


@dataclass(frozen=True, eq=False)
class Ridge:
    """A word's trend is its `rate`, plus its `slopes` times a row's `offsets`.

    Attributes:
        penalty: For rows whose mean squared distance from their centre is 1.
        by_angle: Whether rows are first brought to unit length.
        spread: The root mean square of their distances from the `centre`.
        slopes: Of shape (words, columns).
    """

    penalty: float
    by_angle: bool
    centre: Floats
    spread: float
    rates: Floats
    slopes: Floats

    @staticmethod
    def suits(store: VectorStore) -> bool:
        """Whether one is worth trying on these rows."""
        is_linear = [part.metric for part in store.parts] in (["cosine"], ["l2"])
        return is_linear and len(store) in _ROWS and store.columns <= _MOST_COLUMNS

    @staticmethod
    def penalty_for(scores: SparseRows, truth: SparseRows) -> float:
        """In proportion to the noise over the signal, as some held-out scores show those."""
        true = truth.column_counts()
        explained = (skill(scores, truth).clip(0) ** 2 * true).sum() / max(1, true.sum())
        return float(_PENALTY * (1 / np.clip(explained, *_SIGNAL) - 1))

    @classmethod
    def fit(
        cls, store: VectorStore, labels: SparseRows, rows: Integers, penalty: float, threads: int
    ) -> Self:
        """Learn from these rows of the store."""
        by_angle, vectors = store.parts[0].metric == "cosine", store.vectors(rows)
        vectors, labels = unit_rows(vectors) if by_angle else vectors, labels.take(rows)
        centre = vectors.mean(axis=0, dtype=float).astype(np.float32)
        vectors -= centre
        spread = float(np.sqrt(np.square(vectors, dtype=float).sum() / len(rows))) or 1.0
        vectors /= spread
        columns = np.ascontiguousarray(vectors.T)
        system = core.products(columns, columns, threads)
        system[np.diag_indices(len(system))] += penalty
        targets = np.ascontiguousarray(labels.to_scipy().T @ vectors, np.float32)
        rates = (labels.column_counts() / len(rows)).astype(np.float32)
        return cls(penalty, by_angle, centre, spread, rates, core.solved(system, targets, threads))

    @classmethod
    def by_fold(
        cls, store: VectorStore, labels: SparseRows, queries: Integers, penalty: float, threads: int
    ) -> list[tuple[Integers, Self]]:
        """Positions in `queries`, each set with a regression that saw neither them nor copies."""
        folds = Folds.of([store.vectors(np.arange(len(store)))], labels, _FOLDS, threads=threads)
        return [
            (
                np.flatnonzero(np.isin(queries, unseen)),
                cls.fit(store, labels, seen, penalty, threads),
            )
            for seen, unseen in folds
        ]

    def offsets(self, vectors: Floats) -> Floats:
        """Rows as the regression sees them."""
        return ((unit_rows(vectors) if self.by_angle else vectors) - self.centre) / self.spread
