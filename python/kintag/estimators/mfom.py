"""Maximal figure-of-merit training as a scikit-learn classifier."""

from typing import Literal

from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from kintag.arrays import Floats
from kintag.estimators.dense import DenseClassifier
from kintag.methods.mfom.classifier import EPOCHS, Classifier, MFoMSettings
from kintag.sparse import Rows, SparseRows


class MFoM(DenseClassifier):
    """A linear classifier, trained by gradient descent on a smooth form of a metric.

    X may be dense or sparse. Its overall scale does not matter, but its columns should be on
    comparable scales. With a vector of classes for Y, the class that scores best is predicted.

    Args:
        objective: `det_error`, `precision`, `recall`, `micro_f1`, `macro_f1`, `word_f1` or
            `balanced`; or `auto`, which trains for `det_error` and cuts for `balanced`.
        eta: The larger it is, the more a class competes with its strongest rival alone.
        epochs: The most steps of descent. 0 keeps the start, which is a ridge regression.
        threshold: The score to exceed. `"auto"` finds the best on held-out folds, which makes
            training about three times as long.
        top: Give every row this many words, and tune no threshold.
        threads: None for every core. The result is the same for any number.

    Attributes:
        threshold_: The threshold on `decision_function`, or None if none is used.
        classes_: The classes, or Y's columns by name or number.

    Examples:
        >>> X = np.repeat([[0.0, 0.0], [0.0, 9.0], [9.0, 9.0]], 30, axis=0)
        >>> X += np.random.default_rng(0).normal(size=X.shape)
        >>> Y = (X > 4.5).astype(int)  # A word for each column that is high.
        >>> kintag.MFoM("micro_f1").fit(X, Y).predict([[0, 9], [9, 9]]).tolist()
        [[0, 1], [1, 1]]
    """

    _kintag_method = "mfom"
    _scorer: Classifier

    def __init__(
        self,
        objective: str = "det_error",
        eta: float = 5.0,
        *,
        epochs: int = EPOCHS,
        threshold: float | Literal["auto"] = "auto",
        top: int | None = None,
        threads: int | None = None,
    ) -> None:
        self.objective = objective
        self.eta = eta
        self.epochs = epochs
        self.threshold = threshold
        self.top = top
        self.threads = threads

    def settings(self) -> MFoMSettings:
        """The parameters that shape training, checked."""
        return MFoMSettings(self.objective, self.eta, self.epochs)

    @property
    def loss_curve_(self) -> list[float]:
        """The smooth loss at the start and after each epoch. It falls at every step."""
        check_is_fitted(self)
        return [float(loss) for loss in self._scorer.losses]

    @property
    def coef_(self) -> Floats:
        """The weights, of shape (words, columns), with a row for each of two classes too."""
        check_is_fitted(self)
        return self._scorer.weights.T

    @property
    def intercept_(self) -> Floats:
        """The biases, of shape (words,)."""
        check_is_fitted(self)
        return self._scorer.bias

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _fit_scorer(self, rows: Rows, labels: SparseRows, *, threads: int) -> Classifier:
        return Classifier.fit(rows, labels, self.settings(), threads=threads)
