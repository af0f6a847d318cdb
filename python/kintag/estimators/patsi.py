"""PATSI as a scikit-learn classifier."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from sklearn.utils import Tags

from kintag.arrays import Floats, Integers, thread_count
from kintag.decision.decision import Decision
from kintag.decision.evidence import Evidence
from kintag.errors import InputError
from kintag.estimators.base import MultiLabelClassifier
from kintag.estimators.precomputed import DistanceScorer
from kintag.estimators.targets import Targets
from kintag.methods.neighbours.metric_learning import SpaceLayout
from kintag.methods.neighbours.settings import NeighbourSettings
from kintag.methods.patsi.scorer import Patsi
from kintag.sparse import Rows, SparseRows

# The search reads dense rows, of 4 bytes a value.
_MOST_DENSE_VALUES = 1_000_000_000


class PATSI(MultiLabelClassifier):
    """Photo annotation through similar images.

    A row's k nearest training rows each get a weight, a word's t-value is the sum of the weights
    of those that carry it, and words whose t-value exceeds a threshold are kept. With a vector
    of classes for Y, the class with the highest t-value is predicted.

    Args:
        metric: The distance between rows, unless `spaces` is given. With `"precomputed"`, X holds
            each row's distances to the training rows.
        spaces: `(columns, metric)` or `(columns, metric, weight)` for each similarity space.
            `columns` is a slice or a list of column numbers or names, or the count of the
            next columns. Each space's distance is divided by its mean, and those are averaged.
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
        threshold_: The threshold on `decision_function`, which gives the t-values.
        best_score_: The leave-one-out objective at `k_` and `threshold_`.
        classes_: The classes, or Y's columns by name or number.

    Examples:
        >>> X = np.repeat([[0.0, 0.0], [0.0, 9.0], [9.0, 9.0]], 30, axis=0)
        >>> X += np.random.default_rng(0).normal(size=X.shape)
        >>> Y = (X > 4.5).astype(int)  # A word for each column that is high.
        >>> kintag.PATSI(metric="l2").fit(X, Y).predict([[0, 9], [9, 9]]).tolist()
        [[0, 1], [1, 1]]
    """

    _kintag_method = "patsi"
    _scorer: Patsi | DistanceScorer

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        precomputed = self.metric == "precomputed"
        tags.input_tags.sparse = not precomputed
        tags.input_tags.pairwise = tags.input_tags.positive_only = precomputed
        return tags

    def _fit(self, rows: Rows, labels: SparseRows, targets: Targets) -> tuple[Any, Decision]:
        settings = NeighbourSettings.among(self.get_params() | {"bursts": False})
        threads = thread_count(self.threads)
        names = list(getattr(self, "feature_names_in_", ()))
        columns, layout = _lay_out(self.spaces, self.metric, rows.shape[1], names)
        scorer: Patsi | DistanceScorer
        X = _densified(rows)[:, columns]
        if self.metric != "precomputed":
            scorer, decision = Patsi.fit(X, layout, labels, settings, threads)
        elif self.spaces is None:
            scorer, decision = DistanceScorer.fit(X, labels, settings, threads=threads)
        else:
            raise InputError("precomputed distances have no spaces")
        self._columns = columns
        self.k_ = min(scorer.k, len(rows))
        self.threshold_ = decision.threshold
        self.best_score_ = decision.performance and decision.performance.score
        return scorer, decision

    def _evidence(self, rows: Rows) -> Evidence:
        X = _densified(rows)[:, self._columns]
        return self._scorer.evidence(X, threads=thread_count(self.threads))


def _densified(rows: Rows) -> Floats:
    if not isinstance(rows, SparseRows):
        return rows
    if len(rows) * rows.n_columns > _MOST_DENSE_VALUES:
        raise InputError(
            f"PATSI fills sparse rows in, up to {_MOST_DENSE_VALUES:,} values, and X has the shape "
            f"{rows.shape}; reduce it with TruncatedSVD, or use MFoM"
        )
    return rows.to_dense()


def _lay_out(
    spaces: Sequence[tuple[Any, ...]] | None, metric: str, width: int, names: Sequence[str]
) -> tuple[slice | Integers, list[SpaceLayout]]:
    """The columns to take so that the spaces lie side by side, and their layout then."""
    if spaces is None:
        return slice(None), [(metric, width, None)]
    taken = []
    layout = []
    start = 0
    try:
        for columns, space_metric, *optional in spaces:
            weight = None
            if optional:
                weight = optional[0]
            if isinstance(columns, int | np.integer):
                columns = range(start, start + int(columns))
                start = columns.stop
            elif not isinstance(columns, slice):
                columns = [_column_number(column, names) for column in columns]
            taken.append(np.arange(width)[columns])
            layout.append((space_metric, len(taken[-1]), weight))
        order = np.concatenate(taken)
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(f"spaces must list (columns of X, metric) pairs: {error}") from error
    if np.array_equal(order, np.arange(width)):
        return slice(None), layout  # A slice takes the columns without copying them.
    return order, layout


def _column_number(column: Any, names: Sequence[str]) -> Any:
    if isinstance(column, str):
        return names.index(column)
    return column
