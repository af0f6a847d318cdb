"""Reading all of one photo's keywords from its files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from kintag.errors import InputError, cause_of
from kintag.files.suffixes import PHOTO_SUFFIXES
from kintag.files.text import Decoder, depends_on_encoding
from kintag.keywords import companions
from kintag.keywords.caption import NO_MARKS, OUTSIDE, Caption, CaptionMarks
from kintag.keywords.embedded import Embedded
from kintag.keywords.faces import NO_FACES, Faces, Person, may_name_persons, persons_in
from kintag.keywords.fields import (
    IPTC,
    SUBJECT,
    XMP_FIELDS,
    Field,
    Lists,
    in_xmp,
    merged,
    shadows_in,
    words_in,
)
from kintag.keywords.limits import check_size
from kintag.keywords.marks import WHOLE_FILE, Marks
from kintag.keywords.older_standards import OlderStandards
from kintag.keywords.ownership import Ownership
from kintag.keywords.place import Place
from kintag.keywords.renames import (
    Replacement,
    WordChanges,
    caption_with_renames,
    renames_in,
    with_renames,
)
from kintag.keywords.spelling import among, apart_from, distinct, keys, unjoined
from kintag.keywords.traces import Holdings

if TYPE_CHECKING:
    from kintag.keywords.xmp import Document


@dataclass(frozen=True)
class Reading:
    """One file's keywords, with what they were read from.

    Attributes:
        packets: Its XMP.
        documents: Those packets that may have keywords, parsed.
        is_renamed: Whether `place` has the new name of a guess, where the file has the old one.
    """

    place: Place
    packets: list[bytes]
    documents: list["Document"]
    older: OlderStandards
    is_renamed: bool = False

    @classmethod
    def of_photo(cls, photo: Path, decoder: Decoder) -> Self:
        """What is embedded."""
        modified, found = photo.stat().st_mtime_ns, Embedded.read(photo)
        documents, older = [], OlderStandards(found, decoder)
        if found.packets:
            from kintag.keywords.xmp import Document, may_hold_keywords  # lxml is slow to import.

            documents = [Document(packet) for packet in found.packets if may_hold_keywords(packet)]
        values = _values_in(documents)
        lists = {**_lists(values), **older.lists()}
        marks = Marks.read(values | {IPTC: older.as_western()}, in_photo=True)
        place = Place(
            photo,
            lists,
            marks,
            modified,
            True,
            iptc_is_newer=older.iptc_is_newer,
            shadows=shadows_in(values),
        )
        return cls(place, found.packets, documents, older)

    @classmethod
    def of_sidecar(cls, path: Path, *, is_shared: bool = False) -> Self:
        """An existing sidecar."""
        from kintag.keywords.xmp import Document

        try:
            with path.open("rb", buffering=0) as file:
                status = os.fstat(file.fileno())
                check_size(status.st_size)
                packet = file.read()
            document = Document(packet)
            values = document.values()
            marks = Marks.read(values, in_photo=False)
        except InputError as error:
            raise InputError(f"{path.name}: {error}") from error
        place = Place(
            path,
            _lists(values),
            marks,
            status.st_mtime_ns,
            is_shared=is_shared,
            shadows=shadows_in(values),
        )
        return cls(place, [packet], [document], OlderStandards(Embedded(), Decoder()))

    def persons(self) -> list[Person]:
        """The persons and pets that its XMP names."""
        if not any(map(may_name_persons, self.packets)):
            return []
        from kintag.keywords.xmp import Document

        documents = self.documents
        if len(documents) < len(self.packets):
            documents = list(map(Document, filter(may_name_persons, self.packets)))
        return [person for document in documents for person in persons_in(document)]

    def last_write(self) -> int:
        """When kintag last wrote to the file, in nanoseconds, or 0 if that no longer shows."""
        marks = self.place.marks
        if self.place.is_photo:
            return marks.dates[-1] if marks.dates else 0
        return self.place.modified if marks.digest == self.documents[0].digest() else 0


@dataclass(frozen=True)
class PhotoKeywords:
    """A photo's sidecars, then the photo itself unless it is gone, and its caption.

    Attributes:
        links_out: Its sidecars and caption that were passed over, as links out of the folder.
    """

    readings: list[Reading]
    caption: Caption
    links_out: Sequence[Path] = ()

    @classmethod
    def read(
        cls,
        photo: Path,
        decoder: Decoder | None = None,
        within: Path | None = None,
        *,
        may_have_sidecar: bool = True,
        may_have_caption: bool = True,
    ) -> Self:
        """Read them all, or raise an `InputError` that gives the cause without the photo.

        A guess that a photo manager has renamed is given under its new name.

        Args:
            within: A resolved folder. Links that lead out of it are passed over.
            may_have_sidecar: False if a listing has shown that it has none.
            may_have_caption: The same, of a caption and its marks.
        """
        decoder = decoder or Decoder()
        found = cls._as_stored(
            photo,
            decoder,
            within,
            may_have_sidecar=may_have_sidecar,
            may_have_caption=may_have_caption,
        )
        if found.caption.marks.added:
            found = replace(found, caption=following_renames(found.caption, decoder, within))
        if not found._has_lost_guesses():
            return found

        def read_another(other: Path) -> WordChanges:
            return cls._as_stored(other, Decoder(decoder.encoding), within)._changes()

        renames = renames_in(photo, found._changes(), read_another, PHOTO_SUFFIXES)
        if not renames:
            return found
        readings = [
            replace(each, place=with_renames(found.known, each.place, renames), is_renamed=True)
            for each in found.readings
        ]
        return replace(found, readings=readings)

    def _changes(self) -> WordChanges:
        written = [each.last_write() for each in self.readings if each.place.marks.added]
        return WordChanges.of(self.known, min(written, default=0))

    def _has_lost_guesses(self) -> bool:
        """Whether a guess, confirmed or not, may have been removed by another program."""
        marks = [reading.place.marks for reading in self.readings if reading.place.marks.present]
        if not marks:
            return False
        confirmed = [word for each in marks for word in each.confirmed]
        return bool(self.known.rejected or (confirmed and apart_from(confirmed, self.known.own)))

    @classmethod
    def _as_stored(
        cls,
        photo: Path,
        decoder: Decoder,
        within: Path | None,
        *,
        may_have_sidecar: bool = True,
        may_have_caption: bool = True,
    ) -> Self:
        try:
            inside = Reading.of_photo(photo, decoder)
            sidecars, links_out = [], []
            for path, is_shared in companions.sidecars(photo) if may_have_sidecar else ():
                if companions.leads_out(path, within):
                    links_out.append(path)
                else:
                    sidecars.append(Reading.of_sidecar(path, is_shared=is_shared))
            if not may_have_caption:
                return cls([*sidecars, inside], Caption.absent(photo), links_out)
            caption = Caption.of(photo, decoder, within)
            if caption.objection == OUTSIDE:
                links_out.append(caption.path)
            return cls([*sidecars, inside], caption, links_out)
        except OSError as error:
            other = error.filename and Path(error.filename) != photo
            file = f"{Path(error.filename).name}: " if other else ""
            raise InputError(f"{file}{cause_of(error)}") from error

    @classmethod
    def of_orphan(cls, sidecar: Path) -> Self:
        """Read a sidecar that is no photo's."""
        return cls([Reading.of_sidecar(sidecar)], Caption.absent(sidecar))

    @cached_property
    def known(self) -> Ownership:
        """Whose each word in the photo and its sidecars is."""
        return Ownership([reading.place for reading in self.readings])

    def plain_words(self) -> list[str] | None:
        """The words of a photo that has only XMP of its own, with no marks. Otherwise None.

        They are all the person's, so `own` would give the same after weighing each one.
        """
        place = self.readings[0].place
        if len(self.readings) > 1 or place.marks.present or in_xmp(place.lists) != place.lists:
            return None
        if self.caption.tags or self.caption.marks != NO_MARKS:
            return None
        return words_in(place.lists)

    def own(self) -> list[str]:
        """The person's words."""
        last = self.readings[-1]
        if self.known.current[last.place].get(IPTC) and last.older.keywords.objection:
            raise InputError(f"its IPTC {last.older.keywords.objection}")
        words = apart_from(self.known.own, self.copied_from_caption())
        if not self.caption.tags:
            return words
        return distinct([*words, *self._caption_tags.without(self.known.guesses)[SUBJECT]])

    def faces(self) -> Faces:
        """The words for its named faces. `own` has only those that are keywords too."""
        *sidecars, photo = self.readings
        persons = photo.persons()
        for sidecar in sidecars:
            if named := sidecar.persons():
                # A sidecar that is still as kintag made it has the photo's regions of that day.
                is_copy = WHOLE_FILE in sidecar.place.marks.created and sidecar.last_write()
                if not (is_copy and photo.packets):
                    persons += named
        if not persons:
            return NO_FACES
        return Faces.of(persons, self.own(), [*self.known.guesses, *self.rejected()])

    def in_guessed_encoding(self) -> list[str]:
        """The entries that may be misread, as they stand only in text of a guessed encoding."""
        photo, guessed = self.readings[-1], list[str]()
        if photo.older.keywords.is_guessed:
            guessed += photo.place.lists.get(IPTC, [])
        if self.caption.is_guessed:
            guessed += self.caption.tags
        if not guessed:
            return []
        xmp = merged(in_xmp(place.lists) for place in self.known.places)
        sure = [entry for entries in xmp.values() for entry in entries]
        return apart_from(filter(depends_on_encoding, guessed), sure)

    def misread_words(self) -> list[str]:
        """Those of the person's words that may be misread."""
        guessed = self.in_guessed_encoding()
        return among(self.own(), guessed) if guessed else []

    def copied_to_caption(self) -> list[str]:
        """The guesses of the photo or its sidecars that the caption has without their marks."""
        return list(filter(self._caption_tags.holds, self.known.guesses))

    def copied_from_caption(self) -> list[str]:
        """The reverse."""
        guesses = apart_from(
            [*self.caption.marks.added, *self.caption.marks.pending], self.known.kept
        )
        return among(guesses, self.known.own) if guesses else []

    @cached_property
    def _caption_tags(self) -> Holdings:
        return Holdings(
            {SUBJECT: self.caption.own()}, keys(SUBJECT.spell(self.known.own) + self.known.own)
        )

    def suggested(self) -> list[str]:
        """The words that kintag wrote, and that the person has neither deleted nor given."""
        words = distinct([*self.known.suggested(), *self.caption.suggested()])
        return apart_from(words, [*self.own(), *self.rejected()]) if words else []

    def confirmed(self) -> list[str]:
        """Those of the person's words that they judged one by one, and not the photo as a whole."""
        judged = [word for place in self.known.places for word in place.marks.confirmed]
        return among(self.own(), judged) if judged else []

    def rejected(self) -> list[str]:
        """The words that the person deleted, whether kintag's or their own."""
        deleted = [word for words in self.known.deleted.values() for word in words]
        return [*self.caption.rejected(), *self.known.rejected, *deleted]

    def replacement(self) -> Replacement | None:
        """The guesses that another program has renamed, if it still has any."""
        marks: list[Marks | CaptionMarks] = [place.marks for place in self.known.places]
        marks.append(self.caption.marks)
        renamed = [word for each in marks for word in each.renamed]
        if not (renamed and (new_names := among(self.suggested(), renamed))):
            return None
        return Replacement(distinct(word for each in marks for word in each.replaced), new_names)

    def settled(self) -> list[str]:
        """The words that are not to be written: the person has them, may have, or deleted them."""
        own, places = self.own(), self.known.places
        doubtful = [word for place in places for word in self.known.doubtful(place)]
        doubtful += among(self.caption.marks.renamed, self.caption.tags)
        kept = [*self.known.kept, *self.copied_to_caption()]
        kept += [word for lists in self.known.theirs.values() for word in words_in(lists)]
        kept += [level for place in places for level in self.known.unlisted(place)]
        parts = SUBJECT.spell(own) + unjoined([own], None)[0]
        replaced = [word for place in places for word in place.marks.replaced]
        replaced += self.caption.marks.replaced
        return [*own, *parts, *doubtful, *kept, *replaced, *self.rejected()]


def following_renames(caption: Caption, decoder: Decoder, within: Path | None) -> Caption:
    """A caption with the guesses that a program has renamed under their new names."""

    def read_another(other: Path) -> WordChanges:
        if companions.leads_out(other, within):
            raise InputError(f"{other.name} {OUTSIDE}")
        return WordChanges.of_caption(Caption.at(other, Decoder(decoder.encoding)))

    renames = renames_in(caption.path, WordChanges.of_caption(caption), read_another, {".txt"})
    return caption_with_renames(caption, renames) if renames else caption


def _values_in(documents: list["Document"]) -> dict[Field, list[str]]:
    """ExifTool writes the same lists into each of a PNG's packets, and those count once."""
    if len(documents) == 1:
        return documents[0].values()
    each = (document.values() for document in documents)
    return merged({repr(values): values for values in each}.values())


def _lists(values: Lists) -> Lists:
    return {field: values[field] for field in XMP_FIELDS if field in values}
