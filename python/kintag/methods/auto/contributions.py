"""Splits each score of one photo into the terms that `explain` shows.

A term is the difference between the score with and without that part of the evidence, so a word's
terms add up to its score.
"""

from typing import TYPE_CHECKING

import numpy as np

from kintag.arrays import Doubles
from kintag.decision.constants import CONSTANTS
from kintag.decision.evidence import ALL_PHOTOS, TEXT, Evidence
from kintag.features.extraction import Extracted
from kintag.methods.auto.copies import copied_verdicts, copy_behind
from kintag.methods.auto.text_odds import TextOdds, with_region_rivals
from kintag.methods.scorer import Contribution

if TYPE_CHECKING:
    from kintag.methods.auto.scorer import Auto


def contributions(scorer: "Auto", photo: Extracted, threads: int) -> list[Contribution]:
    """Return the terms of the texts and discriminants, then the neighbours', then the copies'."""
    query = scorer.prepare_queries(photo.rows, threads)
    regions = with_region_rivals(scorer.texts, photo.regions, threads)
    all_words = np.ones(scorer.judgements.words, bool)
    evidence = scorer.evidence_for_words(query, regions, all_words, threads)
    assert evidence.blend

    nearby = scorer.judged_nearby(query)
    no_copies = copied_verdicts(nearby, 0.0, scorer.judgements, scorer.in_use)
    without_copies = evidence._replace(blend=evidence.blend._replace(copies=no_copies))
    without_votes = without_copies._replace(raw=evidence.raw.with_data(0 * evidence.raw.data))
    by_text = scorer.text_odds_of(query, regions, evidence.blend.words.astype(np.int64), threads)

    terms = _discriminant_terms(scorer, without_votes, by_text)
    terms += _neighbour_terms(scorer, evidence)
    moved_by_copies = _scores(evidence) - _scores(without_copies)
    for word in np.flatnonzero(moved_by_copies).tolist():
        row, distance = copy_behind(word, nearby, scorer.judgements, scorer.in_use)
        terms.append(Contribution(word, row, distance, float(moved_by_copies[word])))
    return terms


def _discriminant_terms(
    scorer: "Auto", without_votes: Evidence, by_text: TextOdds | None
) -> list[Contribution]:
    """Split each discriminant's part into what its text alone gives, and what learning added."""
    blend = without_votes.blend
    assert blend
    trust = scorer.discriminants.trust[blend.words]
    totals = _scores(without_votes)

    from_text = np.zeros(len(totals))
    if scorer.texts and by_text:
        before_learning = trust * by_text.mixed(scorer.texts.region_weights[blend.words])
        before_learning += (1 - trust) * np.float32(CONSTANTS.base_log_odds)
        from_text = _scores(without_votes._replace(blend=blend._replace(log_odds=before_learning)))

    terms = []
    for word, word_trust in zip(blend.words.tolist(), trust.tolist(), strict=True):
        learned = float(totals[word])
        if word_trust:
            terms.append(Contribution(word, TEXT, 0.0, float(from_text[word])))
            learned -= float(from_text[word])
        if learned:
            terms.append(Contribution(word, ALL_PHOTOS, 0.0, learned))
    return terms


def _neighbour_terms(scorer: "Auto", evidence: Evidence) -> list[Contribution]:
    """Return each neighbour's vote for each of its words."""
    if not scorer.vote_share:
        return []
    assert evidence.blend
    assert evidence.votes
    rows, distances, weights = (array[0].tolist() for array in evidence.votes)
    terms = []
    for row, distance, weight in zip(rows, distances, weights, strict=True):
        for word in scorer.judgements.right.columns_of(row):
            amount = weight * float(evidence.blend.vote_shares[word])
            terms.append(Contribution(word, row, distance, amount))
    return terms


def _scores(evidence: Evidence) -> Doubles:
    """Return the one photo's score for every word."""
    return np.asarray(evidence.scores.to_dense()[0])
