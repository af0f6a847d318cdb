"""XMP's three lists of keywords, kintag's marks beside them, and the words that they amount to."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from enum import Enum
from functools import lru_cache
from typing import TypeAlias

from kintag.errors import InputError
from kintag.words import tidy, word_key

MARKS_NAMESPACE = "urn:kintag:marks/"
MARKS_VERSION = "1"
NOT_XML = re.compile("[\0-\x1f\ud800-\udfff\ufffe\uffff]")
"""Characters that no keyword in XMP can hold."""

_MACHINE_ROOTS = ("darktable|", "_Digikam_Internal_Tags_|")


class Property(Enum):
    """An XMP property, as its usual prefix, its namespace and its name."""

    SUBJECT = ("dc", "http://purl.org/dc/elements/1.1/", "subject")
    HIERARCHY = ("lr", "http://ns.adobe.com/lightroom/1.0/", "hierarchicalSubject")
    TAGS = ("digiKam", "http://www.digikam.org/ns/1.0/", "TagsList")
    VERSION = ("kintag", MARKS_NAMESPACE, "Version")
    ADDED = ("kintag", MARKS_NAMESPACE, "Added")
    REJECTED = ("kintag", MARKS_NAMESPACE, "Rejected")
    KEPT = ("kintag", MARKS_NAMESPACE, "Kept")
    COPIED = ("kintag", MARKS_NAMESPACE, "Copied")
    CREATED = ("kintag", MARKS_NAMESPACE, "Created")

    def __init__(self, prefix: str, namespace: str, local_name: str) -> None:
        self.prefix = prefix
        self.namespace = namespace
        self.local_name = local_name
        self.tag = f"{{{namespace}}}{local_name}"


SUBJECT, HIERARCHY, TAGS, VERSION, ADDED, REJECTED, KEPT, COPIED, CREATED = Property
KEYWORD_LISTS = (SUBJECT, HIERARCHY, TAGS)

Lists: TypeAlias = Mapping[Property, list[str]]
"""The entries of every property. One that is absent has none."""


def merged(places: Iterable[Lists]) -> dict[Property, list[str]]:
    """Several places' entries, end to end."""
    together: dict[Property, list[str]] = {name: [] for name in Property}
    for lists in places:
        for name, found in lists.items():
            together[name] += found
    return together


def check_version(version: object) -> None:
    """Refuse marks that this release might misread, and so learn or undo the wrong words."""
    if str(version) != MARKS_VERSION:
        raise InputError(f"kintag's marks have version {version}; upgrade kintag to read them")


def levels(word: str) -> list[str]:
    """`Places|France` has two levels. A word such as `:|` is no hierarchy, and has one."""
    parts = [tidy(part) for part in word.split("|")]
    return parts if all(parts) else [tidy(word)]


@lru_cache(maxsize=1 << 14)
def key(word: str) -> str:
    """What all spellings of a word or an entry share."""
    return word_key("|".join(levels(word)))


def keys(words: Iterable[str]) -> set[str]:
    """The key of each word."""
    return set(map(key, words))


def distinct(words: Iterable[str]) -> list[str]:
    """The first spelling of each word that is not blank."""
    first: dict[str, str] = {}
    for word in words:
        first.setdefault(key(word), word)
    return [word for found, word in first.items() if found]


def apart_from(words: Iterable[str], unwanted: Iterable[str]) -> list[str]:
    """The words that are not among `unwanted`, in any spelling."""
    unwanted_keys = keys(unwanted)
    return [word for word in words if key(word) not in unwanted_keys]


def entries(name: Property, words: Iterable[str]) -> list[str]:
    """How one of the three lists spells these words."""
    if name is SUBJECT:
        return [level for word in words for level in levels(word)]
    return [("/" if name is TAGS else "|").join(levels(word)) for word in words]


def fits(name: Property, word: str) -> bool:
    """Whether a list can hold a word. digiKam would split `AC/DC` into two levels."""
    return not (name is TAGS and "/" in word)


def words_in(lists: Lists) -> list[str]:
    """The words in the three lists, without repeats, loose levels or other tools' own tags."""
    paths = _paths(lists)
    flat = apart_from(lists[SUBJECT], entries(SUBJECT, paths))
    return distinct(entries(HIERARCHY, _without_machine_tags(flat + paths, lists)))


def _without_machine_tags(paths: list[str], lists: Lists) -> list[str]:
    # `auto` is digiKam's only if digiKam's list has it, since it is also a word for a car.
    from_digikam = any(entry.startswith("auto/") for entry in lists[TAGS])
    roots = (*_MACHINE_ROOTS, "auto|") if from_digikam else _MACHINE_ROOTS
    return [path for path in paths if not path.startswith(roots)]


def _paths(lists: Lists) -> list[str]:
    """The entries of the hierarchical lists, all spelled with `|`."""
    # The other lists tell whether a slash in digiKam's lies between levels or inside one.
    known = [*lists[SUBJECT], *lists[HIERARCHY]]
    by_slashes = dict(zip(map(key, entries(TAGS, known)), known, strict=True))
    tags = [by_slashes.get(key(entry), entry.replace("/", "|")) for entry in lists[TAGS]]
    return [*lists[HIERARCHY], *tags, *(entry for entry in lists[SUBJECT] if "|" in entry)]


def without_added(lists: Lists, marks: Lists) -> dict[Property, list[str]]:
    """The lists less every entry that is there only because kintag added a word."""
    rest = dict(lists)
    if added := marks[ADDED]:
        for name in KEYWORD_LISTS[1:]:
            rest[name] = apart_from(lists[name], entries(name, added))
        needed = [*marks[KEPT], *entries(SUBJECT, _without_machine_tags(_paths(rest), rest))]
        rest[SUBJECT] = apart_from(lists[SUBJECT], apart_from(entries(SUBJECT, added), needed))
    return rest


def held(lists: Lists, words: list[str]) -> list[str]:
    """The words that a place holds whole: as a path, or as all of their levels."""
    paths, flat = keys(_paths(lists)), keys([*lists[SUBJECT], *lists[KEPT]])
    return [word for word in words if key(word) in paths or keys(levels(word)) <= flat]


def with_typed_kept(lists: Lists, added: list[str]) -> Lists:
    """The lists with the flat words that the person typed, though kintag's share them, as kept.

    An entry is typed if no added word that this place holds accounts for it, or if it repeats
    one of kintag's, which then goes.
    """
    shared = keys(entries(SUBJECT, added)) - keys(lists[KEPT])
    counts = Counter(found for found in map(key, lists[SUBJECT]) if found in shared)
    if not counts:
        return lists
    # Deleting a word that kintag wrote here may leave its parents behind.
    parents = [level for word in lists[ADDED] for level in levels(word)[:-1]]
    ours = keys([*entries(SUBJECT, held(lists, added)), *parents]) & shared
    # kintag writes an entry once, but a program that merges lists may repeat them all.
    usual = max(1, min((counts[found] for found in ours), default=1))
    surplus = Counter({found: usual for found in ours if counts[found] > usual})
    typed = (counts.keys() - ours) | surplus.keys()
    flat = []
    for entry in lists[SUBJECT]:
        if surplus[key(entry)]:
            surplus[key(entry)] -= 1
        else:
            flat.append(entry)
    kept = distinct(entry for entry in flat if key(entry) in typed)
    kept = apart_from(kept, entries(SUBJECT, apart_from(_paths(lists), [*added, *kept])))
    return {**lists, SUBJECT: flat, KEPT: [*lists[KEPT], *kept]}


def without(lists: Lists, words: list[str]) -> dict[Property, list[str]]:
    """The lists less some of the person's words. What kintag added stays whole."""
    rest = without_added(lists, {ADDED: words, KEPT: entries(SUBJECT, standing(lists))})
    return rest | {KEPT: apart_from(lists[KEPT], entries(SUBJECT, words))}


def without_stale_copies(lists: Lists) -> Lists:
    """The lists less the flat words that kintag copied from dc:subject, and that have left it."""
    if HIERARCHY.local_name not in lists[CREATED]:
        return lists
    flat = keys(lists[SUBJECT])
    return {**lists, HIERARCHY: [e for e in lists[HIERARCHY] if "|" in e or key(e) in flat]}


def standing(lists: Lists) -> list[str]:
    """The words that kintag added here and that nobody has deleted since.

    Programs edit only the lists that they know, so a word that has left any is deleted.
    """
    flat = keys([*lists[SUBJECT], *lists[KEPT]])
    hierarchy, tags = keys(lists[HIERARCHY]), keys(lists[TAGS])
    return [
        word
        for word in lists[ADDED]
        if key(levels(word)[-1]) in flat
        and (len(levels(word)) == 1 or key(word) in hierarchy)
        and (not tags or not fits(TAGS, word) or keys(entries(TAGS, [word])) <= tags)
    ]
