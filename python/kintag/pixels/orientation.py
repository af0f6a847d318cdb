"""Which way up a photo is."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from PIL import Image

from kintag._core.photo import exif_orientation, png_raw_profile

_EXIF_AS_TEXT = "Raw profile type exif"  # In ImageMagick's PNG files.
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
MIRRORS_COLUMNS = (2, 3, 7, 8)
"""The orientations under which the first stored column ends up at the right or at the bottom."""
REVERSES_ROWS = (3, 4, 6, 7)
"""Those under which the first stored row does."""

_IN_XMP = re.compile(rb"""tiff:Orientation(?:=["']|>)([1-8])""")


def orientation_in(exif: bytes, xmp: bytes) -> int:
    """The orientation that EXIF gives, or else XMP, or else 1."""
    if exif and (stated := exif_orientation(exif)):
        return stated
    if xmp and (found := _IN_XMP.search(xmp)):
        return int(found[1])
    return 1


class MetadataBlocks(NamedTuple):
    """An image's EXIF and XMP. One that is absent is empty."""

    exif: bytes
    xmp: bytes


def metadata_of(info: Mapping[Any, Any]) -> MetadataBlocks:
    """Return the metadata in a Pillow image's `info`."""
    exif = info.get("exif")
    xmp = info.get("xmp")
    as_text = info.get(_EXIF_AS_TEXT)
    if not exif and isinstance(as_text, str):
        exif = png_raw_profile(as_text.encode("ascii", "replace"))
    if not isinstance(exif, bytes):
        exif = b""
    if not isinstance(xmp, bytes):
        xmp = b""
    return MetadataBlocks(exif, xmp)


def upright(image: Image.Image, orientation: int) -> Image.Image:
    """The image rotated and flipped, or itself if it needs neither."""
    if orientation in _TO_UPRIGHT:
        return image.transpose(_TO_UPRIGHT[orientation])
    return image
