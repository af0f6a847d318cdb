"""The keywords and texts in IPTC and EXIF, which came before XMP and may not name an encoding."""

import hashlib
import re
from functools import cached_property
from typing import NamedTuple

from kintag.errors import InputError
from kintag.files.text import Decoder
from kintag.keywords import embedded
from kintag.keywords.embedded import EmbeddedMetadata
from kintag.keywords.fields import IPTC, WINDOWS, Field
from kintag.keywords.spelling import NOT_XML

_KEYWORDS = 25
_CHARACTER_SET = (1, 90)
# The last byte of ISO 2022's escape for each of these sets.
_SINGLE_BYTE_SETS = {
    **{b"A": "cp1252", b"B": "iso8859-2", b"C": "iso8859-3", b"D": "iso8859-4"},
    **{b"F": "iso8859-7", b"G": "iso8859-6", b"H": "iso8859-8", b"L": "iso8859-5"},
    **{b"M": "iso8859-9", b"b": "iso8859-15"},
}


class DecodedText(NamedTuple):
    """Some entries, as they read in an encoding.

    Attributes:
        is_guessed: Whether neither the file nor the user has named the encoding.
        skip_reason: Why the text cannot be used, if even the guess looks wrong.
    """

    entries: list[str]
    encoding: str = "utf_8"
    is_guessed: bool = False
    skip_reason: str = ""


class LegacyMetadata:
    """One photo's IPTC and EXIF. `decoder` reads what is not UTF-8 and names no encoding."""

    def __init__(self, found: EmbeddedMetadata, decoder: Decoder) -> None:
        self._found = found
        self._decoder = decoder
        self._datasets = found.datasets

    @property
    def is_empty(self) -> bool:
        """Whether the photo has none of the values that are read."""
        return not (self._datasets or self._found.exif)

    def position(self) -> tuple[float, float] | None:
        """Degrees north and east, if the EXIF says where the photo was taken."""
        return self._found.position()

    @property
    def has_digest(self) -> bool:
        """Whether a program has noted the IPTC's digest."""
        return any(self._found.iptc_digest)

    @property
    def iptc_is_newer(self) -> bool:
        """Whether a program has changed the IPTC and not the XMP, by the test that Adobe's make."""
        if not self.has_digest:
            return False
        blocks = (self._found.iptc, self._found.iptc.rstrip(b"\0"))  # TIFF pads it.
        digests = (hashlib.md5(block, usedforsecurity=False).digest() for block in blocks)
        return self._found.iptc_digest not in digests

    @cached_property
    def keywords(self) -> DecodedText:
        """The IPTC keywords."""
        return self.iptc(_KEYWORDS)

    def as_western(self) -> list[str]:
        """IPTC's keywords as Windows-1252, which is how marks of version 1 copied them."""
        return [word.decode("cp1252", "replace") for word in self._datasets.get((2, _KEYWORDS), ())]

    def lists(self) -> dict[Field, list[str]]:
        """The lists of keywords that are present."""
        if self.is_empty:
            return {}
        windows = "".join(self.exif(embedded.XP_KEYWORDS).entries).split(";")
        lists = {
            field: [NOT_XML.sub(" ", entry) for entry in entries if entry.strip()]
            for field, entries in ((IPTC, self.keywords.entries), (WINDOWS, windows))
        }
        return {field: entries for field, entries in lists.items() if entries}

    def iptc(self, dataset: int) -> DecodedText:
        """The values of a dataset in the application record."""
        if not (values := self._datasets.get((2, dataset))):
            return DecodedText([])
        escapes = b"".join(self._datasets.get(_CHARACTER_SET, ()))
        declared = None
        if b"\x1b%" in escapes:
            declared = "utf_8"
        elif single_byte := re.search(rb"\x1b[-./](.)", escapes):
            declared = _SINGLE_BYTE_SETS.get(single_byte[1])
        if declared:
            # The cut at a dataset's greatest length can split a character.
            return DecodedText([value.decode(declared, "ignore") for value in values], declared)
        return self._undeclared(values)

    def exif(self, tag: int) -> DecodedText:
        """A tag's value, if it has one."""
        value = self._found.exif.get(tag, b"")
        if not value:
            return DecodedText([])
        if tag == embedded.RATING:
            return self._rating(value)
        if tag in embedded.WINDOWS_TAGS:
            return DecodedText([value.decode("utf-16-le", "ignore").strip("\0")])
        if tag == embedded.USER_COMMENT:
            code = value[:8]
            value = value[8:]
            if code.startswith(b"UNICODE"):
                return self._unicode_comment(value)
            if re.search(rb"[\0-\x08\x0e-\x1f\xff]", value.strip(b"\0 ")):
                return DecodedText([])  # Some cameras keep their own data here.
        if tag != embedded.COPYRIGHT:  # Which may have the editor's notice after a zero.
            value = value.partition(b"\0")[0]
        if not value:
            return DecodedText([])
        return self._undeclared([value.strip(b"\0 ").replace(b"\0", b"\n")])

    def _rating(self, value: bytes) -> DecodedText:
        if self._found.is_big_endian:
            stars = int.from_bytes(value, "big")
        else:
            stars = int.from_bytes(value, "little")
        if len(value) == 2 and 1 <= stars <= 5:
            return DecodedText([str(stars)])
        return DecodedText([])

    def _unicode_comment(self, value: bytes) -> DecodedText:
        encoding = "utf-16-le"
        if self._found.is_big_endian:
            encoding = "utf-16-be"
        return DecodedText([value.decode(encoding, "ignore").strip("\0\ufeff")])

    def _undeclared(self, values: list[bytes]) -> DecodedText:
        """Decode values whose encoding the file does not name."""
        try:  # Together they say more about their encoding.
            _, encoding = self._decoder.mixed(b"\n".join(values))
            skip_reason = ""
        except InputError as error:
            encoding = "cp1252"
            skip_reason = str(error)
        is_guessed = bool(skip_reason) or (encoding != "utf_8" and not self._decoder.encoding)
        entries = [value.decode(encoding, "replace").removeprefix("\ufeff") for value in values]
        return DecodedText(entries, encoding, is_guessed, skip_reason)
