"""Turning photos into one matrix, with the columns of all features side by side."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

from kintag.arrays import Floats, thread_count
from kintag.errors import ChoiceError, ImageError, InputError, NotApplicableError
from kintag.features.base import Feature, Runtime
from kintag.features.descriptors import DEFAULT_DESCRIPTORS, DESCRIPTORS, Descriptor, describe
from kintag.features.encoders import ALIASES, PRESETS, Encoder, check_device, is_encoder
from kintag.features.pipeline import Steps, check_many, map_photos, readable
from kintag.features.region_store import RegionStore
from kintag.features.spaces import FeatureFunction, Features, Space, as_spaces
from kintag.features.supplied import PRECOMPUTED, FunctionFeature, Precomputed, as_vector, is_vector
from kintag.files import PathLike
from kintag.pixels import Decoding, ImageLike, Photo

_GAUSSIAN = "gauss-"
_VARIANTS = ("grid-", "grid20-", "gauss-grid", "gauss-cooccurrence")


def checked_runtime(threads: int | None, device: str, cache: PathLike | bool) -> Runtime:
    """Return a `Runtime`, or raise at once if this machine cannot meet the settings."""
    thread_count(threads)
    check_device(device)
    if isinstance(cache, bool):
        return Runtime(threads, device, cache)
    return Runtime(threads, device, Path(cache))


def expand(spaces: Iterable[Space]) -> Iterator[Space]:
    """Expand `default`, `fast` and `best`, and pair a Gaussian metric with its descriptor."""
    for space in spaces:
        name = space.feature
        metric = space.metric or ""
        if name == "default":
            yield from (dataclasses.replace(space, feature=each) for each in DEFAULT_DESCRIPTORS)
        elif isinstance(name, str) and name.startswith(_GAUSSIAN):
            yield space
        elif metric.startswith(_GAUSSIAN):
            if f"{_GAUSSIAN}{name}" not in DESCRIPTORS:
                raise InputError(
                    f"{metric} compares Gaussians fitted to the cells of a grid or cooccurrence "
                    f"descriptor without coordinates, which {name} is not"
                )
            yield dataclasses.replace(space, feature=f"{_GAUSSIAN}{name}")
        elif isinstance(name, str) and name in ALIASES:
            yield dataclasses.replace(space, feature=ALIASES[name])
        else:
            yield space


def _open(feature: str | FeatureFunction, runtime: Runtime) -> Descriptor | Feature:
    if not isinstance(feature, str):
        return FunctionFeature(feature)
    if feature == PRECOMPUTED:
        return Precomputed()
    if is_encoder(feature):
        return Encoder.named(feature, runtime)
    if feature.endswith("-terms"):
        raise NotApplicableError(
            f"{feature} needs a fitted codebook: use the method mfom, or kintag.VisualTerms"
        )
    if feature not in DESCRIPTORS:
        plain = (name for name in DESCRIPTORS if not name.startswith(_VARIANTS))
        known = [*plain, *ALIASES, *PRESETS]
        raise ChoiceError(
            f"unknown feature {feature!r}; choose from default, {', '.join(known)}, "
            "hf:NAME or a variant such as grid20-rgb-dev"
        )
    return DESCRIPTORS[feature]


@dataclass(frozen=True, eq=False)
class Extracted:
    """The features of some photos. One photo's features can be passed in place of the photo.

    Attributes:
        rows: The vectors, of shape (photos, columns), with the features side by side.
        regions: The regions from the first SigLIP feature. A photo given as a vector has none.
    """

    rows: Floats
    regions: RegionStore

    @classmethod
    def stack(cls, parts: Sequence["Extracted"]) -> "Extracted":
        """Concatenate the photos of several parts."""
        if not parts:
            return NO_PHOTOS
        regions = RegionStore.stack([part.regions for part in parts]).compacted()
        return cls(np.concatenate([part.rows for part in parts]), regions)

    def one_by_one(self) -> Iterator["Extracted"]:
        """Yield each photo's features, with no reference to the other photos' regions."""
        for photo in range(len(self.rows)):
            own = slice(photo, photo + 1)
            yield Extracted(self.rows[own], self.regions.take(own).compacted())


NO_PHOTOS = Extracted(np.empty((0, 0), np.float32), RegionStore.none(0))


@dataclass(eq=False)
class Extractor:
    """Computes several features of each photo, decoding it only once.

    Attributes:
        features: A feature for each space.
        widths: The number of columns of each feature. It is None until the first photo is done.
    """

    features: tuple[Descriptor | Feature, ...]
    widths: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        # Descriptors are computed together, so that they share colour conversions.
        self._descriptors = [each.name for each in self.features if isinstance(each, Descriptor)]
        self._others = [each for each in self.features if not isinstance(each, Descriptor)]

    @classmethod
    def of(cls, spaces: Iterable[Space], runtime: Runtime) -> Self:
        """Open the features of spaces that have been through `expand`."""
        return cls(tuple(_open(space.feature, runtime) for space in spaces))

    @property
    def batch_size(self) -> int:
        """The fewest photos that `finish` should get at once."""
        return max((feature.batch_size for feature in self._others), default=1)

    @property
    def regions_from(self) -> int | None:
        """The position of the feature that gives regions, if one does: the first SigLIP."""
        for position, feature in enumerate(self.features):
            if isinstance(feature, Encoder) and feature.has_regions:
                return position
        return None

    @property
    def steps(self) -> Steps[Floats]:
        """The pipeline steps that give each photo its row."""
        return Steps(self.prepare, lambda prepared, _: self.finish(prepared), self.batch_size)

    @property
    def steps_with_regions(self) -> Steps[Extracted]:
        """The pipeline steps that give each photo its row and its regions."""
        return Steps(
            self.prepare,
            lambda prepared, _: self.finish_with_regions(prepared).one_by_one(),
            self.batch_size,
        )

    def prepare(self, photo: Photo) -> Any:
        """Do the work that needs only one photo.

        Returns:
            For a photo, a tuple of its descriptors' values and then each other feature's
            prepared value. An `Extracted`, or a row from `extract`, is passed through.
        """
        if isinstance(photo.source, Extracted):
            return photo.source
        if is_vector(photo.source) and self.widths and self.features != (Precomputed(),):
            row = as_vector(photo.source)
            if len(row) != sum(self.widths):
                names = ",".join(feature.name for feature in self.features)
                raise ImageError(
                    f"expected a photo, or the {sum(self.widths)} values that kintag.extract "
                    f"gives for {names}; got {len(row)}"
                )
            return row
        others = [feature.prepare(photo) for feature in self._others]
        descriptor_values = None
        if self._descriptors:
            descriptor_values = describe(photo.pixels, self._descriptors)
        return (descriptor_values, *others)

    def finish(self, prepared: Sequence[Any]) -> Floats:
        """Return a row for each prepared photo."""
        return self.finish_with_regions(prepared).rows

    def finish_with_regions(self, prepared: Sequence[Any]) -> Extracted:
        """Return a row and the regions for each prepared photo."""
        photos = [each for each in prepared if isinstance(each, tuple)]
        if len(photos) == len(prepared):
            return self._finish_photos(prepared)
        if all(isinstance(each, np.ndarray) for each in prepared):
            return Extracted(np.array(prepared), RegionStore.none(len(prepared)))

        # The batch is a mixture, so finish its photos and put them back in order.
        finished: Iterator[Extracted] = iter(())
        if photos:
            finished = self._finish_photos(photos).one_by_one()
        parts = []
        for each in prepared:
            if isinstance(each, tuple):
                parts.append(next(finished))
            elif isinstance(each, Extracted):
                parts.append(each)
            else:
                parts.append(Extracted(each[np.newaxis], RegionStore.none(1)))
        return Extracted.stack(parts)

    def _finish_photos(self, prepared: Sequence[Any]) -> Extracted:
        descriptor_values, *others = zip(*prepared, strict=True)
        other_batches = iter(others)
        descriptor_rows = np.array(descriptor_values)
        start = 0
        blocks = []
        regions = RegionStore.none(len(prepared))
        for position, feature in enumerate(self.features):
            if isinstance(feature, Descriptor):
                block = descriptor_rows[:, start : start + feature.length]
                start += feature.length
            elif position == self.regions_from:
                block, coded = cast(Encoder, feature).finish_with_regions(next(other_batches))
                regions = RegionStore.of(coded)
            else:
                block = feature.finish(next(other_batches))
            blocks.append(block)
        self.check_widths(tuple(block.shape[1] for block in blocks))
        if not self._others:  # The descriptors' rows are already side by side.
            return Extracted(descriptor_rows, regions)
        return Extracted(np.hstack(blocks), regions)

    def columns(self, vectors: Floats, feature: int) -> Floats:
        """Return the columns of `vectors` that come from the feature at this position."""
        widths = self.widths or ()
        return vectors[:, sum(widths[:feature]) : sum(widths[: feature + 1])]

    def check_widths(self, widths: tuple[int, ...]) -> None:
        """Record each feature's number of columns, or raise if it differs from before."""
        self.widths = self.widths or widths
        for feature, expected, found in zip(self.features, self.widths, widths, strict=True):
            if expected != found:
                raise InputError(f"expected {expected} columns from {feature.name}, got {found}")


def extract(
    images: Iterable[ImageLike],
    features: Features = "default",
    *,
    threads: int | None = None,
    device: str = "auto",
    cache: PathLike | bool = False,
    scheduler: Any = None,
) -> Floats:
    """Compute feature vectors.

    Args:
        images: Paths, bytes, PIL images or uint8 arrays.
        features: A name, a `Space`, a function or a list of them.
        threads: The most threads to use; None for every core.
        device: Where encoders run: cpu, cuda, mps or auto.
        cache: A folder in which to keep encoders' vectors, or True for the user's own.
        scheduler: A Dask client, or a scheduler's address, whose workers do the work.

    Returns:
        A float32 matrix of shape (images, columns), with the features side by side.

    Raises:
        ImageError: If an image cannot be read.

    Examples:
        >>> kintag.extract(["new.jpg"], "cedd").shape
        (1, 144)
    """
    check_many(images)
    extractor = Extractor.of(expand(as_spaces(features)), checked_runtime(threads, device, cache))
    outcomes = map_photos(
        images,
        extractor.steps,
        decoding=Decoding(),
        threads=thread_count(threads),
        scheduler=scheduler,
    )
    rows = [row for _, _, row in readable(outcomes, None)]
    if not rows:
        columns = sum(getattr(feature, "length", 0) for feature in extractor.features)
        return np.empty((0, columns), np.float32)
    return np.array(rows)
