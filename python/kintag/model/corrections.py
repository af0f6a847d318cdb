"""Adding, retagging and removing photos: finding the rows that a photo has, and what they become.

A photo is known by what it shows. A name alone proves nothing, since cameras reuse theirs.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from kintag.arrays import Floats
from kintag.data.background import NO_BACKGROUND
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
    """What a model is to hold of the photo in this `row` of the new ones."""

    row: int
    said: PhotoJudgements[int]


class _Plan(NamedTuple):
    """What adding some photos does.

    Attributes:
        rows: The new rows, by their ids.
        outdated: The model's rows that they replace.
        marked: The digests of the photos whose words are now as the owner gave them.
        left: How many corrected photos were left as they are, in place of guesses.
    """

    rows: dict[str, _NewRow]
    outdated: set[int]
    marked: set[int]
    left: int


class Added(NamedTuple):
    """A model with more photos, and how many corrections it `left` in place of guesses."""

    model: Model
    left: int


def with_photos(
    model: Model, new: TrainingSet, *, merge: bool, guessed: bool, relearn: Sequence[int] = ()
) -> Added:
    """Add photos, each in place of the rows that show it already.

    Args:
        merge: Whether a known photo keeps its words. One that is not whole always does.
        guessed: Whether the words are accepted guesses. Those replace only guesses, and leave a
            corrected photo as it is.
        relearn: Words to learn again in any case.
    """
    model.scorer_with_photos("add")
    extractor = cast(Extractor, model.describer)
    described = new.describe_with_regions(extractor)
    model = model.with_vocabulary(new.vocabulary, False, new.progress)
    plan = _plan(model, new, described.rows, merge=merge, guessed=guessed)
    planned = plan.rows
    if not isinstance(model.scorer, LearnsVerdicts):  # It takes each photo's words to be all.
        planned = {
            name: _NewRow(row, PhotoJudgements(said.right)) for name, (row, said) in planned.items()
        }
    added = {name: each for name, each in planned.items() if not each.said.is_empty}

    rows = [each.row for each in added.values()]
    judgements = Judgements.of_rows([each.said for each in added.values()], len(new.vocabulary))
    digests = [new.digests[row] for row in rows]
    stored, background = len(model.roster), NO_BACKGROUND
    if len(judgements.verdicts.indices):
        background = new.background(extractor, stored)

    outdated = np.array(sorted(plan.outdated), np.int64)
    trips = new.roster(model.recipe.context).trips
    edit = Edit(
        judgements=Judgements.stack([model.scorer_with_photos("add").judged, judgements]),
        roster=model.roster.added(Roster.of(list(added), digests, trips[rows])),
        added=Extracted(
            described.rows[rows], described.regions.take(np.array(rows, np.int64)).compacted()
        ),
        gone=outdated,
        erases=not set(model.roster.digests[outdated].tolist()) <= set(digests),
        captures=np.vstack([np.full((stored, 3), np.nan), new.captures[rows]]),
        has_capture=np.arange(stored + len(rows)) >= stored,
        background=background,
        relearn=np.array(relearn, np.int64),
    )
    model = edited(model, edit, new.threads)
    return Added(
        replace(model, roster=model.roster.marked(plan.marked, guessed=guessed)), plan.left
    )


def _plan(model: Model, new: TrainingSet, vectors: Floats, *, merge: bool, guessed: bool) -> _Plan:
    roster, stored, names = model.roster, model.scorer_with_photos("add").judged, new.photos.ids
    # Copies that claim the same rows are looked up together, or each would visit all the others.
    claims = positions(
        (mark, name if roster.rows_with_id(name) else "", roster.id_ending(image))
        for mark, name, image in zip(new.digests, names, new.photos.images, strict=True)
    )
    planned: dict[str, _NewRow] = {}
    outdated, marked, left = set[int](), set[int](), 0

    def say(name: str, row: int, later: PhotoJudgements[int]) -> None:
        earlier = planned.get(name, _NewRow(row, PhotoJudgements()))
        planned[name] = earlier._replace(said=earlier.said.updated(later))

    for (mark, *namesakes), rows in claims.items():
        known = _rows_showing(model, mark, vectors[rows[0]], namesakes, new.threads)
        known_as = int(roster.digests[known[0]]) if known else mark
        if guessed and known_as in roster.corrected:
            left += len(rows)
            continue
        joins = guessed and bool(known) and known_as not in roster.guessed
        if not joins:
            marked.add(mark)

        if not known:
            for row in rows:
                name = names[row]
                is_taken = name in planned and new.digests[planned[name].row] != mark
                if is_taken or roster.rows_with_id(name):
                    name = f"{name}#{mark:016x}"  # Another folder's photo has this name.
                say(name, row, new.judgements.of_photo(row))
            continue

        said = reduce(PhotoJudgements.updated, map(new.judgements.of_photo, rows))
        has_verdicts = any(row in new.photos.rejected or row in new.photos.partial for row in rows)
        keeps = merge or joins or (has_verdicts and not said.is_whole)
        for old in known:
            if keeps and old not in outdated:
                say(roster.ids[old], rows[0], stored.of_photo(old))
            say(roster.ids[old], rows[0], said)
        outdated.update(known)
    return _Plan(planned, outdated, marked, left)


def without_photos(model: Model, images_or_ids: Iterable[Any], threads: int) -> Model:
    """Forget photos, and the words that only they carried."""
    judged, roster = model.scorer_with_photos("remove").judged, model.roster
    rows: set[int] = set()
    marks: set[int | None] = set()
    for position, photo in enumerate(images_or_ids):
        found, mark = look_up(model, photo, threads)
        if not found and mark not in roster.corrected:
            name = photo if isinstance(photo, str | os.PathLike) else f"image {position}"
            namesake = roster.id_ending(photo)
            hint = f"; if you mean the id {namesake}, give that" if namesake else ""
            raise InputError(f"{name} is not in the model, so none was removed{hint}")
        rows.update(found)
        marks.add(None if found else mark)
    roster = replace(roster, corrected=roster.corrected - marks)
    gone = np.array(sorted(rows), np.int64)
    return edited(model, Edit(judged, roster, gone=gone, erases=True), threads)


def lost_corrections(before: Model, after: Model) -> list[str]:
    """The ids of the corrected photos to which `after` gives other words, or none."""
    marks = np.array(list(before.roster.corrected), np.uint64)

    def taught(model: Model) -> dict[int, tuple[int, frozenset[str]]]:
        digests = model.roster.digests
        rows = np.flatnonzero(are_among(digests, marks)).tolist()
        return {row: (int(digests[row]), frozenset(model.words_of(row))) for row in rows}

    kept = set(taught(after).values())
    lost = [before.roster.ids[row] for row, lesson in taught(before).items() if lesson not in kept]
    wordless = set(marks[~are_among(marks, before.roster.digests)].tolist())
    wordless -= after.roster.corrected
    return lost + [f"{mark:016x}" for mark in sorted(wordless)]


def look_up(model: Model, image_or_id: Any, threads: int) -> tuple[list[int], int | None]:
    """A photo's rows, and an image's digest. Text is an id if there is one, or else a path."""
    roster = model.roster
    if isinstance(image_or_id, str) and (named := roster.rows_with_id(image_or_id)):
        return named, None
    if isinstance(image_or_id, str | os.PathLike) and not Path(image_or_id).is_file():
        return roster.rows_with_id(Path(image_or_id).as_posix()), None
    photo = Photo(image_or_id, model.decoding)
    mark, namesake = photo_digest(photo), roster.id_ending(image_or_id)
    return _rows_showing(model, mark, model.vector(photo)[0], [namesake], threads), mark


def _rows_showing(
    model: Model, mark: int, vector: Floats, ids: list[str], threads: int
) -> list[int]:
    """The rows with these pixels, or else the row of this file from before it was retouched."""
    roster = model.roster
    copies = roster.rows_with_digest(mark)
    namesakes = [row for name in dict.fromkeys(ids) for row in roster.rows_with_id(name)]
    if copies or not namesakes:
        return [row for row in namesakes if roster.digests[row] == mark] or copies
    scorer = model.scorer_with_photos("looking up a photo")
    original = int(scorer.originals(vector[np.newaxis], threads=threads)[0])
    return [original] if original in namesakes else []
