"""What each pair of photo and word teaches: a target chance, and how much it counts.

This is the one place where a yes, a no and silence get their meaning for a discriminant.
"""

from typing import NamedTuple

import numpy as np

from kintag.arrays import Flags, Floats
from kintag.decision.constants import CONSTANTS


class WordJudgements(NamedTuple):
    """What was said of one word. Each array has a value for each photo.

    Attributes:
        on_whole: The photo was given the word when it was keyworded as a whole.
        absent: It was keyworded as a whole, and lacks a word that its owner uses.
        confirmed: The word got a yes.
        rejected: The word got a no.
    """

    on_whole: Flags
    absent: Flags
    confirmed: Flags
    rejected: Flags


class Expectation(NamedTuple):
    """What the model believed of one word before the verdicts on it.

    Attributes:
        chances: For each photo.
        reliability: From 0 to 1, how far their order means anything.
        credit: From 0 to 1, how far a yes near the top of that order is no surprise.
        alike_share: The share of the word's yeses that its other yeses would have found.
    """

    chances: Floats
    reliability: float
    credit: float
    alike_share: float = 1.0


class Pairs(NamedTuple):
    """The terms of one word's likelihood.

    Attributes:
        targets: For each photo, the chance that the discriminant should give.
        weights: For each photo, how much that counts.
        centre_weight: How much it counts that the collection's mean photo keeps its chance.
    """

    targets: Floats
    weights: Floats
    centre_weight: float


def pairs_for(
    said: WordJudgements, expected: Expectation, is_sampled: Flags, represents: float
) -> Pairs:
    """A yes has the target 1, and a no the target 0. Unjudged photos keep what was expected.

    Args:
        is_sampled: The photos that are a fair sample of the collection.
        represents: The number of the collection's photos that each of those stands for.
    """
    targets, weights = expected.chances.copy(), np.zeros_like(expected.chances)
    targets[said.on_whole], weights[said.on_whole] = 1, 1
    targets[said.absent], weights[said.absent] = 0, 1
    targets[said.confirmed], weights[said.confirmed] = 1, CONSTANTS.verdict_weight
    targets[said.rejected], weights[said.rejected] = 0, CONSTANTS.verdict_weight
    unjudged = is_sampled & (weights == 0)

    # People mostly say yes, and yeses alone would make a word common. So the unjudged photos are
    # anchors: they hold the word's level, and leave the yeses to teach what it looks like.
    anchoring, centre_weight = _anchoring(said, expected, is_sampled), 0.0
    if unjudged.sum() >= CONSTANTS.fewest_judged:
        heaviest = CONSTANTS.verdict_weight * represents  # No photo counts for more than a no.
        weights[unjudged] = min(anchoring / unjudged.sum(), heaviest)
    else:
        centre_weight = anchoring

    # Candidates come surest first, so a photo that ranks above most verdicts was probably seen.
    yeses, noes = int(said.confirmed.sum()), int(said.rejected.sum())
    seen = CONSTANTS.passed_over_weight * CONSTANTS.verdict_weight * expected.reliability
    if noes > yeses:  # Someone who says only no lets the right guesses stand.
        above = unjudged & _above_most(expected.chances, said.rejected)
        weights[above] = np.maximum(weights[above], seen * represents * (1 - yeses / noes))
    elif yeses:  # Someone who says only yes scrolls past the wrong ones.
        above = unjudged & _above_most(expected.chances, said.confirmed)
        share_judged = yeses / (yeses + 2 * represents * above.sum())
        as_noes = seen * represents * share_judged / (1 + noes) ** 2
        if as_noes:
            targets[above] *= weights[above] / (weights[above] + as_noes)
            weights[above] += as_noes
    return Pairs(targets, weights, centre_weight)


def _anchoring(said: WordJudgements, expected: Expectation, is_sampled: Flags) -> float:
    """The anchors' total weight, which grows with the yeses that nothing balances."""
    unbalanced = said.on_whole.sum() - CONSTANTS.yeses_per_absence * said.absent.sum()
    unexpected = float(said.confirmed.sum() - said.rejected.sum())
    if unexpected > 0 and is_sampled.any():
        bar = np.quantile(expected.chances[is_sampled], 1 - CONSTANTS.expected_share)
        unexpected -= expected.credit * (expected.chances[said.confirmed] > bar).sum()
        # Many yeses that fit the text, or each other, do show that the word is commoner.
        first_few = min(unexpected, CONSTANTS.always_anchored)
        unexpected = max(first_few, unexpected * (1 - max(expected.credit, expected.alike_share)))
    yeses = max(unbalanced, 0) + CONSTANTS.verdict_weight * max(unexpected, 0)
    return float(CONSTANTS.anchor_weight * yeses)


def _above_most(chances: Floats, judged: Flags) -> Flags:
    return np.asarray(chances > np.median(chances[judged]))
