"""Tunes the settings that all words share, on held-out whole photos.

Neighbours are held out by leave-one-out, and discriminants by cross-validation. A *query* is a
photo of the leave-one-out search, and is numbered among those.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kintag.arrays import Doubles, Integers, Progress
from kintag.data.folds import Folds
from kintag.decision.constants import CONSTANTS
from kintag.decision.evidence import Evidence
from kintag.decision.thresholds import strongest
from kintag.methods.auto import trust
from kintag.methods.auto.discriminants import Discriminants
from kintag.methods.auto.learning import learn
from kintag.methods.auto.learning_set import LearningSet, words_by_photos
from kintag.methods.auto.queries import PreparedQueries
from kintag.methods.auto.scorer import Auto
from kintag.methods.auto.texts import WordTexts
from kintag.methods.patsi.scorer import Patsi, Tuning
from kintag.sparse import SparseRows

_PAIRS_AT_ONCE = 1 << 19
_PHOTOS_FOR_A_RADIUS = 200
# Held-out scores that are lower than this, or not among a photo's highest, change no decision.
_LEAST_SCORE = 0.002
_MOST_SCORES = 256


def tuned_texts(photos: LearningSet, threads: int) -> WordTexts:
    """Return the texts with their `descriptive_shares` estimated from these photos."""
    texts = photos.texts
    assert texts
    examples = photos.judgements.right.column_counts()
    log_ratios = np.zeros(len(examples))
    for words in photos.blocks(np.flatnonzero(examples)):
        chances = photos.text_chances(words, threads)
        is_right = words_by_photos(photos.judgements.right, words)
        log_ratios[words] = trust.log_likelihood_ratios(chances, is_right, photos.is_sampled)

    is_tested = (examples > 0) & ~texts.is_proper_noun
    of_keywords = trust.descriptive_share(log_ratios[is_tested & ~photos.listed])
    of_listed = trust.descriptive_share(log_ratios[is_tested & photos.listed])
    return replace(texts, descriptive_shares=np.array([of_keywords, of_listed]))


class HeldOutFold(NamedTuple):
    """Some of the leave-one-out queries, and discriminants that saw neither them nor copies."""

    queries: Integers
    discriminants: Discriminants


def held_out_folds(
    photos: LearningSet, rows: Integers, tuning: Tuning, threads: int, progress: Progress
) -> list[HeldOutFold]:
    """Fit discriminants for each fold. `photos` are these `rows` of the whole photos."""
    folds = Folds.of([photos.inputs], photos.judgements.right, threads=threads)
    # A whole photo outside the sample is seen by no discriminant, so any fold will do for it.
    fold_of_row = np.arange(len(tuning.scorer.store)) % len(folds)
    fold_of_row[rows] = folds.numbers

    held_out = []
    for fold, (train_rows, _) in enumerate(folds):
        progress("Learning the words", fold, len(folds) + 1)
        train = photos.take(train_rows)
        # A model would not know a word whose every example is held out, unless it is listed.
        words = np.flatnonzero(train.listed | (train.judgements.right.column_counts() > 0))
        discriminants = Discriminants.none(len(photos.listed), photos.inputs.shape[1])
        discriminants = discriminants.replaced(words, learn(train, words, threads))
        queries = np.flatnonzero(fold_of_row[tuning.search.queries] == fold)
        held_out.append(HeldOutFold(queries, discriminants))
    return held_out


class Voting(NamedTuple):
    """How the neighbours vote beside the discriminants.

    Attributes:
        neighbours: The tuned neighbours, with the k that is used.
        share: Their share in a score.
        squared_error: The penalised squared error of the held-out scores, at its minimum.
    """

    neighbours: Tuning
    share: float
    squared_error: float


def best_voting(
    scorer: Auto, tuning: Tuning, folds: list[HeldOutFold], threads: int, *, is_k_fixed: bool
) -> Voting:
    """Tune the vote share, and use few neighbours if they do nearly as well as many.

    Kriging's time grows with k squared.
    """
    voting = _fitted_voting(scorer, tuning, folds, threads)
    k = CONSTANTS.few_neighbours
    if is_k_fixed or tuning.scorer.kernel is None or tuning.weights.shape[1] <= k:
        return voting

    patsi = replace(tuning.scorer, k=k)
    weights = patsi.weights(tuning.search.neighbours.nearest(k), threads)
    with_few = _fitted_voting(
        scorer, tuning._replace(scorer=patsi, weights=weights), folds, threads
    )
    if with_few.squared_error <= voting.squared_error * (1 + CONSTANTS.few_neighbours_tolerance):
        return with_few
    return voting


def _fitted_voting(scorer: Auto, tuning: Tuning, folds: list[HeldOutFold], threads: int) -> Voting:
    """Find the vote share by ridge regression in one variable.

    A score is `without_votes + share * change`. So this minimises

        sum((residual - share * change) ** 2) + penalty * (share - prior) ** 2

    where `residual = label - without_votes`.
    """
    penalty = CONSTANTS.vote_share_penalty
    numerator = penalty * CONSTANTS.vote_share
    denominator = penalty
    error_without_votes = penalty * CONSTANTS.vote_share**2
    for queries, evidence in _held_out(replace(scorer, vote_share=1.0), tuning, folds, threads):
        assert evidence.blend
        all_votes = evidence.blend._replace(discount=0.0)
        no_votes = all_votes._replace(vote_shares=0 * all_votes.vote_shares)
        without_votes = evidence._replace(blend=no_votes).scores.to_dense()
        change = evidence._replace(blend=all_votes).scores.to_dense() - without_votes
        residuals = tuning.search.truth.take(queries).to_dense() - without_votes
        numerator += float((change * residuals).sum())
        denominator += float(np.square(change).sum())
        error_without_votes += float(np.square(residuals).sum())

    share = numerator / denominator
    if share <= 0:
        return Voting(tuning, 0.0, error_without_votes)
    squared_error = error_without_votes - share * numerator
    share += CONSTANTS.vote_share_bonus * (1 - share)
    if share > CONSTANTS.nearly_all_votes:
        share = 1.0
    return Voting(tuning, round(share, 2), squared_error)


def held_out_scores(
    scorer: Auto, tuning: Tuning, folds: list[HeldOutFold], threads: int
) -> SparseRows:
    """Return the held-out scores of all the queries, in their order."""
    order = []
    parts = []
    for queries, evidence in _held_out(scorer, tuning, folds, threads):
        order.append(queries)
        parts.append(notable(evidence.scores))
    return SparseRows.stack(parts).take(np.argsort(np.concatenate(order)))


def notable(scores: SparseRows) -> SparseRows:
    """Drop the scores that are too low to matter."""
    return strongest(scores.where(scores.data >= _LEAST_SCORE), _MOST_SCORES)


def copy_radius(tuning: Tuning) -> float:
    """Return the copy radius: a share of the median distance to a photo's nearest neighbour."""
    return _copy_radius(tuning.search.neighbours.distances[:, 0], tuning.search.copy_ratio)


def copy_radius_of(patsi: Patsi, threads: int) -> float:
    """Estimate the copy radius from a sample of the store, without a leave-one-out search."""
    photos = len(patsi.store)
    to_nearest = np.empty(0)
    if photos > 1:
        sample = patsi.store.vectors(np.arange(0, photos, 1 + photos // _PHOTOS_FOR_A_RADIUS))
        distances, _ = patsi.store.search(sample, 2, threads=threads)
        to_nearest = distances[:, 1]  # The first is the photo itself.
    return _copy_radius(to_nearest, patsi.copy_ratio)


def _copy_radius(to_nearest: Doubles, copy_ratio: float) -> float:
    nonzero = to_nearest[to_nearest > 0]
    usual_distance = 1.0
    if len(nonzero):
        usual_distance = float(np.median(nonzero))
    return CONSTANTS.copy_radius * copy_ratio * usual_distance


def _held_out(
    scorer: Auto, tuning: Tuning, folds: list[HeldOutFold], threads: int
) -> Iterator[tuple[Integers, Evidence]]:
    """Yield batches of queries with their held-out evidence."""
    found = tuning.search.neighbours
    k = tuning.weights.shape[1]
    all_words = np.ones(scorer.judgements.words, bool)
    for fold in folds:
        # The search has left each query's copies out, so none is looked for.
        of_fold = replace(scorer, discriminants=fold.discriminants, copy_radius=0.0)
        step = max(1, _PAIRS_AT_ONCE // max(k, int(fold.discriminants.exists.sum())))
        for start in range(0, len(fold.queries), step):
            queries = fold.queries[start : start + step]
            rows = tuning.search.queries[queries]
            inputs = scorer.inputs(scorer.patsi.store.vectors(rows))
            prepared = PreparedQueries(
                inputs=inputs,
                rivals=scorer.rivals(inputs, threads),
                neighbours=found.rows[queries, :k],
                weights=tuning.weights[queries] * (scorer.vote_share * scorer.vote_unit),
                distances=found.distances[queries, :k],
                nearest_partial=np.empty((len(queries), 0), np.int64),
                partial_distances=np.empty((len(queries), 0)),
            )
            regions = scorer.regions.take(rows)
            yield queries, of_fold.evidence_for_words(prepared, regions, all_words, threads)
