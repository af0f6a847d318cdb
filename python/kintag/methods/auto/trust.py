"""How far a word's text is believed, from 0 to 1. `dog` describes its photos; `Rex` does not.

A text is *apt* if it describes its word's photos. It then picks out the examples in proportion to
their chances under that text, and any other picks them at random. The examples give the odds
between the two.
"""

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Doubles, Flags, Floats
from kintag.decision.constants import CONSTANTS
from kintag.decision.logistic import logit, sigmoid
from kintag.methods.auto.kinds import Belief

_ROUNDS = 30


def support(chances: Floats, is_right: Flags, is_sampled: Flags) -> Doubles:
    """For each word, the log of how much likelier its examples are if its text is apt.

    Args:
        chances: Words by photos, by the text alone.
        is_right: Likewise: the examples.
        is_sampled: The photos that are a fair sample of the collection.
    """
    total = (
        chances[:, is_sampled].sum(axis=1, dtype=np.float64)
        + CONSTANTS.usual_chance * CONSTANTS.usual_chance_photos
    )
    usual = total / (is_sampled.sum() + CONSTANTS.usual_chance_photos)
    words, photos = np.nonzero(is_right)
    unexplained = CONSTANTS.unexplained_examples
    ratios = unexplained + (1 - unexplained) * chances[words, photos] / usual[words]
    # Examples show nothing without as many other photos to compare them with.
    most = np.minimum((is_sampled & ~is_right).sum(axis=1), CONSTANTS.most_tested_examples)
    counted = np.minimum(most / np.maximum(is_right.sum(axis=1), 1), 1)
    return np.asarray(counted * np.bincount(words, np.log(ratios), len(chances)))


def trust_in(support: Doubles, descriptive_shares: Doubles) -> Doubles:
    """The chance that each text is apt, scaled so that an untested text is believed in full."""
    is_apt = sigmoid(logit(descriptive_shares) + support)
    return np.asarray(np.minimum(is_apt / CONSTANTS.descriptive_share, 1), np.float64)


def is_believed(beliefs: NDArray[np.int8], chances: Floats, is_right: Flags) -> Flags:
    """For each word, whether its `Belief` allows any trust. The others are as for `support`."""
    examples = is_right.sum(axis=1)
    is_proved = 2 * (is_right & (chances >= CONSTANTS.proving_chance)).sum(axis=1) > examples
    is_untested = (beliefs == Belief.UNTIL_DISPROVED) & (examples == 0)
    return np.asarray(
        (beliefs == Belief.ALWAYS) | is_untested | (is_proved & (beliefs != Belief.NEVER))
    )


def descriptive_share(support: Doubles) -> float:
    """The share of these words whose text is apt, with two words' worth of the usual share."""
    share = CONSTANTS.descriptive_share
    for _ in range(_ROUNDS):  # Expectation-maximisation.
        apt = float(sigmoid(logit(share) + support).sum())
        share = (apt + 2 * CONSTANTS.descriptive_share) / (len(support) + 2)
    return share
