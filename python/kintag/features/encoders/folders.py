"""Encoders in the user's own folders.

A model identifies such a folder by its name and a digest of its files, never by its path. The path
is recorded in the user's cache folder, so that the model finds it again on the same machine.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from kintag.errors import InputError
from kintag.features.cache import cache_folder
from kintag.features.encoders.preprocessing import settings_file
from kintag.features.encoders.towers import CONFIG_FILE

_registered: dict[str, Path] = {}


def register(folder: Path) -> str:
    """Record where an encoder is, and return the digest of its files."""
    if not any(folder.glob("*.safetensors")):
        raise InputError(f"{folder} holds no .safetensors weights, the only kind that kintag loads")
    digest = _digest(folder)
    _registered[digest] = folder
    record = _path_record(digest)
    with suppress(OSError):  # Without the record, `find` says how to point to the folder.
        cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        record.parent.mkdir(mode=0o700, exist_ok=True)
        record.write_bytes(os.fsencode(folder))
    return digest


def find(names: list[str], digest: str) -> Path:
    """Return the folder with this digest: under KINTAG_ENCODERS, or where it was last seen."""
    candidates = [Path(os.environ.get("KINTAG_ENCODERS", ""), name) for name in names]
    if digest in _registered:
        candidates.append(_registered[digest])
    with suppress(OSError):
        candidates.append(Path(os.fsdecode(_path_record(digest).read_bytes())))
    present = [folder for folder in candidates if folder.is_dir()]
    for folder in dict.fromkeys(present):
        if _digest(folder) == digest:
            return folder
    if present:
        raise InputError(
            f"the encoder in {present[0]} is not the revision that the model was trained with; "
            "restore that one, or train again"
        )
    raise InputError(
        f"the model needs the encoder folder {names[0]}; set KINTAG_ENCODERS to the folder above it"
    )


def _path_record(digest: str) -> Path:
    return cache_folder() / "encoder-folders" / digest


def _digest(folder: Path) -> str:
    settings = (folder / CONFIG_FILE, settings_file(folder))
    combined = hashlib.sha256()
    for path in filter(Path.is_file, [*settings, *sorted(folder.glob("*.safetensors*"))]):
        with path.open("rb") as file:
            combined.update(hashlib.file_digest(file, "sha256").digest())
    return combined.hexdigest()
