"""The neighbour baselines as scikit-learn classifiers."""

from typing import ClassVar, Literal

from kintag.arrays import Floats, thread_count
from kintag.data.folds import Folds
from kintag.decision.decision import Decision
from kintag.decision.evidence import Evidence
from kintag.decision.held_out import Criterion
from kintag.estimators.base import MultiLabelClassifier
from kintag.estimators.targets import Targets
from kintag.methods.baselines.base import Baseline
from kintag.methods.baselines.mlknn import MLkNNScorer
from kintag.methods.baselines.tagprop import TagPropScorer
from kintag.methods.baselines.two_pass import TwoPassScorer
from kintag.sparse import SparseRows

Auto = Literal["auto"]


class _BaselineClassifier(MultiLabelClassifier):
    """Whatever is `"auto"` is tuned on five folds of the training rows."""

    _method: ClassVar[type[Baseline]]
    _scorer: Baseline

    def __init__(
        self,
        k: int | Auto,
        metric: str,
        threshold: float | Auto,
        objective: str,
        top: int | None,
        threads: int | None,
    ) -> None:
        self.k = k
        self.metric = metric
        self.threshold = threshold
        self.objective = objective
        self.top = top
        self.threads = threads

    def _fit(self, rows: Floats, labels: SparseRows, targets: Targets) -> tuple[Baseline, Decision]:
        criterion = Criterion(objective=self.objective, threshold=self.threshold, top=self.top)
        fixed = self._method.fixed_settings(self.get_params())
        threads = thread_count(self.threads)
        folds = Folds.of([rows], labels, threads=threads)
        spaces = [(self.metric, rows.shape[1], None)]
        scorer, decision = self._method.tuned(rows, spaces, folds, criterion, fixed, threads)
        self.k_ = scorer.summary()["k"]
        self.threshold_ = decision.threshold
        return scorer, decision

    def _evidence(self, rows: Floats) -> Evidence:
        return self._scorer.evidence(rows, threads=thread_count(self.threads))


class MLkNN(_BaselineClassifier):
    """ML-kNN (Zhang and Zhou, 2007): a word's posterior, given how many neighbours carry it.

    The defaults are the paper's. Any of `k`, `smoothing` and `threshold` may be `"auto"`.

    Args:
        k: The number of neighbours.
        smoothing: What is added to every count.
        threshold: The posterior to exceed. The other arguments are those of `PATSI`.

    Examples:
        >>> X = np.repeat([[0.0, 0.0], [0.0, 9.0], [9.0, 9.0]], 30, axis=0)
        >>> X += np.random.default_rng(0).normal(size=X.shape)
        >>> Y = (X > 4.5).astype(int)  # A word for each column that is high.
        >>> kintag.MLkNN(k=5).fit(X, Y).predict([[0, 9], [9, 9]]).tolist()
        [[0, 1], [1, 1]]
    """

    _kintag_method = "mlknn"
    _method = MLkNNScorer

    def __init__(
        self,
        k: int | Auto = 10,
        smoothing: float | Auto = 1.0,
        *,
        metric: str = "l2",
        threshold: float | Auto = 0.5,
        objective: str = "balanced",
        top: int | None = None,
        threads: int | None = None,
    ) -> None:
        super().__init__(k, metric, threshold, objective, top, threads)
        self.smoothing = smoothing


class TagProp(_BaselineClassifier):
    """TagProp (Guillaumin and others, 2009): weights by maximum likelihood, and a sigmoid a word.

    Args:
        k: The number of neighbours. The other arguments are those of `PATSI`.

    Examples:
        >>> X = np.repeat([[0.0, 0.0], [0.0, 9.0], [9.0, 9.0]], 30, axis=0)
        >>> X += np.random.default_rng(0).normal(size=X.shape)
        >>> Y = (X > 4.5).astype(int)  # A word for each column that is high.
        >>> kintag.TagProp(k=20).fit(X, Y).predict([[0, 9], [9, 9]]).tolist()
        [[0, 1], [1, 1]]
    """

    _kintag_method = "tagprop"
    _method = TagPropScorer

    def __init__(
        self,
        k: int = 200,
        *,
        metric: str = "l2",
        threshold: float | Auto = "auto",
        objective: str = "balanced",
        top: int | None = None,
        threads: int | None = None,
    ) -> None:
        super().__init__(k, metric, threshold, objective, top, threads)


class TwoPassKNN(_BaselineClassifier):
    """2PKNN (Verma and Jawahar, 2012): the nearest examples of every word, and then a vote.

    Args:
        k: The examples that each word sends.
        rate: A vote falls by exp(-rate) over one standard deviation of the distances between
            rows. The other arguments are those of `PATSI`.

    Examples:
        >>> X = np.repeat([[0.0, 0.0], [0.0, 9.0], [9.0, 9.0]], 30, axis=0)
        >>> X += np.random.default_rng(0).normal(size=X.shape)
        >>> Y = (X > 4.5).astype(int)  # A word for each column that is high.
        >>> kintag.TwoPassKNN().fit(X, Y).predict([[0, 9], [9, 9]]).tolist()
        [[0, 1], [1, 1]]
    """

    _kintag_method = "2pknn"
    _method = TwoPassScorer

    def __init__(
        self,
        k: int | Auto = "auto",
        rate: float | Auto = "auto",
        *,
        metric: str = "l2",
        threshold: float | Auto = "auto",
        objective: str = "balanced",
        top: int | None = None,
        threads: int | None = None,
    ) -> None:
        super().__init__(k, metric, threshold, objective, top, threads)
        self.rate = rate
