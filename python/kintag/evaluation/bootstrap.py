"""How far figures depend on which photos happened to be tested."""

from collections.abc import Sequence

import numpy as np

from kintag.arrays import Bytes, Doubles
from kintag.metrics.tally import LOSSES, Tally

RESAMPLES = 1000

# Resamples are evaluated together, as many as have this many photos and words between them.
_VALUES_AT_ONCE = 1 << 23
_MOST_RESAMPLES_AT_ONCE = 250

# Every other figure is at most 1.
_UNBOUNDED_FIGURES = ("words_recalled", "mean_length", "coverage_error")


def bootstrap_deviations(tally: Tally, names: Sequence[str], seed: int) -> dict[str, Doubles]:
    """For each figure, its value in each resample of the photos, less its mean over them.

    The mean is subtracted, and not the figure itself, because resamples lose rare words and so are
    biased. The same seed and number of photos give the same resamples, which makes tests paired.
    """
    random = np.random.default_rng(seed)
    # A word costs more than a photo, since it has several counts and rates in float64.
    at_once = _VALUES_AT_ONCE // (tally.n_photos + 8 * tally.n_words)
    at_once = max(1, min(at_once, _MOST_RESAMPLES_AT_ONCE))
    batches = []
    for start in range(0, RESAMPLES, at_once):
        weights = _resample(random, min(at_once, RESAMPLES - start), tally.n_photos)
        batches.append(tally.weighted_figures(weights, names))

    deviations = {}
    for name in names:
        values = np.concatenate([batch[name] for batch in batches])
        deviations[name] = values - values.mean()
    return deviations


def _resample(random: np.random.Generator, samples: int, photos: int) -> Bytes:
    """How often each sample draws each photo. The chance of over 255 times is below 1 / 256!."""
    weights = np.empty((samples, photos), np.uint8)
    for sample in weights:
        sample[:] = np.bincount(random.integers(photos, size=photos), minlength=photos)
    return weights


def error_bars(
    name: str, values: Sequence[float], deviations: Sequence[Doubles]
) -> list[dict[str, float | None]]:
    """For each method: a 95% interval, and the two-sided p of a paired test against the best.

    Args:
        name: The figure.
        values: Each method's value of it.
        deviations: Each method's `bootstrap_deviations` of it.
    """
    if name in LOSSES:
        best = int(np.argmin(values))
    else:
        best = int(np.argmax(values))
    ceiling = 1.0
    if name in _UNBOUNDED_FIGURES:
        ceiling = np.inf
    bars = []
    for method, (value, deviation) in enumerate(zip(values, deviations, strict=True)):
        low, high = np.clip(value + np.quantile(deviation, [0.025, 0.975]), 0, ceiling).tolist()
        p_value = None
        if method != best:
            gap = abs(value - values[best])
            as_extreme = int(np.count_nonzero(np.abs(deviation - deviations[best]) >= gap))
            p_value = (1 + as_extreme) / (1 + len(deviation))
        bars.append({f"{name}_low": low, f"{name}_high": high, f"{name}_p": p_value})
    return bars
