"""Metrics, thresholds and error bars, beside scikit-learn."""

from functools import cache
from typing import NamedTuple

import numpy as np

import kintag
from harness import THREADS
from kintag.evaluation.bootstrap import RESAMPLES, bootstrap_deviations
from kintag.evaluation.comparison import HEADLINE
from kintag.metrics.tally import Tally
from kintag.sparse import as_labels
from paths import Race, row

WORDS = 260
SIZES = {"500 x 260": 500, "30,000 x 260": 30_000}


class Annotated(NamedTuple):
    truth: np.ndarray
    predicted: np.ndarray
    scores: np.ndarray


@cache
def annotated(photos):
    """Dense matrices with about four words a photo, whose frequencies fall off as Corel5k's do."""
    random = np.random.default_rng(0)
    truth = random.random((photos, WORDS)) < 1 / np.arange(4, 4 + WORDS)
    truth[random.integers(photos, size=WORDS), np.arange(WORDS)] = True
    scores = 2.5 * truth + random.standard_normal(truth.shape)
    return Annotated(truth, scores > 2.3, scores)


def f1_and_average_precision(truth, predicted, scores, average="macro"):
    from sklearn.metrics import average_precision_score, f1_score

    f1 = f1_score(truth, predicted, average=average, zero_division=0)
    return f1, average_precision_score(truth, scores, average=average)


@row(
    "`metrics.evaluate`, all figures",
    peer="scikit-learn's macro F1 and average precision alone",
    covers=["metrics.evaluate"],
    sizes=SIZES,
    floors={"30,000 x 260": 1.5},
)
def all_figures(photos):
    inputs = annotated(photos)
    return Race(
        ours=lambda: kintag.metrics.evaluate(*inputs, threads=THREADS),
        theirs=lambda: f1_and_average_precision(*inputs),
    )


@row(
    "`metrics.per_word`, from lists of words",
    peer="scikit-learn's binarizer, F1 and average precision",
    covers=["metrics.per_word"],
    sizes=SIZES,
)
def per_word(photos):
    from sklearn.preprocessing import MultiLabelBinarizer

    truth, predicted, scores = annotated(photos)
    words = [f"word {number}" for number in range(WORDS)]
    lists = [
        [[words[column] for column in np.flatnonzero(photo)] for photo in matrix]
        for matrix in (truth, predicted)
    ]

    def theirs():
        matrices = map(MultiLabelBinarizer(classes=words).fit_transform, lists)
        return f1_and_average_precision(*matrices, scores, average=None)

    return Race(
        lambda: kintag.metrics.per_word(*lists, scores, words=words, threads=THREADS), theirs
    )


@row(
    "The 1,000 resamples behind a row of `compare`",
    peer="scikit-learn on each resample",
    covers=[],
    sizes=SIZES,
)
def bootstrap(photos):
    truth, predicted, scores = annotated(photos)

    def ours():
        tally = Tally(as_labels(truth), as_labels(predicted), scores, threads=THREADS)
        return bootstrap_deviations(tally, HEADLINE, seed=0)

    def theirs():
        rows = np.random.default_rng(0).integers(photos, size=photos)
        resample = np.ix_(rows, truth[rows].any(axis=0))
        return f1_and_average_precision(truth[resample], predicted[resample], scores[resample])

    return Race(ours, theirs, peer_share=1 / RESAMPLES)


@row(
    "The threshold with the best micro F1",
    peer="scikit-learn's precision-recall curve",
    covers=["optimize.best_threshold"],
    sizes=SIZES,
)
def best_threshold(photos):
    from sklearn.metrics import precision_recall_curve

    truth, _, scores = annotated(photos)

    def theirs():
        precision, recall, thresholds = precision_recall_curve(truth.ravel(), scores.ravel())
        return thresholds[np.argmax((precision * recall / (precision + recall + 1e-12))[:-1])]

    return Race(lambda: kintag.optimize.best_threshold(scores, truth, "micro_f1"), theirs)


@row(
    "Micro F1 at 20 thresholds",
    peer="NumPy",
    covers=["optimize.objective_at"],
    sizes=SIZES,
)
def objective_at(photos):
    truth, _, scores = annotated(photos)
    thresholds = np.linspace(1, 3, 20)

    def theirs():
        true_scores = scores[truth]
        correct = np.array([np.count_nonzero(true_scores > cut) for cut in thresholds])
        predicted = np.array([np.count_nonzero(scores > cut) for cut in thresholds])
        return 2 * correct / (len(true_scores) + predicted)

    return Race(
        ours=lambda: kintag.optimize.objective_at(
            scores, truth, "micro_f1", thresholds, threads=THREADS
        ),
        theirs=theirs,
    )
