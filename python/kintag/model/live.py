"""A model that keeps learning from the verdicts on one collection, for the review page.

Each verdict becomes an ordinary `Edit` of the model, so this module has no learner of its own.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kintag.arrays import Doubles, Flags, Floats, Integers, no_progress
from kintag.data.background import Background, in_sample
from kintag.data.captures import unknown_captures
from kintag.data.judgements import Judgements, PhotoJudgements
from kintag.data.roster import Roster, digest
from kintag.data.trips import UNDATED, dated_trips
from kintag.errors import NotApplicableError
from kintag.features.extraction import Extracted
from kintag.methods.scorer import LearnsVerdicts
from kintag.model.chance_table import ChanceTable
from kintag.model.model import Model
from kintag.model.updates import Edit, changed_words, edited

_NO_PHOTOS = np.empty(0, np.int64)
_NO_ROW = -1


class _CollectionEdit(NamedTuple):
    """An edit, and what it means for the collection's photos.

    Attributes:
        rows: For each photo of the collection, its row in the edit, or `_NO_ROW`.
        added_photos: The photos that the edit appends.
    """

    edit: Edit
    rows: Integers
    added_photos: Integers


class LiveModel:
    """A model and its chances for a collection, both updated as verdicts arrive.

    A *photo* is a position in the collection, and a *row* is one among the model's training photos.
    It is not thread-safe. A method that cannot learn from verdicts only ranks the photos.

    Args:
        ids: The id of each photo.
        is_trained_here: Whether the model was trained on this collection, with these ids. If not, a
            training photo is recognised by its vector, and keeps its words from the model.
    """

    def __init__(
        self, model: Model, ids: Sequence[str], threads: int, *, is_trained_here: bool
    ) -> None:
        self.table = ChanceTable(model, len(ids), threads)
        self._ids = ids
        self._threads = threads
        self._is_trained_here = is_trained_here

        self._rows = np.full(len(ids), _NO_ROW)  # For each photo, its row in the model.
        photo_count = len(ids)
        if is_trained_here:
            for photo, name in enumerate(ids):
                if rows := model.roster.rows_with_id(name):
                    self._rows[photo] = rows[0]
        else:
            photo_count += len(model.roster)
        self._is_sampled = in_sample(ids, photo_count)

        # What a model that was trained elsewhere already held for some of these photos.
        self._saved_judgements: dict[int, PhotoJudgements[int]] = {}
        # Judgements that `learn` has yet to apply.
        self._pending: dict[int, PhotoJudgements[str]] = {}
        # Photos whose pixels have changed since they were learned from.
        self._replaced: set[int] = set()
        # Words that were trained before the whole collection was encoded.
        self._learned_early: set[int] = set()

    @property
    def model(self) -> Model:
        """The model as of the last call of `learn`."""
        return self.table.model

    def add_words(self, words: Iterable[str]) -> None:
        """Rank these words too. A new word starts from its text, and changes no other word."""
        vocabulary = self.model.vocabulary.extended([words])
        if len(vocabulary) > len(self.model.vocabulary):
            model = self.model.with_vocabulary(vocabulary, compete=False, progress=no_progress)
            self.table.follow(model, np.zeros(len(vocabulary), bool), _NO_PHOTOS)

    def chances_for_text(self, text: str) -> Floats:
        """Return each photo's chance of showing a phrase. It needs SigLIP."""
        if not isinstance(self.model.scorer, LearnsVerdicts):
            raise NotApplicableError(f"the method {self.model.recipe.name} reads no text here")
        model = self.model.with_words([text], compete=False, are_subjects=True)
        return self.table.chances_under(model, model.vocabulary.require(text))

    def photo_of(self, row: int) -> int | None:
        """Return the photo that a row of the model holds, if it is in this collection."""
        photos = np.flatnonzero(self._rows == row)
        if not len(photos):
            return None
        return int(photos[0])

    def put(
        self,
        photos: Integers,
        features: Extracted,
        captures: Doubles,
        judgements: Sequence[PhotoJudgements[str]],
    ) -> None:
        """Store and score newly encoded photos. A photo that comes again has been replaced."""
        self._replaced.update(photos[self.table.is_read[photos]].tolist())
        self.table.put(photos, features, captures, list(map(_known_words, judgements)))

    def set_judgements(self, photo: int, judgements: PhotoJudgements[str]) -> None:
        """Record a photo's current judgements. `learn` applies them once the photo is encoded."""
        self._pending[photo] = judgements

    def learn(self, *, is_complete: bool) -> None:
        """Bring the model and its chances up to date.

        Args:
            is_complete: Whether encoding has finished. Words that were trained before then saw
                only a part of the collection, and are trained again.
        """
        ready = [photo for photo in self._pending if self.table.is_read[photo]]
        judged = {photo: self._pending.pop(photo) for photo in ready}
        self.add_words(word for each in judged.values() for word in each.right | each.wrong)
        self.table.set_known_words({photo: _known_words(each) for photo, each in judged.items()})
        relearn = []
        if is_complete:
            relearn = sorted(self._learned_early)
        if not isinstance(self.model.scorer, LearnsVerdicts) or not (judged or relearn):
            return

        numbered = {photo: self._numbered(photo, each) for photo, each in judged.items()}
        plan = self._plan_edit(numbered, self.model.scorer.judged)
        edit = plan.edit._replace(relearn=np.array(relearn, np.int64))
        changed = changed_words(self.model, edit)
        self._replaced -= judged.keys()
        if changed.any() or len(edit.removed):
            model = edited(self.model, edit, self._threads)
            removed_above = np.searchsorted(edit.removed, plan.rows)
            self._rows = np.where(plan.rows == _NO_ROW, _NO_ROW, plan.rows - removed_above)
            self.table.follow(model, changed, plan.added_photos)
        if is_complete:
            self._learned_early.clear()
        else:
            self._learned_early.update(np.flatnonzero(changed).tolist())

    def _numbered(self, photo: int, judgements: PhotoJudgements[str]) -> PhotoJudgements[int]:
        """Convert words to their numbers, and add what a saved model already held for the photo."""
        if not self._is_trained_here and self._rows[photo] == _NO_ROW:
            self._find_saved_row(photo)
        if photo in self._replaced:
            self._saved_judgements.pop(photo, None)
        number_of = self.model.vocabulary.require
        numbered = PhotoJudgements(
            keywords=frozenset(map(number_of, judgements.keywords)),
            confirmed=frozenset(map(number_of, judgements.confirmed)),
            wrong=frozenset(map(number_of, judgements.wrong)),
        )
        return self._saved_judgements.get(photo, PhotoJudgements()).updated(numbered)

    def _find_saved_row(self, photo: int) -> None:
        """Link a photo to the training row that it copies, unless another photo has that row."""
        scorer = self.model.scorer_with_photos("review")
        vector = self.table.vectors(np.array([photo]))
        own_rows = scorer.evidence(vector, threads=self._threads).own_rows
        if own_rows is not None and own_rows[0] >= 0 and own_rows[0] not in self._rows:
            self._rows[photo] = own_rows[0]
            self._saved_judgements[photo] = scorer.judged.of_photo(int(own_rows[0]))

    def _plan_edit(
        self, judged: Mapping[int, PhotoJudgements[int]], before: Judgements
    ) -> _CollectionEdit:
        """Plan the edit that gives some photos new judgements.

        A photo keeps its row unless its pixels have changed, or it turns from whole to partial or
        back. Then its old row is removed, and a new one is appended.
        """
        rows = self._rows.copy()
        removed = []
        added = []
        # For each row of the edit, where its judgements are in `before` followed by `judged`.
        sources = list(range(len(before)))
        for source, (photo, now) in enumerate(judged.items(), start=len(before)):
            row = int(rows[photo])
            may_keep_row = row != _NO_ROW and not now.is_empty and photo not in self._replaced
            if may_keep_row and before.is_whole[row] == now.is_whole:
                sources[row] = source
                continue
            if row != _NO_ROW:
                removed.append(row)
            if now.is_empty:
                rows[photo] = _NO_ROW
            else:
                rows[photo] = len(sources)
                sources.append(source)
                added.append(photo)

        photos = np.array(added, np.int64)
        vectors = self.table.vectors(photos)
        names = [self._ids[photo] for photo in added]
        roster = Roster.of(names, list(map(digest, vectors)), np.full(len(added), UNDATED))
        roster = self.model.roster.added(roster)

        with_rows = np.flatnonzero((rows != _NO_ROW) & self.table.is_read)
        captures = unknown_captures(len(sources))
        captures[rows[with_rows]] = self.table.captures[with_rows]
        has_capture = np.zeros(len(sources), bool)
        has_capture[rows[with_rows]] = True

        new = Judgements.of_rows(list(judged.values()), before.words)
        judgements = Judgements.stack([before, new]).take(np.array(sources, np.int64))
        edit = Edit(
            judgements=judgements,
            roster=_with_trips(roster, captures, has_capture),
            added=Extracted(vectors, self.table.regions(photos).compacted()),
            removed=np.array(sorted(removed), np.int64),
            erases=bool(removed),
            captures=captures,
            has_capture=has_capture,
            background=self._background(rows == _NO_ROW),
            keeps_words=True,
        )
        return _CollectionEdit(edit, rows, photos)

    def _background(self, is_untagged: Flags) -> Background:
        sample = np.flatnonzero(is_untagged & self._is_sampled & self.table.is_read)
        captures = self.table.captures[is_untagged]
        vectors = self.table.vectors(sample)
        rivals = self.table.rivals(sample)
        return Background(
            vectors, self.table.regions(sample), captures, rivals, is_always_given=True
        )


def _known_words(judgements: PhotoJudgements[str]) -> frozenset[str]:
    """Return the words that count as evidence for a photo's others. A partial photo has none."""
    if judgements.is_whole:
        return judgements.right
    return frozenset()


def _with_trips(roster: Roster, captures: Doubles, has_capture: Flags) -> Roster:
    """Group the rows that have captures into trips again. The other rows keep their trips."""
    found = dated_trips(captures)
    first_free = roster.trips[~has_capture].max(initial=UNDATED) + 1
    trips = np.where(found == UNDATED, UNDATED, found + first_free)
    return replace(roster, trips=np.where(has_capture, trips, roster.trips))
