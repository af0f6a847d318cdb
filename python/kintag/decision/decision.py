"""The one decision, which every method and every scikit-learn classifier makes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kintag._core import scoring as core
from kintag.arrays import Doubles, Flags, Integers, resized
from kintag.decision.calibration import Calibration
from kintag.decision.context.rules import LIKELIER_THAN_NOT, ContextRules, ContextWords
from kintag.decision.evidence import Candidates, Evidence
from kintag.decision.held_out import Criterion, HeldOut, leads
from kintag.decision.learnability import EXPLANATIONS, can_be_judged
from kintag.decision.performance import Performance, lead_over_commonest
from kintag.decision.selection import Selection
from kintag.decision.word_curves import WordCurves
from kintag.decision.word_weights import WordWeights
from kintag.sparse import SparseRows, as_scores

_AS_THEY_ARE = Calibration(np.array([0.0, 1.0]), np.array([0.0, 1.0]))


class Screening(NamedTuple):
    """Which words the scorer is not to give.

    Attributes:
        withheld: For each word, the `Reason` that it is never given, or 0.
        context: The words that time or place gives or limits, if there are any.
        held_out: What that context says of the held-out photos.
    """

    withheld: NDArray[np.int8]
    context: ContextRules | None
    held_out: ContextWords | None


class Weighing(NamedTuple):
    """A decision as the core reads it: see `rust/core/src/decision/weighing.rs`."""

    threshold: float
    knots: Doubles
    rates: Doubles
    shifts: Doubles
    tilts: Doubles
    factors: Doubles
    fillings: Doubles
    ignored: Flags
    context: ContextWords | None


@dataclass(frozen=True, eq=False)
class Decision:
    """What held-out scores teach about new ones. `Selection` adds the caller's say.

    Attributes:
        threshold: The strength that a word must exceed to be kept.
        performance: How the held-out photos did, if there were any.
        one_label: Whether every training photo had one word, so that a new one gets its best.
        curves: Each word's correction to the calibration.
        withheld: As in `Screening`, like `context`.
        measured: For each word, whether enough held-out photos had it for `performance` to speak
            for it. None if that is taken for granted.
    """

    threshold: float
    calibration: Calibration = _AS_THEY_ARE
    performance: Performance | None = None
    weights: WordWeights | None = None
    one_label: bool = False
    curves: WordCurves | None = None
    withheld: NDArray[np.int8] | None = None
    context: ContextRules | None = None
    measured: Flags | None = None

    @classmethod
    def fit(
        cls, held_out: HeldOut, criterion: Criterion, screening: Screening | None = None
    ) -> Self:
        """Choose the words' weights and the threshold, calibrate, and measure the result.

        With a `screening`, that is done word by word, and for the words that it left the scorer.
        """
        truth = visual_truth = held_out.truth
        decision = cls(0.0, one_label=held_out.scale == "leads")
        if screening:
            decision = replace(decision, withheld=screening.withheld, context=screening.context)
            decision = replace(decision, measured=can_be_judged(truth))
            held_out = held_out.without(decision._ignored)
            if screening.context:
                visual_truth = truth.where(~screening.context.is_context_only[truth.indices])

        trial = held_out.best_trial(criterion)
        calibration = Calibration.fit(held_out.scores, held_out.truth)
        if held_out.scale == "chances":
            calibration = calibration.for_rough_chances(held_out.trust)
        curves = None
        if screening:
            curves = WordCurves.fit(_chances(held_out.scores, calibration), held_out.truth)
        chances = _chances(held_out.scores, calibration, curves)
        found = Candidates(trial.strength, chances.data, trial.threshold)

        lead = lead_over_commonest(found, visual_truth)
        if screening and screening.held_out:
            found = _with_context(found, screening.held_out)
        performance = replace(Performance.measure(found, truth, criterion.objective), lead=lead)
        return replace(
            decision,
            threshold=trial.threshold,
            weights=trial.weights,
            calibration=calibration,
            curves=curves,
            performance=performance,
        )

    def weigh(
        self,
        evidence: Evidence,
        context: ContextWords | None = None,
        threads: int = 1,
        wanted: Flags | None = None,
    ) -> Candidates:
        """The strength and chance of each word with evidence. Any not `wanted` may be left out."""
        evidence, weighing = self._for_core(evidence, context)
        if wanted is not None:
            weighing = weighing._replace(ignored=resized(weighing.ignored, len(wanted)) | ~wanted)
        found = core.candidates(evidence, weighing, threads)
        return self._as_candidates(found, evidence.raw.n_columns)

    def choose(
        self,
        evidence: Evidence,
        selection: Selection,
        context: ContextWords | None = None,
        known: SparseRows | None = None,
        threads: int = 1,
    ) -> SparseRows:
        """Each photo's keywords with their chances, but for its `known` words.

        A photo's entries run from the likeliest down, and not by word.
        """
        evidence, weighing = self._for_core(evidence, context)
        found = core.keywords(evidence, weighing, selection, known, threads)
        return self._as_candidates(found, evidence.raw.n_columns).chances

    def strengths(self, scores: SparseRows) -> SparseRows:
        """The scores as the threshold sees them."""
        return Decision(self.threshold, weights=self.weights).weigh(Evidence(scores)).strength

    def guessed(self, words: int) -> Flags:
        """For each of this many words, whether the scorer's evidence can give it to any photo."""
        guessed = ~resized(self._ignored, words)
        if self.context:
            guessed &= ~self.context.is_restricted
        return guessed

    def reasons(self, names: Sequence[str]) -> dict[str, str]:
        """Why each of the withheld words is."""
        codes = [] if self.withheld is None else self.withheld.tolist()
        return {name: EXPLANATIONS[code] for name, code in zip(names, codes, strict=False) if code}

    def chances_at_threshold(self, words: int) -> Doubles:
        """For each of this many words, the chance above which it is kept by default."""
        scores = np.full(words, self.threshold)
        if self.weights:
            scores = scores / self.weights.factors
        chances = _chances(as_scores(scores[np.newaxis]), self.calibration, self.curves).data
        return (
            np.where(self.context.is_context_only, LIKELIER_THAN_NOT, chances)
            if self.context
            else chances
        )

    def least_chances(self, precision: float, words: int) -> Doubles:
        """For each of this many words, the chance that it needs for this precision.

        Where held-out photos have shown it, sure guesses may make up for less sure ones. Any other
        word must be as likely as the precision itself.
        """
        if self.performance is None:
            return np.full(words, float(precision))
        least = np.full(words, self.performance.at_precision(precision).least_chance)
        if self.measured is not None:
            least[~self.measured] = np.maximum(least[~self.measured], precision)
        return least

    def warn_if_unattainable(self, precision: float | None) -> None:
        """Say so if held-out photos did not reach a precision that was asked for."""
        if precision and self.performance:
            self.performance.warn_if_unattainable(precision)

    def recounted(self, examples: Integers, kept: Flags, removed: Integers) -> Self:
        """For other numbers of photos with each word, less some words and rows."""

        def for_kept(values: NDArray[Any] | None) -> NDArray[Any] | None:
            return None if values is None else resized(values, len(kept))[kept]

        return replace(
            self,
            weights=self.weights and self.weights.recounted(examples, kept),
            curves=self.curves and self.curves.kept(kept),
            withheld=for_kept(self.withheld),
            measured=for_kept(self.measured),
            context=(self.context and self.context.kept(kept, removed)) or None,
        )

    def summary(self, precision: float | None) -> dict[str, Any]:
        """What tuning chose, and what to expect at the threshold or at a precision, as JSON."""
        if self.performance is None:
            return {}
        summary: dict[str, Any] = (
            {"decision": "best word"} if self.one_label else {"threshold": self.threshold}
        )
        if self.weights and any(self.weights.exponents):
            summary["rare_word_powers"] = self.weights.exponents._asdict()
        summary["lead_over_commonest_words"] = self.performance.lead
        point = self.performance.at_precision(precision) if precision else self.performance
        return summary | {"expected_precision": point.precision, "expected_recall": point.recall}

    @property
    def _ignored(self) -> Flags:
        """For each word, whether its score counts for nothing. Empty if every score counts."""
        if self.withheld is None:
            return self.context.is_context_only if self.context else np.empty(0, bool)
        return (self.withheld > 0) | (self.context.is_context_only if self.context else False)

    @cached_property
    def _weighing(self) -> Weighing:
        unused = np.empty(0)
        return Weighing(
            threshold=self.threshold,
            knots=self.calibration.knots,
            rates=self.calibration.rates,
            shifts=self.curves.shifts if self.curves else unused,
            tilts=self.curves.tilts if self.curves else unused,
            factors=self.weights.factors if self.weights else unused,
            fillings=self.weights.fillings if self.weights else unused,
            ignored=self._ignored,
            context=None,
        )

    def _for_core(
        self, evidence: Evidence, context: ContextWords | None
    ) -> tuple[Evidence, Weighing]:
        if self.one_label:
            evidence = Evidence(as_scores(leads(evidence.scores.to_dense())))
        if context:  # It may give words that the scorer does not know.
            evidence = evidence._replace(
                raw=replace(evidence.raw, n_columns=context.given.n_columns)
            )
        return evidence, self._weighing._replace(context=context)

    def _as_candidates(self, found: tuple[Any, Any, Doubles, Doubles], words: int) -> Candidates:
        lengths, columns, strength, chance = found
        strengths = SparseRows.from_lengths(lengths, columns, strength, words)
        return Candidates(strengths, chance, self.threshold)


def _chances(
    scores: SparseRows, calibration: Calibration, curves: WordCurves | None = None
) -> SparseRows:
    return Decision(0.0, calibration, curves=curves).weigh(Evidence(scores)).chances


def _with_context(found: Candidates, context: ContextWords) -> Candidates:
    """Held-out candidates with what time and place give in place of what they bar."""
    is_open = ~found.strength.found_in(context.barred)
    nothing = SparseRows.blank(*found.strength.shape).with_data(np.empty(0))
    given = Decision(found.threshold).weigh(Evidence(nothing), context)
    strength = found.strength.where(is_open).joined(given.strength)
    chances = found.chances.where(is_open).joined(given.chances)
    return Candidates(strength, chances.data, found.threshold)
