import json
from dataclasses import replace

import numpy as np
import pytest

from kintag import metrics
from kintag.scoring.held_out import MOST_QUERIES
from kintag.scoring.neighbours import NeighbourScorer, NeighbourSettings
from kintag.sparse import SparseRows
from reference import scoring as reference
from scoring_support import BEYOND_THE_PAPER, figures, fit, kept, tagged_rows

X, Y = tagged_rows(400)
NEW, NEW_Y = tagged_rows(600, seed=1)
BOTH = pytest.mark.parametrize("settings", [{}, BEYOND_THE_PAPER], ids=["r1", "kriging"])


@pytest.fixture(scope="module")
def scorer():
    return fit(X, Y, **BEYOND_THE_PAPER)


def jittered(rows, amount, seed=0):
    return (rows + amount * np.random.default_rng(seed).normal(size=rows.shape)).astype(np.float32)


def test_kriging_beats_the_paper_and_keeps_its_promise(scorer):
    found, published = figures(scorer, NEW, NEW_Y), figures(fit(X, Y), NEW, NEW_Y)
    assert found["word_f1"] > published["word_f1"] + 0.02
    assert scorer.expectation.precision == pytest.approx(found["micro_precision"], abs=0.04)
    assert scorer.expectation.recall == pytest.approx(found["micro_recall"], abs=0.04)


def test_votes_are_kriging_weights_and_sum_to_the_t_value():
    scorer = fit(X, Y, transfer="kriging", k=20)
    rows, distances, weights = scorer.votes(NEW[0])
    np.testing.assert_allclose(distances, reference.l1(NEW[:1], X[rows])[0])
    among = reference.l1(X[rows], X[rows])
    expected = reference.kriging_weights(among[None], distances[None], *scorer.tuning.kernel[:4])[0]
    np.testing.assert_allclose(weights, expected, atol=1e-4)
    np.testing.assert_allclose(scorer.candidates(NEW[:1]).strength.to_dense()[0], weights @ Y[rows])


def test_threads_batches_and_saving_change_nothing(scorer):
    whole = scorer.candidates(NEW[:40], threads=1)
    twin = NeighbourScorer.from_state(fit(X, Y, threads=3, **BEYOND_THE_PAPER).to_state())
    singles = [twin.candidates(row[None], threads=2) for row in NEW[:40]]
    assert np.concatenate([each.chance for each in singles]).tolist() == whole.chance.tolist()
    assert SparseRows.stack([each.strength for each in singles]).data.tolist() == list(
        whole.strength.data
    )
    assert json.loads(json.dumps(twin.summary())) == scorer.summary()


def test_filling_a_list_changes_neither_what_is_kept_nor_a_words_order_of_photos(scorer):
    favour = scorer.tuning.favour
    unfilled = replace(favour, powers=favour.powers._replace(filling=0))
    plain = replace(scorer, tuning=replace(scorer.tuning, favour=unfilled))
    before, after = (each.candidates(NEW).strength.to_dense() for each in (plain, scorer))
    np.testing.assert_array_equal(after > scorer.threshold, before > scorer.threshold)
    np.testing.assert_array_equal(after.argsort(0, stable=True), before.argsort(0, stable=True))
    commonest, rarest = (after - before)[:, [favour.counts.argmax(), favour.counts.argmin()]].sum(0)
    assert commonest > 0 > rarest


def test_kriging_copes_with_a_distance_that_gives_no_true_kernel():
    shares, spaces = np.exp(X), [("kl", 24, None)]
    kriged, published = (fit(shares, Y, spaces, k=32, transfer=name) for name in ("kriging", "r1"))
    assert kriged.expectation.score > published.expectation.score - 0.03


def test_a_useless_space_loses_its_weight_unless_that_was_given():
    noise = np.random.default_rng(0).normal(size=(1000, 24)).astype(np.float32)
    stored, new = np.hstack([X, 50 * noise[:400]]), np.hstack([NEW, 50 * noise[400:]])
    learned, given = (
        fit(stored, Y, [("l1", 24, weight), ("l2", 24, weight)], **BEYOND_THE_PAPER)
        for weight in (None, 1.0)
    )

    def ratio(scorer):
        means = scorer.store.part_distances(new[:200], np.arange(200)[:, None]).mean(axis=(0, 1))
        useful, useless = means * [part.weight for part in scorer.store.parts]
        return useless / useful

    assert ratio(given) == pytest.approx(1, abs=0.05)
    assert ratio(learned) < 0.4
    assert figures(learned, new, NEW_Y)["word_f1"] > figures(given, new, NEW_Y)["word_f1"] + 0.02


@BOTH
@pytest.mark.parametrize("jitter", [0, 0.3, 0.7])
def test_copies_do_not_inflate_tuning(settings, jitter):
    copies = np.vstack([X[:200], jittered(np.tile(X[:200], (2, 1)), jitter)])
    tripled = fit(copies, np.tile(Y[:200], (3, 1)), **settings)
    single = fit(X[:200], Y[:200], **settings)
    assert -0.08 < tripled.expectation.score - single.expectation.score < 0.03
    assert tripled.k >= single.k / 2
    found = figures(tripled, NEW, NEW_Y)
    assert tripled.expectation.precision == pytest.approx(found["micro_precision"], abs=0.06)


def test_near_copies_are_traced_to_their_originals(scorer):
    assert scorer.near_copies(jittered(X[:50], 0.1)).tolist() == list(range(50))
    assert (scorer.near_copies(NEW) >= 0).mean() < 0.01


@BOTH
def test_tight_classes_are_not_taken_for_bursts(settings):
    classes = np.repeat(np.eye(6, dtype=bool), 8, axis=0)
    scorer = fit(jittered(classes, 0.01), classes, **settings)
    assert scorer.expectation.score == 1
    np.testing.assert_array_equal(kept(scorer, jittered(classes, 0.01, seed=1)), classes)


@BOTH
@pytest.mark.parametrize("identical", [100, 400])
def test_many_identical_rows_are_tolerated(settings, identical):
    stored = np.where(np.arange(400)[:, None] < identical, 0, X)
    scorer = fit(stored, Y, **settings)
    found = scorer.candidates(stored[::10])
    assert np.isfinite(found.strength.data).all()
    assert 0 < found.chance.min() <= found.chance.max() < 1
    assert 0 < scorer.expectation.score < 0.7


@BOTH
@pytest.mark.parametrize("photos", [2, 3, 5])
def test_a_few_photos_with_a_word_each_give_a_usable_model(settings, photos):
    words = np.eye(photos, dtype=bool)
    scorer, copies = fit(X[:photos], words, **settings), jittered(X[:photos], 0.1)
    np.testing.assert_array_equal(kept(scorer, copies), words)
    assert scorer.expectation.score == 0


@pytest.mark.parametrize("photos", [2, 10, 50, 400])
def test_a_new_word_works_at_once(photos):
    scorer = fit(X[:photos], Y[:photos], **BEYOND_THE_PAPER)
    taught = scorer.added(NEW[:1], SparseRows.from_sets([[12]], 13))
    found = taught.candidates(jittered(NEW[:1], 0.1))
    assert found.strength.indices[-1] == 12
    assert found.strength.data[-1] > taught.threshold
    assert found.chance[-1] > 0.6
    np.testing.assert_array_equal(
        kept(taught.without([photos]).with_words(range(12)), NEW), kept(scorer, NEW)
    )


def test_dropping_words_renumbers_the_rest():
    scorer, words = fit(X, Y), [1, 4, 11]
    np.testing.assert_array_equal(kept(scorer.with_words(words), NEW), kept(scorer, NEW)[:, words])


def test_a_photo_unlike_any_other_gets_no_word(scorer):
    assert not kept(scorer, 6 * jittered(0 * NEW[:20], 1)).any()


@BOTH
def test_known_words_help_to_find_those_that_go_with_them(settings):
    def with_companion(labels):
        return np.column_stack([labels, labels[:, 2]])

    scorer, truth = fit(X, with_companion(Y), **settings), with_companion(NEW_Y)
    known = SparseRows.from_dense(truth & (np.arange(13) == 2))
    alone, completed = kept(scorer, NEW), kept(scorer, NEW, known)
    assert metrics.per_word(truth, completed).f1[12] > metrics.per_word(truth, alone).f1[12] + 0.1
    np.testing.assert_array_equal(completed[~truth[:, 2]], alone[~truth[:, 2]])


def test_a_large_vocabulary_is_tuned_on_a_sample_with_every_row_kept():
    rows, words = 8 * MOST_QUERIES, 20_000
    word_of = np.arange(rows) % words
    places = np.random.default_rng(0).normal(size=(words, 8))
    labels = SparseRows.from_sets(word_of[:, None].tolist(), words)
    settings = NeighbourSettings(k=16, **BEYOND_THE_PAPER)
    scorer = NeighbourScorer.fit(
        jittered(places[word_of], 0.1), [("l2", 8, None)], labels, settings
    )
    assert len(scorer.store) == rows
    assert (kept(scorer, places[-50:]) == (np.arange(words) == word_of[-50:, None])).all(
        1
    ).mean() > 0.9
