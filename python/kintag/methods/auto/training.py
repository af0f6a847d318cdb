"""Training `auto`: whole photos tune what all words share, and then verdicts are learned.

Tuning never sees a verdict. So a model that took its verdicts one by one on the review page is the
model that training makes of them all at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Doubles, Flags, Floats, Progress, no_progress
from kintag.data.background import NO_BACKGROUND, Background, in_sample
from kintag.data.judgements import Judgements
from kintag.data.roster import Roster
from kintag.data.training_set import TrainingSet
from kintag.data.trips import dated_trips, with_folders
from kintag.data.vocabulary import Vocabulary
from kintag.decision import learnability
from kintag.decision.calibration import Calibration
from kintag.decision.constants import CONSTANTS
from kintag.decision.context.rules import ContextRules
from kintag.decision.decision import Decision, Screening
from kintag.decision.held_out import HeldOut, Prior
from kintag.decision.learnability import Reason
from kintag.decision.word_weights import Exponents
from kintag.errors import InputError
from kintag.features.extraction import NO_PHOTOS
from kintag.features.region_store import RegionStore
from kintag.features.supplied import Precomputed
from kintag.methods.auto import places, screening, tuning
from kintag.methods.auto.discriminants import Discriminants
from kintag.methods.auto.learning import LearningSet
from kintag.methods.auto.sampling import sampled_whole_rows, whole_photos
from kintag.methods.auto.scaling import best_distance
from kintag.methods.auto.scorer import Auto
from kintag.methods.auto.screening import PixelSkill
from kintag.methods.auto.text_odds import with_region_rivals
from kintag.methods.auto.texts import WordTexts, check_list_serves, read_vocabulary
from kintag.methods.auto.untuned import untuned_neighbours
from kintag.methods.auto.updating import redecided, relearned
from kintag.methods.neighbours.layout import layout_of, open_spaces
from kintag.methods.neighbours.metric_learning import SpaceLayout
from kintag.methods.neighbours.settings import NeighbourSettings
from kintag.methods.neighbours.transfer import KRIGING
from kintag.methods.patsi.scorer import Patsi, Tuning
from kintag.methods.recipe import Recipe
from kintag.methods.scorer import Revision, ScorerAndDecision, Trained
from kintag.search import VectorStore

# With more whole photos than this and no texts, a sample of them adds little to the neighbours.
_MOST_FOR_DISCRIMINANTS = 20_000
# With nothing to calibrate on. Scores below zero keep their order.
_AS_CHANCES = Calibration(np.array([-1.0, 0.0, 1.0]), np.array([0.0, 1e-7, 1.0]))


@dataclass(frozen=True, eq=False)
class FitInputs:
    """All that `auto` is fitted to.

    Attributes:
        vectors: Of the judged photos, already multiplied by any `scales`.
        regions: Theirs.
        captures: Theirs, or None if they are no longer at hand.
        earlier: The decision whose rules of time and place then stand.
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
    earlier: Decision | None = None
    stand_ins: Floats | None = None


def train(training: TrainingSet, recipe: Recipe) -> Trained:
    """Read the photos and the words' texts, and fit."""
    _settings(recipe)  # Refuse wrong options before any photo is read.
    spaces, threads = open_spaces(training, recipe), training.threads
    extractor = spaces.extractor
    check_list_serves(training.known_words, extractor.features)
    described = training.describe_with_regions(extractor)
    vectors, judgements = described.rows, training.judgements
    widths, scales = [columns for _, columns, _ in spaces.layout()], None
    kinds, texts = read_vocabulary(
        training.vocabulary, extractor.features, widths, training.progress
    )

    if extractor.features == (Precomputed(),):
        [space] = training.spaces(recipe.spaces, recipe.metric)
        whole = np.flatnonzero(judgements.is_whole)
        spaces.metrics[0], scales = best_distance(
            _take(vectors, judgements.is_whole),
            spaces.metrics[0],
            judgements.keywords.take(whole),
            threads,
            may_change_metric=not space.metric,
        )

    background = NO_BACKGROUND
    needs_distances = texts is None and not _can_be_tuned(judgements, training.vocabulary)
    if len(judgements.verdicts.indices) or needs_distances:
        background = training.background(extractor)
    material = FitInputs(
        vectors=vectors if scales is None else vectors * scales,
        regions=described.regions if texts else RegionStore.none(len(vectors)),
        layout=spaces.layout(),
        scales=scales,
        judgements=judgements,
        vocabulary=training.vocabulary,
        roster=training.roster(recipe.context),
        kinds=kinds,
        texts=texts,
        captures=training.captures,
        background=background,
    )
    return Trained(extractor, *fit(material, recipe, threads, training.progress))


def retune(
    scorer: Auto,
    decision: Decision,
    vocabulary: Vocabulary,
    roster: Roster,
    recipe: Recipe,
    threads: int,
) -> ScorerAndDecision:
    """Fit again to what a model holds."""
    material = FitInputs(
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
    return fit(material, recipe, threads)


def fit(
    material: FitInputs, recipe: Recipe, threads: int, progress: Progress = no_progress
) -> ScorerAndDecision:
    """Tune, and learn every word."""
    vocabulary, roster = material.vocabulary, material.roster
    judgements = material.judgements.with_parents(vocabulary.tree)
    material = replace(material, judgements=judgements)
    if material.texts:
        in_use = vocabulary.is_listed | (judgements.whole_examples() > 0)
        texts = material.texts.untuned().among_rivals(in_use, vocabulary.tree)
        regions = with_region_rivals(texts, material.regions.without_rivals(), threads)
        material = replace(material, texts=texts, regions=regions)
    if _can_be_tuned(judgements, vocabulary):
        scorer, decision = _tuned(material, recipe, threads, progress)
    else:
        scorer, decision = _untuned(material, recipe, threads)

    patsi = replace(scorer.patsi, labels=judgements.right_on_whole_photos())
    scorer = replace(
        scorer,
        patsi=patsi.indexed(recipe, threads, progress),
        partial_store=VectorStore(scorer.patsi.store.parts).revised(
            material.vectors[~judgements.is_whole], np.empty(0, np.int64), threads
        ),
        judgements=judgements,
        regions=material.regions,
    )
    everything = np.ones(len(vocabulary), bool)
    scorer = relearned(scorer, everything, roster, material.background, threads)

    examples, captures = judgements.right.column_counts(), material.captures
    is_unscreened = judgements.verdicts.column_counts() > 0
    if decision.performance is None:
        is_unscreened |= examples > 0
    no_rows = np.empty(0, np.int64)
    change = Revision(
        added=NO_PHOTOS,
        removed=no_rows,
        kept=everything,
        judgements=judgements,
        vocabulary=vocabulary,
        roster=roster,
        changed=is_unscreened,
        erases=False,
        captures=np.full((len(roster), 3), np.nan) if captures is None else captures,
        has_capture=np.full(len(roster), captures is not None),
        background=material.background,
    )
    decision = decision.recounted(examples, everything, no_rows)
    return ScorerAndDecision(scorer, redecided(scorer, decision, change, recipe, threads))


def _settings(recipe: Recipe) -> NeighbourSettings:
    rare_words = recipe.top is None or recipe.favours_rare_words
    return NeighbourSettings.of(recipe, transfer=KRIGING, rare_words=rare_words, learn_weights=True)


def _can_be_tuned(judgements: Judgements, vocabulary: Vocabulary) -> bool:
    fewest = CONSTANTS.fewest_tuned_beside_a_list if vocabulary.listed else 2
    return int(np.count_nonzero(judgements.keywords.lengths())) >= fewest


def _take(vectors: Floats, rows: Flags) -> Floats:
    return vectors if rows.all() else vectors[rows]  # A copy may take gigabytes.


def _before_learning(patsi: Patsi, material: FitInputs, copy_radius: float) -> Auto:
    """Of the whole photos alone, with no discriminant yet."""
    judgements, listed = Judgements.of_whole_photos(patsi.labels), material.vocabulary.is_listed
    return Auto(
        patsi=patsi,
        partial_store=VectorStore(patsi.store.parts),
        judgements=judgements,
        regions=material.regions.take(material.judgements.is_whole),
        listed=listed,
        kinds=material.kinds,
        screened=np.zeros(len(listed), bool),
        texts=material.texts,
        discriminants=Discriminants.none(len(listed), patsi.store.columns),
        vote_share=CONSTANTS.vote_share,
        vote_unit=1.0,
        copy_radius=copy_radius,
        scales=material.scales,
        stand_ins=material.stand_ins,
    )


def _untuned(material: FitInputs, recipe: Recipe, threads: int) -> tuple[Auto, Decision]:
    judgements, background = material.judgements, material.background
    sample = material.vectors[
        in_sample(material.roster.ids, len(judgements) + len(background.captures))
    ]
    if len(background.vectors):
        untagged = background.vectors * (1 if material.scales is None else material.scales)
        sample = np.vstack([sample, untagged])
    if material.texts is None and len(sample) < 2 and judgements.is_whole.any():
        raise InputError(f"training needs at least 2 tagged photos, got {len(judgements)}")

    whole = np.flatnonzero(judgements.is_whole)
    patsi, copy_radius = untuned_neighbours(
        material.layout, sample, material.texts, judgements.keywords.take(whole), _settings(recipe)
    )
    store = patsi.store.revised(material.vectors[whole], np.empty(0, np.int64), threads)
    decision = Decision(
        CONSTANTS.text_threshold, _AS_CHANCES, withheld=np.zeros(judgements.words, np.int8)
    )
    if material.earlier:
        decision = replace(decision, context=material.earlier.context)
    scorer = _before_learning(replace(patsi, store=store), material, copy_radius)
    return replace(scorer, vote_share=0.0, vote_unit=0.0), decision


def _tuned(
    material: FitInputs, recipe: Recipe, threads: int, progress: Progress
) -> tuple[Auto, Decision]:
    whole, settings = np.flatnonzero(material.judgements.is_whole), _settings(recipe)
    vectors = _take(material.vectors, material.judgements.is_whole)
    labels = material.judgements.keywords.take(whole)
    neighbours = Patsi.tune(vectors, material.layout, labels, settings, threads, progress)
    scorer = _before_learning(neighbours.scorer, material, tuning.copy_radius(neighbours))
    if neighbours.scorer.kernel is None:
        scorer = replace(scorer, vote_unit=1 / (neighbours.weights.sum(axis=1).mean() or 1.0))

    rows = sampled_whole_rows(scorer)
    photos = whole_photos(scorer, rows, threads)
    if scorer.texts:
        scorer = replace(scorer, texts=tuning.tuned_texts(photos, threads))
    by_text = screening.found_by_text(photos, np.arange(labels.n_columns), threads)

    queries = np.arange(len(neighbours.search.queries))
    folds = [tuning.HeldOutFold(queries, scorer.discriminants)]
    share = 1.0
    if scorer.texts or len(whole) <= _MOST_FOR_DISCRIMINANTS:
        taught: LearningSet = replace(photos, texts=scorer.texts)
        with_discriminants = tuning.held_out_folds(taught, rows, neighbours, threads, progress)
        voting = tuning.best_voting(
            scorer, neighbours, with_discriminants, threads, is_k_fixed=settings.k != "auto"
        )
        if scorer.texts or voting.share < 1:
            neighbours, share, folds = voting.neighbours, voting.share, with_discriminants
    scorer = replace(scorer, patsi=neighbours.scorer, vote_share=share)

    scores = tuning.held_out_scores(scorer, neighbours, folds, threads)
    held_out = replace(neighbours.held_out, scores=scores, scale="chances")
    if scorer.texts and folds[0].discriminants.trust[scorer.in_use].mean() > 0.5:
        exponents = Exponents(*CONSTANTS.powers_with_texts)
        prior = Prior(CONSTANTS.threshold_with_texts, exponents, CONSTANTS.right_per_text)
        held_out = replace(held_out, prior=prior)
    found = _screen(material, recipe, neighbours, held_out, by_text)
    decision = Decision.fit(held_out, neighbours.settings, found)

    screened = learnability.can_be_judged(held_out.truth) & (found.withheld == 0)
    if found.context:
        screened |= found.context.has_rule
    screened |= found.withheld == Reason.NO_CONTEXT
    return replace(scorer, screened=screened), decision


def _screen(
    material: FitInputs, recipe: Recipe, neighbours: Tuning, held_out: HeldOut, by_text: Doubles
) -> Screening:
    """Judge each word on the held-out photos. `by_text` is the skill of its text alone."""
    whole, search = np.flatnonzero(material.judgements.is_whole), neighbours.search
    labels, truth, roster = search.labels, held_out.truth, material.roster
    captures = np.full((len(whole), 3), np.nan)
    dated = roster.trips[whole]
    if material.captures is not None:
        captures = material.captures[whole]
        dated = dated_trips(captures)
    trips = with_folders(dated, [roster.ids[row] for row in whole.tolist()])

    overall = elsewhere = learnability.word_correlations(held_out.scores, truth)
    covers_trips = np.zeros(labels.n_columns, bool)
    if trips.max() < len(whole) - 1:
        found = search.neighbours.rows
        elsewhere = learnability.correlation_on_other_trips(search.queries, found, labels, trips)
        elsewhere *= learnability.is_significant(
            elsewhere, truth, len(np.unique(trips[search.queries]))
        )
        covers_trips = learnability.covers_trips(labels, trips)
    is_real = learnability.is_significant(overall, truth, len(truth))
    skill = PixelSkill(overall, elsewhere, is_real).at_least(by_text)
    withheld = screening.reasons_to_withhold(skill, learnability.can_be_judged(truth), covers_trips)

    if material.earlier:
        return _as_before(material.earlier, withheld)

    names, in_use = material.vocabulary.words, labels.column_counts() > 0
    judged = places.JudgedCaptures(
        material.vocabulary,
        material.kinds,
        Judgements.of_whole_photos(labels),
        captures,
        np.ones(len(whole), bool),
    )
    skill = PixelSkill(skill.overall * (withheld == 0), skill.elsewhere * (withheld == 0), is_real)
    rules = ContextRules.empty(len(names))
    if not np.isnan(captures).all():
        rules = screening.context_rules(
            judged.year_rules(in_use),
            screening.try_context(labels, captures, trips),
            skill,
            screening.are_common_nouns(names, material.kinds, material.texts),
        )
    pixels_travel = (skill.elsewhere >= CONSTANTS.poor_correlation) & is_real
    rules = places.with_places(rules, judged, in_use, pixels_travel, may_keep=recipe.context)
    withheld[rules.is_context_only] = 0 if recipe.context else Reason.NO_CONTEXT
    if not (rules and recipe.context):
        return Screening(withheld, None, None)
    of_queries = rules.words_for(captures[search.queries], search.queries)
    return Screening(withheld, replace(rules, rows=whole[rules.rows]), of_queries)


def _as_before(earlier: Decision, withheld: NDArray[np.int8]) -> Screening:
    """With the words that time or place tells left as they were."""
    if earlier.withheld is not None:
        withheld[earlier.withheld == Reason.NO_CONTEXT] = Reason.NO_CONTEXT
    if earlier.context:
        withheld[earlier.context.is_context_only] = 0
    return Screening(withheld, earlier.context, None)
