import numpy as np
import pytest

from kintag import metrics
from kintag.evaluation.bootstrap import bootstrap_deviations, error_bars
from kintag.metrics.tally import Tally
from kintag.sparse import SparseRows, as_labels


@pytest.mark.parametrize("form", [np.asarray, SparseRows.from_dense])
def test_weights_give_the_figures_of_repeated_photos(form):
    random = np.random.default_rng(0)
    truth, predicted = random.random((2, 30, 9)) < 0.15
    scores = random.integers(4, size=(30, 9)).astype(float)
    resamples = random.integers(30, size=(37, 30))
    weights = np.array([np.bincount(rows, minlength=30) for rows in resamples], np.uint8)
    tally = Tally(as_labels(truth), as_labels(predicted), form(scores), threads=2)
    found = tally.weighted_figures(weights)
    for sample, rows in enumerate(resamples):
        expected = metrics.evaluate(truth[rows], predicted[rows], form(scores[rows]))
        assert {name: values[sample] for name, values in found.items()} == pytest.approx(expected)


def test_intervals_and_tests_agree_with_the_normal_approximation():
    truth = np.ones((400, 1), bool)
    rights = [np.arange(400) < 300, np.roll(np.arange(400) < 290, -10), np.arange(400) < 300]
    tallies = [
        Tally(as_labels(truth), as_labels(right[:, None]), None, threads=1) for right in rights
    ]
    deviations = [
        bootstrap_deviations(tally, ["hamming_loss"], 0)["hamming_loss"] for tally in tallies
    ]
    best, worse, same = error_bars("hamming_loss", [0.25, 0.275, 0.25], deviations)
    half = 1.96 * (0.25 * 0.75 / 400) ** 0.5
    assert best["hamming_loss_low"] == pytest.approx(0.25 - half, abs=0.005)
    assert best["hamming_loss_high"] == pytest.approx(0.25 + half, abs=0.005)
    # They differ on 30 photos, 20 to 10, so z is 1.83. Unpaired it would be 0.8.
    assert worse["hamming_loss_p"] == pytest.approx(0.067, abs=0.025)
    assert (best["hamming_loss_p"], same["hamming_loss_p"]) == (None, 1)
