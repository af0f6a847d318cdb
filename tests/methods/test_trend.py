"""Kriging around the words' names and a regression, with rejections and scaled columns.

A toy encoder stands in for SigLIP: a photo is the sum of its subjects' directions, plus noise.
"""

from dataclasses import replace

import numpy as np
import pytest

import kintag
from kintag._core import scoring as core
from kintag.arrays import unit_rows
from kintag.decision.screening import Origins
from kintag.errors import InputError
from kintag.features.zero_shot import Reading
from kintag.methods.auto.names import Names
from kintag.methods.auto.ridge import Ridge
from kintag.methods.neighbours.settings import NeighbourSettings
from kintag.methods.patsi.scorer import NeighbourScorer
from kintag.metrics import evaluate
from kintag.sparse import SparseRows, as_scores

WORDS, COLUMNS = 20, 96
SUBJECTS = unit_rows(np.random.default_rng(0).normal(size=(WORDS, COLUMNS)).astype("f4"))
AUTO = NeighbourSettings("kriging", rare_words=True, by_word=True, trend=True)


def photos(count, seed, noise=0.22):
    random = np.random.default_rng(seed)
    Y = random.random((count, WORDS)) < 0.06
    Y[np.arange(count), random.integers(WORDS, size=count)] = True
    return unit_rows((Y @ SUBJECTS + noise * random.normal(size=(count, COLUMNS))).astype("f4")), Y


def keywords(Y):
    return [[f"w{word:02}" for word in np.flatnonzero(row)] for row in Y]


def fitted(count, order=None, threads=1, subjects=("thing",) * WORDS, origins=None):
    X, Y = photos(count, 1)
    reading = Reading(subjects, 9 * SUBJECTS[slice(None) if order is None else order], SUBJECTS[0])
    names = None if order is None else Names.untested(reading, 0, np.ones(WORDS, bool))
    problem = X, [("cosine", COLUMNS, None)], SparseRows.from_dense(Y), AUTO
    return NeighbourScorer.fit(*problem, threads=threads, names=names, origins=origins)


def micro_f1(scorer, decision):
    X, Y = photos(400, 2)
    found = decision.weigh(scorer.evidence(X, threads=1))
    return evaluate(Y, found.strength.to_dense() > found.threshold)["micro_f1"]


@pytest.mark.parametrize("shape", [(1, 1, 1), (0, 5, 3), (7, 33, 17), (300, 70, 40)])
def test_products_agree_with_numpy_whatever_the_batch(shape):
    random = np.random.default_rng(0)
    left, right = (random.normal(size=(rows, shape[2])).astype("f4") for rows in shape[:2])
    found = core.products(left, right, 2)
    np.testing.assert_allclose(found, left.astype(float) @ right.T, atol=1e-4)
    np.testing.assert_array_equal(core.products(left[-1:], right, 1), found[-1:])


def test_weighted_rows_and_solutions_agree_with_numpy():
    random = np.random.default_rng(0)
    table, rows = random.normal(size=(90, 37)).astype("f4"), random.integers(90, size=(9, 5))
    weights = random.normal(size=rows.shape)
    expected = np.einsum("qk,qkc->qc", weights, table[rows])
    np.testing.assert_allclose(core.weighted_rows(table, rows, weights, 2), expected, atol=1e-5)
    with pytest.raises(InputError, match="row"):
        core.weighted_rows(table, rows + 90, weights, 1)
    system = table.T @ table + np.eye(37, dtype="f4")
    expected = np.linalg.solve(system.astype(float), table.T).T
    np.testing.assert_allclose(core.solved(system, table, 2), expected, atol=1e-5)


def test_a_score_is_the_trend_plus_the_kriged_residuals():
    scorer, _ = fitted(40, np.arange(WORDS))
    (X, Y), (queries, _) = photos(40, 1), photos(5, 2)
    evidence, names = scorer.evidence(queries, threads=1), scorer.names
    at_query, at_stored = (names.trust * names.expected(each, 1) for each in (queries, X))
    rows, _, weights = evidence.votes
    expected = at_query + np.einsum("qk,qkw->qw", weights, (Y - at_stored)[rows])
    np.testing.assert_allclose(evidence.scores.to_dense(), expected, atol=1e-5)


def test_apt_names_help_and_shuffled_ones_do_no_harm():
    without = micro_f1(*fitted(50))
    assert micro_f1(*fitted(50, np.arange(WORDS))) > without + 0.15
    assert micro_f1(*fitted(50, np.roll(np.arange(WORDS), 1))) > without - 0.02


def test_names_that_nobody_trusts_leave_the_votes_and_the_threshold_alone():
    (plain, usual), (misled, decision) = fitted(50), fitted(50, np.roll(np.arange(WORDS), 1))
    votes = (each.evidence(photos(5, 2)[0], threads=1).votes for each in (plain, misled))
    np.testing.assert_allclose(*(each.weights for each in votes), rtol=0.05)
    assert decision.threshold == pytest.approx(usual.threshold, abs=0.02)


@pytest.mark.parametrize(
    ("subject", "shift", "is_event"),
    [("dog", 0, False), ("dog", 1, True), ("Anna's wedding", 0, True)],
)
def test_a_subject_of_one_day_is_no_event_if_its_name_finds_it(subject, shift, is_event):
    days = np.where(photos(80, 1)[1][:, 0], 0, 1 + np.arange(80) // 8)
    captures = np.column_stack([(17_000 + 90 * days) * 24.0, np.full((80, 2), np.nan)])
    origins = Origins([subject] * WORDS, captures, days, may_keep=True)
    _, decision = fitted(80, np.roll(np.arange(WORDS), shift), 1, origins.names, origins)
    assert decision.guessed(WORDS)[0] != is_event


def test_only_the_misleading_names_lose_trust():
    trust = fitted(120, np.array([1, 0, *range(2, WORDS)]))[0].names.trust
    assert trust[:2].max() < 0.1
    assert trust[2:].min() > 0.9


def test_scores_depend_on_neither_batch_nor_threads():
    (one, _), (two, _) = (fitted(400, np.arange(WORDS), threads) for threads in (1, 2))
    ridge = fitted(400)[0].ridge
    queries, _ = photos(40, 2)
    together = replace(two, ridge=ridge).evidence(queries, threads=2).scores.to_dense()
    alone = replace(one, ridge=ridge).evidence(queries[7:8], threads=1).scores.to_dense()
    np.testing.assert_array_equal(alone, together[7:8])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    X, Y = photos(400, 1)
    path = tmp_path_factory.mktemp("trend") / "model.kintag"
    kintag.Annotator().fit(X, keywords(Y)).save(path)
    return path


def raw_scores(annotator, vector):
    return {word: sum(v.weight for v in votes) for word, votes in annotator.explain(vector).items()}


def test_the_regression_is_one_more_vote(saved):
    annotator, (queries, _) = kintag.Annotator.load(saved), photos(1, 2)
    assert annotator.info()["ridge"]
    assert {votes[0].id for votes in annotator.explain(queries[0]).values()} == {"(all photos)"}
    scores = annotator.model.scorer.evidence(queries, threads=1).scores.to_dense()[0]
    expected = dict(zip(annotator.words, scores, strict=True))
    assert raw_scores(annotator, queries[0]) == pytest.approx(expected, abs=1e-6)


def test_a_removed_photo_leaves_no_trace_in_the_regression(saved):
    annotator, (X, Y) = kintag.Annotator.load(saved), photos(20, 3)
    before = raw_scores(annotator, X[0])
    assert raw_scores(annotator.add(X, keywords(Y)), X[0]) != before
    assert raw_scores(annotator.remove(X), X[0]) == before


def test_a_correction_holds_against_the_regression(saved):
    annotator, (X, _) = kintag.Annotator.load(saved), photos(1, 3, noise=0.1)
    [[wrong, *_]] = annotator.predict(X)
    right = next(word for word in annotator.words if word not in annotator.predict(X)[0])
    [words] = annotator.add(X, [[right]]).predict(X)
    assert (right in words, wrong in words) == (True, False)


def test_a_rejection_lowers_that_word_nearby_and_no_other(saved, tmp_path):
    annotator, (X, _) = kintag.Annotator.load(saved), photos(1, 3, noise=0.1)
    near = X + np.float32(0.002)
    before, [[wrong, *_]] = raw_scores(annotator, near[0]), annotator.predict(near)
    annotator.add(X, [[]], ["no"], rejected=[[wrong.upper(), "unknown"]]).save(tmp_path / "model")
    annotator = kintag.Annotator.load(tmp_path / "model")
    after = raw_scores(annotator, near[0])
    assert wrong not in annotator.predict(near)[0]
    assert min(annotator.explain(near[0])[wrong], key=lambda vote: vote.weight).id == "no"
    assert after | {wrong: before[wrong]} == before
    assert raw_scores(annotator.remove(["no"]), near[0]) == before


def test_a_known_photo_loses_only_the_word_that_it_rejects(saved):
    annotator, (X, _) = kintag.Annotator.load(saved), photos(1, 3)
    annotator.add(X, [["w01", "w02"]]).add(X, [[]], rejected=[["w01"]])
    assert annotator.model.words_of(400) == ["w02"]
    assert annotator.add(X, [[]], rejected=[["w02"]]).model.words_of(400) == []
    assert len(annotator.forget(["w01", "w02"]).ids) == 400
    with pytest.raises(InputError, match="rejects it too"):
        annotator.add(X, [["w03"]], rejected=[["W03"]])


@pytest.mark.parametrize(("method", "kept"), [("auto", 61), ("patsi", 60)])
def test_fit_takes_rejections_except_as_published(method, kept):
    (X, Y), (odd, _) = photos(60, 1), photos(1, 3, noise=0.1)
    [[wrong, *_]] = kintag.Annotator(method=method).fit(X, keywords(Y)).predict(odd)
    annotator = kintag.Annotator(method=method).fit(
        np.vstack([X, odd]), [*keywords(Y), []], rejected=[[]] * 60 + [[wrong]]
    )
    assert len(annotator.ids) == kept
    assert (wrong in annotator.predict(odd)[0]) == (method == "patsi")


def test_columns_are_scaled_only_where_that_helps(tmp_path):
    (X, Y), (queries, truth) = photos(200, 1), photos(200, 2)
    units = np.exp(np.random.default_rng(0).normal(0, 3, COLUMNS)).astype("f4")
    quiet = np.random.default_rng(0).normal(0, 1e-3, (200, 200)).astype("f4")
    assert "scaled_columns" not in kintag.Annotator().fit(np.hstack([X, quiet]), keywords(Y)).info()

    def f1(annotator, vectors):
        given = annotator.predict(vectors)
        return evaluate(truth, [[word in row for word in annotator.words] for row in given])

    kintag.Annotator().fit(X * units, keywords(Y)).save(tmp_path / "model")
    scaled = f1(kintag.Annotator.load(tmp_path / "model"), queries * units)["micro_f1"]
    assert scaled > f1(kintag.Annotator().fit(X, keywords(Y)), queries)["micro_f1"] - 0.03


def test_vectors_are_compared_by_angle_where_that_helps_and_no_metric_is_named():
    X, Y = photos(200, 1)
    stretched = X * np.exp(np.random.default_rng(0).normal(size=(200, 1))).astype("f4")

    def metrics(vectors, **options):
        return kintag.Annotator(**options).fit(vectors, keywords(Y)).info()["metrics"]

    assert metrics(stretched) == ["cosine"]
    assert metrics(stretched, metric="l2") == metrics(X) == ["l2"]


def test_noisier_labels_get_a_stiffer_regression():
    _, Y = photos(400, 1)
    noise, truth = np.random.default_rng(0).normal(0, 0.3, Y.shape), SparseRows.from_dense(Y)
    clear, noisy = (Ridge.penalty_for(as_scores(Y + by * noise), truth) for by in (1, 3))
    assert noisy == pytest.approx(9 * clear, rel=0.3)
