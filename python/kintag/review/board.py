"""All that the page shows: the owner's words as last read from disk, and the model's chances."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from kintag.arrays import Doubles, Flags, Floats, Integers
from kintag.data.judgements import PhotoJudgements
from kintag.data.vocabulary import Vocabulary
from kintag.errors import InputError
from kintag.features.extraction import Extracted
from kintag.features.regions import Regions
from kintag.keywords.faces import FullNames
from kintag.keywords.spelling import apart_from, key, keys_above, levels, not_under, without_parents
from kintag.model import locating
from kintag.model.live import LiveModel
from kintag.model.model import Model
from kintag.model.ranking import MOST_CHANCE
from kintag.review.folder import UNREAD, Standing
from kintag.words import MaybeMisread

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


class Location(NamedTuple):
    """A word's heat map in one photo, and any reason why that says little."""

    heat: Floats
    why_in_no_region: str | None


class _GuessCount(NamedTuple):
    """A word's guesses among the first `photos`. It holds while `basis` stays the same."""

    basis: object
    photos: int = 0
    guesses: int = 0
    expected_right: float = 0.0


class _ByWord(NamedTuple):
    """What the decision of a `model` says of each of its words."""

    model: Model
    least_guessed: Doubles
    withheld: dict[str, str]


class Board:
    """Whoever uses it holds `lock`. Words are keys, and `spellings` has every one.

    Attributes:
        version: It grows with every change.
        synonyms: As a `Vocabulary` has them. A word and its synonyms count as one.
        encoded: How many photos have had their turn with the encoder.
    """

    def __init__(self, photos: int, synonyms: dict[str, str] | None = None) -> None:
        self.lock, self.version = threading.RLock(), 0
        self.synonyms = synonyms or {}
        self.standings = [UNREAD] * photos
        self.spellings: dict[str, str] = {}
        self.encoded = 0
        self._preferred = Vocabulary(synonyms=self.synonyms).preferred
        self._live: LiveModel | None = None
        self._columns: dict[str, int] = {}
        self._judged: defaultdict[str, dict[int, bool]] = defaultdict(dict)
        self._with_face: defaultdict[str, set[int]] = defaultdict(set)
        self._counts: dict[str, _GuessCount] = {}
        self._by_word: _ByWord | None = None

    def key(self, word: str) -> str:
        """What a word shares with its other spellings and its synonyms."""
        return key(self._preferred(word))

    def know(self, words: Iterable[str]) -> None:
        """List words. The first spelling of each stays, unless it may be misread."""
        for word in map(self._preferred, words):
            if isinstance(self.spellings.setdefault(key(word), word), MaybeMisread):
                self.spellings[key(word)] = word
        self.version += 1

    def note(self, photo: int, standing: Standing) -> None:
        """Take what a photo's files say. The model learns it before it is next asked."""
        before, self.standings[photo] = self.standings[photo], standing
        self.know([*standing.own.values(), *standing.rejected.values(), *standing.written.values()])
        for word in self._verdicts(before):
            self._judged[word].pop(photo, None)
            self._counts.pop(word, None)
        for word, verdict in self._verdicts(standing).items():
            self._judged[word][photo] = verdict
            self._counts.pop(word, None)
        for name in before.faces.bare:
            self._with_face[key(name)].discard(photo)
        for name in standing.faces.bare:
            self._with_face[key(name)].add(photo)
        self._tell(photo)

    def join_faces(self, known: Iterable[str]) -> dict[str, str]:
        """Make each bare name of a face a synonym of the one keyword that ends in it, if any.

        This comes before `start`. It returns the new synonyms.

        Args:
            known: Further keywords than those of the photos.
        """
        bare = {name for it in self.standings for name in it.faces.bare}
        if not bare:
            return {}
        own = (word for it in self.standings for word in apart_from(it.own.values(), it.faces.bare))
        keywords = FullNames(map(self._preferred, [*known, *own]))
        full_names = keywords.of(name for name in bare if key(name) not in self.synonyms)
        full_names = {name: word for name, word in full_names.items() if name != key(word)}
        self.synonyms = self.synonyms | full_names
        self._preferred = Vocabulary(synonyms=self.synonyms).preferred
        for photo, standing in enumerate(self.standings):
            if (pooled := standing.pooled(self.key)) != standing:
                self.note(photo, pooled)
        for name in full_names:
            self.spellings.pop(name, None)
        return full_names

    def start(self, live: LiveModel) -> None:
        """Take the model, which is told of every judged photo once that is encoded."""
        self._live = live
        for column, word in enumerate(live.model.vocabulary.words):
            self._columns.setdefault(self.key(word), column)
        self.know(live.model.vocabulary.words)
        self._add_new_words(live)
        for photo, standing in enumerate(self.standings):
            if standing.own or standing.rejected:
                self._tell(photo)

    def put(self, photos: Sequence[int], described: Extracted, captures: Doubles) -> None:
        """Take photos that have been encoded."""
        assert self._live
        replaced = [photo for photo in photos if self._live.table.is_read[photo]]
        self._live.put(
            np.array(photos, np.int64), described, captures, list(map(self._said, photos))
        )
        for photo in replaced:
            self._tell(photo)
        self.version += 1

    def current(self) -> LiveModel | None:
        """The model with all that has been noted, or None while it is being trained."""
        if self._live:
            self._add_new_words(self._live)
            self._live.learn(is_complete=self.encoded == len(self.standings))
        return self._live

    def is_read(self) -> Flags:
        """For each photo, whether it has been encoded."""
        return self._live.table.is_read if self._live else np.zeros(len(self.standings), bool)

    def chances(self, word: str, photos: slice = slice(None)) -> Floats:
        """The model's, for all photos or a run of them."""
        if live := self.current():
            return live.table.chances(self._columns[word], photos)
        return np.zeros(len(self.standings), np.float32)[photos]

    def judged(self, word: str, verdict: bool) -> Ranking:
        """The photos that have a word, or those that were denied it, by name."""
        photos = [photo for photo, each in self._judged[word].items() if each == verdict]
        return Ranking(np.array(sorted(photos), np.int64))

    def candidates(self, word: str) -> Ranking:
        """Every photo that is encoded, and has no verdict on the word."""
        return Ranking.of(self.chances(word), self._is_open(word))

    def beliefs(self, word: str) -> Floats:
        """The chance for each photo, which is 1 or 0 where the owner has said."""
        chances = np.minimum(self.chances(word), np.float32(MOST_CHANCE))
        for photo, verdict in self._judged[word].items():
            chances[photo] = verdict
        return chances

    def like(self, photo: int) -> Ranking:
        """The encoded photos, from the most alike."""
        if not (self._live and self.is_read()[photo]):
            raise InputError("that photo has not been encoded")
        return Ranking(self._live.table.nearest_first(photo, np.flatnonzero(self.is_read())))

    def behind(self, word: str, photo: int, most: int) -> list[int | str]:
        """The photos that speak for a word on this one: numbers here, or ids in a saved model."""
        live = self.current()
        if not (live and self.is_read()[photo]):
            return []
        having = self.judged(word, True).photos
        alike = live.table.nearest_first(photo, having[self.is_read()[having]]).tolist()
        name, voters = live.model.vocabulary.words[self._columns[word]], list[int | str]()
        for row in live.table.voters(photo):
            if len(voters) <= most and name in live.model.words_of(row):
                here = live.photo_of(row)
                voters.append(live.model.roster.ids[row] if here is None else here)
        alike = [each for each in alike[: most + 1] if each != photo]
        return [it for it in dict.fromkeys([*alike[:2], *voters, *alike]) if it != photo][:most]

    def regions(self, photo: int) -> Regions | None:
        """A photo's, once it has been encoded by a model that keeps any."""
        if self._live:
            for _, run in self._live.table.regions(np.array([photo])).runs():
                return run.regions
        return None

    def locate(self, word: str, photo: int) -> Location:
        """Where a word is seen in a photo."""
        live, regions = self.current(), self.regions(photo)
        if live is None or regions is None:
            raise InputError("words are located only by SigLIP, in a photo that it has encoded")
        if word not in self._columns:
            raise InputError("there is no such word")
        model, name = live.model, self._name(word)
        [heat] = locating.heat_maps(model, regions, [name])
        return Location(heat, locating.why_in_no_region(model, name))

    def guesses_for(self, photo: int) -> dict[str, float]:
        """A photo's likeliest words without a verdict, and any guess that is written in it."""
        standing, live = self.standings[photo], self.current()
        verdicts = self._verdicts(standing)
        by_column = live.table.chances_of(photo).tolist() if live else []
        chances = {
            word: by_column[self._columns[word]] if live else 0.0
            for word in self.spellings
            if word not in verdicts and photo not in self._named_by_a_face(word)
        }
        return {
            word: chances[word]
            for rank, word in enumerate(sorted(chances, key=lambda word: -chances[word]))
            if (rank < _MOST_SHOWN and chances[word] >= _LEAST_SHOWN) or word in standing.written
        }

    def summary(self, word: str) -> dict[str, Any]:
        """How far a word has come, and what share of its guesses is expected to be right."""
        count, withheld, kind = _GuessCount(None), None, None
        if live := self.current():
            count = self._count_guesses(word, live)
            name = live.model.vocabulary.words[self._columns[word]]
            withheld = self._decided(live).withheld.get(name)
            kind = live.model.kinds[self._columns[word]].label
        confirmed = sum(self._judged[word].values())
        return {
            "word": self.spellings.get(word, word),
            "confirmed": confirmed,
            "rejected": len(self._judged[word]) - confirmed,
            "guesses": count.guesses,
            "precision": round(count.expected_right / max(1, count.guesses), 3),
            "withheld": withheld,
            "kind": kind,
        }

    def remaining(self, precision: float) -> dict[int, list[str]]:
        """The guesses that the model gives at this precision, but for those written already."""
        live, plan = self.current(), defaultdict[int, list[str]](list)
        if live is None:
            return {}
        needed = live.model.decision.least_chances(precision, len(live.model.vocabulary))
        needed = np.maximum(needed, self._decided(live).least_guessed)
        for word, spelling in self.spellings.items():
            if isinstance(spelling, MaybeMisread):
                continue
            is_given = self.chances(word) >= needed[self._columns[word]]
            for photo in np.flatnonzero(is_given & self._is_open(word)).tolist():
                if word not in self.standings[photo].written:
                    plan[photo].append(spelling)
        fitting = {photo: self._fitting(plan[photo], photo, live) for photo in sorted(plan)}
        return {photo: words for photo, words in fitting.items() if words}

    def _fitting(self, guesses: list[str], photo: int, live: LiveModel) -> list[str]:
        """Less those under a rejected word, those that a child implies, and excluded places."""
        standing = self.standings[photo]
        guesses = not_under(guesses, standing.rejected)
        if exclusion := live.model.place_exclusion:
            chances = live.table.chances_of(photo)
            columns = {word: self._columns[self.key(word)] for word in guesses}
            guesses.sort(key=lambda word: -chances[columns[word]])
            had = [self._columns[word] for word in (*standing.own, *standing.written)]
            are_allowed = exclusion.are_allowed_for_one([columns[word] for word in guesses], had)
            guesses = list(compress(guesses, are_allowed))
        return without_parents(guesses, beside=standing.written)

    def _verdicts(self, standing: Standing) -> dict[str, bool]:
        """A photo that has a word has those above it too, unless one was rejected."""
        verdicts = {parent: True for word in standing.own for parent in keys_above(word)}
        return (
            verdicts | dict.fromkeys(standing.rejected, False) | dict.fromkeys(standing.own, True)
        )

    def _count_guesses(self, word: str, live: LiveModel) -> _GuessCount:
        column = self._columns[word]
        least = round(float(self._decided(live).least_guessed[column]), 2)
        basis, count = (live.table.version(column), least), self._counts.get(word)
        if count is None or count.basis != basis:
            count = _GuessCount(basis)
        if count.photos < self.encoded:
            run = slice(count.photos, self.encoded)
            chances = self.chances(word, run)
            new = chances[(chances > least) & self._is_open(word)[run]]
            expected_right = count.expected_right + float(new.sum())
            count = _GuessCount(basis, self.encoded, count.guesses + len(new), expected_right)
        self._counts[word] = count
        return count

    def _decided(self, live: LiveModel) -> _ByWord:
        model = live.model
        if self._by_word is None or self._by_word.model is not model:
            words, decision = model.vocabulary.words, model.decision
            least = np.maximum(decision.chances_at_threshold(len(words)), _LEAST_SHOWN)
            self._by_word = _ByWord(model, least, decision.reasons(words))
        return self._by_word

    def _add_new_words(self, live: LiveModel) -> None:
        if len(self._columns) < len(self.spellings):
            new = {word: it for word, it in self.spellings.items() if word not in self._columns}
            live.add_words(new.values())
            self._columns |= {word: live.model.vocabulary.require(it) for word, it in new.items()}

    def _tell(self, photo: int) -> None:
        if self._live:
            self._live.tell(photo, self._said(photo))

    def _said(self, photo: int) -> PhotoJudgements[str]:
        standing = self.standings[photo]
        keywords, confirmed, wrong = (
            frozenset(map(self._name, words))
            for words in (standing.keywords, standing.confirmed, standing.rejected)
        )
        return PhotoJudgements(keywords, confirmed, wrong)

    def _name(self, word: str) -> str:
        """The model's spelling, if it has the word."""
        if self._live and word in self._columns:
            return self._live.model.vocabulary.words[self._columns[word]]
        return self.spellings[word]

    def _is_open(self, word: str) -> Flags:
        is_open = self.is_read().copy()
        is_open[[*self._judged[word], *self._named_by_a_face(word)]] = False
        return is_open

    def _named_by_a_face(self, word: str) -> set[int]:
        """The photos with a face whose name is the word's last level. They are not asked about."""
        return self._with_face.get(key(levels(word)[-1]), set())
