"""Trains `auto`, in three steps.

1. Tune what all words share on held-out whole photos, and screen the words (`_tuned`).
2. Fit every word's discriminant to all the judged photos (`updating.relearned`).
3. Screen the words that have verdicts, as `add` would (`updating.redecided`).

Tuning never sees a verdict. So a model that took its verdicts one by one on the review page is the
model that training makes of them all at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Doubles, Flags, Floats, Progress, no_progress
from kintag.data.background import NO_BACKGROUND, Background, Survey, in_sample
from kintag.data.captures import unknown_captures
from kintag.data.judgements import Judgements
from kintag.data.roster import Roster
from kintag.data.training_set import TrainingSet
from kintag.data.vocabulary import Vocabulary
from kintag.decision import learnability
from kintag.decision.calibration import Calibration
from kintag.decision.constants import CONSTANTS
from kintag.decision.decision import Decision
from kintag.decision.held_out import Prior
from kintag.decision.learnability import Reason
from kintag.decision.word_weights import Exponents
from kintag.errors import InputError
from kintag.features.extraction import NO_PHOTOS
from kintag.features.region_store import RegionStore
from kintag.features.supplied import Precomputed
from kintag.methods.auto import first_screening, screening, tuning
from kintag.methods.auto.discriminants import Discriminants
from kintag.methods.auto.prevalence import with_collection_rates
from kintag.methods.auto.sampling import sampled_whole_rows, whole_photos
from kintag.methods.auto.scaling import best_distance
from kintag.methods.auto.scorer import Auto
from kintag.methods.auto.text_odds import with_region_rivals
from kintag.methods.auto.texts import WordTexts, check_list_serves, read_vocabulary
from kintag.methods.auto.untuned import untuned_neighbours
from kintag.methods.auto.updating import redecided, relearned
from kintag.methods.neighbours.layout import layout_of, open_spaces
from kintag.methods.neighbours.metric_learning import SpaceLayout
from kintag.methods.neighbours.settings import NeighbourSettings
from kintag.methods.neighbours.transfer import KRIGING
from kintag.methods.patsi.scorer import Patsi
from kintag.methods.recipe import Recipe
from kintag.methods.scorer import Revision, ScorerAndDecision, Trained
from kintag.search import VectorStore

# With more whole photos than this and no texts, a sample of them adds little to the neighbours.
_MOST_FOR_DISCRIMINANTS = 20_000
# In an untuned model a score is its own chance. Scores below zero keep their order.
_IDENTITY_CALIBRATION = Calibration(np.array([-1.0, 0.0, 1.0]), np.array([0.0, 1e-7, 1.0]))


@dataclass(frozen=True, eq=False)
class FitInputs:
    """Everything that `auto` is fitted to. `Auto` describes the fields that it shares.

    Attributes:
        vectors: The judged photos' vectors, already multiplied by any `scales`.
        regions: The judged photos' regions.
        layout: The spaces that lie side by side in a vector.
        captures: The judged photos' times and positions, or None if they are no longer available.
        background: The collection's untagged photos, if they are available.
        survey: A sample that shows how common each word is outside the whole photos.
        earlier: A decision whose rules of time and place are kept, for want of `captures`.
        stand_ins: Those of an earlier model, for want of a `background`.
    """

    vectors: Floats
    regions: RegionStore
    layout: Sequence[SpaceLayout]
    scales: Floats | None
    judgements: Judgements
    vocabulary: Vocabulary
    roster: Roster
    kinds: NDArray[np.int8]
    texts: WordTexts | None
    captures: Doubles | None
    background: Background = NO_BACKGROUND
    survey: Survey | None = None
    earlier: Decision | None = None
    stand_ins: Floats | None = None


def train(training: TrainingSet, recipe: Recipe) -> Trained:
    """Describe the photos, encode the words' texts, and fit."""
    _settings(recipe)  # Refuse wrong options before any photo is read.
    threads = training.threads
    spaces = open_spaces(training, recipe)
    extractor = spaces.extractor
    check_list_serves(training.known_words, extractor.features)

    described = training.describe_with_regions(extractor)
    judgements = training.judgements  # Not sooner, since reading drops the unreadable photos.
    vectors = described.rows
    widths = [columns for _, columns, _ in spaces.layout()]
    kinds, texts = read_vocabulary(
        training.vocabulary, extractor.features, widths, training.progress
    )
    regions = described.regions
    if texts is None:  # Only texts can use regions.
        regions = RegionStore.none(len(vectors))

    scales = None
    if extractor.features == (Precomputed(),):  # The user gave plain vectors.
        [space] = training.spaces(recipe.spaces, recipe.metric)
        whole = np.flatnonzero(judgements.is_whole)
        spaces.metrics[0], scales = best_distance(
            _take(vectors, judgements.is_whole),
            spaces.metrics[0],
            judgements.keywords.take(whole),
            threads,
            may_change_metric=not space.metric,
        )
        if scales is not None:
            vectors = vectors * scales

    survey = None
    can_be_tuned = _can_be_tuned(judgements, training.vocabulary)
    if can_be_tuned:
        survey = training.survey(extractor, described)

    # The larger sample is read only if it is needed: as anchors, or to balance the spaces.
    background = NO_BACKGROUND
    needs_distances = texts is None and not can_be_tuned
    if len(judgements.verdicts.indices) or needs_distances:
        background = training.background(extractor)

    data = FitInputs(
        vectors=vectors,
        regions=regions,
        layout=spaces.layout(),
        scales=scales,
        judgements=judgements,
        vocabulary=training.vocabulary,
        roster=training.roster(recipe.context),
        kinds=kinds,
        texts=texts,
        captures=training.captures,
        background=background,
        survey=survey,
    )
    scorer, decision = fit(data, recipe, threads, training.progress)
    return Trained(extractor, scorer, decision)


def retune(
    scorer: Auto,
    decision: Decision,
    vocabulary: Vocabulary,
    roster: Roster,
    recipe: Recipe,
    threads: int,
) -> ScorerAndDecision:
    """Fit again to the photos that a model stores."""
    data = FitInputs(
        vectors=scorer.vectors(np.arange(len(roster))),
        regions=scorer.regions,
        layout=layout_of(scorer.patsi.store.parts, recipe),
        scales=scorer.scales,
        judgements=scorer.judgements,
        vocabulary=vocabulary,
        roster=roster,
        kinds=scorer.kinds,
        texts=scorer.texts,
        captures=None,
        earlier=decision,
        stand_ins=scorer.stand_ins,
    )
    return fit(data, recipe, threads)


def fit(
    data: FitInputs, recipe: Recipe, threads: int, progress: Progress = no_progress
) -> ScorerAndDecision:
    """Tune, and learn every word."""
    data = _prepared(data, threads)
    judgements = data.judgements
    if _can_be_tuned(judgements, data.vocabulary):
        scorer, decision = _tuned(data, recipe, threads, progress)
    else:
        scorer, decision = _untuned(data, recipe, threads)

    # So far the scorer has held only the whole photos' keywords. Now the verdicts join them.
    patsi = replace(scorer.patsi, labels=judgements.right_on_whole_photos())
    no_rows = np.empty(0, np.int64)
    scorer = replace(
        scorer,
        patsi=patsi.indexed(recipe, threads, progress),
        partial_store=VectorStore(patsi.store.parts).revised(
            data.vectors[~judgements.is_whole], no_rows, threads
        ),
        judgements=judgements,
        regions=data.regions,
    )
    all_words = np.ones(len(data.vocabulary), bool)
    scorer = relearned(scorer, all_words, data.roster, data.background, threads)

    examples = judgements.right.column_counts()
    is_unscreened = judgements.verdicts.column_counts() > 0
    if decision.performance is None:  # There was no tuning, so no word has been screened.
        is_unscreened |= examples > 0
    decision = decision.recounted(examples, all_words, no_rows)
    decision = redecided(scorer, decision, _as_change(data, is_unscreened), recipe, threads)
    return ScorerAndDecision(scorer, decision)


def _prepared(data: FitInputs, threads: int) -> FitInputs:
    """Count each word's examples for its parents too, and make the words in use the rivals."""
    vocabulary = data.vocabulary
    judgements = data.judgements.with_parents(vocabulary.tree)
    if data.texts is None:
        return replace(data, judgements=judgements)
    in_use = vocabulary.is_listed | (judgements.whole_examples() > 0)
    texts = data.texts.untuned().among_rivals(in_use, vocabulary.tree)
    regions = with_region_rivals(texts, data.regions.without_rivals(), threads)
    return replace(data, judgements=judgements, texts=texts, regions=regions)


def _as_change(data: FitInputs, changed: Flags) -> Revision:
    """Describe the training data as an update that adds no photo and changes these words."""
    captures = data.captures
    if captures is None:
        captures = unknown_captures(len(data.roster))
    return Revision(
        added=NO_PHOTOS,
        removed=np.empty(0, np.int64),
        kept=np.ones(len(data.vocabulary), bool),
        judgements=data.judgements,
        vocabulary=data.vocabulary,
        roster=data.roster,
        changed=changed,
        erases=False,
        captures=captures,
        has_capture=np.full(len(data.roster), data.captures is not None),
        background=data.background,
    )


def _settings(recipe: Recipe) -> NeighbourSettings:
    rare_words = recipe.top is None or recipe.favours_rare_words
    return NeighbourSettings.of(recipe, transfer=KRIGING, rare_words=rare_words, learn_weights=True)


def _can_be_tuned(judgements: Judgements, vocabulary: Vocabulary) -> bool:
    fewest = 2
    if vocabulary.listed:
        fewest = CONSTANTS.fewest_tuned_beside_a_list
    return int(np.count_nonzero(judgements.keywords.lengths())) >= fewest


def _take(vectors: Floats, rows: Flags) -> Floats:
    if rows.all():  # A copy may take gigabytes.
        return vectors
    return vectors[rows]


def _before_learning(patsi: Patsi, data: FitInputs, copy_radius: float) -> Auto:
    """Return a scorer of the whole photos alone, with no discriminant yet."""
    listed = data.vocabulary.is_listed
    return Auto(
        patsi=patsi,
        partial_store=VectorStore(patsi.store.parts),
        judgements=Judgements.of_whole_photos(patsi.labels),
        regions=data.regions.take(data.judgements.is_whole),
        listed=listed,
        kinds=data.kinds,
        screened=np.zeros(len(listed), bool),
        texts=data.texts,
        discriminants=Discriminants.none(len(listed), patsi.store.columns),
        vote_share=CONSTANTS.vote_share,
        vote_unit=1.0,
        copy_radius=copy_radius,
        scales=data.scales,
        stand_ins=data.stand_ins,
    )


def _untuned(data: FitInputs, recipe: Recipe, threads: int) -> tuple[Auto, Decision]:
    """Return a scorer and a decision with default settings, in which neighbours do not vote."""
    judgements = data.judgements
    collection_size = len(judgements) + len(data.background.captures)
    sample = data.vectors[in_sample(data.roster.ids, collection_size)]
    untagged = data.background.vectors
    if len(untagged):
        if data.scales is not None:
            untagged = untagged * data.scales
        sample = np.vstack([sample, untagged])
    if data.texts is None and len(sample) < 2 and judgements.is_whole.any():
        raise InputError(f"training needs at least 2 tagged photos, got {len(judgements)}")

    whole = np.flatnonzero(judgements.is_whole)
    patsi, copy_radius = untuned_neighbours(
        data.layout, sample, data.texts, judgements.keywords.take(whole), _settings(recipe)
    )
    store = patsi.store.revised(data.vectors[whole], np.empty(0, np.int64), threads)
    decision = Decision(
        CONSTANTS.text_threshold,
        _IDENTITY_CALIBRATION,
        withheld=np.zeros(judgements.words, np.int8),
    )
    if data.earlier:
        decision = replace(decision, context=data.earlier.context)
    scorer = _before_learning(replace(patsi, store=store), data, copy_radius)
    return replace(scorer, vote_share=0.0, vote_unit=0.0), decision


def _tuned(
    data: FitInputs, recipe: Recipe, threads: int, progress: Progress
) -> tuple[Auto, Decision]:
    """Tune the shared settings on held-out whole photos. The scorer has no discriminant yet."""
    # The distance and the kriging kernel.
    whole = np.flatnonzero(data.judgements.is_whole)
    vectors = _take(data.vectors, data.judgements.is_whole)
    labels = data.judgements.keywords.take(whole)
    settings = _settings(recipe)
    neighbours = Patsi.tune(vectors, data.layout, labels, settings, threads, progress)
    scorer = _before_learning(neighbours.scorer, data, tuning.copy_radius(neighbours))
    if neighbours.scorer.kernel is None:
        mean_total_weight = neighbours.weights.sum(axis=1).mean()
        scorer = replace(scorer, vote_unit=1 / (mean_total_weight or 1.0))

    # How often texts can be trusted.
    rows = sampled_whole_rows(scorer)
    photos = whole_photos(scorer, rows, threads)
    if scorer.texts:
        scorer = replace(scorer, texts=tuning.tuned_texts(photos, threads))
        photos = replace(photos, texts=scorer.texts)
    text_recall = screening.text_recall(photos, np.arange(labels.n_columns), threads)

    # The neighbours' share. At 1 and without texts, discriminants are left out.
    vote_share = 1.0
    all_queries = np.arange(len(neighbours.search.queries))
    folds = [tuning.HeldOutFold(all_queries, scorer.discriminants)]
    if scorer.texts or len(whole) <= _MOST_FOR_DISCRIMINANTS:
        fitted_folds = tuning.held_out_folds(photos, rows, neighbours, threads, progress)
        voting = tuning.best_voting(
            scorer, neighbours, fitted_folds, threads, is_k_fixed=settings.k != "auto"
        )
        if scorer.texts or voting.share < 1:
            neighbours = voting.neighbours
            vote_share = voting.share
            folds = fitted_folds
    scorer = replace(scorer, patsi=neighbours.scorer, vote_share=vote_share)

    # Screening, the threshold and the calibration, from the held-out scores of the whole method.
    scores = tuning.held_out_scores(scorer, neighbours, folds, threads)
    held_out = replace(neighbours.held_out, scores=scores, scale="chances")
    if scorer.texts and folds[0].discriminants.trust[scorer.in_use].mean() > 0.5:
        exponents = Exponents(*CONSTANTS.powers_with_texts)
        prior = Prior(CONSTANTS.threshold_with_texts, exponents, CONSTANTS.right_per_text)
        held_out = replace(held_out, prior=prior)
    screened = first_screening.screen(
        data, neighbours.search, held_out, text_recall, may_keep=recipe.context
    )
    decision = Decision.fit(held_out, neighbours.settings, screened)
    if data.survey:
        decision = with_collection_rates(decision, scorer, folds, scores, data.survey, threads)

    # `add` tests again the words that were withheld for their pixels, or had too few examples.
    is_settled = learnability.can_be_judged(held_out.truth) & (screened.withheld == 0)
    is_settled |= screened.withheld == Reason.NO_CONTEXT
    if screened.context:
        is_settled |= screened.context.has_rule
    return replace(scorer, screened=is_settled), decision
