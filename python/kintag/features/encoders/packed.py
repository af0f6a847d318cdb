"""Weights in the core's format: quantised once, saved in the cache folder, and memory-mapped."""

import io
import mmap
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from kintag._core import network
from kintag.arrays import Bytes
from kintag.errors import KintagWarning, cause_of
from kintag.features.cache import cache_folder, key_of
from kintag.features.encoders.checkpoint import Checkpoint
from kintag.features.encoders.towers import Tower, loading
from kintag.files import replacing

_SUFFIX = ".weights"


def packed_weights(checkpoint: Checkpoint, variant: object, tower: Callable[[], Tower]) -> Bytes:
    """Return the packed weights of one of a checkpoint's towers.

    Args:
        variant: A JSON value that identifies the tower and its input size.
        tower: Opens the tower. It is called only if the packed file is absent or damaged.
    """
    path = _folder() / (key_of([checkpoint.revision, variant], network.FORMAT).hex() + _SUFFIX)
    weights = _mapped_if_intact(path)
    if weights is not None:
        return weights
    source = tower()
    checkpoint.check_download()
    try:
        cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        _folder().mkdir(mode=0o700, exist_ok=True)
        with replacing(path) as draft, draft.open("wb") as file:
            _pack(source, file)
        return _mapped(path)
    except OSError as error:
        message = (
            f"cannot keep an encoder's weights in {_folder()}: {cause_of(error)}; "
            "or set KINTAG_CACHE for another folder"
        )
        warnings.warn(message, KintagWarning, stacklevel=1)
    return _packed_in_memory(source)


def packed_files() -> list[Path]:
    """Return every file of packed weights. Any of them may be deleted."""
    return sorted(_folder().glob(f"*{_SUFFIX}"))


def _folder() -> Path:
    return cache_folder() / "encoders"


def _mapped(path: Path) -> Bytes:
    return np.memmap(path, mode="r")


def _mapped_if_intact(path: Path) -> Bytes | None:
    """Map the file if it is intact. A damaged one is unmapped, so that Windows can replace it."""
    with suppress(OSError, ValueError):  # The file is absent, or empty.
        mapped = _mapped(path)
        if network.is_whole(mapped):
            return mapped
    return None


def _packed_in_memory(tower: Tower) -> Bytes:
    packed = io.BytesIO()
    _pack(tower, packed)
    pages = mmap.mmap(-1, packed.tell())  # The core needs the alignment that a mapping has.
    pages.write(packed.getbuffer())
    return np.frombuffer(pages, np.uint8)


def _pack(tower: Tower, file: BinaryIO) -> None:
    with loading(tower.folder):
        network.pack(tower.shape(), tower.tensor, file.write)
    file.flush()
