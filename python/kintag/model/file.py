"""A model on disk: one safetensors file, whose header holds the JSON. See docs/formats.md."""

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
_ARRAY = "$Array"  # No key that comes from a user's word has a capital.
_CHUNK_BYTES = 1 << 18  # Checksummed while it is still in the processor's cache.
_DTYPES = {"BOOL": "?"} | {
    f"{kind.upper()}{8 * size}": f"<{kind}{size}"
    for kind, sizes in (("f", (2, 4, 8)), ("i", (1, 2, 4, 8)), ("u", (1, 2, 4, 8)))
    for size in sizes
}
_DTYPE_NAMES = {np.dtype(dtype): name for name, dtype in _DTYPES.items()}


def previous_of(path: PathLike) -> Path:
    """Where a model is kept once it has been replaced."""
    return Path(f"{Path(path).resolve() if Path(path).is_symlink() else path}.previous")


def check_replaceable(path: PathLike) -> None:
    """Refuse a path where saving would fail, or would destroy what is protected or no model."""
    if not Path(path).resolve().parent.is_dir():
        raise InputError(f"cannot save to {path}: the folder {Path(path).parent} does not exist")
    for file in filter(Path.exists, (Path(path), previous_of(path))):
        if not (file.is_file() and (_is_model(file) or not file.stat().st_size)):
            raise InputError(f"{file} is not a kintag model; move it, or choose another name")
        check_writable(file)


def write_state(path: PathLike, state: State, *, keep_previous: bool) -> None:
    """Save `state`, leaving any old model whole if that fails."""
    check_replaceable(path)
    target, previous = Path(path).resolve(), previous_of(path)
    # Killed saves of kintag 0.1.0 left whole models under these names.
    for stray in target.parent.glob(".tmp" + 6 * "[0-9A-Za-z]"):
        with suppress(OSError):
            if _is_model(stray):
                stray.unlink()

    arrays: dict[str, NDArray[Any]] = {}
    tree = _set_arrays_aside(state, "", arrays)
    # The widest first, so that each array is aligned.
    arrays = dict(sorted(arrays.items(), key=lambda item: (-item[1].itemsize, item[0])))
    header = _header(tree, arrays)
    with replacing(path) as draft:
        with draft.open("wb") as file:
            file.write(header)
            file.writelines(array.data for array in arrays.values())
        if not keep_previous:
            previous.unlink(missing_ok=True)
        # Saving the same model twice must not cost the one before it.
        elif _is_model(target) and _start_of(target, len(header)) != header:
            previous.unlink(missing_ok=True)  # It may be more open than the model is now.
            with drafting(previous, like=target) as copy:
                shutil.copyfile(target, copy)


@contextmanager
def reading(path: PathLike) -> Iterator[State]:
    """Yield a file's state. What fails in making sense of it is reported as damage.

    It is read and not mapped, so nothing that happens to the file later can reach the model.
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
    """Whether there is a file of kintag's at `path` whose state starts with this key."""
    start = json.dumps(f'"model": {{"{key}"')[1:-1].encode()
    return _is_model(Path(path)) and start in _start_of(Path(path), 256)


def _start_of(path: Path, length: int) -> bytes:
    with path.open("rb") as file:
        return file.read(length)


def _is_model(path: Path) -> bool:
    return path.is_file() and _start_of(path, _LENGTH_BYTES + len(_SIGNATURE)).endswith(_SIGNATURE)


def _damaged(path: PathLike, cause: str) -> ModelFileError:
    return ModelFileError(f"{path} is damaged ({cause}); restore it from a copy, or train again")


# The safetensors package would copy each array that it reads, and write to a draft of its own.


def _header(tree: State, arrays: dict[str, NDArray[Any]]) -> bytes:
    checksum = zlib.crc32(json.dumps(tree).encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].data, checksum)
    entry = {"format": FORMAT_VERSION, "crc32": checksum, "model": tree}
    header: dict[str, Any] = {"__metadata__": {"kintag": json.dumps(entry)}}
    end = 0
    for name, array in arrays.items():
        offsets = [end, end := end + array.nbytes]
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
    arrays, checksum = {}, zlib.crc32(json.dumps(entry["model"]).encode())
    for name, layout in sorted(header.items()):
        first, end = layout["data_offsets"]
        if not 0 <= first <= end <= len(content):
            raise _damaged(path, "truncated")
        file.seek(start + first)
        for at in range(first, end, _CHUNK_BYTES):
            chunk = content[at : min(at + _CHUNK_BYTES, end)].data
            checksum = zlib.crc32(chunk[: file.readinto(chunk)], checksum)
        arrays[name] = content[first:end].view(_DTYPES[layout["dtype"]]).reshape(layout["shape"])
        arrays[name].flags.writeable = False
    if checksum != entry["crc32"]:
        raise _damaged(path, "its checksum is wrong")
    state: State = _put_arrays_back(entry["model"], arrays)
    return state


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
