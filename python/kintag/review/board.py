"""All that the page shows: the owner's words as last read from disk, and the guesses."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from kintag.arrays import Flags, Floats, Integers
from kintag.data.vocabulary import Vocabulary
from kintag.errors import InputError
from kintag.keywords.spelling import key
from kintag.review.folder import UNREAD, Standing
from kintag.review.guesses import LEAST_GUESS, Guesses

_LEAST_SHOWN = 0.1
_MOST_SHOWN = 12


class Ranking(NamedTuple):
    """Photos in the order to show them, with their chances if they have any."""

    photos: Integers
    chances: Floats | None = None

    @classmethod
    def of(cls, chances: Floats, among: Flags) -> "Ranking":
        """The surest first."""
        photos = np.flatnonzero(among)
        photos = photos[np.argsort(-chances[photos], kind="stable")]
        return cls(photos, chances[photos])


class _Tally(NamedTuple):
    """A word's guesses among the first photos, under one correction."""

    correction: object
    photos: int = 0
    guesses: int = 0
    right: float = 0.0


class Board:
    """Whoever uses it holds `lock`. Words are keys, and `spellings` has every one.

    Attributes:
        version: It grows with every change.
        synonyms: As a `Vocabulary` has them. A word and its synonyms count as one.
    """

    def __init__(self, photos: int, synonyms: dict[str, str] | None = None) -> None:
        self.lock, self.version = threading.RLock(), 0
        self.synonyms = synonyms or {}
        self._preferred = Vocabulary(synonyms=self.synonyms).preferred
        self.guesses = Guesses(photos)
        self.standings = [UNREAD] * photos
        self.spellings: dict[str, str] = {}
        self._judged: defaultdict[str, dict[int, bool]] = defaultdict(dict)
        self._trained: Mapping[int, Standing] = {}
        self._tallies: dict[str, _Tally] = {}

    def key(self, word: str) -> str:
        """What a word shares with its other spellings and its synonyms."""
        return key(self._preferred(word))

    def know(self, words: Iterable[str]) -> None:
        """List words. The first spelling of each stays."""
        for word in map(self._preferred, words):
            self.spellings.setdefault(key(word), word)
        self.version += 1

    def note(self, photo: int, standing: Standing) -> None:
        """Take what a photo's files say, and learn from it."""
        before, self.standings[photo] = self.standings[photo], standing
        self.know([*standing.own.values(), *standing.rejected.values()])
        self.know(standing.written.values())
        learned = self._trained.get(photo, UNREAD).own.keys() - standing.confirmed
        for word in {*before.own, *before.rejected, *standing.own, *standing.rejected}:
            verdict = standing.verdict(word)
            self._judged[word].pop(photo, None)
            self._judged[word] |= {} if verdict is None else {photo: verdict}
            self.guesses.judge(photo, word, None if verdict and word in learned else verdict)
            self._tallies.pop(word, None)

    def start(self, words: list[str], trained: Mapping[int, Standing]) -> None:
        """Take a model's words, and the photos that it learned, which are not to count twice."""
        self.know(words)
        self.guesses.expect(list(map(self.key, words)))
        self._trained = trained
        for photo in trained:
            self.note(photo, self.standings[photo])

    def judged(self, word: str, verdict: bool) -> Ranking:
        """The photos that have a word, or those that were denied it, by name."""
        photos = [photo for photo, each in self._judged[word].items() if each == verdict]
        return Ranking(np.array(sorted(photos), np.int64))

    def candidates(self, word: str) -> Ranking:
        """Every photo that is encoded, and has no verdict on the word."""
        chances = self.guesses.chances(word)
        return Ranking.of(chances, self._is_open(word)[: len(chances)])

    def beliefs(self, word: str) -> Floats:
        """The chance for each encoded photo, which is 1 or 0 where the owner has said."""
        chances = self.guesses.chances(word)
        for photo, verdict in self._judged[word].items():
            chances[photo : photo + 1] = verdict
        return chances

    def like(self, photo: int) -> Ranking:
        """The encoded photos, from the most alike."""
        vectors = self.guesses.vectors
        if not vectors.is_read[photo]:
            raise InputError("that photo has not been encoded")
        distances = vectors.distances_from(photo)
        return Ranking(Ranking.of(-distances, vectors.is_read[: vectors.filled]).photos)

    def nearest_with(self, word: str, photo: int, most: int) -> list[int]:
        """The other photos that have a word and are most like this one."""
        vectors, photos = self.guesses.vectors, self.judged(word, True).photos
        photos = photos[vectors.is_read[photos] & (photos != photo) & vectors.is_read[photo]]
        apart = vectors.standardised(photos) - vectors.standardised(np.array([photo]))
        return list(map(int, photos[np.argsort(np.square(apart).sum(axis=1))[:most]]))

    def guesses_for(self, photo: int) -> dict[str, float]:
        """A photo's likeliest words without a verdict, and any guess that is written in it."""
        standing = self.standings[photo]
        chances = {
            word: float(self.guesses.chances(word, photo, photo + 1).sum())
            for word in self.spellings
            if standing.verdict(word) is None
        }
        return {
            word: chances[word]
            for rank, word in enumerate(sorted(chances, key=lambda word: -chances[word]))
            if (rank < _MOST_SHOWN and chances[word] >= _LEAST_SHOWN) or word in standing.written
        }

    def summary(self, word: str) -> dict[str, Any]:
        """How far a word has come, and what share of its guesses is expected to be right."""
        correction, tally = self.guesses.correction(word), self._tallies.get(word)
        if not tally or tally.correction is not correction:
            tally = _Tally(correction)
        if tally.photos < (filled := self.guesses.vectors.filled):
            chances = self.guesses.chances(word, tally.photos)
            new = chances[(chances >= LEAST_GUESS) & self._is_open(word)[tally.photos : filled]]
            tally = _Tally(correction, filled, tally.guesses + len(new), tally.right + new.sum())
        self._tallies[word] = tally
        confirmed = sum(self._judged[word].values())
        return {
            "word": self.spellings.get(word, word),
            "confirmed": confirmed,
            "rejected": len(self._judged[word]) - confirmed,
            "guesses": tally.guesses,
            "precision": round(float(tally.right) / max(1, tally.guesses), 3),
        }

    def remaining(self, precision: float) -> dict[int, list[str]]:
        """The surest guesses, as many as leave this share right, but for those written already."""
        guessed = {}
        for word in self.spellings:
            chances = self.guesses.chances(word)
            photos = np.flatnonzero((chances >= LEAST_GUESS) & self._is_open(word)[: len(chances)])
            guessed[word] = photos, chances[photos]
        falling = -np.sort(-np.concatenate([[], *(chances for _, chances in guessed.values())]))
        enough = falling[np.cumsum(falling) >= precision * np.arange(1, len(falling) + 1)]
        plan = defaultdict[int, list[str]](list)
        for word, (photos, chances) in guessed.items():
            for photo in photos[chances >= enough.min(initial=np.inf)].tolist():
                if word not in self.standings[photo].written:
                    plan[photo].append(self.spellings[word])
        return dict(sorted(plan.items()))

    def _is_open(self, word: str) -> Flags:
        is_open = self.guesses.vectors.is_read.copy()
        is_open[list(self._judged[word])] = False
        return is_open
