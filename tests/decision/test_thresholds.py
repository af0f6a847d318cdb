import numpy as np
import pytest
from scipy.sparse import csr_array

from kintag.errors import InputError
from kintag.optimize import best_threshold, objective_at
from reference import scoring as reference
from scoring_support import OBJECTIVES


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("seed", range(12))
def test_the_best_threshold_agrees_with_brute_force(seed, objective):
    rng = np.random.default_rng(seed)
    truth = rng.random((rng.integers(1, 25), rng.integers(1, 8))) < rng.uniform(0.05, 0.9)
    truth[0, 0] = True
    dense = np.round(truth + rng.normal(size=truth.shape), seed % 3)
    for scores, full in [(dense, dense), (csr_array(dense), np.where(dense, dense, -np.inf))]:
        cut = best_threshold(scores, truth, objective)
        assert cut.score == pytest.approx(reference.best_score(objective, truth, full))
        kept = full > cut.threshold
        assert cut.score == pytest.approx(reference.objective(objective, truth, kept))
        assert objective_at(scores, truth, objective, [cut.threshold]) == [cut.score]


def test_the_threshold_lies_midway():
    assert best_threshold([[3.0, 1.0]], [[1, 0]]) == (2.0, 1.0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[1.0]], [[1]], "accuracy"), "unknown objective 'accuracy'"),
        (([[np.inf]], [[1]]), "row 0 has a score that is not finite"),
        (([[1.0, 2.0]], [[1]]), "expected 1 scored words"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        best_threshold(*arguments)
