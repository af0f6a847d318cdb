"""Finding the keywords that are most likely wrong or missing, and near-copies that disagree."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from kintag.data.folds import Folds
from kintag.data.training_set import TrainingSet
from kintag.features.pipeline import readable
from kintag.model import explaining
from kintag.model.batch import Batch
from kintag.model.model import Model
from kintag.model.streaming import stream
from kintag.model.trainer import Trainer

_WITNESSES = 5


class Witness(NamedTuple):
    """A photo that is like the doubted one, and whether it has the word."""

    id: str
    distance: float
    has_word: bool


class Doubt(NamedTuple):
    """A keyword to look at again.

    Attributes:
        kind: `wrong` or `missing`.
        chance: That the word is right, judged without this photo and its copies.
        score: How strongly that speaks against the present keywords, from 0.5 to 1.
        told_by: The parts of the photo's capture that tell the word, in place of the `evidence`.
    """

    id: str
    kind: str
    word: str
    chance: float
    score: float
    evidence: list[Witness]
    told_by: list[str]


class _Judged(NamedTuple):
    row: int
    word: str
    chance: float
    support: float
    is_given: bool
    evidence: list[Witness]
    told_by: list[str]


def doubts(trainer: Trainer, training: TrainingSet, folds: Folds, top: int) -> list[Doubt]:
    """The strongest doubts, as a model of the other folds sees each photo."""
    judged: list[_Judged] = []
    for taught, unseen in folds:
        judged += _judge(trainer.fit(training.take(taught)), training, unseen.tolist())

    given = defaultdict(list)
    for each in judged:
        if each.is_given:
            given[each.word].append(each.chance)

    # A low chance says little about a word that the model misses on most of its examples.
    trust = {word: min(1.0, 2 * median(chances)) for word, chances in given.items()}

    def score(each: _Judged) -> float:
        return (1 - each.chance) * trust[each.word] if each.is_given else each.support

    ids, kinds = training.photos.ids, ("missing", "wrong")
    return [
        Doubt(
            ids[it.row], kinds[it.is_given], it.word, it.chance, score(it), it.evidence, it.told_by
        )
        for it in heapq.nlargest(top, judged, key=score)
        if score(it) > 0.5
    ]


def disagreeing_copies(training: TrainingSet, folds: Folds) -> Iterator[dict[str, list[str]]]:
    """The ids and words of each group of near-copies whose words differ."""
    groups, words = defaultdict[int, dict[str, list[str]]](dict), training.vocabulary.words
    for row in np.flatnonzero(training.judgements.is_whole).tolist():
        group = int(folds.groups[row])
        columns = sorted(training.labels.columns_of(row))
        groups[group][training.photos.ids[row]] = [words[column] for column in columns]
    return (group for group in groups.values() if len(set(map(tuple, group.values()))) > 1)


def _judge(model: Model, training: TrainingSet, rows: list[int]) -> Iterator[_Judged]:
    by_votes, context = model.decision.guessed(len(model.vocabulary)), model.decision.context

    def conclude(batch: Batch) -> Iterator[Any]:
        chances, votes = batch.candidates().chances.to_dense(), batch.evidence.scores.to_dense()
        # Wrong keywords flatten the top of the calibration, where the votes still differ.
        support = np.where(by_votes, np.minimum(chances, votes), chances)
        for at in range(len(chances)):
            yield (
                chances[at],
                support[at],
                list(explaining.voters(model, batch.evidence, at))[:_WITNESSES],
            )

    photos = training.photos.take(rows)
    said = photos.judgements(model.vocabulary).with_parents(model.tree)
    outcomes = stream(model, photos.images, conclude, threads=training.threads)
    for at, _, (chances, support, nearest) in readable(outcomes, training.on_error):
        own, missing = set(said.right.columns_of(at)), set[int]()
        if said.is_whole[at]:  # Nobody has claimed that any other photo has all its words.
            missing = set(np.flatnonzero(support > 0.5).tolist()) - set(said.wrong.columns_of(at))
        for column in sorted((own | missing).difference(said.inherited.columns_of(at))):
            word = model.vocabulary.words[column]
            evidence = [Witness(vote.id, vote.distance, word in words) for vote, words in nearest]
            chance, backed = float(chances[column]), float(support[column])
            told_by = (
                context.spaces_of(column) if context and context.is_context_only[column] else []
            )
            yield _Judged(rows[at], word, chance, backed, column in own, evidence, told_by)
