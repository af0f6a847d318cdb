"""Records with named fields, from JSON or a data frame, as the rows of a table."""

from collections.abc import Iterable, Iterator
from typing import Any

from kintag.collection import label_studio
from kintag.collection.cells import Listed
from kintag.collection.grid import KEYWORD_HEADINGS, Grid, Row, check_width, heading_key
from kintag.errors import InputError


def as_grid(records: Iterable[tuple[int, Any]]) -> Grid:
    """A table of numbered records, with a column for each field that any has."""
    columns: dict[str, int] = {}
    rows = []
    for line, record in records:
        if not isinstance(record, dict):
            raise InputError(
                f'line {line} is not a record like {{"file_name": .., "keywords": ..}}'
            )
        if label_studio.is_task(record):
            record = label_studio.flattened(record)
        cells = {columns.setdefault(name, len(columns)): cell for name, cell in _cells(record)}
        check_width(len(columns))
        rows.append(Row(line, [cells.get(column, "") for column in range(len(columns))]))
    return Grid(list(columns), rows)


def _cells(record: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """A record's fields as text. Those of inner records, such as `objects`, count too."""
    for name, value in record.items():
        if isinstance(value, str):
            yield name, value.strip()
        elif _holds_results(value) and (labels := label_studio.labels_in(value)) is not None:
            yield name, Listed(labels)
        elif isinstance(value, dict):
            for heading, field in value.items():
                yield from _cell(heading, field)
        else:
            yield from _cell(name, value)


def _cell(heading: str, field: Any) -> Iterator[tuple[str, str]]:
    """The cell of a field that is one value or a list of them. A deeper field gives none."""
    if isinstance(field, dict):
        return
    if not isinstance(field, list):
        yield heading, as_text(field).strip()
        return
    items = []
    for item in field:
        if isinstance(item, dict):
            items.append(item.get("name", item))
        else:
            items.append(item)
    if not any(isinstance(item, list | dict) for item in items):
        yield heading, Listed(list(map(as_text, items)))
    elif any(heading_key(heading) in group for group in KEYWORD_HEADINGS):
        raise InputError(f"the field {heading!r} is nested; make it a list of words")


def _holds_results(value: object) -> bool:
    """Whether a field has the shape of Label Studio's results: choices, or a list of records."""
    if isinstance(value, dict):
        return "choices" in value
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def as_text(value: object) -> str:
    """Return a JSON value as the text of a cell, which is empty for null."""
    if value is None:
        return ""
    return str(value)
