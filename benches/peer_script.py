"""PATSI on the grid descriptor, as a careful user of Pillow, NumPy and faiss would write it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import faiss
import numpy as np
from PIL import Image

from kintag.arrays import Floats

CELLS = 5


@cache
def _averaging(length: int) -> Floats:
    """The matrix that takes the mean of each fifth."""
    members = np.arange(length) * CELLS // length == np.arange(CELLS)[:, None]
    return (members / members.sum(axis=1, keepdims=True)).astype(np.float32)


def grid(path: Path) -> Floats:
    """Each cell's mean, deviation and mean absolute Hessian eigenvalue in H, S and V."""
    with Image.open(path) as image:
        hsv = np.asarray(image.convert("HSV")).transpose(2, 0, 1)
    padded = np.pad(hsv, [(0, 0), (1, 1), (1, 1)], "edge").astype(np.int16, order="C")
    middle = padded[:, 1:-1, 1:-1]
    xx = padded[:, 1:-1, 2:] + padded[:, 1:-1, :-2] - 2 * middle
    yy = padded[:, 2:, 1:-1] + padded[:, :-2, 1:-1] - 2 * middle
    slope = padded[:, :, 2:] - padded[:, :, :-2]
    radius = np.square(2 * (xx - yy), dtype=np.float32)
    radius += np.square(slope[:, 2:] - slope[:, :-2], dtype=np.float32)
    curvature = np.maximum(np.sqrt(radius, out=radius), np.abs(2 * (xx + yy)), out=radius)
    values = middle.astype(np.float32)
    down, across = _averaging(hsv.shape[1]), _averaging(hsv.shape[2]).T
    mean, square, bend = (down @ planes @ across for planes in (values, values**2, curvature))
    statistics = np.concatenate([mean, np.sqrt(np.maximum(square - mean**2, 0)), bend / 4])
    return statistics.transpose(1, 2, 0).ravel() / 255


class GridScript:
    """Sums 1 / rank over the k nearest photos under L1, and keeps words above a threshold."""

    def __init__(
        self, paths: Sequence[Path], keywords: Sequence[list[str]], k: int, threshold: float
    ) -> None:
        self.k, self.threshold = k, threshold
        self.words = np.unique(np.concatenate(keywords))
        self.labels = np.array([np.isin(self.words, row) for row in keywords], np.float32)
        vectors = np.array([grid(path) for path in paths])
        self.index = faiss.IndexFlat(vectors.shape[1], faiss.METRIC_L1)
        self.index.add(vectors)

    def predict(self, paths: Sequence[Path], threads: int) -> list[list[str]]:
        """The keywords of each photo."""
        with ThreadPoolExecutor(threads) as pool:
            shares = np.array_split(np.array(paths), threads)
            vectors = np.vstack(list(pool.map(lambda share: [grid(at) for at in share], shares)))
        faiss.omp_set_num_threads(threads)
        _, nearest = self.index.search(vectors, self.k)
        scores = sum(self.labels[rows] / rank for rank, rows in enumerate(nearest.T, 1))
        return [self.words[kept].tolist() for kept in scores > self.threshold]
