"""The model's chances for each word and photo, kept in step with the `WordIndex`."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from kintag.arrays import Doubles, Flags, Floats, Integers
from kintag.data.judgements import PhotoJudgements
from kintag.features.extraction import Extracted
from kintag.model.live import LiveModel
from kintag.model.model import Model
from kintag.review.word_index import WordIndex

LEAST_GUESSED = 0.1
"""No word is guessed at a lower chance, however low the model's threshold is."""

# Most chances are near 0. Those from here up are listed by word, which makes counting quick.
_LEAST_LIKELY = 0.05


class ScoredPhotos(NamedTuple):
    """Some photos, each with its chance for one word."""

    photos: Integers
    chances: Floats

    def where(self, wanted: Flags) -> Self:
        """Keep the photos that are flagged."""
        return type(self)(self.photos[wanted], self.chances[wanted])

    def followed_by(self, other: "ScoredPhotos") -> Self:
        """Append other photos. If there are none, return this very object."""
        if not len(other.photos):
            return self
        photos = np.concatenate([self.photos, other.photos])
        return type(self)(photos, np.concatenate([self.chances, other.chances]))


NO_PHOTOS = ScoredPhotos(np.empty(0, np.int64), np.empty(0, np.float32))


class WordRule(NamedTuple):
    """How the model treats a word.

    Attributes:
        threshold: The chance from which it is a guess.
        kind: The label of its `Kind`.
        withheld: Why it is never guessed, if it is not.
    """

    threshold: float = 1.0
    kind: str | None = None
    withheld: str | None = None


class Prediction(NamedTuple):
    """The photos for which a word is at all likely, and the word's rule."""

    likely: ScoredPhotos = NO_PHOTOS
    rule: WordRule = WordRule()


class _Scan(NamedTuple):
    """A word's likely photos among the first `photos`, at one `version` of its chances."""

    version: int
    photos: int = 0
    likely: ScoredPhotos = NO_PHOTOS


class Predictions:
    """The model's chances. Methods take words as keys, and photos are encoded in order.

    Attributes:
        encoded: How many photos have had their turn with the encoder.
        remembered: By word, those of the last review. They stand in until a photo is encoded.
    """

    def __init__(self, index: WordIndex) -> None:
        self.encoded = 0
        self.remembered: dict[str, Prediction] = {}
        self._index = index
        self._photos = len(index.of_photo)
        self._live: LiveModel | None = None
        self._has_to_learn = False
        self._columns: dict[str, int] = {}
        self._scans: dict[str, _Scan] = {}
        self._rules: list[WordRule] = []
        self._model_of_rules: Model | None = None

    def start(self, live: LiveModel) -> None:
        """Take the model, which learns from each judged photo once that is encoded."""
        self._live = live
        for column, word in enumerate(live.model.vocabulary.words):
            self._columns.setdefault(self._index.key(word), column)
        self._index.add_words(live.model.vocabulary.words)
        self._add_new_words(live)
        for photo, words in enumerate(self._index.of_photo):
            if words.own or words.rejected:
                self.note_words_of(photo)

    def note_words_of(self, photo: int) -> None:
        """Have the model learn a photo's present words before it is next asked."""
        if self._live:
            self._live.set_judgements(photo, self._judgements_of(photo))
            self._has_to_learn = True

    def add_encoded(self, photos: Sequence[int], described: Extracted, captures: Doubles) -> Floats:
        """Score photos that have been encoded, or encoded again, and return a vector for each."""
        assert self._live
        replaced = [photo for photo in photos if self._live.table.is_read[photo]]
        judgements = list(map(self._judgements_of, photos))
        self._live.put(np.array(photos, np.int64), described, captures, judgements)
        for photo in replaced:
            self.note_words_of(photo)
        if min(photos) < self.encoded:  # The scans have passed it.
            self._scans.clear()
        self._has_to_learn = True
        if isinstance(described.rows, np.ndarray):
            return described.rows
        return self._live.table.vectors(np.array(photos))  # `mfom` has a matrix for each feature.

    def set_encoded(self, photos: int) -> None:
        """Note how many photos have been through the encoder."""
        self.encoded = photos
        self._has_to_learn = True
        if photos == self._photos:
            self.remembered = {}

    def live_model(self) -> LiveModel | None:
        """Return the model with every verdict so far, or None while it is being trained."""
        if self._live:
            self._add_new_words(self._live)
            if self._has_to_learn:
                self._live.learn(is_complete=self.encoded == self._photos)
                self._has_to_learn = False
        return self._live

    @property
    def is_encoded(self) -> Flags:
        """For each photo, whether the model has scored it."""
        if self._live:
            return self._live.table.is_read
        return np.zeros(self._photos, bool)

    def column(self, word: str) -> int:
        """Return a word's number in `live_model`."""
        return self._columns[word]

    def name(self, word: str) -> str:
        """Return the model's spelling of a word, or the index's if the model lacks it."""
        if self._live and word in self._columns:
            return self._live.model.vocabulary.words[self._columns[word]]
        return self._index.spellings[word]

    def chances(self, word: str) -> Floats:
        """Return a word's chance for each photo, with 0 where nothing is known."""
        live = self.live_model()
        if live:
            chances = live.table.chances(self._columns[word])
        else:
            chances = np.zeros(self._photos, np.float32)
        remembered = self._remembered(word)
        chances[remembered.photos] = remembered.chances
        return chances

    def chances_of(self, photo: int) -> dict[str, float]:
        """Return one photo's chances by word, or none until it has been encoded."""
        live = self.live_model()
        if live is None or not self.is_encoded[photo]:
            return {}
        by_column = live.table.chances_of(photo).tolist()
        return {word: by_column[column] for word, column in self._columns.items()}

    def of_word(self, word: str) -> Prediction:
        """Return a word's prediction. After encoding, `likely` is a new object only on a change."""
        live = self.live_model()
        if live is None:
            return self.remembered.get(word, Prediction())
        likely = self._scanned(word, live).followed_by(self._remembered(word))
        return Prediction(likely, self._rules_of(live.model)[self._columns[word]])

    def _remembered(self, word: str) -> ScoredPhotos:
        if word not in self.remembered:
            return NO_PHOTOS
        likely = self.remembered[word].likely
        return likely.where(likely.photos >= self.encoded)

    def _scanned(self, word: str, live: LiveModel) -> ScoredPhotos:
        """Look only at the photos that have been encoded since the word was last asked for."""
        column = self._columns[word]
        version = live.table.version(column)
        scan = self._scans.get(word)
        if scan is None or scan.version != version:
            scan = _Scan(version)
        if scan.photos < self.encoded:
            chances = live.table.chances(column, slice(scan.photos, self.encoded))
            found = np.flatnonzero(chances >= _LEAST_LIKELY)
            new = ScoredPhotos(scan.photos + found, chances[found])
            scan = self._scans[word] = _Scan(version, self.encoded, scan.likely.followed_by(new))
        return scan.likely

    def _rules_of(self, model: Model) -> list[WordRule]:
        if model is not self._model_of_rules:
            words = model.vocabulary.words
            thresholds = np.maximum(model.decision.chances_at_threshold(len(words)), LEAST_GUESSED)
            reasons = model.decision.reasons(words)
            self._rules = [
                WordRule(threshold, kind.label, reasons.get(word))
                for word, threshold, kind in zip(
                    words, thresholds.tolist(), model.kinds, strict=True
                )
            ]
            self._model_of_rules = model
        return self._rules

    def _add_new_words(self, live: LiveModel) -> None:
        spellings = self._index.spellings
        if len(self._columns) < len(spellings):
            new = [word for word in spellings if word not in self._columns]
            live.add_words(spellings[word] for word in new)
            for word in new:
                self._columns[word] = live.model.vocabulary.require(spellings[word])

    def _judgements_of(self, photo: int) -> PhotoJudgements[str]:
        def names(keys: Iterable[str]) -> frozenset[str]:
            return frozenset(map(self.name, keys))

        words = self._index.of_photo[photo]
        return PhotoJudgements(names(words.keywords), names(words.confirmed), names(words.rejected))
