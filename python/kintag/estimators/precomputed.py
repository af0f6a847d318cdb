"""PATSI on distances that the caller has computed."""

from dataclasses import dataclass
from typing import Self, cast

import numpy as np

from kintag.arrays import Doubles, Floats, Integers
from kintag.decision.decision import Decision
from kintag.decision.evidence import Evidence
from kintag.errors import InputError
from kintag.methods.neighbours.leave_one_out import LeaveOneOutSearch
from kintag.methods.neighbours.settings import NeighbourSettings
from kintag.methods.neighbours.transfer import KRIGING, Neighbours
from kintag.methods.neighbours.tuning import best_published, neighbours_needed
from kintag.search import VectorStore
from kintag.sparse import SparseRows


def _nearest(distances: Floats, k: int) -> Neighbours:
    if (distances < 0).any():
        raise InputError("Negative values in data: precomputed distances must be at least 0")
    # A row at a time, since the order of all takes twice the memory of the matrix.
    rows = np.array([np.argsort(row, kind="stable")[:k].copy() for row in distances])
    return Neighbours(np.take_along_axis(distances, rows, axis=1).astype(np.float64), rows)


@dataclass(frozen=True, eq=False)
class _DistanceTable:
    """What leave-one-out asks of a store. A row's vector is its distances to all rows."""

    distances: Floats

    def __len__(self) -> int:
        return len(self.distances)

    def vectors(self, rows: Integers) -> Floats:
        return self.distances[rows]

    def search(self, queries: Floats, k: int, *, threads: int) -> tuple[Doubles, Integers]:
        found = _nearest(queries, k)
        return found.distances, found.rows


@dataclass(frozen=True, eq=False)
class DistanceScorer:
    """Keyword transfer by a published function. It keeps the labels, and no distances."""

    labels: SparseRows
    transfer: str
    k: int

    @classmethod
    def fit(
        cls, distances: Floats, labels: SparseRows, settings: NeighbourSettings, *, threads: int
    ) -> tuple[Self, Decision]:
        """Tune on the distances (rows, rows) between the training rows."""
        if not 2 <= len(distances) == distances.shape[1]:
            raise InputError(
                "precomputed distances must be square, between at least 2 rows; got "
                f"{len(distances)} sample(s) and {distances.shape[1]} feature(s)"
            )
        if settings.transfer == KRIGING or settings.optimizer != "sweep":
            raise InputError("precomputed distances take t1 to t4 or r1 to r4, and the sweep")
        table = cast(VectorStore, _DistanceTable(distances))
        needed = neighbours_needed(settings, None)
        search = LeaveOneOutSearch(table, labels, needed, bursts=False, threads=threads)
        k, held_out = best_published(search, settings)
        return cls(labels, settings.transfer, k), Decision.fit(held_out, settings)

    def evidence(self, distances: Floats, *, threads: int) -> Evidence:
        """The t-values, from the distances (queries, training rows)."""
        found = _nearest(distances, self.k)
        weights = found.published_weights(self.transfer)
        return Evidence(found.t_values(weights, self.labels, threads))
