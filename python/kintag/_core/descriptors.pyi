from collections.abc import Sequence

from kintag.arrays import Bytes, Floats

__all__ = ["DEFAULT", "describe", "table"]

DEFAULT: list[str]

def table() -> list[tuple[str, int, str, int]]: ...
def describe(pixels: Bytes, names: Sequence[str]) -> Floats: ...
