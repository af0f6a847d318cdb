"""The XMP, IPTC and XPKeywords inside a photo's file.

The containers are walked here because Pillow cannot open most raw files, decodes a whole PNG to
reach the text after its pixels, and loads every TIFF tag whatever its size.
"""

import mmap
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeAlias

from kintag.collection.metadata.companions import is_raw
from kintag.collection.metadata.limits import METADATA_BYTES, check_size
from kintag.collection.metadata.lists import NOT_XML

_Data: TypeAlias = bytes | mmap.mmap
_Blocks: TypeAlias = Iterator[tuple[str, bytes]]
"""Pieces of metadata, each with its kind: xmp, iptc or windows."""

_JPEG_MARKER = re.compile(rb"\xff[^\0\xff]..", re.DOTALL)
_START_OF_SCAN = 0xDA
_XMP = b"http://ns.adobe.com/xap/1.0/\0"
_EXTENDED_XMP = b"http://ns.adobe.com/xmp/extension/\0"
_PHOTOSHOP = b"Photoshop 3.0\0"
_EXIF = b"Exif\0\0"
_TIFF_TAGS = {700: "xmp", 33723: "iptc", 0x9C9E: "windows"}
_TIFF_TYPE_BYTES = {3: 2, 4: 4}


class Embedded(NamedTuple):
    """XMP packets, and the keywords of the two older standards."""

    packets: list[bytes]
    legacy: list[str]


def read_embedded(photo: Path) -> Embedded:
    """What a photo holds. A damaged container gives what lies before the damage."""
    found, size = Embedded([], []), 0
    with photo.open("rb") as file:
        if not file.read(1):
            return found
        with (
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
            suppress(struct.error, zlib.error, IndexError, OverflowError),
        ):
            for kind, block in _blocks(data, raw=is_raw(photo)):
                size = check_size(size + len(block))
                if kind == "xmp":
                    found.packets.append(block)
                elif kind == "iptc":
                    found.legacy.extend(_iptc_keywords(block))
                else:
                    found.legacy.extend(block.decode("utf-16-le", "ignore").strip("\0").split(";"))
    return found._replace(legacy=[NOT_XML.sub(" ", word) for word in found.legacy])


def _blocks(data: _Data, *, raw: bool) -> _Blocks:
    if data[:2] == b"\xff\xd8":
        yield from _jpeg(data)
    elif data[:4] == b"\x89PNG":
        yield from _png(data)
    elif data[:2] in (b"II", b"MM"):
        yield from _tiff(data)
    elif not raw and (data[:4] in (b"RIFF", b"GIF8") or data[4:8] == b"ftyp"):
        yield from _scanned(data)


def _jpeg(data: _Data) -> _Blocks:
    extended: dict[bytes, bytes] = {}
    resources = []
    at = 2
    while found := _JPEG_MARKER.search(data, at):
        at = check_size(found.start())
        marker, length = struct.unpack_from(">BH", data, at + 1)
        if marker == _START_OF_SCAN or at + 2 + length > len(data):
            break
        body = data[at + 4 : at + 2 + length] if marker in (0xE1, 0xED) else b""
        at += 2 + length
        if body.startswith(_XMP):
            yield "xmp", body[len(_XMP) :]
        elif body.startswith(_EXTENDED_XMP):
            # A 32-byte id, the whole length and this part's offset precede each part.
            extended[body[71:75]] = body[75:]
        elif body.startswith(_PHOTOSHOP):
            resources.append(body[len(_PHOTOSHOP) :])
        elif body.startswith(_EXIF):
            yield from _exif(body)
    if extended:
        yield "xmp", b"".join(extended[offset] for offset in sorted(extended))
    yield from _photoshop(b"".join(resources))


def _photoshop(resources: bytes) -> _Blocks:
    at = 0
    while resources[at : at + 4] == b"8BIM":
        kind, name_length = struct.unpack_from(">HB", resources, at + 4)
        at += 6 + (name_length + 2) // 2 * 2
        (length,) = struct.unpack_from(">I", resources, at)
        if kind == 0x0404:
            yield "iptc", resources[at + 4 : at + 4 + length]
        at += 4 + length + length % 2


def _exif(block: bytes) -> _Blocks:
    with suppress(struct.error):  # Bad EXIF is common, and must not hide the XMP after it.
        yield from _tiff(block.removeprefix(_EXIF))


def _tiff(data: _Data) -> _Blocks:
    order = "<" if data[:2] == b"II" else ">"
    big = struct.unpack_from(order + "H", data, 2)[0] == 43
    offset = struct.Struct(order + ("Q" if big else "I"))
    count = struct.Struct(order + ("Q" if big else "H"))
    entry = struct.Struct(order + ("HHQQ" if big else "HHII"))
    (directory,) = offset.unpack_from(data, offset.size)
    for number in range(min(count.unpack_from(data, directory)[0], 0xFFFF)):
        at = directory + count.size + number * entry.size
        tag, value_type, values, start = entry.unpack_from(data, at)
        if tag in _TIFF_TAGS:
            length = values * _TIFF_TYPE_BYTES.get(value_type, 1)
            if length <= offset.size:
                start = at + entry.size - offset.size
            if start + length <= len(data):
                yield _TIFF_TAGS[tag], data[start : start + check_size(length)]


def _png(data: _Data) -> _Blocks:
    at = 8
    while True:
        length, kind = struct.unpack_from(">I4s", data, at)
        if kind == b"IEND" or not kind.isalpha() or at + 8 + length > len(data):
            return
        if kind == b"eXIf":
            yield from _exif(data[at + 8 : at + 8 + check_size(length)])
        elif kind in (b"iTXt", b"tEXt", b"zTXt"):
            yield from _png_text(kind, data[at + 8 : at + 8 + check_size(length)])
        at += 12 + length


def _png_text(kind: bytes, body: bytes) -> _Blocks:
    name, _, text = body.partition(b"\0")
    if name not in (b"XML:com.adobe.xmp", b"Raw profile type xmp", b"Raw profile type iptc"):
        return
    compressed = kind == b"zTXt" or (kind == b"iTXt" and text[0] == 1)
    if kind != b"tEXt":
        text = text[1:] if kind == b"zTXt" else text[2:].split(b"\0", 2)[2]
    if compressed:
        text = zlib.decompressobj().decompress(text, METADATA_BYTES + 1)
        check_size(len(text))
    if name.startswith(b"Raw"):  # ImageMagick's form: lines of name, length and hexadecimal.
        try:
            text = bytes.fromhex(text.split(b"\n", 3)[3].decode())
        except ValueError:
            return
    if name.endswith(b"xmp"):
        yield "xmp", text
    else:
        yield from _photoshop(text) if text.startswith(b"8BIM") else [("iptc", text)]


def _scanned(data: _Data) -> _Blocks:
    """HEIF, AVIF, WebP and GIF store their packets as plain text."""
    closing = b"</x:xmpmeta>"
    end = 0
    while (start := data.find(b"<x:xmpmeta", end)) >= 0 and (end := data.find(closing, start)) > 0:
        yield "xmp", data[start : start + check_size(end + len(closing) - start)]


def _iptc_keywords(block: bytes) -> Iterator[str]:
    utf8 = False
    at = 0
    while at + 5 <= len(block) and block[at] == 0x1C:
        record, dataset, length = struct.unpack_from(">BBH", block, at + 1)
        at += 5
        if length & 0x8000:  # The length of a longer length.
            width = length & 0x7FFF
            length, at = int.from_bytes(block[at : at + width]), at + width
        value, at = block[at : at + length].rstrip(b"\0"), at + length
        if (record, dataset) == (1, 90):
            utf8 = value == b"\x1b%G"
        elif (record, dataset) == (2, 25):
            # The cut at 64 bytes can split a character. Many programs write UTF-8 undeclared.
            try:
                yield value.decode("utf-8", "ignore" if utf8 else "strict")
            except UnicodeDecodeError:
                yield value.decode("cp1252", "replace")
