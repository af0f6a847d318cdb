"""The photos under review, and reading their keywords."""

import os
import stat
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from kintag.collection.photos import find_photos
from kintag.collection.text import one_line
from kintag.errors import InputError
from kintag.files.paths import is_folder, leads_into
from kintag.files.text import Decoder, unknown_encoding
from kintag.keywords.caption import OUTSIDE
from kintag.keywords.photo import PhotoKeywords
from kintag.keywords.snapshot import Snapshot
from kintag.review.photo_words import PhotoState, PhotoWords


class FileStatus(NamedTuple):
    """Enough to notice that a file has changed. `modified` is in nanoseconds."""

    inode: int
    size: int
    modified: int


MISSING = FileStatus(0, 0, 0)


def status_of(path: Path) -> FileStatus:
    """Return a file's present status, or `MISSING`."""
    try:
        status = path.stat()
    except OSError:
        return MISSING
    return FileStatus(status.st_ino, status.st_size, status.st_mtime_ns)


def _status_unless_link(path: Path) -> FileStatus | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    if stat.S_ISLNK(status.st_mode):
        return None
    return FileStatus(status.st_ino, status.st_size, status.st_mtime_ns)


class Folder:
    """The photos under review. They are known by number, so that the page never sends a path.

    Attributes:
        photos: The path of each photo.
        names: Each photo's path from `top`, as printable text with `/`.
        statuses: Each photo's, as kintag last saw or left it.
    """

    def __init__(self, top: Path, encoding: str | None, complain: Callable[[str], None]) -> None:
        if not is_folder(top):
            raise InputError(f"{top} is not a folder")
        self.top = top
        self.real_top = top.resolve()
        self._encoding = encoding
        self._complain = complain
        self.photos: list[Path] = []
        self.names: list[str] = []
        self.statuses: list[FileStatus] = []
        self._list_photos()
        if not self.photos:
            raise InputError(f"there are no photos in {top}")

    def path(self, photo: int) -> Path:
        """Return a photo's path. It is checked anew, since a link may have taken its place."""
        path = self.photos[photo]
        if not leads_into(path, self.real_top):
            raise InputError(f"{path}: it {OUTSIDE}")
        return path

    def read(self, photo: int, *, embeds: bool = False) -> PhotoState:
        """Read a photo's words. `embeds` says whether guesses belong in the photo itself."""
        path = self.path(photo)
        try:
            found = PhotoKeywords.read(path, Decoder(self._encoding), self.real_top)
            state = PhotoState(PhotoWords.of(found, embeds=embeds), Snapshot.of(found))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        for link in found.links_out:
            self._complain(f"{link}: it {OUTSIDE}")
        if found.in_guessed_encoding():
            self._complain(f"{path}: {unknown_encoding('keywords')}")
        return state

    def _list_photos(self) -> None:
        """Find the photos. Resolving a path is slow, so only folders and links are resolved."""
        depth = len(self.top.parts)
        is_inside: dict[tuple[str, ...], bool] = {}
        for photo in find_photos(self.top, lambda path, why: self._complain(f"{path}: {why}")):
            parts = photo.parts[depth:]
            subfolder = parts[:-1]
            if subfolder not in is_inside:
                is_inside[subfolder] = leads_into(photo.parent, self.real_top)
            status = _status_unless_link(photo)
            if (status and is_inside[subfolder]) or leads_into(photo, self.real_top):
                self.photos.append(photo)
                self.statuses.append(status or status_of(photo))
                self.names.append(one_line("/".join(parts)))
            else:
                self._complain(f"{photo}: it {OUTSIDE}")
