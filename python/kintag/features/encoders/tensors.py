"""Reading tensors from a folder's safetensors files.

The safetensors package is not used. It cannot convert bfloat16 for NumPy, and it keeps every page
that it has read in memory, which would take several times as much as the rest of a run.
"""

import json
from pathlib import Path
from types import EllipsisType
from typing import Any, NamedTuple

import numpy as np

from kintag.arrays import Floats
from kintag.errors import InputError

WEIGHTS_FILE = "model.safetensors"
SHARD_INDEX = "model.safetensors.index.json"
_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_MOST_HEADER_BYTES = 100_000_000  # The format's own limit.


class _StoredTensor(NamedTuple):
    """A tensor's file, the offset at which that file's data begin, and its entry in the header."""

    path: Path
    data_start: int
    entry: dict[str, Any]


class Tensors:
    """A folder's tensors, read on demand by their names with any of `prefixes` removed."""

    def __init__(self, folder: Path, *prefixes: str) -> None:
        self._entries: dict[str, _StoredTensor] = {}
        for name in weight_files(folder):
            with (folder / name).open("rb") as file:
                length = int.from_bytes(file.read(8), "little")
                header = json.loads(file.read(min(length, _MOST_HEADER_BYTES)))
            for key, entry in header.items():
                for prefix in prefixes:
                    key = key.removeprefix(prefix)
                self._entries[key] = _StoredTensor(folder / name, 8 + length, entry)

    def read(self, name: str, rows: list[int] | EllipsisType = ...) -> Floats:
        """Return a tensor, or some of its rows, as float32."""
        if name not in self._entries:
            raise InputError(f"it lacks weights, such as {name}")
        path, start, entry = self._entries[name]
        offset = start + entry["data_offsets"][0]
        shape = tuple(entry["shape"])
        values = np.memmap(path, _TYPES[entry["dtype"]], "r", offset, shape)[rows]
        if entry["dtype"] == "BF16":  # A bfloat16 is the upper half of a float32.
            values = (values.astype("<u4") << 16).view("<f4")
        return np.array(values, np.float32)


def weight_files(folder: Path) -> set[str]:
    """Return the name of the single weights file, or the names of its shards."""
    if (folder / WEIGHTS_FILE).exists():
        return {WEIGHTS_FILE}
    return shards_in(folder / SHARD_INDEX)


def shards_in(index: Path) -> set[str]:
    """Return the names of the files that a shard index lists."""
    return set(json.loads(index.read_bytes())["weight_map"].values())
