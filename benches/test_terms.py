"""The kernels of visual terms, LBG and MFoM, on data shaped like Corel5k's."""

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from kintag._core import terms as core
from kintag.sparse import SparseRows

PHOTOS, CODES, WORDS = 1000, 128, 50
RANDOM = np.random.default_rng(0)
PIXELS = RANDOM.integers(256, size=(128, 192, 3), dtype=np.uint8)
POINTS = RANDOM.random((96 * PHOTOS, 24), np.float32)
SHAPES = np.full((PHOTOS, 2), (8, 12), np.uint32)
# Runs of equal codes, as in a photo.
TOKENS = RANDOM.integers(CODES, size=24 * PHOTOS, dtype=np.uint32).repeat(4)
COUNTS = SparseRows.from_lengths(
    *core.count_terms(TOKENS, SHAPES, CODES, "merged", 1), core.vocabulary_size(CODES, "merged")
)
LABELS = SparseRows.from_sets(([photo % WORDS] for photo in range(PHOTOS)), WORDS)


@pytest.mark.parametrize("feature", core.BLOCK_FEATURES)
def test_describe_blocks(benchmark: BenchmarkFixture, feature: str) -> None:
    benchmark(core.describe_blocks, PIXELS, [feature])


def test_lbg(benchmark: BenchmarkFixture) -> None:
    benchmark(core.lbg, POINTS, CODES, False, 0, 1)


def test_nearest_codes(benchmark: BenchmarkFixture) -> None:
    benchmark(core.nearest_codes, POINTS, POINTS[:CODES], 1)


@pytest.mark.parametrize("pairs", ["none", "ordered", "merged"])
def test_count_terms(benchmark: BenchmarkFixture, pairs: str) -> None:
    benchmark(core.count_terms, TOKENS, SHAPES, CODES, pairs, 1)


def test_entropy_weights(benchmark: BenchmarkFixture) -> None:
    benchmark(core.entropy_weights, COUNTS, COUNTS.data)


def test_weigh_terms(benchmark: BenchmarkFixture) -> None:
    weights = core.entropy_weights(COUNTS, COUNTS.data)
    benchmark(core.weigh_terms, COUNTS, COUNTS.data, weights, True)


@pytest.mark.parametrize("epochs", [0, 10])
@pytest.mark.parametrize("kind", ["sparse", "dense"])
def test_train_mfom(benchmark: BenchmarkFixture, kind: str, epochs: int) -> None:
    rows = (COUNTS, COUNTS.data) if kind == "sparse" else RANDOM.random((PHOTOS, 384), np.float32)
    benchmark(core.train_mfom, rows, LABELS, "det_error", 5.0, epochs, 1)


def test_mfom_loss(benchmark: BenchmarkFixture) -> None:
    scores = RANDOM.random((PHOTOS, WORDS), np.float32)
    benchmark(core.mfom_loss, scores, LABELS, "det_error", 5.0, 2.0, 1)


def test_linear_scores(benchmark: BenchmarkFixture) -> None:
    weights = RANDOM.random((COUNTS.n_columns, WORDS), np.float32)
    benchmark(core.linear_scores, (COUNTS, COUNTS.data), weights, weights[0], 1)
