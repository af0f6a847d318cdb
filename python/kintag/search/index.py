"""A mutable index whose rows keep their numbers."""

import threading
from collections.abc import Set
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kintag.arrays import Doubles, Integers, as_count, as_matrix
from kintag.errors import InputError, check_choice
from kintag.search.parts import METRICS, Part
from kintag.search.store import VectorStore, as_rows


class _Numbering(NamedTuple):
    """The ascending numbers of a store's rows: some `listed`, then all from `next_number` on."""

    listed: Integers
    next_number: int

    def numbers(self, rows: Integers) -> Integers:
        numbers = rows + (self.next_number - len(self.listed))
        is_listed = rows < len(self.listed)
        numbers[is_listed] = self.listed[rows[is_listed]]
        return numbers

    def rows(self, numbers: Integers) -> Integers:
        """The row that has each number, or the next row if none has."""
        return np.searchsorted(self.listed, numbers) + np.maximum(numbers - self.next_number, 0)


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
        self._numbering = _Numbering(np.empty(0, np.int64), 0)
        # Removed rows leave the store together, when it is next needed.
        self._leaving: set[int] = set()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        with self._lock:
            return len(self._store or ()) - len(self._leaving)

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
            numbers = as_rows(rows, self._added).ravel()
            gone = numbers[self._numbering.numbers(self._numbering.rows(numbers)) != numbers]
            if again := [*gone, *self._leaving.intersection(numbers.tolist())]:
                raise InputError(f"row {min(again)} has already been removed")
            self._leaving.update(numbers.tolist())

    def search(self, Q: ArrayLike, k: int) -> tuple[Doubles, Integers]:
        """The distances and rows, each (queries, k), of the nearest rows to `Q` (queries, columns).

        Distances ascend, and ties go by row. `k` is cut to `len(self)`.
        """
        with self._lock:
            self._purge()
            store, numbering = self._store, self._numbering
        if store is None:
            raise InputError("there are no rows to search: add some first")
        distances, rows = store.search(Q, k, threads=self.threads)
        return distances, numbering.numbers(rows) if numbering.next_number else rows

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            self._purge()
            return {**vars(self), "_leaving": set(), "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def _purge(self) -> None:
        if self._store is None or not self._leaving:
            return
        rows = self._numbering.rows(np.fromiter(self._leaving, np.int64))
        numbers = self._numbering.numbers(np.delete(np.arange(len(self._store)), rows))
        self._store = self._store.without(rows, threads=self.threads)
        self._numbering, self._leaving = _Numbering(numbers, self._added), set()
