"""Writing suggested keywords beside or into photos, and taking them back."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

from kintag.collection.photos import is_photo
from kintag.data.vocabulary import Vocabulary, as_words, resolve_synonyms
from kintag.errors import InputError, check_choice
from kintag.files import PathLike
from kintag.files.libraries import check_outside_libraries
from kintag.files.locks import FolderLocks
from kintag.files.paths import is_link
from kintag.files.text import GUESSED_ENCODING, Decoder
from kintag.keywords import caption_edits, companions, orphans, spelling
from kintag.keywords.caption import SHARED, Caption, CaptionMarks, marks_path
from kintag.keywords.editor import (
    MAYBE_TYPED,
    FileResult,
    PlannedEdit,
    Selection,
    StagedEdit,
    XmpEditor,
    plan_guesses,
)
from kintag.keywords.exiftool import find_exiftool
from kintag.keywords.fields import is_machine_tag
from kintag.keywords.photo import PhotoKeywords, following_renames
from kintag.keywords.snapshot import Snapshot
from kintag.keywords.spelling import (
    NOT_XML,
    among,
    apart_from,
    distinct,
    keys,
    keys_above,
    levels,
    without_parents,
)
from kintag.keywords.verdicts import Verdicts, may_have_verdicts, verdicts_to_embed
from kintag.output.batches import Batch, independent_batches
from kintag.output.change import Change
from kintag.words import MaybeMisread, matching, surely_spelled, tidy

TARGETS = ("xmp", "txt", "embed")


@dataclass
class _PhotoWrite:
    """What the steps of `_write_batch` have produced for one photo so far.

    Attributes:
        found: Its keywords, once they have been read, if its XMP is to be written.
    """

    change: Change
    words: list[str]
    found: PhotoKeywords | None = None
    planned: list[PlannedEdit] = field(default_factory=list)
    staged: list[StagedEdit] = field(default_factory=list)


class _BaseWriter:
    """What writing and undoing share. A context manager, as it may start ExifTool."""

    def __init__(
        self, *, dry_run: bool = False, encoding: str | None = None, within: PathLike | None = None
    ) -> None:
        self._dry_run = dry_run
        self._decoder = Decoder(encoding)
        self._within: Path | None = None
        if within is not None:
            self._within = Path(within).resolve()
        self._xmp = XmpEditor(self._decoder, dry_run=dry_run, within=self._within)
        self._locks = FolderLocks()
        self._outside_libraries: set[str] = set()  # Real folders that have been checked.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._xmp.close()

    def holding(self, photo: PathLike) -> AbstractContextManager[None]:
        """Keep other runs and threads from changing a photo's files during the block."""
        if self._dry_run:
            return nullcontext()
        return self._locks.holding(Path(photo))

    @contextmanager
    def _changing(self, photo: PathLike, verb: str) -> Iterator[Change]:
        """Lock a photo's folder, and yield a `Change` that records any failure in the block."""
        change = Change(Path(photo), verb)
        with change.noting_failure(), self.holding(photo):
            yield change

    def _read(self, photo: Path) -> PhotoKeywords:
        if is_link(photo):
            check_outside_libraries(photo)
        elif (folder := self._locks.real_folder(photo)) not in self._outside_libraries:
            check_outside_libraries(photo)
            self._outside_libraries.add(folder)
        return PhotoKeywords.read(photo, self._decoder, self._within)

    def _take_back(
        self, found: PhotoKeywords, change: Change, select: Selection, *, embed: bool = True
    ) -> None:
        change.record(self._xmp.undo(found, select, embed=embed))
        copied = found.copied_from_caption()
        self._take_back_from_caption(found.caption.path, change, select, copied)
        if unwanted_copies := select(copied):
            for file, index in found.ownership.indexes.items():
                if typed := list(filter(index.has_word, unwanted_copies)):
                    change.record([FileResult(file.path, typed, MAYBE_TYPED)])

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
            change.record([FileResult(path, words)])
            if typed := apart_from(guesses, words):
                change.record([FileResult(path, typed, MAYBE_TYPED)])


class KeywordWriter(_BaseWriter):
    """Adds words to photos' own keywords, marked as kintag's. Use it in a `with` block.

    Args:
        target: `xmp` for sidecars, `txt` for captions, or `embed` for the photos themselves.
        dry_run: Change no file, but return the same changes.
        encoding: Of IPTC and EXIF texts that are not UTF-8 and name no encoding.
        within: A folder. A sidecar or caption that is a link out of it is ignored.
        synonyms: As for `Annotator`. A word that was rejected for a photo is then not written
            there under any of its synonyms.

    Examples:
        >>> from kintag.output.writing import KeywordWriter
        >>> with KeywordWriter("xmp") as writer:
        ...     rejection = writer.decide("new.jpg", {"sea": False})
        ...     change = writer.write("new.jpg", ["sky", "sea"])
        >>> change.words, change.rejected
        (['sky'], ['sea'])
    """

    def __init__(
        self,
        target: str,
        *,
        dry_run: bool = False,
        encoding: str | None = None,
        within: PathLike | None = None,
        synonyms: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(dry_run=dry_run, encoding=encoding, within=within)
        self._preferred = Vocabulary(synonyms=resolve_synonyms(synonyms)).preferred
        self._target = check_choice("place to write", target, TARGETS)
        self.embeds = target == "embed"
        if self.embeds:
            find_exiftool()

    def for_sidecars(self) -> Self:
        """A writer with the target `xmp`. It shares this one's locks, and is closed with it."""
        writer = copy(self)
        writer._target = "xmp"
        writer.embeds = False
        return writer

    def write(self, photo: PathLike, words: Iterable[str]) -> Change:
        """Add the words that the user has neither given nor deleted. A failure is returned."""
        [change] = self._write_batch([(Path(photo), as_words(words, "words"))])
        return change

    def write_all(self, guesses: Iterable[tuple[PathLike, Iterable[str]]]) -> Iterator[Change]:
        """Write the words of many photos, and lazily yield each photo's change.

        It is faster than calling `write` for each, since it works on a batch at a time, and
        prepares the next files while the disk stores the last.
        """
        for batch in independent_batches(guesses):
            yield from self._write_batch(batch)

    def refresh(
        self, photo: PathLike, words: Iterable[str], *, among: Collection[str]
    ) -> list[Change]:
        """Take back the earlier guesses that are not among `words`, and then write those.

        Args:
            among: All the words that could have been given. Any other guess stays.
        """
        words = as_words(words, "words")
        outdated = apart_from(surely_spelled(among), words)
        with self._changing(photo, "remove") as removal:
            found = self._read(removal.photo)
            outdated += self._ruled_out(found, words)
            select = partial(spelling.among, wanted=outdated)
            self._take_back(found, removal, select, embed=self.embeds)
        return [removal, *self._write_batch([(Path(photo), words)], outdated)]

    def embed_verdicts(self, photo: PathLike) -> Change:
        """Copy into a photo the verdicts that only its sidecars have. A failure is returned.

        Under the target `embed`, `write` does this too. Under any other it does nothing.
        """
        if not (self.embeds and may_have_verdicts(Path(photo))):
            return Change(Path(photo), "decide")
        with self._changing(photo, "decide") as change:
            self._embed_verdicts(self._read(change.photo), change)
        return change

    def _embed_verdicts(self, found: PhotoKeywords, change: Change) -> None:
        if verdicts := verdicts_to_embed(found):
            list(self._xmp.write_verdicts(found, verdicts, ordinary=(), embed=True))
            change.embedded_verdicts = verdicts

    def _write_batch(self, batch: Batch, outdated: Collection[str] = ()) -> list[Change]:
        """Read the photos, plan their edits, draft the files, and then replace them in order.

        Each step is done for all photos before the next. That takes a quarter less time than
        photo by photo, since the step's code stays in the processor's caches.
        """
        writes = [_PhotoWrite(Change(photo, "add"), words) for photo, words in batch]
        changes = [write.change for write in writes]
        with ExitStack() as cleanup:
            try:
                cleanup.enter_context(self.holding(changes[0].photo))  # They share a folder.
            except OSError as error:
                for change in changes:
                    change.note_failure(error)
                return changes

            for write in writes:
                with write.change.noting_failure():
                    self._begin(write)

            for write in writes:
                with write.change.noting_failure():
                    write.planned.extend(self._plan(write, outdated))

            for write in writes:
                with write.change.noting_failure():
                    for edit in map(self._xmp.stage, write.planned):
                        write.staged.append(edit)
                        if edit.draft and len(writes) > 1:  # Else there is nothing to overlap.
                            cleanup.callback(edit.draft.discard)
                            edit.draft.start_writing()

            for write in writes:
                with write.change.noting_failure():
                    write.change.record(edit.commit() for edit in write.staged)
        return changes

    def _begin(self, write: _PhotoWrite) -> None:
        """Read a photo's keywords. A caption, or verdicts to embed, are stored at once."""
        change = write.change
        found = self._read(change.photo)
        if self._target == "txt":
            words = self._writable_words(found, write.words, change)
            self._to_caption(found.caption, words, change)
            return
        if self.embeds:
            self._embed_verdicts(found, change)
            if change.embedded_verdicts:
                found = self._read(change.photo)
        write.found = found

    def _plan(self, write: _PhotoWrite, outdated: Collection[str]) -> Iterator[PlannedEdit]:
        """The edits that put a photo's new words into XMP."""
        found = write.found
        if found is None:
            return
        if new := self._writable_words(found, write.words, write.change):
            yield from plan_guesses(found, new, embed=self.embeds, outdated=outdated)
        elif _has_sidecar_with_guesses(found):
            # The photo may have changed since its sidecar was made.
            yield from plan_guesses(found, [], embed=False, outdated=outdated)

    def _writable_words(
        self, found: PhotoKeywords, words: Iterable[str], change: Change
    ) -> list[str]:
        """The words that may be written to a photo. Unwritable ones become problems.

        This is what keeps a rejected word from being guessed again.
        """
        wanted = distinct(map(tidy, words))
        change.rejected = self._ruled_out(found, wanted)
        wanted = apart_from(wanted, change.rejected)
        wanted = without_parents(wanted, [*found.own(), *found.suggested()])
        wanted = apart_from(wanted, found.words_not_to_write())
        wanted = found.faces().not_named(wanted)
        new = []
        for word in wanted:
            if skip_reason := self._why_unwritable(word):
                change.complain(skip_reason)
            else:
                new.append(word)
        return new

    def _ruled_out(self, found: PhotoKeywords, words: list[str]) -> list[str]:
        """Those of `words` that the photo's rejections keep out."""
        rejected = keys(map(self._preferred, found.rejected()))
        if not rejected:
            return []
        own = found.own()
        rejected -= keys(map(self._preferred, own))  # The user only chose another name for it.
        return self._covered(apart_from(words, own), rejected)

    def _covered(self, words: list[str], rejected: set[str]) -> list[str]:
        """Those of `words` that are one of these preferred keys, its synonym, or under either."""
        covered = []
        for word in words:
            if rejected & keys(map(self._preferred, [word, *keys_above(word)])):
                covered.append(word)
        return covered

    def _with_covered_guesses(self, found: PhotoKeywords, verdicts: Verdicts) -> Verdicts:
        """The verdicts, and a no for each guess that would still show a rejected word."""
        noes = [word for word in verdicts if verdicts[word] is False]
        if not noes:
            return verdicts
        guesses = apart_from(found.suggested(), verdicts)
        covered = self._covered(guesses, keys(map(self._preferred, noes)))
        return {**verdicts, **dict.fromkeys(covered, False)}

    def withdraw(self, photo: PathLike, *, but: Iterable[str]) -> Change:
        """Take back kintag's earlier words but for some. Only `embed` changes the photo itself."""
        with self._changing(photo, "remove") as change:
            select = partial(apart_from, unwanted=list(but))
            self._take_back(self._read(change.photo), change, select, embed=self.embeds)
        return change

    def decide(
        self, photo: PathLike, verdicts: Verdicts, *, ordinary: Collection[str] = ()
    ) -> Change:
        """Store that the user confirmed or rejected some words for a photo. A failure is returned.

        It is the user who decides: this only writes their answers to the photo's XMP.

        Args:
            photo: Its path.
            verdicts: True makes a word theirs, so that it is learned and `undo` leaves it. False
                removes it, with the guesses that are its synonyms or lie under it, and they are
                not guessed again. None takes either back, for this word alone.
            ordinary: The confirmed words that are to count as keywords from a photo manager,
                which say that the photo was keyworded as a whole.
        """
        with self._changing(photo, "decide") as change:
            verdicts = {tidy(word): verdicts[word] for word in distinct(verdicts)}
            for word in verdicts:
                if skip_reason := self._why_unwritable(word):
                    raise InputError(skip_reason)
            if self._target == "txt":
                raise InputError("verdicts are kept in XMP; use xmp or embed")
            found = self._read(change.photo)
            _check_no_face_is_denied(found, verdicts)
            verdicts = self._with_covered_guesses(found, verdicts)
            change.record(self._xmp.write_verdicts(found, verdicts, ordinary, embed=self.embeds))
        return change

    def restore(self, photo: PathLike, earlier: Snapshot) -> Change:
        """Put a photo's files back as they were, which discards every change since."""
        with self._changing(photo, "decide") as change:
            self._xmp.restore(self._read(change.photo), earlier)
        return change

    def _why_unwritable(self, word: str) -> str | None:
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
            if not caption.path.exists() and companions.shares_stem(change.photo):
                caption = replace(caption, skip_reason=SHARED)
            caption_edits.add(caption, new, like=change.photo, dry_run=self._dry_run)
            change.edits[caption.path] = new
        elif caption.marks.renamed and not self._dry_run:
            caption_edits.store_marks(caption)  # Later writes may hide the signs of the rename.


class Undoer(_BaseWriter):
    """Takes kintag's words back from wherever they are. Use it in a `with` block.

    Args:
        dry_run: Change no file, but return the same changes.
        encoding: Of IPTC and EXIF texts that are not UTF-8 and name no encoding.

    Examples:
        >>> from kintag.output.writing import KeywordWriter, Undoer
        >>> with KeywordWriter("xmp") as writer, Undoer() as undoer:
        ...     written = writer.write("new.jpg", ["sky", "sea"])
        ...     undoer.undo("new.jpg", ["sea"]).words
        ['sea']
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


def _has_sidecar_with_guesses(found: PhotoKeywords) -> bool:
    *sidecars, _ = found.ownership.files
    return any(sidecar.marks.added and not sidecar.is_shared for sidecar in sidecars)
