"""What the page says beside an enlarged photo."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from kintag.arrays import Floats
from kintag.errors import InputError
from kintag.features.regions import Regions
from kintag.model import locating
from kintag.model.live import LiveModel
from kintag.review.predictions import LEAST_GUESSED
from kintag.review.state import ReviewState
from kintag.review.towns import town_at

_MOST_GUESSES = 12
_MOST_EXAMPLES = 4


class WordOfPhoto(NamedTuple):
    """One row beside the photo.

    Attributes:
        chance: The model's, unless there is a verdict or the photo has not been encoded.
        written: Whether it is in the files as a guess.
        behind: The examples that speak for it: numbers of photos, or ids in a saved model.
    """

    word: str
    verdict: bool | None
    chance: float | None
    written: bool
    behind: list[int | str]


class Location(NamedTuple):
    """A word's heat map in one photo, and any reason why that says little."""

    heat: Floats
    why_in_no_region: str | None


def words_of(state: ReviewState, photo: int) -> list[WordOfPhoto]:
    """Return a tile's own words, then its written and likeliest guesses, then its rejections."""
    index = state.index
    files = [index.of_photo[each] for each in state.catalogue.tiles.files_of(photo)]
    own = {word: True for words in files for word in words.own}
    rejected = {word: False for words in files for word in words.rejected if word not in own}
    judged = {word for words in files for word in words.verdicts()}
    written = {word for words in files for word in words.written} - judged

    chances = state.predictions.chances_of(photo)
    likely = [
        word
        for word, chance in chances.items()
        if chance >= LEAST_GUESSED
        and word not in judged
        and photo not in index.named_by_a_face(word)
    ]

    def surest_first(words: Iterable[str]) -> list[str]:
        return sorted(words, key=lambda word: (-chances.get(word, 0), word))

    guesses = surest_first(written.union(surest_first(likely)[:_MOST_GUESSES]))
    verdicts = own | dict.fromkeys(guesses) | rejected
    chances_of_guesses = {word: chances.get(word) for word in guesses}
    return [
        WordOfPhoto(
            word=index.spellings[word],
            verdict=verdict,
            chance=chances_of_guesses.get(word),
            written=word in written,
            behind=_examples_behind(state, word, photo),
        )
        for word, verdict in verdicts.items()
    ]


def place_of(north: float, east: float) -> str:
    """Return a position's town and coordinates, or nothing if it is NaN."""
    if np.isnan(north):
        return ""
    coordinates = f"{_degrees(north, 'N', 'S')}, {_degrees(east, 'E', 'W')}"
    return "\n".join(filter(None, [town_at(north, east), coordinates]))


def _degrees(angle: float, positive: str, negative: str) -> str:
    if angle < 0:
        return f"{-angle:.4f}° {negative}"
    return f"{abs(angle):.4f}° {positive}"


def regions_of(state: ReviewState, photo: int) -> Regions | None:
    """Return a photo's regions, once it has been encoded by a model that keeps any."""
    live = state.predictions.live_model()
    if live:
        for _, block in live.table.regions(np.array([photo])).runs():
            return block.regions
    return None


def locate(state: ReviewState, word: str, photo: int) -> Location:
    """Return where the word with this key is seen in a photo."""
    live = state.predictions.live_model()
    regions = regions_of(state, photo)
    if live is None or regions is None:
        raise InputError("words are located only by SigLIP, in a photo that it has encoded")
    if word not in state.index.spellings:
        raise InputError("there is no such word")
    name = state.predictions.name(word)
    [heat] = locating.heat_maps(live.model, regions, [name])
    return Location(heat, locating.why_in_no_region(live.model, name))


def _examples_behind(state: ReviewState, word: str, photo: int) -> list[int | str]:
    """Return the two most similar photos with the word, then its voters, then other examples."""
    live = state.predictions.live_model()
    is_encoded = state.predictions.is_encoded
    if live is None or not is_encoded[photo]:
        return []
    cover_of = state.catalogue.tiles.cover_of
    confirmed = state.tiles_of(word).confirmed
    others = confirmed[is_encoded[confirmed] & (confirmed != cover_of[photo])]
    alike = live.table.nearest_first(photo, others)[:_MOST_EXAMPLES].tolist()

    name = state.predictions.name(word)
    voters: list[int | str] = []
    for row in live.table.voters(photo):
        if len(voters) == _MOST_EXAMPLES:
            break
        if name not in live.model.words_of(row):
            continue
        voter = _photo_of_row(state, live, row)
        if voter is None:
            voters.append(live.model.roster.ids[row])
        elif cover_of[voter] != cover_of[photo]:
            voters.append(int(cover_of[voter]))
    return list(dict.fromkeys([*alike[:2], *voters, *alike]))[:_MOST_EXAMPLES]


def _photo_of_row(state: ReviewState, live: LiveModel, row: int) -> int | None:
    """Return the photo of this folder that a row of the model holds, if there is one."""
    photo = live.photo_of(row)
    if photo is not None:
        return photo

    # A saved model knows its photos by their paths from some other folder. A namesake must also
    # have the row as its heaviest voter, or it is another picture.
    parts = live.model.roster.ids[row].split("/")
    for start in range(len(parts)):
        photo = state.catalogue.numbers.get("/".join(parts[start:]))
        if photo is not None and live.table.voters(photo)[:1] == [row]:
            return photo
    return None
