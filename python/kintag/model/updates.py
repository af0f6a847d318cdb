"""Changing a model's photos or words without tuning it again.

Both `Annotator.add` and the review page describe their change as an `Edit`, and call `edited`.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kintag.arrays import Doubles, Flags, Integers
from kintag.data.background import NO_BACKGROUND, Background
from kintag.data.captures import unknown_captures
from kintag.data.judgements import Judgements
from kintag.data.roster import Roster
from kintag.errors import InputError
from kintag.features.extraction import NO_PHOTOS, Extracted
from kintag.methods.scorer import Revision
from kintag.model.model import Model
from kintag.sparse import SparseRows

_NO_ROWS = np.empty(0, np.int64)


class Edit(NamedTuple):
    """A change to a model.

    Rows are numbered through the model's own photos and then the `added` ones.

    Attributes:
        judgements: The new judgements of every row. A whole photo may not become a partial one.
        roster: The id and digest of every row.
        added: The features of the photos to append.
        removed: The rows to drop.
        erases: Whether a photo is removed for good, and not only replaced by a copy of itself.
        captures: The time and position of every row, or None if none was read.
        has_capture: For each row, whether its time and position were read.
        background: The collection's untagged photos, if they are available.
        relearn: Words to train again even if their judgements do not change.
        keeps_words: Whether to keep words that no photo carries.
    """

    judgements: Judgements
    roster: Roster
    added: Extracted = NO_PHOTOS
    removed: Integers = _NO_ROWS
    erases: bool = False
    captures: Doubles | None = None
    has_capture: Flags | None = None
    background: Background = NO_BACKGROUND
    relearn: Integers = _NO_ROWS
    keeps_words: bool = False


def changed_words(model: Model, edit: Edit) -> Flags:
    """Return for each word whether the edit changes its judgements."""
    before = model.scorer_with_photos("changing photos").judged
    after = edit.judgements.with_parents(model.tree)
    changed = np.zeros(after.words, bool)
    changed[edit.relearn] = True
    for old, new in (
        (before.right, after.right),
        (before.confirmed, after.confirmed),
        (before.wrong, after.wrong),
    ):
        changed[new.take(edit.removed).indices] = True
        if _starts_with(new, old):  # Usually rows are only appended, which needs no search.
            changed[new.indices[len(old.indices) :]] = True
        else:
            changed[old.indices[~old.found_in(new)]] = True
            changed[new.indices[~new.found_in(old)]] = True
    return changed


def _starts_with(matrix: SparseRows, first_rows: SparseRows) -> bool:
    if not np.array_equal(first_rows.indptr, matrix.indptr[: len(first_rows) + 1]):
        return False
    return np.array_equal(first_rows.indices, matrix.indices[: len(first_rows.indices)])


def edited(model: Model, edit: Edit, threads: int) -> Model:
    """Return the model after an edit.

    A word that no photo carries any more is dropped, unless it is listed. So is a photo that has
    no judgement left.
    """
    judgements = edit.judgements.explicit
    row_stays = np.ones(len(judgements), bool)
    row_stays[edit.removed] = False
    examples = judgements.right.where(row_stays[judgements.right.entry_rows()]).column_counts()
    word_stays = (examples > 0) | model.vocabulary.is_listed | edit.keeps_words
    if not word_stays.any() and not edit.keeps_words:
        raise InputError("that would leave the model without a photo; delete its file instead")

    judgements = judgements.with_words(word_stays, model.vocabulary)
    row_stays &= ~judgements.is_empty
    changed = changed_words(model, edit)[word_stays]

    captures = edit.captures
    has_capture = edit.has_capture
    if captures is None or has_capture is None:
        captures = unknown_captures(len(row_stays))
        has_capture = np.zeros(len(row_stays), bool)

    roster = edit.roster
    removed = np.flatnonzero(~row_stays)
    if len(removed):
        judgements = judgements.take(np.flatnonzero(row_stays))
        roster = roster.without(removed)
        captures = captures[row_stays]
        has_capture = has_capture[row_stays]

    vocabulary = model.vocabulary
    if not word_stays.all():
        vocabulary = vocabulary.kept(np.flatnonzero(word_stays))
    judgements = judgements.with_parents(replace(model, vocabulary=vocabulary).tree)
    examples[word_stays] = judgements.right.column_counts()
    change = Revision(
        added=edit.added,
        removed=removed,
        kept=word_stays,
        judgements=judgements,
        vocabulary=vocabulary,
        roster=roster,
        changed=changed,
        erases=edit.erases,
        captures=captures,
        has_capture=has_capture,
        background=edit.background,
    )
    decision = model.decision.recounted(examples, word_stays, removed)
    scorer, decision = model.scorer_with_photos("changing photos").revised(
        change, decision, model.recipe, threads
    )
    return replace(
        model,
        scorer=scorer,
        decision=decision,
        vocabulary=vocabulary,
        examples=examples[word_stays],
        roster=roster,
    )


def refitted(model: Model, threads: int) -> Model:
    """Return the model tuned again on the photos that it holds."""
    scorer, decision = model.scorer_with_photos("refit").retuned(
        model.decision, model.vocabulary, model.roster, model.recipe, threads
    )
    return replace(model, scorer=scorer, decision=decision)
