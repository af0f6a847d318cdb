"""Adding, retagging and removing photos, with no retraining.

A photo is known by what it shows. A name alone proves nothing, since cameras reuse theirs.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from kintag.arrays import Floats
from kintag.data.roster import Roster, positions
from kintag.data.training_set import Tagged, TrainingSet, photo_digest
from kintag.errors import InputError
from kintag.features.extraction import Extractor
from kintag.methods.scorer import Revision
from kintag.model.model import Model
from kintag.pixels import Photo
from kintag.sparse import SparseRows


def with_photos(
    model: Model, lesson: TrainingSet, *, merge: bool, guessed: bool
) -> tuple[Model, int]:
    """Add photos, each in place of the rows that show it already. `merge` keeps their words.

    Words that are `guessed` replace only guesses, and leave a corrected photo as it is. The
    number of photos so left is returned too. A photo that only rejects words keeps its others.
    """
    labels, roster, outdated = model.labels_for("add"), model.roster, set()
    vectors = lesson.describe(cast(Extractor, model.describer))
    names = lesson.roster.ids
    # Copies that claim the same rows are looked up together, or each would visit all the others.
    claims = positions(
        (mark, name if roster.rows_named(name) else "", roster.id_ending(image))
        for mark, name, image in zip(lesson.digests, names, lesson.photos.images, strict=True)
    )
    row_of_id: dict[str, int] = {}
    words_of_id: defaultdict[str, set[int]] = defaultdict(set)
    wrong_of_id: defaultdict[str, set[int]] = defaultdict(set)
    marked, left, rejections = set(), 0, model.scorer.rejections
    for (mark, *namesakes), rows in claims.items():
        known = _rows_showing(model, mark, vectors[rows[0]], namesakes, lesson.threads)
        known_as = int(roster.digests[known[0]]) if known else mark
        if guessed and known_as in roster.corrected:
            left += len(rows)
            continue
        joins = guessed and bool(known) and known_as not in roster.guessed
        if not joins:
            marked.add(mark)
        outdated.update(known)
        pooled = {word for row in rows for word in lesson.labels.columns_of(row)}
        wrong = {word for row in rows for word in lesson.rejected.columns_of(row)}
        only_rejects = not pooled and any(row in lesson.photos.rejected for row in rows)
        keeps = merge or joins or only_rejects
        for old in known:
            name = roster.ids[old]
            row_of_id[name] = rows[0]
            words_of_id[name].update(pooled, set(labels.columns_of(old) if keeps else ()) - wrong)
            wrong_of_id[name].update(
                wrong, rejections.columns_of(old) if keeps and rejections else ()
            )
        for row in () if known else rows:
            name = names[row]
            if roster.rows_named(name) or lesson.digests[row_of_id.get(name, row)] != mark:
                name = f"{name}#{mark:016x}"  # Another folder's photo has this name.
            row_of_id[name] = row
            words_of_id[name].update(lesson.labels.columns_of(row))
            wrong_of_id[name].update(wrong)

    # Beside a keyword, a word's absence says that it is wrong already.
    wordless = (name for name, words in words_of_id.items() if not words and rejections is not None)
    objecting = {name: wrong_of_id[name] for name in wordless if wrong_of_id[name]}
    ids = [name for name, words in words_of_id.items() if words or name in objecting]
    rows = [row_of_id[name] for name in ids]
    new = SparseRows.from_sets([words_of_id[name] for name in ids], len(lesson.vocabulary))
    roster = roster.added(Roster.of(ids, [lesson.digests[row] for row in rows]))
    decision = model.decision
    if model.recipe.method == "auto" and model.recipe.context:
        decision = decision.taught(lesson.vocabulary.words, labels, new, lesson.captures[rows])
    model = replace(model, vocabulary=lesson.vocabulary, roster=roster, decision=decision)
    objections = SparseRows.from_sets([objecting.get(name, ()) for name in ids], new.n_columns)
    labels, rejected = (
        SparseRows.stack([labels, new]),
        SparseRows.stack([_rejected(model), objections]),
    )
    model = _revised(model, vectors[rows], labels, rejected, outdated, lesson.threads)
    return replace(model, roster=model.roster.marked(marked, guessed=guessed)), left


def with_judged(model: Model, training: TrainingSet, photos: Tagged | None) -> Model:
    """A model just fitted to `training`, with more photos that were judged word by word."""
    if not photos or model.recipe.method != "auto":
        return model
    lesson = replace(training, photos=photos, known_words=model.vocabulary, digests=[])
    taught, _ = with_photos(model, lesson, merge=True, guessed=False)
    return replace(taught, roster=replace(taught.roster, corrected=frozenset()))


def without_photos(model: Model, images_or_ids: Iterable[Any], threads: int) -> Model:
    """Forget photos, and the words that only they carried."""
    labels, roster = model.labels_for("remove"), model.roster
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
    model = replace(model, roster=replace(roster, corrected=roster.corrected - marks))
    return _revised(model, np.empty((0, 0), np.float32), labels, _rejected(model), rows, threads)


def relabelled(model: Model, change: Callable[[SparseRows], SparseRows], threads: int) -> Model:
    """With other words on the same photos. The `change` applies to rejections as to keywords."""
    labels, rejected = model.labels_for("changing words"), _rejected(model)
    kept = change(rejected)
    mute = set(np.flatnonzero((rejected.lengths() > 0) & (kept.lengths() == 0)).tolist())
    return _revised(model, np.empty((0, 0), np.float32), change(labels), kept, mute, threads)


def lost_corrections(before: Model, after: Model) -> list[str]:
    """The ids of the corrected photos to which `after` gives other words, or none."""
    marks = np.array(list(before.roster.corrected), np.uint64)

    def taught(model: Model) -> dict[int, tuple[int, frozenset[str]]]:
        digests = model.roster.digests
        rows = np.flatnonzero(np.isin(digests, marks)).tolist()
        return {row: (int(digests[row]), frozenset(model.words_of(row))) for row in rows}

    kept = set(taught(after).values())
    lost = [before.roster.ids[row] for row, lesson in taught(before).items() if lesson not in kept]
    wordless = set(np.setdiff1d(marks, before.roster.digests).tolist()) - after.roster.corrected
    return lost + [f"{mark:016x}" for mark in sorted(wordless)]


def look_up(model: Model, image_or_id: Any, threads: int) -> tuple[list[int], int | None]:
    """A photo's rows, and an image's digest. Text is an id if there is one, or else a path."""
    roster = model.roster
    if isinstance(image_or_id, str) and (named := roster.rows_named(image_or_id)):
        return named, None
    if isinstance(image_or_id, str | os.PathLike) and not Path(image_or_id).is_file():
        return roster.rows_named(Path(image_or_id).as_posix()), None
    photo = Photo(image_or_id, model.decoding)
    mark, namesake = photo_digest(photo), roster.id_ending(image_or_id)
    return _rows_showing(model, mark, model.vector(photo)[0], [namesake], threads), mark


def _rows_showing(
    model: Model, mark: int, vector: Floats, ids: list[str], threads: int
) -> list[int]:
    """The rows with these pixels, or else the row of this file from before it was retouched."""
    roster = model.roster
    copies = roster.rows_showing(mark)
    namesakes = [row for name in dict.fromkeys(ids) for row in roster.rows_named(name)]
    if copies or not namesakes:
        return [row for row in namesakes if roster.digests[row] == mark] or copies
    original = int(model.scorer.originals(vector[np.newaxis], threads=threads)[0])
    return [original] if original in namesakes else []


def _rejected(model: Model) -> SparseRows:
    labels = model.labels_for("changing photos")
    return model.scorer.rejections or SparseRows.blank(*labels.shape)


def _revised(
    model: Model,
    added: Floats,
    labels: SparseRows,
    rejected: SparseRows,
    gone: set[int],
    threads: int,
) -> Model:
    """Less the rows that are `gone`. The roster and both matrices have the `added` rows already."""
    stays = np.ones(len(labels), bool)
    stays[list(gone)] = False
    examples = np.bincount(labels.indices[stays[labels.entry_rows()]], minlength=labels.n_columns)
    kept = (examples > 0) | model.vocabulary.is_listed
    if not kept.any():
        raise InputError("that would leave the model without a photo; delete its file instead")
    # A photo that rejects only words which go has nothing left to say.
    objected, rejected = rejected.lengths() > 0, rejected.with_columns(kept)
    stays &= ~objected | (rejected.lengths() > 0)
    labels, removed = labels.with_columns(kept), np.flatnonzero(~stays)
    if len(removed):
        labels, rejected = (it.take(np.flatnonzero(stays)) for it in (labels, rejected))
    vocabulary = model.vocabulary.kept(np.flatnonzero(kept))
    change = Revision(added, removed, labels, rejected, vocabulary, model.describer)
    return replace(
        model,
        scorer=model.scorer.revised(change, threads),
        decision=model.decision.recounted(examples, kept, removed),
        vocabulary=vocabulary,
        examples=examples[kept],
        roster=model.roster.without(removed) if len(removed) else model.roster,
    )
