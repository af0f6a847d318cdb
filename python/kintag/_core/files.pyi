from collections.abc import Sequence
from os import PathLike
from typing import Self, final

__all__ = ["BackgroundWrite"]

@final
class BackgroundWrite:
    def __new__(
        cls, path: str | PathLike[str], content: bytes, mode: int, refusals: Sequence[int]
    ) -> Self: ...
    def start(self) -> None: ...
    def wait(self) -> int: ...
