"""JPEG files, at the least size that will do and with next to no work in Python."""

from PIL import Image

from kintag._core.photo import JpegHeader, jpeg_block_means, jpeg_full_size, jpeg_header
from kintag.pixels.limits import MOST_JPEG_SCANS, UnreadableError, check_size
from kintag.pixels.orientation import orientation_in
from kintag.pixels.stored import Stored, reduction

_MOST_REDUCTION = 8
_IN_THE_CORE = {1: jpeg_full_size, 8: jpeg_block_means}
# By the number of channels: Pillow's mode, and its name for the decoder's output.
_MODES = {1: ("L", "L"), 3: ("RGB", "RGB"), 4: ("CMYK", "CMYK;I")}


def decode_jpeg(data: bytes, working_size: int) -> Stored:
    """Decode at full size or, if both sides keep the working size, a half, quarter or eighth."""
    header = jpeg_header(data)
    if header is None:
        raise UnreadableError("the JPEG is damaged or cut short, or of a lossless or 12-bit kind")
    width, height = header.width, header.height
    check_size(width, height)
    if header.scans > MOST_JPEG_SCANS:
        raise UnreadableError(f"the JPEG has more than {MOST_JPEG_SCANS} progressive scans")
    scale = min(reduction((width, height), working_size), _MOST_REDUCTION)
    reader = _IN_THE_CORE.get(scale)
    pixels = reader(data) if reader else None
    image = _decode_with_pillow(data, header, scale) if pixels is None else pixels
    return Stored(image, orientation_in(header.exif, header.xmp), header.profile)


def _decode_with_pillow(data: bytes, header: JpegHeader, scale: int) -> Image.Image:
    """`Image.open` would parse the header again in Python, and obey Pillow's global settings."""
    mode, output = _MODES[header.channels]
    image = Image.new(mode, (-(-header.width // scale), -(-header.height // scale)), None)
    try:
        image.frombytes(data, "jpeg", output, "", scale)
    except ValueError as error:
        raise UnreadableError("the JPEG is damaged or cut short") from error
    return image
