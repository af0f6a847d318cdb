"""The settings that all words share, which are tuned on whole photos that are held out."""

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
from kintag.methods.auto.learning import LearningSet, learn, words_by_photos
from kintag.methods.auto.queries import PreparedQueries
from kintag.methods.auto.scorer import Auto
from kintag.methods.auto.texts import WordTexts
from kintag.methods.patsi.scorer import Patsi, Tuning
from kintag.sparse import SparseRows

_PAIRS_AT_ONCE = 1 << 19
_PHOTOS_FOR_A_RADIUS = 200
# Of a photo's held-out scores, lower and later ones than these could change no decision.
_LEAST_SCORE, _MOST_SCORES = 0.002, 256


def tuned_texts(photos: LearningSet, threads: int) -> WordTexts:
    """With the shares of apt texts that these photos show."""
    texts = photos.texts
    assert texts
    examples, support = photos.judgements.right.column_counts(), np.zeros(len(photos.listed))
    for words in photos.blocks(np.flatnonzero(examples)):
        chances = photos.text_chances(words, threads)
        is_right = words_by_photos(photos.judgements.right, words)
        support[words] = trust.support(chances, is_right, photos.is_sampled)
    is_tested = (examples > 0) & ~texts.is_proper_noun
    groups = (is_tested & (photos.listed == is_listed) for is_listed in (False, True))
    descriptive_shares = np.array([trust.descriptive_share(support[group]) for group in groups])
    return replace(texts, descriptive_shares=descriptive_shares)


class HeldOutFold(NamedTuple):
    """Some of the leave-one-out queries, and discriminants that saw neither them nor copies."""

    queries: Integers
    discriminants: Discriminants


def held_out_folds(
    photos: LearningSet, rows: Integers, tuning: Tuning, threads: int, progress: Progress
) -> list[HeldOutFold]:
    """`photos` are these `rows` of the whole photos. Any other query joins a fold."""
    folds = Folds.of([photos.inputs], photos.judgements.right, threads=threads)
    numbers = np.arange(len(tuning.scorer.store)) % len(folds)
    numbers[rows] = folds.numbers
    found = []
    for fold, (seen, _) in enumerate(folds):
        progress("Learning the words", fold, len(folds) + 1)
        taught = photos.take(seen)
        # A model would not know a word whose every example is held out, unless it is listed.
        words = np.flatnonzero(taught.listed | (taught.judgements.right.column_counts() > 0))
        discriminants = Discriminants.none(len(photos.listed), photos.inputs.shape[1])
        discriminants = discriminants.replaced(words, learn(taught, words, threads))
        queries = np.flatnonzero(numbers[tuning.search.queries] == fold)
        found.append(HeldOutFold(queries, discriminants))
    return found


class Voting(NamedTuple):
    """How the neighbours vote beside the discriminants.

    Attributes:
        neighbours: With the k that is used.
        share: Their share in a score.
        squared_error: That of the held-out scores, at the share that suits it best.
    """

    neighbours: Tuning
    share: float
    squared_error: float


def best_voting(
    scorer: Auto, tuning: Tuning, folds: list[HeldOutFold], threads: int, *, is_k_fixed: bool
) -> Voting:
    """With few neighbours if they do nearly as well, since kriging's time grows with k squared."""
    voting = _fitted_voting(scorer, tuning, folds, threads)
    patsi, k = tuning.scorer, CONSTANTS.few_neighbours
    if is_k_fixed or patsi.kernel is None or tuning.weights.shape[1] <= k:
        return voting

    patsi = replace(patsi, k=k)
    weights = patsi.weights(tuning.search.neighbours.nearest(k), threads)
    with_few = _fitted_voting(
        scorer, tuning._replace(scorer=patsi, weights=weights), folds, threads
    )
    if with_few.squared_error <= voting.squared_error * (1 + CONSTANTS.few_neighbours_tolerance):
        return with_few
    return voting


def _fitted_voting(scorer: Auto, tuning: Tuning, folds: list[HeldOutFold], threads: int) -> Voting:
    """Scores are linear in the share, so the one with the least squared error is a regression's."""
    gain = CONSTANTS.vote_share_penalty * CONSTANTS.vote_share
    spread = CONSTANTS.vote_share_penalty
    error_without_votes = CONSTANTS.vote_share_penalty * CONSTANTS.vote_share**2
    for queries, evidence in _held_out(replace(scorer, vote_share=1.0), tuning, folds, threads):
        assert evidence.blend
        voted = evidence.blend._replace(discount=0.0)
        unvoted = voted._replace(vote_shares=0 * voted.vote_shares)
        alone = evidence._replace(blend=unvoted).scores.to_dense()
        change = evidence._replace(blend=voted).scores.to_dense() - alone
        residuals = tuning.search.truth.take(queries).to_dense() - alone
        gain += float((change * residuals).sum())
        spread += float(np.square(change).sum())
        error_without_votes += float(np.square(residuals).sum())

    share = gain / spread
    if share <= 0:
        return Voting(tuning, 0.0, error_without_votes)
    squared_error = error_without_votes - share * gain
    share += CONSTANTS.vote_share_bonus * (1 - share)
    if share > CONSTANTS.nearly_all_votes:
        share = 1.0
    return Voting(tuning, round(share, 2), squared_error)


def held_out_scores(
    scorer: Auto, tuning: Tuning, folds: list[HeldOutFold], threads: int
) -> SparseRows:
    """The scores of the leave-one-out queries, in their order."""
    order, parts = [], []
    for queries, evidence in _held_out(scorer, tuning, folds, threads):
        scores = evidence.scores
        order.append(queries)
        parts.append(strongest(scores.where(scores.data >= _LEAST_SCORE), _MOST_SCORES))
    return SparseRows.stack(parts).take(np.argsort(np.concatenate(order)))


def copy_radius(tuning: Tuning) -> float:
    """The distance that marks a copy, for a photo whose nearest other photo is as far as usual."""
    return _copy_radius(tuning.search.neighbours.distances[:, 0], tuning.search.copy_ratio)


def copy_radius_of(patsi: Patsi, threads: int) -> float:
    """As `copy_radius`, for neighbours whose tuning is no longer at hand."""
    nearest, photos = np.empty(0), len(patsi.store)
    if photos > 1:
        some = patsi.store.vectors(np.arange(0, photos, 1 + photos // _PHOTOS_FOR_A_RADIUS))
        nearest = patsi.store.search(some, 2, threads=threads)[0][:, 1]
    return _copy_radius(nearest, patsi.copy_ratio)


def _copy_radius(nearest: Doubles, copy_ratio: float) -> float:
    apart = nearest[nearest > 0]
    usual = float(np.median(apart)) if len(apart) else 1.0
    return CONSTANTS.copy_radius * copy_ratio * usual


def _held_out(
    scorer: Auto, tuning: Tuning, folds: list[HeldOutFold], threads: int
) -> Iterator[tuple[Integers, Evidence]]:
    """Runs of queries with their evidence. Their copies are left out, so none is looked for."""
    found, everything = tuning.search.neighbours, np.ones(scorer.judgements.words, bool)
    k = tuning.weights.shape[1]
    for fold in folds:
        taught = replace(scorer, discriminants=fold.discriminants, copy_radius=0.0)
        step = max(1, _PAIRS_AT_ONCE // max(k, int(fold.discriminants.exists.sum())))
        for queries in (fold.queries[at : at + step] for at in range(0, len(fold.queries), step)):
            inputs = scorer.inputs(scorer.patsi.store.vectors(tuning.search.queries[queries]))
            placement = PreparedQueries(
                inputs=inputs,
                rivals=scorer.rivals(inputs, threads),
                neighbours=found.rows[queries, :k],
                weights=tuning.weights[queries] * (scorer.vote_share * scorer.vote_unit),
                distances=found.distances[queries, :k],
                nearest_partial=np.empty((len(queries), 0), np.int64),
                partial_distances=np.empty((len(queries), 0)),
            )
            regions = scorer.regions.take(tuning.search.queries[queries])
            yield queries, taught.evidence_for_words(placement, regions, everything, threads)
