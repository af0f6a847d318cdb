"""Keyword transfer on made-up vectors: tuning, copies, small collections and known words."""

import json

import numpy as np
import pytest

from kintag import PATSI, Annotator, metrics
from reference import scoring as reference
from scoring_support import as_keywords, as_matrix, tagged_rows

X, Y = tagged_rows(400)
NEW, NEW_Y = tagged_rows(600, seed=1)
BOTH = pytest.mark.parametrize("method", ["patsi", "auto"])
BEYOND_THE_PAPER = {"transfer": "kriging", "rare_words": True, "learn_weights": True}


def fit(X, Y, method="auto", *, threads=1, metric="l1", **options):
    annotator = Annotator(method=method, threads=threads, metric=metric, **options)
    return annotator.fit(X, as_keywords(Y), map(str, range(len(X))))


def kept(annotator, X, words=12, **options):
    return as_matrix(annotator.predict(X, **options), words)


def figures(annotator):
    return metrics.evaluate(NEW_Y, kept(annotator, NEW))


def expected_f1(annotator):
    precision, recall = (annotator.info()[f"expected_{name}"] for name in ("precision", "recall"))
    return 2 * precision * recall / (precision + recall or 1)


def answers(annotator, X):
    return [(each.keywords, each.scores) for each in annotator.annotate(X, top=12)]


@pytest.fixture(scope="module")
def annotator():
    return fit(X, Y)


def jittered(rows, amount, seed=0):
    return (rows + amount * np.random.default_rng(seed).normal(size=rows.shape)).astype(np.float32)


def test_kriging_beats_the_paper_and_does_as_expected(annotator):
    found, info = figures(annotator), annotator.info()
    assert found["word_f1"] > figures(fit(X, Y, "patsi"))["word_f1"] + 0.02
    assert info["expected_precision"] == pytest.approx(found["micro_precision"], abs=0.04)
    assert info["expected_recall"] == pytest.approx(found["micro_recall"], abs=0.04)


def test_votes_are_kriging_weights_and_sum_to_the_t_value():
    estimator = PATSI(transfer="kriging", k=20)
    annotator = fit(X, Y, estimator)
    explanation = annotator.explain(NEW[0])
    votes = sorted({vote for votes in explanation.values() for vote in votes}, key=lambda v: v[1])
    ids, distances, weights = map(np.array, zip(*votes, strict=True))
    stored = X[ids.astype(int)]
    np.testing.assert_allclose(distances, reference.l1(NEW[:1], stored)[0])
    kernel = [annotator.info()["kernel"][name] for name in ("reach", "rate", "power", "nugget")]
    among = reference.l1(stored, stored)
    expected = reference.kriging_weights(among[None], distances[None], *kernel)[0]
    np.testing.assert_allclose(weights, expected, atol=1e-4)
    t_values = estimator.fit(X, Y).decision_function(NEW[:1])[0]
    np.testing.assert_allclose(t_values, weights @ Y[ids.astype(int)])


def test_threads_batches_and_saving_change_nothing(annotator, tmp_path):
    fit(X, Y, threads=3).save(tmp_path / "model")
    twin = Annotator.load(tmp_path / "model", threads=2)
    assert [answers(twin, row[None])[0] for row in NEW[:40]] == answers(annotator, NEW[:40])
    assert json.loads(json.dumps(twin.info())) == annotator.info()


def test_kriging_copes_with_a_distance_that_gives_no_true_kernel():
    kriged, published = (
        PATSI("kl", transfer=name, k=32, objective="balanced").fit(np.exp(X), Y)
        for name in ("kriging", "r1")
    )
    assert kriged.best_score_ > published.best_score_ - 0.03


def test_a_useless_space_loses_its_weight_unless_that_was_given():
    noise = np.random.default_rng(0).normal(size=(1000, 24)).astype(np.float32)
    stored, new = np.hstack([X, 50 * noise[:400]]), np.hstack([NEW, 50 * noise[400:]])

    def word_f1(*weights, **settings):
        spaces = [
            (24, metric, weight) for metric, weight in zip(("l1", "l2"), weights, strict=True)
        ]
        model = PATSI(spaces=spaces, **BEYOND_THE_PAPER | settings).fit(stored, Y)
        return metrics.evaluate(NEW_Y, model.predict(new))["word_f1"]

    assert word_f1(1, 1) == word_f1(None, None, learn_weights=False)
    assert word_f1(None, None) > word_f1(1, 1) + 0.02


@BOTH
@pytest.mark.parametrize("jitter", [0, 0.3, 0.7])
def test_copies_do_not_inflate_tuning(method, jitter):
    copies = np.vstack([X[:200], jittered(np.tile(X[:200], (2, 1)), jitter)])
    tripled, single = fit(copies, np.tile(Y[:200], (3, 1)), method), fit(X[:200], Y[:200], method)
    assert -0.08 < expected_f1(tripled) - expected_f1(single) < 0.03
    assert tripled.info()["k"] >= single.info()["k"] / 2
    precision = figures(tripled)["micro_precision"]
    assert tripled.info()["expected_precision"] == pytest.approx(precision, abs=0.06)


@pytest.mark.parametrize(("rows", "copies"), [(jittered(X[:50], 0.1), 50), (NEW[:50], 0)])
def test_near_copies_are_traced_to_their_originals(rows, copies):
    annotator = fit(X, Y).add(rows, [["new"]] * 50, map(str, range(50)))
    assert len(annotator.ids) == 450 - copies


@BOTH
def test_tight_classes_are_not_taken_for_bursts(method):
    classes = np.repeat(np.eye(6, dtype=bool), 8, axis=0)
    annotator = fit(jittered(classes, 0.01), classes, method)
    assert expected_f1(annotator) == 1
    np.testing.assert_array_equal(kept(annotator, jittered(classes, 0.01, seed=1), 6), classes)


@BOTH
@pytest.mark.parametrize("identical", [100, 400])
def test_many_identical_rows_are_tolerated(method, identical):
    stored = np.where(np.arange(400)[:, None] < identical, 0, X)
    annotator = fit(stored, Y, method)
    if (method, identical) == ("auto", 400):
        assert list(annotator.withheld) == annotator.words
        assert annotator.predict(stored[:1], top=1) == [[]]
        return
    assert all(0 < each.scores[0] < 1 for each in annotator.annotate(stored[::10], top=1))
    assert 0 < expected_f1(annotator) < 0.7


@BOTH
@pytest.mark.parametrize("photos", [2, 3, 5])
def test_a_few_photos_with_a_word_each_give_a_usable_model(method, photos):
    words = np.eye(photos, dtype=bool)
    annotator = fit(X[:photos], words, method)
    np.testing.assert_array_equal(kept(annotator, jittered(X[:photos], 0.1), photos), words)
    assert expected_f1(annotator) == 0


@pytest.mark.parametrize("photos", [2, 10, 50, 400])
def test_a_new_word_works_at_once(photos):
    annotator = fit(X[:photos], Y[:photos])
    before = answers(annotator, NEW)
    [found] = annotator.add(NEW[:1], [["new"]]).annotate(jittered(NEW[:1], 0.1))
    assert found.scores[found.keywords.index("new")] > 0.6
    assert answers(annotator.remove(NEW[:1]), NEW) == before


def test_dropping_a_word_renumbers_the_rest():
    far, words = X[:1] + 100, as_keywords(Y)
    annotator = Annotator(method="patsi", k=9).fit(np.vstack([far, X]), [["00003 b"], *words])
    before = annotator.predict(NEW)
    assert (annotator.remove(far).predict(NEW), len(annotator.words)) == (before, 12)


def test_a_photo_unlike_any_other_gets_no_word(annotator):
    assert not any(annotator.predict(6 * jittered(0 * NEW[:20], 1)))


@BOTH
def test_known_words_help_to_find_those_that_go_with_them(method):
    def with_companion(labels):
        return np.column_stack([labels, labels[:, 2]])

    annotator, truth = fit(X, with_companion(Y), method), with_companion(NEW_Y)
    known = as_keywords(truth & (np.arange(13) == 2))
    alone, completed = kept(annotator, NEW, 13), kept(annotator, NEW, 13, known=known)
    assert metrics.per_word(truth, completed).f1[12] > metrics.per_word(truth, alone).f1[12] + 0.07
    np.testing.assert_array_equal(completed[~truth[:, 2]], alone[~truth[:, 2]])


def test_a_large_vocabulary_is_tuned_on_a_sample_with_every_row_kept():
    places = np.random.default_rng(0).normal(size=(20_000, 8))
    words = [[str(word)] for word in range(len(places))]
    annotator = Annotator(k=16).fit(jittered(np.tile(places, (2, 1)), 0.1), words * 2)
    assert len(annotator.ids) == 40_000
    assert sum(map(list.__eq__, annotator.predict(places[-50:]), words[-50:])) > 45
