"""The text vectors of a model's words. `text_odds.py` compares them with photos."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kintag._core import scoring as core
from kintag.arrays import Doubles, Flags, Floats, Integers, Progress, resized, unit_rows
from kintag.data.kinds import Kind
from kintag.data.tree import KeywordTree
from kintag.data.vocabulary import Vocabulary
from kintag.decision.constants import CONSTANTS
from kintag.errors import NotApplicableError
from kintag.features.encoders import PRESETS, Encoder
from kintag.features.encoders.towers import text_tower
from kintag.features.regions import Directions
from kintag.methods.auto.kinds import Belief, Presumption, as_subjects, presume
from kintag.methods.auto.text_reader import TextReader
from kintag.methods.auto.word_classes import SCENES, THINGS, class_scores, classifier

_VAGUE_WORDS = (
    *("something", "an object", "a place", "a landscape", "nature", "an animal", "a person"),
    *("a group", "a building", "a town", "a room", "a vehicle", "a plant", "food", "a sport"),
    *("an event", "a machine", "art", "a document", "a texture", "wildlife", "travel"),
    *("the outdoors", "a close-up"),
)


def reads_text(feature: object) -> bool:
    """Return whether a feature is an encoder with a text tower."""
    if not isinstance(feature, Encoder):
        return False
    if feature.checkpoint.is_preset:
        return feature.checkpoint.repository != PRESETS["dinov2"][0]
    return text_tower(feature.checkpoint.folder()) is not None


def find_siglip(features: Iterable[object]) -> int:
    """Return the position of SigLIP among a model's features, or raise if it is not there."""
    for position, feature in enumerate(features):
        if reads_text(feature):
            return position
    raise NotApplicableError(
        "words without examples need SigLIP: a model trained with "
        "--features siglip, siglip2, siglip2-large or best"
    )


def check_list_serves(vocabulary: Vocabulary, features: Sequence[object]) -> None:
    """Refuse a list of words of which none could be given without examples.

    Without SigLIP, that takes a place or a time, which a position or a date can give.
    """
    if vocabulary.listed and not any(map(reads_text, features)):
        listed = presume(vocabulary, np.flatnonzero(vocabulary.is_listed).tolist(), None)
        if not any(word.kind in (Kind.PLACE, Kind.TIME) for word in listed):
            find_siglip(features)  # It raises the error that names the features to use.


@dataclass(frozen=True, eq=False)
class WordTexts:
    """The text vectors of a model's words. Scoring with them needs no text tower.

    Attributes:
        start: The first of SigLIP's columns in a photo's row.
        vague: The mean vector of vague texts such as "a photo of a place.".
        classifier: The weights of `word_classes`, or None in a model migrated from format 2.
        towards_things: The direction from texts of scenes to texts of things, or None in such a
            model.
        directions: Of shape (words, columns): each text's vector less `vague`. Its product with a
            photo's unit vector is the word's margin.
        beliefs: For each word, a `Belief`. One that is never believed has a direction of 0.
        is_plain: For each word, whether its text is one word or all in lower case.
        region_weights: For each word, how much regions count before any example, from 0 to 1.
            They find a thing that is somewhere in a photo, and mislead for a word about all of it.
        competes: For each word, whether it is a rival to the others.
        descriptive_shares: The prior that a text describes its word's photos: first for the words
            that come from keywords, and then for the listed ones.
    """

    start: int
    vague: Floats
    classifier: Floats | None
    towards_things: Floats | None
    directions: Floats
    beliefs: NDArray[np.int8]
    is_plain: Flags
    region_weights: Floats
    competes: Flags
    descriptive_shares: Doubles

    @classmethod
    def of_no_words(cls, start: int, vague: Floats) -> Self:
        """Return texts with no words, no classifier and untuned priors."""
        no_flags = np.empty(0, bool)
        return cls(
            start=start,
            vague=vague,
            classifier=None,
            towards_things=None,
            directions=np.empty((0, len(vague)), np.float32),
            beliefs=np.empty(0, np.int8),
            is_plain=no_flags,
            region_weights=np.empty(0, np.float32),
            competes=no_flags,
            descriptive_shares=np.full(2, CONSTANTS.descriptive_share),
        )

    @classmethod
    def prepared(cls, reader: TextReader, start: int) -> Self:
        """Return texts with no words yet, having encoded the vague texts and the classifier's."""
        vague = reader.for_photos(_VAGUE_WORDS).mean(axis=0)
        return cls.of_no_words(start, vague).with_classifier(reader)

    def with_classifier(self, reader: TextReader) -> Self:
        """Add `classifier` and `towards_things`, which say what sort of word a new text is."""
        means = [reader.for_photos(words).mean(axis=0) for words in (THINGS, SCENES)]
        things, scenes = unit_rows(np.array(means))
        return replace(self, classifier=classifier(reader), towards_things=things - scenes)

    def reading(self, words: Mapping[int, Presumption], reader: TextReader) -> Self:
        """Encode and add the texts of these words. Their numbers may go past the last word's."""
        presumed = list(words.values())
        directions = np.zeros((len(presumed), len(self.vague)), np.float32)

        with_text = [row for row, word in enumerate(presumed) if word.belief != Belief.NEVER]
        if with_text:
            texts = [presumed[row].text for row in with_text]
            directions[with_text] = reader.for_photos(texts) - self.vague

        children = [row for row, word in enumerate(presumed) if word.parent]
        if children:
            phrases = [f"{presumed[row].text} ({presumed[row].parent})" for row in children]
            with_parents = reader.for_photos(phrases) - self.vague
            directions[children] += CONSTANTS.parent_weight * (with_parents - directions[children])
        return self.with_directions(words, directions)

    def with_directions(self, words: Mapping[int, Presumption], directions: Floats) -> Self:
        """Add these words, whose texts have been encoded already."""
        if not words:
            return self
        region_weights = np.zeros(len(words))
        if self.towards_things is not None:
            lead = core.products(directions + self.vague, self.towards_things[np.newaxis], 1)[:, 0]
            region_weights = np.clip(1 + lead / CONSTANTS.scene_lead, 0, 1)
        is_plain = [word.text.isalpha() or word.text.islower() for word in words.values()]
        count = max(len(self.directions), max(words) + 1)

        def updated(values: NDArray[Any], new: ArrayLike) -> NDArray[Any]:
            values = resized(values, count)
            values[list(words)] = new
            return values

        return replace(
            self,
            directions=updated(self.directions, directions),
            beliefs=updated(self.beliefs, [word.belief for word in words.values()]),
            is_plain=updated(self.is_plain, is_plain),
            region_weights=updated(self.region_weights, region_weights),
            competes=resized(self.competes, count),
        )

    @property
    def is_proper_noun(self) -> Flags:
        """For each word, whether its text is taken to say nothing of how its photos look."""
        return np.asarray(self.beliefs < Belief.UNTIL_DISPROVED)

    def among_rivals(self, words: Flags, tree: KeywordTree) -> Self:
        """Make these words the rivals, apart from proper nouns and words that have children."""
        return replace(self, competes=words & ~self.is_proper_noun & ~tree.has_children)

    def untuned(self) -> Self:
        """Reset the priors that tuning sets."""
        return replace(self, descriptive_shares=np.full(2, CONSTANTS.descriptive_share))

    def kept(self, words: Flags) -> Self:
        """Keep only these words."""
        if words.all():
            return self
        by_word = ("directions", "beliefs", "is_plain", "region_weights", "competes")
        return replace(self, **{name: getattr(self, name)[words] for name in by_word})

    def descriptive_share_for(self, is_listed: Flags) -> Doubles:
        """For each of some words, return the prior that its text describes its photos."""
        of_keywords, of_listed = self.descriptive_shares
        return np.asarray(np.where(is_listed, of_listed, of_keywords))

    @cached_property
    def read_words(self) -> Integers:
        """The numbers of the words that have a direction."""
        return np.flatnonzero(self.beliefs)

    @cached_property
    def all_directions(self) -> Directions:
        """The directions of the `read_words`, prepared for scoring regions."""
        return Directions(self.directions[self.read_words])

    @cached_property
    def rival_directions(self) -> Directions:
        """The directions of the words that compete, prepared for scoring regions."""
        if self.competes[self.read_words].all():
            return self.all_directions
        return Directions(self.directions[self.competes])


class KindsAndTexts(NamedTuple):
    """What a model knows of its words before any example. `texts` is None without SigLIP."""

    kinds: NDArray[np.int8]
    texts: WordTexts | None


def read_words(
    before: KindsAndTexts,
    vocabulary: Vocabulary,
    numbers: Sequence[int],
    reader: TextReader | None,
    *,
    are_subjects: bool = False,
) -> KindsAndTexts:
    """Add the kinds and texts of the words with these numbers. New words are not rivals yet."""
    texts = before.texts
    classify = None
    if texts and reader and texts.classifier is not None:
        classify = partial(class_scores, texts.classifier, reader)
    if are_subjects:
        presumed = as_subjects(vocabulary, numbers)
    else:
        presumed = presume(vocabulary, numbers, classify)
    kinds = resized(before.kinds, len(vocabulary))
    kinds[list(numbers)] = [word.kind for word in presumed]
    if texts and reader:
        texts = texts.reading(dict(zip(numbers, presumed, strict=True)), reader)
    return KindsAndTexts(kinds, texts)


def read_vocabulary(
    vocabulary: Vocabulary, features: Sequence[Any], widths: Sequence[int], progress: Progress
) -> KindsAndTexts:
    """Find the kinds and texts of all the words, for a model with these features."""
    texts = None
    reader = None
    if any(map(reads_text, features)):
        position = find_siglip(features)
        reader = TextReader(features[position], progress)
        texts = WordTexts.prepared(reader, start=sum(widths[:position]))
    blank = KindsAndTexts(np.empty(0, np.int8), texts)
    return read_words(blank, vocabulary, range(len(vocabulary)), reader)
