"""Writing suggested keywords beside or into photos, and taking them back."""

import os
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from kintag.collection.photos import is_photo
from kintag.data.vocabulary import as_words
from kintag.errors import InputError, check_choice
from kintag.files import PathLike, taking_turns
from kintag.files.drafts import clear_drafts
from kintag.files.libraries import check_outside_libraries
from kintag.files.text import GUESSED_ENCODING, Decoder
from kintag.keywords import caption_edits, companions, orphans, spelling
from kintag.keywords.caption import SHARED, Caption, CaptionMarks, marks_path
from kintag.keywords.editor import MAYBE_TYPED, Outcome, Selection, XmpEditor
from kintag.keywords.exiftool import find_exiftool
from kintag.keywords.fields import is_machine_tag
from kintag.keywords.photo import PhotoKeywords, following_renames
from kintag.keywords.snapshot import Snapshot
from kintag.keywords.spelling import (
    NOT_XML,
    among,
    apart_from,
    distinct,
    levels,
    not_under,
    without_parents,
)
from kintag.keywords.verdicts import Verdicts, may_have_verdicts, verdicts_to_embed
from kintag.output.change import Change
from kintag.words import MaybeMisread, matching, surely_spelled, tidy

TARGETS = ("xmp", "txt", "embed")


class _Editor:
    """What writing and undoing share. A context manager, as it may start ExifTool."""

    def __init__(
        self, *, dry_run: bool = False, encoding: str | None = None, within: PathLike | None = None
    ) -> None:
        self._dry_run = dry_run
        self._decoder = Decoder(encoding)
        self._within = None if within is None else Path(within).resolve()
        self._xmp = XmpEditor(self._decoder, dry_run=dry_run, within=self._within)
        self._held: set[tuple[int, str]] = set()  # Each thread's id, with a folder it has locked.
        self._cleared: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._xmp.close()

    @contextmanager
    def holding(self, photo: PathLike) -> Iterator[None]:
        """Keep other runs and threads from changing a photo's files during the block."""
        folders = {os.path.realpath(Path(photo).parent)}
        if os.path.islink(photo):  # noqa: PTH114 - Path raises for a name that is too long
            folders.add(str(Path(os.path.realpath(photo)).parent))
        with ExitStack() as turns:
            for folder in sorted(filter(_is_listable, folders)):
                claim = threading.get_ident(), folder
                if self._dry_run or claim in self._held:
                    continue
                turns.enter_context(taking_turns(folder))
                self._held.add(claim)
                turns.callback(self._held.remove, claim)
                if folder not in self._cleared:
                    self._cleared.add(folder)
                    clear_drafts(Path(folder))
            yield

    @contextmanager
    def _changing(self, photo: PathLike, verb: str) -> Iterator[Change]:
        """From reading a photo's keywords until they are stored, other runs wait."""
        change = Change(Path(photo), verb)
        with change.noting_failure(), self.holding(photo):
            yield change

    def _read(self, photo: Path) -> PhotoKeywords:
        check_outside_libraries(photo)
        return PhotoKeywords.read(photo, self._decoder, self._within)

    def _take_back(
        self, found: PhotoKeywords, change: Change, select: Selection, *, embed: bool = True
    ) -> None:
        change.record(self._xmp.undo(found, select, embed=embed))
        copied = found.copied_from_caption()
        self._take_back_from_caption(found.caption.path, change, select, copied)
        if unwanted_copies := select(copied):
            for place, index in found.known.holdings.items():
                if typed := list(filter(index.holds, unwanted_copies)):
                    change.record([Outcome(place.path, typed, MAYBE_TYPED)])

    def _take_back_from_caption(
        self, path: Path, change: Change, select: Selection, copied: Sequence[str] = ()
    ) -> None:
        # The marks decide, as the caption may have become shared or unreadable since.
        marks = CaptionMarks.read(marks_path(path))
        marked = [*marks.added, *marks.pending]
        if not (marked or marks.created):
            return
        caption = following_renames(Caption.at(path, self._decoder), self._decoder, self._within)
        guesses = select(caption.suggested())
        if guesses or select(marked) == marked:
            words = apart_from(guesses, caption.marks.renamed)
            caption_edits.undo(caption, words, list(copied), dry_run=self._dry_run)
            change.record([Outcome(path, words)])
            if typed := apart_from(guesses, words):
                change.record([Outcome(path, typed, MAYBE_TYPED)])


class KeywordWriter(_Editor):
    """Adds words to photos' own keywords, marked as kintag's. Use it in a `with` block.

    Args:
        target: `xmp` for sidecars, `txt` for captions, or `embed` for the photos themselves.
        dry_run: Change no file, but return the same changes.
        encoding: Of IPTC and EXIF texts that are not UTF-8 and name no encoding.
        within: A folder. A sidecar or caption that is a link out of it is passed over.
    """

    def __init__(
        self,
        target: str,
        *,
        dry_run: bool = False,
        encoding: str | None = None,
        within: PathLike | None = None,
    ) -> None:
        super().__init__(dry_run=dry_run, encoding=encoding, within=within)
        self._target = check_choice("place to write", target, TARGETS)
        self._embeds = target == "embed"
        if self._embeds:
            find_exiftool()

    def write(self, photo: PathLike, words: Iterable[str]) -> Change:
        """Add the words that the person has neither given nor deleted. A failure is returned."""
        return self._write(photo, words)

    def refresh(
        self, photo: PathLike, words: Iterable[str], *, among: Collection[str]
    ) -> list[Change]:
        """Take back the earlier guesses that are not among `words`, and then write those.

        Args:
            among: All the words that could have been given. Any other guess stays.
        """
        words = list(words)
        outdated = apart_from(surely_spelled(among), words)
        with self._changing(photo, "remove") as removal:
            select = partial(spelling.among, wanted=outdated)
            self._take_back(self._read(removal.photo), removal, select, embed=self._embeds)
        return [removal, self._write(photo, words, outdated)]

    def embed_verdicts(self, photo: PathLike) -> Change:
        """Copy into a photo the verdicts that only its sidecars have. A failure is returned.

        Under the target `embed`, `write` does this too. Under any other it does nothing.
        """
        if not (self._embeds and may_have_verdicts(Path(photo))):
            return Change(Path(photo), "decide")
        with self._changing(photo, "decide") as change:
            self._embed_verdicts(self._read(change.photo), change)
        return change

    def _embed_verdicts(self, found: PhotoKeywords, change: Change) -> None:
        if verdicts := verdicts_to_embed(found):
            list(self._xmp.decide(found, verdicts, ordinary=(), embed=True))
            change.embedded_verdicts = verdicts

    def _write(
        self, photo: PathLike, words: Iterable[str], outdated: Collection[str] = ()
    ) -> Change:
        with self._changing(photo, "add") as change:
            found = self._read(change.photo)
            if self._embeds:
                self._embed_verdicts(found, change)
                if change.embedded_verdicts:
                    found = self._read(change.photo)
            new = []
            wanted = not_under(distinct(map(tidy, words)), found.rejected())
            wanted = without_parents(wanted, [*found.own(), *found.suggested()])
            for word in found.faces().not_named(apart_from(wanted, found.settled())):
                if objection := self._objection(word):
                    change.complain(objection)
                else:
                    new.append(word)
            if self._target == "txt":
                self._to_caption(found.caption, new, change)
            elif new:
                change.record(self._xmp.add(found, new, embed=self._embeds, outdated=outdated))
            elif any(p.marks.added and not (p.is_photo or p.is_shared) for p in found.known.places):
                # The photo may have changed since its sidecar was made.
                change.record(self._xmp.add(found, [], embed=False, outdated=outdated))
        return change

    def withdraw(self, photo: PathLike, *, but: Iterable[str]) -> Change:
        """Take back kintag's earlier words but for some. Only `embed` changes the photo itself."""
        with self._changing(photo, "remove") as change:
            select = partial(apart_from, unwanted=list(but))
            self._take_back(self._read(change.photo), change, select, embed=self._embeds)
        return change

    def decide(
        self, photo: PathLike, verdicts: Verdicts, *, ordinary: Collection[str] = ()
    ) -> Change:
        """Record the person's own judgement of some words. A failure is returned.

        Args:
            photo: Its path.
            verdicts: True makes a word theirs, so that it is learned and `undo` leaves it. False
                removes it, and it is not guessed again. None takes either back.
            ordinary: Those of the true words that are to count as keywords from a photo manager,
                which say that the photo was keyworded as a whole.
        """
        with self._changing(photo, "decide") as change:
            verdicts = {tidy(word): verdicts[word] for word in distinct(verdicts)}
            for word in verdicts:
                if objection := self._objection(word):
                    raise InputError(objection)
            if self._target == "txt":
                raise InputError("verdicts are kept in XMP; use xmp or embed")
            found = self._read(change.photo)
            _check_no_face_is_denied(found, verdicts)
            change.record(self._xmp.decide(found, verdicts, ordinary, embed=self._embeds))
        return change

    def restore(self, photo: PathLike, earlier: Snapshot) -> Change:
        """Put a photo's files back as they were, which discards every change since."""
        with self._changing(photo, "decide") as change:
            self._xmp.restore(self._read(change.photo), earlier)
        return change

    def _objection(self, word: str) -> str | None:
        """Why a word cannot be written, if it cannot."""
        if isinstance(word, MaybeMisread):
            return f'"{word}" is not written: {GUESSED_ENCODING}'
        if not self._holds(word):
            return f'--write {self._target} cannot hold the keyword "{word}"'
        return None

    def _holds(self, word: str) -> bool:
        if NOT_XML.search(word) or is_machine_tag(word):
            return False
        if self._target == "txt":
            return caption_edits.holds(word)
        return "|" not in word or len(levels(word)) > 1

    def _to_caption(self, caption: Caption, words: list[str], change: Change) -> None:
        if new := apart_from(words, caption.tags):
            if not caption.path.exists() and companions.has_namesake(change.photo):
                caption = replace(caption, objection=SHARED)
            caption_edits.add(caption, new, like=change.photo, dry_run=self._dry_run)
            change.edits[caption.path] = new
        elif caption.marks.renamed and not self._dry_run:
            caption_edits.store_marks(caption)  # Later writes may hide the signs of the rename.


class Undoer(_Editor):
    """Takes kintag's words back from wherever they are. Use it in a `with` block.

    Args:
        dry_run: Change no file, but return the same changes.
        encoding: As for `KeywordWriter`.
    """

    def undo(self, photo: PathLike, words: Iterable[str] | None = None) -> Change:
        """Remove one photo's guesses, their copies, and nothing else. A failure is returned.

        Args:
            photo: Its path. If it is gone, its former path, or a sidecar or caption's marks that
                it left.
            words: Remove only these guesses. They may be patterns, such as "People|*".
        """
        select: Selection = list
        if words is not None:
            select = partial(matching, as_words(words, "words"))
        with self._changing(photo, "remove") as change:
            if not is_photo(change.photo) and change.photo.exists():
                if not orphans.is_orphan(change.photo):
                    raise InputError("is not a photo; name the photo itself, or its folder")
                left = [change.photo]
            elif os.path.lexists(change.photo) or not (left := orphans.left_by(change.photo)):
                self._take_back(self._read(change.photo), change, select)
                left = orphans.mistaken_for(change.photo)
            for orphan in left:
                check_outside_libraries(orphan)
                if orphan.suffix.lower() == ".xmp":
                    change.record(self._xmp.undo(PhotoKeywords.of_orphan(orphan), select))
                else:
                    self._take_back_from_caption(orphans.caption_of(orphan), change, select)
        return change


def _check_no_face_is_denied(found: PhotoKeywords, verdicts: Verdicts) -> None:
    for word in among(verdicts, found.faces().words):
        takes_a_yes_back = verdicts[word] is None and among([word], found.confirmed())
        if not (verdicts[word] or takes_a_yes_back):
            raise InputError(
                f'"{word}" is the name of a face there, which kintag never changes; '
                "remove it in your photo manager"
            )


def _is_listable(folder: str) -> bool:
    return os.access(folder, os.R_OK)
