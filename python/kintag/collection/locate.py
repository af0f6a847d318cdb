"""Finding the photo that a table, a COCO file or a VOC file means by a name.

One rule serves all the names of a source, so that a photo which has gone missing is never
replaced by its namesake from another folder.
"""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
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


def locate(
    names: Sequence[str], folders: Sequence[Path], photo_folder: Path | None
) -> tuple[list[Path], Path]:
    """The path of each name, whether or not it exists, and the folder that they start from.

    That is `photo_folder` if there is one, and otherwise the first of `folders`, or of their
    usual subfolders, in which any relative name is found.
    """
    if photo_folder:
        return _locate_under(photo_folder, names), photo_folder
    relative = [name for name in names if not _ROOTED.match(_slashed(name))]
    inner = [folder / name for folder in folders for name in _USUAL_FOLDERS]
    searches = (_Search(folder) for folder in dict.fromkeys([*folders, *inner]))
    usable = (search for search in searches if is_folder(search.folder))
    chosen = next((each for each in usable if any(map(each.find, relative))), _Search(folders[0]))
    return [chosen.find(name) or chosen.folder / name for name in names], chosen.folder


def _locate_under(folder: Path, names: Sequence[str]) -> list[Path]:
    """The names may be paths of another machine, or bare names of photos at any depth."""
    search = _Search(folder)
    paths = [tuple(_slashed(name).split("/")) for name in names]
    if all(len(path) == 1 for path in paths):
        photos = defaultdict(list)
        for photo in filter(is_photo, FolderSearch(warn_of_folder).walk(folder)):
            photos[_loosely(photo.name)].append(photo)
        for name in names:
            _refuse_several(name, photos[_loosely(name)])
        return [
            next(iter(photos[_loosely(name)]), None) or search.find(name) or folder / name
            for name in names
        ]

    def found_without(levels: int) -> int:
        sample = paths[:: 1 + len(paths) // _NAMES_SAMPLED]
        return sum(search.find("/".join(path[levels:])) is not None for path in sample)

    shared = shared_start([path[:-1] for path in paths if path != ("",)])
    if levels := max(range(len(shared) + 1), key=found_without):
        names = ["/".join(path[levels:]) for path in paths]
    return [search.find(name) or folder / name for name in names]


def _slashed(name: str) -> str:
    for prefix in _URL_PREFIXES:
        if name.startswith(prefix):
            return unquote(name.removeprefix(prefix))
    return name.replace("\\", "/")


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower().strip()


class _Search:
    """Looks for names from one folder, forgiving what differs between systems."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._listings: dict[Path, dict[str, list[str]]] = {}
        self._folders: dict[Path, Path] = {}

    def find(self, name: str) -> Path | None:
        """The file, by its name on disk, so that all spellings of a path end the same."""
        for spelling in dict.fromkeys([name, _slashed(name), from_one_line(name)]):
            path = Path(spelling)
            folder = self._folder_of(path.parent)
            for ending in ("", _ANY_EXTENSION):
                if is_file(found := self._step(folder, path.name + ending)):
                    return found
        return None

    def _folder_of(self, path: Path) -> Path:
        if path not in self._folders:
            here = Path(path.anchor) if path.anchor else self.folder
            for part in path.parts[bool(path.anchor) :]:
                here = self._step(here, part)
            climbs = ".." in path.parts and is_folder(here)
            self._folders[path] = here.resolve() if climbs else here
        return self._folders[path]

    def _step(self, folder: Path, name: str) -> Path:
        known = self._listing(folder).get(_loosely(name), [name])
        if name in known:
            return folder / name
        _refuse_several(name, [folder / each for each in known])
        return folder / known[0]

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        """A folder's names by their loose spelling, and its photos by their stem as well."""
        if folder not in self._listings:
            listing = self._listings[folder] = defaultdict(list)
            try:
                names = sorted(os.listdir(folder))  # noqa: PTH208
            except (OSError, ValueError):
                names = []
            for name in names:
                listing[_loosely(name)].append(name)
            for name in filter(is_photo_name, names):
                listing[_loosely(name.rpartition(".")[0] + _ANY_EXTENSION)].append(name)
        return self._listings[folder]


def _refuse_several(name: str, photos: list[Path]) -> None:
    if len(photos) > 1:
        raise InputError(f"{name!r} could be {photos[0]} or {photos[1]}; write its path in full")
