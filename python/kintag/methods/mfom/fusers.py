"""Joining several scorers' outputs into one score for each word.

A fuser reads a matrix of shape (photos, scorers x words), with each scorer's words together. It
should be fitted on held-out scores: a scorer's scores for its own training photos are far too good.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self, TypeAlias

import numpy as np

from kintag.arrays import Doubles, Floats
from kintag.decision.held_out import leads
from kintag.errors import InputError
from kintag.methods.mfom.classifier import Classifier, MFoMSettings
from kintag.methods.mfom.tree import DecisionTree
from kintag.sparse import SparseRows

# Learned weights are drawn towards equal ones as if by this many labels, which matters only in
# a collection so small that a scorer could look useless by chance.
_PRIOR_LABELS = 20

# The tree learns from at most this many right pairs of photo and word, and twice as many wrong.
_MOST_RIGHT_PAIRS = 25_000


def _by_scorer(rows: Floats, words: int) -> Floats:
    """A view of shape (photos, scorers, words)."""
    if rows.shape[1] % words:
        raise InputError(
            f"X must hold {words} columns for each scorer, side by side, but has {rows.shape[1]}"
        )
    return rows.reshape(len(rows), -1, words)


@dataclass(frozen=True, eq=False)
class SumFuser:
    """Each word's scores, weighted by scorer and added.

    Attributes:
        weights: One for each scorer. They sum to 1.
    """

    kind: ClassVar = "sum"
    weights: Doubles

    @classmethod
    def given(cls, rows: Floats, words: int, weights: Sequence[float] | None = None) -> Self:
        """Use these weights, or equal ones, for the scorers in `rows`."""
        scorers = _by_scorer(rows, words).shape[1]
        if weights is None:
            weights = [1.0] * scorers
        shares = np.asarray(weights, np.float64)
        if shares.shape != (scorers,) or (shares < 0).any() or not 0 < shares.sum() < np.inf:
            raise InputError(
                f"weights must hold a number for each of the {scorers} scorers, "
                f"none negative and not all 0, got {weights!r}"
            )
        return cls(shares / shares.sum())

    @classmethod
    def fit(cls, rows: Floats, labels: SparseRows, settings: MFoMSettings, *, threads: int) -> Self:
        """Regress the labels on the scores by least squares, which also evens out their scales."""
        scores = _by_scorer(rows, labels.n_columns)
        means = scores.mean(axis=(0, 2), dtype=np.float64)
        products = np.einsum("psw,ptw->st", scores, scores, dtype=np.float64)
        covariance = products / scores[:, 0].size - np.outer(means, means)
        varies = np.ptp(scores, axis=(0, 2)) > 0
        if not varies.any():
            return cls.given(rows, labels.n_columns)
        inverse_deviations = varies / np.sqrt(np.maximum(covariance.diagonal(), 1e-80))

        # On standardised scores, the normal equations are: correlation @ weights = each scorer's
        # mean on the true words, up to a factor.
        correlation = covariance * np.outer(inverse_deviations, inverse_deviations)
        on_true = scores[labels.entry_rows(), :, labels.indices].mean(axis=0, dtype=np.float64)
        standardised_on_true = (on_true - means) * inverse_deviations
        solution, *_ = np.linalg.lstsq(correlation, standardised_on_true, rcond=1e-6)
        learned = solution.clip(0)
        shares = len(labels.indices) * learned / (learned.sum() or 1) + _PRIOR_LABELS / varies.sum()
        return cls.given(rows, labels.n_columns, list(shares * inverse_deviations))

    def scores(self, rows: Floats, *, threads: int) -> Doubles:
        """Of shape (photos, words)."""
        total = np.zeros((len(rows), rows.shape[1] // len(self.weights)))
        for weight, scores in zip(self.weights, np.hsplit(rows, len(self.weights)), strict=True):
            total += weight * scores
        return total


@dataclass(frozen=True, eq=False)
class StackedFuser:
    """A higher-level MFoM classifier, in which a word draws on the scores of all words."""

    kind: ClassVar = "stacked"
    classifier: Classifier

    @classmethod
    def fit(cls, rows: Floats, labels: SparseRows, settings: MFoMSettings, *, threads: int) -> Self:
        """Train on the scores, and add their weighted sum.

        Without the sum, each word would have to learn from its own few examples that its own
        scores matter most.
        """
        words = labels.n_columns
        summed = SumFuser.fit(rows, labels, settings, threads=threads)
        shares = np.repeat(summed.weights, words).astype(np.float32)
        higher = Classifier.fit(rows * shares, labels, settings, threads=threads)
        # The sum is scaled to the classifier's standard deviation, so that both count alike.
        spread = summed.scores(rows, threads=threads).std()
        balance = higher.scores(rows * shares, threads=threads).std() / (spread or 1)
        own_word = np.tile(np.eye(words, dtype=np.float32), (len(summed.weights), 1))
        weights = (higher.weights + np.float32(balance) * own_word) * shares[:, None]
        return cls(Classifier(weights, higher.bias, higher.losses))

    def scores(self, rows: Floats, *, threads: int) -> Doubles:
        """Of shape (photos, words)."""
        return self.classifier.scores(rows, threads=threads)


@dataclass(frozen=True, eq=False)
class TreeFuser:
    """One decision tree for all words, which tells from a word's scores whether it is right.

    Attributes:
        tree: It reads each scorer's score for the word, then each one's margin over other words.
        tie_break: Orders the words that reach one leaf.
    """

    kind: ClassVar = "tree"
    tree: DecisionTree
    tie_break: SumFuser

    @classmethod
    def fit(cls, rows: Floats, labels: SparseRows, settings: MFoMSettings, *, threads: int) -> Self:
        """Grow the tree on a sample of the pairs of photo and word."""
        random = np.random.default_rng(0)
        wanted = len(labels) * _MOST_RIGHT_PAIRS // len(labels.indices)
        photos = random.permutation(len(labels))[: max(wanted, 1)]
        right = labels.take(photos).to_dense().ravel()
        wrong = np.flatnonzero(~right)
        wrong = random.choice(wrong, min(len(wrong), 2 * _MOST_RIGHT_PAIRS), replace=False)
        pairs = np.concatenate([np.flatnonzero(right), wrong])
        tree = DecisionTree.fit(_pair_features(rows[photos], labels.n_columns)[pairs], right[pairs])
        return cls(tree, SumFuser.fit(rows, labels, settings, threads=threads))

    def scores(self, rows: Floats, *, threads: int) -> Doubles:
        """Of shape (photos, words)."""
        summed = self.tie_break.scores(rows, threads=threads)
        rates = self.tree.rates(_pair_features(rows, summed.shape[1])).reshape(summed.shape)
        return np.asarray(rates + 1e-4 * summed / (1 + np.abs(summed)))


def _pair_features(rows: Floats, words: int) -> Floats:
    """A row for each pair of photo and word."""
    scores = list(_by_scorer(rows, words).swapaxes(0, 1))
    columns = [*scores, *map(leads, scores)]
    return np.stack(columns, axis=2, dtype=np.float32).reshape(-1, len(columns))


Fuser: TypeAlias = SumFuser | StackedFuser | TreeFuser

FUSERS: dict[str, type[Fuser]] = {"sum": SumFuser, "stacked": StackedFuser, "tree": TreeFuser}
