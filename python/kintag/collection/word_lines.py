"""The lines of a list of words, from text, from a table or from Lightroom's CSV."""

import re
from typing import NamedTuple

from kintag.collection.delimited import rows_of
from kintag.collection.grid import KEYWORD_HEADINGS, heading_key
from kintag.errors import InputError
from kintag.keywords.spelling import is_like_a_name

_LIGHTROOM_OPTIONS = 4  # The columns before the name, of which "Include On Export" is the first.
_LONE_SPACE = re.compile(r"(?<! ) (?! )")


class Line(NamedTuple):
    """One word or synonym.

    Attributes:
        description: None if the line has no place for one but after a colon.
        remark: What is odd about it, and how it was read.
    """

    number: int
    indent: str
    name: str
    description: str | None = None
    is_synonym: bool = False
    is_bracketed: bool = False
    remark: str = ""


def lines_of_text(text: str) -> list[Line]:
    """The lines that name something."""
    numbered = enumerate(text.splitlines(), 1)
    lines = (_parsed(number, line.rstrip().rstrip(",;")) for number, line in numbered)
    return [_as_one_word(line) for line in lines if line.name]


def lines_of_table(text: str) -> list[Line]:
    """The rows of a column of words, of words and descriptions, or of Lightroom's CSV."""
    first_line = text.lstrip().partition("\n")[0]
    delimiter = next((mark for mark in ",;\t" if mark in first_line), ",")
    if lines := _lines_of_lightroom(_filled_rows(text, delimiter, keep_spaces=True), delimiter):
        return lines

    rows = _filled_rows(text, delimiter, keep_spaces=False)
    header = next(iter(rows.values()), [""])
    body = list(rows.items())
    width = 1
    if heading_key(header[0]) in {*KEYWORD_HEADINGS[0], "name"}:
        body = body[1:]
        width = min(len(header), 2)
    for number, cells in body:
        if len(cells) > width or not cells[0].strip():
            raise InputError(
                f"line {number} is not one word; give a column of words, "
                "or two columns headed word and description"
            )
        name, *description = (" ".join(cell.split()) for cell in cells)
        line = _parsed(number, name)
        if width == 2:
            line = line._replace(description="".join(description))
        lines.append(line)
    return [line for line in lines if line.name]


def _filled_rows(text: str, delimiter: str, *, keep_spaces: bool) -> dict[int, list[str]]:
    """The cells by line, without the empty rows and last cells that spreadsheets add."""
    rows = {}
    for number, cells in rows_of(text, delimiter, strict=True, keep_spaces=keep_spaces):
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            rows[number] = cells
    return rows


def _lines_of_lightroom(rows: dict[int, list[str]], delimiter: str) -> list[Line]:
    """Empty unless each row, but for a header, has Lightroom's options and then a name."""
    lines = []
    end = None  # A comma in a name may have split it, unless the header has more columns.
    for position, (number, cells) in enumerate(rows.items()):
        options = [cell.strip().upper() for cell in cells[:_LIGHTROOM_OPTIONS]]
        if len(cells) > _LIGHTROOM_OPTIONS and set(options) <= {"Y", "N", ""}:
            line = _parsed(number, delimiter.join(cells[_LIGHTROOM_OPTIONS:end]))
            # The text form says with brackets that a keyword is not included on export.
            is_bracketed = line.is_bracketed or options[0] == "N"
            lines.append(line._replace(description="", is_bracketed=is_bracketed))
        elif position > 0:
            return []
        elif len(cells) > _LIGHTROOM_OPTIONS + 1:
            end = _LIGHTROOM_OPTIONS + 1
    return [line for line in lines if line.name]


def _parsed(number: int, text: str) -> Line:
    text = text.replace("\xa0", " ").replace("\0", "")  # As web pages and databases leave them.
    indent = text[: len(text) - len(text.lstrip())]
    name, tab, after_tab = text.strip().partition("\t")
    name = name.strip()
    remark = ""
    if _LONE_SPACE.search(indent):
        indent = _LONE_SPACE.sub("", indent)
        remark = f"({name}) starts with a single space, which is read as no level"

    brackets = ""
    for opening, closing in ("{}", "[]"):
        is_opened = name.startswith(opening)
        is_closed = name.endswith(closing)
        if (is_opened and closing not in name) or (is_closed and opening not in name):
            whole = f"{opening}{name.strip(opening + closing)}{closing}"
            remark = f"({name}) is read as {whole}"
            name = whole
        elif not (is_opened and is_closed):
            continue
        name = name[1:-1].strip()
        brackets = opening + closing
        break
    if brackets == "{}" and not indent:
        remark = f"({{{name}}}) is left out, as a synonym must be indented under its word"
    description = None
    if tab or brackets:
        description = after_tab.strip()
    return Line(
        number,
        indent,
        name,
        description,
        is_synonym=brackets == "{}",
        is_bracketed=brackets == "[]",
        remark=remark,
    )


def _as_one_word(line: Line) -> Line:
    """Refuse a line such as `beach, dog`. One such as `Smith, John` is more likely one word."""
    name = line.name.partition(": ")[0]
    if line.is_synonym or line.description or not re.search(r";|,(?!\d{3}\b)", name):
        return line
    if is_like_a_name(name):
        return line._replace(remark=f"({name}) is read as one word")
    raise InputError(
        f"line {line.number} ({name}) may be several words on one line; put each on a line of "
        "its own, or keep it whole with a tab and a description after it"
    )
