"""What a photo's files become when guesses are undone.

There are two steps. `remove_guesses` takes the words out, and `clean_up` then removes the lists,
marks and sidecars that kintag made for them, as far as none of the user's words is lost by that.
"""

import time
from collections.abc import Collection, Iterator
from dataclasses import replace

from kintag.keywords.edits import with_modified_time, without_guesses, words_to_protect
from kintag.keywords.fields import SUBJECT, in_xmp, words_in
from kintag.keywords.keyword_file import KeywordFile
from kintag.keywords.marks import WHOLE_FILE, Marks
from kintag.keywords.ownership import Ownership
from kintag.keywords.spelling import among, apart_from, distinct, keys
from kintag.keywords.variants import EntryIndex


def remove_guesses(
    ownership: Ownership, guesses: list[str], copied_elsewhere: list[str]
) -> dict[KeywordFile, KeywordFile]:
    """Map each file to itself without these guesses. An unchanged one maps to the same object.

    Args:
        copied_elsewhere: The guesses of which a caption, or a program's catalogue, has a copy.
    """
    # A copy that outlives the undo is marked as withdrawn, so that it is never learned.
    doubtful = [word for file in ownership.files for word in ownership.doubtful(file)]
    outliving = apart_from([*copied_elsewhere, *doubtful], ownership.own)
    kept = words_to_protect(ownership, ownership.guesses)
    results = {}
    for file in ownership.files:
        after = without_guesses(ownership, file, guesses)
        withdrawn = distinct([*file.marks.withdrawn, *among(file.marks.added, outliving)])
        marks = replace(after.marks, withdrawn=withdrawn, kept=kept)
        if marks.added == file.marks.added and after.lists == file.lists:
            results[file] = file
        elif marks.added:
            results[file] = with_modified_time(replace(after, marks=marks), time.time_ns())
        else:
            results[file] = with_modified_time(replace(after, marks=replace(marks, lists=())), None)
    return results


def clean_up(
    ownership: Ownership,
    cleared: dict[KeywordFile, KeywordFile],
    untouched: Collection[KeywordFile],
    catalogued: Collection[KeywordFile],
) -> dict[KeywordFile, KeywordFile | None]:
    """Map each file to its cleanest form that keeps the user's words, or to None to delete it.

    Args:
        cleared: The result of `remove_guesses`.
        untouched: The files that no other program has changed.
        catalogued: Those that a photo manager has saved, which makes all their lists its own.
    """
    results: dict[KeywordFile, KeywordFile | None] = dict(cleared)
    own = keys(ownership.own)
    for file, after in cleared.items():
        has_lost_its_last_guess = file.marks.added and not after.marks.added
        if not has_lost_its_last_guess:
            continue
        for candidate in _candidates(ownership, file, after, file in untouched, file in catalogued):
            results[file] = candidate
            remaining = [result for result in results.values() if result]
            if keys(Ownership(remaining).own) == own:
                break
    return results


def _candidates(
    ownership: Ownership,
    before: KeywordFile,
    file: KeywordFile,
    is_untouched: bool,
    is_catalogued: bool,
) -> Iterator[KeywordFile | None]:
    """Ways to leave a file that has lost its guesses, from the cleanest to the most cautious."""
    marks = file.marks
    original = file.preexisting(file.lists)
    lasting_marks = Marks(
        present=bool(marks.confirmed or marks.rejected or marks.withdrawn),
        renamed=marks.renamed,
        replaced=marks.replaced,
        confirmed=marks.confirmed,
        rejected=marks.rejected,
        withdrawn=marks.withdrawn,
    )
    if marks.withdrawn:
        lasting_marks = replace(lasting_marks, kept=marks.kept)
    # Copies that the user has deleted elsewhere leave the lists that kintag made.
    rest = EntryIndex(file.lists).without(ownership.deleted[before])
    all_lists = {field: entries for field, entries in rest.items() if entries} | original

    # The cleanest way leaves only what the file had before kintag wrote to it.
    fewest_lists = dict(original)
    if file.is_photo:
        fewest_lists |= EntryIndex(in_xmp(original)).without(marks.copied)
    lost = apart_from(
        words_in(all_lists, machine_tags=True), words_in(fewest_lists, machine_tags=True)
    )
    if is_untouched:
        lost = apart_from(lost, marks.copied)  # The file that they came from still has them.
    if not is_catalogued and not lost:
        if not (WHOLE_FILE in marks.created and is_untouched):
            yield replace(file, lists=fewest_lists, marks=lasting_marks)
        elif not lasting_marks.present:
            yield None

    if not lasting_marks.present:
        if is_untouched and ownership.retyped and SUBJECT in all_lists:
            yield replace(file, lists={SUBJECT: all_lists[SUBJECT]} | original, marks=lasting_marks)
        yield replace(file, lists=all_lists, marks=lasting_marks)
    yield replace(file, lists=all_lists)
