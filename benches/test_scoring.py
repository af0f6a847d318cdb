"""The kernels of keyword transfer and tuning, on neighbourhoods shaped like Corel5k's."""

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from kintag._core import scoring as core
from kintag.arrays import Floats
from kintag.decision.thresholds import best_threshold, objective_at, strongest
from kintag.methods.neighbours.transfer import Neighbours
from kintag.sparse import SparseRows

PHOTOS, WORDS, K = 2000, 260, 50
KERNEL = (0.3, 1.0, 1.0, 0.1)
RANDOM = np.random.default_rng(0)
LABELS = SparseRows.from_dense(RANDOM.random((PHOTOS, WORDS)) < 0.5 / np.arange(1, WORDS + 1))
FOUND = Neighbours(np.sort(RANDOM.random((PHOTOS, K))), RANDOM.integers(PHOTOS, size=(PHOTOS, K)))
WEIGHTS = FOUND.published_weights("t3")
T_VALUES = FOUND.t_values(WEIGHTS, LABELS, threads=1)


def distances_among(k: int) -> Floats:
    points = RANDOM.random((32, k, 8), np.float32)
    among: Floats = np.abs(points[:, :, None] - points[:, None]).mean(axis=3)
    return among


def test_published_weights(benchmark: BenchmarkFixture) -> None:
    benchmark(FOUND.published_weights, "t3")


def test_t_values(benchmark: BenchmarkFixture) -> None:
    benchmark(FOUND.t_values, WEIGHTS, LABELS, 1)


@pytest.mark.parametrize("k", [48, 192])
def test_kriging_weights(benchmark: BenchmarkFixture, k: int) -> None:
    among = distances_among(k)
    benchmark(core.kriging_weights, among, among[:, 0] + np.float64(0.1), KERNEL, [k], 1)


def test_kriging_slopes(benchmark: BenchmarkFixture) -> None:
    among = [distances_among(48) for _ in range(8)]
    benchmark(
        core.kriging_slopes, among, [each[:, 0] + 0.1 for each in among], [0.5] * 8, KERNEL, 1
    )


def test_best_threshold(benchmark: BenchmarkFixture) -> None:
    benchmark(best_threshold, T_VALUES, LABELS, "balanced")


def test_objective_at(benchmark: BenchmarkFixture) -> None:
    benchmark(objective_at, T_VALUES, LABELS, "balanced", [1.0, 2.0, 4.0], threads=1)


def test_strongest(benchmark: BenchmarkFixture) -> None:
    benchmark(strongest, T_VALUES, 5)


def test_sweep_over_k(benchmark: BenchmarkFixture) -> None:
    sizes = range(1, K + 1)
    benchmark(
        core.best_cuts, FOUND.rows, FOUND.distances, LABELS, "r1", sizes, LABELS, "word_f1", 1
    )
