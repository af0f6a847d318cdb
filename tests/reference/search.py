"""Distances and nearest neighbours in plain float64 NumPy."""

import math

import numpy as np
from scipy.special import rel_entr


def _shares(rows):
    rows = np.where(rows.any(axis=-1, keepdims=True), rows, 1.0)
    return rows / rows.sum(axis=-1, keepdims=True)


def _ratio(above, below):
    return above / np.where(below > 0, below, 1.0)


def _cosine(q, x):
    q_length, x_length = np.linalg.norm(q, axis=-1), np.linalg.norm(x, axis=-1)
    cosine = _ratio((q * x).sum(axis=-1), q_length * x_length)
    return np.where(q_length + x_length > 0, 1 - cosine, 0.0)


def _correlation(q, x):
    return _cosine(q - q.mean(axis=-1, keepdims=True), x - x.mean(axis=-1, keepdims=True))


def _chi2(q, x):
    q, x = _shares(q), _shares(x)
    return 0.5 * _ratio((q - x) ** 2, q + x).sum(axis=-1)


def _tanimoto(q, x):
    q, x = _shares(q), _shares(x)
    return 1 - (q * x).sum(axis=-1) / (q * q + x * x - q * x).sum(axis=-1)


def _kl(q, x):
    return rel_entr(_shares(q) + 1e-10, _shares(x) + 1e-10).sum(axis=-1)


def _js(q, x):
    q, x = _shares(q), _shares(x)
    return 0.5 * (rel_entr(q, (q + x) / 2) + rel_entr(x, (q + x) / 2)).sum(axis=-1)


def _gauss_kl(q, x):
    """The textbook formula, from the means and covariances alone."""
    d = math.isqrt(q.shape[-1] // 2)
    q_covariance, x_covariance = (
        rows[..., d : d + d * d].reshape(*rows.shape[:-1], d, d) for rows in (q, x)
    )
    precision, shift = np.linalg.inv(x_covariance), q[..., :d] - x[..., :d]
    trace = np.einsum("...ij,...ji", precision, q_covariance)
    mahalanobis = np.einsum("...i,...ij,...j", shift, precision, shift)
    volumes = np.linalg.slogdet(x_covariance)[1] - np.linalg.slogdet(q_covariance)[1]
    return 0.5 * (trace + mahalanobis - d + volumes)


_METRICS = {
    "l1": lambda q, x: np.abs(q - x).sum(axis=-1),
    "l2": lambda q, x: np.sqrt(((q - x) ** 2).sum(axis=-1)),
    "cosine": _cosine,
    "correlation": _correlation,
    "chi2": _chi2,
    "tanimoto": _tanimoto,
    "kl": _kl,
    "js": _js,
    "gauss-kl": _gauss_kl,
    "gauss-js": lambda q, x: 0.5 * (_gauss_kl(q, x) + _gauss_kl(x, q)),
}


def distances(metric, Q, X):
    """The distances (queries, rows) under one metric."""
    X = np.asarray(X, np.float64)
    return np.array([_METRICS[metric](q[None], X) for q in np.asarray(Q, np.float64)])


def combined_distances(parts, Q, X):
    """The weighted sum (queries, rows) over parts given as (metric, columns, weight)."""
    total, start = 0.0, 0
    for metric, columns, weight in parts:
        span = slice(start, start + columns)
        total = total + weight * distances(metric, Q[:, span], X[:, span])
        start += columns
    return total


def nearest(table, k):
    """The k least of each row of a table of distances, and where they are. Ties go by position."""
    rows = np.argsort(table, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(table, rows, axis=1), rows
