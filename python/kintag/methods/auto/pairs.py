"""The target and the sample weight of each photo in one word's regression.

This is the one place that defines what a yes, a no and the lack of either teach a discriminant.
docs/methods/auto.md explains the rules, under "What it learns from".
"""

from typing import NamedTuple

import numpy as np

from kintag.arrays import Flags, Floats, Integers
from kintag.decision.constants import CONSTANTS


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
        heaviest = CONSTANTS.verdict_weight * represents  # No photo counts for more than a no.
        weights[unjudged] = min(anchor_weight / unjudged.sum(), heaviest)
    else:
        centre_weight = anchor_weight

    # The review page shows the surest candidates first. So an unjudged photo that ranks above most
    # verdicts was probably seen, and passed over.
    yeses = int(judged.confirmed.sum())
    noes = int(judged.rejected.sum())
    seen_weight = CONSTANTS.passed_over_weight * CONSTANTS.verdict_weight * expected.reliability
    if noes > yeses:
        # Someone who mostly says no lets the right guesses stand, so these keep their chances.
        passed_over = unjudged & _ranks_above_most(expected.chances, judged.rejected)
        least_weight = seen_weight * represents * (1 - yeses / noes)
        weights[passed_over] = np.maximum(weights[passed_over], least_weight)
    elif yeses:
        # Someone who mostly says yes scrolls past the wrong guesses, so these get a weak no. Those
        # between the last yeses were less surely seen, and are only slowed in rising with them.
        passed_over = unjudged & _ranks_above_most(expected.chances, judged.confirmed)
        above_last_yes = unjudged & (expected.chances > expected.chances[judged.confirmed].min())
        full_weight = seen_weight * represents / (1 + noes) ** 2
        no_weight = full_weight * _share_judged(yeses, represents * passed_over.sum())
        if no_weight:  # The new target is the weighted mean of the old one and 0.
            targets[passed_over] *= weights[passed_over] / (weights[passed_over] + no_weight)
            weights[passed_over] += no_weight
        holding_weight = full_weight * _share_judged(yeses, represents * above_last_yes.sum())
        weights[above_last_yes & ~passed_over] += CONSTANTS.holding_share * holding_weight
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


def _ranks_above_most(chances: Floats, has_verdict: Flags) -> Flags:
    return np.asarray(chances > np.median(chances[has_verdict]))


def _share_judged(yeses: int, unjudged: float) -> float:
    """Return nearly 1 if few photos were passed over, and nearly 0 if the ranking was not used."""
    return yeses / (yeses + 2 * unjudged)
