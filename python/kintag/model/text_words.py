"""Words from text beside a method that knows no texts, such as `patsi` on SigLIP's vectors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kintag.arrays import Progress, unit_rows
from kintag.decision.constants import CONSTANTS
from kintag.decision.context.rules import ContextWords
from kintag.decision.logistic import logit, sigmoid
from kintag.features.extraction import Extracted
from kintag.methods.auto import text_odds
from kintag.methods.auto.texts import WordTexts, find_siglip
from kintag.methods.scorer import Describer
from kintag.sparse import SparseRows, as_scores


@dataclass(frozen=True, eq=False)
class TextWords:
    """A model's last words. They get the chances that a list of just those words would give."""

    texts: WordTexts
    feature: int

    @classmethod
    def read(cls, subjects: list[str], describer: Describer, progress: Progress) -> Self:
        """Run the text tower of the describer's SigLIP."""
        feature = find_siglip(describer.features)
        texts = WordTexts.read(subjects, describer.features[feature], 0, progress)
        return cls(texts.untuned(competes=np.ones(len(subjects), bool)), feature)

    def __len__(self) -> int:
        return len(self.texts.directions)

    def given(
        self, describer: Describer, photos: Extracted, words: int, threads: int
    ) -> ContextWords:
        """Their chances, in a model of this many words. They bypass its calibration."""
        inputs = unit_rows(describer.columns(photos.rows, self.feature))
        by_text = text_odds.of_all_words(self.texts, inputs, photos.regions, threads)
        shift = CONSTANTS.untaught_shift
        own = as_scores(sigmoid(by_text.mixed(self.texts.region_weights) + shift))
        least_chance = float(sigmoid(logit(CONSTANTS.text_threshold) + shift))
        given = SparseRows(own.indptr, own.indices + np.int32(words - len(self)), own.data, words)
        return ContextWords(given, SparseRows.blank(*given.shape), least_chance)
