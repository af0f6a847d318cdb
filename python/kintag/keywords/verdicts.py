"""What a file's lists and marks become when the user says whether words are right."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import TypeAlias

from kintag.keywords import companions
from kintag.keywords.edits import (
    extended,
    with_guesses,
    without_empty_new_lists,
    without_hiding_list,
)
from kintag.keywords.fields import SUBJECT, in_xmp, words_in
from kintag.keywords.keyword_file import KeywordFile
from kintag.keywords.marks import WHOLE_FILE
from kintag.keywords.ownership import Ownership
from kintag.keywords.photo import PhotoKeywords
from kintag.keywords.spelling import among, apart_from, distinct, keys
from kintag.keywords.variants import EntryIndex

Verdicts: TypeAlias = Mapping[str, bool | None]
"""Whether each word is right for a photo. None takes an earlier verdict back."""


def with_verdicts(
    ownership: Ownership,
    file: KeywordFile,
    verdicts: Verdicts,
    *,
    is_ours: bool,
    is_catalogued: bool,
) -> KeywordFile:
    """The file with the right words as the user's own, and the wrong ones removed and marked.

    Args:
        is_ours: Whether it is a sidecar that kintag made, and no other program has changed.
        is_catalogued: Whether a photo manager has saved it, and so may write a guess again.
    """
    right = [word for word in verdicts if verdicts[word]]
    wrong = [word for word in verdicts if verdicts[word] is False]
    unwanted = apart_from(verdicts, right)
    whole = with_guesses(ownership, file, [], is_ours=is_ours)
    marks = whole.marks

    staying = keys(apart_from([*ownership.own, *marks.added], unwanted))
    lists = EntryIndex(whole.lists, staying).without(unwanted)
    for field in [field for field in lists if field.name in marks.lists]:
        lists[field] = extended(field, lists[field], field.entries_for(right))
    lists = without_empty_new_lists(lists, marks)

    # What another file still has must stay a guess, or count as deleted.
    others = [other for other in ownership.files if other is not file]
    withdrawn = among(unwanted, ownership.guesses)
    if not is_catalogued:
        indexes = [ownership.indexes[other] for other in others]
        withdrawn = [word for word in withdrawn if any(index.has_word(word) for index in indexes)]
    own_elsewhere = [word for other in others for word in words_in(ownership.user_lists[other])]
    mirrored = []
    if marks.created:
        mirrored = list(filter(EntryIndex(whole.preexisting(lists)).has_in_any_list, right))
    copied = apart_from(marks.copied, right)
    if not file.is_photo and ownership.has_only_copies(file):
        # Once a stripped photo has a keyword again, copies that it lacks would count as deleted.
        copied = among(copied, ownership.deleted.get(file, []))
    marks = replace(
        marks,
        added={word: marks.added[word] for word in apart_from(marks.added, verdicts)},
        confirmed=[*apart_from(marks.confirmed, verdicts), *right],
        rejected=[*apart_from(marks.rejected, verdicts), *wrong],
        withdrawn=distinct([*apart_from(marks.withdrawn, right), *withdrawn]),
        kept=[*apart_from(marks.kept, verdicts), *right],
        copied=distinct([*copied, *among(wrong, own_elsewhere)]),
        mirrored=[*apart_from(marks.mirrored, verdicts), *mirrored],
        dates=(),
    )
    return without_hiding_list(ownership, file, replace(whole, lists=lists, marks=marks))


def may_have_verdicts(photo: Path) -> bool:
    """A quick test, without parsing, of whether a photo's sidecars may hold a verdict."""
    sidecars = companions.named_sidecars(photo)
    return any(companions.contains(sidecar, b"Confirmed", b"Rejected") for sidecar in sidecars)


def verdicts_to_embed(found: PhotoKeywords) -> dict[str, bool]:
    """The verdicts in a photo's sidecars that a program which reads only the photo would miss."""
    *sidecars, photo = found.ownership.files
    if not sidecars or not companions.can_hold_xmp(photo.path):
        return {}
    inside = EntryIndex(in_xmp(photo.lists))

    # A word that the photo's own marks name, and that it lacks, was deleted there on purpose.
    confirmed = apart_from(found.confirmed(), photo.marks.confirmed)
    still_marked_as_guesses = filter(inside.has_word, among(confirmed, photo.marks.added))
    missing = filterfalse(inside.has_word, apart_from(confirmed, photo.marks.added))
    verdicts = dict.fromkeys([*missing, *still_marked_as_guesses], True)

    rejected = distinct(word for sidecar in sidecars for word in sidecar.marks.rejected)
    if rejected := list(filter(EntryIndex(photo.lists, found.ownership.kept).has_word, rejected)):
        typed_again = [*found.own(), *found.ownership.doubtful(photo), *found.faces().words]
        typed_again += SUBJECT.entries_for([*found.own(), *found.suggested()])
        verdicts |= dict.fromkeys(apart_from(rejected, typed_again), False)
    return verdicts


def is_redundant(file: KeywordFile) -> bool:
    """Whether kintag made a sidecar, and it now says nothing that the photo does not."""
    marks = file.marks
    is_copy = keys(words_in(file.lists, machine_tags=True)) == keys(marks.copied)
    has_notes = marks.added or marks.rejected or marks.withdrawn
    return WHOLE_FILE in marks.created and is_copy and not has_notes
