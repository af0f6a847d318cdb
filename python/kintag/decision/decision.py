"""The step from scores to keywords, which every method and scikit-learn classifier shares."""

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
from kintag.decision.performance import OperatingPoint, Performance, lead_over_commonest
from kintag.decision.selection import Selection
from kintag.decision.word_curves import WordCurves
from kintag.decision.word_weights import WordWeights
from kintag.sparse import SparseRows, as_scores

_IDENTITY = Calibration(np.array([0.0, 1.0]), np.array([0.0, 1.0]))


class Screening(NamedTuple):
    """The words that are taken out of the scorer's hands.

    Attributes:
        withheld: For each word, the `Reason` that it is never given, or 0.
        context: The rules of the words that time or place gives or restricts, if there are any.
        held_out: The result of those rules on the held-out photos.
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
    raw_shares: Doubles
    factors: Doubles
    fillings: Doubles
    ignored: Flags
    context: ContextWords | None


@dataclass(frozen=True, eq=False)
class Decision:
    """A threshold, word weights and calibration, all fitted to held-out scores.

    The options that a caller gives when tagging are in `Selection`.

    Attributes:
        threshold: The strength that a word must exceed to be kept.
        performance: How the held-out photos did, if there were any.
        one_label: Whether every training photo had one word, so that a new one gets its best.
        curves: Each word's correction to the calibration.
        withheld: For each word, the `Reason` that it is never given, or 0.
        context: The rules of the words that time or place gives or restricts.
        measured: For each word, whether enough held-out photos had it for `performance` to apply
            to it. None if that is assumed of all words.
    """

    threshold: float
    calibration: Calibration = _IDENTITY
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

        With a `screening`, the words that it took out are ignored, and each of the others also gets
        a calibration curve of its own.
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
        """Return each scored word's strength and chance. Any not `wanted` may be left out."""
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
        """Return each photo's keywords with their chances, leaving out its `known` words.

        A photo's entries run from the likeliest down, and not by word.
        """
        evidence, weighing = self._for_core(evidence, context)
        found = core.keywords(evidence, weighing, selection, known, threads)
        return self._as_candidates(found, evidence.raw.n_columns).chances

    def strengths(self, scores: SparseRows) -> SparseRows:
        """Return the scores times their words' weights, which is what meets the threshold."""
        if self.weights is None or not any(self.weights.exponents):
            return scores
        return Decision(self.threshold, weights=self.weights).weigh(Evidence(scores)).strength

    def guessed(self, words: int) -> Flags:
        """For each of this many words, whether the scorer's evidence can give it to any photo."""
        guessed = ~resized(self._ignored, words)
        if self.context:
            guessed &= ~self.context.is_restricted
        return guessed

    def reasons(self, names: Sequence[str]) -> dict[str, str]:
        """Map the name of each withheld word to an explanation."""
        if self.withheld is None:
            return {}
        codes = self.withheld.tolist()
        return {name: EXPLANATIONS[code] for name, code in zip(names, codes, strict=False) if code}

    def chances_at_threshold(self, words: int) -> Doubles:
        """For each of this many words, the chance above which it is kept by default."""
        scores = np.full(words, self.threshold)
        if self.weights:
            scores = scores / self.weights.factors
        chances = _chances(as_scores(scores[np.newaxis]), self.calibration, self.curves).data
        if self.context:
            return np.where(self.context.is_context_only, LIKELIER_THAN_NOT, chances)
        return chances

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
        """Warn if held-out photos did not reach a precision that was asked for."""
        if precision and self.performance:
            self.performance.warn_if_unattainable(precision)

    def recounted(self, examples: Integers, kept: Flags, removed: Integers) -> Self:
        """Update the decision after photos or words were added or removed.

        Args:
            examples: The number of photos that now have each word.
            kept: For each word, whether it stays.
            removed: The rows of the photos that have gone, ascending.
        """

        def of_kept_words(values: NDArray[Any] | None) -> NDArray[Any] | None:
            if values is None:
                return None
            return np.asarray(resized(values, len(kept))[kept])

        weights = curves = context = None
        if self.weights:
            weights = self.weights.recounted(examples, kept)
        if self.curves:
            curves = self.curves.kept(kept)
        if self.context:
            context = self.context.kept(kept, removed)
        return replace(
            self,
            weights=weights,
            curves=curves,
            withheld=of_kept_words(self.withheld),
            measured=of_kept_words(self.measured),
            context=context or None,  # Its last rule may have gone.
        )

    def summary(self, precision: float | None) -> dict[str, Any]:
        """Return what tuning chose, and what to expect at the threshold or a precision, as JSON."""
        if self.performance is None:
            return {}
        summary: dict[str, Any] = {}
        if self.one_label:
            summary["decision"] = "best word"
        else:
            summary["threshold"] = self.threshold
        if self.weights and any(self.weights.exponents):
            summary["rare_word_powers"] = self.weights.exponents._asdict()
        summary["lead_over_commonest_words"] = self.performance.lead
        point: Performance | OperatingPoint = self.performance
        if precision:
            point = self.performance.at_precision(precision)
        return summary | {"expected_precision": point.precision, "expected_recall": point.recall}

    @property
    def _ignored(self) -> Flags:
        """For each word, whether its score counts for nothing. Empty if every score counts."""
        if self.withheld is not None and self.context:
            return (self.withheld > 0) | self.context.is_context_only
        if self.withheld is not None:
            return self.withheld > 0
        if self.context:
            return self.context.is_context_only
        return np.empty(0, bool)

    @cached_property
    def _weighing(self) -> Weighing:
        # The core skips a step whose array is empty.
        shifts = tilts = raw_shares = factors = fillings = np.empty(0)
        if self.curves:
            shifts = self.curves.shifts
            tilts = self.curves.tilts
            raw_shares = self.curves.raw_shares
        if self.weights:
            factors = self.weights.factors
            fillings = self.weights.fillings
        return Weighing(
            threshold=self.threshold,
            knots=self.calibration.knots,
            rates=self.calibration.rates,
            shifts=shifts,
            tilts=tilts,
            raw_shares=raw_shares,
            factors=factors,
            fillings=fillings,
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
    """Drop the held-out candidates that time and place bar, and add the words that they give."""
    is_open = ~found.strength.found_in(context.barred)
    nothing = SparseRows.blank(*found.strength.shape).with_data(np.empty(0))
    given = Decision(found.threshold).weigh(Evidence(nothing), context)
    strength = found.strength.where(is_open).joined(given.strength)
    chances = found.chances.where(is_open).joined(given.chances)
    return Candidates(strength, chances.data, found.threshold)
