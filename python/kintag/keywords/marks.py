"""kintag's marks in XMP, which tell its guesses from the user's words. See docs/formats.md."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from kintag.errors import InputError
from kintag.keywords.fields import HIERARCHY, IPTC, SUBJECT, TAGS, Field, Lists
from kintag.keywords.spelling import among, apart_from

NAMESPACE = "urn:kintag:marks/"
WHOLE_FILE = "sidecar"
"""The entry in `Marks.created` which says that kintag made the file itself."""

NO_PROPERTIES = "none"
"""The digest of a document that has only keywords and marks."""

_VERSION, _ROUNDS, _DIGEST, _DATES = (
    Field("kintag", name, NAMESPACE, "text") for name in ("Version", "Rounds", "Digest", "Dates")
)
_ADDED, _LISTS, _REJECTED, _WITHDRAWN, _KEPT, _COPIED, _MIRRORED, _CREATED = (
    Field("kintag", name, NAMESPACE)
    for name in ("Added", "Lists", "Rejected", "Withdrawn", "Kept", "Copied", "Mirrored", "Created")
)
_CONFIRMED, _RENAMED, _REPLACED, _OWNED = (
    Field("kintag", name, NAMESPACE) for name in ("Confirmed", "Renamed", "Replaced", "Owned")
)
MARK_FIELDS = (
    *(_VERSION, _ADDED, _ROUNDS, _LISTS, _RENAMED, _REPLACED, _CONFIRMED, _REJECTED, _WITHDRAWN),
    *(_KEPT, _COPIED, _MIRRORED, _OWNED, _CREATED, _DIGEST, _DATES),
)


def check_version(version: object, known: Sequence[str]) -> None:
    """Refuse marks that this release might misread, and so learn or undo the wrong words."""
    if str(version) not in known:
        raise InputError(f"kintag's marks have version {version}; upgrade kintag to read them")


@dataclass(frozen=True)
class Marks:
    """What kintag has done to one file.

    Attributes:
        present: Whether the file has marks at all.
        added: Each guess, with the number of the write that brought it.
        lists: The names of the lists that the guesses went into.
        renamed: The guesses whose names came from another program, and so may have been typed.
        replaced: The names that those had before, which are not written again.
        confirmed: Words that the user judged right one by one, which says nothing of others.
        rejected: Words rejected in a review or deleted as guesses. They are not written again.
        withdrawn: Guesses that were undone, but that may be, or come back, in another's copy.
        kept: Entries that were the user's before a guess came to share them.
        copied: The user's words that kintag copied from another file, or from IPTC.
        mirrored: The user's words that kintag copied from this file's lists into new ones.
        owned: The user's other words at the last write, which show a later one to be new.
        created: The names of the lists that kintag made, and `WHOLE_FILE`.
        digest: Of a sidecar's other properties, as kintag found or made them.
        dates: A photo's modification time before kintag wrote into it, and after, in nanoseconds.
    """

    present: bool = False
    added: dict[str, int] = field(default_factory=dict)
    lists: Sequence[str] = ()
    renamed: Sequence[str] = ()
    replaced: Sequence[str] = ()
    confirmed: Sequence[str] = ()
    rejected: Sequence[str] = ()
    withdrawn: Sequence[str] = ()
    kept: Sequence[str] = ()
    copied: Sequence[str] = ()
    mirrored: Sequence[str] = ()
    owned: Sequence[str] = ()
    created: Sequence[str] = ()
    digest: str = ""
    dates: Sequence[int] = ()

    @classmethod
    def read(cls, values: Lists, *, in_photo: bool) -> "Marks":
        """The marks among a document's values, of any version."""
        if not any(map(values.get, MARK_FIELDS)):
            return _UNMARKED
        found = defaultdict(list, values)
        versions = [version.strip() for version in found[_VERSION]]
        for version in versions:
            check_version(version, ("1", "2"))
        dates: Sequence[int] = _numbers(found[_DATES][:1])
        if len(dates) != 2:
            dates = ()
        rounds = _numbers(found[_ROUNDS])
        if len(rounds) != len(found[_ADDED]):
            rounds = [0] * len(found[_ADDED])
        marks = cls(
            present=True,
            added=dict(zip(found[_ADDED], rounds, strict=True)),
            lists=found[_LISTS],
            renamed=found[_RENAMED],
            replaced=found[_REPLACED],
            confirmed=found[_CONFIRMED],
            rejected=found[_REJECTED],
            withdrawn=found[_WITHDRAWN],
            kept=found[_KEPT],
            copied=found[_COPIED],
            mirrored=found[_MIRRORED],
            owned=found[_OWNED],
            created=found[_CREATED],
            digest="".join(found[_DIGEST][:1]).strip(),
            dates=dates,
        )
        if "2" not in versions:
            marks = marks._from_version_1(values)
        # Only a sidecar has a digest, and only a photo has dates.
        if in_photo and marks.digest:
            return marks._copied_from_another_file(digest="")
        if not in_photo and marks.dates:
            return marks._copied_from_another_file(digest="unknown")
        return marks

    def _copied_from_another_file(self, digest: str) -> Self:
        """Drop the marks that describe the file from which a program copied them."""
        return replace(self, copied=(), mirrored=(), owned=(), created=(), digest=digest, dates=())

    def _from_version_1(self, values: Lists) -> Self:
        """Infer what version 1 did not record. It wrote three lists, and no other metadata."""
        mirrored: list[str] = []
        if HIERARCHY.name in self.created and SUBJECT.name not in self.created:
            flat = [entry for entry in values.get(HIERARCHY, ()) if "|" not in entry]
            mirrored = apart_from(flat, [*self.added, *self.copied])
        from_iptc: list[str] = []
        if SUBJECT.name in self.created:
            from_iptc = values.get(IPTC, [])
        digest = ""
        if WHOLE_FILE in self.created:
            digest = NO_PROPERTIES
        return replace(
            self,
            copied=[*self.copied, *among(values.get(SUBJECT, ()), from_iptc)],
            lists=[TAGS.name, HIERARCHY.name, SUBJECT.name],
            mirrored=mirrored,
            digest=digest,
        )

    def values(self) -> dict[Field, list[str]]:
        """The marks as XMP properties, which `read` turns back into marks."""
        if not self.present:
            return {}
        values = {
            _VERSION: ["2"],
            _ADDED: self.added,
            _ROUNDS: [" ".join(map(str, self.added.values()))],
            _LISTS: self.lists,
            _RENAMED: among(self.renamed, [*self.added, *self.withdrawn]),
            _REPLACED: self.replaced,
            _CONFIRMED: self.confirmed,
            _REJECTED: self.rejected,
            _WITHDRAWN: self.withdrawn,
            _KEPT: self.kept,
            _COPIED: self.copied,
            _MIRRORED: self.mirrored,
            _OWNED: self.owned,
            _CREATED: self.created,
            _DIGEST: [self.digest],
            _DATES: [" ".join(map(str, self.dates))],
        }
        return {name: list(each) for name, each in values.items() if each and any(each)}


_UNMARKED = Marks()  # Shared, to save making one for nearly every photo of an archive.


def _numbers(texts: list[str]) -> list[int]:
    try:
        return [int(number) for text in texts for number in text.split()]
    except ValueError:
        return []
