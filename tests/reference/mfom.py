"""MC-MFoM's smooth loss and its starting point in plain float64."""

import numpy as np

SPREAD = 0.3
ALPHA = 0.5 / SPREAD


def _rivals(scores, side, eta):
    """For each row, the soft maximum of the scores that `side` marks, or 0 if it marks none."""
    best = np.where(side, scores, -np.inf).max(axis=1, initial=-1e30, keepdims=True)
    powers = np.exp(eta * np.where(side, scores - best, -np.inf)).sum(axis=1, keepdims=True)
    size = side.sum(axis=1, keepdims=True)
    return np.where(size > 0, best + np.log(np.maximum(powers, 1) / np.maximum(size, 1)) / eta, 0)


def loss(scores, Y, objective, eta=5.0, alpha=ALPHA):
    misses = np.where(Y, _rivals(scores, ~Y, eta), _rivals(scores, Y, eta)) - scores
    hits = (1 - np.tanh(alpha * misses / 2)) / 2
    tp, fp, fn = ((hits * Y).sum(axis=0), (hits * ~Y).sum(axis=0), ((1 - hits) * Y).sum(axis=0))
    micro_f1 = 2 * tp.sum() / (2 * tp.sum() + fp.sum() + fn.sum())
    present = Y.any(axis=0)
    tp, fp, fn, negatives = tp[present], fp[present], fn[present], (~Y).sum(axis=0)[present]
    precision, recall = np.mean(tp / (tp + fp + 1e-3)), np.mean(tp / (tp + fn))
    word_f1 = 2 * precision * recall / (precision + recall)
    return {
        "det_error": np.mean(fp / np.maximum(negatives, 1) + fn / (tp + fn)) / 2,
        "precision": 1 - precision,
        "recall": 1 - recall,
        "micro_f1": 1 - micro_f1,
        "macro_f1": 1 - np.mean(2 * tp / (2 * tp + fp + fn)),
        "word_f1": 1 - word_f1,
        "balanced": 1 - (word_f1 + micro_f1) / 2,
    }[objective]


def finite_differences(function, at, step=1e-5):
    gradient = np.empty(at.shape)
    for place in np.ndindex(at.shape):
        nudge = np.zeros(at.shape)
        nudge[place] = step
        gradient[place] = (function(at + nudge) - function(at - nudge)) / (2 * step)
    return gradient


def starting_scores(X, Y):
    centred, targets = X - X.mean(axis=0, dtype=float), Y - Y.mean()
    penalty = 8 * min(1, X.shape[1] / len(X)) * (centred**2).sum(axis=1).mean()
    weights = np.linalg.solve(
        centred.T @ centred + penalty * np.eye(X.shape[1]), centred.T @ targets
    )
    scores = centred @ weights + targets.mean(axis=0)
    return scores * SPREAD / np.sqrt((scores**2).mean())
