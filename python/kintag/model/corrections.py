"""Adding, retagging and removing a model's training photos.

A photo is identified by the digest of its pixels. Its file name alone is not enough, because
cameras reuse file names.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from kintag.arrays import Floats
from kintag.data.background import NO_BACKGROUND
from kintag.data.captures import unknown_captures
from kintag.data.judgements import Judgements, PhotoJudgements
from kintag.data.roster import Roster, are_among, positions
from kintag.data.training_set import TrainingSet, photo_digest
from kintag.errors import InputError
from kintag.features.extraction import Extracted, Extractor
from kintag.methods.scorer import LearnsVerdicts
from kintag.model.model import Model
from kintag.model.updates import Edit, edited
from kintag.pixels import Photo


class _NewRow(NamedTuple):
    """A row to add to the model.

    Attributes:
        photo: The photo's position among the new photos.
        judgements: The judgements to store for it.
    """

    photo: int
    judgements: PhotoJudgements[int]


@dataclass
class _Plan:
    """The changes that adding some photos makes to a model's rows.

    Attributes:
        new_rows: The rows to add, by id.
        outdated: The model's rows that the new rows replace.
        digests_to_mark: The photos that the roster must mark as corrected, or as guessed.
        skipped: The number of guessed photos that were skipped, since the user has corrected them.
    """

    new_rows: dict[str, _NewRow] = field(default_factory=dict)
    outdated: set[int] = field(default_factory=set)
    digests_to_mark: set[int] = field(default_factory=set)
    skipped: int = 0

    def add(self, name: str, photo: int, judgements: PhotoJudgements[int]) -> None:
        """Add judgements to the row with this id. They override any that conflict with them."""
        row = self.new_rows.get(name, _NewRow(photo, PhotoJudgements()))
        self.new_rows[name] = _NewRow(row.photo, row.judgements.updated(judgements))


class Added(NamedTuple):
    """The result of adding photos.

    Attributes:
        model: The new model.
        skipped: The number of guessed photos that were skipped, since the user has corrected them.
    """

    model: Model
    skipped: int


class FoundPhoto(NamedTuple):
    """A photo's rows in a model, and its digest if it was given as an image and not as an id."""

    rows: list[int]
    digest: int | None


def with_photos(
    model: Model, new: TrainingSet, *, merge: bool, guessed: bool, relearn: Sequence[int] = ()
) -> Added:
    """Add photos to a model. A photo that the model already has replaces its old rows.

    Args:
        merge: Whether a photo that the model already has keeps its old words too. One that comes
            with only verdicts always does.
        guessed: Whether the words are accepted guesses. Guesses replace only earlier guesses, and
            never change a photo that the user has corrected.
        relearn: Words to train again even if their examples do not change.
    """
    model.scorer_with_photos("add")
    extractor = cast(Extractor, model.describer)
    extracted = new.describe_with_regions(extractor)
    model = model.with_vocabulary(new.vocabulary, compete=False, progress=new.progress)
    plan = _plan(model, new, extracted.rows, merge=merge, guessed=guessed)

    added: dict[str, _NewRow] = {}
    for name, row in plan.new_rows.items():
        if not isinstance(model.scorer, LearnsVerdicts):
            # Such a method takes a photo's right words as its complete keywords.
            row = _NewRow(row.photo, PhotoJudgements(row.judgements.right))
        if not row.judgements.is_empty:
            added[name] = row

    photos = [row.photo for row in added.values()]
    judgements = Judgements.of_rows([row.judgements for row in added.values()], len(new.vocabulary))
    digests = [new.digests[photo] for photo in photos]
    old_count = len(model.roster)
    background = NO_BACKGROUND
    if len(judgements.verdicts.indices):
        background = new.background(extractor, old_count)

    outdated = np.array(sorted(plan.outdated), np.int64)
    outdated_digests = set(model.roster.digests[outdated].tolist())
    trips = new.roster(model.recipe.context).trips
    regions = extracted.regions.take(np.array(photos, np.int64)).compacted()
    edit = Edit(
        judgements=Judgements.stack([model.scorer_with_photos("add").judged, judgements]),
        roster=model.roster.added(Roster.of(list(added), digests, trips[photos])),
        added=Extracted(extracted.rows[photos], regions),
        removed=outdated,
        erases=not outdated_digests.issubset(digests),
        captures=np.vstack([unknown_captures(old_count), new.captures[photos]]),
        has_capture=np.arange(old_count + len(photos)) >= old_count,
        background=background,
        relearn=np.array(relearn, np.int64),
    )
    model = edited(model, edit, new.threads)
    roster = model.roster.marked(plan.digests_to_mark, guessed=guessed)
    return Added(replace(model, roster=roster), plan.skipped)


def _plan(model: Model, new: TrainingSet, vectors: Floats, *, merge: bool, guessed: bool) -> _Plan:
    roster = model.roster
    stored = model.scorer_with_photos("add").judged
    plan = _Plan()
    for (digest, *candidate_ids), photos in _group_copies(roster, new).items():
        first = photos[0]
        old_rows = _rows_of_photo(model, digest, vectors[first], candidate_ids, new.threads)
        stored_digest = digest  # It differs only if the photo has been retouched.
        if old_rows:
            stored_digest = int(roster.digests[old_rows[0]])
        if guessed and stored_digest in roster.corrected:
            plan.skipped += len(photos)
            continue
        adds_guesses_to_keywords = guessed and old_rows and stored_digest not in roster.guessed
        if not adds_guesses_to_keywords:
            plan.digests_to_mark.add(digest)

        if not old_rows:
            for photo in photos:
                name = _unused_id(plan, roster, new, photo)
                plan.add(name, photo, new.judgements.of_photo(photo))
            continue

        judgements = reduce(PhotoJudgements.updated, map(new.judgements.of_photo, photos))
        has_verdicts = any(
            photo in new.photos.rejected or photo in new.photos.partial for photo in photos
        )
        has_only_verdicts = has_verdicts and not judgements.is_whole
        keeps_old_words = merge or adds_guesses_to_keywords or has_only_verdicts
        for row in old_rows:
            if keeps_old_words and row not in plan.outdated:
                plan.add(roster.ids[row], first, stored.of_photo(row))
            plan.add(roster.ids[row], first, judgements)
        plan.outdated.update(old_rows)
    return plan


def _group_copies(roster: Roster, new: TrainingSet) -> dict[tuple[int, str, str], list[int]]:
    """Group the new photos by their digest and by the two ids that the model may know them by.

    Each group is looked up once. Otherwise n copies of one photo would take n * n steps.
    """
    keys = []
    for digest, name, image in zip(new.digests, new.photos.ids, new.photos.images, strict=True):
        if not roster.rows_with_id(name):
            name = ""
        keys.append((digest, name, roster.id_ending(image)))
    return positions(keys)


def _unused_id(plan: _Plan, roster: Roster, new: TrainingSet, photo: int) -> str:
    """Return a new photo's id, with its digest appended if a different photo has that id."""
    name = new.photos.ids[photo]
    digest = new.digests[photo]
    is_planned = name in plan.new_rows and new.digests[plan.new_rows[name].photo] != digest
    if is_planned or roster.rows_with_id(name):
        return f"{name}#{digest:016x}"
    return name


def without_photos(model: Model, images_or_ids: Iterable[Any], threads: int) -> Model:
    """Return a model without these photos, and without the words that only they carried."""
    judged = model.scorer_with_photos("remove").judged
    roster = model.roster
    rows: set[int] = set()
    # A photo that was corrected to have no words has no row, only an entry in `roster.corrected`.
    digests_without_rows: set[int | None] = set()
    for position, photo in enumerate(images_or_ids):
        found = look_up(model, photo, threads)
        if found.rows:
            rows.update(found.rows)
        elif found.digest in roster.corrected:
            digests_without_rows.add(found.digest)
        else:
            raise _not_in_model(roster, photo, position)
    roster = replace(roster, corrected=roster.corrected - digests_without_rows)
    removed = np.array(sorted(rows), np.int64)
    return edited(model, Edit(judged, roster, removed=removed, erases=True), threads)


def _not_in_model(roster: Roster, photo: Any, position: int) -> InputError:
    name = f"image {position}"
    if isinstance(photo, str | os.PathLike):
        name = f"{photo}"
    message = f"{name} is not in the model, so none was removed"
    if similar_id := roster.id_ending(photo):
        message += f"; if you mean the id {similar_id}, give that"
    return InputError(message)


def lost_corrections(before: Model, after: Model) -> list[str]:
    """Return the ids of the corrected photos that `after` lacks, or stores with other words."""
    corrected = np.array(list(before.roster.corrected), np.uint64)

    def corrections_by_row(model: Model) -> dict[int, tuple[int, frozenset[str]]]:
        digests = model.roster.digests
        rows = np.flatnonzero(are_among(digests, corrected)).tolist()
        return {row: (int(digests[row]), frozenset(model.words_of(row))) for row in rows}

    surviving = set(corrections_by_row(after).values())
    lost = []
    for row, correction in corrections_by_row(before).items():
        if correction not in surviving:
            lost.append(before.roster.ids[row])

    # A photo that was corrected to have no words has no row or id, so its digest names it.
    without_rows = set(corrected[~are_among(corrected, before.roster.digests)].tolist())
    without_rows -= after.roster.corrected
    return lost + [f"{digest:016x}" for digest in sorted(without_rows)]


def look_up(model: Model, image_or_id: Any, threads: int) -> FoundPhoto:
    """Find a photo's rows. A string is taken as an id if the model has it, and else as a path."""
    roster = model.roster
    if isinstance(image_or_id, str) and roster.rows_with_id(image_or_id):
        return FoundPhoto(roster.rows_with_id(image_or_id), None)
    if isinstance(image_or_id, str | os.PathLike) and not Path(image_or_id).is_file():
        return FoundPhoto(roster.rows_with_id(Path(image_or_id).as_posix()), None)

    photo = Photo(image_or_id, model.decoding)
    digest = photo_digest(photo)
    candidate_ids = [roster.id_ending(image_or_id)]
    rows = _rows_of_photo(model, digest, model.vector(photo)[0], candidate_ids, threads)
    return FoundPhoto(rows, digest)


def _rows_of_photo(
    model: Model, digest: int, vector: Floats, candidate_ids: list[str], threads: int
) -> list[int]:
    """Return the rows that hold a photo. These are the first of the following that exist:

    1. The rows with its pixels and one of its ids.
    2. The rows with its pixels.
    3. The row with one of its ids of which it is a near copy, as after retouching.
    """
    roster = model.roster
    same_pixels = roster.rows_with_digest(digest)
    same_id = [row for name in dict.fromkeys(candidate_ids) for row in roster.rows_with_id(name)]
    same_pixels_and_id = [row for row in same_id if roster.digests[row] == digest]
    if same_pixels_and_id:
        return same_pixels_and_id
    if same_pixels or not same_id:
        return same_pixels

    scorer = model.scorer_with_photos("looking up a photo")
    original = int(scorer.originals(vector[np.newaxis], threads=threads)[0])
    if original in same_id:
        return [original]
    return []
