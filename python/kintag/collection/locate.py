"""Finding the photo that a table, a COCO file or a VOC file means by a name."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from kintag.collection.contents import is_file
from kintag.collection.photos import find_photos, is_photo_name
from kintag.collection.text import from_one_line
from kintag.errors import InputError

_USUAL_FOLDERS = ("images", "photos", "JPEGImages")
_ROOTED = re.compile(r"/|[A-Za-z]:/")


def locate(
    names: Sequence[str], folders: Sequence[Path], photo_folder: Path | None
) -> tuple[list[Path], Path]:
    """The path of each name, whether or not it exists, and the folder that they start from.

    That is `photo_folder` if there is one, and otherwise the first of `folders` in which any
    relative name is found. One folder serves all names, so that a photo which has gone missing
    is never replaced by its namesake from another.
    """
    if photo_folder:
        search = _Search(photo_folder, moved=True)
        return [search.find(name) or photo_folder / name for name in names], photo_folder
    relative = [name for name in names if not _ROOTED.match(name.replace("\\", "/"))]
    inner = [folder / name for folder in folders for name in _USUAL_FOLDERS]
    searches = [_Search(folder) for folder in dict.fromkeys([*folders, *inner]) if folder.is_dir()]
    chosen = next((s for s in searches if any(map(s.find, relative))), _Search(folders[0]))
    return [chosen.find(name) or chosen.folder / name for name in names], chosen.folder


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower().strip()


class _Search:
    """Looks for names from one folder, forgiving what differs between systems."""

    def __init__(self, folder: Path, *, moved: bool = False) -> None:
        self.folder = folder
        self._moved = moved
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def find(self, name: str) -> Path | None:
        slashed = unquote(name[7:]) if name.startswith("file://") else name.replace("\\", "/")
        for spelling in dict.fromkeys([name, slashed, from_one_line(name)]):
            if found := self._follow(Path(spelling)):
                return found
        return self._by_ending(slashed) if self._moved else None

    def _follow(self, path: Path) -> Path | None:
        """Go down a path by the names on disk, so that all its spellings end the same."""
        here = Path(path.anchor) if path.anchor else self.folder
        for part in path.parts[bool(path.anchor) :]:
            known = self._listing(here).get(_loosely(part), [])
            if len(known) > 1 and part not in known:
                _refuse_several(str(path), [here / name for name in known])
            here /= known[0] if known and part not in known else part
        if ".." in path.parts:
            here = here.parent.resolve() / here.name
        return here if is_file(here) else None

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
            taken = set(listing)
            for name in filter(is_photo_name, names):
                if (stem := _loosely(name.rpartition(".")[0])) not in taken:
                    listing[stem].append(name)
        return self._listings[folder]

    def _by_ending(self, name: str) -> Path | None:
        """The photo anywhere under the folder whose path ends as `name` does, or the reverse."""
        parts = _loosely(name).split("/")
        found = self._endings.get("/".join(parts), [])
        for start in range(1, len(parts)):
            found = found or self._whole_paths.get("/".join(parts[start:]), [])
        _refuse_several(name, found)
        return found[0] if found else None

    @cached_property
    def _whole_paths(self) -> dict[str, list[Path]]:
        paths = defaultdict(list)
        for photo in find_photos(self.folder):
            paths[_loosely(photo.relative_to(self.folder).as_posix())].append(photo)
        return paths

    @cached_property
    def _endings(self) -> dict[str, list[Path]]:
        endings: dict[str, list[Path]] = defaultdict(list)
        for path, photos in self._whole_paths.items():
            parts = path.split("/")
            for start in range(len(parts)):
                endings["/".join(parts[start:])] += photos
        return endings


def _refuse_several(name: str, photos: Iterable[Path]) -> None:
    first, second, *_ = [*photos, None, None]
    if second:
        raise InputError(f"{name!r} could be {first} or {second}; write its path in full")
