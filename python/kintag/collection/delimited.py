"""CSV and TSV files."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from kintag.collection.contents import Findings
from kintag.collection.grid import ROWS_ABOVE_DATA, Grid, Likelihood
from kintag.collection.options import Options
from kintag.collection.table import read_grid
from kintag.errors import InputError

_DELIMITERS = ",\t;|"
_SPACE_AFTER_QUOTE = re.compile(r'" +(?=[,;\t\r\n]|\Z)')


def read(path: Path, options: Options) -> Findings:
    """Read a table with whichever delimiter makes the most sense of its first rows."""
    text = _SPACE_AFTER_QUOTE.sub('"', options.decoder.read(path))
    if "\0" in text[:2]:
        raise InputError("has a zero between its letters; pass --encoding, such as utf-16-le")

    def likelihood(delimiter: str) -> Likelihood:
        start = []
        with suppress(InputError):
            for row in islice(rows_of(text, delimiter, strict=False), 2 * ROWS_ABOVE_DATA):
                start.append(row)
        return Grid.of(start, options.file_column).likelihood()

    rows = rows_of(text, max(_DELIMITERS, key=likelihood), strict=True)
    return read_grid(Grid.of(rows, options.file_column), path, options)


def rows_of(
    text: str, delimiter: str, *, strict: bool, keep_spaces: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line, and its cells."""
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=not keep_spaces, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line} is not valid CSV ({error}); check its quotes") from error
