"""Adding, retagging and removing photos, with no retraining.

A photo is known by what it shows. A name alone proves nothing, since cameras reuse theirs.
"""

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
from kintag.sparse import SparseRows


def with_photos(trained: Trained, lesson: TrainingSet, *, merge: bool) -> Trained:
    """Add photos, each in place of the rows that show it already. `merge` keeps their words."""
    model = trained.neighbours("add")
    vectors = lesson.describe(model.extractor)
    roster, scorer, outdated = trained.roster, model.scorer, set()
    row_of_id: dict[str, int] = {}
    words_of_id: dict[str, set[int]] = {}
    for row, (name, mark) in enumerate(zip(lesson.roster.ids, lesson.digests, strict=True)):
        namesakes = roster.rows_named(name) + _namesakes(roster, lesson.photos.images[row])
        known = _rows_showing(trained, mark, vectors[row], namesakes, lesson.threads)
        if roster.rows_named(name) or lesson.digests[row_of_id.get(name, row)] != mark:
            name = f"{name}#{mark:016x}"  # Another folder's photo has this name.
        outdated.update(known)
        for own_id, old in [(roster.ids[old], old) for old in known] or [(name, -1)]:
            row_of_id[own_id] = row
            words = words_of_id.setdefault(own_id, set())
            words.update(lesson.labels.columns_of(row))
            if merge and known:
                words.update(scorer.labels.columns_of(old))

    if ids := [name for name, words in words_of_id.items() if words]:
        rows = [row_of_id[name] for name in ids]
        labels = SparseRows.from_sets([words_of_id[name] for name in ids], len(lesson.vocabulary))
        scorer = scorer.added(vectors[rows], labels)
        roster = roster.added(Roster.of(ids, [lesson.digests[row] for row in rows]))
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
            namesakes = _namesakes(trained.roster, photo)
            hint = (
                f"; if you mean the id {trained.roster.ids[namesakes[0]]}, give that"
                if namesakes
                else ""
            )
            raise InputError(f"{name} is not in the model, so none was removed{hint}")
        rows.update(found)
    return _without_rows(trained, scorer, rows)


def rows_of(trained: Trained, image_or_id: Any, threads: int) -> list[int]:
    """The rows that hold a photo. Text is an id if there is such a one, and otherwise a path."""
    roster, model = trained.roster, trained.neighbours("remove")
    if isinstance(image_or_id, str) and (named := roster.rows_named(image_or_id)):
        return named
    if isinstance(image_or_id, str | os.PathLike) and not Path(image_or_id).is_file():
        return roster.rows_named(Path(image_or_id).as_posix())
    photo = Photo(image_or_id, trained.decoding)
    vector = model.vectors([model.prepare(photo)])[0]
    namesakes = _namesakes(roster, image_or_id)
    return _rows_showing(trained, photo_digest(photo), vector, namesakes, threads)


def _namesakes(roster: Roster, image: Any) -> list[int]:
    return roster.rows_ending(image) if isinstance(image, str | os.PathLike) else []


def _rows_showing(
    trained: Trained, mark: int, vector: Floats, namesakes: list[int], threads: int
) -> list[int]:
    """The rows with these pixels, or else the row of this file from before it was retouched."""
    copies = trained.roster.rows_showing(mark)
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
