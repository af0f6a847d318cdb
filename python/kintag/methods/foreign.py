"""Any multi-label scikit-learn estimator, on kintag's features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from kintag.arrays import Doubles, Floats, State
from kintag.errors import NotApplicableError
from kintag.features.base import Runtime
from kintag.features.extraction import Extractor
from kintag.features.spaces import FeatureFunction
from kintag.methods.base import Recipe
from kintag.methods.on_features import OnFeatures
from kintag.methods.training_set import TrainingSet
from kintag.scoring.candidates import Candidates
from kintag.scoring.expectation import Expectation
from kintag.sparse import SparseRows

# Added to the chance of each word that the estimator predicts, to lift it above the threshold.
_PREDICTED = 2.0


@dataclass(frozen=True)
class ForeignModel(OnFeatures):
    """The estimator's `predict` decides, and its own probabilities are the scores."""

    estimator: Any
    threshold: float = _PREDICTED - 0.5

    @classmethod
    def fit(cls, training: TrainingSet, recipe: Recipe) -> Self:
        """Fit a clone of the estimator to a 0/1 matrix of words."""
        from sklearn.base import clone

        for setting in ("objective", "metric", "transfer", "k", "fusion", "approximate"):
            if getattr(recipe, setting):
                raise NotApplicableError(f"{setting} does not apply to an estimator; set its own")
        extractor = Extractor.of(training.spaces(recipe.spaces, None), training.runtime)
        vectors = training.describe(extractor)
        estimator = clone(recipe.method, safe=False)
        estimator.fit(vectors, training.labels.to_dense().astype(np.int8))
        return cls(extractor, estimator)

    @classmethod
    def from_state(
        cls, state: State, runtime: Runtime, functions: Sequence[FeatureFunction]
    ) -> Self:
        """No file holds such a model."""
        raise NotApplicableError("a model file cannot hold a foreign estimator")

    def to_state(self) -> State:
        """Refused: the estimator could be stored only as a pickle."""
        raise NotApplicableError(
            f"the estimator {type(self.estimator).__name__} cannot be saved, since a model file "
            "holds arrays and never code; use one of kintag's methods, or pickle the annotator"
        )

    @property
    def expectation(self) -> Expectation:
        """Refused: nothing was held out."""
        raise NotApplicableError("the precision of a foreign estimator is not measured in training")

    def candidates(
        self, prepared: Sequence[Any], *, threads: int, known: SparseRows | None = None
    ) -> Candidates:
        """Score prepared photos."""
        vectors = self.vectors(prepared)
        predicted = np.reshape(self.estimator.predict(vectors), (len(vectors), -1)) > 0
        chance = self._chances(vectors, predicted.astype(np.float64))
        strength = SparseRows.from_dense(chance + _PREDICTED * predicted)
        return Candidates(strength, chance[strength.entry_rows(), strength.indices])

    def _chances(self, vectors: Floats, predicted: Doubles) -> Doubles:
        from scipy.special import expit

        if hasattr(self.estimator, "predict_proba"):
            chances = self.estimator.predict_proba(vectors)
            if isinstance(chances, list):  # One matrix a word, whose last class is "has it".
                return np.column_stack([word[:, -1] for word in chances])
            return np.asarray(chances, np.float64)[:, -predicted.shape[1] :]
        if hasattr(self.estimator, "decision_function"):
            margins = self.estimator.decision_function(vectors)
            return np.reshape(expit(margins), predicted.shape).astype(np.float64)
        return predicted

    def summary(self) -> dict[str, Any]:
        """The features."""
        return {"features": [feature.name for feature in self.extractor.features]}
