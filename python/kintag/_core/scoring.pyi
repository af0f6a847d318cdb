from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Doubles, Integers
from kintag.sparse import SparseRows

__all__ = [
    "PUBLISHED_TRANSFERS",
    "best_cut",
    "best_cuts",
    "published_weights",
    "scores_at",
    "t_values",
]
PUBLISHED_TRANSFERS: list[str]

def best_cut(
    scored: SparseRows, scores: Doubles, truth: SparseRows, objective: str
) -> tuple[float, float]: ...
def best_cuts(
    rows: Integers,
    distances: Doubles,
    labels: SparseRows,
    transfer: str,
    sizes: Sequence[int],
    truth: SparseRows,
    objective: str,
    threads: int,
) -> list[tuple[float, float]]: ...
def scores_at(
    scored: SparseRows,
    scores: Doubles,
    truth: SparseRows,
    objective: str,
    thresholds: Sequence[float],
    threads: int,
) -> list[float]: ...
def published_weights(transfer: str, distances: Doubles) -> Doubles: ...
def t_values(
    rows: Integers, weights: Doubles, labels: SparseRows, threads: int
) -> tuple[Integers, NDArray[np.int32], Doubles]: ...
