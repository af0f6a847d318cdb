"""Words as vectors of SigLIP's text tower."""

from collections.abc import Sequence

import numpy as np

from kintag.arrays import Floats, Progress, unit_rows
from kintag.features.encoders import PRESETS, Encoder
from kintag.features.encoders.text import encode_texts

# The sentences that a word is put in, and the factor that gives margins one meaning for both.
# SigLIP 2 gains from the bare word, which the first SigLIP does not.
_FIRST_SIGLIP = ["a photo of {}."], 50.0
_LATER_SIGLIP = ["a photo of {}.", "{}"], 66.0


class TextReader:
    """It reads no sentence twice, even without the feature cache."""

    def __init__(self, siglip: Encoder, progress: Progress) -> None:
        is_first = siglip.checkpoint.repository == PRESETS["siglip"][0]
        self._sentences, self._factor = _FIRST_SIGLIP if is_first else _LATER_SIGLIP
        self._siglip, self._progress = siglip, progress
        self._read: dict[str, Floats] = {}

    def for_photos(self, words: Sequence[str]) -> Floats:
        """A row for each word, whose product with a photo's unit vector is in units of margin."""
        texts = [sentence.format(word) for sentence in self._sentences for word in words]
        by_sentence = np.split(self._vectors(texts), len(self._sentences))
        return unit_rows(np.sum(by_sentence, axis=0)) * np.float32(self._factor)

    def alone(self, words: Sequence[str]) -> Floats:
        """A unit row for each word, from the barest sentence, to compare with other words'."""
        return self._vectors([self._sentences[-1].format(word) for word in words])

    def _vectors(self, texts: list[str]) -> Floats:
        if unread := [text for text in dict.fromkeys(texts) if text not in self._read]:
            vectors = unit_rows(encode_texts(self._siglip, unread, self._progress))
            self._read.update(zip(unread, vectors, strict=True))
        return np.array([self._read[text] for text in texts])
