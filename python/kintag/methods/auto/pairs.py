"""The target and the sample weight of each photo in one word's regression.

This is the one place that defines what a yes, a no and the lack of either teach a discriminant.
docs/methods/auto.md explains the rules, under "What it learns from".
"""

from typing import NamedTuple

import numpy as np

from kintag.arrays import Doubles, Flags, Floats, Integers
from kintag.decision.constants import CONSTANTS

_NEGLIGIBLE_WEIGHT = 1e-6


class WordJudgements(NamedTuple):
    """One word's judgements, as a flag for each photo; or several words', as words by photos.

    Attributes:
        on_whole: The photo was given the word when it was keyworded as a whole.
        absent: The photo was keyworded as a whole and lacks the word, which is in use.
        confirmed: The word got a yes.
        rejected: The word got a no.
    """

    on_whole: Flags
    absent: Flags
    confirmed: Flags
    rejected: Flags

    def take(self, words: int | Integers) -> "WordJudgements":
        """Pick one word, or some words, out of the judgements of several."""
        return WordJudgements(
            self.on_whole[words], self.absent[words], self.confirmed[words], self.rejected[words]
        )


class Expectation(NamedTuple):
    """What the model predicted for one word before it learned the word's verdicts.

    Attributes:
        chances: The word's chance on each photo.
        reliability: From 0 to 1, how meaningful the ranking by those chances is. It is 1 for a word
            with examples on whole photos, and otherwise the trust in its text.
        credit: From 0 to 1, how far a yes near the top of that ranking counts as expected. It is
            the trust in the word's text, or 0 if the word is not in use.
        alike_share: The share of the word's yeses that resemble its other yeses.
    """

    chances: Floats
    reliability: float
    credit: float
    alike_share: float = 1.0


class TrainingPairs(NamedTuple):
    """The targets and sample weights of one word's regression.

    Attributes:
        targets: For each photo, the chance that the discriminant should give.
        weights: For each photo, its sample weight.
        centre_weight: The sample weight of the collection's mean photo, whose target is its prior
            chance. It replaces the anchors if there are too few unjudged photos.
    """

    targets: Floats
    weights: Floats
    centre_weight: float


def pairs_for(
    judged: WordJudgements, expected: Expectation, is_sampled: Flags, represents: float
) -> TrainingPairs:
    """Give a yes the target 1, a no the target 0, and an unjudged photo its expected chance.

    Args:
        is_sampled: For each photo, whether it belongs to a uniform sample of the collection.
        represents: The number of the collection's photos that each sampled photo stands for.
    """
    targets = expected.chances.copy()
    weights = np.zeros_like(expected.chances)
    for photos, target, weight in (
        (judged.on_whole, 1, 1.0),
        (judged.absent, 0, 1.0),
        (judged.confirmed, 1, CONSTANTS.verdict_weight),
        (judged.rejected, 0, CONSTANTS.verdict_weight),
    ):
        targets[photos] = target
        weights[photos] = weight
    unjudged = is_sampled & (weights == 0)

    # People mostly say yes, and yeses alone would make a word common. So the unjudged photos are
    # anchors: they hold the word's base rate, and leave the yeses to teach what it looks like.
    anchor_weight = _total_anchor_weight(judged, expected, is_sampled)
    centre_weight = 0.0
    if unjudged.sum() >= CONSTANTS.fewest_judged:
        heaviest = CONSTANTS.verdict_weight * represents  # No anchor counts for more than a no.
        weights[unjudged] = min(anchor_weight / unjudged.sum(), heaviest)
    else:
        centre_weight = anchor_weight

    if expected.reliability and (judged.confirmed.any() or judged.rejected.any()):
        passed_over = _passed_over(judged, expected, unjudged, represents)
        seen = passed_over.photos
        weights[seen] += passed_over.weights
        share_of_weight = passed_over.weights / weights[seen]
        targets[seen] += share_of_weight * (passed_over.targets - targets[seen])
    return TrainingPairs(targets, weights, centre_weight)


def _total_anchor_weight(judged: WordJudgements, expected: Expectation, is_sampled: Flags) -> float:
    """Return the anchors' total weight, which grows with the examples that nothing balances."""
    unbalanced = judged.on_whole.sum() - CONSTANTS.yeses_per_absence * judged.absent.sum()

    unexpected = float(judged.confirmed.sum() - judged.rejected.sum())
    if unexpected > 0 and is_sampled.any():
        cutoff = np.quantile(expected.chances[is_sampled], 1 - CONSTANTS.expected_share)
        unexpected -= expected.credit * (expected.chances[judged.confirmed] > cutoff).sum()
        # Many yeses that fit the text, or each other, do show that the word is commoner.
        first_few = min(unexpected, CONSTANTS.always_anchored)
        share_fitting = max(expected.credit, expected.alike_share)
        unexpected = max(first_few, unexpected * (1 - share_fitting))

    weight_of_examples = max(unbalanced, 0) + CONSTANTS.verdict_weight * max(unexpected, 0)
    return float(CONSTANTS.anchor_weight * weight_of_examples)


class _PassedOver(NamedTuple):
    """Unjudged photos that were probably seen, each with a further weight and its target."""

    photos: Integers
    weights: Doubles
    targets: Doubles


def _passed_over(
    judged: WordJudgements, expected: Expectation, unjudged: Flags, represents: float
) -> _PassedOver:
    """Find the photos that rank just above verdicts, as the review page shows the surest first."""
    lead = _lead_of_yeses_below(judged, expected.chances, np.where(unjudged, represents, 0.0))
    weights = CONSTANTS.passed_over_weight * expected.reliability * represents * np.abs(lead)

    # Someone who says no to wrong guesses has seldom seen one and scrolled past it.
    weights[lead > 0] /= (1 + judged.rejected.sum()) ** 2
    photos = np.flatnonzero(unjudged & (weights > _NEGLIGIBLE_WEIGHT))

    # Yeses use up the right photos that were expected at their rank, which leaves fewer among the
    # rest. Among noes, a guess was left to stand, and keeps its chance.
    chances = expected.chances[photos]
    used_up = np.maximum(lead[photos], 0)
    chances_left = np.maximum(chances - used_up, 0) / (1 - used_up)
    return _PassedOver(photos, weights[photos], targets=chances_left)


def _lead_of_yeses_below(
    judged: WordJudgements, chances: Floats, unjudged_counts: Doubles
) -> Doubles:
    """Return `(yeses - noes) / photos` in the stretch of the ranking that each photo begins.

    Args:
        unjudged_counts: For each photo, the number of unjudged photos that it stands for.
    """
    # Photos of equal chance share a rank, so that their order plays no part.
    _, tie_groups = np.unique(-chances, return_inverse=True)
    photos_at = np.bincount(tie_groups, unjudged_counts + (judged.confirmed | judged.rejected))
    lead_at = np.bincount(tie_groups, judged.confirmed.astype(int) - judged.rejected)

    ranks = np.cumsum(photos_at)
    leads = np.cumsum(lead_at)
    last_ranks = CONSTANTS.stretch_ratio * ranks + CONSTANTS.least_stretch
    ends = np.searchsorted(ranks, last_ranks, side="right") - 1
    photos_in_stretch = photos_at + ranks[ends] - ranks
    lead_in_stretch = lead_at + leads[ends] - leads
    return np.asarray(lead_in_stretch / np.maximum(photos_in_stretch, 1))[tie_groups]
