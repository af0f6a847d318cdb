"""The table of the lists in which programs keep keywords, and the words that they amount to."""

import html
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from kintag.keywords.spelling import apart_from, distinct, key, levels


@dataclass(frozen=True, eq=False)
class Field:
    """A property in a photo's metadata.

    Attributes:
        prefix: The usual one, in XMP.
        namespace: Empty for the standards before XMP.
        shape: `Bag`, `Seq`, `Alt`, `text`, or ACDSee's `tree`.
        separator: The text between the levels of a keyword. Empty if each level is an entry.
        unsupported: A pattern that finds the words which it cannot hold.
    """

    prefix: str
    name: str
    namespace: str = ""
    shape: str = "Bag"
    separator: str = ""
    unsupported: str = ""

    @cached_property
    def tags(self) -> list[str]:
        """Its names in lxml. Some programs drop the final slash of a namespace."""
        spellings = dict.fromkeys([self.namespace, self.namespace.removesuffix("/")])
        return [f"{{{namespace}}}{self.name}" for namespace in spellings]

    @cached_property
    def is_list(self) -> bool:
        """Whether XMP holds it as a list of items, and not as one text."""
        return self.shape not in ("text", "tree")

    def can_hold(self, word: str) -> bool:
        """Whether it can hold a word. digiKam would split `AC/DC` into two levels."""
        return not (self.unsupported and re.search(self.unsupported, word))

    def entries_for(self, words: Iterable[str]) -> list[str]:
        """The entries for those of the words that fit."""
        if self.unsupported:
            words = filter(self.can_hold, words)
        paths = map(levels, words)
        if self.separator:
            return [self.separator.join(path) for path in paths]
        return [level for path in paths for level in path]

    def words(self, entries: list[str]) -> list[str]:
        """The entries, each with `|` between its levels."""
        if self.separator in ("", "|"):
            return entries
        return list(map(self.word, entries))

    def word(self, entry: str) -> str:
        """An entry with `|` between its levels."""
        if self.separator:
            entry = entry.replace(self.separator, "|")
        if self.shape == "tree":
            entry = html.unescape(entry)
        return entry


DUBLIN_CORE = "http://purl.org/dc/elements/1.1/"
_MEDIA_PRO = "http://ns.iview-multimedia.com/mediapro/1.0/"
_MICROSOFT = "http://ns.microsoft.com/photo/1.0/"

# In the order in which digiKam tries them. docs/keywords.md says who else reads each.
FIELDS = TAGS, MICROSOFT, HIERARCHY, CATALOG_SETS, ACDSEE, SUBJECT, IPTC, WINDOWS = (
    Field(
        "digiKam",
        "TagsList",
        "http://www.digikam.org/ns/1.0/",
        "Seq",
        separator="/",
        unsupported="/",
    ),
    Field("MicrosoftPhoto", "LastKeywordXMP", _MICROSOFT, separator="/", unsupported="/"),
    Field("lr", "hierarchicalSubject", "http://ns.adobe.com/lightroom/1.0/", separator="|"),
    Field("mediapro", "CatalogSets", _MEDIA_PRO, separator="|"),
    Field(
        "acdsee", "categories", "http://ns.acdsee.com/iptc/1.0/", "tree", "\n", unsupported="[/<>&]"
    ),
    Field("dc", "subject", DUBLIN_CORE),
    Field("IPTC", "Keywords", unsupported="[^ -~]|[^|]{65}"),
    Field("EXIF", "XPKeywords", shape="text", unsupported=";"),
)
XMP_FIELDS = tuple(field for field in FIELDS if field.namespace)

WEIGHTED = Field("lr", "weightedFlatSubject", HIERARCHY.namespace)
"""Lightroom's second copy of its flat keywords. kintag learns nothing from it, and adds nothing."""

Lists: TypeAlias = Mapping[Field, list[str]]
"""The entries of the fields that a file has. A field may be present and empty."""

_MACHINE_ROOTS = ("darktable|", "_Digikam_Internal_Tags_|")


def merged(several: Iterable[Lists]) -> dict[Field, list[str]]:
    """Several files' lists, with the entries of each field concatenated."""
    together: dict[Field, list[str]] = {}
    for lists in several:
        for field, entries in lists.items():
            together.setdefault(field, []).extend(entries)
    return together


def in_xmp(lists: Lists) -> dict[Field, list[str]]:
    """The lists without IPTC's and Windows' keywords."""
    return {field: entries for field, entries in lists.items() if field.namespace}


def derived_lists_in(values: Lists) -> dict[Field, list[str]]:
    """The lists of a document that only repeat its keywords."""
    if WEIGHTED in values:
        return {WEIGHTED: values[WEIGHTED]}
    return {}


def words_in(lists: Lists, *, machine_tags: bool = False) -> list[str]:
    """The words in some lists, each once. A flat entry that is a level of a path is no word.

    Args:
        machine_tags: Whether to include the tags that darktable and digiKam keep for themselves.
    """
    flat = [entry for field in (SUBJECT, IPTC, WINDOWS) for entry in lists.get(field, ())]
    if paths := paths_in(lists):
        flat = apart_from(flat, SUBJECT.entries_for(paths))
    words = HIERARCHY.entries_for(flat + paths)
    if not machine_tags:
        words = _without_machine_tags(words, lists)
    return distinct(words)


def paths_in(lists: Lists) -> list[str]:
    """The entries of the hierarchical lists, all spelled with `|`."""
    flat = lists.get(SUBJECT, [])
    paths = [*lists.get(HIERARCHY, ()), *lists.get(CATALOG_SETS, ())]
    if slashed := [*lists.get(TAGS, ()), *lists.get(MICROSOFT, ())]:
        # The other lists show whether a slash lies between levels or inside one.
        known = {key(word.replace("|", "/")): word for word in [*flat, *paths]}
        paths += [known.get(key(entry)) or TAGS.word(entry) for entry in slashed]
    paths += map(ACDSEE.word, lists.get(ACDSEE, ()))
    paths += [entry for entry in flat if "|" in entry]
    return paths


def is_machine_tag(word: str) -> bool:
    """Whether a word lies under a root that darktable or digiKam keeps for itself."""
    return word.startswith(_MACHINE_ROOTS)


def _without_machine_tags(words: list[str], lists: Lists) -> list[str]:
    # `auto` is digiKam's only if digiKam's list has it, since it is also a word for a car.
    roots: tuple[str, ...] = _MACHINE_ROOTS
    if TAGS in lists and any(entry.startswith("auto/") for entry in lists[TAGS]):
        roots = (*roots, "auto|")
    return [word for word in words if not word.startswith(roots)]
