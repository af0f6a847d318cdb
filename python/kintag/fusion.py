"""Joining the scores of several classifiers, such as one for colour and one for texture.

A fuser's X is the scorers' `decision_function` outputs side by side: a column for each word from
each scorer, or one column from each where y is a vector of two classes. Fit it on the scores that
`out_of_fold` gives, since a scorer does far better on its own training rows than on new ones.

Every fuser takes these parameters:
    objective: What the threshold is tuned for, and `Stacked` trained for. See `kintag.MFoM`.
    threshold: The fused score to exceed, or `"auto"`.
    top: Give every row this many words, and tune no threshold.
    threads: None for every core.
"""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from kintag.arrays import Doubles, Floats, as_count, thread_count
from kintag.data.folds import FOLDS, Folds
from kintag.errors import InputError, check_choice
from kintag.estimators.base import as_rows
from kintag.estimators.dense import DenseClassifier
from kintag.estimators.targets import Targets
from kintag.methods.mfom.fusers import StackedFuser, SumFuser, TreeFuser
from kintag.sparse import Rows, SparseRows, is_scipy

__all__ = ["Stacked", "Tree", "WeightedSum", "out_of_fold"]


def out_of_fold(
    scorers: Sequence[tuple[Any, Any]], y: Any, *, folds: int = FOLDS, threads: int | None = None
) -> Doubles:
    """Score each training row with clones of the scorers that were fitted without it.

    Words are spread evenly over the folds, and rows that are copies of each other share one.

    Args:
        scorers: `(estimator, X)` pairs: anything with `fit` and `decision_function`, and the
            dense or sparse matrix (rows, columns) that it reads.
        y: 0/1 (rows, words), or classes (rows,).
        folds: At least 2.
        threads: For finding the copies; None for every core.

    Returns:
        The X to fit a fuser on, of shape (rows, scorers x words).

    Examples:
        >>> X = np.random.default_rng(0).random((50, 3))
        >>> scorers = [(kintag.PATSI(), X), (kintag.MFoM(), X)]
        >>> kintag.fusion.out_of_fold(scorers, X > 0.5).shape
        (50, 6)
    """
    if not scorers:
        raise InputError("give at least one (estimator, X) pair")
    features = [as_rows(X) for _, X in scorers]
    for rows in features:  # This checks that every X is as long as y.
        targets, labels = Targets.read(y, len(rows))
    split = Folds.of(
        features, labels, as_count(folds, "folds", least=2), threads=thread_count(threads)
    )
    if is_scipy(y):
        truth = y.tocsr()
    else:
        truth = np.asarray(y)
    columns = []
    for estimator, X in scorers:
        matrix = X
        if is_scipy(X):
            matrix = X.tocsr()
        scores = np.empty(labels.shape)
        for training, held_out in split:
            fitted = clone(estimator).fit(_safe_indexing(matrix, training), truth[training])
            found = fitted.decision_function(_safe_indexing(matrix, held_out))
            scores[held_out] = _for_every_class(
                np.reshape(found, (len(held_out), -1)), fitted, targets
            )
        columns.append(targets.decision(scores))
    return np.column_stack(columns)


def _for_every_class(scores: Doubles, fitted: Any, targets: Targets) -> Doubles:
    """A class that the other folds lack gets each row's lowest score."""
    if targets.multilabel:
        return scores
    if scores.shape[1] < len(fitted.classes_):
        scores = _as_two_classes(scores)
    full = np.repeat(scores.min(axis=1, keepdims=True), len(targets.classes), axis=1)
    full[:, np.searchsorted(targets.classes, fitted.classes_)] = scores
    return full


def _as_two_classes(leads: Any) -> Any:
    """Turn each column of binary decision values d into the two classes' scores, -d/2 and d/2."""
    return np.stack([-leads / 2, leads / 2], axis=2).reshape(len(leads), -1)


class _Fusion(DenseClassifier):
    def __init__(
        self,
        *,
        objective: str = "auto",
        threshold: float | Literal["auto"] = "auto",
        top: int | None = None,
        threads: int | None = None,
    ) -> None:
        self.objective = objective
        self.threshold = threshold
        self.top = top
        self.threads = threads

    def _arranged(self, rows: Rows, targets: Targets) -> Rows:
        if targets.multilabel or len(targets.classes) != 2:
            return rows
        two_columns_each: Floats = _as_two_classes(rows)
        return two_columns_each


class WeightedSum(_Fusion):
    """Adds each word's scores, with a weight for each scorer.

    Args:
        weights: `"learned"`, which also evens out the scorers' scales; `"equal"`; or a number for
            each scorer.

    Examples:
        >>> random = np.random.default_rng(0)
        >>> Y = random.random((200, 2)) < 0.5
        >>> X = np.hstack([Y, Y]) + 0.2 * random.normal(size=(200, 4))  # Two scorers of two words.
        >>> kintag.fusion.WeightedSum().fit(X, Y).predict([[1, 0, 1, 0]]).tolist()
        [[True, False]]
    """

    _scorer: SumFuser

    def __init__(
        self,
        weights: Literal["learned", "equal"] | Sequence[float] = "learned",
        *,
        objective: str = "auto",
        threshold: float | Literal["auto"] = "auto",
        top: int | None = None,
        threads: int | None = None,
    ) -> None:
        super().__init__(objective=objective, threshold=threshold, top=top, threads=threads)
        self.weights = weights

    @property
    def weights_(self) -> Doubles:
        """The weight of each scorer. They sum to 1."""
        check_is_fitted(self)
        return self._scorer.weights

    def _fit_scorer(self, rows: Floats, labels: SparseRows, *, threads: int) -> SumFuser:
        if not isinstance(self.weights, str):
            return SumFuser.given(rows, labels.n_columns, self.weights)
        if check_choice("weights", self.weights, ("learned", "equal")) == "equal":
            return SumFuser.given(rows, labels.n_columns)
        return SumFuser.fit(rows, labels, self.settings(), threads=threads)


class Stacked(_Fusion):
    """A higher-level MFoM classifier of all the scores, added to their weighted sum.

    Examples:
        >>> random = np.random.default_rng(0)
        >>> Y = random.random((200, 2)) < 0.5
        >>> X = np.hstack([Y, Y]) + 0.2 * random.normal(size=(200, 4))  # Two scorers of two words.
        >>> kintag.fusion.Stacked().fit(X, Y).predict([[1, 0, 1, 0]]).tolist()
        [[True, False]]
    """

    def _fit_scorer(self, rows: Floats, labels: SparseRows, *, threads: int) -> StackedFuser:
        return StackedFuser.fit(rows, labels, self.settings(), threads=threads)


class Tree(_Fusion):
    """A pruned entropy tree that all words share. It reads the scores of one word at a time.

    Examples:
        >>> random = np.random.default_rng(0)
        >>> Y = random.random((200, 2)) < 0.5
        >>> X = np.hstack([Y, Y]) + 0.2 * random.normal(size=(200, 4))  # Two scorers of two words.
        >>> kintag.fusion.Tree().fit(X, Y).predict([[1, 0, 1, 0]]).tolist()
        [[True, False]]
    """

    def _fit_scorer(self, rows: Floats, labels: SparseRows, *, threads: int) -> TreeFuser:
        return TreeFuser.fit(rows, labels, self.settings(), threads=threads)
