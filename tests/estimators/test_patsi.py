import copy
import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from kintag import PATSI
from kintag.errors import InputError
from reference import scoring as reference
from scoring_support import PUBLISHED_TRANSFERS, tagged_rows

X, Y = tagged_rows(120)
NEW, _ = tagged_rows(30, seed=1)


NOT_SQUARE = dict.fromkeys(
    ["check_estimators_nan_inf", "check_decision_proba_consistency"], "its X is no distance matrix"
)


@parametrize_with_checks(
    [PATSI(), PATSI("precomputed"), PATSI(transfer="kriging", rare_words=True)],
    expected_failed_checks=lambda model: NOT_SQUARE if model.metric == "precomputed" else {},
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("transfer", PUBLISHED_TRANSFERS)
def test_t_values_use_the_metrics_own_distances(transfer):
    stored, new = X / 30, NEW / 30
    model = PATSI(transfer=transfer, k=7, threshold=0.6).fit(stored, Y)
    distances, rows = reference.nearest(reference.l1(new, stored), 7)
    expected = reference.t_values(rows, reference.published_weights(transfer, distances), Y)
    np.testing.assert_allclose(model.decision_function(new), expected)
    np.testing.assert_array_equal(model.predict(new), expected > 0.6)


@pytest.mark.parametrize(
    "settings", [{}, {"k": 4}, {"threshold": 1.1}, {"optimizer": "refinement"}, {"top": 2}]
)
def test_the_best_score_is_the_leave_one_out_objective(settings):
    model = PATSI(**settings).fit(X, Y)
    kept = reference.left_out_t_values(X, Y, "r1", model.k_) > model.threshold_
    assert model.best_score_ == pytest.approx(reference.objective("word_f1", Y, kept))
    assert model.best_score_ <= PATSI().fit(X, Y).best_score_


@pytest.mark.parametrize("k", [1, "auto"])
def test_top_gives_every_row_that_many_of_its_best_words(k):
    model = PATSI(top=5, k=k).fit(X, Y)
    kept, scores = model.predict(NEW), model.decision_function(NEW)
    assert (kept.sum(axis=1) == 5).all()
    assert (np.where(kept, scores, 99).min(axis=1) >= np.where(kept, 0, scores).max(axis=1)).all()


@pytest.mark.parametrize(
    "first", [slice(0, 10), range(10), list(range(10)), np.arange(24) < 10, 10]
)
def test_spaces_are_divided_by_their_means(first):
    stretch = np.where(np.arange(24) < 10, 1024, 1).astype(np.float32)
    plain = PATSI(spaces=[(10, "l2"), (14, "l1")]).fit(X, Y)
    stretched = PATSI(spaces=[(first, "l2"), (slice(10, None), "l1")]).fit(X * stretch, Y)
    np.testing.assert_allclose(
        stretched.decision_function(NEW * stretch), plain.decision_function(NEW)
    )


def test_spaces_may_skip_and_reorder_columns():
    picked = PATSI(spaces=[([9, 2, 5], "l1")]).fit(X, Y).decision_function(NEW)
    expected = PATSI().fit(X[:, [9, 2, 5]], Y).decision_function(NEW[:, [9, 2, 5]])
    np.testing.assert_array_equal(picked, expected)


def test_answers_take_the_form_of_y():
    kept = PATSI().fit(X, sparse.csr_array(Y)).predict(NEW)
    np.testing.assert_array_equal(kept.toarray(), PATSI().fit(X, Y).predict(NEW))
    assert PATSI().fit(X, Y[:, :1].astype(np.int8)).predict(NEW).shape == (30, 1)
    names = np.where(Y[:, 0], "sky", "sea")
    assert PATSI(k=1).fit(X, names).predict(X).tolist() == names.tolist()


@pytest.mark.parametrize("form", [np.asfortranarray, np.float64, lambda X: X[::-1].copy()[::-1]])
def test_the_memory_layout_changes_nothing(form):
    expected = PATSI(transfer="kriging").fit(X, Y).decision_function(NEW)
    scores = PATSI(transfer="kriging").fit(form(X), Y).decision_function(form(NEW))
    np.testing.assert_array_equal(scores, expected)


def test_it_works_with_scikit_learns_tools():
    pipeline = make_pipeline(StandardScaler(), PATSI())
    grid = {"patsi__transfer": ["r2", "kriging"]}
    best = GridSearchCV(pipeline, grid, scoring="f1_micro", cv=2).fit(X, Y).best_estimator_
    for twin in (pickle.loads(pickle.dumps(best)), copy.deepcopy(best), clone(best).fit(X, Y)):
        np.testing.assert_array_equal(twin.decision_function(NEW), best.decision_function(NEW))


@pytest.mark.parametrize(
    ("settings", "data", "cause"),
    [
        ({"metric": "l3"}, (X, Y), "unknown metric 'l3'"),
        ({"transfer": "r5"}, (X, Y), "unknown transfer function 'r5'"),
        ({"objective": "f1"}, (X, Y), "unknown objective 'f1'"),
        ({"k": 0}, (X, Y), "k must be a whole number"),
        ({"k": 5000, "transfer": "kriging"}, (X, Y), "at most 1024"),
        ({"threshold": np.nan}, (X, Y), "threshold must be"),
        ({"top": 0}, (X, Y), "top must be"),
        ({"optimizer": "refinement", "k": 3}, (X, Y), "use the optimizer 'sweep'"),
        ({"spaces": [([99], "l1")]}, (X, Y), "spaces must list"),
        ({"spaces": []}, (X, Y), "spaces must list"),
        ({"metric": "js"}, (X, Y), "negative"),
        ({}, (np.where(np.arange(120)[:, None] == 7, np.nan, X), Y), "row 7 of X holds NaN"),
        ({"transfer": "kriging"}, (X * 1e-42, Y), "rescale the features"),
        ({}, (X, Y[:-1]), "X has 120 rows, but Y has 119"),
        ({}, (X, 0 * Y), "no labels"),
        ({}, (X, 2 * Y), "only 0 and 1"),
        ({}, (X[:1], Y[:1]), "at least 2"),
    ],
)
def test_bad_input_is_named(settings, data, cause):
    with pytest.raises(InputError, match=cause):
        PATSI(**settings).fit(*data)
