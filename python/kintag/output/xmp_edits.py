"""What XMP's lists become when kintag adds words or takes them back, in a sidecar or a photo."""

from kintag.collection.metadata.keywords import PhotoKeywords
from kintag.collection.metadata.lists import (
    ADDED,
    COPIED,
    CREATED,
    KEPT,
    KEYWORD_LISTS,
    MARKS_VERSION,
    REJECTED,
    SUBJECT,
    TAGS,
    VERSION,
    Lists,
    Property,
    apart_from,
    distinct,
    entries,
    fits,
    key,
    keys,
    levels,
    merged,
    standing,
    without_added,
    without_stale_copies,
    words_in,
)

WHOLE_FILE = "sidecar"
"""Among the created, beside the names of lists: kintag made the file itself."""


def with_words(found: PhotoKeywords, lists: Lists, words: list[str]) -> dict[Property, list[str]]:
    """The lists with new words, and the marks that tell those from the person's.

    Programs that find a list here ignore the same list in the photo's other files, and its IPTC
    keywords, so a new list starts with copies of all that the photo already has.

    Args:
        found: All of the photo's keywords.
        lists: The place that is written to.
        words: None of which it has yet.
    """
    places = [found.current(lists), *found.elsewhere(lists)]
    everywhere = merged(places)
    theirs = without_added(everywhere, everywhere)
    own = found.own_in(places)
    has_levels = any(len(levels(word)) > 1 for word in [*own, *words])

    # A level that was there before is the person's, though one of our words now needs it too.
    needed = distinct(entries(SUBJECT, words))
    fresh = apart_from(needed, [*theirs[SUBJECT], *entries(SUBJECT, own)])
    after = dict(lists)
    after[VERSION] = [MARKS_VERSION]
    after[ADDED] = [*lists[ADDED], *words]
    after[KEPT] = distinct([*lists[KEPT], *places[0][KEPT], *apart_from(needed, fresh)])

    for name in KEYWORD_LISTS:
        new = fresh if name is SUBJECT else entries(name, [w for w in words if fits(name, w)])
        if not lists[name]:
            # Immich ignores dc:subject, so Lightroom's list is made for flat words too.
            if name is TAGS and not (has_levels or everywhere[name]):
                continue
            ours = [word for word in standing(lists) if fits(name, word)]
            new = [*theirs[name], *entries(name, [*own, *ours]), *new]
            after[CREATED] = distinct([*after[CREATED], name.local_name])
        after[name] = [*lists[name], *apart_from(distinct(new), lists[name])]

    arrived = apart_from(words_in(without_added(after, after)), words_in(lists))
    originals = keys(found.originals(lists))
    after[COPIED] = distinct([*lists[COPIED], *(w for w in arrived if key(w) in originals)])
    return after


def without_words(found: PhotoKeywords, lists: Lists) -> dict[Property, list[str]]:
    """The lists as they would be had kintag never written, but for a note of deleted words."""
    rejected = distinct([*lists[REJECTED], *apart_from(lists[ADDED], standing(lists))])
    current = found.current(lists)
    after = without_added(without_stale_copies(current), current)
    after |= {ADDED: [], KEPT: [], COPIED: [], CREATED: [], REJECTED: rejected}
    after[VERSION] = [MARKS_VERSION] if rejected else []

    # A list that kintag made goes too, unless it has become the only home of a word.
    created = [name for name in KEYWORD_LISTS if name.local_name in lists[CREATED]]
    bare = {name: [] if name in created else after[name] for name in Property}
    # Marks in other files would hide a word that the person has typed here.
    unmarked: Lists = {ADDED: [], KEPT: []}
    elsewhere = [{**without_added(other, other), **unmarked} for other in found.elsewhere(lists)]
    kept, left = (keys(found.own_in([place, *elsewhere])) for place in (after, bare))
    return bare if kept <= left else after
