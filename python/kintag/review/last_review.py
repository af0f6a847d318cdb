"""A copy of a review's state in the user's cache, so that the next start has something to show.

Reading, training and scoring 20,000 photos takes many seconds. Meanwhile the page shows this copy,
and each part of it is replaced as the real one arrives. No file is ever changed on the strength of
its words or chances. The copy also tells which photos are new.
"""

import json
import os
from collections.abc import Iterable, Mapping
from datetime import date
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple, Self
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Doubles, Flags, Floats, Integers
from kintag.files.drafts import replacing
from kintag.keywords.spelling import key
from kintag.review.folder import Folder
from kintag.review.photo_words import PhotoWords
from kintag.review.predictions import Prediction, ScoredPhotos, WordRule
from kintag.review.state import ReviewState
from kintag.words import surely_spelled

_SUBFOLDER = "reviews"
_FORMAT = 2  # It is part of the file's name, so another format is never opened.
_GONE = -1


def file_for(real_folder: Path, cache: Path) -> Path:
    """Return the file that holds the last review of a folder."""
    name = sha256(os.fsencode(real_folder)).hexdigest()[:32]
    return cache / _SUBFOLDER / f"{name}-{_FORMAT}.npz"


def remembered_files(cache: Path) -> list[Path]:
    """Return the files of the last reviews of all folders."""
    return list((cache / _SUBFOLDER).glob("*.npz"))


class LastReview(NamedTuple):
    """What is saved. Arrays go into the file as they are, and the other fields as JSON.

    Attributes:
        day: When it was saved, as ISO 8601, like `new_since`.
        stamps: Each photo's size and modification time.
        towns: Pairs of a photo and the town of its trip.
        word_sets: The distinct words of photos, each as four lists in the order of `PhotoWords`.
        word_set_numbers: Each photo's position in those.
        rules: By the spelling of each word, its `WordRule`.
        likely_photos: Those of each word in turn, like `likely_chances`.
        likely_counts: How many each word has.
    """

    day: str
    names: list[str]
    stamps: Integers
    captures: Doubles
    digests: Integers
    raw_of: Integers
    is_new: Flags
    new_since: str | None
    towns: list[tuple[int, str]]
    word_sets: list[Any]
    word_set_numbers: Integers
    rules: dict[str, Any]
    likely_photos: NDArray[np.int32]
    likely_chances: Floats
    likely_counts: list[int]

    @classmethod
    def of(cls, folder: Folder, state: ReviewState) -> Self:
        """Copy a state, without the words that may be misread, as that doubt cannot be saved."""
        catalogue = state.catalogue
        index = state.index

        def spelled(words: Iterable[str]) -> tuple[str, ...]:
            return tuple(surely_spelled(index.spellings[word] for word in words))

        numbers: dict[tuple[tuple[str, ...], ...], int] = {}
        word_set_numbers = []
        for words in index.of_photo:
            word_set = (words.own, sorted(words.confirmed), words.rejected, words.written)
            word_set_numbers.append(numbers.setdefault(tuple(map(tuple, word_set)), len(numbers)))
        predictions = {
            spelling: state.predictions.of_word(key(spelling))
            for spelling in spelled(index.spellings)
        }
        likely = [prediction.likely for prediction in predictions.values()]
        likely_photos = np.concatenate([[], *(scored.photos for scored in likely)])
        likely_chances = np.concatenate([[], *(scored.chances for scored in likely)])
        new_since = None
        if catalogue.new_since:
            new_since = catalogue.new_since.isoformat()
        return cls(
            day=date.today().isoformat(),
            names=folder.names,
            stamps=_stamps_of(folder),
            captures=catalogue.captures.copy(),
            digests=catalogue.digests.copy(),
            raw_of=catalogue.raw_of.copy(),
            is_new=catalogue.is_new,
            new_since=new_since,
            towns=list(catalogue.towns.items()),
            word_sets=[list(map(spelled, word_set)) for word_set in numbers],
            word_set_numbers=np.array(word_set_numbers),
            rules={spelling: prediction.rule for spelling, prediction in predictions.items()},
            likely_photos=likely_photos.astype(np.int32),
            likely_chances=likely_chances.astype(np.float32),
            likely_counts=[len(scored.photos) for scored in likely],
        )

    @classmethod
    def load(cls, file: Path) -> Self | None:
        """Read the file, or return None if it is missing or its checksums show damage."""
        try:
            with np.load(file) as archive:
                arrays: dict[str, Any] = dict(archive)
            return cls(**json.loads(arrays.pop("json").tobytes()), **arrays)
        except (OSError, ValueError, EOFError, BadZipFile):
            return None

    def save(self, file: Path) -> None:
        """Write the file for its owner alone, since it names photos, words and places."""
        fields = self._asdict()
        arrays: dict[str, Any] = {
            name: value for name, value in fields.items() if isinstance(value, np.ndarray)
        }
        text = json.dumps({name: value for name, value in fields.items() if name not in arrays})
        file.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.parent.mkdir(mode=0o700, exist_ok=True)
        with replacing(file) as draft, draft.open("wb") as opened:
            np.savez(opened, json=np.frombuffer(text.encode(), np.uint8), **arrays)

    def restore(self, folder: Folder, state: ReviewState) -> None:
        """Fill a new state, for the photos that still have their name, size and date."""
        numbers = state.catalogue.numbers
        # For each photo of the last review, its number in this one.
        now = np.array([numbers.get(name, _GONE) for name in self.names])
        stamps = _stamps_of(folder)
        self._find_new_photos(state, now, stamps)

        now[(self.stamps != stamps[now]).any(axis=1)] = _GONE
        stays = now != _GONE
        catalogue = state.catalogue
        catalogue.captures[now[stays]] = self.captures[stays]
        catalogue.digests[now[stays]] = self.digests[stays]
        pair_stays = stays & stays[self.raw_of]
        catalogue.raw_of[now[pair_stays]] = now[self.raw_of[pair_stays]]
        catalogue.towns = {int(now[photo]): town for photo, town in self.towns if stays[photo]}

        word_sets = [_photo_words(*lists) for lists in self.word_sets]
        state.index.add_words(self.rules)
        for photo, number in np.column_stack([now, self.word_set_numbers])[stays].tolist():
            state.index.update(photo, word_sets[number])
        state.predictions.remembered = {
            state.index.key(word): prediction for word, prediction in self._predictions(now).items()
        }

    def _find_new_photos(self, state: ReviewState, now: Integers, stamps: Integers) -> None:
        """A photo that was only moved or renamed is not new. New photos stay so until more come."""
        catalogue = state.catalogue
        stays = now != _GONE
        was_new = {
            tuple(self.stamps[photo]): self.is_new[photo] for photo in np.flatnonzero(~stays)
        }
        has_arrived = np.ones(len(stamps), bool)
        has_arrived[now[stays]] = False
        catalogue.is_new[now[stays]] = self.is_new[stays]
        for photo in np.flatnonzero(has_arrived):
            stamp = tuple(stamps[photo])
            if stamp in was_new:
                has_arrived[photo] = False
                catalogue.is_new[photo] = was_new[stamp]

        if has_arrived.any():
            catalogue.is_new = has_arrived
            catalogue.new_since = date.fromisoformat(self.day)
        elif self.new_since:
            catalogue.new_since = date.fromisoformat(self.new_since)

    def _predictions(self, now: Integers) -> Mapping[str, Prediction]:
        predictions = {}
        start = 0
        everything = ScoredPhotos(now[self.likely_photos], self.likely_chances)
        for (word, rule), count in zip(self.rules.items(), self.likely_counts, strict=True):
            own = slice(start, start + count)
            likely = ScoredPhotos(everything.photos[own], everything.chances[own])
            predictions[word] = Prediction(likely.where(likely.photos != _GONE), WordRule(*rule))
            start += count
        return predictions


def _stamps_of(folder: Folder) -> Integers:
    return np.array([(status.size, status.modified) for status in folder.statuses], np.int64)


def _photo_words(
    own: list[str], confirmed: list[str], rejected: list[str], written: list[str]
) -> PhotoWords:
    def by_key(words: list[str]) -> dict[str, str]:
        return {key(word): word for word in words}

    return PhotoWords(by_key(own), set(by_key(confirmed)), by_key(rejected), by_key(written))
