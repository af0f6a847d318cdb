"""Which columns of a table hold the files and the keywords."""

from typing import NamedTuple

from kintag.collection.grid import FILE_HEADINGS, KEYWORD_HEADINGS, Grid, heading_key
from kintag.collection.photos import is_photo_name
from kintag.errors import InputError

_YES = ("1", "true", "yes", "y", "x", "✓", "wahr", "vrai")
_NO = ("", "0", "false", "no", "n", "falsch", "faux")
_FLAGS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)

FOLDER_HEADINGS = ("folder", "directory")
# The columns that kintag writes beside the keywords.
_OWN_HEADINGS = ("scores", "zeroshot", "error", "relativeto")


def file_column(grid: Grid, named: str | None) -> int:
    """The column of file names: by its content first, and then by its heading."""
    if named:
        return grid.column(named, "--file-column")
    width = len(grid.header or grid.rows[0].cells)
    with_photos = [column for column in range(width) if _holds_photos(grid, column)]
    for column in grid.headed(FILE_HEADINGS):
        if column in with_photos or not with_photos:
            return column
    if len(with_photos) == 1:
        return with_photos[0]
    raise InputError(
        f"cannot tell which of the columns {grid.listed()} names the photos; pass --file-column"
    )


class KeywordColumns(NamedTuple):
    """The columns of keywords, and whether each is one word, with a 0 or 1 for every photo."""

    columns: list[int]
    are_flags: bool


def keyword_columns(grid: Grid, file: int, named: tuple[str, ...]) -> KeywordColumns:
    """Return the columns that are `named`, or else those that look like keywords."""
    if named:
        columns = [grid.column(heading, "--keyword-column") for heading in named]
        are_flags = len(columns) > 1 and all(_holds_flags(grid, column) for column in columns)
        return KeywordColumns(columns, are_flags)
    if not grid.header:
        return KeywordColumns(_without_header(grid, file), are_flags=False)

    others = [column for column, heading in enumerate(grid.header) if heading and column != file]
    flags = [column for column in others if _holds_flags(grid, column)]
    for group in KEYWORD_HEADINGS:
        # Numbered headings, as in keyword1 and keyword2, are one list spread over columns.
        kinds = {column: heading_key(grid.header[column]).rstrip("0123456789") for column in others}
        known = [column for column in others if kinds[column] in group]
        if known and not (len(flags) > 1 and set(known) <= set(flags)):
            if len({kinds[column] for column in known}) > 1:
                raise _unclear(grid, known)
            return KeywordColumns(known, are_flags=False)

    bookkeeping = grid.headed([*FILE_HEADINGS, *FOLDER_HEADINGS, *_OWN_HEADINGS])
    texts = list(filter(grid.values, set(others).difference(flags, bookkeeping)))
    if len(flags) > len(texts):
        return KeywordColumns(flags, are_flags=True)
    if len(texts) == 1 and not flags:
        return KeywordColumns(texts, are_flags=False)
    raise _unclear(grid, others)


def as_flag(cell: str) -> bool | None:
    """Whether a cell says that a photo has its column's word, or None if it says neither."""
    if (flag := _FLAGS.get(cell.lower())) is not None:
        return flag
    try:
        return {1.0: True, 0.0: False, -1.0: False}.get(float(cell.replace(",", ".")))
    except ValueError:
        return None


def _without_header(grid: Grid, file: int) -> list[int]:
    widths = {len(row.cells) for row in grid.rows if len(row.cells) > 1}
    # Rows of one length are records with fields, and rows of several lengths are lists of words.
    if len(widths) == 1 and max(widths) > 2:
        raise InputError("has no header; add a first row that names the columns file_name,keywords")
    return [column for column in range(max(widths, default=0)) if column != file]


def _holds_photos(grid: Grid, column: int) -> bool:
    return _mostly(list(map(is_photo_name, grid.values(column))))


def _holds_flags(grid: Grid, column: int) -> bool:
    return _mostly([as_flag(value) is not None for value in grid.values(column)])


def _mostly(facts: list[bool]) -> bool:
    return 2 * sum(facts) >= len(facts) > 0


def _unclear(grid: Grid, columns: list[int]) -> InputError:
    if not columns:
        return InputError(f"has no column of keywords, only {grid.listed()}")
    return InputError(
        f"cannot tell which of the columns {grid.listed(columns)} holds the keywords; "
        "pass --keyword-column, once for each that does"
    )
