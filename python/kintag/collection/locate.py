"""Finding the photo that a table, a COCO file or a VOC file means by a name.

One rule serves all the names of a source, so that a photo which has gone missing is never
replaced by its namesake from another folder.
"""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from kintag.collection.photos import FolderSearch, is_photo, is_photo_name, warn_of_folder
from kintag.collection.text import from_one_line
from kintag.errors import InputError
from kintag.files.paths import is_file, is_folder, shared_start

_USUAL_FOLDERS = ("images", "photos", "JPEGImages")
_ROOTED = re.compile(r"/|[A-Za-z]:/")
_URL_PREFIXES = ("file://", "/data/local-files/?d=")  # The second is Label Studio's.
_NAMES_SAMPLED = 200
_ANY_EXTENSION = ".*"


class Located(NamedTuple):
    """The path of each name, whether or not it exists, and the folder that they start from."""

    photos: list[Path]
    folder: Path


def locate(names: Sequence[str], folders: Sequence[Path], photo_folder: Path | None) -> Located:
    """Find the photos that a source names.

    They start from `photo_folder` if there is one. Otherwise it is the first of `folders`, or of
    their usual subfolders, in which any relative name is found.
    """
    if photo_folder:
        return Located(_locate_under(photo_folder, names), photo_folder)
    search = _search_that_finds_any(names, folders)
    return Located([search.path_of(name) for name in names], search.folder)


def _search_that_finds_any(names: Sequence[str], folders: Sequence[Path]) -> "_Search":
    subfolders = [folder / name for folder in folders for name in _USUAL_FOLDERS]
    for folder in filter(is_folder, dict.fromkeys([*folders, *subfolders])):
        search = _Search(folder)
        relative_names = (name for name in names if not _ROOTED.match(_with_slashes(name)))
        if any(map(search.find, relative_names)):
            return search
    return _Search(folders[0])


def _locate_under(folder: Path, names: Sequence[str]) -> list[Path]:
    """The names may be paths of another machine, or bare names of photos at any depth."""
    paths = [tuple(_with_slashes(name).split("/")) for name in names]
    if all(len(path) == 1 for path in paths):
        return _locate_at_any_depth(folder, names)

    search = _Search(folder)
    sample = paths[:: 1 + len(paths) // _NAMES_SAMPLED]
    shared = shared_start([path[:-1] for path in paths if path != ("",)])
    # Drop as many of the shared leading folders as finds the most photos.
    best_levels = 0
    most_found = 0
    for levels in range(len(shared) + 1):
        found = sum(search.find("/".join(path[levels:])) is not None for path in sample)
        if found > most_found:
            best_levels = levels
            most_found = found
    if best_levels:
        names = ["/".join(path[best_levels:]) for path in paths]
    return [search.path_of(name) for name in names]


def _locate_at_any_depth(folder: Path, names: Sequence[str]) -> list[Path]:
    photos = defaultdict(list)
    for photo in filter(is_photo, FolderSearch(warn_of_folder).walk(folder)):
        photos[_loose_spelling(photo.name)].append(photo)
    search = _Search(folder)
    located = []
    for name in names:
        namesakes = photos[_loose_spelling(name)]
        _refuse_several(name, namesakes)
        if namesakes:
            located.append(namesakes[0])
        else:
            located.append(search.path_of(name))
    return located


def _with_slashes(name: str) -> str:
    for prefix in _URL_PREFIXES:
        if name.startswith(prefix):
            return unquote(name.removeprefix(prefix))
    return name.replace("\\", "/")


def _spellings(name: str) -> Iterator[str]:
    """What a name may mean, likeliest first."""
    yield name
    for other in (_with_slashes(name), from_one_line(name)):
        if other != name:
            yield other


def _loose_spelling(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower().strip()


class _Search:
    """Looks for names from one folder, forgiving what differs between systems.

    Names stay strings for as long as they can, since making a `Path` costs more than the search.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._listing_at = cache(_FolderNames)
        self._listings_by_name: dict[str, _FolderNames] = {}

    def find(self, name: str) -> Path | None:
        """The file, by its name on disk, so that all spellings of a path end the same."""
        for spelling in _spellings(name):
            if spelling.endswith(("/", ".")):
                spelling = str(Path(spelling))
            folder, file = os.path.split(spelling)
            if folder not in self._listings_by_name:
                self._listings_by_name[folder] = self._listing_at(self._folder_named(Path(folder)))
            if found := self._listings_by_name[folder].file_named(file):
                return found
        return None

    def path_of(self, name: str) -> Path:
        """The file, or else where it should have been."""
        return self.find(name) or self.folder / name

    def _folder_named(self, path: Path) -> Path:
        here = self.folder
        parts = path.parts
        if path.anchor:
            here = Path(path.anchor)
            parts = parts[1:]
        for part in parts:
            here = here / self._listing_at(here).name_on_disk(part)
        if ".." in parts and is_folder(here):
            return here.resolve()
        return here


class _FolderNames:
    """The names in one folder. It is empty if the folder cannot be listed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._entries: dict[str, os.DirEntry[str]] = {}
        with suppress(OSError, ValueError), os.scandir(folder) as entries:
            self._entries = {entry.name: entry for entry in entries}

    def file_named(self, name: str) -> Path | None:
        """The file with this name, or else the photo with this stem."""
        for wanted in (name, name + _ANY_EXTENSION):
            on_disk = self.name_on_disk(wanted)
            if self._is_file(on_disk):
                return self._folder / on_disk
        return None

    def name_on_disk(self, name: str) -> str:
        """The name itself, unless the folder has only another spelling of it."""
        if name in self._entries:
            return name
        others = self._by_loose_spelling.get(_loose_spelling(name), [name])
        if len(others) > 1:
            _refuse_several(name, [self._folder / other for other in others])
        return others[0]

    def _is_file(self, name: str) -> bool:
        entry = self._entries.get(name)
        if entry is not None and not entry.is_symlink():
            return entry.is_file()  # The listing says so, with no further system call.
        return is_file(os.path.join(self._folder, name))  # noqa: PTH118

    @cached_property
    def _by_loose_spelling(self) -> dict[str, list[str]]:
        """Photos are there by their stem as well."""
        names = sorted(self._entries)
        found = defaultdict(list)
        for name in names:
            found[_loose_spelling(name)].append(name)
        for name in filter(is_photo_name, names):
            found[_loose_spelling(name.rpartition(".")[0] + _ANY_EXTENSION)].append(name)
        return found


def _refuse_several(name: str, photos: list[Path]) -> None:
    if len(photos) > 1:
        raise InputError(f"{name!r} could be {photos[0]} or {photos[1]}; write its path in full")
