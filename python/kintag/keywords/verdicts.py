"""What a file's lists and marks become when the owner says whether words are right."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeAlias

from kintag.keywords.edits import extended, with_guesses, without_hiding_list
from kintag.keywords.fields import words_in
from kintag.keywords.marks import WHOLE_FILE
from kintag.keywords.ownership import Ownership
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
    marks = replace(
        marks,
        added={word: marks.added[word] for word in apart_from(marks.added, verdicts)},
        confirmed=[*apart_from(marks.confirmed, verdicts), *right],
        rejected=[*apart_from(marks.rejected, verdicts), *wrong],
        withdrawn=distinct([*apart_from(marks.withdrawn, right), *withdrawn]),
        kept=[*apart_from(marks.kept, verdicts), *right],
        copied=distinct([*apart_from(marks.copied, right), *among(wrong, theirs)]),
        mirrored=[*apart_from(marks.mirrored, verdicts), *mirrored],
        dates=(),
    )
    return without_hiding_list(known, place, replace(whole, lists=lists, marks=marks))


def is_needless(place: Place) -> bool:
    """Whether kintag made a sidecar, and it now says nothing that the photo does not."""
    marks = place.marks
    is_copy = keys(words_in(place.lists, machine_tags=True)) == keys(marks.copied)
    has_notes = marks.added or marks.rejected or marks.withdrawn
    return WHOLE_FILE in marks.created and is_copy and not has_notes
