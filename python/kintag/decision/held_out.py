"""Tuning the word weights and the threshold on held-out scores."""

import itertools
import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Literal, NamedTuple, Self

import numpy as np

from kintag.arrays import Doubles, Flags, Floats, Integers, as_count
from kintag.decision.constants import CONSTANTS
from kintag.decision.thresholds import (
    OBJECTIVES,
    best_threshold,
    higher_is_better,
    objective_at,
    strongest,
)
from kintag.decision.word_weights import Exponents, MeanScores, WordWeights, mean_scores
from kintag.errors import InputError, check_choice
from kintag.sparse import SparseRows, as_scores

# Pairs of photo and word that tuning looks at. More would cost memory and change nothing.
_MOST_PAIRS = 3_000_000


@dataclass(frozen=True, kw_only=True)
class Criterion:
    """What a decision is tuned for.

    Attributes:
        threshold: The strength that a word must exceed, if it is not to be tuned.
        top: The number of words that each photo will get, if that is fixed.
        rare_words: Whether to reweight words that are rare or hard to find.
    """

    objective: str = "balanced"
    threshold: float | Literal["auto"] = "auto"
    top: int | None = None
    rare_words: bool = False

    def __post_init__(self) -> None:
        check_choice("objective", self.objective, OBJECTIVES)
        if self.top is not None:
            as_count(self.top, "top")
        is_number = isinstance(self.threshold, Real) and not math.isnan(self.threshold)
        if not is_number and self.threshold != "auto":
            raise InputError(f"threshold must be 'auto' or a number, got {self.threshold!r}")


class Prior(NamedTuple):
    """The settings that tuning shrinks towards while there are few held-out photos.

    Attributes:
        right_per_word: The right held-out words, for each word of the vocabulary, at which the
            tuned threshold has wholly replaced this one.
    """

    threshold: float = CONSTANTS.usual_threshold
    exponents: Exponents = Exponents(*CONSTANTS.usual_powers)
    right_per_word: int = 0


class Trial(NamedTuple):
    """One setting of weights and threshold, with the held-out strengths under it.

    Attributes:
        objective_value: The held-out objective, negated if it is a loss, so that higher is better.
    """

    weights: WordWeights
    threshold: float
    strength: SparseRows
    objective_value: float


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The scores of training photos, each from a scorer that saw neither it nor its copies.

    Attributes:
        truth: Those photos' words.
        examples: The number of all training photos that carry each word.
        scale: What the scores are: `votes`, which support a word if they are positive;
            `chances`, votes that are roughly probabilities; `margins`, with no natural zero;
            or `leads`, of which each photo has exactly one that is positive.
    """

    scores: SparseRows
    truth: SparseRows
    examples: Integers
    scale: Literal["votes", "chances", "margins", "leads"]
    prior: Prior = field(default_factory=Prior)

    @classmethod
    def sampled(
        cls, margins: Floats | Doubles, labels: SparseRows, *, one_label: bool = False
    ) -> Self:
        """Build from a seeded sample of `margins` (photos, words).

        With `one_label`, each photo gets just its best word, so the margins become `leads`.
        """
        photos = np.random.default_rng(0).permutation(len(labels))
        photos = photos[: _MOST_PAIRS // labels.n_columns]
        truth = labels.take(photos)
        examples = labels.column_counts()
        if one_label:
            return cls(as_scores(leads(margins[photos])), truth, examples, "leads")
        return cls(as_scores(margins[photos]), truth, examples, "margins")

    def without(self, words: Flags) -> Self:
        """Drop these words from both the scores and the truth."""
        scores = self.scores.where(~words[self.scores.indices])
        truth = self.truth.where(~words[self.truth.indices])
        return replace(self, scores=scores, truth=truth)

    @property
    def trust(self) -> float:
        """The weight of tuning against the prior: from 0 to 1, as more true words have a score."""
        return min(1.0, self._n_right / CONSTANTS.enough_right)

    def trial(self, criterion: Criterion, exponents: Exponents | None = None) -> Trial:
        """Reweight the words if the criterion allows, and cut at a threshold or at the top n."""
        if not criterion.rare_words:
            exponents = Exponents()
        elif exponents is None:
            exponents = self.prior.exponents
        weights = WordWeights.of(exponents, self.examples, self._mean_scores.by_word)
        strength = weights.held_out_strengths(self.scores, self._mean_scores.by_entry)
        threshold = self._threshold(strength, criterion)
        if criterion.top is None:
            kept = strength.where(strength.data > threshold)
        else:
            kept = strongest(weights.ranked(strength, threshold), criterion.top)
        score = objective_at(kept, self.truth, criterion.objective, [-math.inf], threads=1)[0]
        return Trial(weights, threshold, strength, higher_is_better(score, criterion.objective))

    def best_trial(self, criterion: Criterion) -> Trial:
        """Search a grid of exponents, with a penalty on their distance from the prior."""
        if not criterion.rare_words:
            return self.trial(criterion)

        def penalised_objective(trial: Trial) -> float:
            distance = math.dist(trial.weights.exponents, self.prior.exponents)
            penalty = CONSTANTS.power_shrinkage * distance / (1 + self._n_right)
            return trial.objective_value - penalty

        fillings = CONSTANTS.filling_powers
        if not criterion.top:  # Then no list is filled, so this exponent has no effect.
            fillings = (self.prior.exponents.filling,)
        grid = itertools.product(CONSTANTS.rarity_powers, CONSTANTS.difficulty_powers, fillings)
        trials = (self.trial(criterion, Exponents(*point)) for point in grid)
        return max(trials, key=penalised_objective)

    @cached_property
    def _n_right(self) -> int:
        return int(self.scores.found_in(self.truth).sum())

    @cached_property
    def _mean_scores(self) -> MeanScores:
        return mean_scores(self.scores, self.truth, self.examples)

    def _threshold(self, strength: SparseRows, criterion: Criterion) -> float:
        if self.scale == "leads":
            return 0.0
        if criterion.threshold != "auto":
            return float(criterion.threshold)
        if self.scale != "margins":
            strength = strength.where(strength.data > 0)
        best = best_threshold(strength, self.truth, criterion.objective).threshold
        if self.scale == "chances":
            needed = max(CONSTANTS.enough_right, self.prior.right_per_word * len(self.examples))
            trust = min(1.0, self._n_right / needed)
            return trust * best + (1 - trust) * self.prior.threshold
        if self._n_right:
            return best
        # If nothing was learned, any vote is still the best guess.
        return float(strength.data.min(initial=1.0)) / 2


def leads(scores: Floats | Doubles) -> Doubles:
    """Return each score minus the best other one in its row. Exactly one lead is positive."""
    if scores.shape[1] == 1:
        return np.ones(scores.shape)
    best = np.arange(len(scores)), scores.argmax(axis=1)
    behind: Doubles = scores - scores[best][:, None].astype(np.float64)
    behind[best] = -np.inf
    behind[best] = np.maximum(-behind.max(axis=1), 1e-12)
    return behind
