"""What a word's text says of a photo, before any example. It needs a SigLIP encoder.

Some photos are near every text, so a word is judged by its *margin*: how much nearer the photo is
to it than to texts that say next to nothing. The model's other words are its *rivals*:

    log-odds = c0 + c1 * margin + c2 * log(sum of exp(margin) over the word and its rivals)
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kintag._core import scoring as core
from kintag.arrays import Doubles, Flags, Floats, Integers, Progress, resized, unit_rows
from kintag.decision.constants import CONSTANTS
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

# The sentences that a word is put in, and the factor that gives margins one meaning for both.
# SigLIP 2 gains from the bare word, which the first SigLIP does not.
_FIRST_SIGLIP = ("a photo of {}.",), 50.0
_LATER_SIGLIP = ("a photo of {}.", "{}"), 66.0

_PAIRS_AT_ONCE = 1 << 21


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
class WordTexts:
    """A model's words as SigLIP reads them. It holds no network.

    Attributes:
        start: The first of SigLIP's columns in a photo's row.
        vague: The mean of the texts that say next to nothing.
        kinds: The directions of subjects, of names and of places, if the model has them.
        directions: Of shape (words, columns); a photo's unit vector along each is its margin.
        is_proper_noun: For each word, whether its text is a name, a place or a code.
        is_plain: For each word, whether its text is one word or all in lower case.
        competes: For each word, whether it is a rival to the others.
        coefficients: c0, c1 and c2, which all words share.
        apt_shares: The share of texts that describe their word's photos: among the words that come
            from keywords, and among the listed ones.
    """

    start: int
    vague: Floats
    kinds: Floats | None
    directions: Floats
    is_proper_noun: Flags
    is_plain: Flags
    competes: Flags
    coefficients: Doubles
    apt_shares: Doubles

    @classmethod
    def of_no_words(cls, start: int, vague: Floats, kinds: Floats | None) -> Self:
        """With the usual settings."""
        no_flags = np.empty(0, bool)
        return cls(
            start=start,
            vague=vague,
            kinds=kinds,
            directions=np.empty((0, len(vague)), np.float32),
            is_proper_noun=no_flags,
            is_plain=no_flags,
            competes=no_flags,
            coefficients=np.array(CONSTANTS.text_coefficients),
            apt_shares=np.full(2, CONSTANTS.apt_share),
        )

    @classmethod
    def read(cls, texts: Sequence[str], siglip: Encoder, start: int, progress: Progress) -> Self:
        """Run the text tower, on these texts and on those that they are measured against."""
        groups = _VAGUE_WORDS, _SUBJECTS, _NAMES, _PLACES
        vectors = _vectors(list(chain(*groups)), siglip, progress)
        by_group = np.split(vectors, np.cumsum([len(group) for group in groups])[:-1])
        vague, *kinds = (group.mean(axis=0) for group in by_group)
        blank = cls.of_no_words(start, vague, unit_rows(np.array(kinds)))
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
            competes=resized(self.competes, words),
        )

    def untuned(self, competes: Flags) -> Self:
        """With the usual settings, and these words as the rivals."""
        usual = self.of_no_words(self.start, self.vague, self.kinds)
        return replace(
            self, competes=competes, coefficients=usual.coefficients, apt_shares=usual.apt_shares
        )

    def kept(self, words: Flags) -> Self:
        """Only these words."""
        if words.all():
            return self
        by_word = ("directions", "is_proper_noun", "is_plain", "competes")
        return replace(self, **{name: getattr(self, name)[words] for name in by_word})

    def apt_share_for(self, is_listed: Flags) -> Doubles:
        """For each of some words, how often texts of its sort describe their photos."""
        of_keywords, of_listed = self.apt_shares
        return np.asarray(np.where(is_listed, of_listed, of_keywords))

    def margins(self, inputs: Floats, words: Integers | slice, threads: int) -> Floats:
        """From rows of `linear_inputs` to (photos, words)."""
        own = np.ascontiguousarray(inputs[:, self.start : self.start + len(self.vague)])
        return core.products(own, self.directions[words], threads)

    def rivals(self, inputs: Floats, threads: int) -> Floats:
        """For each photo, the log-sum-exp of all rivals' margins."""
        step = max(1, _PAIRS_AT_ONCE // max(1, len(self.directions)))
        runs = (inputs[at : at + step] for at in range(0, len(inputs), step))
        sums = [self.rivals_among(self.margins(run, slice(None), threads)) for run in runs]
        return np.concatenate([np.empty(0, np.float32), *sums])

    def rivals_among(self, margins: Floats) -> Floats:
        """As `rivals`, from the margins of all words."""
        if not self.competes.all():
            margins = margins[:, self.competes]
        highest = margins.max(axis=1, initial=CONSTANTS.unlisted_rival)
        total = np.exp(margins - highest[:, np.newaxis]).sum(axis=1)
        return np.asarray(highest + np.log(total + np.exp(CONSTANTS.unlisted_rival - highest)))

    def competition(self, margins: Floats, rivals: Floats, words: Integers | slice) -> Floats:
        """Photos by words: the log-sum-exp over each word and its rivals."""
        competition = np.broadcast_to(rivals[:, np.newaxis], margins.shape)
        if (outside := ~self.competes[words]).any():
            competition = competition.copy()
            competition[:, outside] = np.logaddexp(competition[:, outside], margins[:, outside])
        return competition

    def log_odds(self, margins: Floats, rivals: Floats, words: Integers | slice) -> Floats:
        """Photos by words, by the text alone."""
        constant, of_margin, of_rivals = self.coefficients.tolist()
        competition = self.competition(margins, rivals, words)
        return np.asarray(constant + of_margin * margins + of_rivals * competition)


def _vectors(subjects: Sequence[str], siglip: Encoder, progress: Progress) -> Floats:
    is_first = siglip.checkpoint.repository == PRESETS["siglip"][0]
    sentences, factor = _FIRST_SIGLIP if is_first else _LATER_SIGLIP
    texts = [sentence.format(subject) for sentence in sentences for subject in subjects]
    each = np.split(unit_rows(encode_texts(siglip, texts, progress)), len(sentences))
    return unit_rows(np.sum(each, axis=0)) * np.float32(factor)
