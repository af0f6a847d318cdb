"""The core's one pass from evidence to keywords, against plain loops."""

import numpy as np
import pytest

from kintag.decision.calibration import Calibration
from kintag.decision.context.rules import ContextWords
from kintag.decision.decision import Decision
from kintag.decision.evidence import Blend, Copies, Evidence
from kintag.decision.selection import Selection
from kintag.decision.word_curves import WordCurves
from kintag.decision.word_weights import Exponents, WordWeights
from kintag.errors import InputError
from kintag.sparse import SparseRows
from reference import decision as plainly

PHOTOS, WORDS, THRESHOLD = 140, 9, 0.1


def sparse(random, share, values=True):
    return SparseRows.from_dense((random.random((PHOTOS, WORDS)) < share) * values)


def evidence_of(random):
    words = np.flatnonzero(random.random(WORDS) < 0.7)
    copies = Copies(
        verdicts=sparse(random, 0.15, random.uniform(-1, 1, (PHOTOS, WORDS))),
        absences=random.random(PHOTOS) * (random.random(PHOTOS) < 0.3),
        in_use=random.random(WORDS) < 0.7,
    )
    blend = Blend(
        words=words.astype(np.int32),
        log_odds=random.normal(-1, 3, (PHOTOS, len(words))).astype(np.float32),
        familiarity=random.random(PHOTOS),
        fading=random.random(len(words)),
        total_weights=1.3 * random.random(PHOTOS),
        vote_shares=random.random(WORDS),
        discount=0.03,
        copies=copies,
    )
    return Evidence(sparse(random, 0.4, random.normal(0.3, 0.3, (PHOTOS, WORDS))), blend=blend)


@pytest.mark.parametrize("seed", range(4))
def test_scores_match_a_plain_loop(seed):
    evidence = evidence_of(np.random.default_rng(seed))
    votes = evidence.raw.to_dense(np.nan)
    expected = [plainly.blended(votes[at], evidence.blend, at) for at in range(PHOTOS)]
    np.testing.assert_allclose(evidence.scores.to_dense(np.nan), expected, atol=1e-6)


@pytest.mark.parametrize("top", [None, 1, 4, 20])
@pytest.mark.parametrize("has_least_chances", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_keywords_match_a_plain_loop(top, has_least_chances, seed):
    random = np.random.default_rng(seed)
    evidence, examples, known = evidence_of(random), random.permutation(WORDS), sparse(random, 0.15)
    decision = Decision(
        THRESHOLD,
        Calibration(np.array([-2, 0.0, 0.4, 2.0]), np.array([0.01, 0.1, 0.5, 0.99])),
        weights=WordWeights.of(Exponents(0.2, 0.3), examples, random.uniform(0.3, 2, WORDS)),
        curves=WordCurves(*random.normal(0, 0.3, (2, WORDS)), raw_shares=random.random(WORDS)),
        withheld=(random.random(WORDS) < 0.2).astype(np.int8),
    )
    given = sparse(random, 0.1, random.random((PHOTOS, WORDS)))
    context = ContextWords(given, sparse(random, 0.1).joined(given.as_labels()))
    rules = {
        "by_chance": seed < 3,
        "least_chances": random.uniform(0.2, 0.6, WORDS) if has_least_chances else None,
        "permitted": random.random(WORDS) < 0.8,
        "shown_as": random.integers(WORDS, size=WORDS) if seed % 2 else np.arange(WORDS),
        "parents": (random.integers(-3, np.arange(WORDS)).clip(-1)).astype(np.int32),
    }

    scores, by_context = evidence.scores.to_dense(np.nan), given.to_dense(np.nan)
    scores[context.barred.to_dense() | (decision.withheld > 0)] = np.nan
    strength = np.where(
        np.isnan(by_context), scores * decision.weights.factors, THRESHOLD + by_context - 0.5
    )
    chance = plainly.chances(scores, decision.calibration, decision.curves)
    chance = np.where(np.isnan(by_context), chance, by_context)
    np.testing.assert_allclose(decision.weigh(evidence, context).chances.to_dense(np.nan), chance)

    found = decision.choose(evidence, Selection.of(examples, top, **rules), context, known, 2)
    for photo, had in enumerate(known.to_dense()):
        expected = plainly.chosen(
            strength[photo], chance[photo], THRESHOLD, had, examples, top, rules
        )
        assert found.columns_of(photo) == [word for word, _ in expected]
        assert found.data[found.span(photo)] == pytest.approx([value for _, value in expected])


def test_arrays_that_do_not_fit_each_other_are_refused():
    evidence = evidence_of(np.random.default_rng(0))
    blend = evidence.blend
    for damaged in (blend._replace(words=blend.words + WORDS), blend._replace(fading=np.zeros(99))):
        with pytest.raises(InputError):
            Decision(THRESHOLD).weigh(evidence._replace(blend=damaged))
