"""The escapes that keep a keyword one piece of text, in a line or a cell."""

import re
from collections.abc import Iterable

_FORMULA = re.compile(r"^(?='*[=+\-@])")
_ESCAPED_FORMULA = re.compile(r"^'(?='*[=+\-@])")
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_ESCAPED_UNPRINTABLE = re.compile(r"\\u([0-9a-f]{4})")


def one_line(text: str) -> str:
    """Spell out control characters, and the bytes of a file name that are not UTF-8."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def from_one_line(text: str) -> str:
    """The inverse of `one_line`."""
    return _ESCAPED_UNPRINTABLE.sub(lambda found: chr(int(found[1], 16)), text)


def as_cell(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    return _FORMULA.sub("'", text, count=1)


def from_cell(text: str) -> str:
    """The inverse of `as_cell`."""
    if text.startswith("'"):
        return _ESCAPED_FORMULA.sub("", text)
    return text


def join_words(words: Iterable[str]) -> str:
    """Make one cell of keywords. Each is guarded, as some spreadsheets split cells at `;`."""
    return ";".join(as_cell(word).replace("\\", "\\\\").replace(";", "\\;") for word in words)


def split_words(cell: str, separator: str | None) -> list[str]:
    """The keywords in a cell. A line break separates them too, unless `separator` is None."""
    if not cell:
        return []
    if separator is None:
        return [from_cell(cell)]
    if "\\" in cell or "\n" in cell:
        words = _split_with_escapes(cell, separator)
    else:
        words = cell.split(separator)
    return [from_cell(word) for word in map(str.strip, words) if word]


def _split_with_escapes(cell: str, separator: str) -> list[str]:
    """A backslash makes the separator, or another backslash, part of a word."""
    mark = re.escape(separator)
    words = [""]
    for piece in re.split(rf"(\\\\|\\{mark}|{mark}|\n)", cell):
        if piece in (separator, "\n"):
            words.append("")
        elif piece in ("\\\\", f"\\{separator}"):
            words[-1] += piece[1:]
        else:
            words[-1] += piece
    return words
