"""Trying out ways to decide, on the scores of photos that their scorer had not seen."""

import itertools
import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Literal, NamedTuple, Self

import numpy as np

from kintag.arrays import Doubles, Flags, Floats, Integers, as_count
from kintag.decision.constants import CONSTANTS
from kintag.decision.thresholds import OBJECTIVES, best_threshold, merit, objective_at, strongest
from kintag.decision.word_weights import Exponents, WordWeights, mean_scores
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
    """What is decided until held-out photos show better.

    Attributes:
        right_per_word: Tuning the threshold wholly needs this many right words for each word.
    """

    threshold: float = CONSTANTS.usual_threshold
    exponents: Exponents = Exponents(*CONSTANTS.usual_powers)
    right_per_word: int = 0


class Trial(NamedTuple):
    """One way to decide, the held-out photos' strengths under it, and its merit."""

    weights: WordWeights
    threshold: float
    strength: SparseRows
    merit: float


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The scores of training photos, each from a scorer that saw neither it nor its copies.

    Attributes:
        truth: Those photos' words.
        examples: The number of all training photos that carry each word.
        scale: What the scores are: `votes`, which speak for a word if they are positive;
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
        """A seeded sample of `margins` (photos, words); with `one_label`, of their leads."""
        photos = np.random.default_rng(0).permutation(len(labels))
        photos = photos[: _MOST_PAIRS // labels.n_columns]
        scores = as_scores(leads(margins[photos]) if one_label else margins[photos])
        truth, examples = labels.take(photos), labels.column_counts()
        return cls(scores, truth, examples, "leads" if one_label else "margins")

    def without(self, words: Flags) -> Self:
        """As if these words had been neither scored nor true."""
        scores, truth = (it.where(~words[it.indices]) for it in (self.scores, self.truth))
        return replace(self, scores=scores, truth=truth)

    @property
    def trust(self) -> float:
        """From 0 to 1, how far enough of the true words have a score to tune on."""
        return min(1.0, self._n_right / CONSTANTS.enough_right)

    def trial(self, criterion: Criterion, exponents: Exponents | None = None) -> Trial:
        """Reweight the words if the criterion allows, and cut at a threshold or at the top n."""
        by_word, by_entry = self._mean_scores
        exponents = (exponents or self.prior.exponents) if criterion.rare_words else Exponents()
        weights = WordWeights.of(exponents, self.examples, by_word)
        strength = weights.held_out_strengths(self.scores, by_entry)
        threshold = self._threshold(strength, criterion)
        if criterion.top is None:
            kept = strength.where(strength.data > threshold)
        else:
            kept = strongest(weights.ranked(strength, threshold), criterion.top)
        score = objective_at(kept, self.truth, criterion.objective, [-math.inf], threads=1)[0]
        return Trial(weights, threshold, strength, merit(score, criterion.objective))

    def best_trial(self, criterion: Criterion) -> Trial:
        """The best exponents' trial. The fewer the photos, the more it takes to leave the prior."""
        if not criterion.rare_words:
            return self.trial(criterion)

        def worth(trial: Trial) -> float:
            moved = math.dist(trial.weights.exponents, self.prior.exponents)
            return trial.merit - CONSTANTS.power_shrinkage * moved / (1 + self._n_right)

        fillings = CONSTANTS.filling_powers if criterion.top else [self.prior.exponents.filling]
        grid = itertools.product(CONSTANTS.rarity_powers, CONSTANTS.difficulty_powers, fillings)
        return max((self.trial(criterion, Exponents(*point)) for point in grid), key=worth)

    @cached_property
    def _n_right(self) -> int:
        return int(self.scores.found_in(self.truth).sum())

    @cached_property
    def _mean_scores(self) -> tuple[Doubles, Doubles]:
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
        # If nothing was learned, any vote is still the best guess.
        return best if self._n_right else float(strength.data.min(initial=1.0)) / 2


def leads(scores: Floats | Doubles) -> Doubles:
    """How far each score is ahead of the best other in its row. Exactly one lead is positive."""
    if scores.shape[1] == 1:
        return np.ones(scores.shape)
    best = np.arange(len(scores)), scores.argmax(axis=1)
    behind: Doubles = scores - scores[best][:, None].astype(np.float64)
    behind[best] = -np.inf
    behind[best] = np.maximum(-behind.max(axis=1), 1e-12)
    return behind
