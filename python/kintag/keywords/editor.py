"""Carrying out the edits of a photo and its sidecars, so that no failure frees a guess."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

from kintag.errors import InputError, MissingExtraError
from kintag.files.drafts import Draft, check_writable, store
from kintag.files.text import Decoder, unknown_encoding
from kintag.keywords import companions, credentials, edits, jpeg_packet
from kintag.keywords.caption import OUTSIDE
from kintag.keywords.exiftool import ExifTool
from kintag.keywords.fields import Field, Lists, in_xmp, shadows_in
from kintag.keywords.marks import NO_PROPERTIES, WHOLE_FILE, Marks
from kintag.keywords.photo import PhotoKeywords, Reading
from kintag.keywords.place import Place
from kintag.keywords.seeding import FOR_EXTENSION, seed
from kintag.keywords.snapshot import Snapshot
from kintag.keywords.spelling import among, apart_from, distinct, keys
from kintag.keywords.verdicts import Verdicts, is_needless, with_verdicts
from kintag.keywords.xmp import Document
from kintag.words import tidy

MAYBE_TYPED = InputError("you may have typed that yourself")


Selection: TypeAlias = Callable[[list[str]], list[str]]
"""Picks, from some guesses, those that are to be taken back."""


class Outcome(NamedTuple):
    """The words that a file gained or lost, or else why they stay as they were."""

    file: Path
    words: list[str]
    obstacle: Exception | None = None


class StagedEdit(NamedTuple):
    """A file's new content, which waits in a draft until it is committed.

    Attributes:
        before: What the file held when it was read.
        draft: None in a dry run.
        words: Those that the file gains.
    """

    before: Reading
    draft: Draft | None
    words: Sequence[str] = ()

    def commit(self) -> Outcome:
        """Replace the file, unless another program has changed it since it was read."""
        if self.draft:
            try:
                self.draft.commit(last_check=partial(_check_unchanged, self.before))
            finally:
                self.draft.discard()
        return Outcome(self.before.place.path, list(self.words))


class XmpEditor:
    """Adds guesses to XMP and takes them back. It may start ExifTool, and so must be closed."""

    def __init__(self, decoder: Decoder, *, dry_run: bool, within: Path | None = None) -> None:
        self._decoder, self._dry_run, self._within = decoder, dry_run, within
        self._exiftool = ExifTool()

    def close(self) -> None:
        """End ExifTool, if it was started."""
        self._exiftool.close()

    def stage_guesses(
        self, found: PhotoKeywords, words: list[str], *, embed: bool, outdated: Collection[str] = ()
    ) -> Iterator[StagedEdit]:
        """Draft each file with guesses. A sidecar copies the photo's too, unless `outdated`."""
        for target in _targets(found, embed=embed):
            before = target.place
            after = edits.with_guesses(
                found.known, before, words, is_ours=_is_ours(found, target), outdated=outdated
            )
            target, after = _prepared(found, target, after)
            words_differ = (after.lists, after.marks.added) != (before.lists, before.marks.added)
            marks_lack_a_rename = target.is_renamed and before.marks.added
            metadata_differs = before.marks.digest not in ("", after.marks.digest)
            if words_differ or marks_lack_a_rename or metadata_differs:
                draft = self._draft(target, after, like=found.readings[-1].place.path)
                unchanged = dict(before.marks.added.items() & after.marks.added.items())
                yield StagedEdit(target, draft, apart_from(words, unchanged))

    def decide(
        self, found: PhotoKeywords, verdicts: Verdicts, ordinary: Collection[str], *, embed: bool
    ) -> Iterator[Outcome]:
        """Write the owner's verdicts. `ordinary` words are not marked as confirmed one by one."""
        for target in _targets(found, embed=embed):
            is_untouched = not target.documents or _is_untouched(found, target)
            is_catalogued = _names_a_toolkit(target) and not is_untouched
            state = {"is_ours": _is_ours(found, target), "is_catalogued": is_catalogued}
            after = with_verdicts(found.known, target.place, verdicts, **state)
            confirmed = apart_from(after.marks.confirmed, ordinary)
            after = replace(after, marks=replace(after.marks, confirmed=confirmed))
            target, after = _prepared(found, target, after)
            is_spared = is_untouched and is_needless(after)
            self._store(target, None if is_spared else after, like=found.readings[-1].place.path)
            yield Outcome(after.path, list(verdicts))

    def restore(self, found: PhotoKeywords, earlier: Snapshot) -> None:
        """Put back the sidecars' bytes, and the photo's lists, marks and date."""
        now, photo = Snapshot.of(found), found.readings[-1]
        sidecars = [
            path
            for path in now.sidecars | earlier.sidecars
            if now.sidecars.get(path) != earlier.sidecars.get(path)
        ]
        for path in sidecars:
            self._check_writable(path)
        if replace(now, sidecars=earlier.sidecars) != earlier:
            self._store(photo, earlier.applied_to(photo.place), is_undo=True)
        if not self._dry_run:
            for path in sidecars:
                store(path, earlier.sidecars.get(path), like=photo.place.path)

    def undo(
        self, found: PhotoKeywords, select: Selection, *, embed: bool = True
    ) -> Iterator[Outcome]:
        """Remove the guesses from every file that allows it, and keep marks for the rest.

        Args:
            embed: Whether the photo itself may be changed.
        """
        known, readings = found.known, {reading.place: reading for reading in found.readings}
        marked = distinct(word for place in readings for word in place.marks.added)
        if not (guesses := select(marked)):
            return
        sparing = apart_from(marked, guesses)
        untouched = {place for place in readings if _is_untouched(found, readings[place])}
        # darktable, digiKam and Adobe's programs sign what they save, and remember what they read.
        catalogued = {p for p in readings.keys() - untouched if _names_a_toolkit(readings[p])}
        is_catalogued = any(known.theirs[place] != place.lists for place in catalogued)
        captioned = among(guesses, found.copied_to_caption())
        cleared = edits.cleared(known, guesses, guesses if is_catalogued else captioned)
        if not embed:
            cleared |= {place: place for place in readings if place.is_photo}
        tidied = edits.tidied(known, cleared, untouched, catalogued)

        # A file keeps the mark of any guess whose copy is still in another, so marks go last.
        uncleared = [place for place in readings if cleared[place] is not place]
        for place in sorted(uncleared, key=lambda place: len(place.marks.added)):
            needed = {
                word: place.marks.added[word]
                for other in uncleared
                for word in apart_from(place.marks.added, [*other.marks.added, *sparing])
                if known.holdings[other].holds(word)
            }
            marks = replace(cleared[place].marks, added=cleared[place].marks.added | needed)
            words = list(filter(known.holdings[place].holds, guesses))
            words = apart_from(words, [*known.rejected, *known.doubtful(place)])
            try:
                self._store(
                    readings[place],
                    replace(cleared[place], marks=marks) if needed else tidied[place],
                    is_undo=True,
                )
            except (InputError, MissingExtraError, OSError) as error:
                yield Outcome(place.path, words, error)
            else:
                uncleared.remove(place)
                yield Outcome(place.path, words)
        left = {place.path: among(guesses, known.doubtful(place)) for place in readings}
        for file, typed in (left | {found.caption.path: captioned}).items():
            if typed:
                yield Outcome(file, typed, MAYBE_TYPED)

    def _store(
        self,
        reading: Reading,
        after: Place | None,
        like: Path | None = None,
        *,
        is_undo: bool = False,
    ) -> None:
        """Give a file these lists and marks at once. None deletes a sidecar."""
        if after:
            StagedEdit(reading, self._draft(reading, after, like, is_undo=is_undo)).commit()
            return
        self._check_editable(reading)
        if not self._dry_run:
            _check_unchanged(reading)
            reading.place.path.unlink(missing_ok=True)

    def _draft(
        self, reading: Reading, after: Place, like: Path | None, *, is_undo: bool = False
    ) -> Draft | None:
        """The file with these lists and marks. A dry run only checks that it could be made."""
        path = reading.place.path
        after = edits.with_shadows_following(reading.place, after)
        self._check_editable(reading)
        if after.is_photo:
            content = _content_to_embed_in(reading, is_undo=is_undo)
        if self._dry_run:
            return None

        draft = Draft(path, like=like, modified_ns=after.modified if after.is_photo else None)
        try:
            if after.is_photo:
                self._embed(reading, after, content, draft.path)
            else:
                reading.documents[0].update(after.values())
                draft.path.write_bytes(reading.documents[0].to_bytes())
        except BaseException:
            draft.discard()
            raise
        return draft

    def _check_editable(self, reading: Reading) -> None:
        path = reading.place.path
        self._check_writable(path)
        if any(document.is_mended for document in reading.documents):
            remedy = "; use --write xmp" if reading.place.is_photo else ""
            raise InputError(f"the XMP in {path.name} is damaged, and was left alone{remedy}")

    def _check_writable(self, path: Path) -> None:
        if companions.leads_out(path, self._within):
            raise InputError(f"{path.name} {OUTSIDE}, and was left alone")
        check_writable(path)

    def _embed(self, before: Reading, after: Place, content: bytes, draft: Path) -> None:
        """Write a photo with these lists and marks to `draft`, and read them back from there."""
        if before.is_renamed:  # The edit starts from what the file really holds.
            before = Reading.of_photo(before.place.path, self._decoder)
        if jpeg := jpeg_packet.with_keywords(content, before, after):
            draft.write_bytes(jpeg)
            if self._reads_as(draft, after):
                return
        cause = self._exiftool.edit(before, after, draft)
        if not self._reads_as(draft, after):
            raise InputError(f"ExifTool could not write its keywords ({cause}); use --write xmp")

    def _reads_as(self, photo: Path, wanted: Place) -> bool:
        found, expected = Reading.of_photo(photo, self._decoder).place.values(), wanted.values()
        return found == expected or _entries(found) == _entries(expected)


def _content_to_embed_in(photo: Reading, *, is_undo: bool) -> bytes:
    """A photo's bytes, unless its format or its signature forbids embedding."""
    path = photo.place.path
    if not companions.can_hold_xmp(path):
        raise InputError(f"kintag does not write into {path.suffix.lower()} files; use --write xmp")
    content = path.read_bytes()
    # A signature that kintag's marks have voided already does not keep them in the photo.
    is_cleaning_up = is_undo and photo.place.marks.present
    if not is_cleaning_up and credentials.is_signed(photo, content):
        raise InputError("that would void its Content Credentials; use --write xmp")
    return content


def _check_unchanged(reading: Reading) -> None:
    path = reading.place.path
    if reading.place.is_photo:
        if path.stat().st_mtime_ns != reading.place.modified:
            raise InputError("another program changed it meanwhile; run again")
        return
    packets = [path.read_bytes()] if path.exists() else []
    if packets != reading.packets:
        raise InputError(f"another program changed {path.name} meanwhile; run again")


def _entries(values: Lists) -> set[tuple[Field, str]]:
    """Whatever their order and white space, which ExifTool may change."""
    return {(field, " ".join(entry.split())) for field in values for entry in values[field]}


def _targets(found: PhotoKeywords, *, embed: bool) -> list[Reading]:
    """The photo's own sidecars, with the photo itself or else with a new one if it has none."""
    *sidecars, photo = found.readings
    own = [reading for reading in sidecars if not reading.place.is_shared]
    if embed or own:
        return [photo, *own] if embed else own
    place = Place(companions.new_sidecar(photo.place.path), {}, Marks(), 0)
    return [Reading(place, [], [], photo.older)]


def _prepared(found: PhotoKeywords, sidecar: Reading, after: Place) -> tuple[Reading, Place]:
    """A sidecar that is new, or that only kintag has touched, shows the photo as it is now."""
    _check_no_guessed_text(found, after)
    if after.is_photo:
        return sidecar, after
    marks = after.marks
    is_new = not any(packet.strip(b" \t\r\n\0") for packet in sidecar.packets)
    if is_new or _is_ours(found, sidecar):
        document, photo = _seed(found), found.readings[-1].place.path
        if tidy(after.path.stem) == tidy(photo.stem):
            document.state(FOR_EXTENSION, [photo.suffix[1:].upper()])
        created = distinct([WHOLE_FILE, *marks.created])
        marks = replace(marks, created=created, digest=document.digest())
        sidecar = replace(sidecar, documents=[document])
        after = replace(after, shadows=shadows_in(document.values()))
    elif not marks.digest:
        marks = replace(marks, digest=sidecar.documents[0].digest())
    return sidecar, replace(after, marks=marks)


def _seed(found: PhotoKeywords) -> Document:
    *sidecars, photo = found.readings
    shared = [sidecar.packets[0] for sidecar in sidecars if sidecar.place.is_shared]
    try:
        return seed(shared, photo.packets, photo.older)
    except InputError as error:
        raise InputError(f"a sidecar would hide its metadata, so none was made: {error}") from error


def _is_ours(found: PhotoKeywords, reading: Reading) -> bool:
    return WHOLE_FILE in reading.place.marks.created and _is_untouched(found, reading)


def _is_untouched(found: PhotoKeywords, reading: Reading) -> bool:
    """Whether a file has nothing, apart from keywords, that kintag did not find or put there."""
    marks = reading.place.marks
    if reading.place.is_photo:
        return not _names_a_toolkit(reading)
    if not marks.digest:
        return marks.present
    if marks.digest != reading.documents[0].digest():
        return False
    if WHOLE_FILE in marks.created and found.readings[-1].place.is_photo:
        with suppress(InputError):  # A photo that has been stripped has no other copy.
            return marks.digest == NO_PROPERTIES or _seed(found).digest() != NO_PROPERTIES
    return True


def _names_a_toolkit(reading: Reading) -> bool:
    return any(document.signature for document in reading.documents)


def _check_no_guessed_text(found: PhotoKeywords, after: Place) -> None:
    if guessed := apart_from(found.in_guessed_encoding(), after.marks.added):
        written = keys(entry for each in in_xmp(after.values()).values() for entry in each)
        if written & keys(guessed):
            raise unknown_encoding("keywords")
