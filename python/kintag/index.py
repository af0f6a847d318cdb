"""A mutable index whose rows keep their numbers."""

import threading
from collections.abc import Collection, Set
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from kintag.arrays import Doubles, Floats, Integers, as_count, as_matrix
from kintag.errors import InputError, ModelFileError, check_choice
from kintag.files import PathLike
from kintag.model import file
from kintag.model.format import STORE
from kintag.search.parts import METRICS, Part
from kintag.search.store import VectorStore, as_rows

# A search skips up to this many removed rows. More than that are taken out of the store first.
_MOST_SKIPPED = 256


class _Numbering(NamedTuple):
    """The numbers that callers know a store's rows by. They ascend with the rows' positions.

    Attributes:
        listed: The numbers of the rows that were left after the last removal.
        next_number: That of the first row added since. Later rows count on from it.
    """

    listed: Integers
    next_number: int

    def numbers(self, positions: Integers) -> Integers:
        """The number of the row at each position in the store."""
        if self.next_number == 0:  # Nothing was ever removed.
            return positions
        numbers = np.asarray(positions + (self.next_number - len(self.listed)))
        is_listed = positions < len(self.listed)
        numbers[is_listed] = self.listed[positions[is_listed]]
        return numbers

    def positions(self, numbers: Integers) -> Integers:
        """The position in the store of each row. It is an error if one has been removed."""
        if self.next_number == 0:
            return numbers
        positions = np.searchsorted(self.listed, numbers)
        positions = np.asarray(positions + np.maximum(numbers - self.next_number, 0))
        _refuse_removed(numbers[self.numbers(positions) != numbers].tolist())
        return positions


def _refuse_removed(numbers: Collection[int]) -> None:
    if numbers:
        raise InputError(f"row {min(numbers)} has already been removed")


class _IndexSnapshot(NamedTuple):
    """An index at one moment, which can be read without its lock.

    Attributes:
        skipped: The numbers of the removed rows that the store still holds.
    """

    store: VectorStore | None
    numbering: _Numbering
    n_added: int
    skipped: list[int]

    def positions(self, rows: ArrayLike | Set[int]) -> Integers:
        numbers = as_rows(rows, self.n_added)
        if self.skipped:
            _refuse_removed(numbers[np.isin(numbers, self.skipped)].tolist())
        return self.numbering.positions(numbers)


class Index:
    """Exact nearest-neighbour search. Threads may add, remove and search at the same time.

    Args:
        metric: l1, l2, cosine, correlation, chi2, tanimoto, kl, js, gauss-kl or gauss-js.
        threads: The most threads that one call uses. By default, every core.

    Examples:
        >>> index = kintag.Index("l2")
        >>> rows = index.add([[0, 0], [3, 4], [6, 8]])
        >>> distances, nearest = index.search([[6, 8]], k=2)
        >>> distances.tolist(), nearest.tolist()
        ([[0.0, 5.0]], [[2, 1]])
    """

    # The distances that searches have computed in vain, to rows that wait to leave the store.
    _wasted_distances = 0

    def __init__(self, metric: str = "l2", *, threads: int | None = None) -> None:
        self.metric = check_choice("metric", metric, METRICS)
        if threads is not None:
            threads = as_count(threads, "threads")
        self.threads = threads
        self._store: VectorStore | None = None
        self._added = 0
        self._numbering = _Numbering(np.empty(0, np.int64), 0)
        # Taking a row out copies its whole segment, so removed rows wait and leave together.
        self._leaving: set[int] = set()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        with self._lock:
            return len(self._store or ()) - len(self._leaving)

    def __repr__(self) -> str:
        return f"<Index of {len(self)} rows under {self.metric}>"

    def add(self, X: ArrayLike) -> Integers:
        """Copy `X` (rows, columns) in, and return the new rows' numbers, which count up from 0.

        Examples:
            >>> index = kintag.Index()
            >>> index.add([[0, 0], [3, 4]]).tolist(), index.add([[6, 8]]).tolist()
            ([0, 1], [2])
        """
        rows = as_matrix(X)
        with self._lock:
            store = self._store
            if store is None:
                store = VectorStore([Part(self.metric, rows.shape[1])])
            self._store = store.added(rows, threads=self.threads)
            self._added += len(rows)
            return np.arange(self._added - len(rows), self._added, dtype=np.int64)

    def remove(self, rows: ArrayLike | Set[int]) -> None:
        """Remove the rows of these numbers. The others keep theirs.

        Examples:
            >>> index = kintag.Index()
            >>> rows = index.add([[0, 0], [3, 4], [6, 8]])
            >>> index.remove([0])
            >>> index.search([[0, 0]], k=5)[1].tolist()
            [[1, 2]]
        """
        with self._lock:
            numbers = as_rows(rows, self._added).ravel()
            self._numbering.positions(numbers)  # This refuses rows that have left the store.
            _refuse_removed(self._leaving.intersection(numbers.tolist()))
            self._leaving.update(numbers.tolist())

    def search(
        self, Q: ArrayLike, k: int, *, among: ArrayLike | Set[int] | None = None
    ) -> tuple[Doubles, Integers]:
        """The distances and rows, each (queries, k), of the nearest rows to `Q` (queries, columns).

        Distances ascend, and ties go by row.

        Args:
            k: It is cut to the number of rows that are searched.
            among: Search only the rows of these numbers, for all the queries. Their order and
                any repeats make no difference.

        Examples:
            >>> index = kintag.Index()
            >>> rows = index.add([[0, 0], [3, 4], [6, 8]])
            >>> distances, nearest = index.search([[0, 0]], k=1, among=[1, 2])
            >>> distances.tolist(), nearest.tolist()
            ([[5.0]], [[1]])
        """
        snapshot = self._snapshot()
        if snapshot.store is None:
            raise InputError("there are no rows to search: add some first")
        if among is not None:
            among = snapshot.positions(among)
        elif snapshot.skipped:
            return self._search_and_skip(snapshot, as_matrix(Q, "Q"), as_count(k, "k"))
        distances, positions = snapshot.store.search(Q, k, among=among, threads=self.threads)
        return distances, snapshot.numbering.numbers(positions)

    def vectors(self, rows: ArrayLike | Set[int]) -> Floats:
        """A copy of the rows of these numbers, in float32 and of shape (*rows.shape, columns).

        Examples:
            >>> index = kintag.Index()
            >>> rows = index.add([[0, 0], [3, 4], [6, 8]])
            >>> index.vectors([2, 1]).tolist()
            [[6.0, 8.0], [3.0, 4.0]]
        """
        snapshot = self._snapshot()
        if snapshot.store is None:
            raise InputError("there are no rows to read: add some first")
        return snapshot.store.vectors(snapshot.positions(rows))

    def save(self, path: PathLike) -> None:
        """Write one checksummed file, with no trace of removed rows. A failure spares the old.

        Examples:
            >>> index = kintag.Index()
            >>> rows = index.add([[0, 0], [3, 4]])
            >>> index.save("rows.index")
            >>> kintag.Index.load("rows.index")
            <Index of 2 rows under l2>
        """
        if file.holds(path, "method"):
            raise InputError(f"{path} is a model, which an index must not replace")
        snapshot = self._snapshot(most_skipped=0)
        store = None
        if snapshot.store is not None:
            store = STORE.write(snapshot.store)
        index = {
            "metric": self.metric,
            "store": store,
            "added": snapshot.n_added,
            "listed": snapshot.numbering.listed,
            "next_number": snapshot.numbering.next_number,
        }
        file.write_state(path, {"index": index}, keep_previous=False)

    @classmethod
    def load(cls, path: PathLike, *, threads: int | None = None) -> Self:
        """Open what `save` wrote, which has an example. Rows have the numbers that they had."""
        with file.reading(path) as state:
            if "index" not in state:
                raise ModelFileError(f"{path} is a model and no index; use Annotator.load")
            saved = state["index"]
            index = cls(saved["metric"], threads=threads)
            if saved["store"] is not None:
                index._store = STORE.read(saved["store"], {})
            index._numbering = _Numbering(saved["listed"], saved["next_number"])
            index._added = saved["added"]
        return index

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            self._purge()
            return {**vars(self), "_leaving": set(), "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def _snapshot(self, most_skipped: int = _MOST_SKIPPED) -> _IndexSnapshot:
        with self._lock:
            # Once skipping has cost about as much as copying the store, that is done instead.
            if self._leaving and (
                len(self._leaving) > most_skipped
                or self._wasted_distances >= len(self._store or ())
            ):
                self._purge()
            return _IndexSnapshot(self._store, self._numbering, self._added, list(self._leaving))

    def _search_and_skip(
        self, snapshot: _IndexSnapshot, queries: Floats, k: int
    ) -> tuple[Doubles, Integers]:
        """Find enough neighbours that `k` are left without the removed ones."""
        with self._lock:
            self._wasted_distances += max(1, len(queries)) * len(snapshot.skipped)
        snapshot = self._snapshot()
        assert snapshot.store is not None
        distances, positions = snapshot.store.search(
            queries, k + len(snapshot.skipped), threads=self.threads
        )
        rows = snapshot.numbering.numbers(positions)
        k = min(k, len(snapshot.store) - len(snapshot.skipped))
        kept = np.argsort(np.isin(rows, snapshot.skipped), axis=1, kind="stable")[:, :k]
        return np.take_along_axis(distances, kept, axis=1), np.take_along_axis(rows, kept, axis=1)

    def _purge(self) -> None:
        """Take the removed rows out of the store. The caller holds the lock."""
        if self._store is None or not self._leaving:
            return
        leaving = self._numbering.positions(np.fromiter(self._leaving, np.int64))
        staying = np.delete(np.arange(len(self._store)), leaving)
        self._store = self._store.without(leaving, threads=self.threads)
        self._numbering = _Numbering(self._numbering.numbers(staying), self._added)
        self._leaving = set()
        self._wasted_distances = 0
