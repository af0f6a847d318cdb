"""JPEG files, at the least size that will do and with next to no work in Python."""

from contextlib import suppress

from PIL import Image

from kintag._core.photo import (
    JpegHeader,
    jpeg_block_means,
    jpeg_full_size,
    jpeg_header,
    jpeg_whole_length,
)
from kintag.pixels.limits import MOST_JPEG_SCANS, check_size
from kintag.pixels.orientation import orientation_in
from kintag.pixels.refusals import CUT_SHORT, UnreadableError, damaged
from kintag.pixels.stored import Stored, reduction

_END = b"\xff\xd9"
_MOST_REDUCTION = 8
_IN_THE_CORE = {1: jpeg_full_size, 8: jpeg_block_means}
# By the number of channels: Pillow's mode, and its name for the decoder's output.
_MODES = {1: ("L", "L"), 3: ("RGB", "RGB"), 4: ("CMYK", "CMYK;I")}
# What libjpeg paints a block that it has no data for: in grey, colour, CMYK and YCCK.
_MID_GREY = (128, (128, 128, 128), (127, 127, 127, 127), (128, 128, 128, 127))


def decode_jpeg(data: bytes, working_size: int) -> Stored:
    """Decode at full size or, if both sides keep the working size, a half, quarter or eighth."""
    header = checked_header(data)
    if header is None:
        raise damaged("JPEG")
    scale = min(reduction((header.width, header.height), working_size), _MOST_REDUCTION)
    reader = _IN_THE_CORE.get(scale)
    pixels = reader(data) if reader else None
    image = _decode_if_whole(data, header, scale) if pixels is None else pixels
    return Stored(image, orientation_in(header.exif, header.xmp), header.profile)


def checked_header(data: bytes) -> JpegHeader | None:
    """The header of a file within the limits. None if it is damaged, lossless or of 12 bits."""
    if header := jpeg_header(data):
        check_size(header.width, header.height, len(data))
        if header.scans > MOST_JPEG_SCANS:
            raise UnreadableError(
                f"the JPEG has more than {MOST_JPEG_SCANS} progressive scans; save it again"
            )
    return header


def whole_jpeg(data: bytes) -> bytes:
    """The file up to its last block, and an end marker. A file that lacks blocks is refused."""
    length = jpeg_whole_length(data)
    if length is None:
        raise UnreadableError(CUT_SHORT)
    return data[:length] + _END


def _decode_if_whole(data: bytes, header: JpegHeader, scale: int) -> Image.Image:
    # Counting blocks takes time, and a single scan that reaches the last corner needs no count.
    if header.is_one_scan and data.endswith(_END):
        with suppress(UnreadableError):
            image = _decode_with_pillow(data, header, scale)
            if image.getpixel((-1, -1)) not in _MID_GREY:
                return image
    return _decode_with_pillow(whole_jpeg(data), header, scale)


def _decode_with_pillow(data: bytes, header: JpegHeader, scale: int) -> Image.Image:
    """`Image.open` would parse the header again in Python, and obey Pillow's global settings."""
    mode, output = _MODES[header.channels]
    image = Image.new(mode, (-(-header.width // scale), -(-header.height // scale)), None)
    try:
        image.frombytes(data, "jpeg", output, "", scale)
    except ValueError as error:
        raise damaged("JPEG") from error
    return image
