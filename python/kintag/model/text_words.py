"""Zero-shot words for a method that cannot use texts, such as `patsi` on SigLIP's vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kintag.arrays import Progress, unit_rows
from kintag.data.vocabulary import Vocabulary
from kintag.decision.constants import CONSTANTS
from kintag.decision.context.rules import ContextWords
from kintag.decision.logistic import logit, sigmoid
from kintag.features.extraction import Extracted
from kintag.methods.auto import text_odds
from kintag.methods.auto.text_reader import TextReader
from kintag.methods.auto.texts import KindsAndTexts, WordTexts, find_siglip, read_words
from kintag.methods.scorer import Describer
from kintag.sparse import SparseRows, as_scores


@dataclass(frozen=True, eq=False)
class TextWords:
    """The last words of a model's vocabulary, which are scored from their text alone.

    They get the chances that a model listing only these words would give.

    Attributes:
        texts: The words' text vectors.
        feature: The position of SigLIP among the model's features.
    """

    texts: WordTexts
    feature: int

    @classmethod
    def read(
        cls, words: Sequence[str], describer: Describer, progress: Progress, *, are_subjects: bool
    ) -> Self:
        """Encode the words with the text tower of the describer's SigLIP."""
        feature = find_siglip(describer.features)
        vocabulary = Vocabulary(tuple(words))
        reader = TextReader(describer.features[feature], progress)
        blank = KindsAndTexts(np.empty(0, np.int8), WordTexts.prepared(reader, start=0))
        numbers = range(len(words))
        _, texts = read_words(blank, vocabulary, numbers, reader, are_subjects=are_subjects)
        assert texts
        return cls(texts.among_rivals(np.ones(len(words), bool), vocabulary.tree), feature)

    def __len__(self) -> int:
        return len(self.texts.directions)

    def given(
        self, describer: Describer, photos: Extracted, words: int, threads: int
    ) -> ContextWords:
        """Return the words' chances, as the last columns of a matrix with `words` columns.

        They are returned as `ContextWords` because those bypass the model's calibration.
        """
        inputs = unit_rows(describer.columns(photos.rows, self.feature))
        own_words = np.arange(len(self))
        by_text = text_odds.in_one_pass(self.texts, own_words, inputs, photos.regions, threads)
        shift = CONSTANTS.untuned_shift
        chances = as_scores(sigmoid(by_text.mixed(self.texts.region_weights) + shift))
        chances = chances.where(~self.texts.is_proper_noun[chances.indices])
        least_chance = float(sigmoid(logit(CONSTANTS.text_threshold) + shift))
        first_column = np.int32(words - len(self))
        given = SparseRows(chances.indptr, chances.indices + first_column, chances.data, words)
        return ContextWords(given, SparseRows.blank(*given.shape), least_chance)
