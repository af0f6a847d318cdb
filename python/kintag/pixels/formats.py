"""Reading a file, and choosing its decoder by what it holds."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from kintag._core.photo import small_file
from kintag.errors import cause_of
from kintag.files.suffixes import RAW_SUFFIXES
from kintag.pixels.common_formats import check_not_zero_filled, decode_common
from kintag.pixels.decoded import DecodedImage
from kintag.pixels.extra_formats import decode_heic, decode_raw
from kintag.pixels.jpeg import decode_jpeg
from kintag.pixels.limits import MAX_FILE_SIZE, MAX_SIDE
from kintag.pixels.refusals import USE_A_SMALLER_COPY, UnreadableError, as_unreadable
from kintag.pixels.strict_files import StrictBytes

# Nothing else is ever opened. The names of the common formats are those of Pillow's plugins.
_SIGNATURES = {
    "Jpeg": rb"\xff\xd8\xff",
    "Png": rb"\x89PNG\r\n\x1a\n",
    "Gif": rb"GIF8[79]a",
    "Bmp": rb"BM.{13}\0\0\0",
    "WebP": rb"RIFF....WEBP",
    "Raw": rb"II\*\0....CR|II(?:RO|RS|U\0)|MMOR|FUJIFILM|....ftypcrx |II....HEAPCCDR|\0MRM",
    "Tiff": rb"II[*+]\0|MM\0[*+]",
    "Avif": rb"....ftyp(?:avi[fs]|m[is]f1(?:....){1,6}?avi[fs])",
    "Heic": rb"....ftyp(?:he[iv][cxms]|m[is]f1)",
}
_SIGNATURE = re.compile(
    b"|".join(b"(?P<%b>%b)" % (name.encode(), start) for name, start in _SIGNATURES.items()),
    re.DOTALL,
)
_SIGNATURE_LENGTH = 64
# The core reads a file of up to this size. Its extra copy would cost more for a larger one.
_SMALL_FILE = 500_000


def read_file(path: str) -> bytes:
    """The bytes of a file that could be a photo. A pipe or device is refused without waiting."""
    with refusing_bad_paths():
        if data := small_file(path, _SMALL_FILE):
            return data
        _format_on_disk(path)  # So that a film, say, is refused before it is read.
        return Path(path).read_bytes()


@contextmanager
def refusing_bad_paths() -> Iterator[None]:
    """Turn the system's errors at opening a file into messages for the user."""
    try:
        yield
    except OSError as error:
        raise UnreadableError(cause_of(error)) from error
    except ValueError as error:
        raise UnreadableError("no file can have such a name; check the path") from error


def _format_on_disk(path: str) -> str:
    """The format of a regular file within the limit on size. Anything else is refused."""
    status = os.stat(path)  # noqa: PTH116  A Path would make "" the working folder.
    if stat.S_ISDIR(status.st_mode):
        raise UnreadableError("it is a folder; give the path of a photo")
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableError("it is no file; give the path of a photo")
    if status.st_size > MAX_FILE_SIZE:
        raise UnreadableError(
            f"the file is past the limit of {MAX_FILE_SIZE // 10**9} GB; {USE_A_SMALLER_COPY}"
        )
    with Path(path).open("rb") as file:
        return _identify(file.read(_SIGNATURE_LENGTH))


def stream_file(path: str, working_size: int) -> DecodedImage | None:
    """Decode an uncompressed TIFF without holding it in memory, which would take most of the time.

    This gives None for any other file and for any fault, which `decode_file` then reports.
    """
    if not path.lower().endswith((".tif", ".tiff")):
        return None
    from kintag.pixels.tiff import stream_tiff

    with suppress(Exception):
        if _format_on_disk(path) == "Tiff":
            return stream_tiff(path, working_size)
    return None


def decode_file(data: bytes, name: str, working_size: int) -> DecodedImage:
    """Decode a file's bytes. Its name matters only in telling camera raw from TIFF."""
    kind = _identify(data)
    try:
        if kind == "Jpeg":
            return decode_jpeg(data, working_size)
        # Pillow's plugins for PNG and TIFF take time to import.
        if kind == "Png":
            from kintag.pixels.png import decode_png

            return decode_png(data)
        if kind == "Tiff":
            from kintag.pixels.tiff import decode_tiff, is_camera_raw

            has_raw_suffix = name.lower().endswith(tuple(RAW_SUFFIXES))
            if not has_raw_suffix and not is_camera_raw(StrictBytes(data)):
                return decode_tiff(data, working_size)
            kind = "Raw"
        if kind == "Raw":
            return decode_raw(data, working_size)
        if kind == "Heic":
            check_not_zero_filled(data, decode_heic)
            return decode_heic(data)
        if kind == "Avif":
            at_full_size = partial(decode_common, working_size=MAX_SIDE, plugin=kind)
            check_not_zero_filled(data, at_full_size)
        return decode_common(data, working_size, kind)
    except Exception as error:  # Decoders meet a damaged file with errors of every class.
        format_name = kind.upper()
        if kind == "Raw":
            format_name = "camera raw file"
        raise as_unreadable(error, format_name) from error


def _identify(data: bytes) -> str:
    """The format, by the first bytes of a file."""
    if not data:
        raise UnreadableError("the file is empty; copy it again, or restore it from a backup")
    found = _SIGNATURE.match(data)
    if found is None or found.lastgroup is None:
        raise UnreadableError(
            "it is not a JPEG, PNG, TIFF, WebP, AVIF, HEIC, GIF, BMP or camera raw file; "
            "convert it to one of those"
        )
    return found.lastgroup
