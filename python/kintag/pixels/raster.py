"""Pixels in a NumPy array, which the core can reduce without a copy."""

from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from kintag.arrays import Bytes

_MODE_OF_CHANNELS = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


class Raster(NamedTuple):
    """Uncompressed pixels.

    Attributes:
        samples: Of shape (height, width, bytes in a pixel). Each row is contiguous. The memory may
            be the caller's, so it is never changed.
        mode: The mode of the Pillow image that they stand for.
        raw_mode: Pillow's name for the layout of a pixel's bytes, such as `BGR` or `RGB;16B`.
    """

    samples: Bytes
    mode: str
    raw_mode: str

    @classmethod
    def of_array(cls, array: Bytes) -> Self:
        """From grey or RGB, with or without alpha, in any memory layout."""
        if array.ndim == 2:
            array = array[..., np.newaxis]
        mode = raw_mode = _MODE_OF_CHANNELS[array.shape[2]]
        if mode == "RGB" and array.strides[2] == -1:  # As in `opencv_image[..., ::-1]`.
            array = array[..., ::-1]
            raw_mode = "BGR"
        if not array[0].flags.c_contiguous:
            array = np.ascontiguousarray(array)
        return cls(array, mode, raw_mode)

    @property
    def size(self) -> tuple[int, int]:
        """The width and height, as a Pillow image has them."""
        return self.samples.shape[1], self.samples.shape[0]

    def to_image(self) -> Image.Image:
        """A copy, as a Pillow image."""
        data = np.ascontiguousarray(self.samples).data
        return Image.frombytes(self.mode, self.size, data, "raw", self.raw_mode)
