"""Reducing a large image by a power of two, before any other work is done on it.

The result, once turned upright, is that of converting to 8 bits, turning upright and then taking
the mean of each cell. Only the order differs, so that nothing but the reduction runs at full size.

The core takes the means, since the rounding of Pillow's `reduce` depends on its version.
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
    bands = []
    for top, bottom in row_bands(image.size, factor, orientation):
        band = to_eight_bits(image.crop((0, top, image.width, bottom)))
        raster = Raster(np.atleast_3d(np.asarray(band)), mode, raw_mode=mode)
        bands.append(reduce_raster(raster, factor, orientation).samples)
    return Raster(np.concatenate(bands), mode, raw_mode=mode).to_image()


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
    start = 0
    if orientation in REVERSES_ROWS:  # The narrower row of cells comes first, as a band of its own.
        start = height % factor
    edges = {0, *range(start, height, rows_per_band), height}
    return list(pairwise(sorted(edges)))
