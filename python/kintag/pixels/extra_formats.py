"""HEIC and camera raw files, whose decoders are extras."""

import io
import re
from contextlib import suppress
from typing import Any

from PIL import Image

from kintag.errors import import_extra
from kintag.pixels.decoded import DecodedImage
from kintag.pixels.jpeg import decode_jpeg
from kintag.pixels.limits import check_size
from kintag.pixels.raster import Raster
from kintag.pixels.refusals import UnreadableError

_ROTATE_OR_FLIP_BOX = re.compile(rb"\0\0\0\x09(?:irot|imir)")
# LibRaw's number for a rotation and flip, and EXIF's.
_ORIENTATION_OF_FLIP = {0: 1, 1: 2, 3: 3, 2: 4, 4: 5, 6: 6, 7: 7, 5: 8}


def decode_heic(data: bytes) -> DecodedImage:
    """Decode the primary image.

    The decoder applies the file's own rotation, which EXIF only repeats. Some camera apps write
    EXIF alone, against the standard, and then it is followed.
    """
    heif = import_extra("pillow_heif", extra="heic", purpose="reading HEIC").open_heif(data)
    check_size(heif.size[0], heif.size[1], len(data))
    pixels = heif.data  # Decoding can correct the size.
    image = Image.frombytes(heif.mode, heif.size, pixels, "raw", heif.mode, heif.stride)
    decoded = DecodedImage.with_info(image, heif.info)
    if _ROTATE_OR_FLIP_BOX.search(data):
        return decoded._replace(orientation=1)
    return decoded


def decode_raw(data: bytes, working_size: int) -> DecodedImage:
    """Take the camera's own rendering, as viewers do, or without one develop the sensor's data."""
    rawpy = import_extra("rawpy", extra="raw", purpose="reading camera raw")
    with rawpy.RawPy() as raw:
        raw.open_buffer(io.BytesIO(data))
        with suppress(rawpy.LibRawError, UnreadableError):
            preview = raw.extract_thumb()
            if preview.format == rawpy.ThumbFormat.JPEG:
                decoded = decode_jpeg(preview.data, working_size)
                if min(decoded.image.size) >= working_size:
                    return decoded._replace(orientation=_ORIENTATION_OF_FLIP[raw.sizes.flip])
        return _develop(raw, len(data))


def _develop(raw: Any, file_size: int) -> DecodedImage:
    check_size(raw.sizes.raw_width, raw.sizes.raw_height, file_size)
    srgb_curve = (2.4, 12.92)
    pixels = raw.postprocess(half_size=True, use_camera_wb=True, gamma=srgb_curve)
    return DecodedImage(Raster.of_array(pixels))
