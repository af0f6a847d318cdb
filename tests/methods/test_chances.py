"""The chances of `auto` stay true when the tagged photos are no fair sample, and after verdicts."""

import numpy as np
import pytest

import kintag

WORDS = ["common", "other", "third"]
SUBJECTS = 1.6 * np.eye(3, 8, dtype="f4")


def photos(count, rate, seed):
    """The first word is on this share of the photos. Each of the rest has one other word."""
    random = np.random.default_rng(seed)
    classes = random.choice(3, count, p=[rate, (1 - rate) / 2, (1 - rate) / 2])
    return SUBJECTS[classes] + random.normal(size=(count, 8)).astype("f4"), classes


def keywords(classes):
    return [[WORDS[each]] for each in classes]


def trained(tagged, untagged=None):
    X, classes = tagged
    if untagged is None:
        return kintag.Annotator(metric="l2").fit(X, keywords(classes))
    given = keywords(classes) + [[]] * len(untagged)
    return kintag.Annotator(metric="l2").fit(np.vstack([X, untagged]), given)


def chances(annotator, X):
    return annotator.predict_proba(X)[:, annotator.words.index("common")]


def precision(annotator, X, classes, asked):
    found = annotator.annotate(X, min_precision=asked)
    pairs = zip(found, classes, strict=True)
    return np.mean([word == WORDS[true] for each, true in pairs for word in each.keywords])


@pytest.fixture(scope="module")
def skewed():
    """The first word is on 70% of the tagged photos, and on 10% of the others."""
    tagged = photos(400, 0.7, seed=1)
    X, classes = photos(4000, 0.1, seed=2)
    return trained(tagged), trained(tagged, X), X, classes


def test_a_word_that_is_common_only_among_the_tagged_photos_is_overrated_less(skewed):
    plain, corrected, X, classes = skewed
    excess = [chances(each, X).mean() - np.mean(classes == 0) for each in (plain, corrected)]
    assert 0 < excess[1] < 0.6 * excess[0]


def test_a_precision_nearly_holds_on_photos_that_are_unlike_the_tagged_ones(skewed):
    plain, corrected, X, classes = skewed
    assert precision(plain, X, classes, 0.8) < 0.7
    assert precision(corrected, X, classes, 0.8) > 0.75


def test_untagged_photos_change_no_default_keyword(skewed):
    plain, corrected, X, _ = skewed
    assert list(map(set, corrected.predict(X))) == list(map(set, plain.predict(X)))


def test_a_fair_sample_is_left_nearly_as_it_is():
    tagged = photos(400, 0.3, seed=1)
    X, _ = photos(4000, 0.3, seed=2)
    assert np.abs(chances(trained(tagged, X), X) - chances(trained(tagged), X)).max() < 0.04


def test_the_promised_recall_falls_with_the_chances():
    X, classes = photos(400, 0.7, seed=1)
    others, truth = photos(4000, 0.1, seed=2)
    annotator = kintag.Annotator(metric="l2", min_precision=0.8)
    annotator.fit(np.vstack([X, others]), keywords(classes) + [[]] * len(others))
    pairs = zip(annotator.predict(others), truth, strict=True)
    recall = np.mean([WORDS[true] in given for given, true in pairs])
    assert annotator.info()["expected_recall"] == pytest.approx(recall, abs=0.1)


@pytest.mark.parametrize("seed", range(10, 16))
def test_one_untagged_photo_hardly_changes_what_a_precision_gives(seed):
    tagged = photos(400, 0.3, seed=1)
    unseen, _ = photos(500, 0.3, seed=2)

    def guesses(annotator):
        return sum(len(each.keywords) for each in annotator.annotate(unseen, min_precision=0.8))

    with_one = trained(tagged, untagged=photos(1, 0.3, seed)[0])
    assert guesses(with_one) == pytest.approx(guesses(trained(tagged)), rel=0.02)


def test_a_calibration_fades_with_verdicts_and_is_saved_so(tmp_path):
    tagged = photos(60, 0.3, seed=1)
    annotator = trained(tagged)
    unseen, _ = photos(20, 0.3, seed=3)

    def gap_from_raw_scores():
        votes = [annotator.explain(vector).get("common", []) for vector in unseen]
        raw = np.clip([sum(vote.weight for vote in each) for each in votes], 0, 1)
        return np.abs(chances(annotator, unseen) - raw).mean()

    before = gap_from_raw_scores()
    X, classes = photos(600, 0.3, seed=2)
    yeses = [["common"] * int(each == 0) for each in classes]
    noes = [["common"] * int(each != 0) for each in classes]
    annotator.add(X, yeses, rejected=noes, partial=[True] * len(X))
    assert gap_from_raw_scores() < 0.2 * before

    annotator.save(tmp_path / "model")
    loaded = kintag.Annotator.load(tmp_path / "model")
    np.testing.assert_array_equal(chances(loaded, unseen), chances(annotator, unseen))
