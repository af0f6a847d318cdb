"""What kintag's classifiers share: reading X and y, and answering through a `Decision`."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from kintag.arrays import Doubles, as_count, as_matrix, column_names, not_finite_message
from kintag.decision.decision import Decision
from kintag.decision.evidence import Evidence
from kintag.decision.selection import Selection
from kintag.errors import InputError
from kintag.estimators.targets import Targets
from kintag.sparse import Rows, SparseRows, is_scipy


def as_rows(X: Any) -> Rows:
    """Return a dense or SciPy matrix as finite rows of float32."""
    if not is_scipy(X):
        return as_matrix(X)
    rows = SparseRows.from_scipy(X)
    with np.errstate(over="ignore"):
        rows = rows.with_data(rows.data.astype(np.float32, copy=False))
    finite = np.isfinite(rows.data)
    if not finite.all():
        row = rows.entry_rows()[finite.argmin()]
        raise InputError(not_finite_message(f"row {row} of X"))
    return rows


class MultiLabelClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """Predicts the best class for a vector of classes, and a set of words for a 0/1 matrix."""

    top: int | None
    threshold_: float | None

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from `X` (rows, columns) and `y`: 0/1 (rows, words), or classes (rows,).

        Examples:
            >>> X, y = [[0], [1], [2], [7], [8], [9]], ["low"] * 3 + ["high"] * 3
            >>> kintag.PATSI().fit(X, y).classes_.tolist()
            ['high', 'low']
        """
        rows = self._validated(X, reset=True)
        targets, labels = Targets.read(y, len(rows))
        self._scorer, self._decision = self._fit(rows, labels, targets)
        self._targets = targets
        self._examples = labels.column_counts()
        self.classes_ = targets.classes
        return self

    def decision_function(self, X: Any) -> Doubles:
        """Scores of shape (rows, words). For two classes, the second one's lead (rows,).

        Examples:
            >>> model = kintag.PATSI(k=2).fit([[0], [1], [9]], [[1, 0], [1, 1], [0, 1]])
            >>> model.decision_function([[0]]).tolist()  # The neighbours weigh 1 and 1/2.
            [[1.5, 0.5]]
        """
        scores = self._checked_evidence(X).scores
        return self._targets.decision(self._decision.strengths(scores).to_dense())

    def predict_proba(self, X: Any) -> Doubles:
        """Calibrated chances of shape (rows, words), in the order of `classes_`.

        Those of classes sum to 1, and the class that `predict` gives has the highest.

        Examples:
            >>> X, y = [[0], [1], [2], [7], [8], [9]], ["low"] * 3 + ["high"] * 3
            >>> high, low = kintag.PATSI().fit(X, y).predict_proba([[8]])[0]
            >>> bool(high > low)
            True
        """
        evidence = self._checked_evidence(X)
        if self._targets.multilabel:
            return self._decision.weigh(evidence).chances.to_dense()
        strength = self._decision.strengths(evidence.scores).to_dense()
        knots = self._decision.calibration.knots
        rates = self._decision.calibration.rates
        if len(self.classes_) == 2:  # Only the lead may count, so a tie lies at even odds.
            strength += np.interp(0.5, rates, knots) - strength.mean(axis=1, keepdims=True)
        chances = np.interp(strength, knots, rates)
        # The calibration is flat beyond its ends, so ties are broken for the predicted class.
        chances[np.arange(len(chances)), strength.argmax(axis=1)] += 1e-12
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that are exactly right. A frame's columns are matched by name."""
        check_is_fitted(self)
        names = column_names(y)
        was_fitted_on_frame = self._targets.multilabel and self.classes_.dtype == object
        if names and was_fitted_on_frame:
            if sorted(names) != sorted(self.classes_):
                raise InputError(f"y must have the columns {', '.join(self.classes_)}")
            y = np.asarray(y)[:, [names.index(word) for word in self.classes_]]
        return float(super().score(X, y, sample_weight))

    def predict(self, X: Any) -> Any:
        """A 0/1 matrix (rows, words), sparse if Y was, or a vector of classes (rows,).

        Examples:
            >>> X, y = [[0], [1], [2], [7], [8], [9]], ["low"] * 3 + ["high"] * 3
            >>> kintag.PATSI().fit(X, y).predict([[3], [6]]).tolist()
            ['low', 'high']
        """
        evidence = self._checked_evidence(X)
        if self._targets.multilabel and self.top is not None:
            selection = Selection.of(self._examples, as_count(self.top, "top"))
            return self._targets.matrix(self._decision.choose(evidence, selection).as_labels())
        strength = self._decision.strengths(evidence.scores)
        if not self._targets.multilabel:
            return self._targets.best_classes(strength.to_dense())
        if self.threshold_ is None:
            raise InputError("fit with top=None to tune a threshold")
        return self._targets.matrix(strength.where(strength.data > self.threshold_))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_scorer")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    @abstractmethod
    def _fit(self, rows: Any, labels: SparseRows, targets: Targets) -> tuple[Any, Decision]:
        """Fit a scorer and its decision, and set `threshold_`."""

    @abstractmethod
    def _evidence(self, rows: Any) -> Evidence: ...

    def _checked_evidence(self, X: Any) -> Evidence:
        check_is_fitted(self)
        return self._evidence(self._validated(X, reset=False))

    def _validated(self, X: Any, *, reset: bool) -> Rows:
        sparse: str | bool = False
        if self.__sklearn_tags__().input_tags.sparse:
            sparse = "csr"
        checked = validate_data(self, X, reset=reset, accept_sparse=sparse, ensure_all_finite=False)
        return as_rows(checked)
