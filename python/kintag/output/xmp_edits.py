"""What XMP's lists become when kintag adds words or takes them back, in a sidecar or a photo."""

from collections.abc import Sequence

from kintag.collection.metadata.keywords import own_words
from kintag.collection.metadata.lists import (
    ADDED,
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
    keys,
    levels,
    merged,
    standing,
    without_added,
    without_stale_copies,
)

WHOLE_FILE = "sidecar"
"""Among the created, beside the names of lists: kintag made the file itself."""


def with_words(
    lists: Lists, words: list[str], elsewhere: Sequence[Lists], legacy: list[str]
) -> dict[Property, list[str]]:
    """The lists with new words, and the marks that tell those from the person's.

    Args:
        lists: The place that is written to.
        words: None of which it has yet.
        elsewhere: The photo's other XMP. Programs that find a list here ignore the same list
            there, so a new list starts with all that the photo already has.
        legacy: The photo's IPTC keywords and XPKeywords, carried over likewise.
    """
    everywhere = merged([lists, *elsewhere])
    theirs = without_added(everywhere, everywhere)
    own = own_words([lists, *elsewhere], legacy)
    has_levels = any(len(levels(word)) > 1 for word in [*own, *words])

    # A level that was there before is the person's, though one of our words now needs it too.
    needed = distinct(entries(SUBJECT, words))
    fresh = apart_from(needed, [*theirs[SUBJECT], *entries(SUBJECT, own)])
    after = dict(lists)
    after[VERSION] = [MARKS_VERSION]
    after[ADDED] = [*lists[ADDED], *words]
    after[KEPT] = distinct([*lists[KEPT], *apart_from(needed, fresh)])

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
    return after


def without_words(
    lists: Lists, elsewhere: Sequence[Lists], legacy: list[str]
) -> dict[Property, list[str]]:
    """The lists as they would be had kintag never written, but for a note of deleted words."""
    rejected = distinct([*lists[REJECTED], *apart_from(lists[ADDED], standing(lists))])
    after = without_added(without_stale_copies(lists), lists)
    after |= {ADDED: [], KEPT: [], CREATED: [], REJECTED: rejected}
    after[VERSION] = [MARKS_VERSION] if rejected else []

    # A list that kintag made goes too, unless it has become the only home of a word.
    created = [name for name in KEYWORD_LISTS if name.local_name in lists[CREATED]]
    bare = {name: [] if name in created else after[name] for name in Property}
    kept, left = (keys(own_words([place, *elsewhere], legacy)) for place in (after, bare))
    return bare if kept <= left else after
