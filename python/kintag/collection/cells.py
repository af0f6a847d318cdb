"""How a table's cells of keywords divide into words."""

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from kintag.collection.grid import Grid, heading_key
from kintag.collection.text import split_words
from kintag.errors import InputError

_LIST = re.compile(r"""\[\s*(['"\d].{0,100000})?\]""", re.DOTALL)


class Listed(str):
    """A cell that was a list in its file, and so is divided already."""

    words: list[str]

    def __new__(cls, words: list[str]) -> Self:
        cell = super().__new__(cls, words)
        cell.words = words
        return cell


def splitter(
    grid: Grid, file: int, columns: list[int], named: str | None
) -> Callable[[str], list[str]]:
    """What turns a cell of these columns into words. `named` is the caller's separator."""
    cells = {cell for column in columns for cell in grid.values(column)}
    lists: dict[str, list[str]] = {}
    if named is not None:
        separator = named or None
    elif grid.headed(["scores", "relativeto"]):
        separator = ";"  # kintag wrote this table.
    else:
        lists = _saved_lists({cell for cell in cells if not isinstance(cell, Listed)})
        separator = ";" if lists else _separator(grid, file, columns)

    def split(cell: str) -> list[str]:
        if isinstance(cell, Listed):
            return cell.words
        return lists[cell] if cell in lists else split_words(cell, separator)

    return split


def _saved_lists(cells: set[str]) -> dict[str, list[str]]:
    """The items of each cell if all are like `['sky', 'sea']`, which is how pandas saves lists."""
    if all(map(_LIST.fullmatch, cells)):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return {cell: list(map(str, ast.literal_eval(cell))) for cell in cells}
    return {}


def _separator(grid: Grid, file: int, columns: list[int]) -> str:
    """A semicolon or a comma. The difficulty is that one keyword may hold a comma."""
    lines = {row.cell(column): row.line for row in reversed(grid.rows) for column in columns}
    cells = [cell for cell in reversed(lines) if not isinstance(cell, Listed)]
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
