"""A linear discriminant for each word.

log-odds = trust * (the text's log-odds) + region weight * (what regions add to those)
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
    """Each array has a value for each word, but `weights` has a row for each that `has_weights`.

    Attributes:
        exists: Whether the word has a discriminant. If not, only neighbours can give it.
        trust: How far its text is believed, from 0 to 1.
        region_weights: How much the text's gain from regions counts.
        has_weights: Whether it has learned from the photos' inputs, and not only a level.
    """

    exists: Flags
    trust: Floats
    region_weights: Floats
    bias: Floats
    has_weights: Flags
    weights: Floats

    @classmethod
    def none(cls, words: int, columns: int) -> Self:
        """For this many words, of which none has a discriminant."""
        flags, values = np.zeros(words, bool), np.zeros(words, np.float32)
        return cls(flags, values, values, values, flags, np.empty((0, columns), np.float32))

    def __len__(self) -> int:
        return len(self.exists)

    def extended(self, words: int, texts: WordTexts | None) -> Self:
        """For this many words. Of the new ones only subjects have one, which is their text."""
        is_new = np.arange(words) >= len(self)
        starts = np.zeros(words, np.float32)
        region_weights = resized(self.region_weights, words)
        if texts:
            starts[is_new & ~texts.is_proper_noun] = 1
            region_weights += starts * texts.region_weights
        return type(self)(
            exists=resized(self.exists, words) | (starts > 0),
            trust=resized(self.trust, words) + starts,
            region_weights=region_weights,
            bias=resized(self.bias, words),
            has_weights=resized(self.has_weights, words),
            weights=self.weights,
        )

    def take(self, words: Integers) -> Self:
        """The given words, in the given order."""
        rows = np.cumsum(self.has_weights) - 1
        return type(self)(
            exists=self.exists[words],
            trust=self.trust[words],
            region_weights=self.region_weights[words],
            bias=self.bias[words],
            has_weights=self.has_weights[words],
            weights=self.weights[rows[words[self.has_weights[words]]]],
        )

    def replaced(self, words: Integers, others: "Discriminants") -> Self:
        """With `others` in place of the discriminants of these words."""
        both = (np.concatenate([vars(self)[name], vars(others)[name]]) for name in vars(self))
        sources = np.arange(len(self))
        sources[words] = len(self) + np.arange(len(words))
        return type(self)(*both).take(sources)

    def log_odds(self, inputs: Floats, by_text: TextOdds | None, threads: int) -> Floats:
        """Photos by words, from rows of `linear_inputs` and what the words' texts say of them."""
        log_odds = np.tile(self.bias, (len(inputs), 1))
        if by_text is not None:
            log_odds += self.trust * by_text.whole
            if by_text.gains is not None:
                log_odds += self.region_weights * by_text.gains
        if len(self.weights) == len(self):
            log_odds += core.products(inputs, self.weights, threads)
        elif len(self.weights):
            # Gathering columns is far quicker than scattering them.
            rows = np.cumsum(self.has_weights) - 1
            learned = core.products(inputs, self.weights, threads).take(rows, axis=1)
            learned *= self.has_weights.astype(np.float32)
            log_odds += learned
        return log_odds
