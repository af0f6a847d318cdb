"""Writing suggested keywords beside or into photos, and taking them back."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Self

from kintag.collection.metadata import companions, orphans
from kintag.collection.metadata.caption import SHARED, Caption, CaptionMarks, marks_path
from kintag.collection.metadata.companions import Companion
from kintag.collection.metadata.keywords import PhotoKeywords
from kintag.collection.metadata.lists import (
    ADDED,
    CREATED,
    NOT_XML,
    SUBJECT,
    Lists,
    apart_from,
    distinct,
    entries,
    levels,
    merged,
    standing,
)
from kintag.collection.photos import is_photo
from kintag.errors import InputError, check_choice
from kintag.files import PathLike
from kintag.output import caption_edits
from kintag.output.change import Change, check_writable, store
from kintag.output.exiftool import ExifTool, find_exiftool
from kintag.output.xmp_edits import WHOLE_FILE, with_words, without_words
from kintag.words import tidy

TARGETS = ("xmp", "txt", "embed")


class _Editor:
    """What writing and undoing share. A context manager, as it may start ExifTool."""

    def __init__(self, *, dry_run: bool = False) -> None:
        self._dry_run = dry_run
        self._exiftool: ExifTool | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._exiftool:
            self._exiftool.close()
            self._exiftool = None

    def _store_sidecar(self, path: Path, before: Lists, after: Lists) -> None:
        from kintag.collection.metadata.xmp import Document

        check_writable(path)
        document = Document(path.read_bytes() if path.exists() else b"")
        if document.lists() != before:
            raise InputError(f"another program changed {path.name} meanwhile, so it was left alone")
        document.update(after)
        if not self._dry_run:
            unused = WHOLE_FILE in before[CREATED] and document.is_empty()
            store(path, None if unused else document.to_bytes())

    def _store_embedded(self, photo: Path, before: Lists, after: Lists) -> None:
        check_writable(photo)
        if not self._dry_run:
            self._exiftool = self._exiftool or ExifTool()
            self._exiftool.write(photo, before, after)


class KeywordWriter(_Editor):
    """Adds words to photos' own keywords, marked as kintag's. Use it in a `with` block.

    Args:
        target: `xmp` for sidecars, `txt` for captions, or `embed` for the photos themselves.
        dry_run: Change no file, but return the same changes.
    """

    def __init__(self, target: str, *, dry_run: bool = False) -> None:
        super().__init__(dry_run=dry_run)
        self._target = check_choice("place to write", target, TARGETS)
        if target == "embed":
            find_exiftool()

    def write(self, photo: PathLike, words: Iterable[str]) -> Change:
        """Add the words that the person has neither given nor deleted. A failure is returned."""
        change = Change(Path(photo), "add")
        with change.noting_failure():
            found = PhotoKeywords.read(change.photo)
            own = found.own()
            new = []
            settled = [*own, *entries(SUBJECT, own), *found.rejected()]
            for word in apart_from(distinct(map(tidy, words)), settled):
                if self._holds(word):
                    new.append(word)
                else:
                    change.complain(f"--write {self._target} cannot hold the keyword {word!r}")
            places = {"xmp": self._to_sidecars, "txt": self._to_caption, "embed": self._to_photo}
            places[self._target](found, new, change)
        return change

    def _holds(self, word: str) -> bool:
        if NOT_XML.search(word):
            return False
        if self._target == "txt":
            return caption_edits.holds(word)
        return "|" not in word or len(levels(word)) > 1

    def _to_sidecars(self, found: PhotoKeywords, words: list[str], change: Change) -> None:
        own = {sidecar: lists for sidecar, lists in found.sidecars.items() if not sidecar.shared}
        places = own or {Companion(companions.new_sidecar(change.photo)): merged([])}
        for sidecar, lists in places.items():
            if new := apart_from(words, lists[ADDED]):
                after = with_words(found, lists, new)
                if not own:
                    after[CREATED] = [WHOLE_FILE, *after[CREATED]]
                self._store_sidecar(sidecar.path, lists, after)
                change.edits[sidecar.path] = new

    def _to_photo(self, found: PhotoKeywords, words: list[str], change: Change) -> None:
        if new := apart_from(words, found.embedded[ADDED]):
            suffix = change.photo.suffix.lower()
            if suffix == ".bmp" or (companions.is_raw(change.photo) and suffix != ".dng"):
                raise InputError(f"kintag does not write into {suffix} files; use --write xmp")
            after = with_words(found, found.embedded, new)
            self._store_embedded(change.photo, found.embedded, after)
            change.edits[change.photo] = new

    def _to_caption(self, found: PhotoKeywords, words: list[str], change: Change) -> None:
        caption = found.caption
        if new := apart_from(words, caption.tags):
            if not caption.path.exists() and companions.has_namesake(change.photo):
                caption = replace(caption, objection=SHARED)
            caption_edits.add(caption, new, dry_run=self._dry_run)
            change.edits[caption.path] = new


class Undoer(_Editor):
    """Takes kintag's words back from wherever it wrote them. Use it in a `with` block.

    Args:
        dry_run: Change no file, but return the same changes.
    """

    def undo(self, photo: PathLike) -> Change:
        """Remove one photo's marked words, and nothing else. A failure is returned.

        If the photo is gone, give its former path, or a sidecar or caption's marks that it left.
        """
        change = Change(Path(photo), "remove")
        with change.noting_failure():
            if not is_photo(change.photo) and change.photo.exists():
                if not orphans.is_orphan(change.photo):
                    raise InputError("is not a photo; name the photo itself, or its folder")
                self._from_orphan(change.photo, change)
            elif not os.path.lexists(change.photo) and (left := orphans.left_by(change.photo)):
                for orphan in left:
                    self._from_orphan(orphan, change)
            else:
                found = PhotoKeywords.read(change.photo)
                self._from_sidecars(found, change)
                self._from_photo(found, change)
                self._from_caption(found.caption.path, change)
        return change

    def _from_orphan(self, orphan: Path, change: Change) -> None:
        if orphan.suffix.lower() == ".xmp":
            self._from_sidecars(PhotoKeywords.of_orphan(orphan), change)
        else:
            self._from_caption(orphans.caption_of(orphan), change)

    def _from_sidecars(self, found: PhotoKeywords, change: Change) -> None:
        for sidecar, lists in found.sidecars.items():
            if lists[ADDED]:
                after = without_words(found, lists)
                self._store_sidecar(sidecar.path, lists, after)
                found.sidecars[sidecar] = after
                _record(change, sidecar.path, standing(lists))

    def _from_photo(self, found: PhotoKeywords, change: Change) -> None:
        if found.embedded[ADDED]:
            after = without_words(found, found.embedded)
            self._store_embedded(change.photo, found.embedded, after)
            _record(change, change.photo, standing(found.embedded))

    def _from_caption(self, path: Path, change: Change) -> None:
        # The marks decide, as the caption may have become shared or unreadable since.
        marks = CaptionMarks.read(marks_path(path))
        if marks != CaptionMarks(rejected=marks.rejected):
            caption = Caption.at(path)
            caption_edits.undo(caption, dry_run=self._dry_run)
            _record(change, path, caption.suggested())


def _record(change: Change, file: Path, words: list[str]) -> None:
    if words:
        change.edits[file] = words
