"""What MFoM and the fusers share: fitting a scorer, and deciding from its scores."""

from abc import ABC, abstractmethod
from numbers import Real
from typing import Any, Generic, Literal, Self, TypeVar

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from kintag.arrays import Doubles, as_count, as_matrix, thread_count
from kintag.errors import InputError
from kintag.estimators.base import MultiLabelClassifier
from kintag.estimators.targets import Targets
from kintag.scoring.decision import tuned_threshold
from kintag.scoring.folds import Folds, Scorer
from kintag.scoring.matrices import as_scores, is_scipy
from kintag.scoring.mfom import MFoMSettings, Rows
from kintag.scoring.thresholds import strongest
from kintag.sparse import SparseRows

Fitted = TypeVar("Fitted", bound=Scorer[Any])


def as_rows(X: Any) -> Rows:
    """Return a dense or SciPy matrix as finite rows of float32."""
    if not is_scipy(X):
        return as_matrix(X)
    rows = SparseRows.from_scipy(X)
    with np.errstate(over="ignore"):
        rows = rows.with_data(rows.data.astype(np.float32, copy=False))
    if not (finite := np.isfinite(rows.data)).all():
        row = rows.entry_rows()[finite.argmin()]
        raise InputError(f"row {row} of X holds NaN, infinity or a value beyond float32")
    return rows


class Deciding(MultiLabelClassifier, ABC, Generic[Fitted]):
    """Predicts the best class for a vector of classes, and a set of words for a 0/1 matrix."""

    objective: str
    threshold: float | Literal["auto"]
    top: int | None
    threads: int | None

    def settings(self) -> MFoMSettings:
        """The parameters that shape training, checked."""
        return MFoMSettings(self.objective)

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from `X` (rows, columns) and `y`: 0/1 (rows, words), or classes (rows,)."""
        self.settings()
        rows = self._validated(X, reset=True)
        targets, labels = Targets.read(y, len(rows))
        self._check_decision(targets)
        rows = self._arranged(rows, targets)
        scorer = self._fit_scorer(rows, labels)
        self.threshold_ = self._threshold(scorer, rows, labels) if targets.multilabel else None
        self._scorer, self._targets, self.classes_ = scorer, targets, targets.classes
        return self

    def decision_function(self, X: Any) -> Doubles:
        """Scores of shape (rows, words). For two classes, the second one's lead (rows,)."""
        scores = self._scores(X)
        return self._targets.decision(scores)

    def predict(self, X: Any) -> Any:
        """A 0/1 matrix (rows, words), sparse if Y was, or a vector of classes (rows,)."""
        scores = self._scores(X)
        if not self._targets.multilabel:
            return self._targets.best_classes(scores)
        if self.top is not None:
            return self._targets.matrix(strongest(as_scores(scores), as_count(self.top, "top")))
        if self.threshold_ is None:
            raise InputError("fit with top=None to tune a threshold")
        return self._targets.matrix(SparseRows.from_dense(scores > self.threshold_))

    @abstractmethod
    def _fit_scorer(self, rows: Any, labels: SparseRows) -> Fitted: ...

    def _arranged(self, rows: Rows, targets: Targets) -> Rows:
        """The rows as the scorer reads them."""
        return rows

    def _validated(self, X: Any, *, reset: bool) -> Rows:
        sparse = "csr" if self.__sklearn_tags__().input_tags.sparse else False
        checked = validate_data(self, X, reset=reset, accept_sparse=sparse, ensure_all_finite=False)
        return as_rows(checked)

    def _check_decision(self, targets: Targets) -> None:
        is_number = isinstance(self.threshold, Real) and not np.isnan(float(self.threshold))
        if not is_number and self.threshold != "auto":
            raise InputError(f"threshold must be 'auto' or a number, got {self.threshold!r}")
        top = 1 if self.top is None else as_count(self.top, "top")
        if not targets.multilabel and (top > 1 or is_number):
            raise InputError("top and threshold choose several words: give y as a 0/1 matrix")
        if not targets.multilabel and len(targets.classes) < 2:
            raise InputError("y holds one class, and there must be at least 2 to tell apart")

    def _threshold(self, scorer: Fitted, rows: Rows, labels: SparseRows) -> float | None:
        if self.threshold != "auto":
            return float(self.threshold)
        if self.top is not None:
            return None
        threads = thread_count(self.threads)
        folds, objective = Folds.of([rows], labels, threads=threads), self.settings().aim.threshold
        if folds.telling:
            held_out = folds.held_out(self._fit_scorer, rows, threads=threads)
            return tuned_threshold(held_out, labels, objective)
        return tuned_threshold(scorer.scores(rows, threads=threads), labels, objective)

    def _scores(self, X: Any) -> Doubles:
        check_is_fitted(self)
        rows = self._arranged(self._validated(X, reset=False), self._targets)
        return self._scorer.scores(rows, threads=thread_count(self.threads))
