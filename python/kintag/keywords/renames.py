"""Recognising that a photo manager has renamed a keyword, so that its guesses stay guesses.

A manager that renames `Anna` to `Annie` edits the lists of every photo, and leaves kintag's marks.
In one photo that looks like a correction by hand: the guess is deleted, and the owner has typed
another word. Only the other photos of the folder can tell the two apart. docs/keywords.md states
the rule. The same correction on every photo meets it too, so `undo` leaves a renamed guess.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import NamedTuple, Self

from kintag.errors import InputError
from kintag.files.suffixes import PHOTO_SUFFIXES
from kintag.keywords.edits import extended
from kintag.keywords.fields import SUBJECT, words_in
from kintag.keywords.ownership import Ownership
from kintag.keywords.place import Place
from kintag.keywords.spelling import among, apart_from, distinct, key, keys
from kintag.keywords.traces import Holdings

_FEWEST_PHOTOS = 2

ReadPhoto = Callable[[Path], Ownership]
"""Reads a photo's files as they are, or raises an `InputError`."""


@dataclass(frozen=True)
class WordChanges:
    """How a photo's words differ from those that its marks record. Words are given by their keys.

    Attributes:
        present: The owner's words and the guesses that it has now.
        lost_guesses: Guesses, confirmed or not, that another program has removed.
        lost_own: The owner's other words that are gone.
        gained: Words in a marked file that its marks do not record, with their spellings.
        is_complete: Whether the marks record all that the owner had, so that `gained` is new.
    """

    present: set[str]
    lost_guesses: set[str]
    lost_own: set[str]
    gained: dict[str, str]
    is_complete: bool

    @classmethod
    def of(cls, known: Ownership) -> Self:
        """From all of a photo's files."""
        added, confirmed, recorded, rejected = set[str](), set[str](), set[str](), set[str]()
        unmarked_words, is_complete = list[str](), False
        for place in known.places:
            marks = place.marks
            added |= keys(marks.added)
            confirmed |= keys(marks.confirmed)
            recorded |= keys([*marks.copied, *marks.mirrored, *marks.owned])
            rejected |= keys(marks.rejected)
            if marks.added or marks.confirmed:
                unmarked_words += among(known.own, words_in(known.current[place]))
                # A sidecar may have the new name in its marks already, and the photo not yet.
                unmarked_words += apart_from(known.doubtful(place), marks.added)
                is_complete |= bool(marks.created or marks.owned)

        present = keys([*known.own, *known.suggested()])
        deleted_guesses = added & keys(known.rejected)
        gained = {key(word): word for word in unmarked_words}
        return cls(
            present=present,
            lost_guesses=(deleted_guesses | confirmed) - present - rejected,
            lost_own=recorded - confirmed - present - rejected,
            gained={word: gained[word] for word in gained.keys() - recorded - confirmed},
            is_complete=is_complete,
        )


def renames_in(photo: Path, known: Ownership, read: ReadPhoto) -> dict[str, str]:
    """The key of each of a photo's guesses that was renamed, with its new name."""
    confirmed = [word for place in known.places for word in place.marks.confirmed]
    if not (known.rejected or (confirmed and apart_from(confirmed, known.own))):
        return {}
    changes = WordChanges.of(known)
    if not changes.gained:
        return {}
    photo = photo.absolute()
    renames = {}
    for word in sorted(changes.lost_guesses):
        new_word = _survey_of(photo.parent).replacement(word, photo, changes, read)
        if new_word in changes.gained:
            renames[word] = changes.gained[new_word]
    return renames


def with_renames(known: Ownership, place: Place, renames: Mapping[str, str]) -> Place:
    """A file as it would be had the manager also renamed the marks, and the lists it ignores."""
    lists, marks = dict(place.lists), place.marks
    staying = keys([*known.own, *SUBJECT.spell([*known.own, *known.suggested()])])
    for old in among([*known.guesses, *marks.confirmed], renames):
        before = Holdings(lists)
        lists = Holdings(lists, staying).without([old], written=[old])
        for field, entries in lists.items():
            if before.lists(field, old) and entries != before.entries[field]:
                lists[field] = extended(field, entries, field.spell([renames[key(old)]]))

    def renamed(word: str) -> str:
        return renames.get(key(word), word)

    marks = replace(
        marks,
        added={renamed(word): write for word, write in marks.added.items()},
        renamed=distinct(map(renamed, [*marks.renamed, *among(marks.added, renames)])),
        confirmed=list(map(renamed, marks.confirmed)),
    )
    return replace(place, lists=lists, marks=marks)


def find_renames(photos: Mapping[Path, WordChanges]) -> dict[str, str]:
    """The keys of the words that were renamed in a folder, each with the key of its new name."""
    present = set[str]().union(*(changes.present for changes in photos.values()))
    lost_from, surely_added_to = defaultdict[str, set[Path]](set), defaultdict[str, set[Path]](set)
    for photo, changes in photos.items():
        for word in (changes.lost_guesses | changes.lost_own) - present:
            lost_from[word].add(photo)
        if changes.is_complete:
            for word in changes.gained:
                surely_added_to[word].add(photo)

    # Words that left the very same photos cannot be told apart, and are judged together.
    groups = defaultdict[frozenset[Path], list[str]](list)
    for word, losers in sorted(lost_from.items()):
        groups[frozenset(losers)].append(word)
    renames: dict[str, str] = {}
    for group, old_words in groups.items():
        gained = {word for photo in group for word in photos[photo].gained}
        new_here_only = [word for word in gained if set() < surely_added_to[word] <= group]
        new_words = _replacements(old_words, new_here_only, {it: photos[it] for it in group})
        if len(new_words) <= len(old_words):  # Or else some were typed, and nobody knows which.
            renames |= _paired_by_spelling(old_words, new_words)
    return renames


def _replacements(
    old_words: list[str], candidates: list[str], losers: Mapping[Path, WordChanges]
) -> list[str]:
    """The candidates that stand in for the old words on the photos which lost those."""
    photos_with: dict[str, int] = {}
    for word in candidates:
        gainers = [photo for photo, changes in losers.items() if word in changes.gained]
        is_on_all = all(word in changes.present for changes in losers.values())
        # That is no correction of a guess, so the other photos may have lost theirs earlier.
        replaced_own = any(losers[photo].lost_own.intersection(old_words) for photo in gainers)
        # A raw file and its JPEG are corrected together, and count once.
        count = len({photo.stem for photo in gainers})
        if count >= _FEWEST_PHOTOS and (is_on_all or replaced_own):
            photos_with[word] = count
    most = max(photos_with.values(), default=0)
    return sorted(word for word, count in photos_with.items() if count == most)


def _paired_by_spelling(old_words: list[str], new_words: list[str]) -> dict[str, str]:
    def likeness(pair: tuple[str, str]) -> float:
        return SequenceMatcher(None, *pair).ratio()

    pairs: dict[str, str] = {}
    for old, new in sorted(product(old_words, new_words), key=likeness, reverse=True):
        if old not in pairs and new not in pairs.values():
            pairs[old] = new
    return pairs


class _Finding(NamedTuple):
    """What became of the guesses that one photo lost, when it looked as `changes` says."""

    changes: WordChanges
    renames: Mapping[str, str]


class _Survey:
    """What is known of one folder, so that it is not read again for each of its photos.

    A finding also outlasts the evidence for it, which `undo` removes photo by photo.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._photo_with: dict[str, Path] = {}
        self._findings: dict[Path, _Finding] = {}

    def replacement(
        self, word: str, photo: Path, changes: WordChanges, read: ReadPhoto
    ) -> str | None:
        """The key of the new name of a word that a photo has lost, if it was renamed."""
        finding = self._findings.get(photo)
        if finding and (word in finding.renames or finding.changes == changes):
            return finding.renames.get(word)

        # Nearly always some photo still has the word, and the last one that did is tried first.
        witness = self._photo_with.get(word)
        if witness and (seen := _changes_of(witness, read)) and word in seen.present:
            return None
        photos = {}
        for other in self._photos():
            if seen := _changes_of(other, read):
                photos[other] = seen
                self._photo_with |= dict.fromkeys(seen.present, other)
                if word in seen.present:
                    return None

        renames = find_renames(photos)
        for other, seen in photos.items():
            if seen.lost_guesses:
                earlier = self._findings[other].renames if other in self._findings else {}
                self._findings[other] = _Finding(seen, {**earlier, **renames})
        return renames.get(word)

    def _photos(self) -> Iterator[Path]:
        if os.access(self._folder, os.R_OK):
            for file in self._folder.iterdir():
                if file.suffix.lower() in PHOTO_SUFFIXES and not file.name.startswith("."):
                    yield file


@lru_cache(maxsize=256)
def _survey_of(folder: Path) -> _Survey:
    return _Survey(folder)


def _changes_of(photo: Path, read: ReadPhoto) -> WordChanges | None:
    try:
        return WordChanges.of(read(photo))
    except InputError:
        return None  # Whoever reads that photo for its own sake reports it.
