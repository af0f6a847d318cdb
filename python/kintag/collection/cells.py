"""How a table's cells of keywords divide into words."""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, Self

from kintag.collection import label_studio
from kintag.collection.grid import Grid, heading_key
from kintag.collection.text import split_words
from kintag.errors import InputError
from kintag.keywords.spelling import is_like_a_name

_LIST = re.compile(r"""\[\s*(['"\d].{0,100000})?\]""", re.DOTALL)
_TEXTS = re.compile(r"""\[\s*(['"].{0,100000})?\]""", re.DOTALL)
_RECORD = re.compile(r"""(\[.*?)?\{\s*['"]""", re.DOTALL)  # Alone, or in a list.
_WIDE_SEPARATORS = "\uff1b\uff0c\u3001"  # As Chinese and Japanese keyboards type them.


class Listed(str):
    """A cell that was a list in its file, and so is divided already."""

    words: list[str]

    def __new__(cls, words: list[str]) -> Self:
        cell = super().__new__(cls, words or "")
        cell.words = words
        return cell


def splitter(
    grid: Grid, file: int, columns: list[int], named: str | None
) -> Callable[[str], list[str]]:
    """What turns a cell of these columns into words. `named` is the caller's separator."""
    cells = {cell for column in columns for cell in grid.values(column)}
    cells = {cell for cell in cells if not isinstance(cell, Listed)}
    lists: dict[str, list[str]] = {}
    if grid.headed(["scores", "relativeto"]):  # kintag wrote this table.
        separator: str | None = ";"
        if named is not None:
            separator = named or None
    else:
        lists = _exported_labels(grid, cells)
        if named is not None:
            separator = named or None
        elif lists:
            separator = None  # Beside its JSON, Label Studio gives a single choice as it is.
        else:
            lists = _saved_lists(cells)
            separator = _separator(grid, file, columns, lists)

    def split(cell: str) -> list[str]:
        if isinstance(cell, Listed):
            return cell.words
        if cell in lists:
            return lists[cell]
        return split_words(cell, separator)

    return split


def _exported_labels(grid: Grid, cells: set[str]) -> dict[str, list[str]]:
    """The labels of each cell that holds Label Studio's results. Other records are refused."""
    if not any(map(_RECORD.match, cells)):
        return {}
    structured = [cell for cell in cells if _RECORD.match(cell) or _TEXTS.fullmatch(cell)]
    labels = {cell: label_studio.labels_in(_literal(cell)) for cell in structured}
    for row in grid.rows:
        if any(cell in labels and labels[cell] is None for cell in row.cells):
            raise InputError(
                f"line {row.line} has JSON without Label Studio's choices or labels in place of "
                "keywords; pass --keyword-column, or write the words themselves"
            )
    return {cell: words or [] for cell, words in labels.items()}


def _saved_lists(cells: set[str]) -> dict[str, list[str]]:
    """The items of the cells that are like `['sky', 'sea']`, which is how pandas saves lists."""
    if not all(map(_LIST.fullmatch, cells)):
        cells = set(filter(_TEXTS.fullmatch, cells))  # Among plain cells, `[2019]` is a word.
    values = {cell: _literal(cell) for cell in cells}
    return {cell: list(map(str, items)) for cell, items in values.items() if type(items) is list}


def _literal(cell: str) -> Any:
    """The value that a cell spells in JSON or as Python prints it, or else None."""
    for parse in (json.loads, ast.literal_eval):
        with (
            warnings.catch_warnings(action="ignore"),  # Of a backslash that escapes nothing.
            suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
        ):
            return parse(cell)
    return None


def _separator(grid: Grid, file: int, columns: list[int], divided: Collection[str]) -> str:
    """What joins the words in a cell. The difficulty is that one keyword may hold it too."""
    cells = [cell for column in columns for cell in grid.values(column)]
    cells = [cell for cell in cells if not isinstance(cell, Listed) and cell not in divided]
    # How often the table shows a way to give a photo several words that needs no comma.
    without_commas = sum(";" in cell for cell in cells) + _further_cells(grid, file, columns)
    distinct = dict.fromkeys(cells)
    with_commas = [cell for cell in distinct if "," in cell and ";" not in cell]
    if not with_commas:
        if without_commas:
            return ";"
        return _rarer_separator(grid, distinct)

    # A part that is a whole keyword elsewhere in the table suggests that the comma separates.
    keywords = {word.lower() for cell in distinct for word in split_words(cell, ";")}
    parts_are_keywords = {
        cell: [part.lower() in keywords for part in split_words(cell, ",")] for cell in with_commas
    }
    like_lists = {cell for cell in with_commas if not is_like_a_name(cell)}
    if not without_commas:
        if like_lists or any(map(any, parts_are_keywords.values())):
            return ","
        raise _unclear(grid, with_commas[0], ",")
    commas_prevail = sum(cell in like_lists for cell in cells) > without_commas
    for cell in with_commas:
        if all(parts_are_keywords[cell]) or (commas_prevail and cell in like_lists):
            raise _unclear(grid, cell, ",")
    return ";"


def _further_cells(grid: Grid, file: int, columns: list[int]) -> int:
    """How many cells add to an earlier one's words, under `tag1` and `tag2` or a row per word."""
    headings = set()
    if grid.header:
        headings = {heading_key(grid.header[column]).rstrip("0123456789") for column in columns}
    if len(columns) > 1:
        if len(headings) > 1:
            return 0
        return sum(len(grid.values(column)) for column in columns[1:])
    if all(heading.endswith("s") for heading in headings):
        return 0  # Under a plural heading, a repeated photo does not mean a row for each word.
    names = grid.values(file)
    return len(names) - len(set(names))


def _rarer_separator(grid: Grid, cells: Collection[str]) -> str:
    """For cells without a comma or a semicolon, each of which is usually one keyword."""
    for mark in _WIDE_SEPARATORS:
        if any(mark in cell for cell in cells):
            return mark
    for mark in "| ":
        # A phrase or a hierarchy mostly has a part of its own, whereas lists share their words.
        parts = {cell: set(split_words(cell.lower(), mark)) for cell in cells}
        uses = Counter(part for found in set(map(frozenset, parts.values())) for part in found)
        joined = [cell for cell in cells if len(parts[cell]) > 1]
        shared = [cell for cell in joined if all(uses[part] > 1 for part in parts[cell])]
        if 2 * len(shared) > len(joined) > 1:
            raise _unclear(grid, shared[0], mark)
    return ";"


def _unclear(grid: Grid, cell: str, mark: str) -> InputError:
    line = next(row.line for row in grid.rows if cell in row.cells)
    return InputError(
        f"line {line}: {cell!r} may be one keyword or several; pass "
        f"--separator '{mark}' to split it or --separator ';' to keep it whole"
    )
