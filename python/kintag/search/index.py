"""A mutable index whose rows keep their numbers."""

import threading
from collections.abc import Set
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kintag.arrays import Doubles, Integers, as_count, as_matrix
from kintag.errors import InputError, check_choice
from kintag.search.parts import METRICS, Part
from kintag.search.store import VectorStore, as_rows


class Index:
    """Exact nearest-neighbour search. Threads may add, remove and search at the same time.

    Args:
        metric: One of `kintag.search.METRICS`.
        threads: The most threads that one call uses. By default, every core.
    """

    def __init__(self, metric: str = "l2", *, threads: int | None = None) -> None:
        self.metric = check_choice("metric", metric, METRICS)
        self.threads = None if threads is None else as_count(threads, "threads")
        self._store: VectorStore | None = None
        self._added = 0
        self._removed: set[int] = set()
        # Removed rows leave the store together, when it is next needed. These have left, in order.
        self._purged: Integers = np.empty(0, np.int64)
        self._lock = threading.Lock()

    def __len__(self) -> int:
        with self._lock:
            return self._added - len(self._removed)

    def __repr__(self) -> str:
        return f"<Index of {len(self)} rows under {self.metric}>"

    def add(self, X: ArrayLike) -> Integers:
        """Copy `X` (rows, columns) in, and return the new rows' numbers, which count up from 0."""
        rows = as_matrix(X)
        with self._lock:
            store = self._store
            if store is None:
                store = VectorStore([Part(self.metric, rows.shape[1])])
            self._store = store.added(rows, threads=self.threads)
            self._added += len(rows)
            return np.arange(self._added - len(rows), self._added, dtype=np.int64)

    def remove(self, rows: ArrayLike | Set[int]) -> None:
        """Remove the rows of these numbers. The others keep theirs."""
        with self._lock:
            numbers = set(as_rows(rows, self._added).ravel().tolist())
            if again := numbers & self._removed:
                raise InputError(f"row {min(again)} has already been removed")
            self._removed |= numbers

    def search(self, Q: ArrayLike, k: int) -> tuple[Doubles, Integers]:
        """The distances and rows, each (queries, k), of the nearest rows to `Q` (queries, columns).

        Distances ascend, and ties go by row. `k` is cut to `len(self)`.
        """
        with self._lock:
            self._purge()
            store, purged = self._store, self._purged
        if store is None:
            raise InputError("there are no rows to search: add some first")
        distances, rows = store.search(Q, k, threads=self.threads)
        if len(purged):
            rows += np.searchsorted(purged - np.arange(len(purged)), rows, side="right")
        return distances, rows

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            self._purge()
            return {**vars(self), "_removed": set(self._removed), "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def _purge(self) -> None:
        if self._store is None or len(self._purged) == len(self._removed):
            return
        removed = np.sort(np.fromiter(self._removed, np.int64))
        fresh = np.setdiff1d(removed, self._purged, assume_unique=True)
        rows = fresh - np.searchsorted(self._purged, fresh)
        self._store, self._purged = self._store.without(rows, threads=self.threads), removed
