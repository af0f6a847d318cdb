from typing import Self, final

from kintag.arrays import Bytes, Flags, Floats

__all__ = ["FORMAT", "SCALE_BYTES", "SIDE", "Directions", "encode", "record_bytes"]
FORMAT: int
SCALE_BYTES: int
SIDE: int

def record_bytes(columns: int) -> int: ...
def encode(vectors: Floats) -> Bytes: ...

@final
class Directions:
    def __new__(cls, directions: Floats) -> Self: ...
    def margins(self, codes: Bytes, threads: int) -> Floats: ...
    def rivals(self, codes: Bytes, floor: float, threads: int) -> Floats: ...
    def best(
        self, codes: Bytes, competes: Flags, floor: float, rivals: Floats | None, threads: int
    ) -> tuple[Floats, Floats, Floats]: ...
