"""Carrying out the edits of a photo and its sidecars, so that no failure frees a guess."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

from kintag.errors import InputError, MissingExtraError
from kintag.files.drafts import check_writable, drafting, store
from kintag.files.text import Decoder, unknown_encoding
from kintag.keywords import companions, credentials, edits, jpeg_packet
from kintag.keywords.caption import OUTSIDE
from kintag.keywords.exiftool import ExifTool
from kintag.keywords.fields import Field, in_xmp, shadows_in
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


class XmpEditor:
    """Adds guesses to XMP and takes them back. It may start ExifTool, and so must be closed."""

    def __init__(self, decoder: Decoder, *, dry_run: bool, within: Path | None = None) -> None:
        self._decoder, self._dry_run, self._within = decoder, dry_run, within
        self._exiftool = ExifTool()

    def close(self) -> None:
        """End ExifTool, if it was started."""
        self._exiftool.close()

    def add(
        self, found: PhotoKeywords, words: list[str], *, embed: bool, outdated: Collection[str] = ()
    ) -> Iterator[Outcome]:
        """Write guesses. A sidecar takes the photo's along too, unless they are `outdated`."""
        for target in _targets(found, embed=embed):
            before = target.place
            after = edits.with_guesses(
                found.known, before, words, is_ours=_is_ours(found, target), outdated=outdated
            )
            target, after = _prepared(found, target, after)
            is_due = (after.lists, after.marks.added) != (before.lists, before.marks.added)
            if (
                is_due
                or (target.is_renamed and before.marks.added)
                or before.marks.digest not in ("", after.marks.digest)
            ):
                self._store(target, after, like=found.readings[-1].place.path)
                unchanged = dict(before.marks.added.items() & after.marks.added.items())
                yield Outcome(before.path, apart_from(words, unchanged))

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
        path = reading.place.path
        after = after and edits.with_shadows_following(reading.place, after)
        self._check_writable(path)
        if any(document.is_mended for document in reading.documents):
            remedy = "; use --write xmp" if reading.place.is_photo else ""
            raise InputError(f"the XMP in {path.name} is damaged, and was left alone{remedy}")
        if after and after.is_photo:
            suffix = path.suffix.lower()
            if not companions.can_hold_xmp(path):
                raise InputError(f"kintag does not write into {suffix} files; use --write xmp")
            # A signature that kintag's marks have voided already does not keep them in the photo.
            is_cleaning_up = is_undo and reading.place.marks.present
            if not is_cleaning_up and credentials.is_signed(reading):
                raise InputError("that would void its Content Credentials; use --write xmp")
            if not self._dry_run:
                self._embed(reading, after)
        elif not self._dry_run:
            if ([path.read_bytes()] if path.exists() else []) != reading.packets:
                raise InputError(f"another program changed {path.name} meanwhile; run again")
            if after:
                reading.documents[0].update(after.values())
            store(path, reading.documents[0].to_bytes() if after else None, like)

    def _check_writable(self, path: Path) -> None:
        if companions.leads_out(path, self._within):
            raise InputError(f"{path.name} {OUTSIDE}, and was left alone")
        check_writable(path)

    def _embed(self, before: Reading, after: Place) -> None:
        """Replace a photo by one with these lists and marks, once they have been read back."""
        photo, modified = before.place.path, before.place.modified
        if before.is_renamed:  # The edit starts from what the file really holds.
            before = Reading.of_photo(photo, self._decoder)
        with drafting(photo, modified_ns=after.modified) as draft:
            if jpeg := jpeg_packet.with_keywords(before, after):
                draft.write_bytes(jpeg)
            if not (jpeg and self._reads_as(draft, after)):
                cause = self._exiftool.edit(before, after, draft)
                if not self._reads_as(draft, after):
                    raise InputError(
                        f"ExifTool could not write its keywords ({cause}); use --write xmp"
                    )
            if photo.stat().st_mtime_ns != modified:
                raise InputError("another program changed it meanwhile; run again")

    def _reads_as(self, photo: Path, wanted: Place) -> bool:
        return _entries(Reading.of_photo(photo, self._decoder).place) == _entries(wanted)


def _entries(place: Place) -> set[tuple[Field, str]]:
    values = place.values()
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
