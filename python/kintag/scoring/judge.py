"""Judging the strengths of held-out photos as the caller will cut them."""

import math
from dataclasses import dataclass

from kintag.scoring.favour import HeldOutFavour, Powers
from kintag.scoring.settings import NeighbourSettings
from kintag.scoring.thresholds import best_threshold, merit, objective_at, strongest
from kintag.scoring.transfer import KRIGING
from kintag.sparse import SparseRows

# A kriged t-value is roughly a chance, so it has a usual threshold. Tuning takes over from that
# by degrees, and wholly once held-out photos have been offered this many of their own words.
_USUAL_THRESHOLD = 0.3
_ENOUGH_RIGHT = 50


@dataclass(frozen=True, eq=False)
class Trial:
    """One way of scoring the held-out photos, and how well it did. Higher `merit` is better."""

    strength: SparseRows
    threshold: float
    merit: float


class Judge:
    """Tries out the t-values of held-out photos against their true words.

    Attributes:
        n_right: How many of those words have a t-value at all.
        trust: From 0 to 1, how far that is enough to tune on.
    """

    def __init__(
        self,
        t_values: SparseRows,
        truth: SparseRows,
        labels: SparseRows,
        settings: NeighbourSettings,
    ) -> None:
        self.t_values, self._truth, self._settings = t_values, truth, settings
        self.favoured = HeldOutFavour(t_values, truth, labels)
        self.n_right = int(t_values.found_in(truth).sum())
        self.trust = min(1.0, self.n_right / _ENOUGH_RIGHT)

    def trial(self, powers: Powers) -> Trial:
        """Favour words by these powers, and cut at the best threshold or at the top n."""
        settings = self._settings
        strength = self.favoured.strengths(powers)
        threshold = self._threshold(strength.where(strength.data > 0))
        if settings.top is None:
            kept = strength.where(strength.data > threshold)
        else:
            kept = strongest(self.favoured.favour(powers).ranked(strength, threshold), settings.top)
        score = objective_at(kept, self._truth, settings.objective, [-math.inf], threads=1)[0]
        return Trial(strength, threshold, merit(score, settings.objective))

    def _threshold(self, positive: SparseRows) -> float:
        settings = self._settings
        if settings.threshold != "auto":
            return float(settings.threshold)
        best = best_threshold(positive, self._truth, settings.objective).threshold
        if settings.transfer == KRIGING:
            return self.trust * best + (1 - self.trust) * _USUAL_THRESHOLD
        # If nothing was learned, the words of the nearest photo are still the best guess.
        return best if self.n_right else float(positive.data.min(initial=1.0)) / 2
