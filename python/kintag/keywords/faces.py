"""The names that photo managers have given to faces, and the keywords that those stand for.

kintag only reads these properties. A face's name has no levels, so `Anna` stands for the keyword
`People|Anna` where no other word ends in `Anna`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from kintag.keywords.fields import Field
from kintag.keywords.headings import Branch, branch_named
from kintag.keywords.spelling import apart_from, distinct, key, keys, levels
from kintag.words import tidy

if TYPE_CHECKING:
    from kintag.keywords.xmp import Document

_MWG = "http://www.metadataworkinggroup.com/schemas/regions/"
_MICROSOFT = "http://ns.microsoft.com/photo/1.2/"

_PERSONS = Field("Iptc4xmpExt", "PersonInImage", "http://iptc.org/std/Iptc4xmpExt/2008-02-29/")

_MWG_REGIONS = Field("mwg-rs", "Regions", _MWG)
_MWG_NAME = Field("mwg-rs", "Name", _MWG, "text")
_MWG_TYPE = Field("mwg-rs", "Type", _MWG, "text")
_MWG_CENTRE_X = Field("stArea", "x", "http://ns.adobe.com/xmp/sType/Area#", "text")

_MICROSOFT_REGIONS = Field("MP", "RegionInfo", _MICROSOFT)
_MICROSOFT_NAME = Field("MPReg", "PersonDisplayName", f"{_MICROSOFT}t/Region#", "text")
_MICROSOFT_RECTANGLE = Field("MPReg", "Rectangle", _MICROSOFT_NAME.namespace, "text")

FACE_FIELDS = (_PERSONS, _MWG_REGIONS, _MWG_CENTRE_X, _MICROSOFT_REGIONS, _MICROSOFT_NAME)
"""A field of each namespace that is read here."""

# digiKam names its three groups of faces without a name in the user's language.
_PLACEHOLDERS = keys(
    [
        *("Unknown", "Unconfirmed", "Ignored", "Unnamed", "_UNKNOWN_", "?"),
        *("Unbekannt", "Unbestätigt", "Ignoriert"),
        *("Inconnu", "Non confirmé", "Ignoré"),
        *("Desconocido", "Sin confirmar", "Ignorado"),
        *("Sconosciuto", "Non confermato", "Ignorato"),
        *("Onbekend", "Niet bevestigd", "Genegeerd"),
        "ffffffffffffffff",  # Picasa's id for nobody.
    ]
)
_NONZERO = re.compile("[1-9]")


class Person(NamedTuple):
    """A person or pet that a file names. With `has_area`, it also says where in the photo."""

    name: str
    has_area: bool


class Faces(NamedTuple):
    """The words that stand for the named faces of a photo, or of a collection.

    Attributes:
        words: All of them.
        bare: Those that are only a face's name, and no keyword. `FullNames` may know their levels.
    """

    words: tuple[str, ...] = ()
    bare: tuple[str, ...] = ()

    @classmethod
    def of(cls, persons: Iterable[Person], own: list[str], guesses: Iterable[str]) -> "Faces":
        """Match a photo's persons with its keywords, since most programs write a name as both.

        Args:
            guesses: The words that kintag wrote there, or that the user rejected.
        """
        # digiKam copies any keyword that it knows as a person into a region without an area.
        copied = keys(levels(word)[-1] for word in guesses)
        keywords = FullNames(own)
        words: list[str] = []
        bare: list[str] = []
        for name, has_area in persons:
            if matching := keywords.matching(name):
                words += matching
            elif has_area or key(name) not in copied:
                bare.append(name)
        return cls(tuple(distinct([*words, *bare])), tuple(distinct(bare)))

    def renamed(self, full_names: Mapping[str, str]) -> "Faces":
        """These faces, with the result of `FullNames.of` in the place of bare names."""
        bare = tuple(name for name in self.bare if key(name) not in full_names)
        return Faces(tuple(with_full_names(self.words, full_names)), bare)

    def not_named(self, words: Iterable[str]) -> list[str]:
        """The words that cannot stand for any of these faces."""
        bare = keys(self.bare)
        others = apart_from(words, self.words)
        return [word for word in others if key(levels(word)[-1]) not in bare]


NO_FACES = Faces()


class FullNames:
    """Some keywords, to be looked up by their last level."""

    def __init__(self, words: Iterable[str]) -> None:
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for word in distinct(words):
            for name in {key(word), key(levels(word)[-1])}:
                self._by_name[name].append(word)

    def matching(self, name: str) -> list[str]:
        """The keywords that a name could stand for."""
        return self._by_name.get(key(name), [])

    def of(self, names: Iterable[str]) -> dict[str, str]:
        """For the key of each name that matches exactly one person's keyword, that keyword."""
        matches = {key(name): list(filter(_may_be_person, self.matching(name))) for name in names}
        return {name: words[0] for name, words in matches.items() if len(words) == 1}


def _may_be_person(word: str) -> bool:
    """Whether a word can name a person or a pet, as `Birds|Robin` cannot."""
    branches = set(map(branch_named, levels(word)[:-1]))
    return not branches or bool(branches & {Branch.PEOPLE, Branch.ANIMALS_WITH_NAMES})


def with_full_names(words: Iterable[str], full_names: Mapping[str, str]) -> list[str]:
    """The words, each once, with the result of `FullNames.of` in the place of bare names."""
    return distinct(full_names.get(key(word), word) for word in words)


def may_name_persons(packet: bytes) -> bool:
    """Whether XMP is worth parsing for them. Phones write many regions, but name none."""
    if b"Region" in packet and (b":Name" in packet or b"PersonDisplayName" in packet):
        return True
    is_utf16 = b"<\0" in packet[:16]
    return is_utf16 or b"PersonInImage" in packet


def persons_in(document: "Document") -> list[Person]:
    """The persons and pets that a document names."""
    persons = (Person(tidy(name), has_area) for name, has_area in _as_stated(document))
    return [person for person in persons if person.name and key(person.name) not in _PLACEHOLDERS]


def _as_stated(document: "Document") -> Iterator[Person]:
    for region in document.structures(_MWG_REGIONS):
        if key(_value(region, _MWG_TYPE)) in ("face", "pet"):
            yield Person(_value(region, _MWG_NAME), _is_nonzero(region, _MWG_CENTRE_X))
    for region in document.structures(_MICROSOFT_REGIONS):
        yield Person(_value(region, _MICROSOFT_NAME), _is_nonzero(region, _MICROSOFT_RECTANGLE))
    for name in document.entries(_PERSONS):
        yield Person(name, has_area=False)


def _value(region: Mapping[str, str], field: Field) -> str:
    return next((region[tag] for tag in field.tags if tag in region), "")


def _is_nonzero(region: Mapping[str, str], field: Field) -> bool:
    return _NONZERO.search(_value(region, field)) is not None
