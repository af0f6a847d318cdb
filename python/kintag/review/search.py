"""The search box: finding out what kind of search a text is, and making it."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from kintag.arrays import Flags, Floats
from kintag.data.trips import UNDATED
from kintag.data.vocabulary import Vocabulary
from kintag.errors import InputError, NotApplicableError
from kintag.model.ranking import MOST_CHANCE, Query, parse_query, query_scores
from kintag.review.catalogue import Catalogue, searchable
from kintag.review.dates import Period
from kintag.review.filters import in_folders
from kintag.review.listing import Listing
from kintag.review.predictions import LEAST_GUESSED
from kintag.review.state import ReviewState
from kintag.review.towns import NEAR


class SearchResult(NamedTuple):
    """What was found, by which `kind` of search, and the other kinds that the text could be."""

    listing: Listing
    kind: str
    other_kinds: list[str]


def search(
    state: ReviewState, text: str, passes: Flags, kind: str | None, *, reads_text: bool
) -> SearchResult:
    """Search by the first that fits of `date`, `words`, `folder`, `file`, `place`, `description`.

    Args:
        kind: The one to take instead, if it fits.
        reads_text: Whether the model can rank photos by a description.
    """
    catalogue = state.catalogue
    vocabulary = Vocabulary(tuple(state.index.spellings.values()), state.index.synonyms)
    fitting: dict[str, Callable[[], Listing]] = {}

    def offer_files(kind: str, is_found: Flags) -> None:
        if is_found.any():
            photos = np.flatnonzero(passes & catalogue.tiles.where_any(is_found))
            fitting[kind] = partial(Listing, photos)

    period = Period.parse(text)
    if period:
        offer_files("date", catalogue.dates.within(period))
    query = parse_query(text, vocabulary)
    words = [word for terms in query for word, _ in terms]
    if not words:
        raise InputError("there is no word to search for")
    unknown = [word for word in words if not vocabulary.under(word)]
    if not unknown:
        fitting["words"] = partial(_by_query, state, query, vocabulary, passes)
    offer_files("folder", _in_folder_named(catalogue, text))
    offer_files("file", _is_named(catalogue, text))
    offer_files("place", _on_trip_to(catalogue, text))
    if period:  # A year without photos is still no description.
        fitting.setdefault("date", partial(Listing, np.empty(0, np.int64)))
    if unknown and reads_text:
        is_phrase = len(query) == 1 and all(wanted for _, wanted in query[0]) and "," not in text
        described = query
        if is_phrase:
            described = [[(text, True)]]
        fitting["description"] = partial(_by_query, state, described, vocabulary, passes)

    if not fitting:
        raise InputError(
            f"no photo has the word {unknown[0]!r}, and no date, folder, file or place fits; "
            "only SigLIP can search by a description"
        )
    if kind not in fitting:
        kind = next(iter(fitting))
    return SearchResult(fitting[kind](), kind, [other for other in fitting if other != kind])


def _finder(text: str) -> Callable[[str], bool]:
    """Return a test of paths, by which `sea` is not in `season` but `123` is in `DSC01234`."""
    wanted = searchable(text).strip("/")
    if any(map(str.isdigit, wanted)):
        return lambda path: wanted in path
    as_a_word = re.compile(rf"(?<![^\W\d_]){re.escape(wanted)}(?![^\W\d_])")
    return lambda path: wanted in path and bool(as_a_word.search(path))


def _in_folder_named(catalogue: Catalogue, text: str) -> Flags:
    has_text = _finder(text)
    return in_folders(catalogue, lambda folder: has_text(searchable(folder)))


def _is_named(catalogue: Catalogue, text: str) -> Flags:
    """Flag the photos whose name has the text or, if that has a slash, whose path has."""
    has_text = _finder(text)
    paths = catalogue.searchable_names
    if "/" in searchable(text):
        return np.array(list(map(has_text, paths)))
    return np.array([has_text(path.rpartition("/")[2]) for path in paths])


def _on_trip_to(catalogue: Catalogue, text: str) -> Flags:
    """Flag the photos of the trips whose heading names this town, this country, or both."""
    wanted = searchable(text)
    trips = []
    for photo, heading in catalogue.towns.items():
        place = searchable(heading.removeprefix(NEAR))
        if wanted in (place, *place.split(", ")):
            trips.append(catalogue.trips[photo])
    return np.asarray(np.isin(catalogue.trips, trips) & (catalogue.trips != UNDATED))


def _by_query(state: ReviewState, query: Query, vocabulary: Vocabulary, passes: Flags) -> Listing:
    """Rank as `kintag search` does. An unknown word is read as a description."""

    def chances(word: str) -> Floats:
        numbers = vocabulary.under(word)
        if not numbers:
            return _chances_for_description(state, word)
        keys = [state.index.key(vocabulary.words[number]) for number in numbers]
        best = _chances_with_verdicts(state, keys[0])
        for key in keys[1:]:
            np.maximum(best, _chances_with_verdicts(state, key), out=best)
        return best

    scores = query_scores(query, chances).astype(np.float32)
    is_known = state.predictions.is_encoded | (scores >= LEAST_GUESSED)
    return Listing.surest_first(scores, passes & is_known)


def _chances_with_verdicts(state: ReviewState, word: str) -> Floats:
    chances = np.minimum(state.predictions.chances(word), np.float32(MOST_CHANCE))
    word_tiles = state.tiles_of(word)
    chances[word_tiles.confirmed] = 1
    chances[word_tiles.rejected] = 0
    return chances


def _chances_for_description(state: ReviewState, text: str) -> Floats:
    live = state.predictions.live_model()
    if live is None:
        return np.zeros(len(state.catalogue.names), np.float32)
    try:
        return live.chances_for_text(text)
    except NotApplicableError as error:
        raise InputError(f"no photo has the word {text!r}, and {error}") from error
