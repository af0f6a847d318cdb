"""Updates `auto` after `add`, `remove` or a decision on the review page, without tuning again."""

from dataclasses import replace

import numpy as np

from kintag.arrays import Flags
from kintag.data.background import Background
from kintag.data.roster import Roster
from kintag.decision.constants import CONSTANTS
from kintag.decision.decision import Decision
from kintag.decision.logistic import sigmoid
from kintag.decision.word_curves import WordCurves
from kintag.features.region_store import RegionStore
from kintag.methods.auto.discriminants import Discriminants
from kintag.methods.auto.learning import learn
from kintag.methods.auto.rescreening import rescreened
from kintag.methods.auto.sampling import (
    photos_for_verdicts,
    sampled_whole_rows,
    untagged_inputs,
    whole_photos,
)
from kintag.methods.auto.scorer import Auto
from kintag.methods.auto.stand_ins import stand_ins_for, stand_ins_wanted
from kintag.methods.auto.text_odds import with_region_rivals
from kintag.methods.auto.tuning import copy_radius_of
from kintag.methods.recipe import Recipe
from kintag.methods.scorer import Revision, ScorerAndDecision

_PHOTOS_AT_ONCE = 256


def revise(
    scorer: Auto, change: Revision, decision: Decision, recipe: Recipe, threads: int
) -> ScorerAndDecision:
    """Store the change, refit the words that it affects, and screen those again."""
    whole_removed = int(np.isin(change.removed, scorer.whole_rows).sum())
    whole_before = len(scorer.whole_rows) - whole_removed
    scorer = _stored(scorer, change, threads)
    # A migrated model has no radius, so that it answers as it did. Verdicts need one.
    if not scorer.copy_radius and len(scorer.judgements.verdicts.indices):
        scorer = replace(scorer, copy_radius=copy_radius_of(scorer.patsi, threads))
    stale = change.changed | _likely_on_new_photos(scorer, whole_before, threads)
    # A whole photo was an example or a no for every word in use, so it has shaped them all.
    if change.erases and whole_removed:
        stale |= scorer.in_use
    scorer = relearned(scorer, stale, change.roster, change.background, threads)
    return ScorerAndDecision(scorer, redecided(scorer, decision, change, recipe, threads))


def relearned(
    scorer: Auto, words: Flags, roster: Roster, background: Background, threads: int
) -> Auto:
    """Fit these words' discriminants from scratch."""
    discriminants = scorer.discriminants
    has_verdicts = scorer.judgements.verdicts.column_counts() > 0

    # A word without verdicts needs only the whole photos.
    without_verdicts = np.flatnonzero(words & ~has_verdicts)
    if len(without_verdicts):
        if scorer.texts or scorer.vote_share < 1:
            photos = whole_photos(scorer, sampled_whole_rows(scorer), threads)
            learned = learn(photos, without_verdicts, threads)
        else:  # Tuning found that the neighbours do as well alone.
            learned = Discriminants.none(len(without_verdicts), scorer.patsi.store.columns)
        discriminants = discriminants.replaced(without_verdicts, learned)

    with_verdicts = np.flatnonzero(words & has_verdicts)
    if len(with_verdicts):
        scorer = _with_stand_ins(scorer, background, threads)
        photos, _ = photos_for_verdicts(scorer, words & has_verdicts, roster, background, threads)
        discriminants = discriminants.replaced(with_verdicts, learn(photos, with_verdicts, threads))
    return replace(scorer, discriminants=discriminants)


def redecided(
    scorer: Auto, decision: Decision, change: Revision, recipe: Recipe, threads: int
) -> Decision:
    """Screen the changed words, and adjust the calibration. An untuned threshold moves too."""
    decision = rescreened(scorer, decision, change, threads, may_keep=recipe.context)
    verdicts = scorer.judgements.verdicts.column_counts()
    if decision.performance is not None:
        if decision.curves is None:  # A model of format 1.
            return decision
        curves = decision.curves.after_verdicts(scorer.judgements.whole_examples(), verdicts)
        return replace(decision, curves=curves)

    # The best threshold for F1 is half of that F1, so it rises as examples improve the model.
    maturity = min(1.0, len(scorer.judgements.right.indices) / CONSTANTS.enough_right)
    threshold = (1 - maturity) * CONSTANTS.text_threshold + maturity * CONSTANTS.usual_threshold
    if scorer.texts is None:
        return replace(decision, threshold=threshold, curves=None)
    judged_pairs = verdicts + len(scorer.whole_rows) * scorer.in_use
    curves = WordCurves.untuned(scorer.discriminants.trust, judged_pairs)
    return replace(decision, threshold=threshold, curves=curves)


def _with_stand_ins(scorer: Auto, background: Background, threads: int) -> Auto:
    """Make stand-ins for these untagged photos, unless the scorer has as many already."""
    held = 0
    if scorer.stand_ins is not None:
        held = len(scorer.stand_ins)
    if background.is_always_given or stand_ins_wanted(len(background.vectors)) <= held:
        return scorer
    return replace(scorer, stand_ins=stand_ins_for(untagged_inputs(scorer, background), threads))


def _stored(scorer: Auto, change: Revision, threads: int) -> Auto:
    """Apply the change to the stored rows and words. Nothing is refitted yet."""
    judgements = change.judgements
    kept = change.kept

    # These flags cover the old rows and then the added ones, before any is removed.
    stays = np.ones(len(scorer.judgements) + len(change.added.rows), bool)
    stays[change.removed] = False
    is_whole = np.append(scorer.judgements.is_whole, np.zeros(len(change.added.rows), bool))
    is_whole[stays] = judgements.is_whole

    added = change.added.rows
    if len(added):
        added = scorer.scaled(added)
    added_is_whole = is_whole[len(scorer.judgements) :]
    texts = None
    if scorer.texts:
        texts = scorer.texts.kept(kept)

    regions = RegionStore.stack([scorer.regions, change.added.regions]).take(stays)
    if texts is None:
        regions = RegionStore.none(len(regions))
    elif not kept.all():
        regions = regions.without_rivals()
    if change.erases:
        regions = regions.compacted()
    else:
        regions = regions.compacted_if_fragmented()

    store = scorer.patsi.store.revised(
        added[added_is_whole], np.flatnonzero(~stays[is_whole]), threads
    )
    partial_store = scorer.partial_store.revised(
        added[~added_is_whole], np.flatnonzero(~stays[~is_whole]), threads
    )
    return replace(
        scorer,
        patsi=replace(scorer.patsi, store=store, labels=judgements.right_on_whole_photos()),
        partial_store=partial_store,
        judgements=judgements,
        listed=change.vocabulary.is_listed,
        kinds=scorer.kinds[kept],
        screened=scorer.screened[kept],
        regions=with_region_rivals(texts, regions, threads),
        texts=texts,
        discriminants=scorer.discriminants.take(np.flatnonzero(kept)),
    )


def _likely_on_new_photos(scorer: Auto, first_new: int, threads: int) -> Flags:
    """Flag the words in use that have some chance on a whole photo that was just added.

    Such a photo teaches the word something even if it lacks it.

    Args:
        first_new: The number of the first new photo among the whole ones.
    """
    is_likely = np.zeros(scorer.judgements.words, bool)
    words = np.flatnonzero(scorer.in_use & scorer.discriminants.exists)
    if not len(words):
        return is_likely
    discriminants = scorer.discriminants.take(words)
    for start in range(first_new, len(scorer.whole_rows), _PHOTOS_AT_ONCE):
        photos = whole_photos(scorer, scorer.whole_rows[start : start + _PHOTOS_AT_ONCE], threads)
        chances = sigmoid(photos.log_odds(discriminants, words, threads))
        is_likely[words] |= chances.max(axis=0) > CONSTANTS.surprising_chance
    return is_likely
