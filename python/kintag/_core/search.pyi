from collections.abc import Sequence
from typing import TypeAlias

from kintag.arrays import Doubles, Floats, Integers
from kintag.search.segments import Segment

__all__ = ["among", "check", "metrics", "part_distances", "search"]

_Parts: TypeAlias = Sequence[tuple[str, int, float]]

def metrics() -> list[str]: ...
def check(parts: _Parts, rows: Floats) -> None: ...
def search(
    parts: _Parts, segments: Sequence[Segment], queries: Floats, k: int, threads: int
) -> tuple[Doubles, Integers]: ...
def among(parts: _Parts, segments: Sequence[Segment], sets: Integers, threads: int) -> Floats: ...
def part_distances(
    parts: _Parts, segments: Sequence[Segment], queries: Floats, sets: Integers, threads: int
) -> Doubles: ...
