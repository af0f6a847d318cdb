"""The logistic solver and the matrix product, against SciPy and NumPy."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from kintag._core import scoring as core
from kintag.decision.logistic import fit_logistic
from kintag.errors import InputError

REGRESSIONS, PHOTOS = 37, 150


@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (0, 5, 3), (4, 0, 3), (7, 33, 17), (300, 70, 40), (21, 40, 300)]
)
def test_products_agree_with_numpy_whatever_the_batch(shape):
    random = np.random.default_rng(0)
    left, right = (random.normal(size=(rows, shape[2])).astype("f4") for rows in shape[:2])
    found = core.products(left, right, 2)
    np.testing.assert_allclose(found, left.astype(float) @ right.T, atol=1e-4)
    np.testing.assert_array_equal(core.products(left[-1:], right, 1), found[-1:])


@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (5, 17), (40, 768)])
def test_unit_rows_agree_with_numpy_and_leave_zeros(shape):
    vectors = np.random.default_rng(0).normal(size=shape) * np.logspace(-30, 30, shape[0])[:, None]
    expected = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    zeros = np.zeros((1, shape[1]))
    found = core.unit_rows(np.vstack([vectors, zeros]).astype("f4"))
    np.testing.assert_allclose(found, np.vstack([expected, zeros]), rtol=1e-6)


@pytest.mark.parametrize("rows", [0, 5])
@pytest.mark.parametrize("columns", [[], [2, 0, 1, 2], [-1, 0, 3, -2, -1]])
def test_gathered_columns_agree_with_numpy(rows, columns):
    matrix = np.random.default_rng(0).normal(size=(rows, 4)).astype("f4")
    columns = np.array(columns, np.int64)
    expected = np.where(columns < 0, 0, matrix[:, columns])
    np.testing.assert_array_equal(core.gather_columns(matrix, columns), expected)
    with pytest.raises(InputError, match="column 4"):
        core.gather_columns(matrix, np.array([4]))


def problem(columns):
    random, shape = np.random.default_rng(columns), (REGRESSIONS, PHOTOS)
    targets = np.where(random.random(shape) < 0.8, random.random(shape) < 0.3, random.random(shape))
    return {
        "targets": targets,
        "shared": random.normal(size=(PHOTOS, columns)).astype("f4") if columns else None,
        "own": [random.normal(size=shape) + targets],
        "offsets": random.normal(-1, 3, shape),
        "weights": random.integers(3, size=shape),
        "deviations": random.uniform(0.1, 3, (REGRESSIONS, 3)),
    }


def solved_plainly(row, targets, shared, own, offsets, weights, deviations):
    shared = np.empty((PHOTOS, 0)) if shared is None else shared
    inputs = np.column_stack([shared, np.ones(PHOTOS), own[0][row]])
    precisions = np.repeat(deviations[row], [shared.shape[1], 1, 1]) ** -2

    def loss(coefficients):
        log_odds = offsets[row] + inputs @ coefficients
        surprise = weights[row] @ (np.logaddexp(0, log_odds) - targets[row] * log_odds)
        slope = (weights[row] * (expit(log_odds) - targets[row])) @ inputs
        return surprise + precisions @ coefficients**2 / 2, slope + precisions * coefficients

    return minimize(loss, np.zeros(inputs.shape[1]), jac=True, tol=1e-10).x


@pytest.mark.parametrize("columns", [0, 1, 45])
def test_the_coefficients_are_the_most_probable(columns):
    given = problem(columns)
    found = np.column_stack(fit_logistic(**given, tolerance=1e-7, threads=2))
    for row in range(0, REGRESSIONS, 6):
        np.testing.assert_allclose(found[row], solved_plainly(row, **given), atol=3e-3)


def test_a_regression_depends_neither_on_the_others_nor_on_the_threads():
    given = problem(45)
    together = np.column_stack(fit_logistic(**given, threads=2))
    one = {name: given[name][5:6] for name in ("targets", "offsets", "weights", "deviations")}
    alone = fit_logistic(**one, shared=given["shared"], own=[given["own"][0][5:6]])
    np.testing.assert_array_equal(np.column_stack(alone), together[5:6])


def test_with_nothing_to_learn_the_prior_stands():
    found = fit_logistic(**problem(3) | {"weights": 0})
    assert not np.column_stack(found).any()


def test_an_offset_that_is_sure_and_wrong_is_overcome():
    found = fit_logistic([[1, 1, 1, 0]], offsets=-40, deviations=100, tolerance=1e-7)
    assert expit(found.bias[0] - 40) == pytest.approx(0.75, abs=0.01)


def test_inputs_of_another_length_are_refused():
    with pytest.raises(InputError, match="shared inputs"):
        fit_logistic([[1, 0]], shared=np.ones((3, 2), "f4"), deviations=1)
