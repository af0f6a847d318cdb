"""Changing a model's photos or words, with no tuning. `add` and the review page both end here."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kintag.arrays import Doubles, Flags, Integers
from kintag.data.background import NO_BACKGROUND, Background
from kintag.data.judgements import Judgements
from kintag.data.roster import Roster
from kintag.errors import InputError
from kintag.features.extraction import NO_PHOTOS, Extracted
from kintag.methods.scorer import Revision
from kintag.model.model import Model

_NO_ROWS = np.empty(0, np.int64)


class Edit(NamedTuple):
    """A change to a model. Its rows are the model's, followed by those that are `added`.

    Attributes:
        judgements: What is now said of each row. A row may not change from whole to partial.
        roster: Of the same rows.
        gone: The rows to drop.
        erases: Whether a photo goes for good, and is not just replaced by itself.
        captures: Of the same rows, or None if none is at hand.
        has_capture: For each row, whether its capture was read.
        relearn: Words to learn again, even if nothing else is said of them.
        keeps_words: Whether words stay that no photo has.
    """

    judgements: Judgements
    roster: Roster
    added: Extracted = NO_PHOTOS
    gone: Integers = _NO_ROWS
    erases: bool = False
    captures: Doubles | None = None
    has_capture: Flags | None = None
    background: Background = NO_BACKGROUND
    relearn: Integers = _NO_ROWS
    keeps_words: bool = False


def changed_words(model: Model, edit: Edit) -> Flags:
    """For each word, whether the edit says something else of it than the model holds."""
    before, after = (
        model.scorer_with_photos("changing photos").judged,
        edit.judgements.with_parents(model.tree),
    )
    changed = np.zeros(after.words, bool)
    changed[edit.relearn] = True
    for old, new in (
        (before.right, after.right),
        (before.confirmed, after.confirmed),
        (before.wrong, after.wrong),
    ):
        changed[new.take(edit.gone).indices] = True
        if np.array_equal(old.indptr, new.indptr[: len(old) + 1]) and np.array_equal(
            old.indices, new.indices[: len(old.indices)]
        ):  # The usual case of rows that are only added needs no search.
            changed[new.indices[len(old.indices) :]] = True
        else:
            changed[old.indices[~old.found_in(new)]] = True
            changed[new.indices[~new.found_in(old)]] = True
    return changed


def edited(model: Model, edit: Edit, threads: int) -> Model:
    """The model after an edit. Words that no photo has any more go, unless they are listed."""
    judgements, roster = edit.judgements.explicit, edit.roster
    stays = np.ones(len(judgements), bool)
    stays[edit.gone] = False
    examples = judgements.right.where(stays[judgements.right.entry_rows()]).column_counts()
    kept = (examples > 0) | model.vocabulary.is_listed | edit.keeps_words
    if not kept.any() and not edit.keeps_words:
        raise InputError("that would leave the model without a photo; delete its file instead")

    judgements = judgements.with_words(kept, model.vocabulary)
    falls_silent = stays & judgements.is_empty
    stays &= ~falls_silent
    changed = changed_words(model, edit)[kept]
    captures, has_capture = edit.captures, edit.has_capture
    if captures is None or has_capture is None:
        captures, has_capture = np.full((len(stays), 3), np.nan), np.zeros(len(stays), bool)
    removed = np.flatnonzero(~stays)
    if len(removed):
        judgements, roster = judgements.take(np.flatnonzero(stays)), roster.without(removed)
        captures, has_capture = captures[stays], has_capture[stays]

    vocabulary = model.vocabulary if kept.all() else model.vocabulary.kept(np.flatnonzero(kept))
    judgements = judgements.with_parents(replace(model, vocabulary=vocabulary).tree)
    examples[kept] = judgements.right.column_counts()
    change = Revision(
        added=edit.added,
        removed=removed,
        kept=kept,
        judgements=judgements,
        vocabulary=vocabulary,
        roster=roster,
        changed=changed,
        erases=edit.erases,
        captures=captures,
        has_capture=has_capture,
        background=edit.background,
    )
    decision = model.decision.recounted(examples, kept, removed)
    scorer, decision = model.scorer_with_photos("changing photos").revised(
        change, decision, model.recipe, threads
    )
    return replace(
        model,
        scorer=scorer,
        decision=decision,
        vocabulary=vocabulary,
        examples=examples[kept],
        roster=roster,
    )


def refitted(model: Model, threads: int) -> Model:
    """Tuned again on the photos that it holds."""
    scorer, decision = model.scorer_with_photos("refit").retuned(
        model.decision, model.vocabulary, model.roster, model.recipe, threads
    )
    return replace(model, scorer=scorer, decision=decision)
