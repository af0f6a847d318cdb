"""Tables in memory, of pandas, polars, Arrow or Hugging Face, and Parquet files.

None of those libraries is imported for a frame: each is asked for its rows in its own way.
"""

import json
from collections.abc import Mapping, Sized
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kintag.arrays import as_matrix
from kintag.collection.contents import Collection, Findings, spellings
from kintag.collection.grid import FILE_HEADINGS, Grid, heading_key
from kintag.collection.options import Options
from kintag.collection.photos import is_photo_name
from kintag.collection.records import as_grid
from kintag.collection.table import keywords_of, read_grid
from kintag.collection.vectors import row_ids
from kintag.errors import InputError, cause_of, import_extra
from kintag.words import word_key

FrameRecord = dict[str, Any]

_PHOTO_TYPES = (bytes, np.ndarray)


def read(path: Path, options: Options) -> Findings | Collection:
    """Read a Parquet file."""
    parquet = import_extra("pyarrow.parquet", extra="parquet", purpose="reading Parquet")
    with path.open("rb") as file:
        try:
            table = parquet.read_table(file)
        except (ValueError, OSError, NotImplementedError) as error:
            raise InputError(f"is not a whole Parquet file: {cause_of(error)}") from error
    return read_frame(table, path, options)


def read_frame(frame: Any, origin: Path, options: Options) -> Findings | Collection:
    """Read a frame as if it were a file at `origin`. It may hold photos or vectors themselves."""
    records = [{str(name): _plain(value) for name, value in row.items()} for row in _rows(frame)]
    if records:
        column = _column_of_contents(records, options.file_column)
        if column is not None:
            return _of_contents(records, column, origin, options)
    return read_grid(_grid(records), origin, options)


def _column_of_contents(records: list[FrameRecord], file_column: str | None) -> str | None:
    """The column that holds the photos themselves, or else vectors where no column names files."""
    first = records[0]
    names = list(first)
    if file_column in first:
        names = [file_column]
    for name in names:
        if any(_is_photo(record[name]) for record in records):
            return name
    if any(_names_a_file(name, first[name]) for name in names):
        return None
    return next((name for name in names if _is_vector(first[name])), None)


def _rows(frame: Any) -> list[FrameRecord]:
    rows: list[FrameRecord]
    if hasattr(frame, "with_format"):  # Hugging Face's data sets are Arrow tables within.
        _check_one_split(frame)
        frame = frame.with_format("arrow")[:]
    if hasattr(frame, "to_pylist") and hasattr(frame, "schema"):
        about = json.loads((frame.schema.metadata or {}).get(b"huggingface", "{}"))
        features = about.get("info", {}).get("features") or {}
        rows = [_with_class_names(row, features) for row in frame.to_pylist()]
    elif hasattr(frame, "to_dicts"):
        rows = frame.to_dicts()
    elif hasattr(frame, "reset_index") and hasattr(frame, "columns"):
        has_names = any(frame.index.names) or frame.index.inferred_type == "string"
        frame = frame.reset_index(drop=not has_names).convert_dtypes()
        rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    else:
        raise InputError(f"expected a path or a data frame, got {type(frame).__name__}")
    return rows


def _check_one_split(dataset: Any) -> None:
    if isinstance(dataset, Mapping):
        splits = [repr(str(split)) for split in dataset]
        raise InputError(
            f"has the splits {', '.join(splits)}; "
            f"pass one of them, as in dataset[{next(iter(splits), 'name')}]"
        )
    if not isinstance(dataset, Sized):
        raise InputError("is a streamed data set; load it without streaming=True")


def _with_class_names(value: Any, feature: Any) -> Any:
    """Hugging Face stores a class as its number, and -1 for none."""
    if isinstance(feature, list):
        feature = {"feature": feature[0]}
    if isinstance(value, list):
        return [_with_class_names(item, feature.get("feature", feature)) for item in value]
    if isinstance(value, dict):
        fields = feature
        if "_type" in feature:
            fields = feature.get("feature", feature)
        return {name: _with_class_names(item, fields.get(name, {})) for name, item in value.items()}
    if feature.get("_type") == "ClassLabel" and isinstance(value, int):
        if 0 <= value < len(feature["names"]):
            return feature["names"][value]
        return None
    return value


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if isinstance(value, dict) and value.keys() == {"bytes", "path"}:
        return value["bytes"] or value["path"]
    if isinstance(value, np.ndarray) and value.ndim == 1:
        return value.tolist()
    if isinstance(value, tuple | set):
        return list(value)
    return value


def _is_photo(value: Any) -> bool:
    return isinstance(value, _PHOTO_TYPES) or hasattr(value, "getpixel")


def _is_vector(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], float)


def _names_a_file(heading: str, value: Any) -> bool:
    is_headed = heading_key(heading) in FILE_HEADINGS and heading_key(heading) != "id"
    return is_photo_name(str(value)) or (is_headed and isinstance(value, str))


def _grid(records: list[FrameRecord]) -> Grid:
    """Without photos and vectors, which would make very long cells."""
    return as_grid(enumerate(map(_without_contents, records), 1))


def _without_contents(record: FrameRecord) -> FrameRecord:
    return {
        name: value for name, value in record.items() if not (_is_photo(value) or _is_vector(value))
    }


def _of_contents(
    records: list[FrameRecord], column: str, origin: Path, options: Options
) -> Collection:
    contents = [record[column] for record in records]
    if absent := [row for row, content in enumerate(contents, 1) if content is None]:
        raise InputError(f"row {absent[0]} has nothing in the column {column!r}")
    ids = row_ids(len(records))
    grid = _grid([record | {column: name} for record, name in zip(records, ids, strict=True)])
    keywords = keywords_of(grid, grid.header.index(column), options).by_row
    shown = spellings([word for words in keywords for word in words if word.strip()])
    keywords = [list(dict.fromkeys(shown[w] for w in words if w in shown)) for words in keywords]
    whole = Collection([], keywords, ids, sorted(set(shown.values()), key=word_key), origin.parent)
    if _is_vector(contents[0]):
        return replace(whole, vectors=as_matrix(contents))
    tagged = [row for row, words in enumerate(keywords) if words]
    return replace(
        whole,
        images=[contents[row] for row in tagged],
        keywords=[keywords[row] for row in tagged],
        ids=[ids[row] for row in tagged],
    )
