"""Whose word is whose, among a photo and its sidecars.

Start at "The states of a word" in docs/keywords.md. Its tables name the member that gives each
state, and have worked examples, which tests/keywords/test_states.py runs.

The terms used here: a *place* is one file, the photo or a sidecar. A *list* is one property that
holds keywords, such as dc:subject, and an *entry* is one text in a list. A *word* may take several
entries: `Places|Paris` is one in a list of paths, and two in a flat list. A *guess* is a word that
kintag wrote, and the *marks* in a file say which those are.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import filterfalse

from kintag.keywords.fields import IPTC, SUBJECT, Field, Lists, in_xmp, merged, paths_in, words_in
from kintag.keywords.place import Place
from kintag.keywords.spelling import among, apart_from, distinct, keys, levels
from kintag.keywords.traces import Holdings, repeated, without_joined_copies


class Ownership:
    """The verdict on each word in some files.

    Attributes:
        guesses: What kintag wrote to any of the files. Programs copy words without their marks,
            so the marks in one file hold for all.
        retyped: The keys of guesses, and of their levels, that the owner has typed again.
        kept: The keys of all entries that are the owner's, though a guess could have left them.
        theirs: Each file's lists without the guesses.
    """

    def __init__(self, places: Sequence[Place]) -> None:
        self.places = places
        self.guesses = distinct(w for p in places for w in (*p.marks.added, *p.marks.withdrawn))
        self.retyped: set[str] = set()
        for place in places if self.guesses else ():
            self.retyped |= repeated(place.lists, self.guesses)
        self.kept = kept = keys(w for place in places for w in place.marks.kept) | self.retyped
        lists = without_joined_copies([place.lists for place in places], self.guesses, kept)
        self.holdings = {p: Holdings(each, kept) for p, each in zip(places, lists, strict=True)}
        self.theirs = {p: self.holdings[p].without(self.guesses, p.marks.added) for p in places}

    @cached_property
    def own(self) -> list[str]:
        """The owner's words."""
        return words_in(merged(map(self._telling, self.places)))

    @cached_property
    def current(self) -> dict[Place, Lists]:
        """Each file's entries that count: the owner's, and not deleted in another list."""
        return {
            place: Holdings(lists).without(self.deleted[place]) if self.deleted[place] else lists
            for place, lists in self._counted.items()
        }

    @cached_property
    def deleted(self) -> dict[Place, list[str]]:
        """The owner's words that may linger in a file, though deleted there or in its sidecar."""
        each = {place: list(self._deleted_in(place)) for place in self.places}
        every = [word for words in each.values() for word in words]
        return {place: every if place.is_photo else words for place, words in each.items()}

    @cached_property
    def rejected(self) -> list[str]:
        """The guesses that the owner has deleted."""
        words = [word for place in self.places for word in place.marks.rejected]
        unmarked = [p for p in self.places if not (p.marks.present or p.is_photo or p.is_shared)]
        for marked in self.places:
            for place in [marked, *unmarked] if marked.marks.added else ():
                words += self._rejected_in(place, marked.marks.added)
        return distinct(words)

    def standing(self, place: Place) -> list[str]:
        """The guesses that kintag wrote to a file, and that are still wanted there."""
        held = [word for word in place.marks.added if self.holdings[place].holds(word)]
        return apart_from(held, self.rejected)

    def suggested(self) -> list[str]:
        """The guesses that any file holds, and that the owner has neither deleted nor given."""
        held = [w for w in self.guesses if any(each.holds(w) for each in self.holdings.values())]
        return apart_from(held, [*self.own, *self.rejected]) if held else []

    def doubtful(self, place: Place) -> list[str]:
        """The guesses in a file that kintag did not put there, and that may have been typed.

        A program that copies keywords takes them all. So a guess in a sidecar is a copy if the
        file has those that were written with it and before it too. In a photo that is no proof,
        since its owner may tag it in a program that never shows the sidecar.

        A renamed guess is doubtful in every file, since a correction on each photo of a folder
        that had it looks just like a rename.
        """
        holds, copies = self.holdings[place].holds, list(place.marks.added)
        for other in self.places if not (place.is_shared or place.is_photo) else ():
            added = other.marks.added
            wanted = apart_from(added, [*other.marks.rejected, *self._rejected_in(other, added)])
            missed = [added[word] for word in wanted or added if not holds(word)]
            first_missed = min(missed, default=float("inf"))
            copies += [word for word, written in added.items() if written < first_missed]
        if renamed := [word for other in self.places for word in other.marks.renamed]:
            copies = apart_from(copies, apart_from(renamed, self.rejected))
        if not (doubtful := apart_from(filter(holds, self.guesses), copies)):
            return []
        entries, theirs = self.holdings[place].entries, self.theirs[place]
        rest = Holdings({field: apart_from(entries[field], theirs[field]) for field in theirs})
        return list(filter(rest.mentions, doubtful))

    def uncounted(self) -> list[str]:
        """The IPTC keywords that are not learned, since XMP has others. darktable shows them."""
        photo = self.places[-1]
        if IPTC in self._counted[photo] or not (entries := self.theirs[photo].get(IPTC)):
            return []
        shown = [*words_in(self._counted[photo], machine_tags=True), *self.deleted[photo]]
        return Holdings({IPTC: entries}).without(shown)[IPTC]

    def unlisted(self, place: Place) -> list[str]:
        """The levels of a file's paths that its own dc:subject lacks, and is to go on lacking."""
        lists = place.original(self.theirs.get(place, {}))
        return (
            apart_from(SUBJECT.spell(paths_in(lists)), lists[SUBJECT]) if SUBJECT in lists else []
        )

    @cached_property
    def older_standards_count(self) -> bool:
        """Whether IPTC and Windows' keywords are read: if the owner's XMP has none."""
        return not any(words_in(in_xmp(p.original(self.theirs[p]))) for p in self.places)

    @cached_property
    def _counted(self) -> dict[Place, Lists]:
        counted: dict[Place, Lists] = {}
        for place, lists in self.theirs.items():
            xmp = in_xmp(lists)
            if place.iptc_is_newer and IPTC in lists:
                counted[place] = xmp | {IPTC: lists[IPTC]}
            else:
                counted[place] = lists if xmp == lists or self.older_standards_count else xmp
        return counted

    def _telling(self, place: Place) -> Lists:
        """A file's current entries, less those that are only carried along for other programs."""
        lists, photo = dict(self.current[place]), self.places[-1]
        # In a list of paths, the copy of a loose level would pass for a word of its own.
        echoes = [word for word in place.marks.mirrored if len(levels(word)) == 1]
        for field in lists.keys() - place.original(lists) if echoes else ():
            lists[field] = apart_from(lists[field], echoes)
        if not self.theirs[photo].get(IPTC):
            return lists
        stale = self.uncounted()
        if photo.iptc_is_newer:  # What it lacks was deleted, though most programs still show it.
            words = words_in(in_xmp(self.theirs[photo]))
            stale = [word for word in words if not self.holdings[photo].lists(IPTC, word)]
        if place is photo:
            return Holdings(lists).without(stale)
        return Holdings(lists).without(among(stale, place.marks.copied)) | place.original(lists)

    def has_only_copies(self, place: Place) -> bool:
        """Whether the lists that a file's copied words came from have no keyword left.

        Those may have been stripped or lost, so the copies do not count as deleted.
        """
        return not any(self._sources_of_copies(place).values())

    def _sources_of_copies(self, place: Place) -> Lists:
        others = (self.theirs[other] for other in self.places if other is not place)
        return merged([place.original(self.theirs.get(place, {})), *others])

    def _deleted_in(self, place: Place) -> Iterator[str]:
        mirrored, copied = place.marks.mirrored, place.marks.copied
        if not mirrored and not copied:
            return
        if mirrored:
            yield from filterfalse(Holdings(place.original(self.theirs[place])).mentions, mirrored)

        source, is_lost = Holdings(self._sources_of_copies(place)), self.has_only_copies(place)
        here = Holdings({SUBJECT: place.lists.get(SUBJECT, [])})
        for word in copied:
            if not here.lists(SUBJECT, word) or not (is_lost or source.holds(word)):
                yield word

    def _rejected_in(self, place: Place, added: dict[str, int]) -> list[str]:
        """The guesses that are gone from a list, by the hand of a program that had loaded them."""
        holdings, theirs = self.holdings[place], self.theirs[place]

        def only_lost_guesses(field: Field) -> bool:
            words = words_in({field: theirs[field]})
            both = words_in({field: theirs[field], SUBJECT: theirs.get(SUBJECT, [])})
            gained = apart_from((levels(word)[-1] for word in words), theirs.get(SUBJECT, ()))
            return not gained and not any(map(field.fits, apart_from(both, words)))

        rejected = []
        for field in dict.fromkeys([*place.lists, SUBJECT]):
            is_written = field.name in place.marks.lists
            if is_written or field.namespace:
                missing = [w for w in added if field.fits(w) and not holdings.lists(field, w)]
                if not missing:
                    continue
                shown = filter(field.fits, apart_from(added, missing))
                newest = max((added[word] for word in shown), default=-1)
                if is_written and (field is SUBJECT or only_lost_guesses(field)):
                    rejected += missing
                else:
                    rejected += [word for word in missing if added[word] <= newest]
        return rejected
