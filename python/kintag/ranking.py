"""Ordering photos by how well they fit some keywords, or by how like one photo they are."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from kintag.arrays import Doubles, Progress
from kintag.errors import InputError, NotApplicableError
from kintag.features.pipeline import OnError, Steps, map_photos, readable
from kintag.methods.neighbours import NeighbourModel
from kintag.methods.trained import Trained
from kintag.pixels import ImageLike, Photo
from kintag.search import Part, VectorStore
from kintag.tagging import WordScorer
from kintag.vocabulary import Vocabulary

Measure = Callable[[list[Any], int], Doubles]

# The chance of a word with no evidence. Above 0, so that the other words still order the photos.
_LEAST_CHANCE = 1e-6


class Match(NamedTuple):
    """A photo as it was given, and its score for keywords or its distance from a photo."""

    image: Any
    score: float


def split_query(query: str, vocabulary: Vocabulary) -> list[str]:
    """The keywords in a query: between its commas, or else its longest known phrases."""
    if vocabulary.number(query) is not None:
        return [query]
    if ";" in query or "," in query:
        parts = query.split(";" if ";" in query else ",")
        return [part.strip() for part in parts if part.strip()]
    rest, words = query.split(), []
    while rest:
        phrases = (" ".join(rest[:end]) for end in range(len(rest), 1, -1))
        words.append(next((it for it in phrases if vocabulary.number(it) is not None), rest[0]))
        rest = rest[len(words[-1].split()) :]
    return words


def fit_to_words(trained: Trained, words: Sequence[str]) -> Measure:
    """The geometric mean of the words' chances. SigLIP judges unknown ones from their text."""
    if not words:
        raise InputError("there is no word to search for")
    try:
        scorer = WordScorer(trained, words)
    except NotApplicableError:
        for word in words:
            trained.vocabulary.require(word)
        raise
    columns = trained.vocabulary.labels([words]).indices

    def measure(prepared: list[Any], threads: int) -> Doubles:
        found, by_text = scorer.scores(prepared, threads)
        learned = found.strength.with_data(found.chance).to_dense()[:, columns]
        chances = np.maximum(np.hstack([learned, by_text]), _LEAST_CHANCE)
        scores: Doubles = np.exp(np.log(chances).mean(axis=1))
        return scores

    return measure


def distance_from(trained: Trained, like: ImageLike) -> Measure:
    """The distance that the model finds neighbours by, or else the cosine of its vectors."""
    model = trained.model
    vector = model.vectors([model.prepare(Photo(like, trained.decoding))])
    parts: Sequence[Part] = [Part("cosine", vector.shape[1])]
    if isinstance(model, NeighbourModel):
        parts = model.scorer.store.parts
    store = VectorStore.build(vector, parts, threads=1)
    return lambda batch, threads: store.search(model.vectors(batch), 1, threads=threads)[0][:, 0]


def measured(
    trained: Trained,
    images: Iterable[ImageLike],
    measure: Measure,
    *,
    threads: int,
    progress: Progress,
    on_error: OnError | None,
) -> Iterable[Match]:
    """Each readable photo with its measure, in the order given."""
    steps = Steps(trained.model.prepare, measure, trained.model.batch_size)
    outcomes = map_photos(images, steps, decoding=trained.decoding, threads=threads)
    for position, image, score in readable(outcomes, on_error):
        yield Match(image, float(score))
        progress("Searching", position + 1, None)
