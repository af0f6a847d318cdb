"""An estimator's Y as labels, and its answers in the form that Y had."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from kintag.arrays import Doubles, column_names
from kintag.errors import InputError
from kintag.sparse import SparseRows, as_labels, is_scipy


@dataclass(frozen=True, eq=False)
class Targets:
    """The form of a Y: a 0/1 matrix of photos by words, or a vector with one class a photo.

    Attributes:
        classes: What `classes_` should be: the sorted classes, or Y's columns by name or number.
        multilabel: Whether Y was a matrix.
        sparse: Whether it was a SciPy matrix.
        dtype: The type of its values.
    """

    classes: NDArray[Any]
    multilabel: bool
    sparse: bool
    dtype: np.dtype[Any]

    @classmethod
    def read(cls, Y: Any, n_photos: int) -> tuple[Self, SparseRows]:
        """Return the form of `Y`, and its labels of shape (photos, words or classes)."""
        if Y is None:
            raise InputError("fit requires y to be passed, but the target y is None")
        given = Y
        if not is_scipy(Y):
            given = np.asarray(Y)
        if is_scipy(given) or _is_matrix(given):
            labels = as_labels(given)
            names = column_names(Y)
            classes = np.arange(labels.n_columns)
            if names is not None:
                classes = np.array(names, object)
            targets = cls(classes, multilabel=True, sparse=is_scipy(given), dtype=given.dtype)
        else:
            vector = column_or_1d(given, warn=True)
            assert_all_finite(vector, input_name="y")
            check_classification_targets(vector)
            classes, numbers = np.unique(vector, return_inverse=True)
            ones = np.ones(len(vector), bool)
            labels = SparseRows.from_lengths(ones, numbers, ones, len(classes))
            targets = cls(classes, multilabel=False, sparse=False, dtype=vector.dtype)
        if len(labels) != n_photos:
            raise InputError(f"X has {n_photos} rows, but Y has {len(labels)}")
        if not len(labels.indices):
            raise InputError("Y holds no labels: give at least one row a word")
        return targets, labels

    def matrix(self, kept: SparseRows) -> Any:
        """The entries of `kept` as a 0/1 matrix like Y, of shape (photos, words)."""
        ones = kept.with_data(np.ones(len(kept.indices), self.dtype))
        if self.sparse:
            return ones.to_scipy()
        return ones.to_dense()

    def best_classes(self, scores: Doubles) -> NDArray[Any]:
        """Each photo's class, of shape (photos,), from scores of shape (photos, classes)."""
        best: NDArray[Any] = self.classes[scores.argmax(axis=1)]
        return best

    def decision(self, scores: Doubles) -> Doubles:
        """Scores as `decision_function` gives them: for two classes, the second one's lead."""
        if self.multilabel or len(self.classes) != 2:
            return scores
        return scores[:, 1] - scores[:, 0]


def _is_matrix(Y: NDArray[Any]) -> bool:
    """A single column is one word if it holds only 0 and 1, and otherwise a vector of classes."""
    return Y.ndim == 2 and (Y.shape[1] != 1 or bool(np.isin(Y, (0, 1)).all()))
