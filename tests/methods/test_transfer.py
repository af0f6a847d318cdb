"""The kernels of keyword transfer and kriging, against their plain references."""

import numpy as np
import pytest

from kintag._core import scoring as core
from kintag.decision.thresholds import strongest
from kintag.errors import InputError
from kintag.methods.neighbours.transfer import Neighbours
from kintag.sparse import SparseRows
from reference import scoring as reference
from scoring_support import PUBLISHED_TRANSFERS


def distances_in_a_cloud(queries, k, seed=0):
    """Distances among each query's neighbours, and to them."""
    points = np.random.default_rng(seed).random((queries, k + 1, 6))
    between = np.abs(points[:, :, None] - points[:, None]).mean(axis=3)
    return np.ascontiguousarray(between[:, 1:, 1:], np.float32), between[:, 0, 1:].copy()


@pytest.mark.parametrize("transfer", PUBLISHED_TRANSFERS)
def test_t_values_agree_with_the_reference(transfer):
    rng = np.random.default_rng(0)
    Y = rng.random((40, 9)) < 0.2
    found = Neighbours(np.sort(rng.random((300, 7)) * 3), rng.integers(40, size=(300, 7)))
    weights = found.published_weights(transfer)
    np.testing.assert_allclose(weights, reference.published_weights(transfer, found.distances))
    t_values = found.t_values(weights, SparseRows.from_dense(Y), threads=2)
    np.testing.assert_array_equal(t_values.to_dense(), reference.t_values(found.rows, weights, Y))
    assert t_values.to_scipy().has_canonical_format


@pytest.mark.parametrize("transfer", ["t1", "t2"])
def test_a_duplicate_wins_with_a_finite_weight(transfer):
    least = float(np.finfo(np.float32).smallest_subnormal)
    weights = core.published_weights(transfer, np.array([[0.0] + [least] * 50]))[0]
    assert weights[1:].sum() < weights[0] < np.inf


@pytest.mark.parametrize(
    ("indptr", "indices", "row", "cause"),
    [
        ([0, 1], [0], 1, "photo 1 is out of range"),
        ([0, 1], [0], -1, "photo -1 is out of range"),
        ([0, 5], [0], 0, "damaged labels"),
        ([0, 1], [2], 0, "word 2 is out of range"),
    ],
)
def test_damaged_labels_are_refused(indptr, indices, row, cause):
    labels = SparseRows(np.array(indptr), np.array(indices, np.int32), np.ones(1, bool), 2)
    with pytest.raises(InputError, match=cause):
        core.t_values(np.array([[row]]), np.ones((1, 1)), labels, 1)


@pytest.mark.parametrize("k", [*range(1, 36), 63, 64, 65, 192])
def test_kriging_agrees_with_the_reference_for_each_leading_block(k):
    among, distances = distances_in_a_cloud(3, k, seed=k)
    sizes, kernel = [(k + 1) // 2, k], (0.3, 1.2, 0.8, 0.05)
    solved = np.split(core.kriging_weights(among, distances, kernel, sizes, 2), sizes[:1], 1)
    for size, weights in zip(sizes, solved, strict=True):
        block = among[:, :size, :size], distances[:, :size]
        np.testing.assert_allclose(weights, reference.kriging_weights(*block, *kernel), atol=2e-5)


def test_duplicates_share_one_vote():
    among = np.ones((1, 11, 11), np.float32)
    among[0, :10, :10] = among[0, 10, 10] = 0
    weights = core.kriging_weights(among, np.full((1, 11), 0.5), (1, 2, 1, 0.02), [11], 1)[0]
    np.testing.assert_allclose(weights[:10], weights[10] / 10, rtol=0.05)


def test_a_neighbour_that_makes_the_kernel_indefinite_gets_no_vote():
    # The third is next to both of the others, although those are far apart.
    among = np.array([[[0, 9, 0, 1], [9, 0, 0, 1], [0, 0, 0, 1], [1, 1, 1, 0]]], np.float32)
    distances, sound = np.array([[0.8, 0.9, 1.0, 1.1]]), [0, 1, 3]
    weights = core.kriging_weights(among, distances, (1, 1, 1, 0.1), [4], 1)
    block = among[:, sound][:, :, sound], distances[:, sound]
    expected = reference.kriging_weights(*block, 1, 1, 1, 0.1)
    np.testing.assert_allclose(weights, np.insert(expected, 2, 0, axis=1), atol=1e-6)


@pytest.mark.parametrize("scale", [0, 1e-30, 1, 1e30])
def test_weights_stay_moderate_under_any_distances(scale):
    rng = np.random.default_rng(0)
    among = np.triu(rng.exponential(scale, (200, 40, 40)), 1).astype(np.float32)
    distances = np.sort(rng.exponential(scale, (200, 40)))
    weights = core.kriging_weights(among + among.mT, distances, (1, 2, 1, 0.02), [40], 1)
    assert np.abs(weights).max() < 100


def test_slopes_agree_with_finite_differences():
    spaces = [distances_in_a_cloud(4, 21, seed) for seed in range(2)]
    among, distances = (np.array(each, np.float32) for each in zip(*spaces, strict=True))

    def weights(logs):
        *factors, rate, power, nugget = np.exp(logs)
        combined = (np.tensordot(factors, each, 1) for each in (among, distances))
        return reference.kriging_weights(*combined, 1.5, rate, power, nugget)

    logs, nudges = np.log([1, 3, 0.7, 0.9, 0.2]), 1e-5 * np.eye(5)
    slopes = [(weights(logs + nudge) - weights(logs - nudge)) / 2e-5 for nudge in nudges]
    solved = core.kriging_slopes(list(among), list(distances), [1, 3], (1.5, 0.7, 0.9, 0.2), 2)
    np.testing.assert_allclose(solved, np.hstack([weights(logs), *slopes]), atol=2e-5)


@pytest.mark.parametrize("count", [1, 3, 99])
def test_the_strongest_words_are_kept_and_ties_go_to_the_earlier(count):
    scores = np.random.default_rng(0).integers(4, size=(50, 8)).astype(float)
    expected = np.zeros_like(scores)
    best = np.arange(50)[:, None], reference.nearest(-scores, count)[1]
    expected[best] = scores[best]
    kept = strongest(SparseRows.from_dense(scores), count)
    np.testing.assert_array_equal(kept.to_dense(), expected)
