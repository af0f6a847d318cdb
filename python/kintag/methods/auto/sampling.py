"""Chooses the photos that a model's discriminants are fitted to."""

from typing import NamedTuple

import numpy as np

from kintag.arrays import Flags, Floats, Integers
from kintag.data.background import Background, in_sample, sample_share
from kintag.data.judgements import Judgements
from kintag.data.roster import Roster
from kintag.features.region_store import RegionStore
from kintag.methods.auto.learning_set import LearningSet
from kintag.methods.auto.scorer import Auto
from kintag.methods.auto.text_odds import with_region_rivals

# Past this many whole photos, or pairs of whole photo and word, discriminants learn from a seeded
# sample. The neighbours still see every photo.
_MOST_PHOTOS = 10_000
_MOST_PAIRS = 20_000_000
_SMALLEST_SAMPLE = 1000


def sampled_whole_rows(scorer: Auto) -> Integers:
    """Return the whole photos that discriminants learn from. Adding rows changes few of them."""
    words = max(1, int(np.count_nonzero(scorer.judgements.whole_examples())))
    most = min(_MOST_PHOTOS, max(_SMALLEST_SAMPLE, _MOST_PAIRS // words))
    draws = np.random.default_rng(0).random(len(scorer.whole_rows))
    return scorer.whole_rows[draws * len(draws) < most]


def whole_photos(scorer: Auto, rows: Integers, threads: int) -> LearningSet:
    """Return these whole photos, without their verdicts, as if they were the entire collection."""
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
    """Return the photos that words with verdicts are learned from, and their rows in the model.

    Those are the whole photos, the photos with a verdict on any of the words, and a uniform sample
    of the collection. The untagged photos of that sample come last, and have no rows.
    """
    judgements = scorer.judgements
    verdicts = judgements.verdicts
    collection_size = len(roster) + len(background.captures)
    is_sampled = in_sample(roster.ids, collection_size)
    has_verdict = verdicts.where(words[verdicts.indices]).lengths() > 0
    is_taken = is_sampled | has_verdict
    is_taken[sampled_whole_rows(scorer)] = True
    rows = np.flatnonzero(is_taken)

    inputs = scorer.inputs(scorer.vectors(rows))
    untagged = _untagged(scorer, background, threads)
    unjudged = Judgements.blank(len(untagged.inputs), judgements.words)
    photos = LearningSet(
        inputs=np.vstack([inputs, untagged.inputs]),
        parts=scorer.input_parts,
        rivals=np.append(scorer.rivals(inputs, threads), untagged.rivals),
        regions=RegionStore.stack([scorer.regions.take(rows), untagged.regions]),
        judgements=Judgements.stack([judgements.take(rows), unjudged]),
        is_sampled=np.append(is_sampled[rows], np.ones(len(unjudged), bool)),
        represents=1 / sample_share(collection_size),
        texts=scorer.texts,
        listed=scorer.listed,
        in_use=scorer.in_use,
    )
    return photos, rows


def untagged_inputs(scorer: Auto, background: Background) -> Floats:
    """Return the `linear_inputs` of the untagged photos that are in the sample."""
    return scorer.inputs(scorer.scaled(background.vectors))


class _Untagged(NamedTuple):
    """Untagged photos. `LearningSet` describes the fields."""

    inputs: Floats
    rivals: Floats
    regions: RegionStore


def _untagged(scorer: Auto, background: Background, threads: int) -> _Untagged:
    """Return the untagged photos, or the model's stand-ins if it has more of those."""
    inputs = np.empty((0, scorer.patsi.store.columns), np.float32)
    if scorer.stand_ins is not None and not background.is_always_given:
        inputs = scorer.stand_ins
    if len(background.vectors) < max(len(inputs), 1):
        return _Untagged(inputs, scorer.rivals(inputs, threads), RegionStore.none(len(inputs)))

    inputs = untagged_inputs(scorer, background)
    rivals = background.rivals
    if rivals is None:
        rivals = scorer.rivals(inputs, threads)
    return _Untagged(inputs, rivals, with_region_rivals(scorer.texts, background.regions, threads))
