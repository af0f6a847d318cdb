"""Finding the header and the rows in cells that may have titles above and totals below."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from kintag.collection.photos import is_photo_name
from kintag.errors import InputError

# Best first: a table with both a path and a bare name needs the path.
FILE_HEADINGS = (
    *("sourcefile", "filepath", "path", "imagepath", "filename", "file", "image", "imagename"),
    *("imagefile", "photo", "picture", "img", "imageid", "photoid", "name", "id"),
)
# Only if no heading of the first group is there does one of the second count.
KEYWORD_HEADINGS = (
    {"keywords", "keyword", "tags", "tag", "labels", "label", "words", "word"},
    {"subject", "subjects", "class", "classes", "classname", "category", "categories"},
)
ROWS_ABOVE_DATA = 100
"""How far down a table may start."""
_MOST_COLUMNS = 20_000
_MOST_HEADINGS_LISTED = 8


class Likelihood(NamedTuple):
    """Highest for the right reading of a file, among its sheets or possible delimiters."""

    known_headings: int
    has_header_and_photos: bool
    photo_rows: int


class Row(NamedTuple):
    """Trimmed cells, and the line on which they start."""

    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        """A cell, which is empty if the row ends before it."""
        if column < len(self.cells):
            return self.cells[column]
        return ""


@dataclass(frozen=True)
class Grid:
    """A header, empty if the table has none, and the rows under it."""

    header: list[str]
    rows: list[Row]

    @classmethod
    def of(cls, cells: Iterable[tuple[int, Sequence[str]]], file_column: str | None) -> Self:
        """Find the table in numbered rows of cells."""
        all_rows = (Row(line, _trimmed(raw)) for line, raw in cells)
        rows = [row for row in all_rows if row.cells]
        at = _header_row(rows[:ROWS_ABOVE_DATA], file_column)
        if at is None:
            first = next((i for i, row in enumerate(rows) if _names_photo(row)), len(rows))
            return cls([], rows[first:])
        header = rows[at].cells
        # Files that were joined end to end repeat their header.
        return cls(header, [row for row in rows[at + 1 :] if row.cells != header])

    def likelihood(self) -> Likelihood:
        """How much this looks like a table of photos and keywords."""
        known = set(FILE_HEADINGS).union(*KEYWORD_HEADINGS)
        photos = [row for row in self.rows if _names_photo(row)]
        return Likelihood(
            sum(heading_key(heading) in known for heading in self.header),
            bool(self.header and photos),
            sum(len(row.cells) > 1 for row in photos),
        )

    def values(self, column: int) -> list[str]:
        """The cells of a column that are not empty."""
        cells = (row.cell(column) for row in self.rows)
        return [cell for cell in cells if cell]

    def column(self, heading: str, option: str) -> int:
        """The column that an option names."""
        for spell in (str.strip, heading_key):
            headings = list(map(spell, self.header))
            if spell(heading) in headings:
                return headings.index(spell(heading))
        raise InputError(f"{option} {heading!r} is not among the columns {self.listed()}")

    def headed(self, keys: Iterable[str]) -> list[int]:
        """The columns with one of these heading keys, in the order of the keys."""
        headings = list(map(heading_key, self.header))
        return [column for key in keys for column, found in enumerate(headings) if found == key]

    def listed(self, columns: Iterable[int] | None = None) -> str:
        """Headings, for a message."""
        if columns is None:
            columns = range(len(self.header))
        headings = [repr(self.header[column]) for column in columns]
        if len(headings) > _MOST_HEADINGS_LISTED:
            headings[_MOST_HEADINGS_LISTED:] = ["..."]
        return ", ".join(headings)


def heading_key(heading: str) -> str:
    """What `file_name`, `File Name` and `FILENAME` share."""
    return re.sub(r"[\W_]+", "", heading.lower())


def check_width(columns: int) -> None:
    """Refuse a table that is wider than any spreadsheet."""
    if columns > _MOST_COLUMNS:
        raise InputError(f"has more than the limit of {_MOST_COLUMNS:,} columns")


def _trimmed(raw: Sequence[str]) -> list[str]:
    cells = [cell.replace("\0", "").strip() for cell in raw]
    while cells and not cells[-1]:
        cells.pop()
    check_width(len(cells))
    return cells


def _names_photo(row: Row) -> bool:
    return any(map(is_photo_name, row.cells))


def _header_row(rows: list[Row], file_column: str | None) -> int | None:
    """The first row with both kinds of heading, or else the likeliest above the first photo."""
    wanted = set(FILE_HEADINGS)
    if file_column:
        wanted = {heading_key(file_column)}
    for at, row in enumerate(rows):
        found = set(map(heading_key, row.cells))
        if found & wanted and found & KEYWORD_HEADINGS[0] and not _names_photo(row):
            return at
    first_photo = next((at for at, row in enumerate(rows) if _names_photo(row)), None)
    candidates = range(len(rows))
    if first_photo is not None:
        candidates = range(first_photo - 1, -1, -1)  # The nearest row above it comes first.
    named = [at for at in candidates if wanted & set(map(heading_key, rows[at].cells))]
    wide = [at for at in candidates if sum(map(bool, rows[at].cells)) > 1]
    named_and_wide = [at for at in named if at in wide]
    for best_first in (named_and_wide, wide, named):
        if best_first:
            return best_first[0]
    return None
