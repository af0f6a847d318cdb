"""PATSI as a scikit-learn classifier."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, validate_data

from kintag.arrays import Doubles, Floats, Integers, as_count, as_matrix
from kintag.errors import InputError
from kintag.estimators.base import MultiLabelClassifier
from kintag.estimators.targets import Targets
from kintag.scoring.candidates import Candidates
from kintag.scoring.neighbours import NeighbourScorer
from kintag.scoring.selection import Selection
from kintag.scoring.settings import NeighbourSettings
from kintag.scoring.similarity import SpaceLayout
from kintag.sparse import SparseRows


class PATSI(MultiLabelClassifier):
    """Photo annotation through similar images.

    A row's k nearest training rows each get a weight, a word's t-value is the sum of the weights
    of those that carry it, and words whose t-value exceeds a threshold are kept. With a vector
    of classes for Y, the class with the highest t-value is predicted.

    Args:
        metric: The distance between rows, unless `spaces` is given.
        spaces: `(columns, metric)` or `(columns, metric, weight)` for each similarity space.
            `columns` is a slice or a list of column numbers, or else the count of the next
            columns. Each space's distance is divided by its mean, and those are averaged.
        transfer: `t1` to `t4` (by distance), `r1` to `r4` (by rank) or `kriging`.
        k: The number of neighbours. `"auto"` tries 1 to 50, or up to 192 for kriging.
        threshold: The t-value to exceed. `"auto"` tries every one.
        objective: `word_f1`, `micro_f1`, `balanced` or `det_error`, judged by leave-one-out.
        top: Give every row this many words, and ignore the threshold.
        optimizer: `sweep`, which is exact, or the paper's iterative `refinement`.
        rare_words: Scale up the t-values of words that are rare or hard to find.
        learn_weights: Learn the weights of spaces that were given none.
        threads: None for every core.

    Attributes:
        k_: The number of neighbours.
        threshold_: The threshold on `decision_function`.
        best_score_: The leave-one-out objective at `k_` and `threshold_`.
        classes_: The classes, or the column numbers of Y.
    """

    def __init__(
        self,
        metric: str = "l1",
        spaces: Sequence[tuple[Any, ...]] | None = None,
        transfer: str = "r1",
        k: int | Literal["auto"] = "auto",
        threshold: float | Literal["auto"] = "auto",
        objective: str = "word_f1",
        *,
        top: int | None = None,
        optimizer: str = "sweep",
        rare_words: bool = False,
        learn_weights: bool = False,
        threads: int | None = None,
    ) -> None:
        self.metric = metric
        self.spaces = spaces
        self.transfer = transfer
        self.k = k
        self.threshold = threshold
        self.objective = objective
        self.top = top
        self.optimizer = optimizer
        self.rare_words = rare_words
        self.learn_weights = learn_weights
        self.threads = threads

    def settings(self) -> NeighbourSettings:
        """The parameters that shape tuning, checked."""
        names = ("transfer", "k", "threshold", "objective", "top", "optimizer")
        return NeighbourSettings(
            **{name: getattr(self, name) for name in (*names, "rare_words", "learn_weights")},
            bursts=False,
        )

    def fit(self, X: ArrayLike, y: Any) -> Self:
        """Learn from `X` (rows, columns) and `y`: 0/1 (rows, words), or classes (rows,)."""
        settings, matrix = self.settings(), self._validated(X, reset=True)
        targets, labels = Targets.read(y, len(matrix))
        columns, layout = _lay_out(self.spaces, self.metric, matrix.shape[1])
        self._scorer = NeighbourScorer.fit(
            matrix[:, columns], layout, labels, settings, threads=self.threads
        )
        self._columns, self._targets, self.classes_ = columns, targets, targets.classes
        self.k_ = min(self._scorer.k, len(matrix))
        self.threshold_ = self._scorer.threshold
        self.best_score_ = self._scorer.expectation.score
        return self

    def decision_function(self, X: ArrayLike) -> Doubles:
        """The t-values, of shape (rows, words). For two classes, the second one's lead (rows,)."""
        strength = self._candidates(X).strength
        return self._targets.decision(strength.to_dense())

    def predict(self, X: ArrayLike) -> Any:
        """A 0/1 matrix (rows, words), sparse if Y was, or a vector of classes (rows,)."""
        candidates = self._candidates(X)
        strength = candidates.strength
        if not self._targets.multilabel:
            return self._targets.best_classes(strength.to_dense())
        if self.top is None:
            return self._targets.matrix(strength.where(strength.data > self.threshold_))
        top, examples = as_count(self.top, "top"), self._scorer.tuning.favour.counts
        chosen = Selection.plain(self.threshold_, top, examples).apply(candidates)
        kept = SparseRows.from_sets((words for words, _ in chosen), strength.n_columns)
        return self._targets.matrix(kept)

    def _validated(self, X: ArrayLike, *, reset: bool) -> Floats:
        return as_matrix(validate_data(self, X, reset=reset, ensure_all_finite=False))

    def _candidates(self, X: ArrayLike) -> Candidates:
        check_is_fitted(self)
        matrix = self._validated(X, reset=False)[:, self._columns]
        return self._scorer.candidates(matrix, threads=self.threads)


def _lay_out(
    spaces: Sequence[tuple[Any, ...]] | None, metric: str, width: int
) -> tuple[slice | Integers, list[SpaceLayout]]:
    """The columns to take so that the spaces lie side by side, and their layout then."""
    if spaces is None:
        return slice(None), [(metric, width, None)]
    taken, layout, start = [], [], 0
    try:
        for columns, space_metric, *weight in spaces:
            if isinstance(columns, int | np.integer):
                columns = range(start, start := start + int(columns))
            taken.append(np.arange(width)[columns])
            layout.append((space_metric, len(taken[-1]), weight[0] if weight else None))
        order = np.concatenate(taken)
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(f"spaces must list (columns of X, metric) pairs: {error}") from error
    return (slice(None) if np.array_equal(order, np.arange(width)) else order), layout
