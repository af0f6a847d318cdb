"""Ordering photos by how well they fit some keywords, or by how like one photo they are."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from kintag.arrays import Doubles, Flags
from kintag.data.vocabulary import Vocabulary
from kintag.errors import InputError, NotApplicableError
from kintag.features.pipeline import Steps, map_photos
from kintag.model.batch import Batch
from kintag.model.model import Model
from kintag.model.streaming import stream
from kintag.pixels import ImageLike, Photo
from kintag.search import VectorStore

# The chance of a word with no evidence. Above 0, so that the other words still order the photos.
_LEAST_CHANCE = 1e-6

MOST_CHANCE = 1 - 1e-6
"""The most that a guess counts for in a search, so that confirmed photos come first."""


class Match(NamedTuple):
    """A photo as it was given, and its score for keywords or its distance from a photo."""

    image: Any
    score: float


Query: TypeAlias = list[list[tuple[str, bool]]]
"""Alternatives, each of words that are all wanted or, if False, unwanted."""


def parse_query(text: str, vocabulary: Vocabulary) -> Query:
    """`sky sea OR sand NOT people`. The operators are capitals, and OR binds least."""
    if vocabulary.under(text) or not text.strip():
        return [[(word, True) for word in split_query(text, vocabulary)]]
    query: Query = [[]]
    _, *pieces = re.split(r"(?<![^\s,;])(OR|AND|NOT)(?![^\s,;])", f"AND {text}")
    for operator, part, following in zip(
        pieces[::2], pieces[1::2], [*pieces[2::2], ""], strict=True
    ):
        words = split_query(part.strip(" ,;"), vocabulary)
        if not words and (operator == "NOT" or following != "NOT"):
            raise InputError(f"a word to search for is missing in {text!r}")
        query += [[]] * (operator == "OR")
        query[-1] += [(word, operator != "NOT" or at > 0) for at, word in enumerate(words)]
    return query


def split_query(query: str, vocabulary: Vocabulary) -> list[str]:
    """The keywords in a query: between its commas, or else its longest known phrases."""
    if vocabulary.under(query):
        return [query]
    if ";" in query or "," in query:
        parts = query.split(";" if ";" in query else ",")
        return [part.strip() for part in parts if part.strip()]
    rest, words = query.split(), []
    while rest:
        phrases = (" ".join(rest[:end]) for end in range(len(rest), 1, -1))
        words.append(next((it for it in phrases if vocabulary.under(it)), rest[0]))
        rest = rest[len(words[-1].split()) :]
    return words


def query_scores(query: Query, chances: Callable[[str], Any]) -> Doubles:
    """The best alternative's geometric mean, from each word's chances for the same photos."""
    means = []
    for terms in query:
        met = [
            chances(word) if wanted else 1 - chances(word) for word, wanted in dict(terms).items()
        ]
        means.append(np.exp(np.log(np.maximum(met, _LEAST_CHANCE)).mean(axis=0)))
    best: Doubles = np.max(means, axis=0)
    return best


def scores_for(
    model: Model, images: Iterable[ImageLike], query: Query, threads: int
) -> Iterator[tuple[ImageLike, Any]]:
    """Each image with its score or its error."""
    words = [word for terms in query for word, _ in terms]
    if not words:
        raise InputError("there is no word to search for")
    unknown = [word for word in words if not model.vocabulary.under(word)]
    try:
        model = model.with_words(unknown, are_subjects=True)
    except NotApplicableError:
        model.vocabulary.require(unknown[0])
        raise

    names, columns = model.vocabulary.words, {word: model.vocabulary.under(word) for word in words}
    withheld = model.decision.reasons(names)
    for found in columns.values():
        if all(names[column] in withheld for column in found):
            name = names[found[0]]
            raise InputError(f"the model withholds the word {name!r}, as {withheld[name]}")

    is_wanted = np.isin(np.arange(len(names)), list(chain.from_iterable(columns.values())))
    if (rules := model.decision.context) and not rules.has_rule[is_wanted].any():
        # Then no photo's time or position needs to be read.
        model = replace(model, decision=replace(model.decision, context=None))

    def scores(batch: Batch) -> list[float]:
        beliefs = _beliefs(model, batch, is_wanted)
        found = query_scores(query, lambda word: beliefs[:, columns[word]].max(axis=1))
        return list(found.tolist())

    return stream(model, images, scores, threads=threads)


def _beliefs(model: Model, batch: Batch, wanted: Flags) -> Doubles:
    """Photos by words: the `wanted` chances, and 1 for a word taught on that very photo."""
    beliefs: Doubles = batch.candidates(wanted).chances.to_dense()
    if (own_rows := batch.evidence.own_rows) is not None:
        photos = np.flatnonzero(own_rows >= 0)
        right = model.scorer_with_photos("search").judged.right.take(own_rows[photos])
        np.minimum(beliefs, MOST_CHANCE, out=beliefs)
        beliefs[photos[right.entry_rows()], right.indices] = 1
    return beliefs


def distances_from(
    model: Model, images: Iterable[ImageLike], like: ImageLike, threads: int
) -> Iterator[tuple[ImageLike, Any]]:
    """Each image with its distance from one photo, or with its error. No word is scored."""
    describer, embedding = model.describer, model.scorer.embedding
    store = VectorStore.build(*embedding(model.vector(Photo(like, model.decoding))), threads=1)

    def distances(prepared: list[Any], threads: int) -> Doubles:
        rows, _ = embedding(describer.finish(prepared))
        return store.search(rows, 1, threads=threads)[0][:, 0]

    steps = Steps(describer.prepare, distances, describer.batch_size)
    return map_photos(images, steps, decoding=model.decoding, threads=threads)
