"""A scorer that wraps any multi-label scikit-learn estimator."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kintag.arrays import Doubles, Floats
from kintag.data.training_set import TrainingSet
from kintag.decision.calibration import Calibration
from kintag.decision.decision import Decision
from kintag.decision.evidence import Evidence
from kintag.features.extraction import Extractor
from kintag.methods.recipe import Recipe
from kintag.methods.scorer import Scorer, Trained
from kintag.sparse import SparseRows

# The raw score is the estimator's probability, plus 2 if it predicts the word. So a threshold of
# 1.5 keeps exactly the predicted words, and the calibration maps the score back to the probability.
_AS_PREDICTED = Decision(1.5, Calibration(np.array([0.0, 1, 2, 3]), np.array([0.0, 1, 0, 1])))


@dataclass(frozen=True)
class EstimatorScorer(Scorer):
    """Gives the words that the estimator predicts. Nothing is tuned, so no photo is held out."""

    options = ()

    estimator: Any

    @classmethod
    def train(cls, training: TrainingSet, recipe: Recipe) -> Trained:
        """Fit a clone of the estimator to a 0/1 matrix of words."""
        from sklearn.base import clone

        extractor = Extractor.of(training.spaces(recipe.spaces), training.runtime)
        vectors = training.describe(extractor)
        estimator = clone(recipe.method, safe=False)
        estimator.fit(vectors, training.labels.to_dense().astype(np.int8))
        return Trained(extractor, cls(estimator), _AS_PREDICTED)

    def evidence(
        self, vectors: Floats, *, threads: int, known: SparseRows | None = None
    ) -> Evidence:
        """Return scores that encode the estimator's predictions and probabilities."""
        predicted = np.reshape(self.estimator.predict(vectors), (len(vectors), -1)) > 0
        chances = self._chances(vectors, predicted.astype(np.float64))
        return Evidence(SparseRows.from_dense(chances + 2 * predicted))

    def _chances(self, vectors: Floats, predicted: Doubles) -> Doubles:
        from scipy.special import expit

        if hasattr(self.estimator, "predict_proba"):
            chances = self.estimator.predict_proba(vectors)
            if isinstance(chances, list):  # A matrix for each word, with the positive class last.
                return np.column_stack([word[:, -1] for word in chances])
            return np.asarray(chances, np.float64)[:, -predicted.shape[1] :]
        if hasattr(self.estimator, "decision_function"):
            margins = self.estimator.decision_function(vectors)
            return np.reshape(expit(margins), predicted.shape).astype(np.float64)
        return predicted
