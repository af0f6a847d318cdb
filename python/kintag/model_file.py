"""A model on disk: one safetensors file, whose header holds the JSON. See docs/formats.md."""

import json
import mmap
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import State
from kintag.errors import InputError, ModelFileError
from kintag.files import PathLike, replacing

FORMAT_VERSION = 1

# Larger files are mapped, so that they open at once and processes share them. Smaller ones are
# read.
MAPPED_FROM_BYTES = 64 << 20

_LENGTH_BYTES = 8
_SIGNATURE = b'{"__metadata__":{"kintag":'
_ARRAY = "$Array"  # No key that comes from a user's word has a capital.
_GRAPH = "/store/graph/"  # In the names of an approximate index's arrays.
_DTYPES = {"BOOL": "?"} | {
    f"{kind.upper()}{8 * size}": f"<{kind}{size}"
    for kind, sizes in (("f", (2, 4, 8)), ("i", (1, 2, 4, 8)), ("u", (1, 2, 4, 8)))
    for size in sizes
}


def check_replaceable(path: PathLike) -> None:
    """Refuse a path where saving would fail, or would destroy something that is not a model."""
    target = Path(path)
    if not target.resolve().parent.is_dir():
        raise InputError(f"cannot save to {target}: the folder {target.parent} does not exist")
    if not target.exists():
        return
    if target.is_file():
        with target.open("rb") as file:
            start = file.read(_LENGTH_BYTES + len(_SIGNATURE))
        if not start or start[_LENGTH_BYTES:] == _SIGNATURE:
            return
    raise InputError(f"{target} exists and is not a kintag model; choose another name")


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Wait until no other process is changing this model, and keep them waiting meanwhile."""
    from filelock import FileLock

    target = Path(path).resolve()
    with FileLock(target.with_name(f".{target.name}.lock")):
        yield


def write_state(path: PathLike, state: State) -> None:
    """Save `state`, leaving any old model whole if that fails."""
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    check_replaceable(path)
    arrays: dict[str, NDArray[Any]] = {}
    tree = _set_arrays_aside(state, "", arrays)
    entry = {"format": FORMAT_VERSION, "crc32": _checksum(tree, arrays), "model": tree}
    with replacing(path) as draft:
        try:
            save_file(arrays, draft, metadata={"kintag": json.dumps(entry)})
        except SafetensorError as error:
            raise OSError(f"could not write {path}: {error}") from error


@contextmanager
def reading(path: PathLike, *, verify: bool = False) -> Iterator[State]:
    """Yield a file's state. What fails in making sense of it is reported as damage.

    A mapped file is checksummed only if it holds a graph, or with `verify`.
    """
    with Path(path).open("rb", buffering=0) as file:  # A buffer would copy the content again.
        if file.read(_LENGTH_BYTES + len(_SIGNATURE))[_LENGTH_BYTES:] != _SIGNATURE:
            raise ModelFileError(f"{path} is not a kintag model; make one with kintag train")
        file.seek(0)
        mapped = os.fstat(file.fileno()).st_size >= MAPPED_FROM_BYTES
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if mapped else file.read()
    try:
        yield _parse(content, path, verify=verify or not mapped)
    except InputError:
        raise
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise _damaged(path, f"{type(error).__name__}: {error}") from error


def _damaged(path: PathLike, cause: str) -> ModelFileError:
    return ModelFileError(f"{path} is damaged ({cause}); restore it from a copy, or train again")


def _parse(content: bytes | mmap.mmap, path: PathLike, *, verify: bool) -> State:
    # The safetensors package would copy each array, so the header is read here.
    start = _LENGTH_BYTES + int.from_bytes(content[:_LENGTH_BYTES], "little")
    if start > len(content):
        raise _damaged(path, "truncated")
    header = json.loads(content[_LENGTH_BYTES:start])
    entry = json.loads(header.pop("__metadata__")["kintag"])
    if entry["format"] > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} has format version {entry['format']}, which is newer than this release "
            f"reads ({FORMAT_VERSION}); upgrade kintag"
        )
    arrays = {}
    for name, layout in header.items():
        first, end = (start + offset for offset in layout["data_offsets"])
        if end > len(content):
            raise _damaged(path, "truncated")
        values = np.frombuffer(memoryview(content)[first:end], _DTYPES[layout["dtype"]])
        arrays[name] = values.reshape(layout["shape"])
    # usearch follows a graph's links unchecked, so a damaged one would crash the process.
    has_graph = any(_GRAPH in name for name in arrays)
    if (verify or has_graph) and _checksum(entry["model"], arrays) != entry["crc32"]:
        raise _damaged(path, "its checksum is wrong")
    state: State = _put_arrays_back(entry["model"], arrays)
    return state


def _checksum(tree: State, arrays: dict[str, NDArray[Any]]) -> int:
    checksum = zlib.crc32(json.dumps(tree).encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].data, checksum)
    return checksum


def _set_arrays_aside(node: Any, place: str, arrays: dict[str, NDArray[Any]]) -> Any:
    if isinstance(node, np.ndarray):
        arrays[place] = np.asarray(node, order="C")
        return {_ARRAY: place}
    if isinstance(node, dict):
        return {
            key: _set_arrays_aside(item, f"{place}/{key}", arrays) for key, item in node.items()
        }
    if isinstance(node, list | tuple):
        return [_set_arrays_aside(item, f"{place}/{at}", arrays) for at, item in enumerate(node)]
    return node.item() if isinstance(node, np.generic) else node


def _put_arrays_back(node: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    if isinstance(node, dict):
        if _ARRAY in node:
            return arrays[node[_ARRAY]]
        return {key: _put_arrays_back(item, arrays) for key, item in node.items()}
    if isinstance(node, list):
        return [_put_arrays_back(item, arrays) for item in node]
    return node
