"""What a file's lists and marks become when the owner says whether words are right."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import TypeAlias

from kintag.keywords import companions
from kintag.keywords.edits import extended, with_guesses, without_hiding_list
from kintag.keywords.fields import SUBJECT, in_xmp, words_in
from kintag.keywords.marks import WHOLE_FILE
from kintag.keywords.ownership import Ownership
from kintag.keywords.photo import PhotoKeywords
from kintag.keywords.place import Place
from kintag.keywords.spelling import among, apart_from, distinct, keys
from kintag.keywords.traces import Holdings

Verdicts: TypeAlias = Mapping[str, bool | None]
"""Whether each word is right for a photo. None takes an earlier verdict back."""


def with_verdicts(
    known: Ownership, place: Place, verdicts: Verdicts, *, is_ours: bool, is_catalogued: bool
) -> Place:
    """The file with the right words as the owner's own, and the wrong ones gone and noted."""
    right = [word for word in verdicts if verdicts[word]]
    wrong = [word for word in verdicts if verdicts[word] is False]
    unwanted = apart_from(verdicts, right)
    whole = with_guesses(known, place, [], is_ours=is_ours)
    marks = whole.marks

    staying = keys(apart_from([*known.own, *marks.added], unwanted))
    lists = Holdings(whole.lists, staying).without(unwanted)
    for field in [field for field in lists if field.name in marks.lists]:
        lists[field] = extended(field, lists[field], field.spell(right))
    lists = {f: each for f, each in lists.items() if each or f.name not in marks.created}

    # What another file still has must stay a guess, or count as deleted.
    others = [known.holdings[other] for other in known.places if other is not place]
    lingering = [word for word in unwanted if any(other.holds(word) for other in others)]
    withdrawn = among(unwanted if is_catalogued else lingering, known.guesses)
    theirs = [w for o in known.places if o is not place for w in words_in(known.theirs[o])]
    mirrored = filter(Holdings(whole.original(lists)).mentions, right if marks.created else ())
    copied = apart_from(marks.copied, right)
    if not place.is_photo and known.has_only_copies(place):
        # Once a stripped photo has a keyword again, copies that it lacks would count as deleted.
        copied = among(copied, known.deleted.get(place, []))
    marks = replace(
        marks,
        added={word: marks.added[word] for word in apart_from(marks.added, verdicts)},
        confirmed=[*apart_from(marks.confirmed, verdicts), *right],
        rejected=[*apart_from(marks.rejected, verdicts), *wrong],
        withdrawn=distinct([*apart_from(marks.withdrawn, right), *withdrawn]),
        kept=[*apart_from(marks.kept, verdicts), *right],
        copied=distinct([*copied, *among(wrong, theirs)]),
        mirrored=[*apart_from(marks.mirrored, verdicts), *mirrored],
        dates=(),
    )
    return without_hiding_list(known, place, replace(whole, lists=lists, marks=marks))


def may_have_verdicts(photo: Path) -> bool:
    """A quick test, without parsing, of whether a photo's sidecars may hold a verdict."""
    sidecars = companions.named_sidecars(photo)
    return any(companions.contains(sidecar, b"Confirmed", b"Rejected") for sidecar in sidecars)


def verdicts_to_embed(found: PhotoKeywords) -> dict[str, bool]:
    """The verdicts in a photo's sidecars that a program which reads only the photo would miss."""
    *sidecars, photo = found.known.places
    if not sidecars or not companions.can_hold_xmp(photo.path):
        return {}
    inside = Holdings(in_xmp(photo.lists))

    # A word that the photo's own marks name, and that it lacks, was deleted there on purpose.
    confirmed = apart_from(found.confirmed(), photo.marks.confirmed)
    still_marked_as_guesses = filter(inside.holds, among(confirmed, photo.marks.added))
    missing = filterfalse(inside.holds, apart_from(confirmed, photo.marks.added))
    verdicts = dict.fromkeys([*missing, *still_marked_as_guesses], True)

    rejected = distinct(word for sidecar in sidecars for word in sidecar.marks.rejected)
    if rejected := list(filter(Holdings(photo.lists, found.known.kept).holds, rejected)):
        typed_again = [*found.own(), *found.known.doubtful(photo), *found.faces().words]
        typed_again += SUBJECT.spell([*found.own(), *found.suggested()])
        verdicts |= dict.fromkeys(apart_from(rejected, typed_again), False)
    return verdicts


def is_needless(place: Place) -> bool:
    """Whether kintag made a sidecar, and it now says nothing that the photo does not."""
    marks = place.marks
    is_copy = keys(words_in(place.lists, machine_tags=True)) == keys(marks.copied)
    has_notes = marks.added or marks.rejected or marks.withdrawn
    return WHOLE_FILE in marks.created and is_copy and not has_notes
