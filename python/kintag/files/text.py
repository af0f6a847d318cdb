"""Turning users' bytes into text."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from kintag.errors import InputError
from kintag.words import MaybeMisread

_UNICODE = ("utf_8", "utf_16")
_WESTERN = "cp1252"
_MOST_CHAOS = 0.2  # charset-normalizer's own bound on how jumbled a reading may be.
_WHICH_ENCODING = (
    "--encoding, such as cp1252 for Western, cp1250 for Central European "
    "or cp1251 for Cyrillic text"
)
GUESSED_ENCODING = f"the encoding was guessed; read or train again with {_WHICH_ENCODING}"
# These letters have the same byte in Windows' Western, Central European, Turkish and Baltic code
# pages. Other scripts use those bytes too, but not in a word with ASCII letters.
_SAME_IN_LATIN_CODE_PAGES = re.compile(r"(?=.*[A-Za-z])[\0-\x7fÄÉÓÖÜäéóöüß]*")


@dataclass
class Decoder:
    """Reads text in the encoding that the user names, or else as Unicode or Windows-1252.

    Attributes:
        others: The encodings that it has used, apart from Unicode.
    """

    encoding: str | None = None
    others: set[str] = field(default_factory=set)

    def read(self, path: Path) -> str:
        """The text of a file."""
        return self.decode(path.read_bytes())[0]

    def is_guess(self, encoding: str) -> bool:
        """Whether an encoding that `decode` or `mixed` returned is only a guess."""
        return encoding == _WESTERN and not self.encoding

    def doubting(self, word: str) -> str:
        """Mark a decoded word as `MaybeMisread` if its spelling depends on a guessed encoding."""
        if self.others and not self.encoding and depends_on_encoding(word):
            return MaybeMisread(word)
        return word

    def mixed(self, data: bytes) -> tuple[str, str]:
        """The text and its encoding. Valid UTF-8 wins over a named one, as archives mix the two."""
        try:
            return data.decode("utf-8-sig"), "utf_8"
        except UnicodeDecodeError:
            return self.decode(data)

    def decode(self, data: bytes) -> tuple[str, str]:
        """The text, and the name of its encoding."""
        from charset_normalizer import from_bytes  # Slow to import, and tagging does not need it.

        if self.encoding:
            return self._as_named(data, self.encoding), self.encoding
        found = from_bytes(data, cp_isolation=[*_UNICODE, _WESTERN], threshold=float("inf"))
        readings = {name: reading for reading in found for name in reading.could_be_from_charset}
        for name in _UNICODE:
            if name in readings:
                return str(readings[name]), name
        if _WESTERN not in readings or readings[_WESTERN].chaos > _MOST_CHAOS:
            raise InputError(
                f"is not UTF-8, and does not look like Windows-1252; pass {_WHICH_ENCODING}"
            )
        self.others.add("Windows-1252")
        return str(readings[_WESTERN]), _WESTERN

    def _as_named(self, data: bytes, encoding: str) -> str:
        try:
            text = data.decode(encoding).removeprefix("\ufeff")
        except LookupError as error:
            raise InputError(f"--encoding {encoding} is unknown; try one such as cp1252") from error
        except UnicodeError as error:
            raise InputError(f"cannot be read with --encoding {encoding}; try another") from error
        if not encoding.lower().startswith("utf") and not data.isascii():
            self.others.add(encoding)
        return text


def depends_on_encoding(text: str) -> bool:
    """Whether text that was read as Windows-1252 may have meant something else."""
    return not (text.isascii() or _SAME_IN_LATIN_CODE_PAGES.fullmatch(text))


def unknown_encoding(what: str) -> InputError:
    """The refusal to write text that may be misread."""
    return InputError(f"the encoding of its {what} is unknown; pass {_WHICH_ENCODING}")
