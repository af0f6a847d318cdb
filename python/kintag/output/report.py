"""The offline report: one HTML file that needs no network, and holds no absolute path.

All that comes from the user reaches the page as JSON, which its script shows as text.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import TextIO

from kintag.collection.text import as_cell, one_line
from kintag.errors import InputError
from kintag.files import replacing
from kintag.files.paths import absolute, is_file, relative_names
from kintag.output.pages import assembled
from kintag.output.review import Card

MOST_PHOTOS = 20_000
"""On one page. Each takes about 12 kB, and a browser holds them all."""

_SIGNATURE = b'<meta name="generator" content="kintag">'


class Report:
    """A page being written, a photo at a time.

    Attributes:
        photo_folder: What `add` must be told to find the photos, or None if the page's own place
            leads to them.
    """

    def __init__(self, path: Path, photos: Sequence[Path]) -> None:
        if len(photos) > MOST_PHOTOS:
            raise InputError(
                f"a report holds at most {MOST_PHOTOS:,} photos; make one for each folder"
            )
        if path.exists() and path.stat().st_size:
            with path.open("rb") as file:
                if _SIGNATURE not in file.read(1024):
                    raise InputError(f"{path} exists and is not a report; choose another name")
        self._path = path
        self._most_private = min(filter(is_file, photos), key=_openness, default=None)
        self.photo_folder, names = _names(photos, path.parent.resolve())
        self._names = dict(zip(photos, map(one_line, names), strict=True))
        self._content = hashlib.sha256()
        self._file: TextIO

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Within this block, call `add` for each photo and then `finish`."""
        page = assembled(files("kintag.output") / "page", "report", allowed="img-src data:")
        opening, _, closing = page.partition("<!-- data -->\n")
        with (
            replacing(self._path, self._most_private) as draft,
            draft.open("w", encoding="utf-8", newline="") as file,
        ):
            self._file = file
            file.write(opening)
            yield
            file.write(closing)

    def add(self, photo: Path, card: Card | None) -> None:
        """Put a photo on the page, or without a card among those that could not be read."""
        name = self._names[photo]
        if card is None:
            self._embed("failed", name)
            return
        suggestions = [
            suggestion._asdict()
            | {
                "score": round(suggestion.score, 3),
                "votes": [[vote.id, float(f"{vote.weight:.3g}")] for vote in suggestion.votes],
            }
            for suggestion in card.suggestions
        ]
        fields = card._asdict() | {"name": name, "cell": as_cell(name), "suggestions": suggestions}
        self._embed("photo", fields)

    def finish(self, neighbours: Mapping[str, str]) -> None:
        """End the page's data, with the thumbnail of each training photo that may be shown."""
        settings = {
            "id": self._content.hexdigest()[:16],
            "beside_photos": self.photo_folder is None,
            "neighbours": sorted(neighbours.items()),
        }
        self._embed("settings", settings)

    def _embed(self, kind: str, value: object) -> None:
        text = json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
        self._content.update(text.encode())
        self._file.write(f'<script type="application/json" class="{kind}">{text}</script>\n')


def _openness(photo: Path) -> int:
    """How many of its group and everyone else may read it: 0, 1 or 2."""
    return (photo.stat().st_mode & 0o044).bit_count()


def _names(photos: Sequence[Path], folder: Path) -> tuple[Path | None, list[str]]:
    """Paths from the page's folder, unless they would spell out where on the disk it is."""
    common, _ = relative_names([*photos, folder / "page"], folder)
    if common.parent == common or common in Path("~").expanduser().parents:
        return relative_names(photos, Path())
    return None, [Path(os.path.relpath(absolute(photo), folder)).as_posix() for photo in photos]
