from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Doubles, Flags, Floats, Integers
from kintag.decision.decision import Weighing
from kintag.decision.evidence import Evidence
from kintag.decision.logistic import Regressions
from kintag.decision.selection import Selection
from kintag.sparse import SparseRows

__all__ = [
    "PUBLISHED_TRANSFERS",
    "best_cut",
    "best_cuts",
    "candidates",
    "fit_logistic",
    "gather_columns",
    "keywords",
    "kriging_slopes",
    "kriging_weights",
    "nearest_examples",
    "products",
    "published_weights",
    "scores",
    "scores_at",
    "strongest",
    "t_values",
    "unit_rows",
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
def strongest(scored: SparseRows, scores: Doubles, count: int) -> Flags: ...
def kriging_weights(
    among: Floats,
    distances: Doubles,
    kernel: tuple[float, float, float, float],
    sizes: Sequence[int],
    threads: int,
) -> Doubles: ...
def kriging_slopes(
    among: Sequence[Floats],
    distances: Sequence[Floats],
    factors: Sequence[float],
    kernel: tuple[float, float, float, float],
    threads: int,
) -> Doubles: ...
def nearest_examples(
    queries: tuple[Doubles, Integers],
    examples: tuple[Doubles, Integers],
    words: NDArray[np.int32],
    radius: float,
) -> tuple[Integers, NDArray[np.int32], Doubles]: ...
def products(left: Floats, right: Floats, threads: int) -> Floats: ...
def gather_columns(rows: Floats, columns: Integers) -> Floats: ...
def unit_rows(vectors: Floats) -> Floats: ...
def published_weights(transfer: str, distances: Doubles) -> Doubles: ...
def t_values(
    rows: Integers, weights: Doubles, labels: SparseRows, threads: int
) -> tuple[Integers, NDArray[np.int32], Doubles]: ...
def fit_logistic(regressions: Regressions, tolerance: float, threads: int) -> Floats: ...
def scores(evidence: Evidence, threads: int) -> tuple[Integers, NDArray[np.int32], Doubles]: ...
def candidates(
    evidence: Evidence, weighing: Weighing, threads: int
) -> tuple[Integers, NDArray[np.int32], Doubles, Doubles]: ...
def keywords(
    evidence: Evidence,
    weighing: Weighing,
    selection: Selection,
    known: SparseRows | None,
    threads: int,
) -> tuple[Integers, NDArray[np.int32], Doubles, Doubles]: ...
