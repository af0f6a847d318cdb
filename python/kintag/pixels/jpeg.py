"""JPEG files, decoded at the smallest size that will do and with next to no work in Python."""

from contextlib import suppress

from PIL import Image

from kintag._core.photo import JpegHeader, jpeg_complete_length, jpeg_decode, jpeg_header
from kintag.pixels.decoded import DecodedImage
from kintag.pixels.limits import MAX_JPEG_SCANS, check_size
from kintag.pixels.orientation import orientation_in
from kintag.pixels.raster import Raster
from kintag.pixels.reduction import reduction_factor
from kintag.pixels.refusals import CUT_SHORT, UnreadableError, damaged

_END_MARKER = b"\xff\xd9"
_LARGEST_SCALE = 8
# By the number of channels: Pillow's mode, and its raw mode for libjpeg's output.
_MODES = {1: ("L", "L"), 3: ("RGB", "RGB"), 4: ("CMYK", "CMYK;I")}
# What libjpeg paints a block that it has no data for: in grey, colour, CMYK and YCCK.
_MID_GREY = (128, (128, 128, 128), (127, 127, 127, 127), (128, 128, 128, 127))


def decode_jpeg(data: bytes, working_size: int) -> DecodedImage:
    """Decode at full size or, if both sides keep the working size, a half, quarter or eighth."""
    header = checked_header(data)
    if header is None:
        raise damaged("JPEG")
    scale = min(reduction_factor((header.width, header.height), working_size), _LARGEST_SCALE)
    image: Image.Image | Raster
    if (rgb := jpeg_decode(data, scale)) is not None:
        image = Raster(rgb, "RGB", "RGB")
    else:
        image = _decode_if_complete(data, header, scale)
    return DecodedImage(image, orientation_in(header.exif, header.xmp), header.profile)


def checked_header(data: bytes) -> JpegHeader | None:
    """The header of a file within the limits. None if it is damaged, lossless or of 12 bits."""
    if header := jpeg_header(data):
        check_size(header.width, header.height, len(data))
        if header.scans > MAX_JPEG_SCANS:
            raise UnreadableError(
                f"the JPEG has more than {MAX_JPEG_SCANS} progressive scans; save it again"
            )
    return header


def complete_jpeg(data: bytes) -> bytes:
    """The file up to its last block, and an end marker. A file that lacks blocks is refused."""
    length = jpeg_complete_length(data)
    if length is None:
        raise UnreadableError(CUT_SHORT)
    return data[:length] + _END_MARKER


def _decode_if_complete(data: bytes, header: JpegHeader, scale: int) -> Image.Image:
    # Counting blocks takes time, and a single scan that reaches the last corner needs no count.
    if header.is_one_scan and data.endswith(_END_MARKER):
        with suppress(UnreadableError):
            image = _decode_with_pillow(data, header, scale)
            if image.getpixel((-1, -1)) not in _MID_GREY:
                return image
    return _decode_with_pillow(complete_jpeg(data), header, scale)


def _decode_with_pillow(data: bytes, header: JpegHeader, scale: int) -> Image.Image:
    """`Image.open` would parse the header again in Python, and obey Pillow's global settings."""
    mode, raw_mode = _MODES[header.channels]
    image = Image.new(mode, (-(-header.width // scale), -(-header.height // scale)), None)
    try:
        image.frombytes(data, "jpeg", raw_mode, "", scale)
    except ValueError as error:
        raise damaged("JPEG") from error
    return image
