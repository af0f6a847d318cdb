import numpy as np
import pytest
import scipy.optimize

from kintag.decision.calibration import Calibration, isotonic_regression
from kintag.decision.decision import Decision
from kintag.decision.evidence import Candidates, Evidence
from kintag.decision.performance import Performance
from kintag.decision.word_curves import WordCurves
from kintag.decision.word_weights import Exponents, WordWeights
from kintag.sparse import as_labels, as_scores


def calibrated(scores, **parts):
    return Decision(0.0, **parts).weigh(Evidence(scores)).chance


def chances_and_labels(photos, seed=0):
    rng = np.random.default_rng(seed)
    chance = rng.random((photos, 10)) ** 3
    return chance, rng.random(chance.shape) < chance


@pytest.mark.parametrize("distort", [np.log, np.sqrt, lambda chance: 1e6 * chance - 5])
def test_true_chances_are_recovered_from_any_rising_score(distort):
    chance, right = chances_and_labels(3000)
    scores = as_scores(distort(chance))
    estimated = calibrated(scores, calibration=Calibration.fit(scores, as_labels(right)))
    assert np.abs(estimated - chance.ravel()).mean() < 0.015
    assert (np.diff(estimated[np.argsort(scores.data)]) > 0).all()


@pytest.mark.parametrize("seed", range(20))
def test_a_tiny_sample_gives_rising_chances_short_of_certainty(seed):
    rng = np.random.default_rng(seed)
    scores = rng.integers(3, size=(1 + seed % 4, seed % 5))
    calibration = Calibration.fit(
        as_scores(scores), as_labels(rng.random(scores.shape) < seed / 19)
    )
    chances = calibrated(as_scores([np.linspace(-2, 5, 30)]), calibration=calibration)
    assert 0 < chances[0] <= chances[-1] < 1
    assert (np.diff(chances) >= 0).all()


@pytest.mark.parametrize("wanted", [0.3, 0.8, 0.9])
def test_a_promise_is_true_of_the_held_out_photos_and_gives_up_little_recall(wanted):
    chance, right = chances_and_labels(1000)
    chance = chance.round(2)
    held_out = Candidates(as_scores(chance), chance.ravel(), 0.5)
    performance = Performance.measure(held_out, as_labels(right), "micro_f1")
    assert performance.precision == right[chance > 0.5].mean()
    assert performance.recall == (chance > 0.5)[right].mean()

    promise = performance.at_precision(wanted)
    kept = chance >= promise.least_chance
    assert promise.precision == right[kept].mean() >= wanted
    cuts = [cut for cut in np.unique(chance) if right[chance >= cut].mean() >= wanted]
    assert promise.recall == kept[right].mean() >= 0.98 * (chance >= min(cuts))[right].mean()


def test_a_precision_out_of_reach_promises_no_recall():
    held_out = Candidates(as_scores([[1.0, 1.0]]), np.array([0.5, 0.5]), 0.5)
    performance = Performance.measure(held_out, as_labels([[1, 0]]), "micro_f1")
    assert performance.at_precision(0.9) == (0.9, 0.9, 0.0)


def test_filling_a_list_changes_neither_what_is_kept_nor_a_words_order_of_photos():
    before = chances_and_labels(200)[0]
    weights = WordWeights.of(Exponents(filling=0.5), np.arange(1, 11) ** 2, np.ones(10))
    after = weights.ranked(as_scores(before), 0.4).to_dense()
    in_core = Decision(0.4, weights=weights).strengths(as_scores(before)).to_dense()
    np.testing.assert_allclose(in_core, after)
    np.testing.assert_array_equal(after > 0.4, before > 0.4)
    np.testing.assert_array_equal(after.argsort(axis=0), before.argsort(axis=0))
    rarest, *_, commonest = (after - before).sum(axis=0)
    assert commonest > 0 > rarest


def test_each_word_gets_its_own_curve_and_a_rare_one_stays_near_the_common_one():
    chance = np.random.default_rng(0).uniform(0.05, 0.95, (4000, 3))
    true = 1 / (1 + np.exp(-np.array([1.5, -1, 1.5]) - [1, 1.5, 1] * np.log(chance / (1 - chance))))
    right = as_labels(np.random.default_rng(1).random(true.shape) < true)
    scores = as_scores(chance)
    seen = scores.where((scores.indices < 2) | (scores.entry_rows() < 2))
    fitted = calibrated(scores, curves=WordCurves.fit(seen, right)).reshape(true.shape)
    assert np.abs(fitted - true)[:, :2].max() < 0.03
    assert np.abs(fitted - chance)[:, 2].max() < 0.15


@pytest.mark.parametrize("length", [1, 2, 7, 200])
def test_isotonic_regression_agrees_with_scipy(length):
    rng = np.random.default_rng(length)
    values = np.linspace(0, 1, length) + rng.normal(0, 0.2, length).round(1)
    weights = rng.integers(1, 50, length)
    expected = scipy.optimize.isotonic_regression(values, weights=weights).x
    np.testing.assert_allclose(isotonic_regression(values, weights), expected, rtol=1e-12)
