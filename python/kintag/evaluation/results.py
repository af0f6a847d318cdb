"""Judging a model on photos that it has not seen."""

import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from kintag import metrics
from kintag.arrays import Floats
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

# Of a photo's chances, later ones than these change no figure.
_MOST_CHANCES = 1024


@dataclass(frozen=True, eq=False)
class Results:
    """What a model said about test photos, beside the truth. Matrices are photos by words.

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
        )

    @cached_property
    def tally(self) -> Tally:
        """What the figures come from."""
        return Tally(self.truth, self.predicted, self.chances)

    def per_word(self) -> dict[str, dict[str, Any]]:
        """Each word's counts and rates, the commonest first."""
        table = dict(vars(metrics.per_word(self.truth, self.predicted, self.chances)))
        del table["words"]
        return {
            self.words[word]: {name: column[word].item() for name, column in table.items()}
            for word in (-table["true"]).argsort(kind="stable")
        }

    def warn_of_copies(self) -> None:
        """Say how many test photos nearly copy a training photo, and name a few."""
        if copies := self.copies:
            pairs = ", ".join(f"{copy} ~ {original}" for copy, original in copies[:3])
            warnings.warn(
                f"{len(copies)} of {len(self.truth)} test photos are near-duplicates of training "
                f"photos, which flatters these figures ({pairs}{', ...' * (len(copies) > 3)})",
                KintagWarning,
                stacklevel=3,
            )


class _Answer(NamedTuple):
    kept: Iterable[int]
    chances: SparseRows
    by_feature: list[Floats]
    digest: int | None
    original: int


def on_test_photos(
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
    started, selection, answers = time.perf_counter(), Tagger(model).selection, {}

    def conclude(batch: Batch) -> Iterator[_Answer]:
        chances = strongest(model.chances(batch), _MOST_CHANCES)
        chosen, fused = batch.keywords(selection), batch.evidence.by_feature * by_feature
        near = np.full(len(chances), -1)
        if near_copies and isinstance(model.scorer, KeepsPhotos):
            near = model.scorer.originals(batch.photos.rows, threads=batch.threads)
        for row in range(len(chosen)):
            own, digest = (
                [scores[row] for scores in fused],
                batch.inspected[row] if batch.inspected else None,
            )
            yield _Answer(
                chosen.columns_of(row), chances.take(np.array([row])), own, digest, int(near[row])
            )

    look = None if test.digests else photo_digest
    outcomes = stream(
        model, images, conclude, threads=test.threads, inspect=look, scheduler=test.scheduler
    )
    for row, _, answer in readable(outcomes, test.on_error):
        answers[row] = answer
        test.progress("Annotating test photos", row + 1, len(test))
    seconds = time.perf_counter() - started
    if not answers:
        raise InputError("there is no tagged test photo that can be read")

    keywords = model.vocabulary.admitted([test.photos.keywords[row] for row in answers])
    words = vocabulary.extended(keywords)
    # These ascend: in both, the listed words come first and the rest in alphabetical order.
    columns = np.array([words.require(word) for word in model.vocabulary.words], np.int32)

    tree = words.tree  # A word counts for those above it, in the truth and in the answers.
    said = test.photos.take(list(answers)).judgements(words).with_parents(tree)
    is_known = said.is_whole | said.is_empty

    def widened(matrix: SparseRows) -> SparseRows:
        """In the columns of `words`, and only where the truth is known."""
        matrix = SparseRows(matrix.indptr, columns[matrix.indices], matrix.data, len(words))
        if is_known.all():
            return matrix
        return matrix.where(is_known[matrix.entry_rows()] | matrix.found_in(said.verdicts))

    kept, chances, fused, seen, near = zip(*answers.values(), strict=True)
    digests = test.digests or list(seen)
    originals = (
        next(iter(model.roster.rows_with_digest(digest)), row)
        for digest, row in zip(digests, near, strict=True)
    )
    names = (feature.name for feature in model.describer.features)
    own_scores = (widened(as_scores(scores)) for scores in zip(*fused, strict=True))
    return Results(
        words.words,
        tree.with_parents(words.labels(keywords)),
        tree.with_parents(widened(SparseRows.from_sets(kept, len(columns)))),
        widened(SparseRows.stack(chances)),
        digests,
        [
            (test.photos.ids[row] or f"row {row}", model.roster.ids[original])
            for row, original in zip(answers, originals, strict=True)
            if original >= 0
        ],
        dict(zip(names, own_scores, strict=False)),
        seconds,
    )
