"""Made-up collections whose words can be learned, though not perfectly."""

import numpy as np

from kintag import metrics
from kintag.scoring.neighbours import NeighbourScorer, NeighbourSettings
from kintag.sparse import SparseRows

BEYOND_THE_PAPER = {"transfer": "kriging", "rare_words": True, "learn_weights": True}


def tagged_rows(rows, *, words=12, columns=24, noise=1.5, seed=0):
    """Features and 0/1 labels. Each word pulls its rows one way, and later words are rarer."""
    directions = np.random.default_rng(0).normal(size=(words, columns))
    rng = np.random.default_rng(seed + 1)
    Y = rng.random((rows, words)) < 0.5 / np.arange(1, words + 1) ** 0.8
    Y[np.arange(rows), rng.integers(words, size=rows)] |= ~Y.any(axis=1)
    X = Y @ directions + noise * rng.normal(size=(rows, columns))
    return X.astype(np.float32), Y


def fit(X, Y, spaces=None, *, threads=1, **settings):
    spaces = spaces or [("l1", X.shape[1], None)]
    labels = SparseRows.from_dense(Y.astype(bool))
    return NeighbourScorer.fit(X, spaces, labels, NeighbourSettings(**settings), threads=threads)


def kept(scorer, X, known=None):
    strength = scorer.candidates(X, threads=1, known=known).strength
    return strength.to_dense(-np.inf) > scorer.threshold


def figures(scorer, X, Y):
    return metrics.evaluate(Y, kept(scorer, X))
