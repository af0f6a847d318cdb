"""Reading a file, and choosing its decoder by what it holds."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from kintag._core.photo import small_file
from kintag.errors import cause_of
from kintag.files.suffixes import RAW_SUFFIXES
from kintag.pixels.common_formats import check_written, decode_common
from kintag.pixels.extra_formats import decode_heic, decode_raw
from kintag.pixels.jpeg import decode_jpeg
from kintag.pixels.limits import LARGEST_FILE
from kintag.pixels.refusals import USE_A_SMALLER_COPY, UnreadableError, in_words
from kintag.pixels.stored import Stored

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
_SMALL_FILE = 500_000
_READ_UNSEEN = 64_000_000


def read_file(path: str) -> bytes:
    """The bytes of a file that could be a photo. A pipe or device is refused without waiting."""
    with refusing_bad_paths():
        return small_file(path, _SMALL_FILE) or _read(path)


@contextmanager
def refusing_bad_paths() -> Iterator[None]:
    """Put the system's errors at opening a file into words."""
    try:
        yield
    except OSError as error:
        raise UnreadableError(cause_of(error)) from error
    except ValueError as error:
        raise UnreadableError("no file can have such a name; check the path") from error


def _read(path: str) -> bytes:
    status = os.stat(path)  # noqa: PTH116  A Path would make "" the working folder.
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "no file"
        raise UnreadableError(f"it is {kind}; give the path of a photo")
    if status.st_size > LARGEST_FILE:
        raise UnreadableError(
            f"the file is past the limit of {LARGEST_FILE // 10**9} GB; {USE_A_SMALLER_COPY}"
        )
    if status.st_size > _READ_UNSEEN:
        with Path(path).open("rb") as file:
            _identify(file.read(64))
    return Path(path).read_bytes()


def decode_file(data: bytes, name: str, working_size: int) -> Stored:
    """Decode a file's bytes. Its name matters only in telling camera raw from TIFF."""
    kind = _identify(data)
    try:
        if kind == "Jpeg":
            return decode_jpeg(data, working_size)
        if kind == "Png":
            from kintag.pixels.png import decode_png

            return decode_png(data)
        if kind == "Tiff":
            from kintag.pixels.tiff import decode_tiff, is_camera_raw

            if not name.lower().endswith(tuple(RAW_SUFFIXES)) and not is_camera_raw(data):
                return decode_tiff(data)
            kind = "Raw"
        if kind == "Raw":
            return decode_raw(data, working_size)
        decode = decode_heic if kind == "Heic" else partial(decode_common, plugin=kind)
        if kind in ("Avif", "Heic"):
            check_written(data, decode)
        return decode(data)
    except Exception as error:  # Decoders meet a damaged file with errors of every class.
        raise in_words(error, "camera raw file" if kind == "Raw" else kind.upper()) from error


def _identify(data: bytes) -> str:
    found = _SIGNATURE.match(data)
    if found is None or found.lastgroup is None:
        raise UnreadableError(
            "it is not a JPEG, PNG, TIFF, WebP, AVIF, HEIC, GIF, BMP or camera raw file; "
            "convert it to one of those"
            if data
            else "the file is empty; copy it again, or restore it from a backup"
        )
    return found.lastgroup
