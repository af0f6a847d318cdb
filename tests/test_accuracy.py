"""The accuracy that the documentation promises, on real photos."""

import numpy as np
import pytest

import kintag


def halves(folder):
    return [kintag.read_collection(folder / f"{name}.csv") for name in ("train", "test")]


def figures(annotations, keywords):
    """The figures of `kintag evaluate`, with the scores of only the words that were given."""
    given = [dict(zip(each.keywords, each.scores, strict=True)) for each in annotations]
    words = sorted({word for row in keywords for word in row}.union(*given))
    truth = np.array([np.isin(words, row) for row in keywords])
    scores = np.array([[row.get(word, -1) for word in words] for row in given])
    return kintag.metrics.evaluate(truth, scores >= 0, scores)


@pytest.fixture(scope="module")
def corel(data):
    train, test = halves(data / "corel5k")
    return kintag.Annotator().fit(train.images, train.keywords), test


def pairs(annotations, keywords):
    """The score of each word given, from the highest down, and whether it is right."""
    found = [
        (score, word in true)
        for each, true in zip(annotations, keywords, strict=True)
        for word, score in zip(each.keywords, each.scores, strict=True)
    ]
    return np.array(sorted(found, key=lambda pair: -pair[0]))


def test_the_default_on_corel5k(corel):
    annotator, test = corel
    found = figures(annotator.annotate(test.images), test.keywords)
    assert found["word_f1"] >= 0.37
    assert found["micro_f1"] >= 0.57


def test_scores_are_calibrated(corel):
    annotator, test = corel
    bins = np.array_split(pairs(annotator.annotate(test.images), test.keywords), 10)
    assert np.mean([np.ptp(each.mean(axis=0)) for each in bins]) <= 0.05


def test_a_precision_is_kept_at_little_cost_in_recall(corel):
    annotator, test = corel
    right = pairs(annotator.annotate(test.images, min_precision=0.8), test.keywords)[:, 1]
    hits = pairs(annotator.annotate(test.images, top=20), test.keywords)[:, 1].cumsum()
    assert right.mean() >= 0.77
    # The best cut is chosen with hindsight, on test photos that are easier than held-out ones.
    assert right.sum() >= 0.87 * hits[hits >= 0.8 * np.arange(1, len(hits) + 1)].max()


@pytest.mark.parametrize("step", [45, 15])
def test_a_small_collection_does_no_worse_than_the_paper(step, data):
    train, test = halves(data / "corel5k")
    few = train.images[::step], train.keywords[::step]
    default, paper = (
        figures(kintag.Annotator(method=method).fit(*few).annotate(test.images), test.keywords)
        for method in ("auto", "patsi")
    )
    assert default["word_f1"] >= paper["word_f1"]
    assert default["micro_f1"] >= paper["micro_f1"]


def test_the_default_on_scenes(data):
    train, test = halves(data / "scenes")
    annotator = kintag.Annotator().fit(train.images, train.keywords)
    assert figures(annotator.annotate(test.images), test.keywords)["micro_f1"] >= 0.86


@pytest.mark.parametrize(
    ("encoder", "word_f1", "mean_ap"), [("dinov2-small", 0.525, 0.61), ("siglip-base", 0.56, 0.65)]
)
def test_embeddings_on_corel5k(data, encoder, word_f1, mean_ap):
    folder = data / "corel5k"
    rows = (folder / "train.csv").read_text().splitlines()[1:]
    keywords = [row.partition(",")[2].split(";") for row in rows]
    X, Q = np.split(np.load(folder / f"{encoder}.npy"), [len(keywords)])
    annotator = kintag.Annotator(objective="word_f1", metric="cosine").fit(X, keywords)
    truth = halves(folder)[1].keywords
    assert figures(annotator.annotate(Q), truth)["word_f1"] >= word_f1
    assert figures(annotator.annotate(Q, top=260), truth)["mean_average_precision"] >= mean_ap
