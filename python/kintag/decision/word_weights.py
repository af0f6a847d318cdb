"""Reweighting the words that would otherwise seldom be given.

A word's scores are low if it has few examples, or if its examples look unlike each other.
Macro-averaged metrics count it as much as any other, so its scores are scaled up:

    strength = score * (count / typical count) ** -rarity * (relative mean score) ** -difficulty
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from kintag.arrays import Doubles, Flags, Integers
from kintag.decision.constants import CONSTANTS
from kintag.sparse import SparseRows


class Exponents(NamedTuple):
    """How much a word's relative count and mean score matter. At zero, strengths are scores.

    Attributes:
        rarity: A score is divided by this power of the count.
        difficulty: A score is divided by this power of the mean score.
        filling: The power of the count that orders words below the threshold.
    """

    rarity: float = 0.0
    difficulty: float = 0.0
    filling: float = 0.0


class MeanScores(NamedTuple):
    """What words scored on the held-out photos that have them, relative to all words.

    Attributes:
        by_word: Each word's mean.
        by_entry: For each held-out score, its word's mean with that score left out.
    """

    by_word: Doubles
    by_entry: Doubles


@dataclass(frozen=True, eq=False)
class WordWeights:
    """Each word's factor from score to strength. A typical word's is 1.

    Attributes:
        counts: The photos that carry each word.
        typical_count: Their geometric mean over all labels, which grows as the collection does.
        mean_scores: What each word scored on held-out photos that have it, relative to the mean
            of all words.
    """

    exponents: Exponents
    counts: Integers
    typical_count: float
    mean_scores: Doubles

    @classmethod
    def of(cls, exponents: Exponents, counts: Integers, mean_scores: Doubles) -> Self:
        """Return the weights of words with these counts."""
        typical = np.exp((counts * np.log(np.maximum(counts, 1))).sum() / max(1, counts.sum()))
        return cls(exponents, np.maximum(counts, 1), float(typical), mean_scores)

    def recounted(self, counts: Integers, kept: Flags) -> Self:
        """Update the counts, and keep only the `kept` words. Any past the end are new."""
        new = np.full(len(counts) - len(self.counts), CONSTANTS.prior_mean_score)
        return self.of(self.exponents, counts[kept], np.append(self.mean_scores, new)[kept])

    def typical_from(self, first: int) -> Self:
        """Treat the words from this number on as typical, so that they are not scaled up."""
        counts = self.counts.copy()
        counts[first:] = round(self.typical_count)
        scores = self.mean_scores.copy()
        scores[first:] = 1
        return replace(self, counts=counts, mean_scores=scores)

    @property
    def factors(self) -> Doubles:
        """For each word, the factor from score to strength."""
        return self._factors(self.counts, self.mean_scores)

    @property
    def fillings(self) -> Doubles:
        """For each word, the power that reorders it below the threshold; none if it is unused.

        Such a word only serves to fill a list of fixed length. It is probably wrong, and a wrong
        guess costs a common word far less of its precision than a rare one.
        """
        if not self.exponents.filling:
            return np.empty(0)
        return np.asarray((self.counts / self.typical_count) ** -self.exponents.filling)

    def held_out_strengths(self, scores: SparseRows, mean_scores: Doubles) -> SparseRows:
        """Scale scores. `mean_scores`, with a value for each entry, replace their words' own."""
        if not any(self.exponents):
            return scores
        return scores.with_data(
            scores.data * self._factors(self.counts[scores.indices], mean_scores)
        )

    def ranked(self, strength: SparseRows, threshold: float) -> SparseRows:
        """Apply the `fillings` to the held-out strengths that are below the threshold."""
        if not self.exponents.filling:
            return strength
        values = strength.data.copy()
        short = (values > 0) & (values < threshold)
        powers = self.fillings[strength.indices[short]]
        values[short] = threshold * (values[short] / threshold) ** powers
        return strength.with_data(values)

    def _factors(self, counts: Integers, mean_scores: Doubles) -> Doubles:
        rarity = (counts / self.typical_count) ** -self.exponents.rarity
        return np.asarray(rarity * mean_scores**-self.exponents.difficulty)


def mean_scores(scores: SparseRows, truth: SparseRows, counts: Integers) -> MeanScores:
    """Measure the mean scores on held-out photos. `counts` is each word's number of examples."""
    words = scores.indices
    right = scores.found_in(truth)
    found = np.where(right, np.maximum(scores.data, 0), 0)
    if found.any():
        found *= len(truth.indices) / found.sum()
    totals = np.bincount(words, found, len(counts)) + CONSTANTS.prior_mean_score
    # A word's only photo can get no vote for it, which says nothing of the word.
    seen = np.where(counts > 1, truth.column_counts(), 0) + 1
    left_out = (totals[words] - found) / np.maximum(seen[words] - right, 1)
    return MeanScores(by_word=totals / seen, by_entry=left_out)
