"""Favouring the words that would otherwise seldom be given.

A word's t-values are low if it has few examples, or if its examples look unlike each other.
Means over words count it as much as any other, so its t-values are scaled up into strengths.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from kintag.arrays import Doubles, Integers, State
from kintag.sparse import SparseRows

# The ease of a word that has not been seen held out. It counts as much as one held-out photo.
_UNSEEN_EASE = 0.4


class Powers(NamedTuple):
    """How much a word's relative count and ease matter. At zero, strengths are t-values.

    Attributes:
        rarity: A t-value is divided by this power of the count,
        difficulty: and by this power of the ease.
        filling: The power of the count that orders words below the threshold.
    """

    rarity: float = 0.0
    difficulty: float = 0.0
    filling: float = 0.0


@dataclass(frozen=True, eq=False)
class Favour:
    """Each word's factor from t-value to strength. A typical word's is 1.

    Attributes:
        powers: How much counts and ease matter.
        counts: The photos that carry each word.
        typical_count: Their geometric mean over all labels, which grows as the collection does.
        ease: The mean t-value that each word got on held-out photos that have it, relative to
            the mean of all words.
    """

    powers: Powers
    counts: Integers
    typical_count: float
    ease: Doubles

    @classmethod
    def of(cls, powers: Powers, labels: SparseRows, ease: Doubles) -> Self:
        """Count the words in `labels`. Those past the end of `ease` are new."""
        counts = labels.column_counts()
        typical = np.exp((counts * np.log(np.maximum(counts, 1))).sum() / max(1, counts.sum()))
        ease = np.append(ease, np.full(len(counts) - len(ease), _UNSEEN_EASE))
        return cls(powers, counts, float(typical), ease)

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The inverse of `to_state`."""
        return cls(
            Powers(**state["powers"]), state["counts"], state["typical_count"], state["ease"]
        )

    def to_state(self) -> State:
        """What a model file stores."""
        return vars(self) | {"powers": self.powers._asdict()}

    def strengths(self, t_values: SparseRows, ease: Doubles | None = None) -> SparseRows:
        """Scale t-values. `ease`, with a value for each entry, stands in for their words' own."""
        counts = self.counts[t_values.indices] / self.typical_count
        ease = self.ease[t_values.indices] if ease is None else ease
        factors = counts**-self.powers.rarity * ease**-self.powers.difficulty
        return t_values.with_data(t_values.data * factors)

    def ranked(self, strength: SparseRows, threshold: float) -> SparseRows:
        """Reorder the words that miss the threshold, for filling a list of fixed length.

        Such a word is probably wrong, and a wrong guess costs a common word far less of its
        precision than a rare one. What is kept, and each word's order of photos, do not change.
        """
        if not self.powers.filling:
            return strength
        values = strength.data.copy()
        short = (values > 0) & (values < threshold)
        counts = self.counts[strength.indices[short]] / self.typical_count
        values[short] = threshold * (values[short] / threshold) ** (counts**-self.powers.filling)
        return strength.with_data(values)


class HeldOutFavour:
    """Strengths of held-out photos, each under an ease that its own words had no part in."""

    def __init__(self, t_values: SparseRows, truth: SparseRows, labels: SparseRows) -> None:
        words, right = t_values.indices, t_values.found_in(truth)
        found = np.where(right, np.maximum(t_values.data, 0), 0)
        if found.any():
            found *= len(truth.indices) / found.sum()
        totals = np.bincount(words, found, labels.n_columns) + _UNSEEN_EASE
        # A word's only photo can get no vote for it, which says nothing of the word.
        seen = np.where(labels.column_counts() > 1, truth.column_counts(), 0) + 1
        self._t_values = t_values
        self._favour = Favour.of(Powers(), labels, totals / seen)
        self._ease = (totals[words] - found) / (seen[words] - right)

    def favour(self, powers: Powers) -> Favour:
        """What new photos are to be scored with."""
        return replace(self._favour, powers=powers)

    def strengths(self, powers: Powers) -> SparseRows:
        """The held-out photos' strengths."""
        return self.favour(powers).strengths(self._t_values, self._ease)
