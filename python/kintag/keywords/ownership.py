"""Whose word is whose, among a photo and its sidecars.

Start at "The states of a word" in docs/keywords.md. Its tables name the member that gives each
state, and have worked examples, which tests/keywords/test_states.py runs.
The package's docstring defines the terms.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import filterfalse

from kintag.keywords.fields import IPTC, SUBJECT, Field, Lists, in_xmp, merged, paths_in, words_in
from kintag.keywords.keyword_file import KeywordFile
from kintag.keywords.spelling import among, apart_from, distinct, keys, levels
from kintag.keywords.variants import EntryIndex, repeated, without_joined_copies


class Ownership:
    """Sorts the words in a photo's files into the user's own, guesses and rejected ones.

    Attributes:
        files: The sidecars, and last the photo itself unless it is gone.
        guesses: What kintag wrote to any of the files. Programs copy words without their marks,
            so the marks in one file hold for all.
        retyped: The keys of guesses, and of their levels, that the user has typed again.
        kept: The keys of all entries that are the user's, though a guess could explain them.
        indexes: For each file, an index of its entries.
        user_lists: For each file, its lists without the guesses.
    """

    def __init__(self, files: Sequence[KeywordFile]) -> None:
        self.files = files
        marked: list[str] = []
        kept: list[str] = []
        for file in files:
            marked += [*file.marks.added, *file.marks.withdrawn]
            kept += file.marks.kept
        self.guesses = distinct(marked)
        self.retyped: set[str] = set()
        if self.guesses:
            for file in files:
                self.retyped |= repeated(file.lists, self.guesses)
        self.kept = keys(kept) | self.retyped

        self.indexes: dict[KeywordFile, EntryIndex] = {}
        self.user_lists: dict[KeywordFile, dict[Field, list[str]]] = {}
        split = without_joined_copies([file.lists for file in files], self.guesses, self.kept)
        for file, lists in zip(files, split, strict=True):
            self.indexes[file] = EntryIndex(lists, self.kept)
            self.user_lists[file] = self.indexes[file].without(self.guesses, file.marks.added)

    @cached_property
    def own(self) -> list[str]:
        """The user's words."""
        return words_in(merged(map(self._lists_to_learn, self.files)))

    @cached_property
    def valid_user_lists(self) -> dict[KeywordFile, Lists]:
        """Each file's entries that count: the user's, and not deleted in another list."""
        valid = dict(self._lists_that_count)
        for file, deleted in self.deleted.items():
            if deleted:
                valid[file] = EntryIndex(valid[file]).without(deleted)
        return valid

    @cached_property
    def deleted(self) -> dict[KeywordFile, list[str]]:
        """For each file, the user's words that were deleted, though it may still have a copy.

        A word that was deleted in a sidecar counts as deleted in the photo too.
        """
        deleted = {file: list(self._deleted_in(file)) for file in self.files}
        anywhere = [word for words in deleted.values() for word in words]
        return deleted | {file: anywhere for file in self.files if file.is_photo}

    @cached_property
    def rejected(self) -> list[str]:
        """The rejections that the marks record, and the guesses that have since been deleted."""
        words = [word for file in self.files for word in file.marks.rejected]
        # Another program may have made a sidecar from a marked file, and dropped the marks.
        unmarked_sidecars = [
            file
            for file in self.files
            if not (file.marks.present or file.is_photo or file.is_shared)
        ]
        for marked in self.files:
            if marked.marks.added:
                for file in [marked, *unmarked_sidecars]:
                    words += self._rejected_in(file, marked.marks.added)
        return distinct(words)

    def wanted_guesses(self, file: KeywordFile) -> list[str]:
        """The guesses that kintag wrote to a file, and that are still wanted there."""
        held = [word for word in file.marks.added if self.indexes[file].has_word(word)]
        return apart_from(held, self.rejected)

    def suggested(self) -> list[str]:
        """The guesses that any file holds, and that the user has neither deleted nor given."""
        indexes = self.indexes.values()
        held = [word for word in self.guesses if any(index.has_word(word) for index in indexes)]
        if not held:
            return []
        return apart_from(held, [*self.own, *self.rejected])

    def doubtful(self, file: KeywordFile) -> list[str]:
        """The guesses in a file that kintag did not put there, and that may have been typed.

        A program that copies keywords takes them all. So a guess in a sidecar is a copy if the
        file has those that were written with it and before it too. In a photo that is no proof,
        since its owner may tag it in a program that never shows the sidecar.

        A renamed guess is doubtful in every file, since a correction on each photo of a folder
        that had it looks just like a rename.
        """
        index = self.indexes[file]
        copies = list(file.marks.added)
        if not (file.is_shared or file.is_photo):
            for other in self.files:
                copies += self._copied_in_full(other, file)
        if renamed := [word for other in self.files for word in other.marks.renamed]:
            copies = apart_from(copies, apart_from(renamed, self.rejected))
        doubtful = apart_from(filter(index.has_word, self.guesses), copies)
        if not doubtful:
            return []
        user_lists = self.user_lists[file]
        rest = EntryIndex(
            {field: apart_from(index.entries[field], user_lists[field]) for field in user_lists}
        )
        return list(filter(rest.has_in_any_list, doubtful))

    def _copied_in_full(self, source: KeywordFile, sidecar: KeywordFile) -> list[str]:
        """The guesses in `source` from before the first write of which the sidecar lacks a word."""
        added = source.marks.added
        wanted = apart_from(added, [*source.marks.rejected, *self._rejected_in(source, added)])
        missing = filterfalse(self.indexes[sidecar].has_word, wanted or added)
        first_incomplete_write = min((added[word] for word in missing), default=float("inf"))
        return [word for word, write in added.items() if write < first_incomplete_write]

    def ignored_iptc(self) -> list[str]:
        """The IPTC keywords that are not learned, since XMP has others. darktable shows them."""
        photo = self.files[-1]
        entries = self.user_lists[photo].get(IPTC)
        if not entries or IPTC in self._lists_that_count[photo]:
            return []
        shown = [*words_in(self._lists_that_count[photo], machine_tags=True), *self.deleted[photo]]
        return EntryIndex({IPTC: entries}).without(shown)[IPTC]

    def omitted_levels(self, file: KeywordFile) -> list[str]:
        """The levels of a file's paths that its own dc:subject lacks, and is to go on lacking."""
        lists = file.preexisting(self.user_lists.get(file, {}))
        if SUBJECT not in lists:
            return []
        return apart_from(SUBJECT.entries_for(paths_in(lists)), lists[SUBJECT])

    @cached_property
    def legacy_lists_count(self) -> bool:
        """Whether IPTC and Windows' keywords are read: if the user's XMP has none."""
        originals = (file.preexisting(self.user_lists[file]) for file in self.files)
        return not any(words_in(in_xmp(lists)) for lists in originals)

    @cached_property
    def _lists_that_count(self) -> dict[KeywordFile, Lists]:
        """Each file's user lists, with IPTC and Windows' keywords only where those are read."""
        counted: dict[KeywordFile, Lists] = {}
        for file, lists in self.user_lists.items():
            xmp = in_xmp(lists)
            if file.iptc_is_newer and IPTC in lists:
                counted[file] = xmp | {IPTC: lists[IPTC]}
            elif xmp == lists or self.legacy_lists_count:
                counted[file] = lists
            else:
                counted[file] = xmp
        return counted

    def _lists_to_learn(self, file: KeywordFile) -> Lists:
        """A file's valid entries, without the copies that are there only for other programs."""
        lists = dict(self.valid_user_lists[file])
        photo = self.files[-1]
        # In a list of paths, the copy of a loose level would pass for a word of its own.
        if flat_copies := [word for word in file.marks.mirrored if len(levels(word)) == 1]:
            for field in lists.keys() - file.preexisting(lists):
                lists[field] = apart_from(lists[field], flat_copies)
        if not self.user_lists[photo].get(IPTC):
            return lists
        stale = self.ignored_iptc()
        if photo.iptc_is_newer:  # What it lacks was deleted, though most programs still show it.
            words = words_in(in_xmp(self.user_lists[photo]))
            stale = [word for word in words if not self.indexes[photo].has_in_list(IPTC, word)]
        if file is photo:
            return EntryIndex(lists).without(stale)
        return EntryIndex(lists).without(among(stale, file.marks.copied)) | file.preexisting(lists)

    def has_only_copies(self, file: KeywordFile) -> bool:
        """Whether the lists that a file's copied words came from have no keyword left.

        Those may have been stripped or lost, so the copies do not count as deleted.
        """
        return not any(self._sources_of_copies(file).values())

    def _sources_of_copies(self, file: KeywordFile) -> Lists:
        others = (self.user_lists[other] for other in self.files if other is not file)
        return merged([file.preexisting(self.user_lists.get(file, {})), *others])

    def _deleted_in(self, file: KeywordFile) -> Iterator[str]:
        """The user's words that kintag copied, and of which the copy or the original is gone."""
        mirrored = file.marks.mirrored
        copied = file.marks.copied
        if not mirrored and not copied:
            return
        if mirrored:
            yield from filterfalse(
                EntryIndex(file.preexisting(self.user_lists[file])).has_in_any_list, mirrored
            )

        source = EntryIndex(self._sources_of_copies(file))
        is_lost = self.has_only_copies(file)
        here = EntryIndex({SUBJECT: file.lists.get(SUBJECT, [])})
        for word in copied:
            if not here.has_in_list(SUBJECT, word) or not (is_lost or source.has_word(word)):
                yield word

    def _rejected_in(self, file: KeywordFile, added: dict[str, int]) -> list[str]:
        """The guesses that a program removed from a list after it had loaded them."""
        index = self.indexes[file]
        user_lists = self.user_lists[file]

        def only_lost_guesses(field: Field) -> bool:
            """Whether the user's words in this list are still those in dc:subject.

            If so it is as kintag left it, and was not rewritten from a program's own catalogue.
            """
            subject = user_lists.get(SUBJECT, [])
            in_list = words_in({field: user_lists[field]})
            in_either = words_in({field: user_lists[field], SUBJECT: subject})
            only_in_list = apart_from((levels(word)[-1] for word in in_list), subject)
            only_in_subject = apart_from(in_either, in_list)
            return not only_in_list and not any(map(field.can_hold, only_in_subject))

        rejected = []
        for field in dict.fromkeys([*file.lists, SUBJECT]):
            is_written = field.name in file.marks.lists
            if not (is_written or field.namespace):
                continue
            expected = list(filter(field.can_hold, added))
            missing = [word for word in expected if not index.has_in_list(field, word)]
            if not missing:
                continue
            if is_written and (field is SUBJECT or only_lost_guesses(field)):
                rejected += missing
            else:
                # A guess that the list still has shows that the program saw all writes up to it.
                last_seen = max((added[word] for word in apart_from(expected, missing)), default=-1)
                rejected += [word for word in missing if added[word] <= last_seen]
        return rejected
