"""The pictures that the page shows, and noticing when another photo takes the name of one."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from kintag.errors import ImageError, InputError
from kintag.output.pages import thumbnail
from kintag.pixels import Decoding, Photo
from kintag.review.folder import MISSING, Folder, status_of

_JPEG_QUALITY = 85


class _Shown(NamedTuple):
    side: int
    digest: bytes


class Pictures:
    """Renders a folder's photos, and counts how often each has been replaced.

    A photo counts as replaced when its file has changed, unless kintag changed it or it still
    has the pixels that were shown. So saving its metadata in a photo manager replaces nothing.

    Args:
        on_replaced: Called with the number of a photo that is found replaced.
    """

    def __init__(self, folder: Folder, on_replaced: Callable[[int], None]) -> None:
        self._folder = folder
        self._on_replaced = on_replaced
        self._shown: dict[int, _Shown] = {}
        self._revisions: dict[int, int] = {}
        self._lock = threading.RLock()

    def revisions(self) -> dict[int, int]:
        """Return how often each photo has been replaced, without those that never were."""
        return self._revisions.copy()

    def check(self, photo: int) -> int:
        """Look whether a photo has been replaced, and return its revision."""
        if status_of(self._folder.path(photo)) != self._folder.statuses[photo]:
            with self._lock:  # The change may be kintag's own, and still under way.
                self._look_again(photo)
        return self._revisions.get(photo, 0)

    def jpeg(self, photo: int, side: int) -> bytes:
        """Render the photo as it is now, at most `side` pixels long."""
        jpeg = self._render(photo, side)
        self._shown.setdefault(photo, _Shown(side, hashlib.sha256(jpeg).digest()))
        return jpeg

    @contextmanager
    def editing(self, photo: int, revision: int) -> Iterator[Path]:
        """Yield the path of a photo for kintag to write to, if it is still this revision."""
        with self._lock:
            path = self._folder.path(photo)
            if self.check(photo) != revision:
                raise InputError(
                    f"{path}: it has been replaced since the page showed it; look at it again"
                )
            try:
                yield path
            finally:
                self._folder.statuses[photo] = status_of(path)

    def _look_again(self, photo: int) -> None:
        status = status_of(self._folder.path(photo))
        if status in (self._folder.statuses[photo], MISSING):  # A lost photo may come back.
            return
        is_replaced = not self._looks_as_shown(photo)
        if is_replaced:
            self._shown.pop(photo, None)
            self._revisions[photo] = self._revisions.get(photo, 0) + 1
        self._folder.statuses[photo] = status
        if is_replaced:
            self._on_replaced(photo)

    def _looks_as_shown(self, photo: int) -> bool:
        shown = self._shown.get(photo)
        if shown is None:
            return False
        try:
            return hashlib.sha256(self._render(photo, shown.side)).digest() == shown.digest
        except ImageError:
            return False

    def _render(self, photo: int, side: int) -> bytes:
        pixels = Photo(self._folder.path(photo), Decoding(working_size=side))
        return thumbnail(pixels, side, _JPEG_QUALITY)
