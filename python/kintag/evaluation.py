"""Judging an annotator on photos that it has not seen."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kintag import metrics
from kintag.annotator import Annotator
from kintag.arrays import Integers, Progress, as_count, no_progress
from kintag.errors import InputError, KintagWarning
from kintag.features.pipeline import OnError, Steps, map_photos, readable
from kintag.methods.neighbours import NeighbourModel
from kintag.methods.training_set import Tagged, photo_digest
from kintag.pixels import Photo
from kintag.sparse import SparseRows
from kintag.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Verdict:
    """What an annotator said about test photos, beside the truth. Matrices are photos by words.

    Attributes:
        words: The model's words, and then the test words that it does not know.
        copies: Each test photo that nearly copies a training photo, with that photo's id.
    """

    words: Sequence[str]
    truth: SparseRows
    predicted: SparseRows
    chances: SparseRows
    copies: list[tuple[str, str]]

    def figures(self) -> dict[str, Any]:
        """The fields of `evaluate --json`."""
        return metrics.evaluate(self.truth, self.predicted, self.chances)


class _Answer(NamedTuple):
    kept: list[int]
    candidates: Any
    chances: Any
    original: int


def judge(
    annotator: Annotator,
    test: Tagged,
    *,
    progress: Progress = no_progress,
    on_error: OnError | None = None,
    scheduler: Any = None,
) -> Verdict:
    """Annotate tagged test photos, and note any that the model has in effect seen."""
    tagger = annotator.tagger()
    trained, model = tagger.trained, tagger.trained.model

    def prepare(photo: Photo) -> tuple[Any, list[int]]:
        exact = not isinstance(model, NeighbourModel)
        return model.prepare(photo), trained.roster.rows_showing(
            photo_digest(photo)
        ) if exact else []

    def finish(batch: list[tuple[Any, list[int]]], threads: int) -> Iterator[_Answer]:
        prepared = [each for each, _ in batch]
        if isinstance(model, NeighbourModel):
            vectors = model.vectors(prepared)
            found = model.scorer.candidates(vectors, threads=threads)
            originals = model.scorer.near_copies(vectors, threads=threads).tolist()
        else:
            found = model.candidates(prepared, threads=threads)
            originals = [copies[0] if copies else -1 for _, copies in batch]
        for row, (kept, _) in enumerate(tagger.selection.apply(found)):
            span = found.strength.span(row)
            yield _Answer(kept, found.strength.indices[span], found.chance[span], originals[row])

    outcomes = map_photos(
        test.images,
        Steps(prepare, finish, model.batch_size),
        decoding=trained.decoding,
        threads=annotator.threads,
        scheduler=scheduler,
    )
    answers: dict[int, _Answer] = {}
    for row, _, answer in readable(outcomes, on_error):
        answers[row] = answer
        progress("Annotating test photos", row + 1, len(test))
    if not answers:
        raise InputError("there is no tagged test photo that can be read")

    keywords = [test.keywords[row] for row in answers]
    vocabulary = trained.vocabulary.extended(keywords)
    kept, candidates, chances, _ = zip(*answers.values(), strict=True)
    copies = [
        (test.ids[row] or f"row {row}", trained.roster.ids[answer.original])
        for row, answer in answers.items()
        if answer.original >= 0
    ]
    return Verdict(
        vocabulary.words,
        vocabulary.labels(keywords),
        SparseRows.from_sets(kept, len(vocabulary)),
        SparseRows.from_lengths(
            [len(words) for words in candidates],
            np.concatenate(candidates),
            np.concatenate(chances),
            len(vocabulary),
        ),
        copies,
    )


def warn_of_copies(verdicts: Sequence[Verdict]) -> None:
    """Say how many test photos nearly copy a training photo, and name a few."""
    copies = [pair for verdict in verdicts for pair in verdict.copies]
    if copies:
        tested = sum(len(verdict.truth) for verdict in verdicts)
        pairs = ", ".join(f"{copy} ~ {original}" for copy, original in copies[:3])
        warnings.warn(
            f"{len(copies)} of {tested} test photos are near-duplicates of training photos, "
            f"which flatters these figures ({pairs}{', ...' * (len(copies) > 3)})",
            KintagWarning,
            stacklevel=2,
        )


def split(count: int, folds: int, seed: int) -> Iterator[tuple[Integers, Integers]]:
    """The training rows and the test rows of each fold, shuffled by `seed`."""
    if as_count(folds, "folds", least=2) > count:
        raise InputError(
            f"{folds} folds need at least {folds} tagged photos, and there are {count}"
        )
    fold_of = np.random.default_rng(seed).permutation(count) % folds
    return ((np.flatnonzero(fold_of != at), np.flatnonzero(fold_of == at)) for at in range(folds))


def cross_validate(
    trial: Callable[[Tagged, Tagged], Verdict], photos: Tagged, folds: int, seed: int
) -> list[Verdict]:
    """Run `trial` on the training and test photos of each fold."""
    photos = photos.for_training()
    return [
        trial(photos.take(training.tolist()), photos.take(test.tolist()))
        for training, test in split(len(photos), folds, seed)
    ]


def pooled(verdicts: Sequence[Verdict]) -> Verdict:
    """The verdicts of several folds as one, though each fold numbers its words differently."""
    vocabulary = Vocabulary().extended(verdict.words for verdict in verdicts)

    def renumbered(matrix: SparseRows, words: Sequence[str]) -> SparseRows:
        columns = np.array([vocabulary.number(word) for word in words])[matrix.indices]
        order = np.lexsort((columns, matrix.entry_rows()))
        entries = columns[order], matrix.data[order]
        return SparseRows.from_lengths(matrix.lengths(), *entries, len(vocabulary))

    truth, predicted, chances = (
        SparseRows.stack([renumbered(getattr(each, name), each.words) for each in verdicts])
        for name in ("truth", "predicted", "chances")
    )
    copies = [pair for verdict in verdicts for pair in verdict.copies]
    return Verdict(vocabulary.words, truth, predicted, chances, copies)


def mean_figures(figures: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Each figure's mean over folds."""
    if len(figures) == 1:
        return figures[0]
    return {name: float(np.mean([fold[name] for fold in figures])) for name in figures[0]}
