"""Excel workbooks."""

import datetime
import warnings
import zipfile
from contextlib import closing
from pathlib import Path

import openpyxl
from openpyxl.utils.escape import unescape

from kintag.collection.contents import Findings
from kintag.collection.grid import Grid
from kintag.collection.options import Options
from kintag.collection.table import read_grid
from kintag.errors import InputError, cause_of

_UNPACKED_BYTES = 1 << 30


def read(path: Path, options: Options) -> Findings:
    """Read the one sheet that lists photos, or the one that is asked for."""
    try:
        grids = _grids(path, options)
    except (InputError, OSError):
        raise
    except Exception as error:  # openpyxl lets all sorts through from a damaged file.
        raise InputError(
            f"is not a readable workbook ({cause_of(error)}); save it as .xlsx"
        ) from error
    if options.sheet is not None:
        if options.sheet not in grids:
            raise InputError(f"has no sheet {options.sheet!r}, only {', '.join(map(repr, grids))}")
        return read_grid(grids[options.sheet], path, options)
    with_photos = [title for title, grid in grids.items() if grid.likelihood().photo_rows]
    if len(with_photos) > 1:
        titles = ", ".join(map(repr, with_photos))
        raise InputError(f"the sheets {titles} all list photos; choose one with --sheet")
    if with_photos:
        return read_grid(grids[with_photos[0]], path, options)
    likeliest = max(grids.values(), key=Grid.likelihood, default=Grid([], []))
    return read_grid(likeliest, path, options)


def _grids(path: Path, options: Options) -> dict[str, Grid]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _UNPACKED_BYTES:
            raise InputError(f"unpacks to more than the limit of {_UNPACKED_BYTES >> 30} GiB")
    grids = {}
    with (
        warnings.catch_warnings(action="ignore"),  # Of styles and extensions, which do not matter.
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        for sheet in book.worksheets:
            if sheet.sheet_state == "visible" or sheet.title == options.sheet:
                sheet.reset_dimensions()  # Many programs state them wrongly.
                rows = (list(map(_text, row)) for row in sheet.iter_rows(values_only=True))
                grids[sheet.title] = Grid.of(enumerate(rows, 1), options.file_column)
    return grids


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if value is None:
        return ""
    return unescape(str(value))
