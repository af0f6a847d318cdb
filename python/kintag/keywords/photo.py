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
from kintag.keywords.embedded import EmbeddedMetadata
from kintag.keywords.faces import NO_FACES, Faces, Person, may_name_persons, persons_in
from kintag.keywords.fields import (
    IPTC,
    SUBJECT,
    XMP_FIELDS,
    Field,
    Lists,
    derived_lists_in,
    in_xmp,
    merged,
    words_in,
)
from kintag.keywords.keyword_file import KeywordFile
from kintag.keywords.legacy import LegacyMetadata
from kintag.keywords.limits import check_size
from kintag.keywords.marks import WHOLE_FILE, Marks
from kintag.keywords.ownership import Ownership
from kintag.keywords.renames import (
    Replacement,
    WordChanges,
    caption_with_renames,
    renames_in,
    with_renames,
)
from kintag.keywords.spelling import among, apart_from, distinct, keys, unjoined
from kintag.keywords.variants import EntryIndex

if TYPE_CHECKING:
    from kintag.keywords.xmp import Document


@dataclass(frozen=True)
class ParsedFile:
    """One file's keywords, with what they were read from.

    Attributes:
        packets: Its XMP.
        documents: Those packets that may have keywords, parsed.
        is_renamed: Whether `file` has the new name of a guess, where the file has the old one.
    """

    file: KeywordFile
    packets: list[bytes]
    documents: list["Document"]
    legacy: LegacyMetadata
    is_renamed: bool = False

    @classmethod
    def of_photo(cls, photo: Path, decoder: Decoder) -> Self:
        """Read the metadata that is embedded in a photo."""
        modified = photo.stat().st_mtime_ns  # First, so that a change while reading is noticed.
        return cls.of_metadata(EmbeddedMetadata.read(photo), photo, modified, decoder)

    @classmethod
    def of_metadata(
        cls, found: EmbeddedMetadata, photo: Path, modified: int, decoder: Decoder
    ) -> Self:
        """Parse the metadata of a photo with this path and modification time."""
        legacy = LegacyMetadata(found, decoder)
        documents = []
        if found.packets:
            from kintag.keywords.xmp import Document, may_hold_keywords  # lxml is slow to import.

            documents = [Document(packet) for packet in found.packets if may_hold_keywords(packet)]
        values = _values_in(documents)
        lists = {**_lists(values), **legacy.lists()}
        marks = Marks.read(values | {IPTC: legacy.as_western()}, in_photo=True)
        file = KeywordFile(
            photo,
            lists,
            marks,
            modified,
            is_photo=True,
            iptc_is_newer=legacy.iptc_is_newer,
            derived_lists=derived_lists_in(values),
        )
        return cls(file, found.packets, documents, legacy)

    @classmethod
    def of_sidecar(cls, path: Path, *, is_shared: bool = False) -> Self:
        """Read a sidecar, which must exist."""
        from kintag.keywords.xmp import Document

        try:
            with path.open("rb", buffering=0) as stream:
                status = os.fstat(stream.fileno())
                check_size(status.st_size)
                packet = stream.read()
            document = Document(packet)
            values = document.values()
            marks = Marks.read(values, in_photo=False)
        except InputError as error:
            raise InputError(f"{path.name}: {error}") from error
        file = KeywordFile(
            path,
            _lists(values),
            marks,
            status.st_mtime_ns,
            is_shared=is_shared,
            derived_lists=derived_lists_in(values),
        )
        return cls(file, [packet], [document], LegacyMetadata(EmbeddedMetadata(), Decoder()))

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
        marks = self.file.marks
        if self.file.is_photo:
            if marks.dates:
                return marks.dates[-1]
        elif marks.digest == self.documents[0].digest():
            return self.file.modified
        return 0


@dataclass(frozen=True)
class PhotoKeywords:
    """All of one photo's keywords.

    Attributes:
        parsed_files: Its sidecars, and last the photo itself unless it is gone.
        links_out: Its sidecars and caption that were ignored, as links out of the folder.
    """

    parsed_files: list[ParsedFile]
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
            within: A resolved folder. Links that lead out of it are ignored.
            may_have_sidecar: False if a listing has shown that it has none.
            may_have_caption: False if a listing has shown that it has neither caption nor marks.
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
        parsed_files = [
            replace(each, file=with_renames(found.ownership, each.file, renames), is_renamed=True)
            for each in found.parsed_files
        ]
        return replace(found, parsed_files=parsed_files)

    def _changes(self) -> WordChanges:
        written = [each.last_write() for each in self.parsed_files if each.file.marks.added]
        return WordChanges.of(self.ownership, min(written, default=0))

    def _has_lost_guesses(self) -> bool:
        """Whether a guess, confirmed or not, may have been removed by another program."""
        marks = [parsed.file.marks for parsed in self.parsed_files if parsed.file.marks.present]
        if not marks:
            return False
        confirmed = [word for each in marks for word in each.confirmed]
        return bool(
            self.ownership.rejected or (confirmed and apart_from(confirmed, self.ownership.own))
        )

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
            inside = ParsedFile.of_photo(photo, decoder)
            sidecars = []
            links_out = []
            if may_have_sidecar:
                for path, is_shared in companions.sidecars(photo):
                    if companions.leads_out(path, within):
                        links_out.append(path)
                    else:
                        sidecars.append(ParsedFile.of_sidecar(path, is_shared=is_shared))
            if not may_have_caption:
                return cls([*sidecars, inside], Caption.absent(photo), links_out)
            caption = Caption.of(photo, decoder, within)
            if caption.skip_reason == OUTSIDE:
                links_out.append(caption.path)
            return cls([*sidecars, inside], caption, links_out)
        except OSError as error:
            cause = cause_of(error)
            if error.filename and Path(error.filename) != photo:
                cause = f"{Path(error.filename).name}: {cause}"
            raise InputError(cause) from error

    @classmethod
    def of_orphan(cls, sidecar: Path) -> Self:
        """Read a sidecar that is no photo's."""
        return cls([ParsedFile.of_sidecar(sidecar)], Caption.absent(sidecar))

    @cached_property
    def ownership(self) -> Ownership:
        """Whose each word in the photo and its sidecars is."""
        return Ownership([parsed.file for parsed in self.parsed_files])

    def plain_words(self) -> list[str] | None:
        """The words of a photo that has only XMP of its own, with no marks. Otherwise None.

        They are all the user's, so `own` would give the same more slowly.
        """
        file = self.parsed_files[0].file
        if len(self.parsed_files) > 1 or file.marks.present or in_xmp(file.lists) != file.lists:
            return None
        if self.caption.tags or self.caption.marks != NO_MARKS:
            return None
        return words_in(file.lists)

    def own(self) -> list[str]:
        """The user's words."""
        last = self.parsed_files[-1]
        if (
            self.ownership.valid_user_lists[last.file].get(IPTC)
            and last.legacy.keywords.skip_reason
        ):
            raise InputError(f"its IPTC {last.legacy.keywords.skip_reason}")
        words = apart_from(self.ownership.own, self.copied_from_caption())
        if not self.caption.tags:
            return words
        return distinct([*words, *self._caption_tags.without(self.ownership.guesses)[SUBJECT]])

    def faces(self) -> Faces:
        """The words for its named faces. `own` has only those that are keywords too."""
        *sidecars, photo = self.parsed_files
        persons = photo.persons()
        for sidecar in sidecars:
            if named := sidecar.persons():
                # A sidecar that is still as kintag made it has the photo's regions of that day.
                is_copy = WHOLE_FILE in sidecar.file.marks.created and sidecar.last_write()
                if not (is_copy and photo.packets):
                    persons += named
        if not persons:
            return NO_FACES
        return Faces.of(persons, self.own(), [*self.ownership.guesses, *self.rejected()])

    def in_guessed_encoding(self) -> list[str]:
        """The entries that may be misread, as they stand only in text of a guessed encoding."""
        photo = self.parsed_files[-1]
        guessed: list[str] = []
        if photo.legacy.keywords.is_guessed:
            guessed += photo.file.lists.get(IPTC, [])
        if self.caption.is_guessed:
            guessed += self.caption.tags
        if not guessed:
            return []
        xmp = merged(in_xmp(file.lists) for file in self.ownership.files)
        sure = [entry for entries in xmp.values() for entry in entries]
        return apart_from(filter(depends_on_encoding, guessed), sure)

    def misread_words(self) -> list[str]:
        """The user's words that may be misread."""
        guessed = self.in_guessed_encoding()
        if not guessed:
            return []
        return among(self.own(), guessed)

    def copied_to_caption(self) -> list[str]:
        """The guesses of the photo or its sidecars that the caption has without their marks."""
        return [word for word in self.ownership.guesses if self._caption_tags.has_word(word)]

    def copied_from_caption(self) -> list[str]:
        """The guesses of the caption that the photo or a sidecar has without their marks."""
        marked = [*self.caption.marks.added, *self.caption.marks.pending]
        if not marked:
            return []
        return among(apart_from(marked, self.ownership.kept), self.ownership.own)

    @cached_property
    def _caption_tags(self) -> EntryIndex:
        return EntryIndex(
            {SUBJECT: self.caption.own()},
            keys(SUBJECT.entries_for(self.ownership.own) + self.ownership.own),
        )

    def suggested(self) -> list[str]:
        """The words that kintag wrote, and that the user has neither deleted nor given."""
        words = distinct([*self.ownership.suggested(), *self.caption.suggested()])
        if not words:
            return []
        return apart_from(words, [*self.own(), *self.rejected()])

    def confirmed(self) -> list[str]:
        """The user's words that they judged one by one, and not the photo as a whole."""
        judged = [word for file in self.ownership.files for word in file.marks.confirmed]
        if not judged:
            return []
        return among(self.own(), judged)

    def rejected(self) -> list[str]:
        """All rejections: those in XMP and the caption, and own words that the user deleted."""
        deleted = [word for words in self.ownership.deleted.values() for word in words]
        return [*self.caption.rejected(), *self.ownership.rejected, *deleted]

    def replacement(self) -> Replacement | None:
        """The guesses that another program has renamed, if it still has any."""
        marks: list[Marks | CaptionMarks] = [file.marks for file in self.ownership.files]
        marks.append(self.caption.marks)
        renamed = [word for each in marks for word in each.renamed]
        if not renamed:
            return None
        new_names = among(self.suggested(), renamed)
        if not new_names:
            return None
        return Replacement(distinct(word for each in marks for word in each.replaced), new_names)

    def words_not_to_write(self) -> list[str]:
        """The user's words, any that may be theirs, renamed guesses' old names, and rejections."""
        own = self.own()
        files = self.ownership.files
        doubtful = [word for file in files for word in self.ownership.doubtful(file)]
        doubtful += among(self.caption.marks.renamed, self.caption.tags)
        kept = [*self.ownership.kept, *self.copied_to_caption()]
        kept += [word for lists in self.ownership.user_lists.values() for word in words_in(lists)]
        kept += [level for file in files for level in self.ownership.omitted_levels(file)]
        parts = SUBJECT.entries_for(own) + unjoined([own], None)[0]
        replaced = [word for file in files for word in file.marks.replaced]
        replaced += self.caption.marks.replaced
        return [*own, *parts, *doubtful, *kept, *replaced, *self.rejected()]


def following_renames(caption: Caption, decoder: Decoder, within: Path | None) -> Caption:
    """A caption with the guesses that a program has renamed under their new names."""

    def read_another(other: Path) -> WordChanges:
        if companions.leads_out(other, within):
            raise InputError(f"{other.name} {OUTSIDE}")
        return WordChanges.of_caption(Caption.at(other, Decoder(decoder.encoding)))

    renames = renames_in(caption.path, WordChanges.of_caption(caption), read_another, {".txt"})
    if not renames:
        return caption
    return caption_with_renames(caption, renames)


def _values_in(documents: list["Document"]) -> dict[Field, list[str]]:
    """The lists and marks of all packets. ExifTool repeats them in a PNG, and they count once."""
    if len(documents) == 1:
        return documents[0].values()
    each = (document.values() for document in documents)
    return merged({repr(values): values for values in each}.values())


def _lists(values: Lists) -> Lists:
    return {field: values[field] for field in XMP_FIELDS if field in values}
