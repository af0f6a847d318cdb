"""Metrics, keyword transfer and threshold search, written the plain way in float64."""

import numpy as np


def f1(precision, recall):
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def objective(name, truth, kept):
    truth, kept = truth.astype(bool), kept.astype(bool)
    present = truth.any(axis=0)
    true, given, correct = (m.sum(axis=0)[present] for m in (truth, kept, truth & kept))
    recall = np.mean(correct / true)
    word_f1 = f1(np.mean(correct / np.maximum(given, 1)), recall)
    micro_f1 = 2 * correct.sum() / (truth.sum() + kept.sum())
    alarms = np.mean((given - correct) / np.maximum(len(truth) - true, 1))
    return {
        "word_f1": word_f1,
        "micro_f1": micro_f1,
        "balanced": (word_f1 + micro_f1) / 2,
        "det_error": (alarms + 1 - recall) / 2,
    }[name]


def best_score(name, truth, scores, absent=-np.inf):
    """Try a threshold at every value that a score takes."""
    thresholds = np.unique(np.append(scores, absent))
    results = [objective(name, truth, scores > threshold) for threshold in thresholds]
    return min(results) if name == "det_error" else max(results)


def published_weights(transfer, distances):
    k = distances.shape[1]
    d = np.maximum(distances, 1e-50)
    r = np.broadcast_to(np.arange(1.0, k + 1), d.shape)
    return {
        "t1": 1 / d,
        "t2": 1 / d**2,
        "t3": np.exp(-d),
        "t4": np.exp(-(d**2)),
        "r1": 1 / r,
        "r2": 1 / r**2,
        "r3": (k + 1 - r) / k,
        "r4": ((k + 1) ** 2 - r) / k**2,
    }[transfer]


def t_values(rows, weights, labels):
    sums = np.zeros((len(rows), labels.shape[1]))
    for rank in range(rows.shape[1]):
        sums += weights[:, rank, None] * labels[rows[:, rank]]
    return sums


def kriging_weights(among, distances, reach, rate, power, nugget):
    def kernel(distance):
        return np.exp(-rate * (distance.astype(np.float64) / reach) ** power)

    system = kernel(among) + nugget * np.eye(distances.shape[1])
    return np.linalg.solve(system, kernel(distances)[..., None])[..., 0]


def nearest(distances, k):
    """The k least of each row, and their columns. Ties go by column."""
    rows = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, rows, axis=1), rows


def l1(queries, stored):
    return np.abs(queries[:, None].astype(np.float64) - stored).sum(axis=2)


def left_out_t_values(X, Y, transfer, k):
    """Each row's t-values from the other rows, under l1."""
    distances = l1(X, X)
    np.fill_diagonal(distances, np.inf)
    distances, rows = nearest(distances, k)
    return t_values(rows, published_weights(transfer, distances), Y)
