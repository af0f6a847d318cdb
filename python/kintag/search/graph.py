"""A usearch graph over the first rows of a store, which proposes candidates for exact rescoring."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from kintag.arrays import Bytes, Floats, Integers
from kintag.errors import InputError, import_extra
from kintag.search.store import VectorStore

# HNSW's M and efConstruction.
_LINKS = 24
_BUILDING_BREADTH = 128
_ROWS_AT_ONCE = 1024
"""Ctrl-C is noticed between batches of this many rows."""


def _normalised(rows: Floats) -> Floats:
    """Each row at sum 1. A row of zeros becomes uniform."""
    filled = np.where(rows.any(axis=1, keepdims=True), rows, 1)
    return np.asarray(filled / filled.sum(axis=1, keepdims=True, dtype=np.float64), np.float32)


def _direction_bytes(rows: Floats) -> Any:
    largest = np.abs(rows).max(axis=1, keepdims=True)
    return np.rint(127 * (rows / np.where(largest > 0, largest, 1))).astype(np.int8)


def _centred_direction_bytes(rows: Floats) -> Any:
    return _direction_bytes(rows - rows.mean(axis=1, keepdims=True))


def _hellinger_points(rows: Floats) -> Floats:
    return np.sqrt(_normalised(rows))


class _GraphSpace(NamedTuple):
    """How usearch approximates one of kintag's metrics.

    Attributes:
        points: Turns rows into what usearch is given. No point depends on any other row, so a
            removed row leaves nothing behind in those that stay.
    """

    metric: str
    dtype: str
    points: Callable[[Floats], Any]


_GRAPH_SPACES = {
    "l1": _GraphSpace("l2sq", "bf16", np.asarray),
    "l2": _GraphSpace("l2sq", "bf16", np.asarray),
    "cosine": _GraphSpace("cos", "i8", _direction_bytes),
    "correlation": _GraphSpace("cos", "i8", _centred_direction_bytes),
    "tanimoto": _GraphSpace("l2sq", "bf16", _normalised),
    "chi2": _GraphSpace("l2sq", "bf16", _hellinger_points),
    "kl": _GraphSpace("l2sq", "bf16", _hellinger_points),
    "js": _GraphSpace("l2sq", "bf16", _hellinger_points),
}

# Under these the graph's own distances differ from the true ones by rounding alone.
NATIVE_METRICS = ("l2", "cosine", "correlation")


def _new_index(metric: str, columns: int) -> Any:
    usearch = import_extra("usearch.index", extra="approximate", purpose="An approximate index")
    space = _GRAPH_SPACES[metric]
    return usearch.Index(
        ndim=columns,
        metric=space.metric,
        dtype=space.dtype,
        connectivity=_LINKS,
        expansion_add=_BUILDING_BREADTH,
    )


class GraphBuilder:
    """A graph that is being built or changed."""

    def __init__(self, store: VectorStore, threads: int, start: "Graph | None" = None) -> None:
        if len(store.parts) > 1 or store.parts[0].metric not in _GRAPH_SPACES:
            raise InputError(
                "an approximate index needs a single space, under one of "
                f"{', '.join(_GRAPH_SPACES)}; choose one feature, or search exactly"
            )
        self._store, self._metric, self._threads = store, store.parts[0].metric, threads
        self.index = _new_index(self._metric, store.columns)
        if start is not None:
            self.index.load(start.data.data)

    def add(self, rows: Integers, keys: Integers) -> None:
        """Link in these rows of the store, each under its key."""
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            batch = slice(start, start + _ROWS_AT_ONCE)
            points = _GRAPH_SPACES[self._metric].points(self._store.vectors(rows[batch]))
            self.index.add(keys[batch].astype(np.uint64), points, threads=self._threads)

    def data(self) -> Bytes:
        """The graph in usearch's own format."""
        return np.array(self.index.save(), np.uint8)


def nearest_keys(index: Any, metric: str, Q: Floats, count: int, threads: int) -> Integers:
    """`count` keys (queries, count) near each query, or -1 where the graph reaches no more."""
    keys = np.full((len(Q), count), -1, np.int64)
    step = max(threads, _ROWS_AT_ONCE * _BUILDING_BREADTH // count)
    for start in range(0, len(Q), step):
        points = _GRAPH_SPACES[metric].points(Q[start : start + step])
        found = index.search(points, count, threads=min(threads, len(points)))
        if len(points) == 1:  # usearch then gives the matches alone, and no batch.
            found = [found]
        for query, matches in enumerate(found, start):
            keys[query, : len(matches)] = matches.keys
    return keys


@dataclass(frozen=True, eq=False)
class Graph:
    """A finished graph, which is searched where it lies and never changes.

    Attributes:
        data: The graph in usearch's own format.
        keys: The key of each row that it covers, ascending.
        vacancies: How many nodes belong to removed rows, and wait to be used again.
    """

    data: Bytes
    keys: Integers
    vacancies: int = 0

    def covering(self, store: VectorStore, threads: int) -> Self:
        """This graph with the rest of the store's rows linked in."""
        rows = np.arange(len(self.keys), len(store))
        keys = self.keys[-1] + 1 + np.arange(len(rows))
        builder = GraphBuilder(store, threads, self)
        builder.add(rows, keys)
        vacancies = max(0, self.vacancies - len(rows))
        return replace(
            self, data=builder.data(), keys=np.append(self.keys, keys), vacancies=vacancies
        )

    def without(self, rows: Integers, remaining: VectorStore, threads: int) -> Self:
        """This graph less some distinct `rows`, whose removal left the store `remaining`."""
        kept, vacancies = np.delete(self.keys, rows), self.vacancies + len(rows)
        builder = GraphBuilder(remaining, threads, self)
        builder.index.remove(self.keys[rows], threads=threads)
        # usearch only marks a node as vacant, and would save its vector. New rows move into vacant
        # nodes, so copies of rows that stay are added to overwrite them all, and then removed.
        fillers = self.keys[-1] + 1 + np.arange(vacancies)
        builder.add(np.arange(vacancies) * len(kept) // vacancies, fillers)
        builder.index.remove(fillers, threads=threads)
        return replace(self, data=builder.data(), keys=kept, vacancies=vacancies)

    def view(self, store: VectorStore) -> Any:
        """A usearch index that searches the data where it lies."""
        index = _new_index(store.parts[0].metric, store.columns)
        index.view(self.data.data)
        return index
