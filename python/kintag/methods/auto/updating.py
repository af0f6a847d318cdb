"""Bringing `auto` up to date with a change of its photos, with no tuning."""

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
    """Store the change, learn the words that it bears on, and screen those again."""
    whole_removed = int(np.isin(change.removed, scorer.whole_rows).sum())
    whole_before = len(scorer.whole_rows) - whole_removed
    scorer = _stored(scorer, change, threads)
    # A migrated model has no radius, so that it answers as it did. Verdicts need one.
    if not scorer.copy_radius and len(scorer.judgements.verdicts.indices):
        scorer = replace(scorer, copy_radius=copy_radius_of(scorer.patsi, threads))
    stale = change.changed | _surprised(scorer, whole_before, threads)
    # A whole photo's vector is part of every discriminant that it was a no to.
    if change.erases and whole_removed:
        stale |= scorer.in_use
    scorer = relearned(scorer, stale, change.roster, change.background, threads)
    return ScorerAndDecision(scorer, redecided(scorer, decision, change, recipe, threads))


def relearned(
    scorer: Auto, words: Flags, roster: Roster, background: Background, threads: int
) -> Auto:
    """With these words' discriminants fitted afresh."""
    discriminants, has_verdicts = (
        scorer.discriminants,
        scorer.judgements.verdicts.column_counts() > 0,
    )
    if len(plain := np.flatnonzero(words & ~has_verdicts)):
        learned = Discriminants.none(len(plain), scorer.patsi.store.columns)
        if scorer.texts or scorer.vote_share < 1:
            learned = learn(
                whole_photos(scorer, sampled_whole_rows(scorer), threads), plain, threads
            )
        discriminants = discriminants.replaced(plain, learned)
    if len(judged := np.flatnonzero(words & has_verdicts)):
        scorer = _with_stand_ins(scorer, background, threads)
        photos, _ = photos_for_verdicts(scorer, words & has_verdicts, roster, background, threads)
        discriminants = discriminants.replaced(judged, learn(photos, judged, threads))
    return replace(scorer, discriminants=discriminants)


def redecided(
    scorer: Auto, decision: Decision, change: Revision, recipe: Recipe, threads: int
) -> Decision:
    """The decision for a scorer that has learned a change."""
    decision = rescreened(scorer, decision, change, threads, may_keep=recipe.context)
    if decision.performance is not None:
        return decision

    # The best cut for F1 is half of that F1, so it rises as examples make the model better.
    learned = min(1.0, len(scorer.judgements.right.indices) / CONSTANTS.enough_right)
    threshold = (1 - learned) * CONSTANTS.text_threshold + learned * CONSTANTS.usual_threshold
    curves = None
    if scorer.texts:
        verdicts = scorer.judgements.verdicts.column_counts()
        judged_pairs = verdicts + len(scorer.whole_rows) * scorer.in_use
        curves = WordCurves.untuned(scorer.discriminants.trust, judged_pairs)
    return replace(decision, threshold=threshold, curves=curves)


def _with_stand_ins(scorer: Auto, background: Background, threads: int) -> Auto:
    """With stand-ins for these untagged photos, unless it has as many already."""
    held = 0 if scorer.stand_ins is None else len(scorer.stand_ins)
    if background.is_always_given or stand_ins_wanted(len(background.vectors)) <= held:
        return scorer
    return replace(scorer, stand_ins=stand_ins_for(untagged_inputs(scorer, background), threads))


def _stored(scorer: Auto, change: Revision, threads: int) -> Auto:
    """With the change's rows and words, and what it had learned before."""
    judgements, kept = change.judgements, change.kept
    stays = np.ones(len(scorer.judgements) + len(change.added.rows), bool)
    stays[change.removed] = False
    is_whole = np.append(scorer.judgements.is_whole, np.zeros(len(change.added.rows), bool))
    is_whole[stays] = judgements.is_whole
    added_is_whole = is_whole[len(scorer.judgements) :]
    added = change.added.rows
    if len(added):
        added = scorer.scaled(added)
    texts = scorer.texts and scorer.texts.kept(kept)

    regions = RegionStore.stack([scorer.regions, change.added.regions]).take(stays)
    if texts is None:
        regions = RegionStore.none(len(regions))
    elif not kept.all():
        regions = regions.without_rivals()
    regions = regions.compacted() if change.erases else regions.compacted_if_fragmented()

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


def _surprised(scorer: Auto, whole_before: int, threads: int) -> Flags:
    """The words in use that had some chance on the whole photos that were just added."""
    is_surprised = np.zeros(scorer.judgements.words, bool)
    words = np.flatnonzero(scorer.in_use & scorer.discriminants.exists)
    discriminants = scorer.discriminants.take(words)
    for first in range(whole_before, len(scorer.whole_rows) if len(words) else 0, _PHOTOS_AT_ONCE):
        photos = whole_photos(scorer, scorer.whole_rows[first : first + _PHOTOS_AT_ONCE], threads)
        chances = sigmoid(photos.log_odds(discriminants, words, threads))
        is_surprised[words] |= chances.max(axis=0) > CONSTANTS.surprising_chance
    return is_surprised
