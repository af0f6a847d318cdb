"""The search kernels, each on one thread: pytest benches/test_search.py"""

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from kintag.arrays import Floats
from kintag.search import METRICS, Part, VectorStore

COLUMNS = 137  # The length of a Gaussian in eight dimensions, so that every metric takes it.
ROWS = np.random.default_rng(0).random((4096, COLUMNS), np.float32)
BYTES = np.rint(255 * ROWS)
SETS = np.random.default_rng(1).integers(len(ROWS), size=(16, 128))


def store(metric: str, rows: Floats = ROWS) -> VectorStore:
    return VectorStore.build(rows, [Part(metric, COLUMNS)], threads=1)


@pytest.mark.parametrize("metric", ["l1", "l2", "cosine"])
def test_encode(benchmark: BenchmarkFixture, metric: str) -> None:
    assert len(benchmark(store, metric)) == len(ROWS)


@pytest.mark.parametrize("queries", [1, 64])
@pytest.mark.parametrize("metric", ["l1", "l2", "cosine"])
def test_byte_scan(benchmark: BenchmarkFixture, metric: str, queries: int) -> None:
    _, rows = benchmark(store(metric).search, ROWS[:queries], 32, threads=1)
    assert rows[:, 0].tolist() == list(range(queries))


@pytest.mark.parametrize("metric", METRICS)
def test_float_scan(benchmark: BenchmarkFixture, metric: str) -> None:
    distances, _ = benchmark(store(metric).search, ROWS[:32], 32, threads=1, byte_codes=False)
    assert not distances[:, 0].any()


@pytest.mark.parametrize("metric", ["l1", "l2"])
def test_pairwise_distances_of_whole_bytes(benchmark: BenchmarkFixture, metric: str) -> None:
    assert benchmark(store(metric, BYTES).pairwise_distances, SETS, threads=1).any()


@pytest.mark.parametrize("metric", METRICS)
def test_pairwise_distances_of_floats(benchmark: BenchmarkFixture, metric: str) -> None:
    assert benchmark(store(metric).pairwise_distances, SETS, threads=1).any()


@pytest.mark.parametrize("metric", METRICS)
def test_true_distances(benchmark: BenchmarkFixture, metric: str) -> None:
    assert benchmark(store(metric).part_distances, ROWS[: len(SETS)], SETS, threads=1).any()
