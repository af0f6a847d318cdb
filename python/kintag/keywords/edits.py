"""What a file's lists and marks become when kintag adds guesses, or takes them back."""

import re
import time
from collections.abc import Collection, Iterable, Iterator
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
from kintag.keywords.marks import WHOLE_FILE, Marks
from kintag.keywords.ownership import Ownership
from kintag.keywords.place import Place
from kintag.keywords.spelling import among, apart_from, distinct, key, keys, levels
from kintag.keywords.traces import Holdings, traces

_COARSEST_FILE_TIME_NS = 2 * 10**9  # FAT's.


def with_guesses(
    known: Ownership, place: Place, words: list[str], *, is_ours: bool, outdated: Iterable[str] = ()
) -> Place:
    """The file with these guesses, and its earlier ones, in every list that a program may read.

    Args:
        is_ours: Whether it is a sidecar that kintag made, and no other program has changed.
        outdated: Guesses that another of the photo's files keeps, and this one is not to copy.
    """
    # A program that finds keywords in a sidecar ignores the photo's, so the first list takes them
    # along. One that is there already is as the owner wants it.
    takes_along = not place.is_photo and (is_ours or not place.lists)
    sources = known.places if takes_along else [place]
    theirs = merged(known.current[source] for source in sources)
    if place.is_photo and not words_in(theirs):  # XMP will hide the keywords of older standards.
        wanted = SUBJECT.spell(known.own)
        theirs |= {f: among(each, wanted) for f, each in place.lists.items() if not f.namespace}
    if takes_along and (uncounted := known.uncounted()):
        theirs[IPTC] = uncounted
    own = words_in(theirs)
    was_here = words_in(in_xmp(known.theirs.get(place, {})), machine_tags=True)
    earlier = [word for source in sources for word in known.standing(source)]
    if place.lists:  # Copies get marks of their own, as digiKam may overwrite the other file's.
        marked = [word for other in known.places for word in known.standing(other)]
        earlier += apart_from(filter(known.holdings[place].holds, marked), known.doubtful(place))
    guesses = distinct([*apart_from(earlier, outdated), *words])
    before, marks = _settled(known, place)

    # A level that the owner's words share stays theirs, and is left as they have it.
    kept = _kept(known, [*known.guesses, *words], known.unlisted(place))
    holdings, lists, arrived = Holdings(before, keys(kept)), dict(before), set[str]()
    fields = _fields_to_write(known, place, theirs, [*own, *guesses])
    # Programs pass over an empty list, so that filling one hides as much as making one.
    made = [field for field in fields if not (before.get(field) or (field in before and not own))]
    for field in fields:
        if field not in made:
            missing = [w for w in guesses if field.fits(w) and not holdings.lists(field, w)]
            arrived.update(missing)
            new = field.spell(apart_from(own, was_here)) + apart_from(field.spell(missing), kept)
        else:
            new = [
                *theirs.get(field, ()),
                *field.spell(own),
                *apart_from(field.spell(guesses), kept),
            ]
        lists[field] = extended(field, before.get(field, []), new)

    copied = distinct([*marks.copied, *apart_from(words_in(theirs, machine_tags=True), was_here)])
    mirrored = list(marks.mirrored)
    if made:
        mirrored = distinct([*mirrored, *filter(Holdings(place.original(before)).mentions, own)])
    newest = [word for word in guesses if word in arrived or word not in marks.added]
    marks = replace(
        marks,
        present=True,
        added=marks.added | dict.fromkeys(newest, max(marks.added.values(), default=-1) + 1),
        lists=[field.name for field in fields],
        renamed=apart_from(marks.renamed, apart_from(words, marks.added)),
        kept=kept,
        copied=copied,
        mirrored=mirrored,
        owned=apart_from(own, [*copied, *mirrored]) if guesses else (),
        created=distinct([*marks.created, *(field.name for field in made)]),
    )
    after = without_hiding_list(known, place, replace(place, lists=lists, marks=marks))
    return _dated(after, time.time_ns())


def without_hiding_list(known: Ownership, before: Place, after: Place) -> Place:
    """`after` without a TagsList that kintag made, if that would hide a word such as `B/W`.

    digiKam and Immich read no other list where there is a TagsList, which has no way to hold a
    slash. Without it they read lr:hierarchicalSubject, which has.
    """
    lists, marks = after.lists, after.marks
    if TAGS not in lists or TAGS.name not in marks.created:
        return after
    holdings = Holdings(lists)
    unfit = [word for word in words_in(in_xmp(lists)) if not TAGS.fits(word)]
    hidden = [word for word in unfit if not holdings.lists(TAGS, word)]
    if any(TAGS in other.original(other.lists) for other in known.places if other is not before):
        # Immich would fall back on that one, which lacks the guesses. Only the owner's words that
        # programs have shown from this file are worth that.
        hidden = among(hidden, words_in(before.original(known.theirs.get(before, {}))))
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


def without_guesses(known: Ownership, place: Place, words: Collection[str]) -> Place:
    """The file without these guesses and their copies, unless the owner may have typed them."""
    marks, wanted = place.marks, keys(words)
    written = [word for word in marks.added if key(word) in wanted]
    lists = known.holdings[place].without(apart_from(words, known.doubtful(place)), written)
    if lists == known.holdings[place].entries:
        lists = dict(place.lists)
    if written and known.retyped and SUBJECT in lists:
        lists[SUBJECT] = list(_once(lists[SUBJECT], known.retyped))
    lists = {
        field: each for field, each in lists.items() if each or field.name not in marks.created
    }
    rejected = keys(known.rejected)
    marks = replace(
        marks,
        added={word: number for word, number in marks.added.items() if key(word) not in wanted},
        rejected=distinct([*marks.rejected, *(word for word in written if key(word) in rejected)]),
    )
    return replace(place, lists=lists, marks=marks)


def with_shadows_following(before: Place, after: Place) -> Place:
    """`after`, less what its shadow lists repeat of the keywords and guesses that it has lost."""
    if not after.shadows:
        return after

    def flat_entries(place: Place) -> list[str]:
        return SUBJECT.spell(words_in(in_xmp(place.lists), machine_tags=True))

    lost = apart_from(
        [*flat_entries(before), *SUBJECT.spell(before.marks.added)], flat_entries(after)
    )
    shadows = {}
    for field, entries in after.shadows.items():
        remaining = apart_from(entries, lost)
        if remaining or not entries:
            shadows[field] = remaining
    return replace(after, shadows=shadows)


def cleared(known: Ownership, guesses: list[str], elsewhere: list[str]) -> dict[Place, Place]:
    """Each file without these guesses. One that needs no change stands for itself.

    Args:
        elsewhere: Those of which a caption, or a program's catalogue, has a copy.
    """
    lingering = elsewhere + [word for place in known.places for word in known.doubtful(place)]
    withdrawn = keys(apart_from(lingering, known.own))
    files = {}
    for place in known.places:
        after = without_guesses(known, place, guesses)
        noted = [*place.marks.withdrawn, *(w for w in place.marks.added if key(w) in withdrawn)]
        marks = replace(after.marks, withdrawn=distinct(noted), kept=_kept(known, known.guesses))
        if marks.added == place.marks.added and after.lists == place.lists:
            files[place] = place
        elif marks.added:
            files[place] = _dated(replace(after, marks=marks), time.time_ns())
        else:
            files[place] = _dated(replace(after, marks=replace(marks, lists=())), None)
    return files


def tidied(
    known: Ownership,
    cleared: dict[Place, Place],
    untouched: Collection[Place],
    catalogued: Collection[Place],
) -> dict[Place, Place | None]:
    """The cleared files less all of kintag's lists and marks that the owner's words can spare.

    None stands for a file that is to go.

    Args:
        untouched: The files that no program has changed.
        catalogued: Those that a photo manager has saved, which makes all their lists its own.
    """
    files, own = dict[Place, Place | None](cleared), keys(known.own)
    for place, after in cleared.items():
        ways = _tidier(known, place, after, place in untouched, place in catalogued)
        for way in ways if place.marks.added and not after.marks.added else ():
            files[place] = way
            if keys(Ownership([each for each in files.values() if each]).own) == own:
                break
    return files


def _tidier(
    known: Ownership, before: Place, place: Place, is_untouched: bool, is_catalogued: bool
) -> Iterator[Place | None]:
    """Ways to leave a file that has lost its guesses, from the one with the least of kintag's."""
    marks, original = place.marks, place.original(place.lists)
    notes = Marks(
        present=bool(marks.confirmed or marks.rejected or marks.withdrawn),
        renamed=marks.renamed,
        replaced=marks.replaced,
        confirmed=marks.confirmed,
        rejected=marks.rejected,
        withdrawn=marks.withdrawn,
        kept=marks.kept if marks.withdrawn else (),
    )
    # Copies that the owner has deleted elsewhere leave the lists that kintag made.
    rest = Holdings(place.lists).without(known.deleted[before])
    lists = {field: each for field, each in rest.items() if each} | original
    bare = original | (Holdings(in_xmp(original)).without(marks.copied) if place.is_photo else {})
    lost = apart_from(words_in(lists, machine_tags=True), words_in(bare, machine_tags=True))
    if not is_catalogued and not apart_from(lost, marks.copied if is_untouched else ()):
        if not (WHOLE_FILE in marks.created and is_untouched):
            yield replace(place, lists=bare, marks=notes)
        elif not notes.present:
            yield None
    if not notes.present:
        if is_untouched and known.retyped and SUBJECT in lists:
            yield replace(place, lists={SUBJECT: lists[SUBJECT]} | original, marks=notes)
        yield replace(place, lists=lists, marks=notes)
    yield replace(place, lists=lists)


def _fields_to_write(
    known: Ownership, place: Place, theirs: Lists, words: list[str]
) -> list[Field]:
    fields = {SUBJECT, HIERARCHY, *in_xmp(theirs)}  # Immich does not read dc:subject.
    has_levels = any(len(levels(word)) > 1 for word in words)
    if has_levels or any(TAGS in other.lists for other in known.places):
        fields.add(TAGS)
    if place.iptc_is_newer and IPTC in place.lists:  # Adobe's programs then read that.
        fields.add(IPTC)
    return [field for field in reversed(FIELDS) if field in fields]


def _settled(known: Ownership, place: Place) -> tuple[Lists, Marks]:
    """A file's lists and marks, less the earlier guesses that are no longer wanted there."""
    if not (unwanted := apart_from(place.marks.added, known.standing(place))):
        return place.lists, place.marks
    after = without_guesses(known, place, unwanted)
    # Their copies in other files must stay marked.
    lingering = [
        word
        for other in known.places
        for word in apart_from(unwanted, [*other.marks.added, *known.own])
        if known.holdings[other].holds(word)
    ]
    withdrawn = apart_from(lingering, known.rejected)
    added = after.marks.added | {w: place.marks.added[w] for w in apart_from(lingering, withdrawn)}
    withdrawn = distinct([*after.marks.withdrawn, *withdrawn])
    return after.lists, replace(after.marks, added=added, withdrawn=withdrawn)


def _kept(known: Ownership, guesses: list[str], more: Iterable[str] = ()) -> list[str]:
    """The owner's words that could pass for traces of these guesses."""
    shared = set[str]().union(*(traces(word).all for word in guesses))
    words = [word for lists in known.theirs.values() for word in words_in(lists)]
    return distinct(w for w in [*words, *more] if keys([w, *re.split("[,;]", w)]) & shared)


def extended(field: Field, entries: list[str], more: list[str]) -> list[str]:
    """A list with those of `more` that it lacks."""
    present, longer = keys(map(field.word, entries)), list(entries)
    for entry in more:
        if (found := key(field.word(entry))) not in present:
            present.add(found)
            longer.append(entry)
    return longer


def _once(entries: list[str], repeated: set[str]) -> Iterator[str]:
    seen = set()
    for entry in entries:
        if key(entry) not in seen:
            yield entry
        seen |= {key(entry)} & repeated


def _dated(place: Place, now: int | None) -> Place:
    """With the date that the file is to have: `now`, or for a photo its first one."""
    if not place.is_photo:
        return replace(place, modified=now or time.time_ns())
    first, written = place.marks.dates or (place.modified, place.modified)
    if abs(place.modified - written) > _COARSEST_FILE_TIME_NS:  # Another program has dated it.
        first = place.modified
    marks = replace(place.marks, dates=(first, now or first))
    return replace(place, marks=marks, modified=now or first)
