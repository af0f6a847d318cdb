"""Tables of photos and keywords, in their three shapes, whatever file they came from."""

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from kintag.collection.columns import FOLDER_HEADINGS, NO, YES, file_column, keyword_columns
from kintag.collection.contents import Entry, Findings, is_file
from kintag.collection.grid import Grid, Row, heading_key
from kintag.collection.locate import locate
from kintag.collection.options import Options
from kintag.collection.photos import is_photo_name
from kintag.collection.text import from_cell, split_words
from kintag.errors import InputError

_LONGEST_LIST = 100_000
_SPREADSHEET_ERRORS = frozenset({"#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!"})


def read_grid(grid: Grid, table: Path, options: Options) -> Findings:
    """The photos and keywords of a table that lies at `table`."""
    if not grid.rows:
        raise InputError("lists no photos; it needs a column of files and a column of keywords")
    file = file_column(grid, options.file_column)
    grid = _without_footer(grid, file)
    columns, are_flags = keyword_columns(grid, file, options.keyword_columns)
    if are_flags:
        keywords = [_flagged(grid, row, columns) for row in grid.rows]
    else:
        split = _splitter(grid, file, columns, options.separator)
        keywords = [
            [word for cell in _keyword_cells(grid, row, columns) for word in split(cell)]
            for row in grid.rows
        ]

    for row, words in zip(grid.rows, keywords, strict=True):
        _check_words(row, words)

    photos, folder = _photos(grid, file, table, options)
    scores = grid.headed(["scores"])
    entries = []
    for row, photo, words in zip(grid.rows, photos, keywords, strict=True):
        if row.cell(file):
            scored = any(row.cell(column) for column in scores)
            entries.append(Entry(photo, (), words) if scored else Entry(photo, words))
        elif words:
            raise InputError(f"line {row.line} has keywords but no file name; fill it in")
    return Findings(entries, folder, {})


def _check_words(row: Row, words: list[str]) -> None:
    if lost := _SPREADSHEET_ERRORS.intersection(words):
        raise InputError(f"line {row.line} has the spreadsheet error {min(lost)}; retype that cell")
    if len(words) > 2 and set(words) <= {"0", "1"}:
        raise InputError(f"line {row.line} has a list of 0 and 1; list the words themselves")


def _without_footer(grid: Grid, file: int) -> Grid:
    """Drop totals and remarks: what follows the last photo and has no extension."""
    last = max((i for i, row in enumerate(grid.rows) if is_photo_name(row.cell(file))), default=-1)
    if last < 0:
        return grid
    below = [row for row in grid.rows[last + 1 :] if not re.fullmatch(r"[^./\\]+", row.cell(file))]
    return Grid(grid.header, grid.rows[: last + 1] + below)


def _photos(grid: Grid, file: int, table: Path, options: Options) -> tuple[list[Path], Path]:
    names = [from_cell(row.cell(file)) for row in grid.rows]
    # A report's download says where the report lay, as browsers save it elsewhere.
    stated = [Path(cell) for c in grid.headed(["relativeto"]) for cell in grid.values(c)[:1]]
    folders = [*stated, table.parent, Path()]
    for column in grid.headed(FOLDER_HEADINGS)[:1]:
        paths = [
            f"{row.cell(column)}/{name}" if row.cell(column) else name
            for row, name in zip(grid.rows, names, strict=True)
        ]
        photos, folder = locate(paths, folders, options.photo_folder)
        if any(map(is_file, photos)):
            return photos, folder
    return locate(names, folders, options.photo_folder)


def _flagged(grid: Grid, row: Row, columns: list[int]) -> list[str]:
    words = []
    for column in columns:
        value = row.cell(column)
        if value.lower() in YES:
            words.append(from_cell(grid.header[column]))
        elif value.lower() not in NO:
            raise InputError(
                f"line {row.line} has {value!r} in the column {grid.header[column]!r}; "
                "write 0 or 1 there"
            )
    return words


def _keyword_cells(grid: Grid, row: Row, columns: list[int]) -> list[str]:
    """A row's cells of keywords, with those that ran past the header for want of quotes."""
    cells = [row.cell(column) for column in columns]
    if grid.header and (beyond := row.cells[len(grid.header) :]):
        if len(grid.header) - 1 not in columns or any(";" in cell for cell in cells + beyond):
            raise InputError(
                f"line {row.line} has more cells than the header; put its keywords in quotes"
            )
        cells += beyond
    return cells


def _splitter(
    grid: Grid, file: int, columns: list[int], named: str | None
) -> Callable[[str], list[str]]:
    """What turns a cell of this table into words."""
    if named is not None:
        separator = named or None
    elif grid.headed(["scores", "relativeto"]):
        separator = ";"  # kintag wrote this table.
    else:
        separator = _separator(grid, file, columns)

    def split(cell: str) -> list[str]:
        listed = _as_list(cell)
        return split_words(cell, separator) if listed is None else listed

    return split


def _as_list(cell: str) -> list[str] | None:
    """The items of a cell such as `['sky', 'sea']`, which is how pandas saves a list."""
    if re.match(r"""\[\s*['"\d\]]""", cell) and cell.endswith("]") and len(cell) < _LONGEST_LIST:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            items = ast.literal_eval(cell)
            if isinstance(items, list):
                return [str(item) for item in items]
    return None


def _separator(grid: Grid, file: int, columns: list[int]) -> str:
    """A semicolon or a comma. The difficulty is that one keyword may hold a comma."""
    lines = {row.cell(column): row.line for row in reversed(grid.rows) for column in columns}
    cells = [cell for cell in reversed(lines) if _as_list(cell) is None]
    with_commas = {
        cell: split_words(cell, ",") for cell in cells if "," in cell and ";" not in cell
    }
    if not with_commas or len(columns) > 1 or _has_a_row_per_word(grid, file, columns[0]):
        return ";"
    alone = {word.lower() for cell in cells for word in split_words(cell, ";")}
    if any(";" in cell for cell in cells):
        unclear = [c for c, parts in with_commas.items() if all(p.lower() in alone for p in parts)]
        if not unclear:
            return ";"
    else:
        unclear = list(with_commas)
        for cell, parts in with_commas.items():
            if not _is_like_a_name(cell, parts) or any(part.lower() in alone for part in parts):
                return ","
    raise InputError(
        f"line {lines[unclear[0]]}: {unclear[0]!r} may be one keyword or several; pass "
        "--separator ',' to split it or --separator ';' to keep it whole"
    )


def _has_a_row_per_word(grid: Grid, file: int, column: int) -> bool:
    names = grid.values(file)
    singular = bool(grid.header) and not heading_key(grid.header[column]).endswith("s")
    return singular and len(set(names)) < len(names)


def _is_like_a_name(cell: str, parts: list[str]) -> bool:
    return len(parts) == 2 and ", " in cell and all(part[0].isupper() for part in parts)
