"""Each word's own calibration, as a correction to the common one."""

from dataclasses import dataclass, replace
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
    """A word's log-odds are `shift + (1 + tilt) x`, where x is those of the common curve.

    Attributes:
        new_word_shift: That of a word which the model gains later.
    """

    shifts: Doubles
    tilts: Doubles
    new_word_shift: float = 0.0

    @classmethod
    def untuned(cls, trust: Floats, judged_pairs: Integers) -> Self:
        """Where nothing was held out: texts are too modest, until examples set a word's level."""
        remaining = CONSTANTS.shift_halved_by / (CONSTANTS.shift_halved_by + judged_pairs)
        shifts = CONSTANTS.untuned_shift * trust * remaining
        return cls(shifts, np.zeros(len(shifts)), CONSTANTS.untuned_shift)

    @classmethod
    def fit(cls, chances: SparseRows, truth: SparseRows) -> Self:
        """A logistic regression for each word, with a prior at no change."""
        fitted = chances.where(chances.data >= CONSTANTS.least_fitted_chance)
        is_right, log_odds = fitted.found_in(truth), logit(fitted.data)
        by_word = np.argsort(fitted.indices, kind="stable")
        deviations = 0, CONSTANTS.shift_deviation, CONSTANTS.tilt_deviation

        shifts, tilts = np.zeros((2, chances.n_columns))
        for word, entries in enumerate(np.split(by_word, np.cumsum(fitted.column_counts())[:-1])):
            if len(entries):
                common = log_odds[entries]
                curve = fit_logistic(
                    [is_right[entries]], own=[common], offsets=common, deviations=deviations
                )
                shifts[word], tilts[word] = curve.bias[0], max(curve.own[0, 0], _LEAST_TILT)
        return cls(shifts, tilts)

    def kept(self, words: Flags) -> Self:
        """Only these words. Those past the end are new."""
        new = np.full(len(words) - len(self.shifts), self.new_word_shift)
        shifts, tilts = np.append(self.shifts, new), resized(self.tilts, len(words))
        return replace(self, shifts=shifts[words], tilts=tilts[words])
