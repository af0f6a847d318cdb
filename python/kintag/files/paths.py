"""Paths as they come from users' files, and the names that stand for them in a model."""

import os
import stat
import time
from collections.abc import Iterable
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]


def is_file(path: Path | str) -> bool:
    """Whether a file exists. Unlike `Path.is_file`, it raises no error for a bad name or folder."""
    return os.path.isfile(path)  # noqa: PTH113


def is_folder(path: Path) -> bool:
    """Whether a folder exists. It is False if the path cannot be looked up."""
    return os.path.isdir(path)  # noqa: PTH112


def is_link(path: PathLike) -> bool:
    """Whether a path is a symbolic link. It is False if the path cannot be looked up."""
    return os.path.islink(path)  # noqa: PTH114


def absolute(path: Path) -> Path:
    """The absolute path without `..`, and with links left as they are."""
    if path.is_absolute() and ".." not in path.parts:
        return path
    return Path(os.path.abspath(path))  # noqa: PTH100


def leads_into(path: Path, folder: Path) -> bool:
    """Whether a path, with every link followed, ends in `folder`, which must be resolved."""
    return Path(os.path.realpath(path)).is_relative_to(folder)


def relative_names(photos: Iterable[Path], folder: Path) -> tuple[Path, list[str]]:
    """A root and a name under it for each photo. The names do not reveal where the root is.

    The root is `folder` if that holds every photo, and otherwise the deepest folder that does.
    """
    parts_of = cache(lambda text: Path(text).parts)  # Parsed once for each folder.
    paths = []
    for photo in photos:
        parent, name = os.path.split(os.path.abspath(photo))  # noqa: PTH100
        paths.append((*parts_of(parent), name))
    root = absolute(folder).parts
    if len(root) == 1 or any(path[: len(root)] != root for path in paths):
        root = shared_start([path[:-1] for path in paths]) or root[:1]
    if len(root) > 1:
        return Path(*root), ["/".join(path[len(root) :]) for path in paths]
    # On unrelated disks, a path from the root would be the absolute path, so keep only its end.
    depth = 1
    while len({path[-depth:] for path in paths}) < len(set(paths)):
        depth += 1
    return Path(*root), ["/".join(path[-depth:]).lstrip("/") for path in paths]


def shared_start(paths: list[tuple[str, ...]]) -> tuple[str, ...]:
    """The first parts that all paths have in common."""
    levels = takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False))
    return tuple(names[0] for names in levels)


def settled_status(path: str) -> str | None:
    """A cache key of a file's path, size and times.

    It is None if the file changed within the clock's last tick, since another change in that tick
    would give the same key.
    """
    try:
        status = os.stat(path)  # noqa: PTH116 - Path would double the cost
    except (OSError, ValueError):
        return None
    changed = max(status.st_ctime_ns, status.st_mtime_ns)
    tick = 20_000_000
    if changed % 10**9 == 0:
        tick = 2 * 10**9  # FAT keeps only even seconds.
    if abs(time.time_ns() - changed) <= tick or not stat.S_ISREG(status.st_mode):
        return None
    times = status.st_mtime_ns, status.st_ctime_ns
    return ascii((os.path.abspath(path), status.st_ino, status.st_size, times))  # noqa: PTH100
