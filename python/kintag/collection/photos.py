"""Finding the photos under folders."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from kintag.collection.contents import Skipped
from kintag.errors import InputError, KintagWarning, cause_of
from kintag.files import PathLike
from kintag.files.libraries import library_at, library_holding
from kintag.files.paths import is_folder
from kintag.files.suffixes import PHOTO_SUFFIXES

OnFolderError: TypeAlias = Callable[[Path, str], None]
"""Called with each folder that cannot be listed, and the reason."""

# Where NAS boxes, file managers and photo programs keep previews and deleted files.
_CLUTTER = frozenset(
    {"@eadir", "@__thumb", "@recycle", "@recently-snapshot", "#recycle", "#snapshot"}
    | {"$recycle.bin", "__macosx", "system volume information", "captureone"}
    | {"thumbs", "thumbnails", "_thumbs", "_thumbnails"}
)


def is_photo_name(name: str) -> bool:
    """Whether a file name ends as a photo's does, in any case."""
    return name[name.rfind(".") :].lower() in PHOTO_SUFFIXES


def is_photo(file: Path) -> bool:
    """Whether a file is named as a photo is."""
    return is_photo_name(file.name)


def warn_of_folder(folder: Path, cause: str) -> None:
    """The `OnFolderError` of a caller who has none."""
    warnings.warn(f"{folder}: {cause}", KintagWarning, stacklevel=2)


def find_photos(
    paths: PathLike | Iterable[PathLike], on_error: OnFolderError = warn_of_folder
) -> Iterator[Path]:
    """Yield the photos in each folder, to any depth, and every other path as it was given.

    The order is that of `paths`, and by name within a folder. A path that is no folder is not
    checked, so that whoever opens it can say what is wrong with it. A library that another
    program manages, such as that of Apple Photos, is left out with a warning.

    Raises:
        InputError: Every one of `paths` is part of such a library.

    Examples:
        >>> [photo.name for photo in kintag.find_photos(["new.jpg", "new"])][:3]
        ['new.jpg', '1000.jpg', '1001.jpg']
    """
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    yield from find_files(map(Path, paths), is_photo, on_error)


def find_files(
    paths: Iterable[Path], wanted: Callable[[Path], bool], on_error: OnFolderError
) -> Iterator[Path]:
    """As `find_photos`, for the files in folders that are `wanted`."""
    search = FolderSearch(on_error)
    refusal = ""
    has_searched = False
    for path in paths:
        if library := library_holding(path):
            search.skipped.libraries.add(library)
            refusal = refusal or f"{path}: {library.refusal()}"
            continue
        has_searched = True
        if is_folder(path):
            yield from filter(wanted, search.walk(path))
        else:
            yield path
    if refusal and not has_searched:
        raise InputError(refusal)
    if skipped := search.skipped.summary():
        warnings.warn(f"skipped {skipped}", KintagWarning, stacklevel=2)


class FolderSearch:
    """Walks folders, entering none twice, and notes what it skips."""

    def __init__(self, on_error: OnFolderError) -> None:
        self.skipped = Skipped()
        self._on_error = on_error
        self._seen: set[Path] = set()

    def walk(self, top: Path) -> Iterator[Path]:
        """Yield the visible files under `top`, but for those in libraries below it."""
        real_top = top.resolve()
        waiting = [(top, True)]
        while waiting:
            path, is_directory = waiting.pop()
            if not is_directory:
                self.skipped.count(path.name)
                yield path
                continue
            real = path.resolve()
            if real in self._seen or (path != top and _is_detour(path, real, real_top)):
                continue
            self._seen.add(real)
            try:
                listing = self._listing(path, real)
            except OSError as error:
                self._on_error(path, f"the folder cannot be listed: {cause_of(error)}")
            else:
                waiting += [(path / name, folder) for name, folder in reversed(listing)]

    def _listing(self, folder: Path, real: Path) -> list[tuple[str, bool]]:
        """The sorted names in a folder, each with whether it is a folder itself."""
        found = []
        with os.scandir(folder) as entries:
            for entry in entries:
                # A link that leads nowhere is listed as a file, to be reported as a lost photo.
                is_broken = entry.is_symlink() and not os.access(entry, os.F_OK)
                is_inner_folder = not is_broken and entry.is_dir()
                if entry.name.startswith(".") or (is_inner_folder and _is_clutter(entry.name)):
                    continue
                library = None
                if entry.is_symlink():
                    library = library_holding(entry)
                elif is_inner_folder:
                    library = library_at(str(real / entry.name))
                if library:
                    self.skipped.libraries.add(library)
                elif is_inner_folder or is_broken or entry.is_file():
                    found.append((entry.name, is_inner_folder))
        return sorted(found)


def _is_detour(folder: Path, real: Path, top: Path) -> bool:
    """Whether a link leads above `top`, or to a folder that the walk reaches by its own name."""
    if not folder.is_symlink():
        return False
    if real.is_relative_to(top):
        return not any(_is_clutter(name) for name in real.relative_to(top).parts)
    return top.is_relative_to(real)


def _is_clutter(folder: str) -> bool:
    return folder.startswith(".") or folder.lower() in _CLUTTER
