"""Replacing the XMP in a JPEG, where that disturbs nothing else in the file.

Cameras put previews and other data after the picture or in segments of their own, and point to them
from before the XMP. So the packet may change its length only in a file that has neither.
"""

from typing import NamedTuple

from kintag._core.photo import jpeg_segments
from kintag.errors import InputError
from kintag.keywords.embedded import JPEG_EXIF, JPEG_XMP
from kintag.keywords.fields import Lists, in_xmp
from kintag.keywords.keyword_file import KeywordFile
from kintag.keywords.photo import ParsedFile
from kintag.keywords.xmp import Document

_START_OF_IMAGE = b"\xff\xd8"
_END_OF_IMAGE = b"\xff\xd9"
_LOWEST_MARKER = 0xC0
_START_OF_SCAN = 0xDA
_APP0 = 0xE0
_APP1 = 0xE1
_PHOTOSHOP = 0xED
_SEGMENT_HEADER = 4  # A marker and a length.
_LONGEST_PACKET = 65_502
# What XMP's specification suggests, so that the next edit moves nothing.
_PADDING = 2048


class _JpegHeaderParts(NamedTuple):
    """The parts of a JPEG's header.

    Attributes:
        start: Where the XMP segment starts or, if there is none, where it belongs.
        end: Where it ends.
        scan_start: Where the pixels start.
        has_preview: Whether a segment other than EXIF's holds a picture.
    """

    start: int
    end: int
    scan_start: int
    has_preview: bool


def with_keywords(photo: bytes, before: ParsedFile, after: KeywordFile) -> bytes | None:
    """The photo with these lists and marks, or None if that takes more than a new XMP packet."""
    if not photo.startswith(_START_OF_IMAGE) or len(before.packets) > 1:
        return None
    if _legacy_lists(before.file.lists) != _legacy_lists(after.lists):
        return None
    layout = _layout(photo)
    if layout is None:
        return None
    old_packet = photo[layout.start : layout.end][_SEGMENT_HEADER + len(JPEG_XMP) :]
    document = _parse_if_sound(old_packet)
    if document is None or old_packet != b"".join(before.packets):
        return None

    document.update(in_xmp(after.values()))
    packet = document.to_packet(len(old_packet), padding=_PADDING)
    if len(packet) > _LONGEST_PACKET:
        return None
    if len(packet) != len(old_packet) and not _may_move(photo, layout):
        return None
    view = memoryview(photo)  # So that megabytes of pixels are copied only once.
    return b"".join([view[: layout.start], _segment(packet), view[layout.end :]])


def _may_move(jpeg: bytes, layout: _JpegHeaderParts) -> bool:
    """Whether nothing can point to what follows the XMP. This searches the whole file."""
    has_trailer = jpeg.find(_END_OF_IMAGE, layout.scan_start) != len(jpeg) - 2
    return not (layout.has_preview or has_trailer)


def _segment(packet: bytes) -> bytes:
    if not packet:
        return b""
    body = JPEG_XMP + packet
    return bytes([0xFF, _APP1]) + (2 + len(body)).to_bytes(2) + body


def _layout(jpeg: bytes) -> _JpegHeaderParts | None:
    """Find the XMP's place. None if the header has gaps, or an APP1 segment of an unknown kind."""
    previous_end = leading_end = len(_START_OF_IMAGE)
    found = None
    has_preview = False
    for marker, start, end in jpeg_segments(jpeg) or ():
        if start != previous_end or marker < _LOWEST_MARKER:
            return None
        if marker == _START_OF_SCAN:
            xmp_start, xmp_end = found or (leading_end, leading_end)
            return _JpegHeaderParts(xmp_start, xmp_end, start, has_preview)
        if marker == _APP1 and jpeg.startswith(JPEG_XMP, start + _SEGMENT_HEADER):
            found = start, end
        elif marker == _APP1 and not jpeg.startswith(JPEG_EXIF, start + _SEGMENT_HEADER):
            return None
        elif marker == _APP1 or (marker == _APP0 and start == leading_end):
            # JFIF must come first, and some programs take the first APP1 for EXIF.
            leading_end = end
        elif marker != _PHOTOSHOP:  # Nothing points to its thumbnail.
            has_preview |= _START_OF_IMAGE + b"\xff" in jpeg[start:end]
        previous_end = end
    return None


def _parse_if_sound(packet: bytes) -> Document | None:
    """Parse a packet. None if it is damaged, has a document type, or is in UTF-16."""
    try:
        document = Document(packet)
    except InputError:
        return None
    if document.is_repaired or b"<!DOCTYPE" in packet or b"<\0" in packet:
        return None
    return document


def _legacy_lists(lists: Lists) -> Lists:
    return {field: entries for field, entries in lists.items() if not field.namespace}
