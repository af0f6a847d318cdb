"""The one splitter: folds in which no photo is judged by a scorer that saw it or its copies."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from kintag.arrays import Floats, Integers
from kintag.data.copies import MOST_COPIES, copy_ratio, count_copies, loosened
from kintag.errors import InputError
from kintag.search import Part, VectorStore
from kintag.sparse import Rows, SparseRows

FOLDS = 5

# Enough to keep the distances between sparse rows to within a few per cent.
_SKETCH_COLUMNS = 512

# Tight groups this large, in which all but this share of the labels are confined, are no bursts.
_LEAST_SUBJECT_PHOTOS = 5
_MOST_SHARED_BY_SUBJECTS = 0.1


@dataclass(frozen=True, eq=False)
class Folds:
    """A split of the training photos.

    Attributes:
        labels: Photos by words.
        numbers: Each photo's fold.
        groups: For each photo, the first of those that it is a near-copy of.
    """

    labels: SparseRows
    numbers: Integers
    groups: Integers

    @classmethod
    def of(
        cls,
        features: Sequence[Rows],
        labels: SparseRows,
        folds: int = FOLDS,
        seed: int = 0,
        *,
        threads: int,
    ) -> Self:
        """Spread each word over the folds; keep together photos that any feature finds copies."""
        if np.count_nonzero(labels.lengths()) < 2:
            raise InputError("1 sample with a label is too few to hold one out; give at least 2")
        groups = _copy_groups(features, threads)
        apart = cls(labels, _deal(groups, labels, folds, seed), groups)
        # Where each word's photos are all alike, they are what there is to learn.
        large = len(groups) >= _LEAST_SUBJECT_PHOTOS * len(np.unique(groups))
        if len(apart) < 2 or (large and apart._recurring < _MOST_SHARED_BY_SUBJECTS):
            alone = np.arange(len(labels))
            return cls(labels, _deal(alone, labels, folds, seed), alone)
        return apart

    @property
    def informative(self) -> bool:
        """Whether most labels recur in another fold. If not, held-out scores are noise."""
        return self._recurring > 0.5

    @cached_property
    def _recurring(self) -> float:
        counts = np.zeros((len(self), self.labels.n_columns), np.int64)
        np.add.at(counts, (self.numbers[self.labels.entry_rows()], self.labels.indices), 1)
        return float(counts[counts < counts.sum(axis=0)].sum() / counts.sum())

    def __len__(self) -> int:
        return int(self.numbers.max()) + 1

    def __iter__(self) -> Iterator[tuple[Integers, Integers]]:
        for fold in range(len(self)):
            yield np.flatnonzero(self.numbers != fold), np.flatnonzero(self.numbers == fold)

    def held_out(self, fit: Callable[..., Any], rows: Rows, *, threads: int) -> Floats:
        """The `scores` (photos, words) of `rows`, each by what `fit` made of the other folds."""
        scores = np.empty(self.labels.shape, np.float32)
        for seen, unseen in self:
            scorer = fit(take(rows, seen), self.labels.take(seen), threads=threads)
            scores[unseen] = scorer.scores(take(rows, unseen), threads=threads)
        return scores


def take(rows: Rows, which: Integers) -> Rows:
    """Some of the rows, dense or sparse."""
    return rows.take(which) if isinstance(rows, SparseRows) else rows[which]


def _deal(groups: Integers, labels: SparseRows, folds: int, seed: int) -> Integers:
    """Deal out groups, each named by its first photo, in the order of that photo's rarest word."""
    commonest_last = np.argsort(np.argsort(labels.column_counts(), kind="stable"))
    rarest = np.full(len(labels), labels.n_columns)
    np.minimum.at(rarest, labels.entry_rows(), commonest_last[labels.indices])
    firsts = np.random.default_rng(seed).permutation(np.unique(groups))
    numbers = np.empty(len(labels), np.int64)
    numbers[firsts[np.argsort(rarest[firsts], kind="stable")]] = np.arange(len(firsts)) % folds
    return numbers[groups]


def _copy_groups(features: Sequence[Rows], threads: int) -> Integers:
    """For each photo, the first of those that a chain of copies joins it to."""
    # Feature by feature, since one that a crop upsets would hide what another sees.
    photos, partners = np.hstack([_copy_pairs(_sketch(rows), threads) for rows in features])
    groups = np.arange(len(features[0]))
    while (groups[photos] != groups[partners]).any():
        np.minimum.at(groups, photos, groups[partners])
        np.minimum.at(groups, partners, groups[photos])
        groups = groups[groups]
    return groups


def _copy_pairs(vectors: Floats, threads: int) -> Integers:
    """Of shape (2, pairs): photos, and their copies."""
    store = VectorStore.build(vectors, [Part("l2", vectors.shape[1])], threads=threads)
    distances, rows = store.search(vectors, MOST_COPIES + 2, threads=threads)
    others = distances[:, 1:]
    copies = count_copies(others, loosened(copy_ratio(others, bursts=True), others), len(store))
    photos, ranks = np.nonzero((np.arange(rows.shape[1]) <= copies[:, None]) | (distances == 0))
    return np.stack([photos, rows[photos, ranks]])


def _sketch(rows: Rows) -> Floats:
    """Dense rows that lie about as far apart as `rows` do."""
    if not isinstance(rows, SparseRows):
        return rows
    random = np.random.default_rng(0)
    columns = random.permutation(rows.n_columns) % _SKETCH_COLUMNS
    signs = random.choice([-1.0, 1.0], rows.n_columns)
    places = rows.entry_rows() * _SKETCH_COLUMNS + columns[rows.indices]
    sums = np.bincount(places, rows.data * signs[rows.indices], len(rows) * _SKETCH_COLUMNS)
    return sums.reshape(len(rows), -1).astype(np.float32)
