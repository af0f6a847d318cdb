"""Vectors for benchmarks: real ones from Corel5k, enlarged to any number, and Gaussian ones."""

import csv
from functools import cache

import numpy as np

import kintag
from harness import data_folder
from kintag.arrays import Floats

_TRAINING_PHOTOS = 4500
_ROWS_AT_ONCE = 8192
_NOISE = 0.2
"""The deviation of the noise, as a share of each column's own."""


@cache
def corel(feature: str) -> tuple[Floats, Floats]:
    """The training and test photos' vectors: "dinov2-small", "siglip-base" or a descriptor's."""
    folder = data_folder() / "corel5k"
    embeddings = folder / f"{feature}.npy"
    if embeddings.exists():
        vectors = np.load(embeddings).astype(np.float32)
    else:
        photos = []
        for table in ("train.csv", "test.csv"):
            with (folder / table).open(newline="", encoding="utf-8") as lines:
                photos += [folder / row["file_name"] for row in csv.DictReader(lines)]
        vectors = kintag.extract(photos, feature)
    return vectors[:_TRAINING_PHOTOS], vectors[_TRAINING_PHOTOS:]


def origins(real: int, rows: int, seed: int = 0) -> np.typing.NDArray[np.int64]:
    """For each of `rows` enlarged rows, the real row that makes up most of it."""
    return np.random.default_rng([seed, 0]).integers(real, size=rows)


def enlarged(real: Floats, rows: int, seed: int = 0) -> Floats:
    """`rows` new vectors, each a real one mixed with up to half of another, plus noise.

    Vectors that had no negative entry still have none. Little memory is used beyond the result.
    """
    random = np.random.default_rng([seed, 1])
    main = origins(len(real), rows, seed)
    deviations = _NOISE * real.std(axis=0)
    floor = 0 if real.min() >= 0 else -np.inf
    vectors = np.empty((rows, real.shape[1]), np.float32)
    for start in range(0, rows, _ROWS_AT_ONCE):
        batch = real[main[start : start + _ROWS_AT_ONCE]]
        others = real[random.integers(len(real), size=len(batch))]
        batch += random.random((len(batch), 1), np.float32) / 2 * (others - batch)
        batch += deviations * random.standard_normal(batch.shape, np.float32)
        np.maximum(batch, floor, out=vectors[start : start + _ROWS_AT_ONCE])
    return vectors


def rows_and_queries(source: str, rows: int, queries: int) -> tuple[Floats, Floats]:
    """Rows from the training photos and queries from the test photos, or "gaussian-COLUMNS"."""
    if source.startswith("gaussian-"):
        shape = (rows + queries, int(source.removeprefix("gaussian-")))
        vectors = np.random.default_rng(0).standard_normal(shape, np.float32)
        return vectors[:rows], vectors[rows:]
    training, test = corel(source)
    return enlarged(training, rows), enlarged(test, queries, seed=1)
