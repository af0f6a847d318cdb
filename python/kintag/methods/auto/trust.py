"""How far a word's text is believed, from 0 to 1. `dog` describes its photos; `Rex` does not.

Two hypotheses are compared on a word's examples. If its text is *descriptive*, a photo becomes an
example in proportion to its chance under that text. If not, examples are drawn at random. So each
example has the likelihood ratio

    u + (1 - u) * (its chance) / (the collection's mean chance)

where u is the share of examples that even a descriptive text does not pick out.
"""

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Doubles, Flags, Floats
from kintag.decision.constants import CONSTANTS
from kintag.decision.logistic import logit, sigmoid
from kintag.methods.auto.kinds import Belief

_EM_ROUNDS = 30


def log_likelihood_ratios(chances: Floats, is_right: Flags, is_sampled: Flags) -> Doubles:
    """For each word, return the log of how much likelier a descriptive text makes its examples.

    Args:
        chances: Words by photos: the chances under the text alone.
        is_right: Words by photos: the examples.
        is_sampled: For each photo, whether it belongs to a uniform sample of the collection.
    """
    prior_photos = CONSTANTS.usual_chance_photos
    totals = chances[:, is_sampled].sum(axis=1, dtype=np.float64)
    totals += CONSTANTS.usual_chance * prior_photos
    mean_chances = totals / (is_sampled.sum() + prior_photos)

    words, photos = np.nonzero(is_right)
    unexplained = CONSTANTS.unexplained_examples
    ratios = unexplained + (1 - unexplained) * chances[words, photos] / mean_chances[words]

    # Examples show nothing without as many other photos to compare them with.
    other_photos = (is_sampled & ~is_right).sum(axis=1)
    most_counted = np.minimum(other_photos, CONSTANTS.most_tested_examples)
    share_counted = np.minimum(most_counted / np.maximum(is_right.sum(axis=1), 1), 1)
    return np.asarray(share_counted * np.bincount(words, np.log(ratios), len(chances)))


def trust_in(log_ratios: Doubles, prior_shares: Doubles) -> Doubles:
    """Return the posterior that each text is descriptive, over the usual prior, capped at 1.

    Dividing by the prior means that a text with no example is believed in full.
    """
    posterior = sigmoid(logit(prior_shares) + log_ratios)
    return np.asarray(np.minimum(posterior / CONSTANTS.descriptive_share, 1), np.float64)


def is_believed(beliefs: NDArray[np.int8], chances: Floats, is_right: Flags) -> Flags:
    """For each word, return whether its `Belief` allows any trust, given its examples.

    `chances` and `is_right` are words by photos, as for `log_likelihood_ratios`.
    """
    examples = is_right.sum(axis=1)
    examples_found = (is_right & (chances >= CONSTANTS.proving_chance)).sum(axis=1)
    is_proved = (2 * examples_found > examples) & (beliefs != Belief.NEVER)
    is_untested = (beliefs == Belief.UNTIL_DISPROVED) & (examples == 0)
    return np.asarray((beliefs == Belief.ALWAYS) | is_untested | is_proved)


def descriptive_share(log_ratios: Doubles) -> float:
    """Estimate the share of these words whose text is descriptive, by expectation-maximisation.

    The usual share is a prior that counts as two words.
    """
    share = CONSTANTS.descriptive_share
    for _ in range(_EM_ROUNDS):
        descriptive = float(sigmoid(logit(share) + log_ratios).sum())
        share = (descriptive + 2 * CONSTANTS.descriptive_share) / (len(log_ratios) + 2)
    return share
