"""Features that the user brings: a function, or vectors computed beforehand."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from PIL import Image

from kintag.arrays import Floats, as_float32, as_matrix, not_finite_message
from kintag.errors import ImageError, InputError, NotApplicableError
from kintag.features.spaces import FeatureFunction
from kintag.pixels import Photo

PRECOMPUTED = "precomputed"


def is_vector(image: object) -> bool:
    """Return whether a precomputed vector was given in place of an image."""
    return isinstance(image, list | tuple) or (isinstance(image, np.ndarray) and image.ndim == 1)


def as_vector(values: Any) -> Floats:
    """Return a precomputed vector as float32.

    Raises:
        ImageError: If it is not finite, which fails this one photo as an unreadable file does.
    """
    vector: Floats = as_float32([values], "a vector")[0]
    if not np.isfinite(vector).all():
        raise ImageError(not_finite_message("a vector"))
    return vector


def are_vectors(images: Any) -> bool:
    """Return whether a list or matrix holds precomputed vectors and nothing else."""
    if isinstance(images, np.ndarray):
        images = images[:1]
    return len(images) > 0 and all(map(is_vector, images))


def name_of(function: FeatureFunction) -> str:
    """Return the name under which a model records a function."""
    return getattr(function, "__name__", type(function).__name__)


def take_function(name: str, unused: list[FeatureFunction]) -> FeatureFunction:
    """Remove and return the function of this name from `unused`, or else its first function."""
    if not unused:
        raise InputError(
            f"the model uses the function {name} as a feature; "
            f"pass it again, as in Annotator.load(path, features={name})"
        )
    names = [name_of(function) for function in unused]
    if name in names:
        return unused.pop(names.index(name))
    return unused.pop(0)


class FunctionFeature:
    """The user's function. It need not be thread-safe: one thread calls it at a time."""

    metric = "l2"
    batch_size = 16

    def __init__(self, function: FeatureFunction) -> None:
        self.function = function
        self.name = name_of(function)
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.function,)

    def prepare(self, photo: Photo) -> Image.Image:
        """Return a copy of the picture, which the function is free to change."""
        return photo.picture.copy()

    def finish(self, prepared: Sequence[Image.Image]) -> Floats:
        """Call the function, and check what it gives."""
        with self._lock:
            vectors = as_matrix(self.function(list(prepared)), f"the result of {self.name}").copy()
        if len(vectors) != len(prepared):
            raise InputError(f"{self.name} gave {len(vectors)} rows for {len(prepared)} images")
        return vectors


@dataclass(frozen=True)
class Precomputed:
    """Vectors given in the place of images."""

    name: ClassVar[str] = PRECOMPUTED
    metric: ClassVar[str] = "l2"
    batch_size: ClassVar[int] = 128

    def prepare(self, photo: Photo) -> Floats:
        """Return the vector that was given."""
        if not is_vector(photo.source):
            raise NotApplicableError(
                "this model learned from precomputed vectors, so it takes vectors and not photos"
            )
        return as_vector(photo.source)

    def finish(self, prepared: Sequence[Floats]) -> Floats:
        """Return the vectors as a matrix, if all have the same length."""
        return as_float32(prepared, "a batch of the vectors")
