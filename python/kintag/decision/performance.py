"""Precision and recall on held-out photos, which new ones may expect."""

import warnings
from dataclasses import dataclass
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
    """The share of the way to a micro F1 of 1, from that of always giving the commonest words."""
    counts, true = np.sort(labels.column_counts())[::-1], max(1, len(labels.indices))
    blind = (2 * np.cumsum(counts) / (true + len(labels) * np.arange(1, len(counts) + 1))).max()
    kept = held_out.strength.where(held_out.strength.data > held_out.threshold)
    micro_f1 = 2 * kept.found_in(labels).sum() / (true + len(kept.indices))
    return float((micro_f1 - blind) / (1 - blind)) if blind < 1 else 0.0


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
        recall: Likewise.
        score: The objective at that threshold.
        curve: Of shape (points, 3): a point in each row, by falling chance.
        lead: `lead_over_commonest`, on the words that time and place do not tell.
    """

    precision: float
    recall: float
    score: float
    curve: Doubles
    lead: float | None = None

    @classmethod
    def measure(cls, held_out: Candidates, labels: SparseRows, objective: str) -> Self:
        """Judge the candidates of held-out photos against their true words."""
        strength, threshold = held_out.strength, held_out.threshold
        right, kept = strength.found_in(labels), strength.data > threshold
        true = max(1, len(labels.indices))

        order = np.argsort(-held_out.chance, kind="stable")
        falling, hits = -held_out.chance[order], np.cumsum(right[order])
        places = np.flatnonzero(right[order])
        places = places[:: max(1, len(places) // _CURVE_POINTS)]
        last = np.unique(np.searchsorted(falling, falling[places], side="right")) - 1
        return cls(
            precision=float(right[kept].sum() / max(1, kept.sum())),
            recall=float(right[kept].sum() / true),
            score=float(objective_at(strength, labels, objective, [threshold], threads=1)[0]),
            curve=np.column_stack([-falling[last], hits[last] / (last + 1), hits[last] / true]),
        )

    def at_precision(self, precision: float) -> OperatingPoint:
        """The cut with the most recall among those that were at least this precise.

        If none was, only words whose own chance is that high are kept, and no recall is promised.
        """
        precise = self.curve[self.curve[:, 1] >= precision]
        if not len(precise):
            return OperatingPoint(float(precision), float(precision), 0.0)
        return OperatingPoint(*map(float, precise[-1]))

    def warn_if_unattainable(self, precision: float) -> None:
        """Say so if held-out photos did not reach this precision, and what they did reach."""
        cuts = self.curve[self.curve[:, 2] >= CONSTANTS.least_recall, 1:].tolist()
        best, recall = max(cuts, default=(0.0, 0.0))
        if best < precision:
            warnings.warn(
                f"a precision of {precision:g} is out of this model's reach, so it gives few words "
                f"or none; on held-out photos it reached {best * 100 // 1 / 100:g}, "
                f"at a recall of {recall:.2f}",
                KintagWarning,
                stacklevel=5,
            )
