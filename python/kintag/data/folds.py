"""Stratified folds for cross-validation, in which near-copies of a photo stay together."""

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

# Groups of copies are taken for subjects, and not for bursts, if they are this large on average
# and less than this share of the labels recur in another fold.
_LEAST_SUBJECT_PHOTOS = 5
_MOST_SHARED_BY_SUBJECTS = 0.1


@dataclass(frozen=True, eq=False)
class Folds:
    """A split of the training photos.

    Attributes:
        labels: Photos by words.
        numbers: Each photo's fold.
        groups: For each photo, the first row of its group of near-copies.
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
        grouped = cls(labels, _deal(groups, labels, folds, seed), groups)
        # If each word's photos form one tight group, holding it out would leave nothing to learn.
        are_large = len(groups) >= _LEAST_SUBJECT_PHOTOS * len(np.unique(groups))
        if len(grouped) < 2 or (are_large and grouped._recurring < _MOST_SHARED_BY_SUBJECTS):
            alone = np.arange(len(labels))
            return cls(labels, _deal(alone, labels, folds, seed), alone)
        return grouped

    @property
    def informative(self) -> bool:
        """Whether most labels recur in another fold. If not, held-out scores are noise."""
        return self._recurring > 0.5

    @cached_property
    def _recurring(self) -> float:
        """The share of the labels whose word is in another fold too."""
        counts = np.zeros((len(self), self.labels.n_columns), np.int64)
        np.add.at(counts, (self.numbers[self.labels.entry_rows()], self.labels.indices), 1)
        return float(counts[counts < counts.sum(axis=0)].sum() / counts.sum())

    def __len__(self) -> int:
        return int(self.numbers.max()) + 1

    def __iter__(self) -> Iterator[tuple[Integers, Integers]]:
        for fold in range(len(self)):
            yield np.flatnonzero(self.numbers != fold), np.flatnonzero(self.numbers == fold)

    def held_out(self, fit: Callable[..., Any], rows: Rows, *, threads: int) -> Floats:
        """Return out-of-fold scores (photos, words): `fit` trains a scorer for each fold."""
        scores = np.empty(self.labels.shape, np.float32)
        for seen, unseen in self:
            scorer = fit(take(rows, seen), self.labels.take(seen), threads=threads)
            scores[unseen] = scorer.scores(take(rows, unseen), threads=threads)
        return scores


def take(rows: Rows, which: Integers) -> Rows:
    """Return some rows of a dense or sparse matrix."""
    if isinstance(rows, SparseRows):
        return rows.take(which)
    return rows[which]


def _deal(groups: Integers, labels: SparseRows, folds: int, seed: int) -> Integers:
    """Return each photo's fold. Groups are dealt in turn, by their first photo's rarest word."""
    word_ranks = np.argsort(np.argsort(labels.column_counts(), kind="stable"))  # 0 is the rarest.
    rarest = np.full(len(labels), labels.n_columns)
    np.minimum.at(rarest, labels.entry_rows(), word_ranks[labels.indices])
    firsts = np.random.default_rng(seed).permutation(np.unique(groups))
    firsts = firsts[np.argsort(rarest[firsts], kind="stable")]
    numbers = np.empty(len(labels), np.int64)
    numbers[firsts] = np.arange(len(firsts)) % folds
    return numbers[groups]


def _copy_groups(features: Sequence[Rows], threads: int) -> Integers:
    """For each photo, the first row of its connected component in the graph of copies."""
    # Feature by feature, since one that a crop upsets would hide what another sees.
    photos, partners = np.hstack([_copy_pairs(_sketch(rows), threads) for rows in features])
    groups = np.arange(len(features[0]))
    while (groups[photos] != groups[partners]).any():
        np.minimum.at(groups, photos, groups[partners])
        np.minimum.at(groups, partners, groups[photos])
        groups = groups[groups]
    return groups


def _copy_pairs(vectors: Floats, threads: int) -> Integers:
    """Return the rows of photos and of their copies, with shape (2, pairs)."""
    store = VectorStore.build(vectors, [Part("l2", vectors.shape[1])], threads=threads)
    distances, rows = store.search(vectors, MOST_COPIES + 2, threads=threads)
    others = distances[:, 1:]
    ratio = loosened(copy_ratio(others, bursts=True), others)
    copies = count_copies(others, ratio, len(store))
    is_before_jump = np.arange(rows.shape[1]) <= copies[:, None]
    photos, ranks = np.nonzero(is_before_jump | (distances == 0))
    return np.stack([photos, rows[photos, ranks]])


def _sketch(rows: Rows) -> Floats:
    """Return dense rows that lie about as far apart as `rows` do: a count sketch, if sparse."""
    if not isinstance(rows, SparseRows):
        return rows
    random = np.random.default_rng(0)
    columns = random.permutation(rows.n_columns) % _SKETCH_COLUMNS
    signs = random.choice([-1.0, 1.0], rows.n_columns)
    places = rows.entry_rows() * _SKETCH_COLUMNS + columns[rows.indices]
    sums = np.bincount(places, rows.data * signs[rows.indices], len(rows) * _SKETCH_COLUMNS)
    return sums.reshape(len(rows), -1).astype(np.float32)
