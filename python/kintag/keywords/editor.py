"""Writing edits to a photo and its sidecars.

Files are changed in such an order that a crash cannot leave a guess unmarked, where it would look
like the user's keyword.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

from kintag.errors import InputError, MissingExtraError
from kintag.files.drafts import DraftFile, check_writable, store
from kintag.files.text import Decoder, unknown_encoding
from kintag.keywords import companions, credentials, edits, jpeg_packet, undoing
from kintag.keywords.caption import OUTSIDE
from kintag.keywords.embedded import EmbeddedMetadata
from kintag.keywords.exiftool import ExifTool
from kintag.keywords.fields import Field, Lists, derived_lists_in, in_xmp
from kintag.keywords.keyword_file import KeywordFile
from kintag.keywords.marks import NO_PROPERTIES, WHOLE_FILE, Marks
from kintag.keywords.new_sidecar import FOR_EXTENSION, new_sidecar_document
from kintag.keywords.ownership import Ownership
from kintag.keywords.photo import ParsedFile, PhotoKeywords
from kintag.keywords.snapshot import Snapshot
from kintag.keywords.spelling import among, apart_from, distinct, keys
from kintag.keywords.verdicts import Verdicts, is_redundant, with_verdicts
from kintag.keywords.xmp import Document
from kintag.words import tidy

MAYBE_TYPED = InputError("you may have typed that yourself")


Selection: TypeAlias = Callable[[list[str]], list[str]]
"""Picks, from some guesses, those that are to be taken back."""


class FileResult(NamedTuple):
    """The words that a file gained or lost or, with an error, those that could not be changed."""

    path: Path
    words: list[str]
    error: Exception | None = None


class PlannedEdit(NamedTuple):
    """The lists and marks that one file is to have.

    Attributes:
        before: What the file held when it was read.
        like: The photo, whose permissions limit those of a new sidecar.
        words: The guesses that the file gains.
        is_undo: Whether it takes back an earlier edit, which even a signed photo allows.
    """

    before: ParsedFile
    after: KeywordFile
    like: Path | None = None
    words: Sequence[str] = ()
    is_undo: bool = False


class StagedEdit(NamedTuple):
    """A file's new content, which waits in a draft until it is committed.

    Attributes:
        draft: None in a dry run.
    """

    plan: PlannedEdit
    draft: DraftFile | None

    def commit(self) -> FileResult:
        """Replace the file, unless another program has changed it since it was read."""
        if self.draft:
            try:
                self.draft.commit(last_check=partial(_check_unchanged, self.plan.before))
            finally:
                self.draft.discard()
        return FileResult(self.plan.before.file.path, list(self.plan.words))


def plan_guesses(
    found: PhotoKeywords, words: list[str], *, embed: bool, outdated: Collection[str] = ()
) -> Iterator[PlannedEdit]:
    """The edits that add these guesses. A sidecar copies the photo's too, unless `outdated`."""
    photo = found.parsed_files[-1].file.path
    for target in _targets(found, embed=embed):
        before = target.file
        after = edits.with_guesses(
            found.ownership, before, words, is_ours=_is_ours(found, target), outdated=outdated
        )
        target, after = _with_photo_metadata(found, target, after)
        words_differ = (after.lists, after.marks.added) != (before.lists, before.marks.added)
        marks_lack_a_rename = target.is_renamed and before.marks.added
        metadata_differs = before.marks.digest not in ("", after.marks.digest)
        if words_differ or marks_lack_a_rename or metadata_differs:
            unchanged = dict(before.marks.added.items() & after.marks.added.items())
            yield PlannedEdit(target, after, like=photo, words=apart_from(words, unchanged))


class XmpEditor:
    """Adds guesses to XMP and takes them back. It may start ExifTool, and so must be closed."""

    def __init__(self, decoder: Decoder, *, dry_run: bool, within: Path | None = None) -> None:
        self._decoder = decoder
        self._dry_run = dry_run
        self._within = within
        self._exiftool = ExifTool()

    def close(self) -> None:
        """End ExifTool, if it was started."""
        self._exiftool.close()

    def stage(self, plan: PlannedEdit) -> StagedEdit:
        """Make a file's new content. A dry run only checks that the file may be changed."""
        before = plan.before
        after = edits.with_derived_lists_updated(before.file, plan.after)
        self._check_editable(before)
        if self._dry_run:
            if after.is_photo:
                _content_to_embed_in(before, is_undo=plan.is_undo)  # Only for its checks.
            return StagedEdit(plan, None)

        if after.is_photo:
            content = self._embed(before, after, is_undo=plan.is_undo)
            draft = DraftFile(before.file.path, content, modified_ns=after.modified)
        else:
            document = before.documents[0]
            document.update(after.values())
            draft = DraftFile(before.file.path, document.to_bytes(), like=plan.like)
        return StagedEdit(plan, draft)

    def write_verdicts(
        self, found: PhotoKeywords, verdicts: Verdicts, ordinary: Collection[str], *, embed: bool
    ) -> Iterator[FileResult]:
        """Write the user's verdicts. `ordinary` words are not marked as confirmed one by one."""
        for target in _targets(found, embed=embed):
            is_untouched = not target.documents or _is_untouched(found, target)
            is_catalogued = _names_a_toolkit(target) and not is_untouched
            is_ours = _is_ours(found, target)
            after = with_verdicts(
                found.ownership, target.file, verdicts, is_ours=is_ours, is_catalogued=is_catalogued
            )
            confirmed = apart_from(after.marks.confirmed, ordinary)
            after = replace(after, marks=replace(after.marks, confirmed=confirmed))
            target, after = _with_photo_metadata(found, target, after)
            if is_untouched and is_redundant(after):
                self._delete(target)
            else:
                self._store(PlannedEdit(target, after, like=found.parsed_files[-1].file.path))
            yield FileResult(after.path, list(verdicts))

    def restore(self, found: PhotoKeywords, earlier: Snapshot) -> None:
        """Put back the sidecars' bytes, and the photo's lists, marks and date."""
        now = Snapshot.of(found)
        photo = found.parsed_files[-1]
        sidecars = [
            path
            for path in now.sidecars | earlier.sidecars
            if now.sidecars.get(path) != earlier.sidecars.get(path)
        ]
        for path in sidecars:
            self._check_writable(path)
        if replace(now, sidecars=earlier.sidecars) != earlier:
            self._store(PlannedEdit(photo, earlier.applied_to(photo.file), is_undo=True))
        if not self._dry_run:
            for path in sidecars:
                store(path, earlier.sidecars.get(path), like=photo.file.path)

    def undo(
        self, found: PhotoKeywords, select: Selection, *, embed: bool = True
    ) -> Iterator[FileResult]:
        """Remove the guesses from every file that allows it, and keep marks for the rest.

        Args:
            embed: Whether the photo itself may be changed.
        """
        ownership = found.ownership
        parsed_files = {parsed.file: parsed for parsed in found.parsed_files}
        marked = distinct(word for file in parsed_files for word in file.marks.added)
        guesses = select(marked)
        if not guesses:
            return
        spared = apart_from(marked, guesses)
        untouched = {file for file in parsed_files if _is_untouched(found, parsed_files[file])}
        # darktable, digiKam and Adobe's programs name their XMP toolkit in what they save, and
        # keep what they have read in a catalogue.
        changed = parsed_files.keys() - untouched
        catalogued = {file for file in changed if _names_a_toolkit(parsed_files[file])}
        captioned = among(guesses, found.copied_to_caption())
        copied_elsewhere = captioned
        if any(ownership.user_lists[file] != file.lists for file in catalogued):
            copied_elsewhere = guesses

        cleared = undoing.remove_guesses(ownership, guesses, copied_elsewhere)
        if not embed:
            cleared |= {file: file for file in parsed_files if file.is_photo}
        cleaned = undoing.clean_up(ownership, cleared, untouched, catalogued)

        # A file keeps the mark of any guess whose copy is still in another, so marks go last.
        waiting = [file for file in parsed_files if cleared[file] is not file]
        for file in sorted(waiting, key=lambda file: len(file.marks.added)):
            after = cleaned[file]
            if needed := _marks_needed_by_others(ownership, file, waiting, spared):
                marks = cleared[file].marks
                after = replace(cleared[file], marks=replace(marks, added=marks.added | needed))
            words = list(filter(ownership.indexes[file].has_word, guesses))
            words = apart_from(words, [*ownership.rejected, *ownership.doubtful(file)])
            try:
                if after:
                    self._store(PlannedEdit(parsed_files[file], after, is_undo=True))
                else:
                    self._delete(parsed_files[file])
            except (InputError, MissingExtraError, OSError) as error:
                yield FileResult(file.path, words, error)
            else:
                waiting.remove(file)
                yield FileResult(file.path, words)

        for file in parsed_files:
            if typed := among(guesses, ownership.doubtful(file)):
                yield FileResult(file.path, typed, MAYBE_TYPED)
        if captioned:
            yield FileResult(found.caption.path, captioned, MAYBE_TYPED)

    def _store(self, plan: PlannedEdit) -> None:
        self.stage(plan).commit()

    def _delete(self, sidecar: ParsedFile) -> None:
        self._check_editable(sidecar)
        if not self._dry_run:
            _check_unchanged(sidecar)
            sidecar.file.path.unlink(missing_ok=True)

    def _check_editable(self, parsed: ParsedFile) -> None:
        path = parsed.file.path
        self._check_writable(path)
        if any(document.is_repaired for document in parsed.documents):
            message = f"the XMP in {path.name} is damaged, and was left alone"
            if parsed.file.is_photo:
                message += "; use --write xmp"
            raise InputError(message)

    def _check_writable(self, path: Path) -> None:
        if companions.leads_out(path, self._within):
            raise InputError(f"{path.name} {OUTSIDE}, and was left alone")
        check_writable(path)

    def _embed(self, before: ParsedFile, after: KeywordFile, *, is_undo: bool) -> bytes:
        """The photo with these lists and marks, once they have been read back from it."""
        original = _content_to_embed_in(before, is_undo=is_undo)
        if before.is_renamed:  # The edit starts from what the file really holds.
            before = ParsedFile.of_photo(before.file.path, self._decoder)
        jpeg = jpeg_packet.with_keywords(original, before, after)
        if jpeg and self._reads_as(jpeg, after):
            return jpeg
        del original  # So that a large scan is never in memory twice.
        content, cause = self._exiftool.edit(before, after)
        if not self._reads_as(content, after):
            raise InputError(f"ExifTool could not write its keywords ({cause}); use --write xmp")
        return content

    def _reads_as(self, photo: bytes, wanted: KeywordFile) -> bool:
        metadata = EmbeddedMetadata.of_bytes(photo)
        parsed = ParsedFile.of_metadata(metadata, wanted.path, wanted.modified, self._decoder)
        found = parsed.file.values()
        expected = wanted.values()
        return found == expected or _entries(found) == _entries(expected)


def _marks_needed_by_others(
    ownership: Ownership, file: KeywordFile, others: list[KeywordFile], spared: list[str]
) -> dict[str, int]:
    """A file's marks for the guesses that another file holds without a mark of its own."""
    needed = {}
    for other in others:
        for word in apart_from(file.marks.added, [*other.marks.added, *spared]):
            if ownership.indexes[other].has_word(word):
                needed[word] = file.marks.added[word]
    return needed


def _content_to_embed_in(photo: ParsedFile, *, is_undo: bool) -> bytes:
    """A photo's bytes, unless its format or its signature forbids embedding."""
    path = photo.file.path
    if not companions.can_hold_xmp(path):
        raise InputError(f"kintag does not write into {path.suffix.lower()} files; use --write xmp")
    content = path.read_bytes()
    # A signature that kintag's marks have voided already does not keep them in the photo.
    is_cleaning_up = is_undo and photo.file.marks.present
    if not is_cleaning_up and credentials.is_signed(photo, content):
        raise InputError("that would void its Content Credentials; use --write xmp")
    return content


def _check_unchanged(parsed: ParsedFile) -> None:
    path = parsed.file.path
    if parsed.file.is_photo:
        if path.stat().st_mtime_ns != parsed.file.modified:
            raise InputError("another program changed it meanwhile; run again")
        return
    packets = []
    if path.exists():
        packets.append(path.read_bytes())
    if packets != parsed.packets:
        raise InputError(f"another program changed {path.name} meanwhile; run again")


def _entries(values: Lists) -> set[tuple[Field, str]]:
    """The entries without their order and white space, which ExifTool may change."""
    return {(field, " ".join(entry.split())) for field in values for entry in values[field]}


def _targets(found: PhotoKeywords, *, embed: bool) -> list[ParsedFile]:
    """The files to write: the photo's own sidecars, and when embedding the photo itself.

    If that makes none, it is a new sidecar.
    """
    *sidecars, photo = found.parsed_files
    own = [parsed for parsed in sidecars if not parsed.file.is_shared]
    if embed:
        return [photo, *own]
    if own:
        return own
    file = KeywordFile(companions.new_sidecar(photo.file.path), {}, Marks(), 0)
    return [ParsedFile(file, [], [], photo.legacy)]


def _with_photo_metadata(
    found: PhotoKeywords, sidecar: ParsedFile, after: KeywordFile
) -> tuple[ParsedFile, KeywordFile]:
    """Fill a sidecar that is new, or that only kintag has changed, with the photo's metadata.

    Any other sidecar gets a digest in its marks, by which a later change can be detected.
    """
    _check_no_guessed_text(found, after)
    if after.is_photo:
        return sidecar, after
    marks = after.marks
    is_new = not any(packet.strip(b" \t\r\n\0") for packet in sidecar.packets)
    if is_new or _is_ours(found, sidecar):
        document = _new_sidecar_document(found)
        photo = found.parsed_files[-1].file.path
        if tidy(after.path.stem) == tidy(photo.stem):
            document.set_property(FOR_EXTENSION, [photo.suffix[1:].upper()])
        created = distinct([WHOLE_FILE, *marks.created])
        marks = replace(marks, created=created, digest=document.digest())
        sidecar = replace(sidecar, documents=[document])
        after = replace(after, derived_lists=derived_lists_in(document.values()))
    elif not marks.digest:
        marks = replace(marks, digest=sidecar.documents[0].digest())
    return sidecar, replace(after, marks=marks)


def _new_sidecar_document(found: PhotoKeywords) -> Document:
    *sidecars, photo = found.parsed_files
    shared = [sidecar.packets[0] for sidecar in sidecars if sidecar.file.is_shared]
    try:
        return new_sidecar_document(shared, photo.packets, photo.legacy)
    except InputError as error:
        raise InputError(f"a sidecar would hide its metadata, so none was made: {error}") from error


def _is_ours(found: PhotoKeywords, parsed: ParsedFile) -> bool:
    """Whether kintag made a sidecar, and no other program has changed it."""
    return WHOLE_FILE in parsed.file.marks.created and _is_untouched(found, parsed)


def _is_untouched(found: PhotoKeywords, parsed: ParsedFile) -> bool:
    """Whether a file has nothing, apart from keywords, that kintag did not find or put there."""
    marks = parsed.file.marks
    if parsed.file.is_photo:
        return not _names_a_toolkit(parsed)
    if not marks.digest:
        return marks.present
    if marks.digest != parsed.documents[0].digest():
        return False
    if WHOLE_FILE in marks.created and found.parsed_files[-1].file.is_photo:
        with suppress(InputError):  # A photo that has been stripped has no other copy.
            return (
                marks.digest == NO_PROPERTIES
                or _new_sidecar_document(found).digest() != NO_PROPERTIES
            )
    return True


def _names_a_toolkit(parsed: ParsedFile) -> bool:
    return any(document.toolkit for document in parsed.documents)


def _check_no_guessed_text(found: PhotoKeywords, after: KeywordFile) -> None:
    if guessed := apart_from(found.in_guessed_encoding(), after.marks.added):
        written = keys(entry for each in in_xmp(after.values()).values() for entry in each)
        if written & keys(guessed):
            raise unknown_encoding("keywords")
