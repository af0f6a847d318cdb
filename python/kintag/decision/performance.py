"""Precision and recall on held-out photos, as an estimate for new ones."""

import warnings
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from kintag.arrays import Doubles
from kintag.decision.constants import CONSTANTS
from kintag.decision.evidence import Candidates
from kintag.decision.thresholds import objective_at
from kintag.errors import KintagWarning
from kintag.sparse import SparseRows

_CURVE_POINTS = 500


def lead_over_commonest(held_out: Candidates, labels: SparseRows) -> float:
    """Return `(f1 - baseline) / (1 - baseline)`, where both are micro F1.

    The baseline gives every photo the n commonest words, for the best n.
    """
    counts = np.sort(labels.column_counts())[::-1]
    n_true = max(1, len(labels.indices))
    n_given = len(labels) * np.arange(1, len(counts) + 1)
    baseline = (2 * np.cumsum(counts) / (n_true + n_given)).max()
    if baseline >= 1:
        return 0.0
    kept = held_out.strength.where(held_out.strength.data > held_out.threshold)
    micro_f1 = 2 * kept.found_in(labels).sum() / (n_true + len(kept.indices))
    return float((micro_f1 - baseline) / (1 - baseline))


def _expected_figures(cuts: Doubles, chances: Doubles) -> Doubles:
    """For each cut, return the precision and recall that these chances predict, or else NaN."""
    falling = np.sort(chances)[::-1]
    given = np.searchsorted(-falling, -cuts, side="right")
    right = np.append(0, np.cumsum(falling))
    with np.errstate(invalid="ignore"):
        return np.column_stack([right[given] / given, right[given] / right[-1]])


class OperatingPoint(NamedTuple):
    """Keeping the words whose chance is at least `least_chance` gives these micro figures."""

    least_chance: float
    precision: float
    recall: float


@dataclass(frozen=True, eq=False)
class Performance:
    """How a scorer did on training photos that it was not shown.

    Attributes:
        precision: Over all pairs of photo and word, at the scorer's threshold.
        recall: Over the same pairs, at the same threshold.
        score: The objective at that threshold.
        curve: Of shape (points, 3): an `OperatingPoint` in each row, by falling chance.
        lead: `lead_over_commonest`, on the words that the pixels give.
    """

    precision: float
    recall: float
    score: float
    curve: Doubles
    lead: float | None = None

    @classmethod
    def measure(cls, held_out: Candidates, labels: SparseRows, objective: str) -> Self:
        """Judge the candidates of held-out photos against their true words."""
        strength = held_out.strength
        threshold = held_out.threshold
        right = strength.found_in(labels)
        kept = strength.data > threshold
        true = max(1, len(labels.indices))

        order = np.argsort(-held_out.chance)  # The curve has no point within a tie.
        falling = -held_out.chance[order]
        hits = np.cumsum(right[order])
        places = np.flatnonzero(right[order])
        places = places[:: max(1, len(places) // _CURVE_POINTS)]
        last = np.unique(np.searchsorted(falling, falling[places], side="right")) - 1
        return cls(
            precision=float(right[kept].sum() / max(1, kept.sum())),
            recall=float(right[kept].sum() / true),
            score=float(objective_at(strength, labels, objective, [threshold], threads=1)[0]),
            curve=np.column_stack([-falling[last], hits[last] / (last + 1), hits[last] / true]),
        )

    def with_other_photos(self, held_out: Doubles, others: Doubles, share: float) -> Self:
        """Lower the curve where other photos' chances predict less than the held-out photos' do.

        The precision at a cut is a mean over all guesses above it. So it falls on photos that have
        fewer sure guesses, even if every chance is true.

        Args:
            held_out: The chances on which the curve was measured.
            others: The chances on a sample of the other photos.
            share: The share of the collection that the other photos make up.
        """
        cuts = self.curve[:, 0]
        loss = _expected_figures(cuts, held_out) - _expected_figures(cuts, others)
        figures = np.maximum(self.curve[:, 1:] - share * np.fmax(loss, 0), 0)
        return replace(self, curve=np.column_stack([cuts, figures]))

    def at_precision(self, precision: float) -> OperatingPoint:
        """Return the cut with the most recall among those that were at least this precise.

        If none was, only words whose own chance is that high are kept, and no recall is promised.
        """
        _, precisions, _ = self.curve.T
        precise = self.curve[precisions >= precision]
        if not len(precise):
            return OperatingPoint(float(precision), float(precision), 0.0)
        return OperatingPoint(*map(float, precise[-1]))

    def warn_if_unattainable(self, precision: float) -> None:
        """Warn if held-out photos did not reach this precision, and say what they did reach."""
        _, precisions, recalls = self.curve.T
        cuts = np.column_stack([precisions, recalls])[recalls >= CONSTANTS.least_recall]
        best, recall = max(cuts.tolist(), default=(0.0, 0.0))
        if best < precision:
            warnings.warn(
                f"a precision of {precision:g} is out of this model's reach, so it gives few words "
                f"or none; on held-out photos it reached {best * 100 // 1 / 100:g}, "
                f"at a recall of {recall:.2f}",
                KintagWarning,
                stacklevel=5,
            )
