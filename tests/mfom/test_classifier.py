import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from kintag import MFoM, metrics
from kintag._core import simd_levels
from kintag._core import terms as core
from kintag.errors import InputError
from kintag.sparse import SparseRows
from reference import mfom as reference
from terms_support import classes_in_noise, words_in_noise

OBJECTIVES = ["det_error", "precision", "recall", "micro_f1", "macro_f1", "word_f1", "balanced"]

X, Y = words_in_noise(300, 19, 30, noise=2)
NEW, NEW_Y = words_in_noise(300, 19, 30, noise=2, seed=1)


@parametrize_with_checks([MFoM()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize(("classes", "several"), [(2, False), (16, False), (1, True), (19, True)])
def test_the_gradient_matches_finite_differences(objective, classes, several):
    random = np.random.default_rng(classes)
    truth = np.eye(classes, dtype=bool)[random.integers(classes, size=9)]
    if several:
        truth = random.random((9, classes)) < 0.3
        truth[0], truth[1] = True, False  # These rows have no rivals.
    scores = random.normal(scale=0.5, size=truth.shape).astype(np.float32)

    loss, gradient = core.mfom_loss(scores, SparseRows.from_dense(truth), objective, 5, 2, 1)

    def expected(at):
        return reference.loss(at, truth, objective, eta=5, alpha=2)

    assert loss == pytest.approx(expected(scores.astype(float)), abs=1e-6)
    assert_allclose(gradient, reference.finite_differences(expected, scores), atol=1e-6)
    assert np.abs(gradient).max() > 1e-3


def test_the_loss_holds_for_scores_far_apart():
    scores = np.random.default_rng(0).normal(scale=1e3, size=Y.shape).astype(np.float32)
    loss, gradient = core.mfom_loss(scores, SparseRows.from_dense(Y), "det_error", 5, 2, 2)
    assert loss == pytest.approx(reference.loss(scores, Y > 0, "det_error", alpha=2), abs=1e-5)
    assert np.isfinite(gradient).all()


@pytest.mark.parametrize("rows", [20, 300])
def test_the_start_is_a_ridge_solution(rows):
    start = MFoM(epochs=0, top=1).fit(X[:rows], Y[:rows])
    expected = reference.starting_scores(X[:rows], Y[:rows])
    assert_allclose(start.decision_function(X[:rows]), expected, atol=0.01)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_an_epoch_moves_the_weights_against_their_gradient(objective):
    rows, truth = words_in_noise(40, 3, 5)
    start, moved = (MFoM(objective, epochs=epochs, top=1).fit(rows, truth) for epochs in (0, 1))
    scores, centred = start.decision_function(rows), rows - rows.mean(axis=0)
    gradient = reference.finite_differences(
        lambda change: reference.loss(scores + centred @ change.T, truth > 0, objective),
        np.zeros((3, 5)),
    )
    step = moved.coef_ - start.coef_
    assert_allclose(step / np.linalg.norm(step), -gradient / np.linalg.norm(gradient), atol=1e-3)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("as_matrix", [np.asarray, sparse.csr_array])
def test_training_lowers_the_loss_that_it_reports(objective, as_matrix):
    rows = as_matrix(np.where(X > 1, X, 0))
    model = MFoM(objective, top=1).fit(rows, Y)
    losses = model.loss_curve_
    assert (np.diff(losses) < 0).all()
    assert losses[-1] < 0.8 * losses[0]
    reached = reference.loss(model.decision_function(rows), Y > 0, objective)
    assert losses[-1] == pytest.approx(reached, abs=1e-5)


def test_training_mends_the_classes_that_ridge_regression_masks():
    y = np.arange(300) % 3
    line = (4 * y + np.random.default_rng(0).normal(scale=0.3, size=300))[:, None]
    assert MFoM(epochs=0).fit(line, y).score(line, y) < 0.8
    assert MFoM().fit(line, y).score(line, y) == 1


def test_scores_are_linear_and_the_same_for_sparse_rows():
    rows = np.where(X > 1, X, 0)
    model, from_sparse = (MFoM(top=1).fit(each, Y) for each in (rows, sparse.coo_matrix(rows)))
    scores = model.decision_function(rows)
    assert_allclose(scores, rows.astype(float) @ model.coef_.T + model.intercept_, atol=1e-9)
    assert_array_equal(model.decision_function(sparse.csc_matrix(rows)), scores)
    assert_allclose(from_sparse.decision_function(rows), scores, atol=0.01)


@pytest.mark.parametrize(("scale", "offset"), [(1e-20, 0), (1e20, 0), (1, 1000)])
def test_the_scale_and_origin_of_the_rows_do_not_matter(scale, offset):
    plain = MFoM(top=1).fit(X, Y).decision_function(NEW)
    moved = MFoM(top=1).fit(X * scale + offset, Y).decision_function(NEW * scale + offset)
    assert_allclose(moved, plain, atol=0.02)


@pytest.mark.parametrize("value", [0, 0.1])
def test_rows_that_are_all_alike_give_the_commonest_class(value):
    rows = np.full((9, 4), value)
    assert set(MFoM().fit(rows, list("aabbbbbcc")).predict(rows)) == {"b"}


@pytest.mark.parametrize("as_matrix", [np.asarray, np.asfortranarray, sparse.csr_matrix])
def test_threads_and_batches_change_no_bit(as_matrix):
    rows, truth = words_in_noise(700, 19, 8)
    one, three = (MFoM(epochs=5, threads=threads).fit(as_matrix(rows), truth) for threads in (1, 3))
    assert (one.loss_curve_, one.threshold_) == (three.loss_curve_, three.threshold_)
    assert_array_equal(one.decision_function(rows[:1]), three.decision_function(rows)[:1])
    assert_array_equal(one.coef_, three.coef_)


def test_scores_are_float64_sums_column_by_column():
    model = MFoM(epochs=2, top=1).fit(X, Y)
    rows = NEW[:43].astype(np.float32)
    expected = np.tile(model.intercept_.astype(np.float64), (len(rows), 1))
    for values, weights in zip(rows.T, model.coef_.T, strict=True):
        expected += np.outer(values.astype(np.float64), weights)
    assert_array_equal(model.decision_function(rows), expected)


def test_every_instruction_set_gives_the_same_bits():
    program = """
import hashlib, numpy as np
from kintag._core import terms as core
from kintag.sparse import SparseRows
random = np.random.default_rng(0)
photo = random.integers(256, size=(90, 130, 3), dtype=np.uint8)
X, Y = random.random((300, 13), np.float32), SparseRows.from_dense(random.random((300, 19)) < 0.2)
rows = SparseRows.from_dense(X * (X > 0.5))
found = [*core.describe_blocks(photo, core.BLOCK_FEATURES), core.lbg(X, 20, False, 0, 1)]
found += [core.train_mfom(each, Y, "balanced", 5, 3, 1)[0] for each in (X, (rows, rows.data))]
weights = np.ascontiguousarray(found[-1])
found += [core.linear_scores(X, weights, weights[0], 1)]
print(hashlib.sha256(b"".join(map(bytes, found))).hexdigest())
"""
    digests = {
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"KINTAG_SIMD": at}
        )
        for at in simd_levels()
    }
    assert len(digests) == 1


@pytest.mark.parametrize("objective", ["det_error", "micro_f1"])
def test_the_tuned_threshold_suits_new_rows(objective):
    model = MFoM(objective).fit(X, Y)
    scores = model.decision_function(NEW)
    assert_array_equal(model.predict(NEW), scores > model.threshold_)
    cuts = [model.threshold_, *np.quantile(scores, np.linspace(0.3, 0.95, 14))]
    tuned, *others = (metrics.evaluate(NEW_Y, scores > cut)[objective] for cut in cuts)
    assert tuned == pytest.approx((min if objective == "det_error" else max)(others), abs=0.01)


def test_n_best_and_a_given_threshold():
    best = MFoM(top=3).fit(X, sparse.csr_matrix(Y))
    scores = best.decision_function(NEW)
    assert_array_equal(best.predict(NEW).toarray(), scores >= np.sort(scores)[:, [-3]])
    assert_array_equal(MFoM(threshold=0.25).fit(X, Y).predict(NEW), scores > 0.25)


def test_it_works_in_a_search_over_a_pipeline_and_pickles():
    rows, y = classes_in_noise(90, 3, 6, noise=0.5)
    names = np.array(["sea", "sky", "sun"])[y]
    search = GridSearchCV(make_pipeline(StandardScaler(), MFoM()), {"mfom__eta": [1, 5]}, cv=3)
    assert pickle.loads(pickle.dumps(search.fit(rows, names))).score(rows, names) > 0.95


@pytest.mark.parametrize(
    ("settings", "rows", "truth", "message"),
    [
        ({"objective": "accuracy"}, X, Y, "unknown objective 'accuracy'; choose from auto, det_"),
        ({"eta": 0}, X, Y, "eta must be"),
        ({"epochs": -1}, X, Y, "epochs must be"),
        ({"threshold": "best"}, X, Y, "threshold must be"),
        ({"top": 2}, X, Y[:, 0], "give y as a 0/1 matrix"),
        ({}, X, np.zeros(300), "one class"),
        ({}, X, 0 * Y, "no labels"),
        ({}, sparse.csr_matrix([[1, 0], [0, 1e300]]), [0, 1], "row 1 of X holds NaN"),
        ({"top": 1}, X[:2], np.eye(2, 5001), "at most 5,000 words"),
    ],
)
def test_mistakes_are_named(settings, rows, truth, message):
    with pytest.raises(InputError, match=message):
        MFoM(**settings).fit(rows, truth)


@pytest.mark.parametrize(("rows", "classes"), [(1, 1), (7, 32), (131, 45)])
def test_scores_are_sums_in_the_order_of_the_columns(rows, classes):
    random = np.random.default_rng(rows)
    X = random.normal(size=(rows, 37)).astype(np.float32) * (random.random((rows, 37)) < 0.5)
    weights = random.normal(size=(37, classes)).astype(np.float32)
    bias = random.normal(size=classes).astype(np.float32)
    expected = np.tile(bias.astype(np.float64), (rows, 1))
    for values, column_weights in zip(X.T.astype(np.float64), weights, strict=True):
        expected += np.outer(values, column_weights)

    entries = SparseRows.from_dense(X)
    for given in (X, (entries, entries.data)):
        assert_array_equal(core.linear_scores(given, weights, bias, 2), expected)
