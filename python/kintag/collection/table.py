"""Tables of photos and keywords, in their three shapes, whatever file they came from."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from kintag.collection.cells import splitter
from kintag.collection.columns import FOLDER_HEADINGS, as_flag, file_column, keyword_columns
from kintag.collection.contents import Entry, Findings
from kintag.collection.grid import Grid, Row
from kintag.collection.locate import Located, locate
from kintag.collection.options import Options
from kintag.collection.photos import is_photo_name
from kintag.collection.text import from_cell
from kintag.errors import InputError
from kintag.files.paths import is_file

_SPREADSHEET_ERRORS = frozenset({"#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!"})


def read_grid(grid: Grid, table: Path, options: Options) -> Findings:
    """The photos and keywords of a table that lies at `table`."""
    if not grid.rows:
        raise InputError("lists no photos; it needs a column of files and a column of keywords")
    file = file_column(grid, options.file_column)
    grid = _without_remarks(grid, file)
    columns, keywords = keywords_of(grid, file, options)
    photos, folder = _photos(grid, file, table, options)
    # A row with scores is as `annotate` wrote it, so its words are only suggestions.
    score_columns = set(grid.headed(["scores"])).difference(columns)
    entries = []
    for row, photo, words in zip(grid.rows, photos, keywords, strict=True):
        if not row.cell(file):
            if words:
                raise InputError(f"line {row.line} has keywords but no file name; fill it in")
        elif any(map(row.cell, score_columns)):
            entries.append(Entry(photo, (), suggested=words))
        else:
            entries.append(Entry(photo, words))
    return Findings(entries, folder, {})


class TableKeywords(NamedTuple):
    """The columns that hold keywords, and each row's words."""

    columns: list[int]
    by_row: list[list[str]]


def keywords_of(grid: Grid, file: int, options: Options) -> TableKeywords:
    """Read the keywords of a table whose photos are named in the column `file`."""
    columns, are_flags = keyword_columns(grid, file, options.keyword_columns)
    if are_flags:
        return TableKeywords(columns, [_flagged(grid, row, columns) for row in grid.rows])
    split = splitter(grid, file, columns, options.separator)
    keywords = []
    for row in grid.rows:
        words = []
        for cell in _keyword_cells(grid, row, columns):
            words += split(cell)
        _check_words(row, words)
        keywords.append(words)
    return TableKeywords(columns, keywords)


def _check_words(row: Row, words: list[str]) -> None:
    if lost := _SPREADSHEET_ERRORS.intersection(words):
        raise InputError(f"line {row.line} has the spreadsheet error {min(lost)}; retype that cell")
    if len(words) > 2 and set(words) <= {"0", "1"}:
        raise InputError(f"line {row.line} has a list of 0 and 1; list the words themselves")


def _without_remarks(grid: Grid, file: int) -> Grid:
    """Drop section titles, and totals below the last photo. Neither has an extension or a word."""
    last_photo = len(grid.rows) - 1
    while last_photo >= 0 and not is_photo_name(grid.rows[last_photo].cell(file)):
        last_photo -= 1
    if last_photo < 0:
        return grid

    def is_remark(at: int, row: Row) -> bool:
        if "." in row.cell(file):
            return False
        rest = "".join(row.cells[:file] + row.cells[file + 1 :])
        is_total = at > last_photo and not any(map(str.isalpha, rest))
        return not rest or is_total

    return Grid(grid.header, [row for at, row in enumerate(grid.rows) if not is_remark(at, row)])


def _photos(grid: Grid, file: int, table: Path, options: Options) -> Located:
    """Find each row's photo."""
    folders = [table.parent, table.with_suffix(""), Path()]
    start_columns = grid.headed(["relativeto"])
    if not start_columns:
        return _located(grid, file, folders, options.photo_folder)

    # A report's download says where the report lay, as browsers save it elsewhere. Downloads that
    # were joined into one table may each say another place.
    rows_by_start = defaultdict(list)
    start = ""
    for at, row in enumerate(grid.rows):
        start = row.cell(start_columns[0]) or start
        rows_by_start[start].append(at)
    photos: dict[int, Path] = {}
    for start, numbers in rows_by_start.items():
        to_try = folders
        if start:
            to_try = [Path(start), *folders]
        part = Grid(grid.header, [grid.rows[at] for at in numbers])
        found, folder = _located(part, file, to_try, options.photo_folder)
        photos.update(zip(numbers, found, strict=True))
    return Located([photos[at] for at in sorted(photos)], folder)


def _located(grid: Grid, file: int, folders: list[Path], photo_folder: Path | None) -> Located:
    names = [from_cell(row.cell(file)) for row in grid.rows]
    if folder_columns := grid.headed(FOLDER_HEADINGS):
        paths = []
        for row, name in zip(grid.rows, names, strict=True):
            if subfolder := row.cell(folder_columns[0]):
                paths.append(f"{subfolder}/{name}")
            else:
                paths.append(name)
        located = locate(paths, folders, photo_folder)
        if any(map(is_file, located.photos)):
            return located
    return locate(names, folders, photo_folder)


def _flagged(grid: Grid, row: Row, columns: list[int]) -> list[str]:
    words = []
    for column in columns:
        value = row.cell(column)
        if flag := as_flag(value):
            words.append(from_cell(grid.header[column]))
        elif flag is None:
            raise InputError(
                f"line {row.line} has {value!r} in the column {grid.header[column]!r}; "
                "write 0 or 1 there"
            )
    return words


def _keyword_cells(grid: Grid, row: Row, columns: list[int]) -> list[str]:
    """A row's cells of keywords, with those that ran past the header for want of quotes."""
    cells = [row.cell(column) for column in columns]
    beyond = row.cells[len(grid.header) :]
    if grid.header and beyond:
        if len(grid.header) - 1 not in columns or any(";" in cell for cell in cells + beyond):
            raise InputError(
                f"line {row.line} has more cells than the header; put its keywords in quotes"
            )
        cells += beyond
    return cells
