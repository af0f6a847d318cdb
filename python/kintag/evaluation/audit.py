"""Finding the keywords that are most likely wrong or missing, and near-copies that disagree."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from kintag.data.folds import Folds
from kintag.data.training_set import TrainingSet
from kintag.evaluation.extracted_set import ExtractedSet
from kintag.features.pipeline import readable
from kintag.methods.auto.copies import FEWEST_NEIGHBOURS
from kintag.model import explaining
from kintag.model.batch import Batch
from kintag.model.model import Model
from kintag.model.streaming import stream
from kintag.model.trainer import Trainer


class SimilarPhoto(NamedTuple):
    """A near neighbour of the doubted photo, and whether it has the word."""

    id: str
    distance: float
    has_word: bool


class Doubt(NamedTuple):
    """A keyword to look at again.

    Attributes:
        kind: `wrong` or `missing`.
        chance: That the word is right, judged without this photo and its copies.
        score: How strongly that speaks against the present keywords, from 0.5 to 1.
        told_by: The parts of the photo's capture that predict the word, in place of
            the `evidence`. Like the other fields, it is a key of `audit --format jsonl`.
    """

    id: str
    kind: str
    word: str
    chance: float
    score: float
    evidence: list[SimilarPhoto]
    told_by: list[str]


class _HeldOutWord(NamedTuple):
    """A word that a photo has or may lack, as seen by a model that was fitted without the photo.

    Attributes:
        support: The chance, capped by the uncalibrated score. It ranks the missing words.
        is_given: Whether the photo has the word.
    """

    row: int
    word: str
    chance: float
    support: float
    is_given: bool
    evidence: list[SimilarPhoto]
    told_by: list[str]

    @property
    def doubt_kind(self) -> str:
        """What the word would be if the model were right, and the photo's keywords were not."""
        if self.is_given:
            return "wrong"
        return "missing"


def doubts(trainer: Trainer, training: ExtractedSet, folds: Folds, top: int) -> list[Doubt]:
    """The strongest doubts, as a model of the other folds sees each photo."""
    candidates: list[_HeldOutWord] = []
    for training_rows, held_out_rows in folds:
        model = trainer.fit(training.take(training_rows))
        candidates += _held_out_words(model, training, held_out_rows.tolist())

    chances_where_given = defaultdict(list)
    for candidate in candidates:
        if candidate.is_given:
            chances_where_given[candidate.word].append(candidate.chance)

    # A low chance says little about a word that the model misses on most of its examples.
    trust = {word: min(1.0, 2 * median(chances)) for word, chances in chances_where_given.items()}

    def score(candidate: _HeldOutWord) -> float:
        if candidate.is_given:
            return (1 - candidate.chance) * trust[candidate.word]
        return candidate.support

    return [
        Doubt(
            id=training.photos.ids[candidate.row],
            kind=candidate.doubt_kind,
            word=candidate.word,
            chance=candidate.chance,
            score=score(candidate),
            evidence=candidate.evidence,
            told_by=candidate.told_by,
        )
        for candidate in heapq.nlargest(top, candidates, key=score)
        if score(candidate) > 0.5
    ]


def disagreeing_copies(training: TrainingSet, folds: Folds) -> Iterator[dict[str, list[str]]]:
    """The ids and words of each group of near-copies whose words differ."""
    groups: dict[int, dict[str, list[str]]] = defaultdict(dict)
    for row in np.flatnonzero(training.judgements.is_whole).tolist():
        columns = sorted(training.labels.columns_of(row))
        words = [training.vocabulary.words[column] for column in columns]
        groups[int(folds.groups[row])][training.photos.ids[row]] = words
    return (group for group in groups.values() if len(set(map(tuple, group.values()))) > 1)


def _held_out_words(
    model: Model, training: ExtractedSet, rows: list[int]
) -> Iterator[_HeldOutWord]:
    """For each of these photos, the words that it has and those that it likely should."""
    comes_from_pixels = model.decision.guessed(len(model.vocabulary))
    context = model.decision.context

    def results_of(batch: Batch) -> Iterator[Any]:
        chances = batch.candidates().chances.to_dense()
        scores = batch.evidence.scores.to_dense()
        # Wrong keywords flatten the top of the calibration, where the scores still differ.
        support = np.where(comes_from_pixels, np.minimum(chances, scores), chances)
        for photo in range(len(chances)):
            voters = explaining.voters(model, batch.evidence, photo)
            nearest = list(islice(voters, FEWEST_NEIGHBOURS))
            yield chances[photo], support[photo], nearest

    photos = training.photos.take(rows)
    judgements = photos.judgements(model.vocabulary).with_parents(model.tree)
    images = training.take(np.array(rows, np.int64)).images_for_model(model)
    outcomes = stream(model, images, results_of, threads=training.threads)
    for photo, _, (chances, support, nearest) in readable(outcomes, training.on_error):
        given = set(judgements.right.columns_of(photo))
        missing: set[int] = set()
        if judgements.is_whole[photo]:  # Nobody has claimed that any other photo has all its words.
            likely = set(np.flatnonzero(support > 0.5).tolist())
            missing = likely.difference(judgements.wrong.columns_of(photo))

        for column in sorted((given | missing).difference(judgements.inherited.columns_of(photo))):
            word = model.vocabulary.words[column]
            told_by = []
            if context and context.is_context_only[column]:
                told_by = context.spaces_of(column)
            yield _HeldOutWord(
                row=rows[photo],
                word=word,
                chance=float(chances[column]),
                support=float(support[column]),
                is_given=column in given,
                evidence=[
                    SimilarPhoto(vote.id, vote.distance, word in words) for vote, words in nearest
                ],
                told_by=told_by,
            )
