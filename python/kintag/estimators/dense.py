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
        objective, threads = self.settings().objectives.threshold, thread_count(self.threads)
        criterion = Criterion(objective=objective, threshold=self.threshold, top=self.top)
        if not targets.multilabel and (self.top not in (None, 1) or self.threshold != "auto"):
            raise InputError("top and threshold choose several words: give y as a 0/1 matrix")
        if not targets.multilabel and len(targets.classes) < 2:
            raise InputError("y holds one class, and there must be at least 2 to tell apart")
        rows = self._arranged(rows, targets)
        scorer = self._fit_scorer(rows, labels, threads=threads)
        tunes = self.threshold == "auto" and self.top is None and targets.multilabel
        folds = Folds.of([rows], labels, threads=threads)
        if not folds.informative:
            scores = scorer.scores(rows, threads=threads)
        elif tunes:
            scores = folds.held_out(self._fit_scorer, rows, threads=threads)
        else:
            seen, unseen = next(iter(folds))
            other = self._fit_scorer(take(rows, seen), labels.take(seen), threads=threads)
            scores, labels = other.scores(take(rows, unseen), threads=threads), labels.take(unseen)
        held_out = HeldOut.sampled(scores, labels)
        if tunes:
            decision = Decision.fit(held_out, criterion)
        else:
            threshold = math.inf if self.threshold == "auto" else float(self.threshold)
            decision = Decision(threshold, Calibration.fit(held_out.scores, held_out.truth))
        self.threshold_ = decision.threshold if tunes or self.threshold != "auto" else None
        return scorer, decision

    def _evidence(self, rows: Rows) -> Evidence:
        rows, threads = self._arranged(rows, self._targets), thread_count(self.threads)
        return Evidence(as_scores(self._scorer.scores(rows, threads=threads)))
