"""Coding regions, and scoring words in them."""

import numpy as np
import pytest

from kintag.features.regions import Directions, Regions

COLUMNS = 768


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def test_coding(benchmark):
    assert benchmark(Regions.encode, normal(8, 49, COLUMNS)).present.all()


@pytest.mark.parametrize(("photos", "words"), [(20_000, 1), (128, 260), (8, 10_000)])
def test_best_regions(benchmark, photos, words):
    regions = Regions.encode(normal(8, 49, COLUMNS)).take(np.arange(photos) % 8)
    directions, competes = Directions(normal(words, COLUMNS)), np.ones(words, bool)
    assert benchmark(regions.best, directions, competes, 2.0, 1).shares.shape == (photos, words)
