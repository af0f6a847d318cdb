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


Plan = dict[str, list[Guess]]
"""The guesses to write, by word."""


def plan_writing(state: ReviewState, precision: float, passes: Flags) -> Plan:
    """Return the waiting guesses that are sure enough for this precision.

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

    plan = {}
    for word, spelling in state.index.spellings.items():
        word_tiles = state.tiles_of(word)
        waiting = word_tiles.waiting
        if not len(waiting.photos) or isinstance(spelling, MaybeMisread):
            continue
        is_due = waiting.chances >= needed[predictions.column(word)]
        is_due |= np.isin(waiting.photos, word_tiles.unembedded)
        photos, chances = waiting.where(is_due & is_wanted[waiting.photos])
        plan[word] = list(map(Guess, photos.tolist(), chances.tolist()))

    plan = _precise_enough(state, plan, precision)
    # Again, since a word's children may have taken the place of its surest guesses.
    return _precise_enough(state, _without_conflicts(state, live, plan), precision)


def _precise_enough(state: ReviewState, plan: Plan, precision: float) -> Plan:
    """Drop each word's least sure guesses, until the mean chance of the rest is the precision.

    The model's own cut is not enough. It was measured on tagged photos, and lets sure guesses make
    up for doubtful ones. Here the sure ones may be fewer, or may have been confirmed already.
    """
    precise = {}
    for word, guesses in plan.items():
        unembedded = set(state.tiles_of(word).unembedded.tolist())
        kept = [guess for guess in guesses if guess.photo in unembedded]
        new = [guess for guess in guesses if guess.photo not in unembedded]
        new.sort(key=lambda guess: -guess.chance)
        surplus = np.cumsum([guess.chance - precision for guess in new])
        kept += compress(new, surplus >= 0)
        if kept:
            precise[word] = sorted(kept)
    return precise


def _without_conflicts(state: ReviewState, live: LiveModel, plan: Plan) -> Plan:
    by_photo: defaultdict[int, dict[str, float]] = defaultdict(dict)
    for word, guesses in plan.items():
        for photo, chance in guesses:
            by_photo[photo][word] = chance

    by_word: defaultdict[str, list[Guess]] = defaultdict(list)
    for photo, chances in by_photo.items():
        for word in _fitting_together(state, live, photo, chances):
            by_word[word].append(Guess(photo, chances[word]))
    return by_word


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
