"""Rows for the search tests, and a check that runs in a process of its own on each SIMD level."""

import numpy as np

from kintag import Index
from reference.search import distances, nearest

PLAIN_METRICS = ["l1", "l2", "cosine", "correlation", "chi2", "tanimoto", "kl", "js"]


def rows_for(metric, count, columns, seed=0):
    """Random rows that `metric` accepts, with some empty bins."""
    random = np.random.default_rng(seed)
    rows = random.standard_normal((count, columns), np.float32)
    if metric in ("chi2", "tanimoto", "kl", "js"):
        rows = np.abs(rows) * (random.random(rows.shape) < 0.8)
    return rows


def gaussian_rows(count, dimensions, seed=0):
    """Each row a mean, a covariance, its inverse and its log-determinant."""
    random = np.random.default_rng(seed)
    cells = random.standard_normal((count, dimensions, 3 * dimensions + 5))
    covariance = cells @ cells.transpose(0, 2, 1) / cells.shape[2]
    pieces = cells[:, :, 0], covariance, np.linalg.inv(covariance), np.linalg.slogdet(covariance)[1]
    return np.hstack([piece.reshape(count, -1) for piece in pieces], dtype=np.float32)


def index_of(X, metric="l2", threads=None):
    index = Index(metric, threads=threads)
    index.add(X)
    return index


def check_every_tail_length():
    """Compare with float64, and return the bytes of all that was found."""
    found = b""
    for metric in PLAIN_METRICS:
        for columns in range(1, 68):
            rows = rows_for(metric, 47, columns, seed=columns)
            Q, X = rows[:7], rows[7:]
            table, index = distances(metric, Q, X), index_of(X, metric, threads=1)
            for queries in (1, 7):
                near, neighbours = index.search(Q[:queries], 5)
                close = {"rtol": 1e-12, "atol": 1e-14, "err_msg": f"{metric} {columns}"}
                np.testing.assert_allclose(near, nearest(table[:queries], 5)[0], **close)
                np.testing.assert_allclose(
                    near, np.take_along_axis(table[:queries], neighbours, 1), **close
                )
                found += near.tobytes() + neighbours.tobytes()
    return found
