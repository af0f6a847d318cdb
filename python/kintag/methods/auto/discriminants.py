"""The coefficients of each word's discriminant, which is a logistic regression.

log-odds = trust * (the text's log-odds)
           + region weight * (what regions add to the text's log-odds)
           + bias + weights . (the photo's inputs)
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kintag._core import scoring as core
from kintag.arrays import Flags, Floats, Integers, resized
from kintag.methods.auto.text_odds import TextOdds
from kintag.methods.auto.texts import WordTexts


@dataclass(frozen=True, eq=False)
class Discriminants:
    """The discriminants of some words. Each array but `weights` has a value for each word.

    Attributes:
        exists: Whether the word has a discriminant. If not, only neighbours can give it.
        trust: How far its text is believed, from 0 to 1.
        region_weights: How much the text's gain from regions counts.
        bias: The intercept.
        has_weights: Whether the word has learned weights, and not only a bias.
        weights: A row of coefficients for each word that `has_weights`, in the words' order.
    """

    exists: Flags
    trust: Floats
    region_weights: Floats
    bias: Floats
    has_weights: Flags
    weights: Floats

    @classmethod
    def none(cls, words: int, columns: int) -> Self:
        """Return the discriminants of this many words, of which none exists yet."""
        flags = np.zeros(words, bool)
        zeros = np.zeros(words, np.float32)
        return cls(
            exists=flags,
            trust=zeros,
            region_weights=zeros,
            bias=zeros,
            has_weights=flags,
            weights=np.empty((0, columns), np.float32),
        )

    def __len__(self) -> int:
        return len(self.exists)

    def extended(self, words: int, texts: WordTexts | None) -> Self:
        """Extend to this many words. A new subject starts from its text; others have nothing."""
        is_new = np.arange(words) >= len(self)
        new_trust = np.zeros(words, np.float32)
        region_weights = resized(self.region_weights, words)
        if texts:
            new_trust[is_new & ~texts.is_proper_noun] = 1
            region_weights += new_trust * texts.region_weights
        return type(self)(
            exists=resized(self.exists, words) | (new_trust > 0),
            trust=resized(self.trust, words) + new_trust,
            region_weights=region_weights,
            bias=resized(self.bias, words),
            has_weights=resized(self.has_weights, words),
            weights=self.weights,
        )

    def take(self, words: Integers) -> Self:
        """Return the discriminants of these words, in this order."""
        with_weights = words[self.has_weights[words]]
        return type(self)(
            exists=self.exists[words],
            trust=self.trust[words],
            region_weights=self.region_weights[words],
            bias=self.bias[words],
            has_weights=self.has_weights[words],
            weights=self.weights[self._weight_rows()[with_weights]],
        )

    def replaced(self, words: Integers, others: "Discriminants") -> Self:
        """Return a copy with `others` in place of the discriminants of these words."""
        joined = {
            name: np.concatenate([values, getattr(others, name)])
            for name, values in vars(self).items()
        }
        sources = np.arange(len(self))
        sources[words] = len(self) + np.arange(len(words))
        return type(self)(**joined).take(sources)

    def log_odds(self, inputs: Floats, by_text: TextOdds | None, threads: int) -> Floats:
        """Return log-odds as photos by words, from `linear_inputs` and the texts' log-odds."""
        if by_text is None:
            log_odds = np.tile(self.bias, (len(inputs), 1))
        else:
            log_odds = self.trust * by_text.whole
            log_odds += self.bias
            if by_text.gains is not None:
                log_odds += self.region_weights * by_text.gains
        if len(self.weights):
            learned = core.products(inputs, self.weights, threads)
            if not self.has_weights.all():
                learned = core.gather_columns(learned, self._weight_rows())
            log_odds += learned
        return log_odds

    def _weight_rows(self) -> Integers:
        """For each word, return its row of `weights`, or -1 if it has none."""
        return np.where(self.has_weights, np.cumsum(self.has_weights) - 1, -1)
