"""Which sidecars and which caption belong to a photo.

Names are probed, not listed: the cost for a photo is the same in a folder of any size, and no
listing goes stale while sidecars are being written.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from kintag.suffixes import PHOTO_SUFFIXES, RAW_SUFFIXES


class Companion(NamedTuple):
    """A file beside a photo, which need not exist yet."""

    path: Path
    shared: bool = False
    """Whether it belongs to another photo as much as to this one."""


def is_raw(photo: Path) -> bool:
    """Whether a photo is a camera raw file."""
    return photo.suffix.lower() in RAW_SUFFIXES


def sidecars(photo: Path) -> list[Companion]:
    """The photo's existing sidecars: `a.jpg.xmp`, and `a.xmp` unless a raw file owns that."""
    found = [Companion(path) for path in _existing(str(photo), [".xmp"])]
    for path in _existing(_stem(photo), [".xmp"]):
        if _is_another_photos_full_name(photo):
            continue
        rivals = _namesakes(photo, RAW_SUFFIXES if is_raw(photo) else PHOTO_SUFFIXES)
        if is_raw(photo) or not any(map(is_raw, rivals)):
            found.append(Companion(path, shared=bool(rivals)))
    return found


def named_sidecars(photo: Path) -> list[Path]:
    """The existing sidecars that are named after a photo, whoever owns them."""
    return [*_existing(str(photo), [".xmp"]), *_existing(_stem(photo), [".xmp"])]


def has_photo(companion: Path) -> bool:
    """Whether any photo exists that a sidecar or a caption is named after."""
    stem = _stem(companion)
    has_full_name = companion.suffix.lower() == ".xmp" and _is_another_photos_full_name(companion)
    return has_full_name or bool(_existing(stem, PHOTO_SUFFIXES))


def new_sidecar(photo: Path) -> Path:
    """The name for a first sidecar: Lightroom's for a raw file, and otherwise everyone else's."""
    lightroom = is_raw(photo) and not (
        _namesakes(photo, RAW_SUFFIXES) or _is_another_photos_full_name(photo)
    )
    return Path(f"{_stem(photo) if lightroom else photo}.xmp")


def caption(photo: Path) -> Path:
    """The photo's caption file, which need not exist."""
    return next(iter(_existing(_stem(photo), [".txt"])), Path(f"{_stem(photo)}.txt"))


def has_namesake(photo: Path) -> bool:
    """Whether another photo differs from this one only in its extension."""
    return bool(_namesakes(photo, PHOTO_SUFFIXES))


def _stem(photo: Path) -> str:
    return str(photo).removesuffix(photo.suffix)


def _is_another_photos_full_name(photo: Path) -> bool:
    """As with `a.nef.jpg`, whose `a.nef.xmp` is the sidecar of `a.nef`."""
    stem = _stem(photo)
    return Path(stem).suffix.lower() in PHOTO_SUFFIXES and os.access(stem, os.F_OK)


def _namesakes(photo: Path, suffixes: Iterable[str]) -> list[Path]:
    return [path for path in _existing(_stem(photo), suffixes) if not path.samefile(photo)]


def _existing(stem: str, suffixes: Iterable[str]) -> list[Path]:
    """The files with this stem and one of these extensions, in lower or upper case."""
    found: list[Path] = []
    for suffix in suffixes:
        for name in (stem + suffix, stem + suffix.upper()):
            exists = os.access(name, os.F_OK) and Path(name).is_file()
            if exists and not any(path.samefile(name) for path in found):
                found.append(Path(name))
    return found
