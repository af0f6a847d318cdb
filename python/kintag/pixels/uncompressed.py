"""Uncompressed pixels, reduced a band of rows at a time as they are read.

Pillow would first copy all of them into an image, which takes longer than reducing them does.
"""

import os
from typing import IO, NamedTuple, Self

import numpy as np
from PIL.ImageFile import ImageFile

from kintag.pixels.raster import Raster
from kintag.pixels.reduction import reduce_raster, reduction_factor, row_bands
from kintag.pixels.refusals import CUT_SHORT, UnreadableError

_MODES = ("L", "LA", "RGB", "RGBA", "CMYK")
# The raw modes in which Pillow only picks and reorders the bytes of a pixel, and keeps alpha last.
# Averaging such bytes first gives the same result as averaging the pixels.
_BYTES_PER_PIXEL = {
    "L": 1,
    "LA": 2,
    "RGB": 3,
    "BGR": 3,
    "RGBA": 4,
    "BGRA": 4,
    "RGBX": 4,
    "BGRX": 4,
    "CMYK": 4,
    "RGB;16L": 6,
    "RGB;16B": 6,
}


class _RowLayout(NamedTuple):
    """Where an image's rows lie in its file.

    Attributes:
        offset: Of the first row in the file.
        stride: The bytes from the start of one row to the next.
        direction: 1 if the file starts with the top row, and -1 if with the bottom row.
    """

    offset: int
    stride: int
    direction: int
    raw_mode: str

    @classmethod
    def of(cls, opened: ImageFile, width: int, height: int) -> Self | None:
        """None unless the rows are uncompressed, of a simple layout, and follow each other."""
        if not opened.tile or opened.tile[0].codec_name != "raw" or opened.mode not in _MODES:
            return None
        first = opened.tile[0]
        if isinstance(first.args, tuple):
            raw_mode, stride, direction = first.args
        else:
            raw_mode = first.args
            stride = 0
            direction = 1
        if raw_mode not in _BYTES_PER_PIXEL:
            return None
        row_length = width * _BYTES_PER_PIXEL[raw_mode]
        stride = stride or row_length

        rows = 0
        for strip in opened.tile:
            if strip.extents is None or strip.args != first.args:
                return None
            left, top, right, bottom = strip.extents
            is_next = top == rows and strip.offset == first.offset + rows * stride
            if not is_next or (left, right) != (0, width):
                return None
            rows = bottom
        if rows != height or stride < row_length:
            return None
        return cls(first.offset, stride, direction, raw_mode)


def read_reduced(
    opened: ImageFile, size: tuple[int, int], orientation: int, working_size: int
) -> Raster | None:
    """The pixels of a file that Pillow has opened, reduced as `reduced` would do it.

    `size` is the width and height as stored. This gives None if the file needs Pillow's decoder,
    or is too short for its rows.
    """
    width, height = size
    layout = _RowLayout.of(opened, width, height)
    file = opened.fp
    if layout is None or file is None:
        return None
    if file.seek(0, os.SEEK_END) < layout.offset + height * layout.stride:
        return None

    factor = reduction_factor(size, working_size)
    depth = _BYTES_PER_PIXEL[layout.raw_mode]
    parts = []
    for top, bottom in row_bands(size, factor, orientation):
        if layout.direction == 1:
            rows_before = top
        else:
            rows_before = height - bottom
        data = _read_exactly(
            file, layout.offset + rows_before * layout.stride, (bottom - top) * layout.stride
        )
        shape = (bottom - top, width, depth)
        strides = (layout.stride, depth, 1)
        samples = np.ndarray(shape, np.uint8, data, strides=strides)[:: layout.direction]
        band = Raster(samples, opened.mode, layout.raw_mode)
        parts.append(reduce_raster(band, factor, orientation).samples)
    return Raster(np.concatenate(parts), opened.mode, layout.raw_mode)


def _read_exactly(file: IO[bytes], start: int, length: int) -> bytes:
    file.seek(start)
    data = file.read(length)
    if len(data) < length:  # Another program has just shortened it.
        raise UnreadableError(CUT_SHORT)
    return data
