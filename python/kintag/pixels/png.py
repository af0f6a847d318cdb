"""PNG files. Pillow gets only the chunks of the pixels, since it refuses metadata over 1 MB."""

import struct
import zlib
from io import BytesIO

import numpy as np
from PIL.PngImagePlugin import PngImageFile

from kintag._core.photo import png_picture
from kintag.pixels.limits import MOST_PNG_METADATA, check_size
from kintag.pixels.orientation import orientation_in
from kintag.pixels.refusals import CUT_SHORT, UnreadableError, damaged
from kintag.pixels.stored import Stored

_CHANNELS_OF_COLOUR_TYPE = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
_INFLATED_AT_ONCE = 1 << 14


def decode_png(data: bytes) -> Stored:
    """Decode the first frame."""
    picture = png_picture(data, MOST_PNG_METADATA)
    if picture.is_damaged:
        raise damaged("PNG")
    image = PngImageFile(BytesIO(picture.file))
    check_size(*image.size)
    image.load()
    # Pillow leaves the rows that it has no data for at zero, and says nothing.
    if image.info.get("interlace") or not np.any(image.getpixel((-1, -1)) or 0):
        check_rows(data)
    return Stored(image, orientation_in(picture.exif, picture.xmp), picture.profile)


def check_rows(data: bytes) -> None:
    """Refuse a file with less data than its rows take. Interlaced ones take a little more."""
    width, height, depth, colour_type = struct.unpack_from(">IIBB", data, 16)
    missing = height * (1 + (width * depth * _CHANNELS_OF_COLOUR_TYPE[colour_type] + 7) // 8)
    picture, inflater = png_picture(data, limit=0), zlib.decompressobj()
    for start, end in picture.row_data:
        for at in range(start, end, _INFLATED_AT_ONCE):
            if missing and not inflater.eof:
                piece = picture.file[at : min(at + _INFLATED_AT_ONCE, end)]
                missing -= len(inflater.decompress(piece, missing))
    if missing:
        raise UnreadableError(CUT_SHORT)
