"""Made-up collections whose words can be learned, though not perfectly."""

import numpy as np

OBJECTIVES = ["word_f1", "micro_f1", "balanced", "det_error"]
PUBLISHED_TRANSFERS = ["t1", "t2", "t3", "t4", "r1", "r2", "r3", "r4"]


def tagged_rows(rows, *, words=12, columns=24, noise=1.5, seed=0):
    """Features and 0/1 labels. Each word pulls its rows one way, and later words are rarer."""
    directions = np.random.default_rng(0).normal(size=(words, columns))
    rng = np.random.default_rng(seed + 1)
    Y = rng.random((rows, words)) < 0.5 / np.arange(1, words + 1) ** 0.8
    Y[np.arange(rows), rng.integers(words, size=rows)] |= ~Y.any(axis=1)
    X = Y @ directions + noise * rng.normal(size=(rows, columns))
    return X.astype(np.float32), Y


def as_keywords(Y):
    """Each row's columns as words, whose alphabetical order is theirs."""
    return [[f"{word:05}" for word in np.flatnonzero(row)] for row in Y]


def as_matrix(keywords, words):
    return np.array([np.isin(range(words), list(map(int, row))) for row in keywords])
