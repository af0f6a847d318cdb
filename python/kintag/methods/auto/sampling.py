"""Which of a model's photos its discriminants learn from."""

from typing import NamedTuple

import numpy as np

from kintag.arrays import Flags, Floats, Integers
from kintag.data.background import Background, in_sample, sample_share
from kintag.data.judgements import Judgements
from kintag.data.roster import Roster
from kintag.features.region_store import RegionStore
from kintag.methods.auto.learning import LearningSet
from kintag.methods.auto.scorer import Auto
from kintag.methods.auto.text_odds import with_region_rivals

# Past these numbers of whole photos, or of their pairs with words, a seeded sample is learned from.
# The neighbours still see them all.
_MOST_PHOTOS, _MOST_PAIRS, _FEWEST_PHOTOS = 10_000, 20_000_000, 1000


def sampled_whole_rows(scorer: Auto) -> Integers:
    """The whole photos that discriminants see. Rows that are added later change few of them."""
    words = max(1, int(np.count_nonzero(scorer.judgements.whole_examples())))
    most = min(_MOST_PHOTOS, max(_FEWEST_PHOTOS, _MOST_PAIRS // words))
    draws = np.random.default_rng(0).random(len(scorer.whole_rows))
    return scorer.whole_rows[draws * len(draws) < most]


def whole_photos(scorer: Auto, rows: Integers, threads: int) -> LearningSet:
    """These whole photos as a collection of their own, with no verdict."""
    inputs = scorer.inputs(scorer.vectors(rows))
    return LearningSet(
        inputs=inputs,
        parts=scorer.input_parts,
        rivals=scorer.rivals(inputs, threads),
        regions=scorer.regions.take(rows),
        judgements=Judgements.of_whole_photos(scorer.judgements.keywords.take(rows)),
        is_sampled=np.ones(len(rows), bool),
        represents=1.0,
        texts=scorer.texts,
        listed=scorer.listed,
        in_use=scorer.in_use,
    )


def photos_for_verdicts(
    scorer: Auto, words: Flags, roster: Roster, background: Background, threads: int
) -> tuple[LearningSet, Integers]:
    """All that bears on some words, and the model's rows that this begins with.

    Those are the whole photos, the photos with a verdict on any of the words, and the collection's
    sample. The untagged part of that sample comes last.
    """
    judgements, verdicts = scorer.judgements, scorer.judgements.verdicts
    collection = len(roster) + len(background.captures)
    is_sampled = in_sample(roster.ids, collection)
    is_taken = is_sampled | (verdicts.where(words[verdicts.indices]).lengths() > 0)
    is_taken[sampled_whole_rows(scorer)] = True
    rows = np.flatnonzero(is_taken)

    inputs = scorer.inputs(scorer.vectors(rows))
    more = _untagged(scorer, background, threads)
    untagged = len(more.inputs)
    photos = LearningSet(
        inputs=np.vstack([inputs, more.inputs]),
        parts=scorer.input_parts,
        rivals=np.append(scorer.rivals(inputs, threads), more.rivals),
        regions=RegionStore.stack([scorer.regions.take(rows), more.regions]),
        judgements=Judgements.stack(
            [judgements.take(rows), Judgements.blank(untagged, judgements.words)]
        ),
        is_sampled=np.append(is_sampled[rows], np.ones(untagged, bool)),
        represents=1 / sample_share(collection),
        texts=scorer.texts,
        listed=scorer.listed,
        in_use=scorer.in_use,
    )
    return photos, rows


def untagged_inputs(scorer: Auto, background: Background) -> Floats:
    """The `linear_inputs` of the untagged photos that are in the sample."""
    return scorer.inputs(scorer.scaled(background.vectors))


class _Untagged(NamedTuple):
    """As in `LearningSet`."""

    inputs: Floats
    rivals: Floats
    regions: RegionStore


def _untagged(scorer: Auto, background: Background, threads: int) -> _Untagged:
    """The untagged photos or, if most are missing, their stand-ins."""
    inputs = np.empty((0, scorer.patsi.store.columns), np.float32)
    if scorer.stand_ins is not None and not background.is_always_given:
        inputs = scorer.stand_ins
    if len(background.vectors) < max(len(inputs), 1):
        return _Untagged(inputs, scorer.rivals(inputs, threads), RegionStore.none(len(inputs)))

    inputs, rivals = untagged_inputs(scorer, background), background.rivals
    if rivals is None:
        rivals = scorer.rivals(inputs, threads)
    return _Untagged(inputs, rivals, with_region_rivals(scorer.texts, background.regions, threads))
