"""Ranking photos by how well they match a query of keywords, or by distance from one photo."""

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

# The chance of a word with no evidence. It is above 0, so that the other words still rank photos.
_LEAST_CHANCE = 1e-6

MOST_CHANCE = 1 - 1e-6
"""The cap on a predicted chance in a search, so that confirmed photos come first."""


class Match(NamedTuple):
    """A photo as it was given, with its score for a query or its distance from another photo."""

    image: Any
    score: float


Query: TypeAlias = list[list[tuple[str, bool]]]
"""An OR of ANDs. Each term is a word and whether it is wanted (True) or negated (False)."""

_OPERATOR = re.compile(r"(?<![^\s,;])(OR|AND|NOT)(?![^\s,;])")


def parse_query(text: str, vocabulary: Vocabulary) -> Query:
    """Parse a query such as `sky sea OR sand NOT people`.

    Operators are in capitals, OR has the lowest precedence, and NOT negates one word.
    """
    if vocabulary.under(text) or not text.strip():
        return [[(word, True) for word in split_query(text, vocabulary)]]

    # With AND put in front, the pieces alternate between an operator and the text after it.
    pieces = _OPERATOR.split(f"AND {text}")[1:]
    operators = pieces[::2]
    operands = pieces[1::2]
    next_operators = [*operators[1:], ""]

    query: Query = [[]]
    for operator, operand, next_operator in zip(operators, operands, next_operators, strict=True):
        words = split_query(operand.strip(" ,;"), vocabulary)
        may_be_empty = operator != "NOT" and next_operator == "NOT"  # As in `sky AND NOT sea`.
        if not words and not may_be_empty:
            raise InputError(f"a word to search for is missing in {text!r}")
        if operator == "OR":
            query.append([])
        for position, word in enumerate(words):
            is_negated = operator == "NOT" and position == 0
            query[-1].append((word, not is_negated))
    return query


def split_query(query: str, vocabulary: Vocabulary) -> list[str]:
    """Split text into keywords: at semicolons, or commas, or else into known phrases."""
    if vocabulary.under(query):
        return [query]
    for separator in ";,":
        if separator in query:
            return [part.strip() for part in query.split(separator) if part.strip()]
    tokens = query.split()
    words = []
    while tokens:
        length = _longest_known_phrase(tokens, vocabulary)
        words.append(" ".join(tokens[:length]))
        tokens = tokens[length:]
    return words


def _longest_known_phrase(tokens: list[str], vocabulary: Vocabulary) -> int:
    """Return the most leading tokens that form a known keyword, or 1 if none do."""
    for length in range(len(tokens), 1, -1):
        if vocabulary.under(" ".join(tokens[:length])):
            return length
    return 1


def query_scores(query: Query, chances: Callable[[str], Any]) -> Doubles:
    """Score photos: the maximum, over a query's alternatives, of their terms' geometric mean.

    Args:
        chances: Returns a word's chance for each photo. A negated word counts as 1 - chance.
    """
    means = []
    for terms in query:
        factors = []
        for word, is_wanted in dict(terms).items():
            if is_wanted:
                factors.append(chances(word))
            else:
                factors.append(1 - chances(word))
        means.append(np.exp(np.log(np.maximum(factors, _LEAST_CHANCE)).mean(axis=0)))
    best: Doubles = np.max(means, axis=0)
    return best


def scores_for(
    model: Model, images: Iterable[ImageLike], query: Query, threads: int
) -> Iterator[tuple[ImageLike, Any]]:
    """Yield each image with its score for the query, or with its error."""
    words = [word for terms in query for word, _ in terms]
    if not words:
        raise InputError("there is no word to search for")
    unknown = [word for word in words if not model.vocabulary.under(word)]
    try:
        model = model.with_words(unknown, are_subjects=True)
    except NotApplicableError:
        model.vocabulary.require(unknown[0])  # Its error names the word, and so is more useful.
        raise

    names = model.vocabulary.words
    columns = {word: model.vocabulary.under(word) for word in words}
    withheld = model.decision.reasons(names)
    for found in columns.values():
        if all(names[column] in withheld for column in found):
            name = names[found[0]]
            raise InputError(f"the model withholds the word {name!r}, as {withheld[name]}")

    is_wanted = np.isin(np.arange(len(names)), list(chain.from_iterable(columns.values())))
    rules = model.decision.context
    if rules and not rules.has_rule[is_wanted].any():
        # Then no photo's time or position needs to be read.
        model = replace(model, decision=replace(model.decision, context=None))

    def scores(batch: Batch) -> list[float]:
        chances = _search_chances(model, batch, is_wanted)
        found = query_scores(query, lambda word: chances[:, columns[word]].max(axis=1))
        return list(found.tolist())

    return stream(model, images, scores, threads=threads)


def _search_chances(model: Model, batch: Batch, wanted: Flags) -> Doubles:
    """Return (photos, words) chances, with 1 where a training photo is known to have a word."""
    chances: Doubles = batch.candidates(wanted).chances.to_dense()
    own_rows = batch.evidence.own_rows
    if own_rows is not None:
        photos = np.flatnonzero(own_rows >= 0)
        right = model.scorer_with_photos("search").judged.right.take(own_rows[photos])
        np.minimum(chances, MOST_CHANCE, out=chances)
        chances[photos[right.entry_rows()], right.indices] = 1
    return chances


def distances_from(
    model: Model, images: Iterable[ImageLike], like: ImageLike, threads: int
) -> Iterator[tuple[ImageLike, Any]]:
    """Yield each image with its distance from one photo, or with its error. No word is scored."""
    describer = model.describer
    embedding = model.scorer.embedding
    target, parts = embedding(model.vector(Photo(like, model.decoding)))
    store = VectorStore.build(target, parts, threads=1)

    def distances(prepared: list[Any], threads: int) -> Doubles:
        rows, _ = embedding(describer.finish(prepared))
        to_target, _ = store.search(rows, 1, threads=threads)
        return to_target[:, 0]

    steps = Steps(describer.prepare, distances, describer.batch_size)
    return map_photos(images, steps, decoding=model.decoding, threads=threads)
