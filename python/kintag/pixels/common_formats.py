"""GIF, BMP, WebP and AVIF files.

Each is given to Pillow's class for it. `Image.open` would try whatever openers the program has
registered, and warn of large images.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module

from PIL.ImageFile import ImageFile

from kintag.pixels.decoded import DecodedImage
from kintag.pixels.limits import check_size
from kintag.pixels.raster import Raster
from kintag.pixels.refusals import CUT_SHORT, UnreadableError
from kintag.pixels.strict_files import StrictBytes
from kintag.pixels.uncompressed import read_reduced

_ZEROS = bytes(64)
# Pillow's classes for these decode to bytes, and then load those as an uncompressed file.
_DECODED_TO_BYTES = ("WebP", "Avif")


class _StopBeforeCopy(ImageFile):
    """Listed after such a class among the bases, this ends its `load` once it has the bytes."""

    def load(self) -> None:
        return None


@cache
def _opener(plugin: str, stops_before_copy: bool) -> type[ImageFile]:
    module = import_module(f"PIL.{plugin}ImagePlugin")
    opener: type[ImageFile] = getattr(module, f"{plugin}ImageFile")
    if stops_before_copy:
        return type(opener.__name__, (opener, _StopBeforeCopy), {})
    return opener


def decode_common(data: bytes, working_size: int, plugin: str) -> DecodedImage:
    """Decode the first frame. `plugin` is how Pillow's module and class for the format begin."""
    stops_before_copy = plugin in _DECODED_TO_BYTES
    opened = _open(data, plugin, stops_before_copy)
    if stops_before_copy:
        opened.load()
    decoded = DecodedImage.with_info(opened, opened.info)
    if raster := read_reduced(opened, opened.size, decoded.orientation, working_size):
        return decoded._replace(image=raster, is_reduced=True)

    if stops_before_copy:
        opened = _open(data, plugin, stops_before_copy=False)
    opened.load()
    return DecodedImage.with_info(opened, opened.info)


def _open(data: bytes, plugin: str, stops_before_copy: bool) -> ImageFile:
    file = StrictBytes(data)
    file.allows_short_reads = True  # Pillow reads compressed data in blocks of a fixed size.
    opened = _opener(plugin, stops_before_copy)(file)
    if plugin == "WebP":  # A lossless WebP of one colour takes a few dozen bytes at any size.
        check_size(*opened.size)
    else:
        check_size(*opened.size, len(data))
    return opened


def check_not_zero_filled(
    data: bytes, decode_at_full_size: Callable[[bytes], DecodedImage]
) -> None:
    """Refuse an AVIF or HEIC whose copying stopped, and left zeros for the rest of its length.

    Their coded pixels never end in zeros. Padding may, but then other bytes would do as well.
    """

    def pixels(file: bytes) -> bytes:
        image = decode_at_full_size(file).image
        if isinstance(image, Raster):
            return image.samples.tobytes()
        return image.tobytes()

    if data.endswith(_ZEROS):
        altered = data.rstrip(b"\0").ljust(len(data), b"U")
        if pixels(data) != pixels(altered):
            raise UnreadableError(CUT_SHORT)
