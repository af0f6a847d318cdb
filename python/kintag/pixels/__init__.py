"""From a photo as it comes to upright sRGB pixels."""

from kintag.pixels.decoding import Decoding
from kintag.pixels.photo import ImageLike, Photo

__all__ = ["Decoding", "ImageLike", "Photo"]
