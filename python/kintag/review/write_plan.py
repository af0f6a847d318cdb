"""The guesses that writing would add, worked out before any file is changed."""

from collections import defaultdict
from itertools import compress
from typing import NamedTuple

import numpy as np

from kintag.arrays import Flags
from kintag.keywords.spelling import without_parents
from kintag.model.live import LiveModel
from kintag.review.state import ReviewState
from kintag.words import MaybeMisread


class Guess(NamedTuple):
    """One word's chance for the tile with this cover."""

    photo: int
    chance: float


def plan_writing(state: ReviewState, precision: float, passes: Flags) -> dict[str, list[Guess]]:
    """Return, by word, the waiting guesses that are sure enough for this precision.

    A guess that is in a sidecar and has yet to be embedded need not be sure. Only encoded photos
    count, so nothing is written from the chances of the last review.

    A rejected word is never among them, as `ReviewState._waiting` leaves it out. `KeywordWriter`
    checks the files again, for rejections that another program has made since.
    """
    predictions = state.predictions
    live = predictions.live_model()
    if live is None:
        return {}
    needed = live.model.decision.least_chances(precision, len(live.model.vocabulary))
    is_wanted = passes & predictions.is_encoded

    by_photo: defaultdict[int, dict[str, float]] = defaultdict(dict)
    for word, spelling in state.index.spellings.items():
        word_tiles = state.tiles_of(word)
        waiting = word_tiles.waiting
        if not len(waiting.photos) or isinstance(spelling, MaybeMisread):
            continue
        is_due = waiting.chances >= needed[predictions.column(word)]
        is_due |= np.isin(waiting.photos, word_tiles.unembedded)
        photos, chances = waiting.where(is_due & is_wanted[waiting.photos])
        for photo, chance in zip(photos.tolist(), chances.tolist(), strict=True):
            by_photo[photo][word] = chance

    plan: defaultdict[str, list[Guess]] = defaultdict(list)
    for photo, by_word in sorted(by_photo.items()):
        for word in _fitting_together(state, live, photo, by_word):
            plan[word].append(Guess(photo, by_word[word]))
    return dict(plan)


def _fitting_together(
    state: ReviewState, live: LiveModel, photo: int, chances: dict[str, float]
) -> list[str]:
    """Return a tile's guesses, without incompatible places and words that a child implies."""
    guesses = list(chances)
    exclusion = live.model.place_exclusion
    if exclusion:
        column = state.predictions.column
        guesses.sort(key=lambda word: -chances[word])
        present = []
        for file in state.catalogue.tiles.files_of(photo):
            words = state.index.of_photo[file]
            present += [column(word) for word in (*words.own, *words.written)]
        are_allowed = exclusion.are_allowed_for_one([column(word) for word in guesses], present)
        guesses = list(compress(guesses, are_allowed))
    return without_parents(guesses)
