"""PNG files. A decoder gets only the pixels' chunks, since Pillow refuses metadata over 1 MB."""

import struct
import zlib
from io import BytesIO

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngImageFile

from kintag._core.photo import PngPicture, png_decode, png_picture
from kintag.pixels.decoded import DecodedImage
from kintag.pixels.limits import MAX_PNG_METADATA, check_size
from kintag.pixels.orientation import orientation_in
from kintag.pixels.raster import Raster
from kintag.pixels.refusals import CUT_SHORT, UnreadableError, damaged

_CHANNELS_OF_COLOUR_TYPE = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
_INFLATED_AT_ONCE = 1 << 14
# The raw modes that the core decodes. Grey of other depths is left to Pillow.
_RAW_MODES_IN_CORE = ("L", "LA", "RGB", "RGBA", "RGB;16B", "RGBA;16B", "P", "P;1", "P;2", "P;4")
_PALETTE_LENGTHS = range(3, 3 * 256 + 1, 3)


def decode_png(data: bytes) -> DecodedImage:
    """Decode the first frame."""
    picture = png_picture(data, MAX_PNG_METADATA)
    if picture.is_damaged:
        raise damaged("PNG")
    opened = PngImageFile(BytesIO(picture.file))
    check_size(*opened.size)
    image = _decode_in_core(opened, picture) or _decode_with_pillow(opened, data)
    return DecodedImage(image, orientation_in(picture.exif, picture.xmp), picture.profile)


def _decode_in_core(opened: PngImageFile, picture: PngPicture) -> Raster | None:
    """None for an unusual or faulty file, so that Pillow alone decides which are refused."""
    if not opened.tile or opened.tile[0].args not in _RAW_MODES_IN_CORE:
        return None
    if picture.has_transparency_chunk:
        return None
    mode = opened.mode
    if mode == "P":
        if opened.palette is None or len(opened.palette.palette) not in _PALETTE_LENGTHS:
            return None
        mode = "RGB"
    samples = np.empty((opened.height, opened.width, Image.getmodebands(mode)), np.uint8)
    if not png_decode(picture.file, samples.reshape(-1)):
        return None
    return Raster(samples, mode, mode)


def _decode_with_pillow(opened: PngImageFile, data: bytes) -> Image.Image:
    opened.load()
    # Pillow leaves the rows that it has no data for at zero, and says nothing.
    if opened.info.get("interlace") or not np.any(opened.getpixel((-1, -1)) or 0):
        check_rows(data)
    return opened


def check_rows(data: bytes) -> None:
    """Refuse a file with less data than its rows take. Interlaced ones take a little more."""
    width, height, depth, colour_type = struct.unpack_from(">IIBB", data, 16)
    bytes_per_row = (width * depth * _CHANNELS_OF_COLOUR_TYPE[colour_type] + 7) // 8
    missing = height * (1 + bytes_per_row)  # Each row starts with the number of its filter.
    picture = png_picture(data, limit=0)
    inflater = zlib.decompressobj()
    for start, end in picture.row_data:
        for at in range(start, end, _INFLATED_AT_ONCE):
            if missing and not inflater.eof:
                piece = picture.file[at : min(at + _INFLATED_AT_ONCE, end)]
                missing -= len(inflater.decompress(piece, missing))
    if missing:
        raise UnreadableError(CUT_SHORT)
