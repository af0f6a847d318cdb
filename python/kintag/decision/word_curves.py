"""Each word's own calibration, as a correction to the common one."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from kintag.arrays import Doubles, Flags, Floats, Integers, resized
from kintag.decision.constants import CONSTANTS
from kintag.decision.logistic import fit_logistic, logit
from kintag.sparse import SparseRows

# Above -1, so that each word's photos keep their order.
_LEAST_TILT = -0.9


@dataclass(frozen=True, eq=False)
class WordCurves:
    """Platt scaling for each word: `log-odds = shift + (1 + tilt) * common log-odds`.

    Attributes:
        new_word_shift: The shift of a word that the model gains later.
        raw_shares: For each word, how far its raw score takes the place of its calibrated chance.
            Empty if it does for none.
    """

    shifts: Doubles
    tilts: Doubles
    new_word_shift: float = 0.0
    raw_shares: Doubles = field(default_factory=lambda: np.empty(0))

    @classmethod
    def untuned(cls, trust: Floats, judged_pairs: Integers) -> Self:
        """Return the curves of a model that has no held-out photos.

        A word's text alone gives chances that are too low, so they are shifted up. The shift grows
        with the `trust` in the text, and shrinks as photos are judged for the word.
        """
        remaining = CONSTANTS.shift_halved_by / (CONSTANTS.shift_halved_by + judged_pairs)
        shifts = CONSTANTS.untuned_shift * trust * remaining
        return cls(shifts, np.zeros(len(shifts)), CONSTANTS.untuned_shift)

    @classmethod
    def fit(cls, chances: SparseRows, truth: SparseRows) -> Self:
        """Fit a logistic regression for each word, with a prior centred on no change."""
        fitted = chances.where(chances.data >= CONSTANTS.least_fitted_chance)
        is_right = fitted.found_in(truth)
        log_odds = logit(fitted.data)
        by_word = np.argsort(fitted.indices, kind="stable")
        entries_of_words = np.split(by_word, np.cumsum(fitted.column_counts())[:-1])
        deviations = (0, CONSTANTS.shift_deviation, CONSTANTS.tilt_deviation)

        shifts, tilts = np.zeros((2, chances.n_columns))
        for word, entries in enumerate(entries_of_words):
            if len(entries):
                common = log_odds[entries]
                curve = fit_logistic(
                    [is_right[entries]], own=[common], offsets=common, deviations=deviations
                )
                shifts[word] = curve.bias[0]
                tilts[word] = max(curve.own[0, 0], _LEAST_TILT)
        return cls(shifts, tilts)

    def after_verdicts(self, whole_examples: Integers, verdicts: Integers) -> Self:
        """Move each word's chance towards its raw score, the further the more verdicts it has.

        The calibration was fitted before any verdict, and mostly raises scores. Yeses raise them
        too, and both together would make wrong guesses look sure.

        Args:
            whole_examples: For each word, the number of fully tagged photos that have it.
            verdicts: For each word, the number of yeses and noes.
        """
        halved_at = 1 + CONSTANTS.verdicts_per_example * whole_examples
        return replace(self, raw_shares=verdicts / (verdicts + halved_at))

    def kept(self, words: Flags) -> Self:
        """Keep only these words. Any past the end of the curves are new."""
        new = np.full(len(words) - len(self.shifts), self.new_word_shift)
        shifts = np.append(self.shifts, new)
        tilts = resized(self.tilts, len(words))
        raw_shares = resized(self.raw_shares, len(words))
        return replace(self, shifts=shifts[words], tilts=tilts[words], raw_shares=raw_shares[words])
