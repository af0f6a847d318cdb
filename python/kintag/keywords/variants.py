"""Finding a word in a file's lists, though other programs have respelled it on copying."""

import re
from collections import Counter
from collections.abc import Iterable, Set
from functools import lru_cache
from typing import NamedTuple

from kintag.keywords.fields import SUBJECT, Field, Lists, paths_in
from kintag.keywords.spelling import key, keys, levels

IPTC_BYTES = 64


class WordVariants(NamedTuple):
    """The keys of the entries that other programs can turn one word into.

    Attributes:
        forms: Each a list of levels. A file with any one of them has the word.
        paths: What stands for the whole word.
        flat: What stands for it or for one of its levels.
        pieces: What is left of it if a program has broken it up.
    """

    forms: list[tuple[str, ...]]
    paths: set[str]
    flat: set[str]
    pieces: set[str]

    @property
    def all(self) -> set[str]:
        """The keys of all variants."""
        return self.flat | self.pieces


@lru_cache(maxsize=1 << 15)
def variants_of(word: str) -> WordVariants:
    """The spellings that a word may have after other programs have copied it."""
    path = levels(word)
    whole = [
        word,
        word.replace("/", "\\"),  # digiKam, which keeps the slash for levels.
        "/".join(path),  # Windows' flat lists.
        ".".join(path),  # digiKam's IPTC.
        "|".join(level.encode()[:IPTC_BYTES].decode(errors="ignore") for level in path),
        "|".join(level.encode("cp1252", "replace")[:IPTC_BYTES].decode("cp1252") for level in path),
    ]
    slashed = word.replace("/", "|")  # Immich, and any program in a list where a slash is a level.
    parts = re.split("[,;]", word)  # darktable splits at a comma, and Windows at a semicolon.
    forms = [levels(form) for form in keys([*whole, slashed, parts[0]]) if form]
    paths = keys([*whole, slashed])
    pieces = keys([*parts, *SUBJECT.entries_for([slashed, *parts])])
    flat = paths | keys(SUBJECT.entries_for(whole))
    return WordVariants(forms, paths, flat, pieces - flat - {""})


def without_joined_copies(files: list[Lists], guesses: list[str], kept: Set[str]) -> list[Lists]:
    """The files' lists, with each entry split that only strings other entries and guesses together.

    ExifTool makes `sky, sea` of a list that it copies into one value. `Paris, Texas` stays whole.
    """
    entries = [entry for lists in files for each in lists.values() for entry in each]
    if not (guesses and _may_be_joined(entries)):
        return files
    ours = set[str]().union(*(variants_of(word).flat for word in guesses)) - kept
    recognised = ours | keys(entries)

    def split(entry: str) -> list[str]:
        parts = [part.strip() for part in re.split("[,;]", entry)]
        if len(entry.encode()) in (IPTC_BYTES - 1, IPTC_BYTES) and key(parts[-1]) not in recognised:
            parts.pop()  # Cut short.
        is_copy = key(entry) not in ours and keys(parts) <= recognised and keys(parts) & ours
        if is_copy and key(entry) not in kept:
            return parts
        return [entry]

    return [
        {field: [part for entry in each for part in split(entry)] for field, each in lists.items()}
        for lists in files
    ]


def _may_be_joined(entries: list[str]) -> bool:
    text = "".join(entries)
    return "," in text or ";" in text


def repeated(lists: Lists, words: Iterable[str]) -> set[str]:
    """The levels of these words that dc:subject has more often than it has the others."""
    flat = lists.get(SUBJECT, ())
    if len(keys(flat)) == len(flat):
        return set()
    ours = keys(SUBJECT.entries_for(filter(EntryIndex(lists).has_word, words)))
    counts = Counter(found for found in map(key, flat) if found in ours)
    # kintag writes an entry once, but a program that merges lists may repeat them all.
    usual = min(counts.values(), default=1)
    return {found for found, count in counts.items() if count > usual}


class EntryIndex:
    """Looks up words in one file's lists, under any of their variants.

    Args:
        lists: Available as `entries`.
        kept: The keys of entries that are the user's, though a guess could explain them.
    """

    def __init__(self, lists: Lists, kept: Set[str] = frozenset()) -> None:
        self.entries = lists
        self._kept = kept
        self._keys: dict[Field, set[str]] = {}
        self._flat: set[str] = set()
        self._all: set[str] = set()
        for field, entries in lists.items():
            found = keys(field.words(entries))
            self._keys[field] = found
            self._all |= found
            if not field.separator:
                self._flat |= found

    def has_word(self, word: str) -> bool:
        """Whether the file has a word whole: as a path, or as all of its levels."""
        for form in variants_of(word).forms:
            path = "|".join(form)
            loose = set(form) - self._kept
            if path not in self._kept and (path in self._all or (loose and loose <= self._flat)):
                return True
        return False

    def has_in_list(self, field: Field, word: str) -> bool:
        """Whether one list has a word. In a flat list, its last level is enough."""
        present = self._keys.get(field, set())
        exact = _written_key(field, word)
        if exact in present or (exact in self._kept and not field.separator):
            return True
        forms = variants_of(word).forms
        if field.separator:
            names = ["|".join(form) for form in forms]
        else:
            names = [form[-1] for form in forms]
        return any(name in present and name not in self._kept for name in names)

    def has_in_any_list(self, word: str) -> bool:
        """Whether any list has a word."""
        return any(self.has_in_list(field, word) for field in self.entries)

    def without(self, words: Iterable[str], written: Iterable[str] = ()) -> dict[Field, list[str]]:
        """The lists less every entry that is there only for the sake of these words.

        Args:
            written: The words that kintag wrote here. A deleted one may have left its parents.
        """
        held = list(filter(self.has_word, words))
        parents = {key(level) for word in written for level in levels(word)[:-1]}
        rest = dict(self.entries)
        if not held and not parents:
            return rest
        rest |= {field: self._list_without(field, held) for field in rest if field.separator}
        # A flat entry stays if it is a level of a path that stays.
        needed = keys(
            SUBJECT.entries_for(paths_in(rest | {SUBJECT: self._list_without(SUBJECT, held)}))
        )
        for field in self.entries:
            if not field.separator:
                rest[field] = self._list_without(field, held, also=parents, but=needed)
        return rest

    def _list_without(
        self,
        field: Field,
        words: list[str],
        also: Set[str] = frozenset(),
        but: Set[str] = frozenset(),
    ) -> list[str]:
        """One list without these words and the keys in `also`, but with the keys in `but`."""
        unwanted = set(also)
        for word in words:
            found = variants_of(word)
            if field.separator:
                unwanted |= found.paths
            else:
                unwanted |= found.flat
            if _written_key(field, word) not in self._keys.get(field, ()):
                unwanted |= found.pieces
        unwanted = unwanted - self._kept - but
        entries = self.entries.get(field, [])
        spelled = zip(entries, field.words(entries), strict=True)
        return [entry for entry, word in spelled if key(word) not in unwanted]


def _written_key(field: Field, word: str) -> str:
    """The key of the entry that kintag writes for a word: its path, or else its last level."""
    if field.separator:
        return key(word)
    return key(levels(word)[-1])
