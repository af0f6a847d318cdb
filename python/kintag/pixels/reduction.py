"""Reducing a large image by a power of two, before any other work is done on it.

The result, once turned upright, is that of converting to 8 bits, turning upright and then calling
Pillow's `reduce`. Only the order differs, so that nothing but the reduction runs at full size.
"""

from itertools import pairwise

import numpy as np
from PIL import Image

from kintag._core.photo import reduce
from kintag.pixels.colour import eight_bit_converter, eight_bit_mode
from kintag.pixels.orientation import MIRRORS_COLUMNS, REVERSES_ROWS
from kintag.pixels.raster import Raster

# Images are worked on a band of rows at a time, so that copies stay in the processor's cache.
_PIXELS_PER_BAND = 200_000


def reduction_factor(size: tuple[int, int], working_size: int) -> int:
    """The largest power of two that leaves both sides at least the working size."""
    return 1 << max(0, (min(size) // working_size).bit_length() - 1)


def reduced(image: Image.Image | Raster, factor: int, orientation: int) -> Image.Image:
    """A new image in the mode L, LA, RGB, RGBA or CMYK, which is not yet upright.

    If the factor does not divide a side, one row or column of cells is narrower. `orientation` puts
    it where it will end up at the right or at the bottom.
    """
    if isinstance(image, Raster):
        return reduce_raster(image, factor, orientation).to_image()

    to_eight_bits = eight_bit_converter(image)
    if factor == 1:
        converted = to_eight_bits(image)
        if converted is image:
            return image.copy()
        return converted

    mode = eight_bit_mode(image)
    result = Image.new(mode, (_cell_count(image.width, factor), _cell_count(image.height, factor)))
    columns = _spans(image.width, image.width, factor, short_first=orientation in MIRRORS_COLUMNS)
    for top, bottom in row_bands(image.size, factor, orientation):
        for left, right in columns:
            box = (left, top, right, bottom)
            if mode.endswith("A"):  # The core weights by alpha several times as fast as Pillow.
                raster = Raster.of_array(np.asarray(to_eight_bits(image.crop(box))))
                part = reduced(raster, factor, orientation=1)
            elif mode == image.mode:
                part = image.reduce(factor, box)
            else:
                part = to_eight_bits(image.crop(box)).reduce(factor)
            result.paste(part, (_cell_count(left, factor), _cell_count(top, factor)))
    return result


def reduce_raster(raster: Raster, factor: int, orientation: int) -> Raster:
    """As `reduced`, with the bytes of each pixel left in their layout."""
    if factor == 1:
        return raster
    samples = reduce(
        raster.samples,
        factor,
        has_alpha=raster.mode.endswith("A"),
        mirrored=orientation in MIRRORS_COLUMNS,
        flipped=orientation in REVERSES_ROWS,
    )
    return raster._replace(samples=samples)


def row_bands(size: tuple[int, int], factor: int, orientation: int) -> list[tuple[int, int]]:
    """The top and bottom of bands of rows that can each be reduced alone."""
    width, height = size
    rows_per_band = factor * max(1, _PIXELS_PER_BAND // (factor * width))
    return _spans(height, rows_per_band, factor, short_first=orientation in REVERSES_ROWS)


def _cell_count(length: int, factor: int) -> int:
    return -(-length // factor)


def _spans(length: int, longest: int, factor: int, *, short_first: bool) -> list[tuple[int, int]]:
    """Cut a side between cells. If the narrower cell comes first, it is a span of its own."""
    start = 0
    if short_first:
        start = length % factor
    edges = {0, *range(start, length, longest), length}
    return list(pairwise(sorted(edges)))
