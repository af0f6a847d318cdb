"""The shortened search for copies, against the distances to every row."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from kintag.methods.auto.copies import FEWEST_NEIGHBOURS, MOST_JUDGED_COPIES, nearest_with_copies
from kintag.search import Part, VectorStore


@pytest.mark.parametrize("rows", [2, 10, 200])
@pytest.mark.parametrize("radius", [0.0, 1.0, 2.0])
def test_the_nearest_few_and_all_copies_are_found(rows, radius):
    generator = np.random.default_rng(rows)
    stored = generator.normal(size=(rows, 4)).astype(np.float32)
    queries = generator.normal(size=(50, 4)).astype(np.float32)
    store = VectorStore([Part("l2", 4)]).added(stored)

    found = nearest_with_copies(store, queries, radius, threads=2)

    for photo, distances in enumerate(cdist(queries, stored)):
        copies = min((distances <= radius).sum(), MOST_JUDGED_COPIES)
        expected = np.argsort(distances)[: max(copies, FEWEST_NEIGHBOURS)]
        assert found.rows[photo, : len(expected)].tolist() == expected.tolist()
        assert found.distances[photo, : len(expected)] == pytest.approx(distances[expected])
        assert (found.distances[photo, len(expected) :] > radius).all()
