"""The tensors in a folder's safetensors files.

The format's own library cannot give NumPy bfloat16, and would keep in memory each page of a file
that it has read: several times what the rest of a run takes.
"""

import json
from pathlib import Path
from types import EllipsisType
from typing import Any

import numpy as np

from kintag.arrays import Floats
from kintag.errors import InputError

WEIGHTS_FILE = "model.safetensors"
SHARD_INDEX = "model.safetensors.index.json"
_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_MOST_HEADER_BYTES = 100_000_000  # The format's own limit.


class Tensors:
    """Tensors by name, less any of `prefixes`. Each is read when it is asked for."""

    def __init__(self, folder: Path, *prefixes: str) -> None:
        self._entries: dict[str, tuple[Path, int, dict[str, Any]]] = {}
        for name in weight_files(folder):
            with (folder / name).open("rb") as file:
                length = int.from_bytes(file.read(8), "little")
                header = json.loads(file.read(min(length, _MOST_HEADER_BYTES)))
            for key, entry in header.items():
                for prefix in prefixes:
                    key = key.removeprefix(prefix)
                self._entries[key] = folder / name, 8 + length, entry

    def read(self, name: str, rows: list[int] | EllipsisType = ...) -> Floats:
        """A tensor as float32, or only some of its rows."""
        if name not in self._entries:
            raise InputError(f"it lacks weights, such as {name}")
        path, start, entry = self._entries[name]
        offset, shape = start + entry["data_offsets"][0], tuple(entry["shape"])
        values = np.memmap(path, _TYPES[entry["dtype"]], "r", offset, shape)[rows]
        if entry["dtype"] == "BF16":
            values = (values.astype("<u4") << 16).view("<f4")
        return np.array(values, np.float32)


def weight_files(folder: Path) -> set[str]:
    """The name of the one file of weights, or those of its shards."""
    if (folder / WEIGHTS_FILE).exists():
        return {WEIGHTS_FILE}
    return shards_in(folder / SHARD_INDEX)


def shards_in(index: Path) -> set[str]:
    """The files that an index spreads its tensors over."""
    return set(json.loads(index.read_bytes())["weight_map"].values())
