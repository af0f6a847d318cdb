"""The state as the JSON that the page reads. The caller holds the state's lock."""

from collections.abc import Mapping
from enum import IntFlag
from typing import Any

import numpy as np

from kintag.arrays import Flags, Integers
from kintag.review import details
from kintag.review.dates import Period
from kintag.review.listing import Listing
from kintag.review.state import ReviewState
from kintag.review.write_plan import Guess

Answer = dict[str, Any]

_LEAST_SURE_SHOWN = 6


class Badge(IntFlag):
    """What a tile shows beside its picture. `BADGES` in `page/grid.js` has the same values."""

    WRITTEN = 1
    RAW_AND_JPEG = 2
    COPIES = 4
    HAS_OWN_WORDS = 8


def overview(state: ReviewState, passes: Flags) -> Answer:
    """Return what the filters can offer, and how many tiles pass them."""
    catalogue = state.catalogue
    tiles = state.catalogue.tiles
    new_since = None
    if catalogue.new_since:
        new_since = str(Period(catalogue.new_since, catalogue.new_since))
    return {
        "passing": int(passes.sum()),
        "months": catalogue.dates.months(),
        "has_undated": not catalogue.dates.is_dated.all(),
        "new": int(tiles.where_all(catalogue.is_new).sum()),
        "new_since": new_since,
        "unreadable": len(tiles.covers(catalogue.unreadable)),
    }


def word_summary(state: ReviewState, word: str, passes: Flags) -> Answer:
    """Return a word's counts of tiles, and the expected precision of its waiting guesses."""

    def count(photos: Integers) -> int:
        if not len(photos):  # True of most words of a long list, and quicker.
            return 0
        return int(np.count_nonzero(passes[photos]))

    word_tiles = state.tiles_of(word)
    guesses = count(word_tiles.waiting.photos)
    precision = 0.0
    if guesses:
        photos, chances = word_tiles.waiting
        precision = float(chances[passes[photos]].sum()) / guesses
    return {
        "word": state.index.spellings[word],
        "confirmed": count(word_tiles.confirmed),
        "rejected": count(word_tiles.rejected),
        "written": count(word_tiles.written),
        "guesses": guesses,
        "precision": round(precision, 3),
        "withheld": word_tiles.rule.withheld,
        "kind": word_tiles.rule.kind,
    }


def listing(state: ReviewState, shown: Listing) -> Answer:
    """Return what the grid shows. `percents` and `badges` have an entry for each of `photos`."""
    percents = None
    if shown.chances is not None:
        percents = np.rint(100 * shown.chances).astype(int).tolist()
    return {
        "photos": shown.photos.tolist(),
        "percents": percents,
        "is_ranked": shown.is_ranked,
        "is_for_word": shown.word is not None,
        "badges": _badges(state, shown.word)[shown.photos].tolist(),
        "sections": [section._asdict() for section in shown.sections],
    }


def photo(state: ReviewState, number: int) -> Answer:
    """Return the words, date and files of an enlarged photo."""
    catalogue = state.catalogue
    return {
        "words": [word._asdict() for word in details.words_of(state, number)],
        "can_locate": details.regions_of(state, number) is not None,
        "date": str(catalogue.dates.period_of(number) or ""),
        "files": catalogue.tiles.files_of(number),
    }


def write_plan(state: ReviewState, plan: Mapping[str, list[Guess]]) -> Answer:
    """Return each word with its count, its mean chance, and its least sure guesses."""
    words = []
    for word, guesses in sorted(plan.items()):
        is_unembedded = np.isin([guess.photo for guess in guesses], state.tiles_of(word).unembedded)
        least_sure = sorted(guesses, key=lambda guess: guess.chance)[:_LEAST_SURE_SHOWN]
        words.append(
            {
                "word": state.index.spellings[word],
                "guesses": len(guesses),
                "precision": round(sum(guess.chance for guess in guesses) / len(guesses), 3),
                "unembedded": int(is_unembedded.sum()),
                "least_sure": [guess._asdict() for guess in least_sure],
            }
        )
    return {
        "photos": len({guess.photo for guesses in plan.values() for guess in guesses}),
        "guesses": sum(map(len, plan.values())),
        "words": words,
        "encoded": state.predictions.encoded,
    }


def _badges(state: ReviewState, word: str | None) -> Integers:
    """Return each photo's badges. In a word's listing, only that word counts as written."""
    catalogue = state.catalogue
    tiles = state.catalogue.tiles
    badges = np.zeros(len(catalogue.names), np.int64)
    is_mixed = tiles.where_any(catalogue.is_raw) & tiles.where_any(~catalogue.is_raw)
    badges[is_mixed] |= Badge.RAW_AND_JPEG
    badges[(tiles.sizes > 1) & ~is_mixed] |= Badge.COPIES
    if word is None:
        badges[tiles.where_any(state.index.has_guesses)] |= Badge.WRITTEN
        badges[tiles.where_any(state.index.has_own_words)] |= Badge.HAS_OWN_WORDS
    else:
        badges[state.tiles_of(word).written] |= Badge.WRITTEN
    return badges
