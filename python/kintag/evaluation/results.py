"""Judging a model on photos that it has not seen."""

import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Doubles, Floats
from kintag.data.training_set import TrainingSet, photo_digest
from kintag.data.vocabulary import Vocabulary
from kintag.decision.thresholds import strongest
from kintag.errors import InputError, KintagWarning
from kintag.features.pipeline import readable
from kintag.methods.scorer import KeepsPhotos
from kintag.metrics.tally import Tally
from kintag.model.batch import Batch
from kintag.model.model import Model
from kintag.model.streaming import stream
from kintag.model.tagging import Tagger
from kintag.sparse import SparseRows, as_scores

# Only this many of a photo's highest chances are kept, which bounds the memory.
_MOST_CHANCES = 1024


@dataclass(frozen=True, eq=False)
class Results:
    """A model's predictions for test photos, and the truth. Matrices are photos by words.

    Attributes:
        digests: Of the test photos.
        copies: Each test photo that copies a training photo, with that photo's id.
        by_feature: The scores of each fused feature's own classifier, if they were asked for.
        seconds: How long the tagging took.
    """

    words: Sequence[str]
    truth: SparseRows
    predicted: SparseRows
    chances: SparseRows
    digests: list[int]
    copies: list[tuple[str, str]]
    by_feature: dict[str, SparseRows]
    seconds: float
    threads: int

    @classmethod
    def joined(cls, parts: Sequence["Results"]) -> Self:
        """All folds' results as one. A mean of their figures would rise with fewer words each."""
        return cls(
            parts[0].words,
            SparseRows.stack([part.truth for part in parts]),
            SparseRows.stack([part.predicted for part in parts]),
            SparseRows.stack([part.chances for part in parts]),
            [digest for part in parts for digest in part.digests],
            [pair for part in parts for pair in part.copies],
            {
                name: SparseRows.stack([part.by_feature[name] for part in parts])
                for name in parts[0].by_feature
            },
            sum(part.seconds for part in parts),
            parts[0].threads,
        )

    @cached_property
    def tally(self) -> Tally:
        """What the figures come from."""
        return Tally(self.truth, self.predicted, self.chances, threads=self.threads)

    def per_word(self) -> dict[str, dict[str, Any]]:
        """Each word's counts and rates, the commonest first."""
        table = dict(vars(self.tally.word_table()))
        del table["words"]
        return {
            self.words[word]: {name: column[word].item() for name, column in table.items()}
            for word in (-table["true"]).argsort(kind="stable")
        }

    def warn_of_copies(self) -> None:
        """Say how many test photos nearly copy a training photo, and name a few."""
        if not self.copies:
            return
        pairs = [f"{copy} ~ {original}" for copy, original in self.copies[:3]]
        if len(self.copies) > 3:
            pairs.append("...")
        warnings.warn(
            f"{len(self.copies)} of {len(self.truth)} test photos are near-duplicates of training "
            f"photos, which flatters these figures ({', '.join(pairs)})",
            KintagWarning,
            stacklevel=3,
        )


class _PhotoResult(NamedTuple):
    """A model's predictions for one test photo, in the model's own columns.

    Attributes:
        words: The columns that have `chances`.
        original: The training row that it nearly copies, or -1.
    """

    predicted: list[int]
    words: NDArray[np.int32]
    chances: Doubles
    by_feature: list[Floats]
    digest: int | None
    original: int


def run_on_test_photos(
    model: Model,
    test: TrainingSet,
    images: Any,
    vocabulary: Vocabulary,
    *,
    by_feature: bool,
    near_copies: bool,
) -> Results:
    """Annotate `images`, which are the photos of `test` or their vectors.

    The columns are `vocabulary`, and then the test photos' other words.
    """
    started = time.perf_counter()
    by_row = _annotate(model, test, images, by_feature=by_feature, near_copies=near_copies)
    seconds = time.perf_counter() - started
    if not by_row:
        raise InputError("there is no tagged test photo that can be read")
    rows = list(by_row)
    photos = list(by_row.values())

    keywords = model.vocabulary.admitted([test.photos.keywords[row] for row in rows])
    words = vocabulary.extended(keywords)
    # These ascend: in both, the listed words come first and the rest in alphabetical order.
    columns = np.array([words.require(word) for word in model.vocabulary.words], np.int32)

    tree = words.tree  # A word counts for those above it, in the truth and in the answers.
    judgements = test.photos.take(rows).judgements(words).with_parents(tree)
    is_fully_known = judgements.is_whole | judgements.is_empty

    def aligned(matrix: SparseRows) -> SparseRows:
        """In the columns of `words`, and only where the truth is known."""
        matrix = SparseRows(matrix.indptr, columns[matrix.indices], matrix.data, len(words))
        if is_fully_known.all():
            return matrix
        is_judged = matrix.found_in(judgements.verdicts)
        return matrix.where(is_fully_known[matrix.entry_rows()] | is_judged)

    predicted = SparseRows.from_sets((photo.predicted for photo in photos), len(columns))
    chances = SparseRows.from_lengths(
        [len(photo.words) for photo in photos],
        np.concatenate([photo.words for photo in photos]),
        np.concatenate([photo.chances for photo in photos]),
        len(columns),
    )
    feature_scores = {}
    scores_by_feature = zip(*(photo.by_feature for photo in photos), strict=True)
    for feature, scores in zip(model.describer.features, scores_by_feature, strict=False):
        feature_scores[feature.name] = aligned(as_scores(scores))

    digests: list[Any] = test.digests or [photo.digest for photo in photos]
    copies = []
    for row, photo, digest in zip(rows, photos, digests, strict=True):
        # A training photo with the very same pixels comes before one that is only near.
        original = next(iter(model.roster.rows_with_digest(digest)), photo.original)
        if original >= 0:
            copies.append((test.photos.ids[row] or f"row {row}", model.roster.ids[original]))

    return Results(
        words=words.words,
        truth=tree.with_parents(words.labels(keywords)),
        predicted=tree.with_parents(aligned(predicted)),
        chances=aligned(chances),
        digests=digests,
        copies=copies,
        by_feature=feature_scores,
        seconds=seconds,
        threads=test.threads,
    )


def _annotate(
    model: Model, test: TrainingSet, images: Any, *, by_feature: bool, near_copies: bool
) -> dict[int, _PhotoResult]:
    """The result of each row of `test` that can be read."""
    selection = Tagger(model).selection

    def results_of(batch: Batch) -> Iterator[_PhotoResult]:
        chances = strongest(model.chances(batch), _MOST_CHANCES)
        predicted = batch.keywords(selection)
        feature_scores: Sequence[Floats] = ()
        if by_feature:
            feature_scores = batch.evidence.by_feature
        digests = batch.inspected or [None] * len(predicted)
        originals = np.full(len(chances), -1)
        if near_copies and isinstance(model.scorer, KeepsPhotos):
            originals = model.scorer.originals(batch.photos.rows, threads=batch.threads)
        for row in range(len(predicted)):
            yield _PhotoResult(
                predicted=predicted.columns_of(row),
                words=chances.indices[chances.span(row)],
                chances=chances.data[chances.span(row)],
                by_feature=[scores[row] for scores in feature_scores],
                digest=digests[row],
                original=int(originals[row]),
            )

    inspect = None
    if not test.digests:
        inspect = photo_digest
    outcomes = stream(
        model, images, results_of, threads=test.threads, inspect=inspect, scheduler=test.scheduler
    )
    by_row = {}
    for row, _, result in readable(outcomes, test.on_error):
        by_row[row] = result
        test.progress("Annotating test photos", row + 1, len(test))
    return by_row
