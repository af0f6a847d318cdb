"""The built-in image descriptors, which need no training and no download."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from kintag._core import descriptors as _core
from kintag.arrays import Bytes, Floats
from kintag.errors import InputError, ModelFileError


class Descriptor(NamedTuple):
    """One way to turn a photo into a vector of `length` values, best compared by `metric`.

    `revision` rises whenever the values change, so that a saved model is never given vectors
    that differ from those it was trained on.
    """

    name: str
    length: int
    metric: str
    revision: int


DESCRIPTORS: Mapping[str, Descriptor] = MappingProxyType(
    {each.name: each for each in map(Descriptor._make, _core.table())}
)

DEFAULT_DESCRIPTORS: tuple[str, ...] = tuple(_core.DEFAULT)
"""What `features="default"` means, each under its natural metric."""


def recorded_descriptor(name: str, revision: int) -> Descriptor:
    """The descriptor that a model file names, if this release computes the same values."""
    descriptor = DESCRIPTORS.get(name)
    if descriptor is None or descriptor.revision != revision:
        raise ModelFileError(
            f"the model needs revision {revision} of the descriptor {name}, "
            "which this release lacks; upgrade kintag"
        )
    return descriptor


def describe(pixels: Bytes, names: Sequence[str]) -> Floats:
    """Compute descriptors of one photo, on this thread and without the GIL.

    `pixels` is RGB of shape (height, width, 3). The result holds the named descriptors end to
    end, and has the shape (sum of their lengths,). Those named together share colour conversions.
    """
    if pixels.dtype != np.uint8 or pixels.ndim != 3:
        raise InputError(
            f"pixels must be uint8 of shape (height, width, 3), got {pixels.dtype} {pixels.shape}"
        )
    return _core.describe(np.ascontiguousarray(pixels), names)
