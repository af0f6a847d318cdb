"""Recognising that a photo manager has renamed a keyword, so that its guesses stay guesses.

A manager that renames `Anna` to `Annie` edits the lists of every photo, and leaves kintag's marks.
That looks like a correction by hand: the guess is deleted, and the user has typed another word.
Other photos can prove a correction, as by still having `Anna`. Nothing proves a rename, so a
renamed guess is neither learned nor removed. docs/keywords.md states the rule.

Keywords in XMP and tags in captions are judged apart, since no program edits both.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

from kintag.errors import InputError
from kintag.keywords.caption import Caption, CaptionMarks, marks_path
from kintag.keywords.edits import extended
from kintag.keywords.fields import SUBJECT, words_in
from kintag.keywords.keyword_file import KeywordFile
from kintag.keywords.marks import Marks
from kintag.keywords.ownership import Ownership
from kintag.keywords.spelling import among, apart_from, distinct, key, keys
from kintag.keywords.variants import EntryIndex

_AnyMarks = TypeVar("_AnyMarks", Marks, CaptionMarks)

_MIN_SIMILARITY = 0.6  # difflib's own bound for a close match.


@dataclass(frozen=True)
class WordChanges:
    """How a photo's words differ from those that its marks record. Words are given by their keys.

    Attributes:
        present: The user's words and the guesses that it has now.
        lost_guesses: Guesses, confirmed or not, that another program has removed.
        lost_own: The user's other words that are gone.
        gained: Words in a marked file that its marks do not record, with their spellings.
        is_complete: Whether the marks record all that the user had, so that `gained` is new.
        guesses: Those of `present` that are guesses.
        written: When kintag last wrote those, in nanoseconds, or 0 if the files do not show it.
        modified: When any program last saved its files.
    """

    present: set[str]
    lost_guesses: set[str]
    lost_own: set[str]
    gained: dict[str, str]
    is_complete: bool
    guesses: set[str]
    written: int
    modified: int

    def as_of(self, time: int) -> Self:
        """The changes without the guesses that kintag may have written after `time`."""
        if self.written <= time:
            return self
        return replace(self, present=self.present - self.guesses)

    @classmethod
    def of(cls, ownership: Ownership, written: int) -> Self:
        """Compare the words in all of a photo's files with their marks."""
        added: set[str] = set()
        confirmed: set[str] = set()
        recorded: set[str] = set()
        rejected: set[str] = set()
        unmarked_words: list[str] = []
        is_complete = False
        for file in ownership.files:
            marks = file.marks
            added |= keys(marks.added)
            confirmed |= keys(marks.confirmed)
            recorded |= keys([*marks.copied, *marks.mirrored, *marks.owned])
            rejected |= keys(marks.rejected)
            if marks.added or marks.confirmed:
                unmarked_words += among(ownership.own, words_in(ownership.valid_user_lists[file]))
                # A sidecar may have the new name in its marks already, and the photo not yet.
                unmarked_words += apart_from(ownership.doubtful(file), marks.added)
                is_complete |= bool(marks.created or marks.owned)

        present = keys([*ownership.own, *ownership.suggested()])
        deleted_guesses = added & keys(ownership.rejected)
        gained = {key(word): word for word in unmarked_words}
        return cls(
            present=present,
            lost_guesses=(deleted_guesses | confirmed) - present - rejected,
            lost_own=recorded - confirmed - present - rejected,
            gained={word: gained[word] for word in gained.keys() - recorded - confirmed},
            is_complete=is_complete,
            guesses=keys(ownership.suggested()),
            written=written,
            modified=max(file.modified for file in ownership.files),
        )

    @classmethod
    def of_caption(cls, caption: Caption) -> Self:
        """Compare the tags in a caption with its marks."""
        marks = caption.marks
        present = keys(caption.tags)
        gained: list[str] = []
        if marks.added:
            gained = apart_from(caption.own(), marks.owned)
        return cls(
            present=present,
            lost_guesses=keys(marks.added) - present - keys(marks.rejected),
            lost_own=keys(marks.owned) - present,
            gained={key(word): word for word in gained},
            is_complete=bool(marks.created or marks.owned),
            guesses=keys(caption.suggested()),
            written=_modified(marks_path(caption.path)),
            modified=_modified(caption.path),
        )


def _modified(file: Path) -> int:
    try:
        return file.stat().st_mtime_ns
    except OSError:
        return 0


ReadChanges = Callable[[Path], WordChanges]
"""Reads a photo or a caption as it is stored, or raises an `InputError`."""


def renames_in(
    file: Path, changes: WordChanges, read: ReadChanges, suffixes: Set[str]
) -> dict[str, str]:
    """The key of each guess of a photo or a caption that was renamed, with its new name.

    Args:
        suffixes: The extensions of the files in its folder that it is compared with.
    """
    if not changes.gained:
        return {}
    file = file.absolute()
    finder = _finder_for(file.parent, frozenset(suffixes))
    renames = {}
    for word in sorted(changes.lost_guesses):
        new_word = finder.replacement(word, file, changes, read)
        if new_word in changes.gained:
            renames[word] = changes.gained[new_word]
    return renames


def with_renames(
    ownership: Ownership, file: KeywordFile, renames: Mapping[str, str]
) -> KeywordFile:
    """A file as it would be had the manager also renamed the marks, and the lists it ignores."""
    lists = dict(file.lists)
    marks = file.marks
    staying = keys([*ownership.own, *SUBJECT.entries_for([*ownership.own, *ownership.suggested()])])
    for old in among([*ownership.guesses, *marks.confirmed], renames):
        before = EntryIndex(lists)
        lists = EntryIndex(lists, staying).without([old], written=[old])
        for field, entries in lists.items():
            if before.has_in_list(field, old) and entries != before.entries[field]:
                lists[field] = extended(field, entries, field.entries_for([renames[key(old)]]))

    confirmed = [renames.get(key(word), word) for word in marks.confirmed]
    marks = replace(
        _with_names_noted(marks, renames),
        added={renames.get(key(word), word): write for word, write in marks.added.items()},
        confirmed=confirmed,
    )
    return replace(file, lists=lists, marks=marks)


def caption_with_renames(caption: Caption, renames: Mapping[str, str]) -> Caption:
    """A caption as it would be had the program also renamed its marks."""
    added = [renames.get(key(word), word) for word in caption.marks.added]
    return replace(caption, marks=replace(_with_names_noted(caption.marks, renames), added=added))


def _with_names_noted(marks: _AnyMarks, renames: Mapping[str, str]) -> _AnyMarks:
    """The marks, with the new and the old names of the renamed guesses."""
    old_names: list[str] = among(marks.added, renames)
    new_names: list[str] = [renames[key(word)] for word in old_names]
    return replace(
        marks,
        renamed=distinct([*apart_from(marks.renamed, old_names), *new_names]),
        replaced=distinct([*apart_from(marks.replaced, new_names), *old_names]),
    )


class Replacement(NamedTuple):
    """The guesses of one photo that its folder shows as renamed, by their old and new names."""

    old_names: Sequence[str]
    new_names: Sequence[str]


def find_corrections(replacements: Mapping[Path, Replacement], present: Set[str]) -> list[Path]:
    """The photos whose guesses were corrected by hand, as a whole collection shows.

    Args:
        present: The keys of the words and guesses that any photo of the collection has.
    """

    def pairs(replacement: Replacement) -> Iterator[tuple[str, str]]:
        return product(keys(replacement.old_names), keys(replacement.new_names))

    shots = defaultdict[tuple[str, str], set[Path]](set)
    for photo, replacement in replacements.items():
        for pair in pairs(replacement):
            shots[pair].add(photo.with_suffix(""))  # A raw file and its JPEG count once.
    # The old name alone proves too little: a model that still has it may have written it since.
    return [
        photo
        for photo, replacement in replacements.items()
        if keys(replacement.old_names) <= present
        and all(len(shots[pair]) == 1 for pair in pairs(replacement))
    ]


def find_renames(photos: Mapping[Path, WordChanges]) -> dict[str, str]:
    """The keys of the words that were renamed in a folder, each with the key of its new name."""
    present = set[str]().union(*(changes.present for changes in photos.values()))
    lost_from: defaultdict[str, set[Path]] = defaultdict(set)
    surely_added_to: defaultdict[str, set[Path]] = defaultdict(set)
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
        changes_in_group = {photo: photos[photo] for photo in group}
        new_words = _replacements(old_words, new_here_only, changes_in_group)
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
        if is_on_all or replaced_own:
            photos_with[word] = len(gainers)
    most = max(photos_with.values(), default=0)
    return sorted(word for word, count in photos_with.items() if count == most)


def _paired_by_spelling(old_words: list[str], new_words: list[str]) -> dict[str, str]:
    def similarity(pair: tuple[str, str]) -> float:
        return SequenceMatcher(None, *pair).ratio()

    # If there are more new words than old, some were typed, and only similarity shows which.
    min_similarity = 0.0
    if len(new_words) > len(old_words):
        min_similarity = _MIN_SIMILARITY
    pairs: dict[str, str] = {}
    for old, new in sorted(product(old_words, new_words), key=similarity, reverse=True):
        is_unpaired = old not in pairs and new not in pairs.values()
        if is_unpaired and similarity((old, new)) >= min_similarity:
            pairs[old] = new
    return pairs


class _CachedRenames(NamedTuple):
    """The renames that were found for a photo with these lost guesses and gained words."""

    lost_guesses: set[str]
    gained: dict[str, str]
    renames: Mapping[str, str]


class _RenameFinder:
    """Finds the renames among one folder's photos or captions.

    It caches them, so that the folder is not read again for each photo, and so that they are still
    known while `undo` removes the evidence photo by photo.
    """

    def __init__(self, folder: Path, suffixes: Set[str]) -> None:
        self._folder = folder
        self._suffixes = suffixes
        self._photo_with: dict[str, Path] = {}
        self._cache: dict[Path, _CachedRenames] = {}

    def replacement(
        self, word: str, photo: Path, changes: WordChanges, read: ReadChanges
    ) -> str | None:
        """The key of the new name of a word that a photo has lost, if it was renamed."""
        cached = self._cache.get(photo)
        if cached:
            is_current = word in cached.lost_guesses and cached.gained == changes.gained
            if is_current or word in cached.renames:
                return cached.renames.get(word)

        # Nearly always some photo still has the word, and the last one that did is tried first.
        likely_holder = self._photo_with.get(word)
        if likely_holder:
            seen = _changes_of(likely_holder, read, changes.modified)
            if seen and word in seen.present:
                return None
        photos = {}
        for other in self._photos():
            if seen := _changes_of(other, read, changes.modified):
                photos[other] = seen
                self._photo_with |= dict.fromkeys(seen.present, other)
                if word in seen.present:
                    return None

        renames = find_renames(photos)
        for other, seen in photos.items():
            if seen.lost_guesses:
                known = renames
                if other in self._cache:
                    known = {**self._cache[other].renames, **renames}
                self._cache[other] = _CachedRenames(seen.lost_guesses, seen.gained, known)
        return renames.get(word)

    def _photos(self) -> Iterator[Path]:
        if os.access(self._folder, os.R_OK):
            for file in self._folder.iterdir():
                if file.suffix.lower() in self._suffixes and not file.name.startswith("."):
                    yield file


@lru_cache(maxsize=256)
def _finder_for(folder: Path, suffixes: frozenset[str]) -> _RenameFinder:
    return _RenameFinder(folder, suffixes)


def _changes_of(photo: Path, read: ReadChanges, time: int) -> WordChanges | None:
    try:
        return read(photo).as_of(time)
    except (InputError, OSError):
        return None  # Whoever reads that photo for its own sake reports it.
