"""Running photos through threads: lazily, in order and in bounded memory.

Each thread takes a batch all the way from files to results, so that reading, decoding, describing
and scoring overlap with no queue between them. All of those steps release the GIL.
"""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from io import IOBase
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from PIL import Image

from kintag.errors import ImageError, InputError
from kintag.features.base import PhotoBatch, current_batch
from kintag.features.live_source import LiveSource
from kintag.features.look_ahead import map_ahead
from kintag.pixels import Decoding, ImageLike, Photo
from kintag.pixels.photo import PATH_TYPES, unwrapped

Result = TypeVar("Result")

OnError = Callable[[ImageError], None]
"""Told of each unreadable photo, which is then left out."""

PhotoOutcome = tuple[ImageLike, Result | ImageError]
"""An image as it was given, with its result or the reason that it could not be read."""

# Unlike an iterator, these have a length, and keep each image while later ones are fetched.
_SEQUENCES = (list, tuple, np.ndarray)

# Long enough to spread the cost of a call, short enough that threads finish together.
_SECONDS_PER_BATCH = 0.03
_MOST_PER_BATCH = 256
_MOST_GROWTH = 32
_FEWEST_PER_LAST_BATCH = 16


class _PhotoTask(NamedTuple):
    """One photo to work on.

    Attributes:
        image: As the caller gave it.
        source: What to read in its place, or the reason that there is nothing to read.
        note: Passed on to `Steps.finish`, unless it is None.
    """

    image: Any
    source: ImageLike | ImageError
    note: Any


def _as_prepared(prepared: list[Any], threads: int) -> list[Any]:
    return prepared


@dataclass(frozen=True)
class Steps(Generic[Result]):
    """The work to do on photos.

    Attributes:
        prepare: Run on each photo. An `ImageError` fails that photo alone.
        finish: Run on a batch of what `prepare` gave, with the number of threads that it may
            use. Gives a result for each.
        batch_size: The fewest photos that `finish` should get at once.
    """

    prepare: Callable[[Photo], Any]
    finish: Callable[[list[Any], int], Iterable[Result]] = _as_prepared
    batch_size: int = 1


def check_many(images: object) -> None:
    """Refuse one image where several are expected, which would be read letter by letter."""
    one_array = (
        isinstance(images, np.ndarray)
        and images.dtype == np.uint8
        and (images.ndim == 2 or (images.ndim == 3 and images.shape[2] in (1, 3, 4)))
    )
    if one_array or isinstance(images, str | bytes | os.PathLike | Image.Image | IOBase | dict):
        raise InputError("expected several images; put a single one in a list")
    if hasattr(images, "columns"):
        raise InputError(
            "expected images, got a data frame; pass one of its columns, its values as an array, "
            "or what kintag.read_collection makes of it"
        )
    if not isinstance(images, Iterable):
        raise InputError(f"expected a list of images, got {type(images).__name__}")


def as_live(images: Iterable[ImageLike]) -> Iterable[ImageLike]:
    """The images, in a form for which `map_photos` holds no result back while it waits."""
    check_many(images)
    if isinstance(images, _SEQUENCES):
        return images
    return LiveSource(images)


def map_photos(
    images: Iterable[ImageLike],
    steps: Steps[Result],
    *,
    decoding: Decoding,
    threads: int,
    scheduler: Any = None,
    notes: Iterable[Any] | None = None,
) -> Iterator[PhotoOutcome[Result]]:
    """Yield each image with its result, or with the reason that it could not be read.

    With a `scheduler`, the workers of that Dask cluster take the place of the threads. With
    `notes`, one for each image, `steps.finish` gets pairs of what was prepared and its note.
    """
    if notes is None:
        notes = repeat(None)
    in_sequence = isinstance(images, _SEQUENCES)
    failures = []

    def jobs() -> Iterator[_PhotoTask]:
        try:
            for image, note in zip(images, notes, strict=False):
                yield _PhotoTask(image, _snapshot(image, decoding, in_sequence), note)
        except Exception as failure:  # The photos that came before it still get their results.
            failures.append(failure)

    def stretches() -> Iterator[Iterable[PhotoOutcome[Result]]]:
        runner = _BatchRunner(steps, decoding, threads)
        if scheduler is not None:
            yield _on_cluster(jobs(), steps, decoding, scheduler)
        elif isinstance(images, LiveSource):
            yield images.answer(jobs(), runner.run)
        elif isinstance(images, _SEQUENCES):
            yield runner.run(jobs(), len(images))
        else:
            yield runner.run(jobs())
        if failures:
            raise failures[0]

    return chain.from_iterable(stretches())


def held(images: Iterable[Any], decoding: Decoding) -> list[Any]:
    """The images, each in a form that stays valid while later ones are fetched."""
    in_sequence = isinstance(images, _SEQUENCES)
    return [_snapshot(image, decoding, in_sequence) for image in images]


def readable(
    outcomes: Iterable[PhotoOutcome[Result]], on_error: OnError | None
) -> Iterator[tuple[int, ImageLike, Result]]:
    """The position, image and result of each photo that was read. Errors are raised by default."""
    for position, (image, outcome) in enumerate(outcomes):
        if not isinstance(outcome, ImageError):
            yield position, image, outcome
        elif on_error:
            on_error(outcome)
        else:
            raise outcome


def _snapshot(image: Any, decoding: Decoding, in_sequence: bool) -> Any:
    """An iterator may overwrite an array, or close an image, once it is asked for the next.

    Returns an `ImageError` for an image that cannot be read.
    """
    try:
        if in_sequence:
            return unwrapped(image)
        if isinstance(image, Image.Image):
            return Photo(image, decoding).detached()
        if isinstance(image, bytearray | memoryview):
            return bytes(image)
        if isinstance(image, np.ndarray):
            return image.copy()
        return unwrapped(image)
    except ImageError as error:
        return error


def _on_cluster(
    jobs: Iterator[_PhotoTask], steps: Steps[Result], decoding: Decoding, scheduler: Any
) -> Iterator[PhotoOutcome[Result]]:
    from kintag.features.cluster import map_on_cluster

    def work(sent: list[_PhotoTask]) -> list[Result | ImageError]:
        outcomes = _BatchRunner(steps, decoding, threads=1).run(iter(sent))
        return [outcome for _, outcome in outcomes]

    def absolute(source: Any) -> Any:
        """Workers have working folders of their own."""
        if isinstance(source, str | os.PathLike):
            return str(Path(source).absolute())
        return source

    def to_send(job: _PhotoTask) -> _PhotoTask:
        return _PhotoTask(None, absolute(job.source), job.note)

    for job, outcome in map_on_cluster(scheduler, work, jobs, to_send):
        if isinstance(outcome, ImageError) and isinstance(job.image, str | os.PathLike):
            message = str(outcome).replace(absolute(job.image), str(job.image), 1)
            yield job.image, ImageError(message)
        else:
            yield job.image, outcome


class _BatchRunner(Generic[Result]):
    """Cuts jobs into batches, whose size follows the pace of the work, and runs them on threads."""

    def __init__(self, steps: Steps[Result], decoding: Decoding, threads: int) -> None:
        self._steps = steps
        self._decoding = decoding
        self._threads = threads
        self._batch_size = steps.batch_size
        self._abandoned = threading.Event()

    def run(self, jobs: Iterator[_PhotoTask], count: int = 0) -> Iterator[PhotoOutcome[Result]]:
        """The outcome of each job, in order. `count` is their number, or 0 if that is unknown."""
        if self._threads == 1:
            return chain.from_iterable(map(self._process, self._batches(jobs), repeat(1)))
        first = deque(islice(jobs, self._steps.batch_size))
        second = list(islice(jobs, 1))
        if second:
            return self._on_threads(self._batches(chain(first, second, jobs), count))
        return iter(self._process(first, self._threads))  # A lone batch gets every thread.

    def _on_threads(self, batches: Iterator[deque[_PhotoTask]]) -> Iterator[PhotoOutcome[Result]]:
        try:
            for outcomes in map_ahead(partial(self._process, threads=1), batches, self._threads):
                yield from outcomes
        except BaseException:  # Ctrl-C too, and a caller who wants no more results.
            self._abandoned.set()
            raise

    def _batches(self, jobs: Iterator[_PhotoTask], left: int = 0) -> Iterator[deque[_PhotoTask]]:
        """Batches shrink as the jobs known to be `left` run out, so that threads end together."""
        fewest = max(self._steps.batch_size, _FEWEST_PER_LAST_BATCH)
        while True:
            size = self._batch_size
            if left > 0:
                size = min(size, max(left // (2 * self._threads), fewest))
            batch = deque(islice(jobs, size))
            if not batch:
                return
            left -= len(batch)
            yield batch

    def _process(self, batch: deque[_PhotoTask], threads: int) -> list[PhotoOutcome[Result]]:
        started = time.perf_counter()
        errors: list[tuple[ImageLike, ImageError | None]] = []
        prepared = []
        paths = [os.fsdecode(job.source) for job in batch if isinstance(job.source, PATH_TYPES)]
        token = current_batch.set(PhotoBatch(threads, paths))
        try:
            while batch and not self._abandoned.is_set():
                image, source, note = batch.popleft()  # Popped, so that a copy is freed at once.
                try:
                    if isinstance(source, ImageError):
                        raise source
                    ready = self._steps.prepare(Photo(source, self._decoding))
                except ImageError as error:
                    errors.append((image, error))
                    continue
                errors.append((image, None))
                if note is None:
                    prepared.append(ready)
                else:
                    prepared.append((ready, note))
        finally:
            current_batch.reset(token)
        if self._abandoned.is_set() or not errors:
            return []
        self._note_pace(len(errors), time.perf_counter() - started)
        results: Iterator[Result] = iter(())
        if prepared:
            results = iter(self._steps.finish(prepared, threads))
        return [(image, error or next(results)) for image, error in errors]

    def _note_pace(self, photos: int, seconds: float) -> None:
        seconds_per_photo = max(seconds, 1e-6) / photos
        fitting = int(_SECONDS_PER_BATCH / seconds_per_photo)
        most = min(_MOST_GROWTH * photos, _MOST_PER_BATCH)
        self._batch_size = max(self._steps.batch_size, min(fitting, most))
