"""From a score for every word to a decision: the best word, or those above a threshold."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kintag.arrays import Doubles, Floats, Integers, State
from kintag.scoring.calibration import Calibration
from kintag.scoring.candidates import Candidates
from kintag.scoring.expectation import Expectation
from kintag.scoring.matrices import as_scores
from kintag.scoring.thresholds import best_threshold
from kintag.sparse import SparseRows

# Pairs of photo and word that tuning looks at. More would cost memory and change nothing.
_MOST_PAIRS = 3_000_000


def leads(scores: Doubles) -> Doubles:
    """How far each score is ahead of the best other in its row. Exactly one lead is positive."""
    if scores.shape[1] == 1:
        return np.ones_like(scores)
    best = np.arange(len(scores)), scores.argmax(axis=1)
    behind: Doubles = scores - scores[best][:, None]
    behind[best] = -np.inf
    behind[best] = np.maximum(-behind.max(axis=1), 1e-12)
    return behind


def tuned_threshold(scores: Floats | Doubles, labels: SparseRows, objective: str) -> float:
    """The best threshold on `scores` (photos, words)."""
    photos = _tuning_photos(labels)
    return best_threshold(scores[photos], labels.take(photos), objective).threshold


@dataclass(frozen=True, eq=False)
class Decision:
    """What held-out scores teach about new ones.

    Attributes:
        one_label: Whether every training photo had one word, so that a new one gets its best.
        threshold: The strength to exceed.
    """

    one_label: bool
    threshold: float
    calibration: Calibration
    expectation: Expectation

    @classmethod
    def fit(
        cls, held_out: Floats, labels: SparseRows, objective: str, *, tune_on: Floats | Doubles
    ) -> Self:
        """Calibrate on `held_out` scores (photos, words), with the best threshold on `tune_on`."""
        one_label = bool((labels.lengths() == 1).all())
        threshold = 0.0 if one_label else tuned_threshold(tune_on, labels, objective)
        photos = _tuning_photos(labels)
        strength = _strength(held_out[photos].astype(np.float64), one_label)
        truth = labels.take(photos)
        calibration = Calibration.fit(strength, truth)
        candidates = Candidates(strength, calibration.chances(strength))
        expectation = Expectation.measure(candidates, truth, threshold, objective)
        return cls(one_label, threshold, calibration, expectation)

    def candidates(self, scores: Doubles) -> Candidates:
        """Every word of every photo, from `scores` (photos, words)."""
        strength = _strength(scores, self.one_label)
        return Candidates(strength, self.calibration.chances(strength))

    def to_state(self) -> State:
        """What a model file stores."""
        return vars(self) | {
            "calibration": self.calibration.to_state(),
            "expectation": self.expectation.to_state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The inverse of `to_state`."""
        return cls(
            state["one_label"],
            state["threshold"],
            Calibration.from_state(state["calibration"]),
            Expectation.from_state(state["expectation"]),
        )


def _strength(scores: Doubles, one_label: bool) -> SparseRows:
    return as_scores(leads(scores) if one_label else scores)


def _tuning_photos(labels: SparseRows) -> Integers:
    return np.random.default_rng(0).permutation(len(labels))[: _MOST_PAIRS // labels.n_columns]
