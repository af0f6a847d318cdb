"""All that is known of one photo's keywords, and whose each is."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from kintag.collection.metadata import companions
from kintag.collection.metadata.caption import Caption, CaptionMarks
from kintag.collection.metadata.companions import Companion
from kintag.collection.metadata.embedded import read_embedded
from kintag.collection.metadata.limits import check_size
from kintag.collection.metadata.lists import (
    ADDED,
    COPIED,
    REJECTED,
    SUBJECT,
    Lists,
    apart_from,
    distinct,
    held,
    merged,
    standing,
    with_typed_kept,
    without,
    without_added,
    without_stale_copies,
    words_in,
)
from kintag.errors import InputError
from kintag.files import PathLike
from kintag.words import tidy


@dataclass(frozen=True)
class PhotoKeywords:
    """Each place where a photo has keywords.

    Attributes:
        embedded: The XMP inside the file.
        legacy: Its IPTC keywords and XPKeywords.
    """

    embedded: Lists
    legacy: list[str]
    sidecars: dict[Companion, Lists]
    caption: Caption

    @classmethod
    def read(cls, photo: Path) -> Self:
        """Read them all, or raise an `InputError` that gives the cause without the photo."""
        try:
            inside = read_embedded(photo)
            sidecars = {found: _sidecar_lists(found.path) for found in companions.sidecars(photo)}
            return cls(_embedded_lists(inside.packets), inside.legacy, sidecars, Caption.of(photo))
        except OSError as error:
            other = error.filename and Path(error.filename) != photo
            file = f"{Path(error.filename).name}: " if other else ""
            raise InputError(f"{file}{error.strerror}") from error

    @classmethod
    def of_orphan(cls, sidecar: Path) -> Self:
        """Read a sidecar whose photo is gone."""
        no_caption = Caption(sidecar.with_suffix(".txt"), [], CaptionMarks())
        return cls(merged([]), [], {Companion(sidecar): _sidecar_lists(sidecar)}, no_caption)

    def xmp(self) -> list[Lists]:
        """The XMP of each sidecar, and then the embedded."""
        return [*self.sidecars.values(), self.embedded]

    def own(self) -> list[str]:
        """The person's words."""
        in_metadata = self.own_in(map(self.current, self.xmp()))
        return distinct([*in_metadata, *self.caption.own()])

    def own_in(self, places: Iterable[Lists]) -> list[str]:
        """The person's words in this XMP or, if it has none, in the older standards.

        Programs copy keywords between a file and its sidecar without the marks, so the marks in
        one place hold for all.
        """
        lists = merged(map(without_stale_copies, places))
        if words := words_in(without_added(lists, lists)):
            return words
        # The older standards have no hierarchy, and some programs give them only a path's end.
        copied = held({**self.embedded, SUBJECT: self.legacy}, lists[ADDED])
        copies = [level for word in copied for level in (word, *word.split("|"))]
        return apart_from(distinct(map(tidy, self.legacy)), copies)

    def elsewhere(self, place: Lists) -> list[Lists]:
        """The XMP in the photo's other files, as it is current."""
        return [self.current(other) for other in self.xmp() if other is not place]

    def originals(self, place: Lists) -> list[str]:
        """The words in the photo's other files, but for those that kintag added."""
        others = [self._with_typed_kept(lists) for lists in self.xmp() if lists is not place]
        words = words_in(without_added(merged(others), merged([place, *others])))
        return words if place is self.embedded else distinct([*words, *map(tidy, self.legacy)])

    def outdated(self, place: Lists) -> list[str]:
        """The words that kintag copied to a place, and that have left the file they came from.

        A file with no keyword left may have been stripped or lost, so then the copies stand.
        """
        originals = self.originals(place) if place[COPIED] else []
        return apart_from(place[COPIED], originals) if originals else []

    def current(self, place: Lists) -> Lists:
        """A place's lists without its outdated copies, and with what the person typed as kept."""
        outdated = self.outdated(place)
        return self._with_typed_kept(without(place, outdated) if outdated else place)

    def suggested(self) -> list[str]:
        """The words that kintag wrote, and that the person has neither deleted nor given."""
        words = [word for lists in self.xmp() for word in standing(lists)]
        words += self.caption.suggested()
        return apart_from(distinct(words), [*self.own(), *self.rejected()]) if words else []

    def rejected(self) -> list[str]:
        """The words that kintag wrote or copied, and that the person deleted."""
        words = self.caption.rejected()
        for lists in self.xmp():
            words += [*lists[REJECTED], *apart_from(lists[ADDED], standing(lists))]
            words += apart_from(self.outdated(lists), self.own()) if lists[COPIED] else []
        return words

    def _with_typed_kept(self, place: Lists) -> Lists:
        return with_typed_kept(place, [word for lists in self.xmp() for word in lists[ADDED]])


def existing_keywords(photo: PathLike, *, confirmed: bool = False) -> list[str]:
    """The keywords in a photo's file, sidecars and caption.

    Args:
        photo: The photo's path.
        confirmed: Also give the words that kintag itself wrote there.

    Raises:
        InputError: The photo or its metadata cannot be read.
    """
    try:
        found = PhotoKeywords.read(Path(photo))
    except InputError as error:
        raise InputError(f"{photo}: {error}") from error
    return found.own() + (found.suggested() if confirmed else [])


def _embedded_lists(packets: list[bytes]) -> Lists:
    if not packets:
        return merged([])
    from kintag.collection.metadata.xmp import packet_lists  # lxml is slow to import.

    return merged(filter(None, map(packet_lists, packets)))


def _sidecar_lists(path: Path) -> Lists:
    from kintag.collection.metadata.xmp import Document

    try:
        check_size(path.stat().st_size)
        return Document(path.read_bytes()).lists()
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
