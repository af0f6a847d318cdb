"""The caller's own arrays and Pillow images."""

import threading

import numpy as np
from PIL import Image
from PIL.ImageFile import ImageFile

from kintag.arrays import Bytes
from kintag.pixels.decoded import DecodedImage
from kintag.pixels.limits import check_size
from kintag.pixels.raster import Raster
from kintag.pixels.refusals import CLOSED, UnreadableError, as_unreadable

# Two threads can be given the same unloaded image. A prime count spreads addresses evenly.
_LOADING_LOCKS = [threading.Lock() for _ in range(61)]


def from_array(array: Bytes) -> DecodedImage:
    """Take grey, RGB or RGBA bytes, in any memory layout."""
    has_image_shape = array.ndim == 2 or (array.ndim == 3 and 1 <= array.shape[2] <= 4)
    if array.dtype != np.uint8 or not has_image_shape:
        raise UnreadableError(
            "expected uint8 of shape (height, width) or (height, width, 1 to 4 channels), "
            f"got {array.dtype} of shape {array.shape}"
        )
    check_size(array.shape[1], array.shape[0])
    return DecodedImage(Raster.of_array(np.asarray(array)))


def from_pillow(image: Image.Image) -> DecodedImage:
    """Take an image's current frame, with the orientation and profile in its `info`."""
    check_size(*image.size)
    try:
        with _LOADING_LOCKS[id(image) % len(_LOADING_LOCKS)]:
            if isinstance(image, ImageFile) and image.tile:
                from kintag.pixels.opened import load_opened

                load_opened(image)
            image.load()
    except Exception as error:  # It can come from any plugin.
        if "closed" in str(error):
            raise UnreadableError(CLOSED) from error
        raise as_unreadable(error, image.format or "image") from error
    return DecodedImage.with_info(image, image.info)
