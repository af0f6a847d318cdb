"""All that a review knows, and what follows from it for each word."""

import threading
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from kintag.arrays import Integers
from kintag.features.extraction import Extracted
from kintag.keywords.spelling import keys_above
from kintag.review.catalogue import Catalogue
from kintag.review.photo_words import PhotoWords
from kintag.review.predictions import NO_PHOTOS, Prediction, Predictions, ScoredPhotos, WordRule
from kintag.review.tiles import Tiles
from kintag.review.word_index import WordIndex


class WordTiles(NamedTuple):
    """One word's tiles. A tile has a verdict if any of its files has, and a yes prevails.

    Attributes:
        settled: The tiles that are not asked about: those with a verdict, or a face of that name.
        written: The other tiles that have the word as a guess, in all their files.
        unembedded: Under `--write embed`, the tiles whose guess is only in a sidecar.
        excluded: The tiles that get no guess: the settled, the written, and those for which a
            word above this one was rejected.
        waiting: The guesses that have been neither judged nor written. The unembedded ones are
            among them whatever their chance, since the user has had them written once.
    """

    confirmed: Integers = NO_PHOTOS.photos
    rejected: Integers = NO_PHOTOS.photos
    settled: Integers = NO_PHOTOS.photos
    written: Integers = NO_PHOTOS.photos
    unembedded: Integers = NO_PHOTOS.photos
    excluded: Integers = NO_PHOTOS.photos
    rule: WordRule = WordRule()
    waiting: ScoredPhotos = NO_PHOTOS


class _Cached(NamedTuple):
    """A word's tiles, with all that they were worked out from."""

    word_tiles: WordTiles
    version: int
    tiles: Tiles
    likely: ScoredPhotos


class ReviewState:
    """The state of a review. Its users hold `lock`, and its methods take words as keys.

    Attributes:
        version: It grows with every change, which tells the page to ask again.
    """

    def __init__(
        self, catalogue: Catalogue, synonyms: dict[str, str], words: Iterable[str]
    ) -> None:
        self.lock = threading.RLock()
        self.version = 0
        self.catalogue = catalogue
        self.index = WordIndex(len(catalogue.names), synonyms, words)
        self.predictions = Predictions(self.index)
        self._cache: dict[str, _Cached] = {}

    def add_word(self, spelling: str) -> str:
        """List a word, if it is new, and return its key."""
        word = self.index.key(spelling)
        if word not in self.index.spellings:
            self.index.add_words([spelling])
            self.version += 1
        return word

    def set_words(self, photo: int, words: PhotoWords) -> None:
        """Take what a photo's files say."""
        if self.index.update(photo, words):
            self.predictions.note_words_of(photo)
            self.version += 1

    def add_encoded(self, photos: Sequence[int], described: Extracted) -> None:
        """Take photos that have been encoded."""
        vectors = self.predictions.add_encoded(photos, described, self.catalogue.captures[photos])
        self.catalogue.set_vectors(photos, vectors)
        self.version += 1

    def tiles_of(self, word: str) -> WordTiles:
        """Return a word's tiles. They are cached, as each decision asks for every word's."""
        prediction = self.predictions.of_word(word)
        tiles = self.catalogue.tiles
        version = self.index.version_of(word)
        cached = self._cache.get(word)
        if cached is None or cached.version != version or cached.tiles is not tiles:
            word_tiles = self._tiles_from_files(word)
        elif cached.likely is not prediction.likely or cached.word_tiles.rule != prediction.rule:
            word_tiles = cached.word_tiles  # One decision can change every word's chances.
        else:
            return cached.word_tiles

        waiting = self._waiting(word, prediction, word_tiles)
        word_tiles = word_tiles._replace(rule=prediction.rule, waiting=waiting)
        self._cache[word] = _Cached(word_tiles, version, tiles, prediction.likely)
        return word_tiles

    def _tiles_from_files(self, word: str) -> WordTiles:
        """Return the part of a word's tiles that does not depend on the model."""
        index = self.index
        if not index.version_of(word):  # Most words of a long list are in no file.
            return WordTiles()

        tiles = self.catalogue.tiles
        confirmed = tiles.covers(index.with_verdict(word, True))
        rejected = np.setdiff1d(tiles.covers(index.with_verdict(word, False)), confirmed)
        settled = tiles.covers([*index.verdicts_on(word), *index.named_by_a_face(word)])
        written = np.setdiff1d(tiles.wholly_among(index.written_into(word)), settled)
        unembedded = tiles.covers(index.unembedded_in(word))
        ruled_out = [tiles.covers(index.with_verdict(parent, False)) for parent in keys_above(word)]
        excluded = np.concatenate([settled, written, *ruled_out])
        return WordTiles(confirmed, rejected, settled, written, unembedded, excluded)

    def _waiting(self, word: str, prediction: Prediction, word_tiles: WordTiles) -> ScoredPhotos:
        """Return the word's guesses, without the `excluded` tiles, such as those that reject it."""
        likely = prediction.likely
        guesses = likely.where(likely.chances >= prediction.rule.threshold)
        if len(word_tiles.unembedded):
            photos = np.union1d(guesses.photos, word_tiles.unembedded)
            guesses = ScoredPhotos(photos, self.predictions.chances(word)[photos])
        is_open = self.catalogue.tiles.is_cover.copy()
        is_open[word_tiles.excluded] = False
        return guesses.where(is_open[guesses.photos])
