from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Doubles, Floats, Integers
from kintag.search.segments import Segment

__all__ = [
    "check_rows",
    "check_segments",
    "encode",
    "metrics",
    "nearest",
    "pairwise_distances",
    "part_distances",
]

_Parts: TypeAlias = Sequence[tuple[str, int, float]]

def metrics() -> list[str]: ...
def check_rows(parts: _Parts, rows: Floats) -> None: ...
def check_segments(parts: _Parts, segments: Sequence[Segment]) -> None: ...
def encode(parts: _Parts, vectors: Floats, threads: int) -> tuple[Floats, NDArray[np.uint32]]: ...
def nearest(
    parts: _Parts,
    segments: Sequence[Segment],
    queries: Floats,
    k: int,
    byte_codes: bool,
    threads: int,
) -> tuple[Doubles, Integers]: ...
def pairwise_distances(
    parts: _Parts, segments: Sequence[Segment], sets: Integers, threads: int
) -> Floats: ...
def part_distances(
    parts: _Parts, segments: Sequence[Segment], queries: Floats, sets: Integers, threads: int
) -> Doubles: ...
