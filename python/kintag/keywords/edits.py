"""What a file's lists and marks become when kintag adds or removes guesses."""

import re
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from kintag.keywords.fields import (
    FIELDS,
    HIERARCHY,
    IPTC,
    SUBJECT,
    TAGS,
    Field,
    Lists,
    in_xmp,
    merged,
    words_in,
)
from kintag.keywords.keyword_file import KeywordFile
from kintag.keywords.marks import Marks
from kintag.keywords.ownership import Ownership
from kintag.keywords.spelling import among, apart_from, distinct, key, keys, levels
from kintag.keywords.variants import EntryIndex, variants_of

_COARSEST_FILE_TIME_NS = 2 * 10**9  # FAT's.


def with_guesses(
    ownership: Ownership,
    file: KeywordFile,
    words: list[str],
    *,
    is_ours: bool,
    outdated: Iterable[str] = (),
) -> KeywordFile:
    """The file with these guesses, and its earlier ones, in every list that a program may read.

    Args:
        is_ours: Whether it is a sidecar that kintag made, and no other program has changed.
        outdated: Guesses that another of the photo's files keeps, and this one is not to copy.
    """
    # A program that finds keywords in a sidecar ignores the photo's, so a sidecar's first lists
    # copy the words of all files. Lists that the user already has there are left as they are.
    copies_all_files = not file.is_photo and (is_ours or not file.lists)
    sources: Sequence[KeywordFile] = [file]
    if copies_all_files:
        sources = ownership.files
    user_lists = merged(ownership.valid_user_lists[source] for source in sources)
    if file.is_photo and not words_in(user_lists):
        # New XMP will hide the keywords in IPTC and EXIF, so it copies those that count.
        own_entries = SUBJECT.entries_for(ownership.own)
        for field, entries in file.lists.items():
            if not field.namespace:
                user_lists[field] = among(entries, own_entries)
    if copies_all_files and (ignored := ownership.ignored_iptc()):
        user_lists[IPTC] = ignored
    own = words_in(user_lists)
    already_here = words_in(in_xmp(ownership.user_lists.get(file, {})), machine_tags=True)
    earlier = apart_from(_earlier_guesses(ownership, file, sources), outdated)
    guesses = distinct([*earlier, *words])
    before, marks = _without_unwanted_guesses(ownership, file)

    # An entry that a guess shares with the user's words stays the user's, and is not written again.
    kept = words_to_protect(ownership, [*ownership.guesses, *words], ownership.omitted_levels(file))
    index = EntryIndex(before, keys(kept))
    lists = dict(before)
    fields = _fields_to_write(ownership, file, user_lists, [*own, *guesses])
    new_fields: list[Field] = []
    newly_listed: set[str] = set()
    for field in fields:
        # Programs skip an empty list, so filling one hides the user's words as a new one would.
        if before.get(field) or (field in before and not own):
            missing = [
                word
                for word in filter(field.can_hold, guesses)
                if not index.has_in_list(field, word)
            ]
            newly_listed.update(missing)
            user_entries = field.entries_for(apart_from(own, already_here))
        else:
            new_fields.append(field)
            missing = guesses
            user_entries = [*user_lists.get(field, ()), *field.entries_for(own)]
        guess_entries = apart_from(field.entries_for(missing), kept)
        lists[field] = extended(field, before.get(field, []), user_entries + guess_entries)

    newly_copied = apart_from(words_in(user_lists, machine_tags=True), already_here)
    copied = distinct([*marks.copied, *newly_copied])
    mirrored = list(marks.mirrored)
    if new_fields:
        mirrored = distinct(
            [*mirrored, *filter(EntryIndex(file.preexisting(before)).has_in_any_list, own)]
        )
    owned: Sequence[str] = ()
    if guesses:
        owned = apart_from(own, [*copied, *mirrored])
    this_write = max(marks.added.values(), default=-1) + 1
    written_now = [word for word in guesses if word in newly_listed or word not in marks.added]
    marks = replace(
        marks,
        present=True,
        added=marks.added | dict.fromkeys(written_now, this_write),
        lists=[field.name for field in fields],
        renamed=apart_from(marks.renamed, apart_from(words, marks.added)),
        kept=kept,
        copied=copied,
        mirrored=mirrored,
        owned=owned,
        created=distinct([*marks.created, *(field.name for field in new_fields)]),
    )
    after = without_hiding_list(ownership, file, replace(file, lists=lists, marks=marks))
    return with_modified_time(after, time.time_ns())


def _earlier_guesses(
    ownership: Ownership, file: KeywordFile, sources: Sequence[KeywordFile]
) -> list[str]:
    """The guesses of earlier writes that a file's marks are to name."""
    earlier = [word for source in sources for word in ownership.wanted_guesses(source)]
    if file.lists:  # Copies get marks of their own, as digiKam may overwrite the other file's.
        marked = [word for other in ownership.files for word in ownership.wanted_guesses(other)]
        earlier += apart_from(
            filter(ownership.indexes[file].has_word, marked), ownership.doubtful(file)
        )
    return earlier


def without_hiding_list(
    ownership: Ownership, before: KeywordFile, after: KeywordFile
) -> KeywordFile:
    """`after` without a TagsList that kintag made, if that would hide a word such as `B/W`.

    digiKam and Immich read no other list where there is a TagsList, which has no way to hold a
    slash. Without it they read lr:hierarchicalSubject, which has.
    """
    lists = after.lists
    marks = after.marks
    if TAGS not in lists or TAGS.name not in marks.created:
        return after
    index = EntryIndex(lists)
    unsupported = [word for word in words_in(in_xmp(lists)) if not TAGS.can_hold(word)]
    hidden = [word for word in unsupported if not index.has_in_list(TAGS, word)]
    if any(
        TAGS in other.preexisting(other.lists) for other in ownership.files if other is not before
    ):
        # Immich would fall back on that one, which lacks the guesses. Only the user's words that
        # programs have shown from this file are worth that.
        hidden = among(hidden, words_in(before.preexisting(ownership.user_lists.get(before, {}))))
    if not hidden:
        return after
    others = {field: entries for field, entries in lists.items() if field is not TAGS}
    if apart_from(words_in(lists), words_in(others)):  # Immich saves words to this list alone.
        return after
    marks = replace(
        marks,
        lists=[name for name in marks.lists if name != TAGS.name],
        created=[name for name in marks.created if name != TAGS.name],
    )
    return replace(after, lists=others, marks=marks)


def without_guesses(ownership: Ownership, file: KeywordFile, words: Collection[str]) -> KeywordFile:
    """The file without these guesses and their copies, unless the user may have typed them."""
    marks = file.marks
    unwanted = keys(words)
    written = [word for word in marks.added if key(word) in unwanted]
    lists = ownership.indexes[file].without(apart_from(words, ownership.doubtful(file)), written)
    if lists == ownership.indexes[file].entries:
        lists = dict(file.lists)
    if written and ownership.retyped and SUBJECT in lists:
        lists[SUBJECT] = list(_without_repeats(lists[SUBJECT], ownership.retyped))
    lists = without_empty_new_lists(lists, marks)
    rejected = keys(ownership.rejected)
    marks = replace(
        marks,
        added={word: marks.added[word] for word in apart_from(marks.added, words)},
        rejected=distinct([*marks.rejected, *(word for word in written if key(word) in rejected)]),
    )
    return replace(file, lists=lists, marks=marks)


def without_empty_new_lists(lists: Lists, marks: Marks) -> dict[Field, list[str]]:
    """Drop the lists that kintag made, if they have become empty."""
    return {
        field: entries
        for field, entries in lists.items()
        if entries or field.name not in marks.created
    }


def with_derived_lists_updated(before: KeywordFile, after: KeywordFile) -> KeywordFile:
    """`after`, with the words that it has lost since `before` gone from its derived lists too."""
    if not after.derived_lists:
        return after

    def flat_entries(file: KeywordFile) -> list[str]:
        return SUBJECT.entries_for(words_in(in_xmp(file.lists), machine_tags=True))

    lost = apart_from(
        [*flat_entries(before), *SUBJECT.entries_for(before.marks.added)], flat_entries(after)
    )
    derived_lists = {}
    for field, entries in after.derived_lists.items():
        remaining = apart_from(entries, lost)
        if remaining or not entries:
            derived_lists[field] = remaining
    return replace(after, derived_lists=derived_lists)


def _fields_to_write(
    ownership: Ownership, file: KeywordFile, user_lists: Lists, words: list[str]
) -> list[Field]:
    fields = {SUBJECT, HIERARCHY, *in_xmp(user_lists)}  # Immich does not read dc:subject.
    has_levels = any(len(levels(word)) > 1 for word in words)
    if has_levels or any(TAGS in other.lists for other in ownership.files):
        fields.add(TAGS)
    if file.iptc_is_newer and IPTC in file.lists:  # Adobe's programs then read that.
        fields.add(IPTC)
    return [field for field in reversed(FIELDS) if field in fields]


def _without_unwanted_guesses(ownership: Ownership, file: KeywordFile) -> tuple[Lists, Marks]:
    """A file's lists and marks, less the earlier guesses that are no longer wanted there."""
    unwanted = apart_from(file.marks.added, ownership.wanted_guesses(file))
    if not unwanted:
        return file.lists, file.marks
    after = without_guesses(ownership, file, unwanted)
    # Their copies in other files must stay marked.
    lingering = [
        word
        for other in ownership.files
        for word in apart_from(unwanted, [*other.marks.added, *ownership.own])
        if ownership.indexes[other].has_word(word)
    ]
    withdrawn = apart_from(lingering, ownership.rejected)
    still_marked = {word: file.marks.added[word] for word in apart_from(lingering, withdrawn)}
    added = after.marks.added | still_marked
    withdrawn = distinct([*after.marks.withdrawn, *withdrawn])
    return after.lists, replace(after.marks, added=added, withdrawn=withdrawn)


def words_to_protect(
    ownership: Ownership, guesses: list[str], more: Iterable[str] = ()
) -> list[str]:
    """The user's words that could be mistaken for a level or a variant of these guesses."""
    shared = set[str]().union(*(variants_of(word).all for word in guesses))
    words = [word for lists in ownership.user_lists.values() for word in words_in(lists)]
    words += more
    return distinct(word for word in words if keys([word, *re.split("[,;]", word)]) & shared)


def extended(field: Field, entries: list[str], more: list[str]) -> list[str]:
    """A list with those of `more` that it lacks."""
    present = keys(map(field.word, entries))
    longer = list(entries)
    for entry in more:
        entry_key = key(field.word(entry))
        if entry_key not in present:
            present.add(entry_key)
            longer.append(entry)
    return longer


def _without_repeats(entries: list[str], repeated: set[str]) -> Iterator[str]:
    """The entries, with only the first of those whose key is in `repeated`."""
    seen = set()
    for entry in entries:
        if key(entry) not in seen:
            yield entry
        seen |= {key(entry)} & repeated


def with_modified_time(file: KeywordFile, now: int | None) -> KeywordFile:
    """The file with the modification time `now`. None gives a photo its original time back."""
    if not file.is_photo:
        return replace(file, modified=now or time.time_ns())
    first, written = file.marks.dates or (file.modified, file.modified)
    if abs(file.modified - written) > _COARSEST_FILE_TIME_NS:  # Another program has dated it.
        first = file.modified
    marks = replace(file.marks, dates=(first, now or first))
    return replace(file, marks=marks, modified=now or first)
