"""A model's words as SigLIP's text tower reads them. `text_odds.py` compares them with photos."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kintag._core import scoring as core
from kintag.arrays import Doubles, Flags, Floats, Progress, resized, unit_rows
from kintag.decision.constants import CONSTANTS
from kintag.errors import NotApplicableError
from kintag.features.encoders import PRESETS, Encoder
from kintag.features.encoders.text import encode_texts
from kintag.features.encoders.towers import text_tower
from kintag.features.regions import Directions

_VAGUE_WORDS = (
    *("something", "an object", "a place", "a landscape", "nature", "an animal", "a person"),
    *("a group", "a building", "a town", "a room", "a vehicle", "a plant", "food", "a sport"),
    *("an event", "a machine", "art", "a document", "a texture", "wildlife", "travel"),
    *("the outdoors", "a close-up"),
)

# A word is of the kind whose examples its text lies nearest to.
_SUBJECTS = (
    *("dog", "bicycle", "flower", "sunset", "kitchen", "bread", "mountain", "child", "boat"),
    *("street", "football", "bird", "snow", "portrait", "church", "party", "furniture"),
    *("insect", "river", "black and white"),
)
_NAMES = (
    *("Maria", "John", "Sophie", "David", "Emma Taylor", "Peter Schmidt", "Yuki", "Ahmed"),
    *("Priya", "Carlos", "Aunt Helen", "Lucy", "Oscar", "Toby", "Molly", "Jean-Luc"),
)
_PLACES = (
    *("London", "France", "California", "Tokyo", "Brazil", "Bavaria", "Kenya", "Sydney"),
    *("Tuscany", "Chicago", "Norway", "Yorkshire", "India", "Lisbon", "Ontario", "Egypt"),
)

# Regions find a thing that is somewhere in a photo, and would mislead for a word about all of it.
_THINGS = (
    *("hat", "key", "lamp", "hammer", "shoe", "ball", "frog", "candle", "woman", "van", "basket"),
    *("guitar", "rabbit", "lemon", "camera", "ladder", "boy", "duck", "mug", "stool"),
)
_SCENES = (
    *("night", "autumn", "fog", "countryside", "city", "interior", "valley", "coast"),
    *("wilderness", "aerial view", "wedding", "winter", "storm", "black and white", "festival"),
    *("park", "twilight", "meadow", "street", "lake"),
)

# The sentences that a word is put in, and the factor that gives margins one meaning for both.
# SigLIP 2 gains from the bare word, which the first SigLIP does not.
_FIRST_SIGLIP = ("a photo of {}.",), 50.0
_LATER_SIGLIP = ("a photo of {}.", "{}"), 66.0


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
        "words without examples need a model trained with --features best, or another SigLIP"
    )


@dataclass(frozen=True, eq=False)
class WordTexts:
    """A model's words as SigLIP reads them. It holds no network.

    Attributes:
        start: The first of SigLIP's columns in a photo's row.
        vague: The mean of the texts that say next to nothing.
        kinds: The directions of subjects, of names and of places, if the model has them.
        towards_things: The direction from scenes to things, likewise.
        directions: Of shape (words, columns); a photo's unit vector along each is its margin.
        is_proper_noun: For each word, whether its text is a name, a place or a code.
        is_plain: For each word, whether its text is one word or all in lower case.
        region_weights: For each word, how much regions count before any example, from 0 to 1.
        competes: For each word, whether it is a rival to the others.
        apt_shares: The share of texts that describe their word's photos: among the words that come
            from keywords, and among the listed ones.
    """

    start: int
    vague: Floats
    kinds: Floats | None
    towards_things: Floats | None
    directions: Floats
    is_proper_noun: Flags
    is_plain: Flags
    region_weights: Floats
    competes: Flags
    apt_shares: Doubles

    @classmethod
    def of_no_words(
        cls,
        start: int,
        vague: Floats,
        kinds: Floats | None = None,
        towards_things: Floats | None = None,
    ) -> Self:
        """Before any tuning."""
        no_flags = np.empty(0, bool)
        return cls(
            start=start,
            vague=vague,
            kinds=kinds,
            towards_things=towards_things,
            directions=np.empty((0, len(vague)), np.float32),
            is_proper_noun=no_flags,
            is_plain=no_flags,
            region_weights=np.empty(0, np.float32),
            competes=no_flags,
            apt_shares=np.full(2, CONSTANTS.apt_share),
        )

    @classmethod
    def read(cls, texts: Sequence[str], siglip: Encoder, start: int, progress: Progress) -> Self:
        """Run the text tower, on these texts and on those that they are measured against."""
        groups = _VAGUE_WORDS, _SUBJECTS, _NAMES, _PLACES, _THINGS, _SCENES
        vectors = _vectors(list(chain(*groups)), siglip, progress)
        by_group = np.split(vectors, np.cumsum([len(group) for group in groups])[:-1])
        means = np.array([group.mean(axis=0) for group in by_group])
        *kinds, things, scenes = unit_rows(means[1:])
        blank = cls.of_no_words(start, means[0], np.array(kinds), things - scenes)
        return blank.reading(dict(enumerate(texts)), siglip, progress)

    def reading(self, texts: Mapping[int, str], siglip: Encoder, progress: Progress) -> Self:
        """With these texts for the words of these numbers, which may go on past its own."""
        if not texts:
            return self
        return self.with_directions(
            texts, _vectors([*texts.values()], siglip, progress) - self.vague
        )

    def with_directions(self, texts: Mapping[int, str], directions: Floats) -> Self:
        """As `reading`, for texts that have been read already."""
        is_proper_noun = np.array([any(map(str.isdigit, text)) for text in texts.values()])
        if self.kinds is not None:
            nearness = core.products(directions + self.vague, self.kinds, 1)
            lead = nearness[:, 1:].max(axis=1) - nearness[:, 0]
            is_proper_noun |= lead > CONSTANTS.proper_noun_lead
        region_weights = np.zeros(len(texts))
        if self.towards_things is not None:
            lead = core.products(directions + self.vague, self.towards_things[np.newaxis], 1)[:, 0]
            region_weights = np.clip(1 + lead / CONSTANTS.scene_lead, 0, 1)
        is_plain = [text.isalpha() or text.islower() for text in texts.values()]
        words = max(len(self.directions), max(texts) + 1)

        def updated(values: NDArray[Any], new: ArrayLike) -> NDArray[Any]:
            values = resized(values, words)
            values[list(texts)] = new
            return values

        return replace(
            self,
            directions=updated(self.directions, directions),
            is_proper_noun=updated(self.is_proper_noun, is_proper_noun),
            is_plain=updated(self.is_plain, is_plain),
            region_weights=updated(self.region_weights, region_weights),
            competes=resized(self.competes, words),
        )

    def untuned(self, competes: Flags) -> Self:
        """As before any tuning, with these words as the rivals."""
        return replace(self, competes=competes, apt_shares=np.full(2, CONSTANTS.apt_share))

    def kept(self, words: Flags) -> Self:
        """Only these words."""
        if words.all():
            return self
        by_word = ("directions", "is_proper_noun", "is_plain", "region_weights", "competes")
        return replace(self, **{name: getattr(self, name)[words] for name in by_word})

    def apt_share_for(self, is_listed: Flags) -> Doubles:
        """For each of some words, how often texts of its sort describe their photos."""
        of_keywords, of_listed = self.apt_shares
        return np.asarray(np.where(is_listed, of_listed, of_keywords))

    @cached_property
    def all_directions(self) -> Directions:
        """Prepared for scoring regions."""
        return Directions(self.directions)

    @cached_property
    def rival_directions(self) -> Directions:
        """Likewise, of the words that compete."""
        if self.competes.all():
            return self.all_directions
        return Directions(self.directions[self.competes])


def _vectors(subjects: Sequence[str], siglip: Encoder, progress: Progress) -> Floats:
    is_first = siglip.checkpoint.repository == PRESETS["siglip"][0]
    sentences, factor = _FIRST_SIGLIP if is_first else _LATER_SIGLIP
    texts = [sentence.format(subject) for sentence in sentences for subject in subjects]
    each = np.split(unit_rows(encode_texts(siglip, texts, progress)), len(sentences))
    return unit_rows(np.sum(each, axis=0)) * np.float32(factor)
