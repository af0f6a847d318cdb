"""A scripted owner of `trip_archive`, who works through the requests of the real review server.

The owner passes over any pair of photo and word that has no truth, and no figure counts such a
pair. The owner also never sees up to three photos of each name, so that something is left to write.
"""

import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import kintag
from kintag.review.folder import Folder
from review_client import Review
from trip_archive import NAMES, PETS, REVISITED, SUBJECTS, TOYS, VISITED_ONCE, Photo

PERCENT = 85
WORDS = (*SUBJECTS, *NAMES.values(), VISITED_ONCE, REVISITED)
KINDS = {"subjects": SUBJECTS, "pets": tuple(PETS.values()), "toys": tuple(TOYS.values())}
_UNSEEN_OF_A_NAME = 3
_ROUNDS = 2
# Of the archive: the candidates seen in one round of a word, and the photos reviewed as a whole.
_SHARE_AT_ONCE, _SHARE_REVIEWED_WHOLE = 0.006, 0.1
_LEAST_SHOWN = 0.1


class Owner:
    """Photos are numbered as the server has them."""

    def __init__(self, review: Review, photos: Sequence[Photo], seed: int) -> None:
        assert review.get("folder")["photos"] == [photo.name for photo in photos]
        self.review, self.photos = review, photos
        self._random = np.random.default_rng(seed)
        self.is_seen = np.ones(len(photos), bool)
        for name in NAMES.values():
            having = self._random.permutation(self.having(name))
            unseen = min(_UNSEEN_OF_A_NAME, len(having) - 2)
            self.is_seen[having] = np.arange(len(having)) >= unseen

    def having(self, word: str) -> list[int]:
        return [at for at, photo in enumerate(self.photos) if photo.truth(word)]

    def type_names(self) -> None:
        """Each name on two or three photos, one town on its trip, and one on two of three trips."""
        for name in NAMES.values():
            self._decide([at for at in self.having(name) if self.is_seen[at]], name, True)
        self._decide(self.having(VISITED_ONCE), VISITED_ONCE, True)
        visits = self.having(REVISITED)
        last = self.photos[visits[-1]].trip
        self._decide([at for at in visits if self.photos[at].trip != last], REVISITED, True)

    def yeses_only(self) -> None:
        """Confirm the right ones among each word's first candidates, and scroll past the others."""
        self._by_word([True])

    def yes_and_no(self) -> None:
        """Judge each word's first candidates."""
        self._by_word([True, False])

    def whole_photos(self) -> None:
        """Give random photos all their words, and reject every wrong guess that they show."""
        count = round(_SHARE_REVIEWED_WHOLE * len(self.photos))
        for at in self._random.permutation(np.flatnonzero(self.is_seen))[:count].tolist():
            photo, shown = self.photos[at], self.review.get(f"photo/{at}")["words"]
            wrong = [it["word"] for it in shown if photo.truth(it["word"]) is False]
            for words, verdict in ((sorted(photo.right), "confirmed"), (wrong, "rejected")):
                if words:
                    self.review.post("decide", photos=[at], words=words, verdict=verdict)

    def _by_word(self, verdicts: list[bool]) -> None:
        at_once = max(2, int(_SHARE_AT_ONCE * len(self.photos)))
        for word in [*SUBJECTS, *NAMES.values()] * _ROUNDS:
            candidates = self.review.get("word/candidates", word=word)["photos"]
            first = [at for at in candidates if self.is_seen[at]][:at_once]
            for verdict in verdicts:
                photos = [at for at in first if self.photos[at].truth(word) is verdict]
                self._decide(photos, word, verdict)

    def _decide(self, photos: list[int], word: str, is_right: bool) -> None:
        if photos:
            answer = self.review.decide(photos, word, "confirmed" if is_right else "rejected")
            assert not answer["problems"], answer


Style = Callable[[Owner], None]
STYLES: dict[str, Style] = {
    "yeses only": Owner.yeses_only,
    "yes and no": Owner.yes_and_no,
    "whole photos": Owner.whole_photos,
}


class Written(NamedTuple):
    """The guesses on disk for some words.

    Attributes:
        missed: The right pairs with no verdict and no guess.
        total_chance: The sum of the chances that the page gave the right and the wrong guesses.
    """

    right: int
    wrong: int
    without_truth: int
    missed: int
    total_chance: float

    @property
    def expected_precision(self) -> float:
        return self.total_chance / (self.right + self.wrong) if self.right + self.wrong else np.nan

    @property
    def precision(self) -> float:
        return self.right / (self.right + self.wrong) if self.right + self.wrong else np.nan

    @property
    def recall(self) -> float:
        return self.right / (self.right + self.missed) if self.right + self.missed else np.nan


class Difference(NamedTuple):
    """Between two tables of chances. Most are near 0, so `mean_shown` leaves those out."""

    mean: float
    mean_shown: float
    greatest: float

    @classmethod
    def between(cls, first: np.ndarray, second: np.ndarray) -> "Difference":
        is_open = ~np.isnan(first)
        gaps = np.abs(first - second)[is_open]
        is_shown = np.maximum(first, second)[is_open] >= _LEAST_SHOWN
        return cls(float(gaps.mean()), float(gaps[is_shown].mean()), float(gaps.max()))


class Figures(NamedTuple):
    """Of one review.

    Attributes:
        trip_spread: The share of other photos for which the word typed on one trip is guessed.
        next_visit: The median chance of the town typed on two of its trips, on its third.
    """

    written: dict[str, Written]
    trip_spread: float
    next_visit: float
    from_train: Difference
    from_restart: Difference


def measure(
    folder: Path, photos: Sequence[Photo], style: Style, seed: int, features: str = "best"
) -> Figures:
    """Review the archive and write the guesses. Then start again, and train on the folder."""
    options = ["--features", features]
    if features == "best":  # Other features read no text, and `train` refuses them a list.
        options += ["--words", ",".join(SUBJECTS)]
    with Review(folder, *options) as review:
        owner = Owner(review.encoded(), photos, seed)
        owner.type_names()
        style(owner)
        page = page_chances(review, len(photos))
        [trip] = [it for it in review.get("words")["words"] if it["word"] == VISITED_ONCE]
        assert not review.post("write", percent=PERCENT)["problems"]
    with Review(folder, *options) as review:
        restarted = page_chances(review.encoded(), len(photos))

    files = Folder(folder, None, sys.exit)
    written = {kind: written_guesses(files, photos, words, page) for kind, words in KINDS.items()}

    # The page takes a keyworded photo's own words as evidence, and `predict_proba` does not.
    page[[files.read(at).words.is_wholly_keyworded for at in range(len(photos))]] = np.nan
    return Figures(
        written=written,
        trip_spread=trip["guesses"] / (len(photos) - trip["confirmed"]),
        next_visit=float(np.nanmedian(page[owner.having(REVISITED), WORDS.index(REVISITED)])),
        from_train=Difference.between(page, _trained_chances(files, options)),
        from_restart=Difference.between(page, restarted),
    )


def page_chances(review: Review, photos: int) -> np.ndarray:
    """Photos by `WORDS`, to the nearest percent. A pair with a verdict has NaN."""
    chances = np.full((photos, len(WORDS)), np.nan)
    for column, word in enumerate(WORDS):
        ranking = review.get("word/candidates", word=word)
        chances[ranking["photos"], column] = np.array(ranking["percents"]) / 100
    return chances


def written_guesses(
    files: Folder, photos: Sequence[Photo], words: Iterable[str], chances: np.ndarray
) -> Written:
    """As read back from the sidecars. `chances` are the `page_chances` from before the write."""
    truths, missed, total_chance = [], 0, 0.0
    for at, photo in enumerate(photos):
        found = files.read(at).words
        for word in words:
            if word in found.written.values():
                truths.append(photo.truth(word))
                if photo.truth(word) is not None:
                    total_chance += chances[at, WORDS.index(word)]
            elif photo.truth(word) and word not in found.own.values():
                missed += 1
    return Written(
        truths.count(True), truths.count(False), truths.count(None), missed, total_chance
    )


def _trained_chances(files: Folder, options: list[str]) -> np.ndarray:
    model = files.top.with_suffix(".kintag")
    command = [sys.executable, "-m", "kintag", "train", files.top, "-o", model, *options]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    annotator = kintag.Annotator.load(model, cache=True)
    by_word = dict(zip(annotator.words, annotator.predict_proba(files.photos).T, strict=True))
    unknown = np.zeros(len(files.photos))
    return np.column_stack([by_word.get(word, unknown) for word in WORDS]).round(2)
