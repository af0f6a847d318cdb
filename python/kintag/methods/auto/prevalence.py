"""Corrects each word's chances for how common the word is outside the tagged photos.

People seldom tag a fair sample. After two trips to the coast, half of the tagged photos may show
the sea, and a model that is calibrated on those overrates `sea` everywhere else. This is known as
label shift. The correction is one step of the EM method of Saerens, Latinne and Decaestecker
(2002). Further steps would overshoot, since texts and priors have kept the model from taking on
the tagged photos' rates in full.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kintag.arrays import Doubles
from kintag.data.background import Survey
from kintag.decision.constants import CONSTANTS
from kintag.decision.decision import Decision
from kintag.decision.evidence import Evidence
from kintag.decision.logistic import logit
from kintag.methods.auto.scorer import Auto
from kintag.methods.auto.tuning import HeldOutFold, notable
from kintag.sparse import SparseRows


class _Rates(NamedTuple):
    """For each word, its mean chance on some photos, and the variance of that mean."""

    means: Doubles
    variances: Doubles
    photos: int


def with_collection_rates(
    decision: Decision,
    scorer: Auto,
    folds: list[HeldOutFold],
    held_out_scores: SparseRows,
    survey: Survey,
    threads: int,
) -> Decision:
    """Adjust the words' chances, and what `min_precision` promises, to the collection.

    The survey is scored by the folds' discriminants, as the held-out photos were, so that the two
    are comparable.
    """
    assert decision.curves
    assert decision.performance
    by_fold = []
    for fold in folds:
        of_fold = replace(scorer, discriminants=fold.discriminants)
        by_fold.append(
            notable(of_fold.evidence_with_regions(survey.photos, threads=threads).scores)
        )
    survey_scores = SparseRows.stack(by_fold)

    tagged_chances = _chances(decision, held_out_scores)
    tagged = _rates(tagged_chances, len(held_out_scores))
    others = _rates(_chances(decision, survey_scores), len(survey.photos.rows))
    shifts = _shifts(tagged, others, survey.share)
    # A word that is confined to its trips is as common there as it ever was.
    shifts[~decision.guessed(len(shifts))] = 0
    curves = replace(decision.curves, shifts=decision.curves.shifts + shifts)
    shifted = replace(decision, curves=curves)

    other_chances = _chances(shifted, survey_scores)
    performance = decision.performance.with_other_photos(
        tagged_chances.data, other_chances.data, survey.share
    )
    return replace(shifted, performance=performance)


def _chances(decision: Decision, scores: SparseRows) -> SparseRows:
    return decision.weigh(Evidence(scores)).chances


def _rates(chances: SparseRows, photos: int) -> _Rates:
    """Return each word's mean chance. A photo may have a row for each fold, but counts once."""
    rows, words = chances.shape
    means = np.bincount(chances.indices, chances.data, words) / rows
    mean_squares = np.bincount(chances.indices, chances.data**2, words) / rows
    return _Rates(means, np.maximum(mean_squares - means**2, 0) / photos, photos)


def _shifts(tagged: _Rates, others: _Rates, share_of_others: float) -> Doubles:
    """Return `logit(rate in the collection) - logit(rate among the tagged photos)`."""
    in_collection = tagged.means + share_of_others * _shrunk_difference(others, tagged)
    photos = min(tagged.photos, others.photos)
    return _smoothed_log_odds(in_collection, photos) - _smoothed_log_odds(tagged.means, photos)


def _shrunk_difference(first: _Rates, second: _Rates) -> Doubles:
    """Return `d - variance / d` for `d = first - second`, or 0 within one standard error of 0."""
    difference = first.means - second.means
    variance = first.variances + second.variances
    is_real = difference**2 > variance
    shrunk = np.zeros_like(difference)
    shrunk[is_real] = difference[is_real] - variance[is_real] / difference[is_real]
    return shrunk


def _smoothed_log_odds(rates: Doubles, photos: int) -> Doubles:
    """Add a few photos with the word and without, so that a rare word's rate hardly counts."""
    added = CONSTANTS.rate_smoothing
    return np.asarray(logit((rates * photos + added) / (photos + 2 * added)), np.float64)
