"""The one loop that takes photos through a model: decode, extract features, score."""

from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import Any, NamedTuple, TypeVar

import numpy as np

from kintag.arrays import Doubles, Floats
from kintag.data.captures import unknown_captures
from kintag.data.vocabulary import as_words
from kintag.errors import ImageError, InputError
from kintag.features.extraction import Extracted, Extractor
from kintag.features.pipeline import Steps, check_many, map_photos, readable
from kintag.features.region_store import RegionStore
from kintag.features.row_blocks import is_matrix_of, map_rows
from kintag.model.batch import Batch
from kintag.model.model import Model
from kintag.pixels import ImageLike, Photo

Result = TypeVar("Result")


class _PreparedPhoto(NamedTuple):
    """Everything that must be read from a photo while it is open."""

    features: Any
    inspected: Any
    capture: Any


def stream(
    model: Model,
    images: Iterable[ImageLike],
    results_of: Callable[[Batch], Iterable[Result]],
    *,
    threads: int,
    known: Iterable[Iterable[str]] | None = None,
    inspect: Callable[[Photo], Any] | None = None,
    scheduler: Any = None,
) -> Iterator[tuple[ImageLike, Result | ImageError]]:
    """Yield each image with its result, or with its error if it is unreadable: lazily, in order.

    Args:
        results_of: Turns a scored batch into one result for each of its photos.
        known: For each image, the words that it already has.
        inspect: Called on each photo while it is open. Its results go in `Batch.inspected`.
        scheduler: A Dask client, or a scheduler's address, whose workers do the work.
    """
    check_many(images)
    if known is None and inspect is None and scheduler is None and _is_matrix(model, images):
        return _stream_matrix(model, images, results_of, threads)

    describer = model.describer
    reads_captures = bool(model.decision.context)

    def prepare(photo: Photo) -> _PreparedPhoto:
        features = describer.prepare(photo)
        inspected = None
        if inspect is not None:
            inspected = inspect(photo)
        capture = None
        if reads_captures:
            capture = photo.capture
        return _PreparedPhoto(features, inspected, capture)

    def finish(photos: list[Any], threads: int) -> Iterable[Result]:
        prepared, known_words = zip(*photos, strict=True)
        features, inspected, captures = zip(*prepared, strict=True)
        if inspect is None:
            inspected = ()
        if not reads_captures:
            captures = ()
        extracted = describer.finish_with_regions(features)
        batch = _score(model, extracted, np.array(captures), known_words, inspected, threads)
        return results_of(batch)

    return map_photos(
        images,
        Steps(prepare, finish, describer.batch_size),
        decoding=model.decoding,
        threads=threads,
        scheduler=scheduler,
        notes=_known_words(known),
    )


def score_one(model: Model, image: ImageLike, *, threads: int) -> Batch:
    """Return the scored batch of one image, or raise its `ImageError`."""
    outcomes = stream(model, [image], lambda batch: [batch], threads=threads)
    [(_, _, batch)] = readable(outcomes, None)
    return batch


def _is_matrix(model: Model, images: Any) -> bool:
    """Return whether the images are one matrix of precomputed vectors that fit the model."""
    if not isinstance(model.describer, Extractor):
        return False
    return is_matrix_of(images, sum(model.describer.widths or ()))


def _stream_matrix(
    model: Model, matrix: Any, results_of: Callable[[Batch], Iterable[Result]], threads: int
) -> Iterator[tuple[ImageLike, Result | ImageError]]:
    def score_block(rows: Floats, threads: int) -> Iterable[Result]:
        extracted = Extracted(rows, RegionStore.none(len(rows)))
        no_captures = unknown_captures(len(rows))
        no_known_words: tuple[list[str], ...] = ([],) * len(rows)
        return results_of(_score(model, extracted, no_captures, no_known_words, (), threads))

    outcomes = map_rows(matrix, score_block, words=len(model.vocabulary), threads=threads)
    return zip(matrix, outcomes, strict=True)


def _score(
    model: Model,
    photos: Extracted,
    captures: Doubles,
    known: tuple[list[str], ...],
    inspected: tuple[Any, ...],
    threads: int,
) -> Batch:
    known_labels = None
    if any(known):
        known_labels = model.vocabulary.labels(known)
    evidence = model.scorer.evidence_with_regions(photos, threads=threads, known=known_labels)
    context = model.context_words(evidence, captures, [bool(words) for words in known])
    if model.text_words:
        context = model.text_words.given(model.describer, photos, len(model.vocabulary), threads)
    return Batch(photos, evidence, model.decision, context, known, known_labels, inspected, threads)


def _known_words(known: Iterable[Iterable[str]] | None) -> Iterator[list[str]]:
    """Return an iterator of each image's known words, which raises if `known` runs out early."""
    if known is None:
        return repeat([])
    return _each_checked(known)


def _each_checked(known: Iterable[Iterable[str]]) -> Iterator[list[str]]:
    for words in known:
        yield as_words(words, "known")
    raise InputError("known must hold a list of words for each image")
