"""A model that follows the verdicts on one collection, as the review page needs.

Each verdict is an ordinary edit of the model, so this holds no learner of its own.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from kintag.arrays import Doubles, Flags, Floats, Integers, no_progress
from kintag.data.background import Background, in_sample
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


class LiveModel:
    """It is for one thread at a time. A method that cannot learn from verdicts only ranks.

    Args:
        ids: The name of each photo.
        is_trained_here: Whether the model's photos are among these, under these names. If not, a
            photo that it has is known by its vector, and keeps the words that it was taught.
    """

    def __init__(
        self, model: Model, ids: Sequence[str], threads: int, *, is_trained_here: bool
    ) -> None:
        self.table = ChanceTable(model, len(ids), threads)
        self._ids, self._threads = ids, threads
        self._rows = np.full(len(ids), _NO_ROW)
        self._taught: dict[int, PhotoJudgements[int]] = {}
        self._is_trained_here = is_trained_here
        if is_trained_here:
            self._rows[:] = [next(iter(model.roster.rows_with_id(name)), _NO_ROW) for name in ids]
        self._is_sampled = in_sample(ids, len(ids) + (0 if is_trained_here else len(model.roster)))
        self._waiting: dict[int, PhotoJudgements[str]] = {}
        self._replaced: set[int] = set()
        self._learned_early: set[int] = set()

    @property
    def model(self) -> Model:
        """As of the last call of `learn`."""
        return self.table.model

    def add_words(self, words: Iterable[str]) -> None:
        """Rank these too. One that the model lacks starts from its text, and changes no other."""
        vocabulary = self.model.vocabulary.extended([words])
        if len(vocabulary) > len(self.model.vocabulary):
            model = self.model.with_vocabulary(vocabulary, False, no_progress)
            self.table.follow(model, np.zeros(len(vocabulary), bool), _NO_PHOTOS)

    def chances_for_text(self, text: str) -> Floats:
        """How well each photo fits a phrase. It needs SigLIP."""
        if not isinstance(self.model.scorer, LearnsVerdicts):
            raise NotApplicableError(f"the method {self.model.recipe.name} reads no text here")
        model = self.model.with_words([text], compete=False, are_subjects=True)
        return self.table.chances_under(model, model.vocabulary.require(text))

    def photo_of(self, row: int) -> int | None:
        """The photo that a row of the model stands for, if it is in this collection."""
        return next(iter(np.flatnonzero(self._rows == row).tolist()), None)

    def put(
        self,
        photos: Integers,
        described: Extracted,
        captures: Doubles,
        said: Sequence[PhotoJudgements[str]],
    ) -> None:
        """Take photos that have been encoded: for the first time, or since they were replaced."""
        self._replaced.update(photos[self.table.is_read[photos]].tolist())
        self.table.put(photos, described, captures, list(map(_known_words, said)))

    def tell(self, photo: int, said: PhotoJudgements[str]) -> None:
        """Note what is now said of a photo. `learn` takes it in once the photo is encoded."""
        self._waiting[photo] = said

    def learn(self, *, is_complete: bool) -> None:
        """Bring the model and its chances up to date.

        Args:
            is_complete: Whether every photo has had its turn. Words that were learned before then
                saw only a part of the collection, and are learned again.
        """
        ready = [photo for photo in self._waiting if self.table.is_read[photo]]
        said = {photo: self._waiting.pop(photo) for photo in ready}
        self.add_words(word for it in said.values() for word in it.right | it.wrong)
        self.table.know({photo: _known_words(each) for photo, each in said.items()})
        relearn = sorted(self._learned_early) if is_complete else []
        if not isinstance(self.model.scorer, LearnsVerdicts) or not (said or relearn):
            return

        due = {photo: self._numbered(photo, each) for photo, each in said.items()}
        edit, rows, added = self._edit(due, self.model.scorer.judged)
        edit = edit._replace(relearn=np.array(relearn, np.int64))
        changed = changed_words(self.model, edit)
        self._replaced -= said.keys()
        if changed.any() or len(edit.removed):
            model = edited(self.model, edit, self._threads)
            self._rows = np.where(
                rows == _NO_ROW, _NO_ROW, rows - np.searchsorted(edit.removed, rows)
            )
            self.table.follow(model, changed, added)
        if is_complete:
            self._learned_early.clear()
        else:
            self._learned_early.update(np.flatnonzero(changed).tolist())

    def _numbered(self, photo: int, said: PhotoJudgements[str]) -> PhotoJudgements[int]:
        """In the model's numbers, and with what a saved model was taught of the photo."""
        if not self._is_trained_here and self._rows[photo] == _NO_ROW:
            self._claim_taught_row(photo)
        if photo in self._replaced:
            self._taught.pop(photo, None)
        keywords, confirmed, wrong = (
            frozenset(map(self.model.vocabulary.require, words))
            for words in (said.keywords, said.confirmed, said.wrong)
        )
        return self._taught.get(photo, PhotoJudgements()).updated(
            PhotoJudgements(keywords, confirmed, wrong)
        )

    def _claim_taught_row(self, photo: int) -> None:
        scorer, vector = (
            self.model.scorer_with_photos("review"),
            self.table.vectors(np.array([photo])),
        )
        own_rows = scorer.evidence(vector, threads=self._threads).own_rows
        if own_rows is not None and own_rows[0] >= 0 and own_rows[0] not in self._rows:
            self._rows[photo] = own_rows[0]
            self._taught[photo] = scorer.judged.of_photo(int(own_rows[0]))

    def _edit(
        self, due: Mapping[int, PhotoJudgements[int]], before: Judgements
    ) -> tuple[Edit, Integers, Integers]:
        """The edit, each photo's row in it, and the photos that it adds."""
        rows, gone, added = self._rows.copy(), [], []
        # Each row of the edit is taken from `before`, or from `due`, which is stacked after it.
        sources = list(range(len(before)))
        for place, (photo, now) in enumerate(due.items(), start=len(before)):
            row, is_judged = int(rows[photo]), not now.is_empty
            stays = row != _NO_ROW and is_judged and photo not in self._replaced
            if stays and before.is_whole[row] == now.is_whole:
                sources[row] = place
                continue
            if row != _NO_ROW:
                gone.append(row)
            rows[photo] = len(sources) if is_judged else _NO_ROW
            if is_judged:
                sources.append(place)
                added.append(photo)

        new = Judgements.of_rows(list(due.values()), before.words)
        photos, vectors = np.array(added, np.int64), self.table.vectors(np.array(added, np.int64))
        names = [self._ids[photo] for photo in added]
        roster = Roster.of(names, list(map(digest, vectors)), np.full(len(added), UNDATED))
        roster = self.model.roster.added(roster)

        here = np.flatnonzero((rows != _NO_ROW) & self.table.is_read)
        captures, has_capture = np.full((len(sources), 3), np.nan), np.zeros(len(sources), bool)
        captures[rows[here]], has_capture[rows[here]] = self.table.captures[here], True
        judgements = Judgements.stack([before, new]).take(np.array(sources, np.int64))
        edit = Edit(
            judgements=judgements,
            roster=_with_trips(roster, captures, has_capture),
            added=Extracted(vectors, self.table.regions(photos).compacted()),
            removed=np.array(sorted(gone), np.int64),
            erases=bool(gone),
            captures=captures,
            has_capture=has_capture,
            background=self._background(rows == _NO_ROW),
            keeps_words=True,
        )
        return edit, rows, photos

    def _background(self, is_untagged: Flags) -> Background:
        sample = np.flatnonzero(is_untagged & self._is_sampled & self.table.is_read)
        captures = self.table.captures[is_untagged]
        vectors, rivals = self.table.vectors(sample), self.table.rivals(sample)
        return Background(
            vectors, self.table.regions(sample), captures, rivals, is_always_given=True
        )


def _known_words(said: PhotoJudgements[str]) -> frozenset[str]:
    """Only a whole photo's words are evidence for its others."""
    return said.right if said.is_whole else frozenset()


def _with_trips(roster: Roster, captures: Doubles, has_capture: Flags) -> Roster:
    """With the trips of the rows whose captures are at hand found anew, all together."""
    found = dated_trips(captures)
    first_free = roster.trips[~has_capture].max(initial=UNDATED) + 1
    trips = np.where(found == UNDATED, UNDATED, found + first_free)
    return replace(roster, trips=np.where(has_capture, trips, roster.trips))
