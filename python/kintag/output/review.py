"""What a report shows of each photo: a thumbnail, its words and the neighbours behind them."""

import base64
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from kintag.data.training_set import photo_digest
from kintag.errors import ImageError, InputError
from kintag.features.pipeline import Steps, map_photos
from kintag.files.paths import is_file
from kintag.files.text import Decoder
from kintag.keywords.faces import Faces, FullNames
from kintag.keywords.photo import PhotoKeywords
from kintag.keywords.spelling import apart_from, distinct, key, keys
from kintag.model import explaining
from kintag.model.annotation import Vote
from kintag.model.batch import Batch
from kintag.model.model import Model
from kintag.model.streaming import stream
from kintag.model.tagging import Tagger
from kintag.output.pages import thumbnail
from kintag.pixels import Photo

_THUMBNAIL_SIDE = 256
_NEIGHBOUR_SIDE = 96
_VOTES_PER_WORD = 3


class Suggestion(NamedTuple):
    """A word for a photo. It starts unticked if the person has already decided against it."""

    word: str
    score: float
    ticked: bool
    zero_shot: bool
    votes: list[Vote]


class Card(NamedTuple):
    """One photo to review. `own` holds the words that the person has given it."""

    thumbnail: str
    own: list[str]
    suggestions: list[Suggestion]


class _PhotoDetails(NamedTuple):
    """What a card needs of a photo besides its scores, gathered while the photo is decoded."""

    thumbnail: str
    digest: int
    keywords: PhotoKeywords
    faces: Faces


class _Neighbour(NamedTuple):
    digest: int
    thumbnail: str


def cards(
    tagger: Tagger,
    photos: Iterable[Path],
    threads: int,
    encoding: str | None,
    known: Iterable[Sequence[str]] | None = None,
) -> Iterator[tuple[Any, Card | ImageError]]:
    """Each photo with its card, or with why it has none. A photo is decoded once."""
    model = tagger.model
    full_names = FullNames(tagger.shown.words)

    @cache  # It is asked of every word of every neighbour.
    def shown_as(word: str) -> str:
        return tagger.shown.words[tagger.shown.require(word)]

    def look(photo: Photo) -> _PhotoDetails:
        try:
            keywords = PhotoKeywords.read(Path(str(photo.source)), Decoder(encoding))
            keywords.own()  # It raises if they cannot be read.
            faces = keywords.faces()
        except InputError as error:
            raise ImageError(f"{photo.source!s}: {error}") from error
        faces = faces.renamed(full_names.of(faces.bare))
        picture = _data_address(photo, _THUMBNAIL_SIDE)
        return _PhotoDetails(picture, photo_digest(photo), keywords, faces)

    def conclude(batch: Batch) -> Iterator[Card]:
        for at, (words, scores, zero_shot) in enumerate(tagger.answers(batch)):
            picture, digest, keywords, faces = batch.inspected[at]
            votes = _votes(model, batch, at, shown_as)
            # `add` replaces a known photo's words, so those that it has must be on its card.
            rows = model.roster.rows_with_digest(digest)
            taught = [word for row in rows for word in model.words_of(row)]
            judged = bool(taught) or digest in model.roster.corrected
            own = distinct([*keywords.own(), *faces.words, *taught])
            new = apart_from(words, own)
            rejected = keys(keywords.rejected())
            suggestions = [
                Suggestion(
                    word,
                    score,
                    ticked=not judged and key(word) not in rejected,
                    zero_shot=word in zero_shot,
                    votes=votes.get(word, [])[:_VOTES_PER_WORD],
                )
                for word, score in zip(words, scores, strict=True)
                if word in new
            ]
            yield Card(picture, own, suggestions)

    return stream(model, photos, conclude, threads=threads, known=known, inspect=look)


def neighbour_thumbnails(
    model: Model, ids: Iterable[str], folders: Sequence[Path], threads: int
) -> dict[str, str]:
    """A thumbnail for each training photo that is found, unchanged, under one of `folders`."""

    def look(photo: Photo) -> _Neighbour:
        return _Neighbour(photo_digest(photo), _data_address(photo, _NEIGHBOUR_SIDE))

    steps: Steps[_Neighbour] = Steps(look)
    found: dict[str, str] = {}
    wanted = set(ids)
    for folder in folders:
        names = {folder / name: name for name in wanted - set(found) if is_file(folder / name)}
        for path, seen in map_photos(names, steps, decoding=model.decoding, threads=threads):
            name = names[Path(str(path))]
            if isinstance(seen, ImageError):
                continue
            # Another photo of the same name must not pass as the neighbour.
            rows_with_name = set(model.roster.rows_with_id(name))
            if rows_with_name.intersection(model.roster.rows_with_digest(seen.digest)):
                found[name] = seen.thumbnail
    return found


def _data_address(photo: Photo, side: int) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(thumbnail(photo, side, 70)).decode()}"


def _votes(
    model: Model, batch: Batch, photo: int, shown_as: Callable[[str], str]
) -> dict[str, list[Vote]]:
    """For each word as it is shown, the neighbours that speak for it, heaviest first."""
    votes: dict[str, list[Vote]] = {}
    for vote, words in explaining.voters(model, batch.evidence, photo):
        if vote.weight > 0:
            for word in words:
                votes.setdefault(shown_as(word), []).append(vote)
    for word_votes in votes.values():
        word_votes.sort(key=lambda vote: -vote.weight)
    return votes
