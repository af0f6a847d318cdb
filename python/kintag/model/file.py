"""A model on disk: one safetensors file, whose header holds the JSON. See docs/formats.md.

The safetensors package is not used, because it copies each array that it reads, and writes through
a temporary file of its own.
"""

import json
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import State
from kintag.errors import InputError, ModelFileError, naming
from kintag.files import PathLike, replacing
from kintag.files.drafts import check_writable, drafting

FORMAT_VERSION = 3

_LENGTH_BYTES = 8
_SIGNATURE = b'{"__metadata__":{"kintag":'
# The key of a reference to an array. Keys made from users' words are lower case, so none clashes.
_ARRAY = "$Array"
_CHUNK_BYTES = 1 << 18  # Checksummed while it is still in the processor's cache.
_DTYPES = {
    "BOOL": "?",
    "F16": "<f2",
    "F32": "<f4",
    "F64": "<f8",
    "I8": "<i1",
    "I16": "<i2",
    "I32": "<i4",
    "I64": "<i8",
    "U8": "<u1",
    "U16": "<u2",
    "U32": "<u4",
    "U64": "<u8",
}
_DTYPE_NAMES = {np.dtype(dtype): name for name, dtype in _DTYPES.items()}


def previous_of(path: PathLike) -> Path:
    """Return the path of the backup that is made when the model at `path` is replaced."""
    if Path(path).is_symlink():
        path = Path(path).resolve()
    return Path(f"{path}.previous")


def check_replaceable(path: PathLike) -> None:
    """Refuse a path where saving would fail, or replace a read-only file or one of another kind."""
    if not Path(path).resolve().parent.is_dir():
        raise InputError(f"cannot save to {path}: the folder {Path(path).parent} does not exist")
    for file in filter(Path.exists, (Path(path), previous_of(path))):
        is_empty = file.is_file() and file.stat().st_size == 0
        if not (is_empty or _is_model(file)):
            raise InputError(f"{file} is not a kintag model; move it, or choose another name")
        check_writable(file)


def write_state(path: PathLike, state: State, *, keep_previous: bool) -> None:
    """Save `state`. If that fails, any old model at `path` stays intact."""
    check_replaceable(path)
    target = Path(path).resolve()
    previous = previous_of(path)
    # If kintag 0.1.0 was killed while saving, it left a complete model under such a name.
    for stray in target.parent.glob(".tmp" + 6 * "[0-9A-Za-z]"):
        with suppress(OSError):
            if _is_model(stray):
                stray.unlink()

    arrays: dict[str, NDArray[Any]] = {}
    tree = _set_arrays_aside(state, "", arrays)
    # The largest item size comes first, so that each array is aligned.
    arrays = dict(sorted(arrays.items(), key=lambda item: (-item[1].itemsize, item[0])))
    header = _header(tree, arrays)
    with replacing(path) as draft:
        with draft.open("wb") as file:
            file.write(header)
            file.writelines(array.data for array in arrays.values())
        if not keep_previous:
            previous.unlink(missing_ok=True)
        # Saving the same model twice must not overwrite the backup of the one before it.
        elif _is_model(target) and _start_of(target, len(header)) != header:
            previous.unlink(missing_ok=True)  # Its permissions may be looser than the model's.
            with drafting(previous, like=target) as copy:
                shutil.copyfile(target, copy)


@contextmanager
def reading(path: PathLike) -> Iterator[State]:
    """Yield a file's state. An error from interpreting that state is reported as a damaged file.

    The file is read and not memory-mapped, so later changes to it cannot affect the model.
    """
    try:
        with naming(path), Path(path).open("rb") as file:
            state = _parse(file, path)
        yield state
    except InputError:
        raise
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise _damaged(path, "its header makes no sense") from error


def holds(path: PathLike, key: str) -> bool:
    """Return whether `path` is a kintag file whose state starts with this key."""
    # The state is JSON inside a JSON string, so its quotes are escaped.
    start = json.dumps(f'"model": {{"{key}"')[1:-1].encode()
    return _is_model(Path(path)) and start in _start_of(Path(path), 256)


def _start_of(path: Path, length: int) -> bytes:
    with path.open("rb") as file:
        return file.read(length)


def _is_model(path: Path) -> bool:
    return path.is_file() and _start_of(path, _LENGTH_BYTES + len(_SIGNATURE)).endswith(_SIGNATURE)


def _damaged(path: PathLike, cause: str) -> ModelFileError:
    return ModelFileError(f"{path} is damaged ({cause}); restore it from a copy, or train again")


def _header(tree: State, arrays: dict[str, NDArray[Any]]) -> bytes:
    checksum = zlib.crc32(json.dumps(tree).encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].data, checksum)
    entry = {"format": FORMAT_VERSION, "crc32": checksum, "model": tree}
    header: dict[str, Any] = {"__metadata__": {"kintag": json.dumps(entry)}}
    end = 0
    for name, array in arrays.items():
        offsets = [end, end + array.nbytes]
        end += array.nbytes
        dtype = _DTYPE_NAMES[array.dtype]
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": offsets}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % _LENGTH_BYTES)
    return len(text).to_bytes(_LENGTH_BYTES, "little") + text


def _parse(file: BufferedReader, path: PathLike) -> State:
    size = os.fstat(file.fileno()).st_size
    start = _LENGTH_BYTES + int.from_bytes(file.read(_LENGTH_BYTES), "little")
    if file.read(len(_SIGNATURE)) != _SIGNATURE:
        raise ModelFileError(f"{path} is not a kintag model; make one with kintag train")
    if start > size:
        raise _damaged(path, "truncated")
    header = json.loads(_SIGNATURE + file.read(start - file.tell()))
    entry = json.loads(header.pop("__metadata__")["kintag"])
    if entry["format"] > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} has format version {entry['format']}, which is newer than this release "
            f"reads ({FORMAT_VERSION}); upgrade kintag"
        )
    content = np.empty(size - start, np.uint8)
    arrays = {}
    checksum = zlib.crc32(json.dumps(entry["model"]).encode())
    for name, layout in sorted(header.items()):
        first, end = layout["data_offsets"]
        if not 0 <= first <= end <= len(content):
            raise _damaged(path, "truncated")
        file.seek(start + first)
        for position in range(first, end, _CHUNK_BYTES):
            chunk = content[position : min(position + _CHUNK_BYTES, end)].data
            bytes_read = file.readinto(chunk)
            checksum = zlib.crc32(chunk[:bytes_read], checksum)
        arrays[name] = content[first:end].view(_DTYPES[layout["dtype"]]).reshape(layout["shape"])
        arrays[name].flags.writeable = False
    if checksum != entry["crc32"]:
        raise _damaged(path, "its checksum is wrong")
    state: State = _put_arrays_back(entry["model"], arrays)
    return state


def _set_arrays_aside(node: Any, location: str, arrays: dict[str, NDArray[Any]]) -> Any:
    """Move a tree's arrays into `arrays`, and return the tree with references in their place."""
    if isinstance(node, np.ndarray):
        arrays[location] = np.asarray(node, order="C")
        return {_ARRAY: location}
    if isinstance(node, dict):
        return {
            key: _set_arrays_aside(item, f"{location}/{key}", arrays) for key, item in node.items()
        }
    if isinstance(node, list | tuple):
        return [
            _set_arrays_aside(item, f"{location}/{position}", arrays)
            for position, item in enumerate(node)
        ]
    if isinstance(node, np.generic):
        return node.item()
    return node


def _put_arrays_back(node: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    if isinstance(node, dict):
        if _ARRAY in node:
            return arrays[node[_ARRAY]]
        return {key: _put_arrays_back(item, arrays) for key, item in node.items()}
    if isinstance(node, list):
        return [_put_arrays_back(item, arrays) for item in node]
    return node
