"""The photos that discriminants are fitted to, with everything that the fit needs of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from kintag.arrays import Flags, Floats, Integers
from kintag.data.judgements import Judgements
from kintag.decision.logistic import sigmoid
from kintag.features.region_store import RegionStore
from kintag.methods.auto import text_odds
from kintag.methods.auto.discriminants import Discriminants
from kintag.methods.auto.inputs import Standardiser
from kintag.methods.auto.pairs import WordJudgements
from kintag.methods.auto.text_odds import TextOdds
from kintag.methods.auto.texts import WordTexts
from kintag.search import Part
from kintag.sparse import SparseRows

_PAIRS_AT_ONCE = 1 << 21


class _KeptOdds(NamedTuple):
    words: Integers
    odds: TextOdds


@dataclass(frozen=True, eq=False)
class LearningSet:
    """Photos to learn from, and what is known of the words.

    Attributes:
        inputs: For each photo, its row of `linear_inputs`.
        parts: The spaces that lie side by side in those rows.
        rivals: For each photo, the result of `whole_rivals`, or zero without texts.
        regions: The photos' regions, with their rivals computed.
        judgements: The photos' keywords and verdicts.
        is_sampled: For each photo, whether it belongs to a uniform sample of the collection.
        represents: The number of the collection's photos that each sampled photo stands for.
        texts: The words' text vectors, or None without SigLIP.
        listed: For each word, whether it is on the user's list and so needs no example.
        in_use: For each word, whether its absence from a whole photo is a no.
        kept_odds: What `with_text_odds` has computed.
    """

    inputs: Floats
    parts: Sequence[Part]
    rivals: Floats
    regions: RegionStore
    judgements: Judgements
    is_sampled: Flags
    represents: float
    texts: WordTexts | None
    listed: Flags
    in_use: Flags
    kept_odds: _KeptOdds | None = None

    def __len__(self) -> int:
        return len(self.inputs)

    def take(self, rows: Integers) -> Self:
        """Return a set of only these photos."""
        kept = self.kept_odds
        if kept:
            kept = _KeptOdds(kept.words, kept.odds.of_photos(rows))
        return replace(
            self,
            kept_odds=kept,
            inputs=self.inputs[rows],
            rivals=self.rivals[rows],
            regions=self.regions.take(rows),
            judgements=self.judgements.take(rows),
            is_sampled=self.is_sampled[rows],
        )

    def with_text_odds(self, words: Integers, threads: int) -> Self:
        """Compute these words' `text_odds` once, for this set and all that are taken from it."""
        odds = self.text_odds(words, threads)
        if odds is None:
            return self
        return replace(self, kept_odds=_KeptOdds(words, odds))

    def blocks(self, words: Integers) -> Iterator[Integers]:
        """Split words into blocks for which a dense matrix of words by photos stays small."""
        step = max(1, _PAIRS_AT_ONCE // max(1, len(self)))
        for start in range(0, len(words), step):
            yield words[start : start + step]

    def text_odds(self, words: Integers, threads: int) -> TextOdds | None:
        """Return these words' zero-shot log-odds on the photos, or None without texts."""
        if self.texts is None:
            return None
        if self.kept_odds and np.array_equal(self.kept_odds.words, words):
            return self.kept_odds.odds
        return text_odds.given_rivals(
            self.texts, words, self.inputs, self.rivals, self.regions, threads
        )

    def text_chances(self, words: Integers, threads: int) -> Floats:
        """Return the zero-shot chances, as words by photos. The set must have texts."""
        by_text = self.text_odds(words, threads)
        assert by_text
        assert self.texts
        return sigmoid(by_text.mixed(self.texts.region_weights[words]).T)

    def log_odds(self, discriminants: Discriminants, words: Integers, threads: int) -> Floats:
        """Return log-odds as photos by words. `discriminants` holds just these `words`."""
        return discriminants.log_odds(self.inputs, self.text_odds(words, threads), threads)

    def judgements_of(self, words: Integers) -> WordJudgements:
        """Return these words' judgements, with each array as words by photos."""
        right = words_by_photos(self.judgements.right, words)
        confirmed = words_by_photos(self.judgements.confirmed, words)
        return WordJudgements(
            on_whole=right & ~confirmed,
            absent=self.judgements.is_whole & ~right & self.in_use[words, np.newaxis],
            confirmed=confirmed,
            rejected=words_by_photos(self.judgements.wrong, words),
        )

    @cached_property
    def standardiser(self) -> Standardiser:
        """The standardiser of the sampled photos or, if there are none, of all photos."""
        sample = self.inputs
        if self.is_sampled.any() and not self.is_sampled.all():
            sample = sample[self.is_sampled]
        return Standardiser.fit(sample, self.parts)


def words_by_photos(labels: SparseRows, words: Integers) -> Flags:
    """Return these words' columns of the labels as a dense matrix of words by photos."""
    row_of_word = np.full(labels.n_columns, -1)
    row_of_word[words] = np.arange(len(words))
    rows = row_of_word[labels.indices]
    is_wanted = rows >= 0
    flags = np.zeros((len(words), len(labels)), bool)
    flags[rows[is_wanted], labels.entry_rows()[is_wanted]] = True
    return flags
