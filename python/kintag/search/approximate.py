"""A store that searches a graph, for collections too large to scan for every photo."""

import threading
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from kintag._core import search as core
from kintag.arrays import Doubles, Floats, Integers, as_count, as_matrix, thread_count
from kintag.search.graph import NATIVE_METRICS, Graph, GraphBuilder, nearest_keys
from kintag.search.parts import Part
from kintag.search.segments import Segment
from kintag.search.store import VectorStore, as_rows

RECALL_AT = 32
"""The k at which recall is measured."""

# The numbers of candidates to choose from: HNSW's ef.
_BREADTHS = (128, 192, 256, 320, 384, 448, 512)
_GOOD_RECALL = 0.975
_HELD_OUT = 256
# At least this many candidates beyond k are rescored.
_SPARE = 48
_QUERIES_AT_ONCE = 1024

# Changing the graph copies it, so new rows are scanned exactly until they are this share of all.
_MOST_UNLINKED = 1 / 64
# The graph is built anew once this share of its nodes is vacant.
_MOST_VACANT = 1 / 8


class ApproximateStore(VectorStore):
    """A `VectorStore` of one part, whose `search` may miss a neighbour. Its distances are exact.

    Attributes:
        breadth: The fewest candidates that the graph is asked for.
        recall: The share of their true 32 nearest that held-out rows found when it was built.
    """

    def __init__(
        self,
        parts: Iterable[Part],
        segments: Iterable[Segment],
        graph: Graph,
        breadth: int,
        recall: float,
    ) -> None:
        super().__init__(parts, segments)
        self.graph, self.breadth, self.recall = graph, breadth, recall

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_view"}

    @classmethod
    def build(cls, store: VectorStore, *, threads: int | None = None) -> Self:  # type: ignore[override]
        """Index `store`, sharing its rows, and search as broadly as a good recall needs."""
        threads = thread_count(threads)
        exact, rows = VectorStore(store.parts, store.segments), np.arange(len(store))
        # A row in the graph would lead straight to its neighbours, and flatter the recall.
        held_out = np.random.default_rng(0).permutation(rows)[: min(2 * _HELD_OUT, len(rows) // 16)]
        builder, others = GraphBuilder(exact, threads), np.delete(rows, held_out)
        builder.add(others, others)
        breadth, recall = _BREADTHS[0], 1.0  # So few rows are all scanned.
        if len(rows) > breadth:
            breadth, recall = _choose_breadth(builder, exact, held_out, threads)
        builder.add(held_out, held_out)
        return cls(store.parts, store.segments, Graph(builder.data(), rows), breadth, recall)

    def search(
        self,
        Q: ArrayLike,
        k: int,
        *,
        among: ArrayLike | None = None,
        threads: int | None = None,
        byte_codes: bool = True,
    ) -> tuple[Doubles, Integers]:
        """Like `VectorStore.search`, over the graph's candidates and the rows added since.

        With `among` it is exact, since the graph's candidates might include none of those rows.
        """
        count, threads = max(self.breadth, 2 * as_count(k, "k")), thread_count(threads)
        if among is not None or count >= len(self.graph.keys):
            return super().search(Q, k, among=among, threads=threads, byte_codes=byte_codes)
        queries = as_matrix(Q, "Q")
        core.check_rows(self.parts, queries)
        distances, rows = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
        for start in range(0, len(queries), _QUERIES_AT_ONCE):
            batch = slice(start, start + _QUERIES_AT_ONCE)
            distances[batch], rows[batch] = self._search_batch(queries[batch], k, count, threads)
        return distances, rows

    def added(self, X: ArrayLike, *, threads: int | None = None) -> Self:
        """This store followed by a copy of `X` (rows, columns), which is found at once."""
        store, linked = super().added(X, threads=threads), len(self.graph.keys)
        if len(store) > 2 * linked:
            return self.build(store, threads=threads)
        if len(store) - linked > max(_MOST_UNLINKED * len(store), self.breadth):
            return self._with_rows(store, self.graph.covering(store, thread_count(threads)))
        return self._with_rows(store, self.graph)

    def without(self, rows: ArrayLike, *, threads: int | None = None) -> Self:
        """This store less `rows`, whose vectors leave the graph too. Later rows move up."""
        store, graph = super().without(rows, threads=threads), self.graph
        gone = np.unique(as_rows(rows, len(self)))
        linked = gone[gone < len(graph.keys)]
        if len(linked) == 0:
            return self._with_rows(store, graph)
        if graph.vacancies + len(linked) > _MOST_VACANT * len(graph.keys):
            return self.build(store, threads=threads)
        return self._with_rows(store, graph.without(linked, store, thread_count(threads)))

    def reweighted(self, weights: Sequence[float]) -> Self:
        """The same rows and graph, with distances on another scale."""
        return self._with_rows(super().reweighted(weights), self.graph)

    def summary(self) -> dict[str, Any]:
        """The recall and the distance, as JSON values."""
        return {"index_recall": self.recall} | super().summary()

    def _with_rows(self, store: VectorStore, graph: Graph) -> Self:
        return type(self)(store.parts, store.segments, graph, self.breadth, self.recall)

    @cached_property
    def _view(self) -> tuple[Any, threading.Lock]:
        return self.graph.view(self), threading.Lock()

    @cached_property
    def _unlinked(self) -> VectorStore:
        rows = np.arange(len(self.graph.keys), len(self))
        return VectorStore.build(self.vectors(rows), self.parts, threads=1)

    def _search_batch(
        self, Q: Floats, k: int, count: int, threads: int
    ) -> tuple[Doubles, Integers]:
        index, lock = self._view
        with lock:  # Calls to one usearch index share their working space.
            keys = nearest_keys(index, self.parts[0].metric, Q, count, threads)
        rows = np.where(keys < 0, -1, np.searchsorted(self.graph.keys, keys))
        rows = _worth_rescoring(self, rows, k)
        if len(self._unlinked):
            recent = self._unlinked.search(Q, k, threads=threads)[1]
            rows = np.hstack([rows, len(self.graph.keys) + recent])
        distances, rows = _rescored(self, Q, rows, k, threads)
        # Masses of identical rows can cut a query off from most of the graph.
        short = rows[:, -1] < 0
        if short.any():
            distances[short], rows[short] = super().search(Q[short], k, threads=threads)
        return distances, rows


def _worth_rescoring(store: VectorStore, candidates: Integers, k: int) -> Integers:
    """A broad search finds its way better, but its furthest candidates are not among the `k`."""
    if store.parts[0].metric in NATIVE_METRICS:
        return candidates[:, : max(2 * k, k + _SPARE)]
    return candidates


def _rescored(
    store: VectorStore, Q: Floats, rows: Integers, k: int, threads: int
) -> tuple[Doubles, Integers]:
    """The `k` nearest of each query's candidate `rows`, among which -1 is infinitely far."""
    distances = store.part_distances(Q, np.maximum(rows, 0), threads=threads)[..., 0]
    distances = np.where(rows < 0, np.inf, store.parts[0].weight * distances)
    order = np.lexsort((rows, distances))[:, :k]
    return np.take_along_axis(distances, order, 1), np.take_along_axis(rows, order, 1)


def _choose_breadth(
    builder: GraphBuilder, store: VectorStore, held_out: Integers, threads: int
) -> tuple[int, float]:
    """The least breadth that serves half of the held-out rows well, and its recall on the rest."""
    Q = store.vectors(held_out)
    distances, rows = store.search(Q, RECALL_AT + len(held_out), threads=threads)
    distances[np.isin(rows, held_out)] = np.inf
    furthest = np.sort(distances)[:, RECALL_AT - 1 : RECALL_AT]

    def recall(breadth: int, half: slice) -> float:
        candidates = nearest_keys(builder.index, store.parts[0].metric, Q[half], breadth, threads)
        candidates = _worth_rescoring(store, candidates, RECALL_AT)
        found = _rescored(store, Q[half], candidates, RECALL_AT, threads)[0]
        return float((found <= furthest[half]).mean())

    good = (breadth for breadth in _BREADTHS if recall(breadth, np.s_[::2]) >= _GOOD_RECALL)
    breadth = next(good, _BREADTHS[-1])
    return breadth, recall(breadth, np.s_[1::2])
