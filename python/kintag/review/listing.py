"""The tiles that the grid shows, in their order."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from kintag.arrays import Flags, Floats, Integers
from kintag.errors import InputError
from kintag.review.state import ReviewState


class Section(NamedTuple):
    """A heading, and the number of tiles under it."""

    title: str
    detail: str
    size: int


@dataclass(frozen=True, eq=False)
class Listing:
    """The tiles that the grid shows.

    Attributes:
        photos: Their covers, in the order to show them.
        chances: The chance of each, if they are ranked by one.
        is_ranked: Whether the order means anything, so that grouping must keep to it.
        sections: The headings over successive runs of them, if there are any.
        word: The key of the word that they are listed for, if there is one.
    """

    photos: Integers
    chances: Floats | None = None
    is_ranked: bool = False
    sections: list[Section] = field(default_factory=list)
    word: str | None = None

    @classmethod
    def surest_first(cls, chances: Floats, among: Flags) -> Self:
        """Rank some tiles by their chances. Both arrays have an entry for every photo."""
        photos = np.flatnonzero(among)
        photos = photos[np.argsort(-chances[photos], kind="stable")]
        return cls(photos, chances[photos], is_ranked=True)


def candidates(state: ReviewState, word: str, passes: Flags) -> Listing:
    """List the tiles without a verdict on a word: its guesses, the rest, then those written."""
    word_tiles = state.tiles_of(word)
    chances = state.predictions.chances(word)
    is_open = passes & (state.predictions.is_encoded | (chances > 0))
    is_open[word_tiles.settled] = False

    ranked = Listing.surest_first(chances, is_open).photos
    is_waiting = np.isin(ranked, word_tiles.waiting.photos)
    is_written = np.isin(ranked, word_tiles.written)
    parts = {
        "Guesses waiting": ranked[is_waiting],
        "Less likely": ranked[~is_waiting & ~is_written],
        "Written already": ranked[is_written],
    }
    photos = np.concatenate(list(parts.values()))
    sections = [Section(title, "", len(part)) for title, part in parts.items() if len(part)]
    return Listing(photos, chances[photos], is_ranked=True, sections=sections, word=word)


def written(state: ReviewState, word: str, passes: Flags) -> Listing:
    """List the tiles that have a word as a written guess, surest first."""
    is_written = np.zeros(len(passes), bool)
    is_written[state.tiles_of(word).written] = True
    ranked = Listing.surest_first(state.predictions.chances(word), passes & is_written)
    return Listing(ranked.photos, ranked.chances, is_ranked=True, word=word)


def judged(state: ReviewState, word: str, verdict: bool, passes: Flags) -> Listing:
    """List the tiles that have a word, or those for which it was rejected."""
    word_tiles = state.tiles_of(word)
    photos = word_tiles.rejected
    if verdict:
        photos = word_tiles.confirmed
    return Listing(photos[passes[photos]], word=word)


def most_alike(state: ReviewState, photo: int, passes: Flags) -> Listing:
    """List the encoded tiles, starting with the one that is most like a photo."""
    live = state.predictions.live_model()
    is_encoded = state.predictions.is_encoded
    if live is None or not is_encoded[photo]:
        raise InputError("that photo has not been encoded yet")
    photos = live.table.nearest_first(photo, np.flatnonzero(passes & is_encoded))
    return Listing(photos, is_ranked=True)
