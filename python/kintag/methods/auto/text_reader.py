"""Encodes words with SigLIP's text tower."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kintag.arrays import Floats, Progress, unit_rows
from kintag.features.encoders import PRESETS, Encoder
from kintag.features.encoders.text import encode_texts


class _Prompting(NamedTuple):
    """The templates that a word is put in, and the scale that makes margins comparable."""

    templates: tuple[str, ...]
    scale: float


_FIRST_SIGLIP = _Prompting(("a photo of {}.",), 50.0)
# SigLIP 2 gains from the bare word, which the first SigLIP does not.
_LATER_SIGLIP = _Prompting(("a photo of {}.", "{}"), 66.0)


class TextReader:
    """Encodes words, and remembers each prompt's vector even without the feature cache."""

    def __init__(self, siglip: Encoder, progress: Progress) -> None:
        self._prompting = _LATER_SIGLIP
        if siglip.checkpoint.repository == PRESETS["siglip"][0]:
            self._prompting = _FIRST_SIGLIP
        self._siglip = siglip
        self._progress = progress
        self._encoded: dict[str, Floats] = {}

    def for_photos(self, words: Sequence[str]) -> Floats:
        """Return a row for each word, whose product with a photo's unit vector is in margins."""
        templates, scale = self._prompting
        prompts = [template.format(word) for template in templates for word in words]
        by_template = np.split(self._vectors(prompts), len(templates))
        return unit_rows(np.sum(by_template, axis=0)) * np.float32(scale)

    def alone(self, words: Sequence[str]) -> Floats:
        """Return a unit row for each word, from the shortest template, to compare among words."""
        template = self._prompting.templates[-1]
        return self._vectors([template.format(word) for word in words])

    def _vectors(self, prompts: list[str]) -> Floats:
        missing = [prompt for prompt in dict.fromkeys(prompts) if prompt not in self._encoded]
        if missing:
            vectors = unit_rows(encode_texts(self._siglip, missing, self._progress))
            self._encoded.update(zip(missing, vectors, strict=True))
        return np.array([self._encoded[prompt] for prompt in prompts])
