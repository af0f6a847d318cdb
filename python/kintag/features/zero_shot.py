"""Judging words from SigLIP's reading of their text.

Some photos are near every text, so a word is judged by its margin: how much nearer the photo is
to it than to texts that say next to nothing. That needs no other photo and no other word.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kintag._core import scoring as core
from kintag.arrays import Doubles, Floats, Progress, no_progress, unit_rows
from kintag.errors import NotApplicableError
from kintag.features.encoders import PRESETS, Encoder
from kintag.features.encoders.text import encode_texts
from kintag.features.encoders.towers import text_tower

_VAGUE_WORDS = (
    *("something", "an object", "a place", "a landscape", "nature", "an animal", "a person"),
    *("a group", "a building", "a town", "a room", "a vehicle", "a plant", "food", "a sport"),
    *("an event", "a machine", "art", "a document", "a texture", "wildlife", "travel"),
    *("the outdoors", "a close-up"),
)

# The sentences that a word is put in, and the factor that gives margins one meaning for both.
# SigLIP 2 gains from the bare word, which the first SigLIP does not.
_FIRST_SIGLIP = ("a photo of {}.",), 50.0
_LATER_SIGLIP = ("a photo of {}.", "{}"), 66.0

# Logistic regression on the margin, and the cut with the best mean of word and micro F1, both on
# Corel5k's training photos. benches/encoders.py tries them on other photos.
_SLOPE, _INTERCEPT = 1.16, -5.6
LEAST_CHANCE = 0.16
"""A word is given if its chance is at least this."""


def reads_text(feature: object) -> bool:
    """Whether a feature is an encoder with a text tower."""
    if not isinstance(feature, Encoder):
        return False
    if feature.checkpoint.is_preset:
        return feature.checkpoint.repository != PRESETS["dinov2"][0]
    return text_tower(feature.checkpoint.folder()) is not None


def find_siglip(features: Iterable[object]) -> int:
    """The position of SigLIP among a model's features."""
    for position, feature in enumerate(features):
        if reads_text(feature):
            return position
    raise NotApplicableError(
        "words without examples need a model trained with --features siglip, siglip2 or best"
    )


@dataclass(frozen=True, eq=False)
class Reading:
    """Some subjects as SigLIP reads them. It holds no network.

    Attributes:
        subjects: Words or phrases.
        directions: Of shape (subjects, columns); a photo's unit vector along each is its margin.
        vague: The mean of the texts that say next to nothing, which `directions` start from.
    """

    subjects: tuple[str, ...]
    directions: Floats
    vague: Floats

    @classmethod
    def of(cls, subjects: Sequence[str], siglip: Encoder, progress: Progress = no_progress) -> Self:
        """Run the text tower."""
        vague = _vectors(_VAGUE_WORDS, siglip, progress).mean(axis=0)
        empty = cls((), np.empty((0, len(vague)), np.float32), vague)
        return empty.revised(subjects, siglip, progress)

    def revised(
        self, subjects: Sequence[str], siglip: Encoder, progress: Progress = no_progress
    ) -> Self:
        """Of other subjects. Only new ones need the text tower."""
        known = dict(zip(self.subjects, self.directions, strict=True))
        if new := [subject for subject in dict.fromkeys(subjects) if subject not in known]:
            known.update(zip(new, _vectors(new, siglip, progress) - self.vague, strict=True))
        directions = np.array([known[subject] for subject in subjects], np.float32)
        return replace(self, subjects=tuple(subjects), directions=directions)

    def margins(self, vectors: Floats, threads: int) -> Floats:
        """From SigLIP's vectors, (photos, columns), to (photos, subjects)."""
        return core.products(unit_rows(vectors), self.directions, threads)


@dataclass(frozen=True, eq=False)
class ZeroShot:
    """Words that a model lacks, ready to be judged in any photo, each on its own."""

    reading: Reading

    @classmethod
    def of(cls, words: Sequence[str], siglip: Encoder) -> Self:
        """Read words or phrases. Of a hierarchical keyword, the last part is read."""
        return cls(Reading.of([word.rpartition("|")[2] for word in words], siglip))

    def chances(self, vectors: Floats) -> Doubles:
        """From SigLIP's vectors, (photos, columns), to each word's chance, (photos, words)."""
        margins = self.reading.margins(vectors, threads=1).astype(np.float64)
        chances: Doubles = 1 / (1 + np.exp(-(_SLOPE * margins + _INTERCEPT)))
        return chances


def _vectors(subjects: Sequence[str], siglip: Encoder, progress: Progress) -> Floats:
    is_first = siglip.checkpoint.repository == PRESETS["siglip"][0]
    sentences, factor = _FIRST_SIGLIP if is_first else _LATER_SIGLIP
    texts = [sentence.format(subject) for sentence in sentences for subject in subjects]
    each = np.split(unit_rows(encode_texts(siglip, texts, progress)), len(sentences))
    return unit_rows(np.sum(each, axis=0)) * np.float32(factor)
