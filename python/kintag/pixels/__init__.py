"""From a photo as it comes to upright sRGB pixels."""

from kintag.pixels.decoding import Decoding
from kintag.pixels.photo import ImageLike, Photo
from kintag.suffixes import PHOTO_SUFFIXES, RAW_SUFFIXES

__all__ = ["PHOTO_SUFFIXES", "RAW_SUFFIXES", "Decoding", "ImageLike", "Photo"]
