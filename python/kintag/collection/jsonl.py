"""JSON records: one a line, as in Hugging Face's metadata.jsonl, or in one array."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kintag.collection import coco
from kintag.collection.contents import Findings
from kintag.collection.options import Options
from kintag.collection.records import as_grid
from kintag.collection.table import read_grid
from kintag.errors import InputError

_CONTENT = re.compile(r"\S")


def read(path: Path, options: Options) -> Findings:
    """Read records as the rows of a table, or hand a COCO file on."""
    records = list(_values(options.decoder.read(path)))
    if len(records) == 1:
        line, whole = records[0]
        if isinstance(whole, dict) and isinstance(whole.get("images"), list):
            return coco.read(whole, path, options)
        if isinstance(whole, list):
            records = [(line, record) for record in whole]
    return read_grid(as_grid(records), path, options)


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """Each JSON value in a text, with the line on which it starts."""
    decoder = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
    line = 1
    counted = 0
    at = 0
    while start := _CONTENT.search(text, at):
        line += text.count("\n", counted, start.start())
        counted = start.start()
        try:
            value, at = decoder.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            raise InputError(f"line {error.lineno} is not valid JSON: {error.msg}") from error
        except (RecursionError, ValueError) as error:
            raise InputError(f"line {line} is nested too deeply, or has a huge number") from error
        yield line, value
