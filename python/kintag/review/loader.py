"""The background work of a start: reading every photo's words, training, and encoding."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kintag.errors import ImageError, InputError
from kintag.model.model import Model
from kintag.pixels import Photo
from kintag.review.folder import Folder, status_of
from kintag.review.namesakes import Namesake, are_one_shot, namesakes_of_raws, stem_of
from kintag.review.photo_words import NO_WORDS
from kintag.review.start import ModelSource, examples_of
from kintag.review.state import ReviewState
from kintag.review.towns import towns_of_trips

# Encoded photos are scored in batches: of this many, or as many as this time brings. Requests wait
# while a batch is scored, so batches are small.
_BATCH_PHOTOS = 128
_BATCH_SECONDS = 0.25


class Stage(NamedTuple):
    """What is being done, and how far it has come. `total` may be unknown."""

    name: str
    done: int = 0
    total: int | None = None


class StoppedError(Exception):
    """Ends `Loader.run` from within a progress callback."""


class Loader:
    """Fills the state. One thread calls `run`, while others use the state.

    Args:
        read_words: Brings the state up to date with one photo's files.
        complain: Told of each photo that cannot be read.

    Attributes:
        stopping: Set it to end `run`.
    """

    def __init__(
        self,
        folder: Folder,
        state: ReviewState,
        source: ModelSource,
        read_words: Callable[[int], object],
        complain: Callable[[str], None],
    ) -> None:
        self._folder = folder
        self._state = state
        self._source = source
        self._read_words = read_words
        self._complain = complain
        self.stage = Stage("Reading keywords")
        self.stopping = threading.Event()
        self._model: Model | None = None  # The first one, which says how photos are encoded.
        self._examined: set[int] = set()  # The namesakes that have been compared with their raws.

    def run(self) -> None:
        """Bring the state up to date with the whole folder."""
        self._read_all()
        self._pair_all()
        self._name_towns()
        self._encode_all(self._train())

    def reload(self, photo: int) -> None:
        """Read, pair and encode a photo again, as another picture has taken its name."""
        with self._state.lock:
            self._state.catalogue.set_replaced(photo, self._folder.statuses[photo].size)
            self._state.version += 1
        self._read(photo)
        self._examined.difference_update(namesake.photo for namesake in self._namesakes_like(photo))
        self.pair_files_like(photo)
        if self._model:
            with suppress(InputError):  # It has become a link, which `_read` has reported.
                [encoded] = self._source.encode(self._model, [self._folder.path(photo)])
                self._take_encoded(self._model, {photo: encoded})

    def pair_files_like(self, photo: int) -> None:
        """Join those files of a photo's name that are one shot, unless that has been done."""
        for namesake in self._namesakes_like(photo):
            if namesake.photo not in self._examined:
                self._pair(namesake.photo, namesake.raws)
                self._examined.add(namesake.photo)

    def report(self, stage: str, done: int, total: int | None) -> None:
        """Note the progress of the loading thread, and end its work once `stopping` is set."""
        if self.stopping.is_set():
            raise StoppedError
        self.stage = Stage(stage, done, total)

    def _read_all(self) -> None:
        """Read every photo's words. Recently changed folders come first, as they may be new."""
        folder = self._folder
        catalogue = self._state.catalogue
        _, first_photos = np.unique(catalogue.folder_numbers, return_index=True)
        subfolders = [folder.photos[photo].parent for photo in first_photos]
        changed = np.array([status_of(subfolder).modified for subfolder in subfolders])
        photos = np.argsort(-changed[catalogue.folder_numbers], kind="stable").tolist()
        for done, photo in enumerate(photos, 1):
            self._read(photo)
            self.report("Reading keywords", done, len(photos))

    def _read(self, photo: int) -> None:
        try:
            self._read_words(photo)
        except InputError as error:
            self._note_unreadable(photo, error)
            with self._state.lock:  # The last review's words are not to be learned.
                self._state.set_words(photo, NO_WORDS)
        try:
            capture = Photo(self._folder.photos[photo]).capture
        except ImageError:  # Encoding it fails too, and reports that.
            return
        with self._state.lock:
            if self._state.catalogue.set_capture(photo, capture):
                self._state.version += 1

    @cached_property
    def _namesakes(self) -> dict[str, list[Namesake]]:
        return namesakes_of_raws(self._folder.names, self._state.catalogue.is_raw)

    def _namesakes_like(self, photo: int) -> list[Namesake]:
        return self._namesakes.get(stem_of(self._folder.names[photo]), [])

    def _pair_all(self) -> None:
        for done, namesakes in enumerate(self._namesakes.values(), 1):
            self.pair_files_like(namesakes[0].photo)
            self.report("Pairing raw files", done, len(self._namesakes))

    def _pair(self, photo: int, raws: list[int]) -> None:
        """Join a photo to the raw file of its shot. A pair from the last review is kept."""
        catalogue = self._state.catalogue
        if catalogue.raw_of[photo] != photo:
            return
        for raw in raws:
            with suppress(InputError):  # One has become a link, which `_read` has reported.
                if are_one_shot(self._folder.path(raw), self._folder.path(photo)):
                    with self._state.lock:
                        catalogue.set_raw(photo, raw)
                        self._state.version += 1
                    return

    def _name_towns(self) -> None:
        catalogue = self._state.catalogue
        self.report("Naming places", 0, None)
        with self._state.lock:
            captures = catalogue.captures.copy()
            trips = catalogue.trips
        towns = towns_of_trips(captures, trips)
        with self._state.lock:
            catalogue.towns = towns

    def _train(self) -> Model:
        state = self._state
        with state.lock:
            full_names = state.index.rebuild(self._source.saved_words)
            photo_words = list(state.index.of_photo)
            state.version += 1
        examples = examples_of(self._folder, photo_words, full_names)
        live = self._source.start(examples, self._report_training)
        with state.lock:
            state.predictions.start(live)
            self._model = live.model
            state.version += 1
        return self._model

    def _encode_all(self, model: Model) -> None:
        photos = self._folder.photos
        state = self._state
        self.report("Encoding photos", 0, len(photos))
        batch: dict[int, Any] = {}
        shown_at = time.monotonic()
        for photo, encoded in enumerate(self._source.encode(model, photos)):
            batch[photo] = encoded
            is_due = len(batch) >= _BATCH_PHOTOS or time.monotonic() > shown_at + _BATCH_SECONDS
            if is_due or photo == len(photos) - 1:
                self._take_encoded(model, batch)
                with state.lock:
                    state.predictions.set_encoded(photo + 1)
                    state.version += 1
                batch = {}
                shown_at = time.monotonic()
            self.report("Encoding photos", photo + 1, len(photos))
        with state.lock:
            state.predictions.live_model()  # So that the first request need not wait for it.

    def _take_encoded(self, model: Model, outcomes: Mapping[int, Any]) -> None:
        encoded = {}
        for photo, outcome in outcomes.items():
            if isinstance(outcome, ImageError):
                self._note_unreadable(photo, outcome)
            else:
                encoded[photo] = outcome
        if encoded:
            described = model.describer.finish_with_regions(list(encoded.values()))
            with self._state.lock:
                self._state.add_encoded(list(encoded), described)

    def _note_unreadable(self, photo: int, error: InputError) -> None:
        catalogue = self._state.catalogue
        if photo not in catalogue.unreadable:
            with self._state.lock:
                catalogue.set_unreadable(photo, str(error))
                self._state.version += 1
            self._complain(str(error))

    def _report_training(self, stage: str, done: int, total: int | None) -> None:
        if stage == "Describing photos":
            stage = "Learning your keywords"
        self.report(stage, done, total)
