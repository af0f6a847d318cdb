import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, MultiLabelBinarizer, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import kintag
from kintag.errors import InputError
from kintag.methods.baselines import tagprop
from kintag.methods.baselines.linear import LinearScorer
from kintag.sparse import as_labels
from reference import baselines as reference
from scoring_support import as_keywords, as_matrix, tagged_rows

METHODS = ["jec", "tagprop", "2pknn", "mlknn", "linear"]
X, Y = tagged_rows(150)
NEW, TRUTH = tagged_rows(60, seed=1)
D = cdist(NEW, X)


def test_jec_transfers_words_in_the_papers_order():
    annotator = kintag.Annotator(method="jec", metric="l2", top=12).fit(X, as_keywords(Y))
    for scores, distances in zip(annotator.predict_proba(NEW), D, strict=True):
        ranks = reference.jec(distances, Y, 5)
        assert [ranks[word] for word in np.argsort(scores)] == sorted(ranks)


def test_mlknn_gives_the_posterior():
    expected = reference.mlknn(D, cdist(X, X), Y, 7, 0.5)
    np.testing.assert_allclose(kintag.MLkNN(7, 0.5).fit(X, Y).decision_function(NEW), expected)


def test_2pknn_lets_each_words_nearest_vote_once():
    expected = [reference.two_pass(row, Y, 3, 2 / pdist(X).std()) for row in D]
    found = kintag.TwoPassKNN(k=3, rate=2).fit(X, Y).decision_function(NEW)
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_2pknn_is_the_same_with_too_little_memory_to_share_its_first_pass(monkeypatch):
    roomy = kintag.TwoPassKNN().fit(X, Y)
    expected = roomy.predict_proba(NEW)
    monkeypatch.setattr("kintag.methods.baselines.two_pass._VOTERS_AT_ONCE", 1000)
    cramped = kintag.TwoPassKNN().fit(X, Y)
    assert (cramped.k_, cramped.threshold_) == (roomy.k_, roomy.threshold_)
    np.testing.assert_array_equal(cramped.predict_proba(NEW), expected)


def test_tagprop_maximises_the_likelihood_and_learns_to_ignore_noise():
    noise = np.random.default_rng(5).normal(size=(210, 8)).astype(np.float32)
    rows, new = np.hstack([X, noise[:150]]), np.hstack([NEW, noise[150:]])
    scorer = tagprop.TagPropScorer.fit(
        rows, [("l2", 24, None), ("l2", 8, None)], as_labels(Y), 1, 40
    )
    weights = [part.weight for part in scorer.store.parts]

    def votes(queries, factors):
        spaces = np.dstack([cdist(queries[:, at], rows[:, at]) for at in np.split(range(32), [24])])
        return reference.tagprop_votes(spaces, spaces @ weights, Y, 40, factors, queries is rows)

    def likelihood(factors):
        return reference.tagprop_likelihood(votes(rows, factors), Y, tagprop.EPSILON)

    for step in [(0.1, 0), (-0.1, 0), (0, 0.1), (0, -0.1)]:
        assert likelihood(np.maximum(scorer.factors + step, 0)) <= likelihood(scorer.factors)
    assert scorer.factors[1] < scorer.factors[0] / 2

    own, found = votes(rows, scorer.factors), votes(new, scorer.factors)
    odds = (Y.sum() + 1) / ((~Y).sum() + 1)
    for word, scores in enumerate(scorer.scores(new, 1).T):
        sigmoid = reference.tagprop_sigmoid(own[:, word], Y[:, word], odds, tagprop.PENALTY)
        np.testing.assert_allclose(scores, sigmoid(found[:, word]), atol=1e-4)


def test_linear_is_scikit_learns_logistic_regression():
    scaler = StandardScaler().fit(X)
    scorer = LinearScorer.fit(X, [("l2", 24, None)], as_labels(Y), 1, penalty=10)
    for has, scores in zip(Y.T, scorer.scores(NEW, 1).T, strict=True):
        expected = LogisticRegression(C=0.1).fit(scaler.transform(X), has)
        chances = expected.predict_proba(scaler.transform(NEW))[:, 1]
        np.testing.assert_allclose(scores, chances, atol=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_a_baseline_learns_saves_and_ignores_the_schedule(method, tmp_path):
    annotator = kintag.Annotator(method=method, threads=2).fit(X, as_keywords(Y))
    found = as_matrix(annotator.predict(NEW), 12)
    assert kintag.metrics.evaluate(TRUTH, found)["micro_f1"] > 0.5
    kintag.Annotator(method=method, threads=1).fit(X, as_keywords(Y)).save(tmp_path / "m")
    loaded = kintag.Annotator.load(tmp_path / "m")
    assert loaded.info() == annotator.info()
    alone = [next(loaded.annotate([row], top=3)).scores for row in NEW]
    assert alone == [each.scores for each in annotator.annotate(NEW, top=3)]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("keywords", [[["a"], ["b"]], [["a"], ["a"]], [["a"], ["a", "b"], ["b"]]])
def test_a_handful_of_photos_is_enough(method, keywords):
    rows = X[: len(keywords)]
    [[word]] = kintag.Annotator(method=method).fit(rows, keywords).predict(rows[:1], top=1)
    assert word in {"a", "b"}


def test_an_estimators_settings_reach_the_annotator(tmp_path):
    kintag.Annotator(method=kintag.MLkNN(k=3)).fit(X, as_keywords(Y)).save(tmp_path / "m")
    info = kintag.Annotator.load(tmp_path / "m").info()
    assert (info["method"], info["k"], info["smoothing"]) == ("mlknn", 3, 1)
    for settings in ({"k": 0}, {"rate": -1}, {"rate": "high"}):
        with pytest.raises(InputError, match="must be"):
            kintag.TwoPassKNN(**settings).fit(X, Y)


@parametrize_with_checks([kintag.MLkNN(), kintag.TagProp(), kintag.TwoPassKNN(2, 4)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_mlknn_agrees_with_mulan_on_emotions(data):
    train, test = (
        kintag.read_collection(data / f"mulan/emotions-{part}.arff") for part in ("train", "test")
    )
    words = MultiLabelBinarizer().fit(train.keywords)
    model = make_pipeline(MinMaxScaler(), kintag.MLkNN(k=5))
    found = model.fit(train.vectors, words.transform(train.keywords)).predict(test.vectors)
    truth = words.transform(test.keywords)
    assert (found != truth).mean() == pytest.approx(0.2120, abs=5e-5)
    assert kintag.metrics.evaluate(truth, found)["image_f1"] == pytest.approx(0.5959, abs=5e-5)
