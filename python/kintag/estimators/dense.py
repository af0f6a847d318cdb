"""What MFoM and the fusers share: a score for every word, and a threshold tuned on folds."""

import math
from abc import abstractmethod
from typing import Any, Literal

from kintag.arrays import thread_count
from kintag.data.folds import Folds, take
from kintag.decision.calibration import Calibration
from kintag.decision.decision import Decision
from kintag.decision.evidence import Evidence
from kintag.decision.held_out import Criterion, HeldOut
from kintag.errors import InputError
from kintag.estimators.base import MultiLabelClassifier
from kintag.estimators.targets import Targets
from kintag.methods.mfom.classifier import MFoMSettings
from kintag.sparse import Rows, SparseRows, as_scores


class DenseClassifier(MultiLabelClassifier):
    """It holds out every fold if it has a threshold to tune, and otherwise one, to calibrate on."""

    objective: str
    threshold: float | Literal["auto"]
    threads: int | None

    def settings(self) -> MFoMSettings:
        """The parameters that shape training, checked."""
        return MFoMSettings(self.objective)

    @abstractmethod
    def _fit_scorer(self, rows: Any, labels: SparseRows, *, threads: int) -> Any: ...

    def _arranged(self, rows: Rows, targets: Targets) -> Rows:
        """The rows as the scorer reads them."""
        return rows

    def _fit(self, rows: Rows, labels: SparseRows, targets: Targets) -> tuple[Any, Decision]:
        threads = thread_count(self.threads)
        objective = self.settings().objectives.threshold
        criterion = Criterion(objective=objective, threshold=self.threshold, top=self.top)
        if not targets.multilabel and (self.top not in (None, 1) or self.threshold != "auto"):
            raise InputError("top and threshold choose several words: give y as a 0/1 matrix")
        if not targets.multilabel and len(targets.classes) < 2:
            raise InputError("y holds one class, and there must be at least 2 to tell apart")
        rows = self._arranged(rows, targets)
        scorer = self._fit_scorer(rows, labels, threads=threads)

        tunes_threshold = self.threshold == "auto" and self.top is None and targets.multilabel
        folds = Folds.of([rows], labels, threads=threads)
        if not folds.informative:
            scores = scorer.scores(rows, threads=threads)
        elif tunes_threshold:
            scores = folds.held_out(self._fit_scorer, rows, threads=threads)
        else:
            training, test = next(iter(folds))
            of_fold = self._fit_scorer(take(rows, training), labels.take(training), threads=threads)
            scores = of_fold.scores(take(rows, test), threads=threads)
            labels = labels.take(test)
        held_out = HeldOut.sampled(scores, labels)

        if tunes_threshold:
            decision = Decision.fit(held_out, criterion)
            self.threshold_ = decision.threshold
            return scorer, decision
        calibration = Calibration.fit(held_out.scores, held_out.truth)
        if self.threshold == "auto":  # `top`, or the best class, chooses the words.
            self.threshold_ = None
            return scorer, Decision(math.inf, calibration)
        self.threshold_ = float(self.threshold)
        return scorer, Decision(self.threshold_, calibration)

    def _evidence(self, rows: Rows) -> Evidence:
        rows = self._arranged(rows, self._targets)
        threads = thread_count(self.threads)
        return Evidence(as_scores(self._scorer.scores(rows, threads=threads)))
