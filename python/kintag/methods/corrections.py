"""Adding, retagging and removing photos, with no retraining."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kintag.arrays import Floats
from kintag.errors import InputError
from kintag.methods.trained import Trained
from kintag.methods.training_set import TrainingSet, photo_digest
from kintag.pixels import Photo
from kintag.roster import Roster
from kintag.scoring.neighbours import NeighbourScorer


def with_photos(trained: Trained, lesson: TrainingSet, *, match_ids: bool) -> Trained:
    """Add photos, each in place of the rows that show it already.

    With `match_ids` a photo is known by its id, and otherwise by its pixels.
    """
    model = trained.neighbours("add")
    vectors = lesson.describe(model.extractor)
    roster, outdated = trained.roster, set()
    row_of_id: dict[str, int] = {}
    for row, (name, mark) in enumerate(zip(lesson.roster.ids, lesson.digests, strict=True)):
        if match_ids:
            known = roster.rows_named(name)
        else:
            image = lesson.photos.images[row]
            known = _rows_showing(trained, image, mark, vectors[row], lesson.threads)
            rival = row_of_id.get(name)
            if roster.rows_named(name) or (rival is not None and lesson.digests[rival] != mark):
                name = f"{name}#{mark:016x}"  # Another folder's photo has this name.
        outdated.update(known)
        row_of_id |= dict.fromkeys([roster.ids[old] for old in known] or [name], row)

    row_of_id = {name: row for name, row in row_of_id.items() if lesson.photos.keywords[row]}
    rows = np.array(list(row_of_id.values()), np.int64)
    scorer = model.scorer
    if len(rows):
        scorer = scorer.added(vectors[rows], lesson.labels.take(rows))
        roster = roster.added(Roster.of(list(row_of_id), [lesson.digests[row] for row in rows]))
        trained = replace(trained, vocabulary=lesson.vocabulary, roster=roster)
    return _without_rows(trained, scorer, outdated)


def without_photos(trained: Trained, images_or_ids: Iterable[Any], threads: int) -> Trained:
    """Forget photos, and the words that only they carried."""
    scorer = trained.neighbours("remove").scorer
    rows: set[int] = set()
    for position, photo in enumerate(images_or_ids):
        found = rows_of(trained, photo, threads)
        if not found:
            name = photo if isinstance(photo, str | os.PathLike) else f"image {position}"
            raise InputError(f"{name} is not in the model, as a photo or an id; none was removed")
        rows.update(found)
    return _without_rows(trained, scorer, rows)


def rows_of(trained: Trained, image_or_id: Any, threads: int) -> list[int]:
    """The rows that hold a photo, given as an image, an id or the path that it had."""
    named: list[int] = []
    if isinstance(image_or_id, str | os.PathLike):
        path = Path(image_or_id)
        named = trained.roster.rows_named(os.fspath(image_or_id))
        if not path.is_file():
            # A mistyped folder must not remove a namesake from another.
            return named or (trained.roster.rows_ending(path) if path.parent.is_dir() else [])
    model, photo = trained.neighbours("remove"), Photo(image_or_id, trained.decoding)
    vector = model.vectors([model.prepare(photo)])[0]
    return _rows_showing(trained, image_or_id, photo_digest(photo), vector, threads) or named


def _rows_showing(
    trained: Trained, image: Any, mark: int, vector: Floats, threads: int
) -> list[int]:
    """The rows with these pixels, or else the row of this file from before it was retouched."""
    copies = trained.roster.rows_showing(mark)
    namesakes = trained.roster.rows_ending(image) if isinstance(image, str | os.PathLike) else []
    if copies or not namesakes:
        return [row for row in copies if row in namesakes] or copies
    scorer = trained.neighbours("add").scorer
    original = int(scorer.near_copies(vector[np.newaxis], threads=threads)[0])
    return [original] if original in namesakes else []


def _without_rows(trained: Trained, scorer: NeighbourScorer, rows: set[int]) -> Trained:
    roster, vocabulary = trained.roster, trained.vocabulary
    if len(rows) == len(roster):
        raise InputError("that would leave the model without a photo; delete its file instead")
    if rows:
        gone = np.array(sorted(rows), np.int64)
        scorer, roster = scorer.without(gone), roster.without(gone)
    examples = scorer.labels.column_counts()
    if not examples.all():
        kept = np.flatnonzero(examples)
        scorer, vocabulary, examples = (
            scorer.with_words(kept),
            vocabulary.kept(kept),
            examples[kept],
        )
    model = trained.neighbours("add").with_scorer(scorer)
    return replace(trained, model=model, vocabulary=vocabulary, examples=examples, roster=roster)
