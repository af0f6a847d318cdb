from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Bytes, Doubles, Floats, Integers
from kintag.sparse import SparseRows

__all__ = [
    "BLOCK_FEATURES",
    "count_terms",
    "describe_blocks",
    "distortion",
    "entropy_weights",
    "lbg",
    "linear_scores",
    "mfom_loss",
    "nearest_codes",
    "train_mfom",
    "vocabulary_size",
    "weigh_terms",
]

_Rows: TypeAlias = Floats | tuple[SparseRows, Floats]

BLOCK_FEATURES: list[str]

def describe_blocks(pixels: Bytes, names: Sequence[str]) -> list[Floats]: ...
def lbg(points: Floats, n_codes: int, exhaustive: bool, seed: int, threads: int) -> Floats: ...
def nearest_codes(points: Floats, codes: Floats, threads: int) -> NDArray[np.uint32]: ...
def distortion(points: Floats, codes: Floats, threads: int) -> float: ...
def vocabulary_size(n_codes: int, pairs: str) -> int: ...
def count_terms(
    codes: NDArray[np.uint32], shapes: NDArray[np.uint32], n_codes: int, pairs: str, threads: int
) -> tuple[Integers, NDArray[np.int32], Floats]: ...
def entropy_weights(photos: SparseRows, counts: Floats) -> Floats: ...
def weigh_terms(
    photos: SparseRows, counts: Floats, weights: Floats, unit_roots: bool
) -> Floats: ...
def train_mfom(
    rows: _Rows, labels: SparseRows, objective: str, eta: float, epochs: int, threads: int
) -> tuple[Floats, Floats, list[float]]: ...
def mfom_loss(
    scores: Floats, labels: SparseRows, objective: str, eta: float, alpha: float, threads: int
) -> tuple[float, Floats]: ...
def linear_scores(rows: _Rows, weights: Floats, bias: Floats, threads: int) -> Doubles: ...
