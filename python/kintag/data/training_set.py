"""Reading the photos of `Examples`, for a method to train on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from kintag.arrays import Doubles, Floats, Integers, Progress, as_count, no_progress, thread_count
from kintag.data.background import NO_BACKGROUND, Background, Survey, in_sample, survey_size
from kintag.data.examples import Examples
from kintag.data.folds import FOLDS, Folds
from kintag.data.judgements import Judgements
from kintag.data.roster import Roster, digest
from kintag.data.trips import UNDATED, dated_trips
from kintag.data.vocabulary import Vocabulary
from kintag.errors import InputError
from kintag.features.base import Runtime
from kintag.features.extraction import Extracted, Extractor, expand
from kintag.features.pipeline import OnError, Steps, map_photos, readable
from kintag.features.region_store import RegionStore
from kintag.features.regions import Regions
from kintag.features.spaces import Space, as_spaces
from kintag.features.supplied import PRECOMPUTED, Precomputed, is_vector
from kintag.pixels import Decoding, Photo
from kintag.pixels.capture import Capture
from kintag.sparse import SparseRows

Result = TypeVar("Result")

# The first is robust to cropping, and the second to resizing and compression.
_COPY_DETECTION_FEATURES = ("default", "grid")


class _Identity(NamedTuple):
    """What the first reading records of each photo."""

    digest: int
    capture: Capture


class _PhotoFeatures(NamedTuple):
    """One photo's features.

    Attributes:
        widths: The width of each feature. On a cluster, only a worker's extractor learns them.
    """

    vector: Floats
    regions: Regions | None
    widths: tuple[int, ...]


def photo_digest(photo: Photo) -> int:
    """Return the digest of a photo's pixels, or of the vector that stands for it."""
    if is_vector(photo.source):
        return digest(np.asarray(photo.source, np.float32))
    return digest(photo.pixels)


def _capture_of(photo: Photo) -> Capture:
    return photo.capture


@dataclass
class TrainingSet:
    """Judged photos, which a method may read as often as it needs.

    The first reading drops the photos that cannot be read, and the words that only they carry.
    So run it to its end before taking `labels`.
    """

    photos: Examples
    runtime: Runtime
    known_words: Vocabulary = field(default_factory=Vocabulary)
    decoding: Decoding = field(default_factory=Decoding)
    progress: Progress = no_progress
    on_error: OnError | None = None
    scheduler: Any = None
    digests: list[int] = field(default_factory=list)
    captures: Doubles = field(default_factory=lambda: np.empty((0, 3)))

    def __len__(self) -> int:
        return len(self.photos)

    @property
    def threads(self) -> int:
        """The number of threads to use."""
        return thread_count(self.runtime.threads)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The words known before, and then these photos' own."""
        return self.known_words.extended(self.photos.keywords)

    @cached_property
    def judgements(self) -> Judgements:
        """The right and wrong words of each photo."""
        return self.photos.judgements(self.vocabulary)

    @property
    def labels(self) -> SparseRows:
        """Photos by the words that are right."""
        return self.judgements.right

    def roster(self, with_trips: bool) -> Roster:
        """Return the photos' ids and digests. Trips are optional, as they hint at capture times."""
        if with_trips:
            trips = dated_trips(self.captures)
        else:
            trips = np.full(len(self), UNDATED)
        return Roster.of(self.photos.ids, self.digests, trips)

    def take(self, rows: Integers) -> Self:
        """Return only these photos."""
        taken = replace(self, photos=self.photos.take(rows))
        if not self.digests:
            return taken
        return replace(
            taken, digests=[self.digests[row] for row in rows], captures=self.captures[rows]
        )

    def without_verdicts(self) -> Self:
        """Drop rejections and treat all tagged photos as whole, for a method without verdicts."""
        if not (self.photos.rejected or self.photos.partial or self.photos.yeses):
            return self
        tagged = self.take(np.flatnonzero([bool(words) for words in self.photos.keywords]))
        photos = replace(tagged.photos, rejected={}, partial=frozenset(), yeses={})
        return replace(tagged, photos=photos)

    def spaces(self, asked: Sequence[Space] | None, metric: str | None = None) -> tuple[Space, ...]:
        """Return the spaces asked for, or the default for these photos, with presets expanded."""
        default = "default"
        if self.photos.are_vectors:
            default = PRECOMPUTED
        return tuple(expand(as_spaces(asked or default, metric)))

    def read(self, steps: Steps[Result], stage: str) -> Iterator[Result]:
        """Yield a result for each readable photo, in order, and report progress as `stage`."""
        is_first_reading = not self.digests

        def prepare(photo: Photo) -> tuple[Any, _Identity | None]:
            prepared = steps.prepare(photo)
            if is_first_reading:
                return prepared, _Identity(photo_digest(photo), photo.capture)
            return prepared, None

        def finish(
            batch: list[tuple[Any, _Identity | None]], threads: int
        ) -> Iterable[tuple[Result, _Identity | None]]:
            prepared, identities = zip(*batch, strict=True)
            return zip(steps.finish(list(prepared), threads), identities, strict=True)

        outcomes = map_photos(
            self.photos.images,
            Steps(prepare, finish, steps.batch_size),
            decoding=self.decoding,
            threads=self.threads,
            scheduler=self.scheduler,
        )
        digests: dict[int, int] = {}
        captures = np.empty((len(self), 3))
        # Once the photos are chosen, one that can no longer be read is an error.
        on_error = None
        if is_first_reading:
            on_error = self.on_error
        for row, _, (result, identity) in readable(outcomes, on_error):
            if identity is not None:
                digests[row] = identity.digest
                captures[row] = identity.capture
            yield result
            self.progress(stage, row + 1, len(self))
        if not is_first_reading:
            return

        if not digests and any(self.photos.keywords):
            raise InputError("none of the tagged photos could be read")
        readable_rows = list(digests)
        self.photos = self.photos.take(readable_rows)
        self.digests = list(digests.values())
        self.captures = captures[readable_rows]

    def describe(self, extractor: Extractor) -> Floats:
        """Read the photos into one matrix of features."""
        return self._extracted(extractor, keeps_regions=False).rows

    def describe_with_regions(self, extractor: Extractor) -> Extracted:
        """Read the photos into one matrix of features, and the regions of those that have any."""
        return self._extracted(extractor, keeps_regions=extractor.regions_from is not None)

    def _extracted(self, extractor: Extractor, *, keeps_regions: bool) -> Extracted:
        if self.photos.are_vectors and extractor.features == (Precomputed(),):
            vectors: Floats = self.photos.images
            extractor.check_widths((vectors.shape[1],))
            self.digests = [digest(vector) for vector in vectors]
            self.captures = np.broadcast_to(np.nan, (len(vectors), 3))
            return Extracted(vectors, RegionStore.none(len(vectors)))

        def finish(prepared: list[Any], threads: int) -> list[_PhotoFeatures]:
            batch = extractor.finish_with_regions(prepared)
            regions: list[Regions | None] = [None] * len(prepared)
            if keeps_regions:
                for photos, run in batch.regions.runs():
                    for position, photo in enumerate(photos.tolist()):
                        regions[photo] = run.regions.take(slice(position, position + 1))
            widths = extractor.widths or ()
            pairs = zip(batch.rows, regions, strict=True)
            return [_PhotoFeatures(vector, own, widths) for vector, own in pairs]

        def no_rows() -> Floats:
            """Return an empty matrix. A blank photo shows how wide the features are."""
            blank = Photo(np.zeros((64, 64, 3), np.uint8), self.decoding)
            return extractor.finish([extractor.prepare(blank)])[:0]

        if self.photos.are_vectors and not extractor.widths:
            no_rows()  # For its effect: the extractor learns its widths.
        steps = Steps(extractor.prepare, finish, extractor.batch_size)
        capacity = len(self)  # Reading may drop some photos.
        matrix = regions = None
        for row, photo in enumerate(self.read(steps, "Describing photos")):
            extractor.check_widths(photo.widths)
            if matrix is None:
                matrix = np.empty((capacity, len(photo.vector)), np.float32)
            matrix[row] = photo.vector
            if photo.regions is not None:
                regions = regions or Regions.blank(capacity, photo.regions.columns)
                regions.codes[row] = photo.regions.codes[0]

        if matrix is None:
            matrix = no_rows()
        rows = matrix[: len(self)]
        if regions is None:
            return Extracted(rows, RegionStore.none(len(rows)))
        return Extracted(rows, RegionStore.of(regions.take(slice(len(rows)))))

    def background(self, extractor: Extractor, stored: int = 0) -> Background:
        """Read the untagged photos. Any that cannot be read is simply no part of the background.

        `stored` is the number of further photos that the model has already.
        """
        untagged = self.photos.untagged
        if not untagged:
            return NO_BACKGROUND
        is_sampled = in_sample(untagged.ids, stored + len(self) + len(untagged))
        described = self._describe_quietly(untagged.take(np.flatnonzero(is_sampled)), extractor)
        captures: list[Capture] = list(self._read_quietly(untagged, Steps(_capture_of)))
        return Background(described.rows, described.regions, np.reshape(captures, (-1, 3)))

    def survey(self, extractor: Extractor, described: Extracted) -> Survey | None:
        """Sample the partial and untagged photos. `described` are the judged photos.

        A photo stays in the sample when it gets a verdict. Partial photos are no fair sample
        without the rest of their collection, so there is no survey if that is not known.
        """
        untagged = self.photos.untagged
        if untagged is None:
            return None
        is_whole = self.judgements.is_whole
        whole_count = int(is_whole.sum())
        collection_size = len(self) + len(untagged)
        size = survey_size(whole_count)

        partial = np.flatnonzero(in_sample(self.photos.ids, collection_size, size) & ~is_whole)
        parts = [Extracted(described.rows[partial], described.regions.take(partial))]
        if untagged:
            sample = untagged.take(np.flatnonzero(in_sample(untagged.ids, collection_size, size)))
            parts.append(self._describe_quietly(sample, extractor))
        parts = [part for part in parts if len(part.rows)]
        if not parts:
            return None
        return Survey(Extracted.stack(parts), share=1 - whole_count / collection_size)

    def _describe_quietly(self, photos: Examples, extractor: Extractor) -> Extracted:
        return Extracted.stack([*self._read_quietly(photos, extractor.steps_with_regions)])

    def _read_quietly(self, photos: Examples, steps: Steps[Result]) -> Iterator[Result]:
        outcomes = map_photos(
            photos.images,
            steps,
            decoding=self.decoding,
            threads=self.threads,
            scheduler=self.scheduler,
        )
        for row, _, result in readable(outcomes, lambda error: None):
            yield result
            self.progress("Looking at untagged photos", row + 1, len(photos))

    def check_folds(self, folds: int) -> None:
        """Refuse more folds than there are photos."""
        if as_count(folds, "folds", least=2) > len(self):
            raise InputError(
                f"{folds} folds need at least {folds} tagged photos, and there are {len(self)}"
            )

    def copy_detection_spaces(self) -> list[tuple[Space, ...]]:
        """Return the features by which copies are detected. They are the same for every method."""
        if self.photos.are_vectors:
            return [self.spaces(as_spaces(PRECOMPUTED))]
        return [self.spaces(as_spaces(name)) for name in _COPY_DETECTION_FEATURES]

    def folds(self, folds: int = FOLDS, seed: int = 0) -> Folds:
        """Return a split that keeps copies together, shuffled by `seed`."""
        groups = self.copy_detection_spaces()
        extractor = Extractor.of(chain(*groups), self.runtime)
        vectors = self.describe(extractor)
        columns = (extractor.columns(vectors, at) for at in range(len(extractor.features)))
        features = [np.hstack([next(columns) for _ in spaces]) for spaces in groups]
        return Folds.of(features, self.labels, folds, seed, threads=self.threads)
