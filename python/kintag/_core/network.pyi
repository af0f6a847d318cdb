from collections.abc import Callable

from kintag.arrays import Bytes, Floats
from kintag.features.encoders.towers import Shape

__all__ = ["FORMAT", "encode_photo", "encode_text", "is_whole", "pack"]
FORMAT: int

def pack(
    shape: Shape, fetch: Callable[[str], Floats], write: Callable[[bytes], object]
) -> None: ...
def is_whole(packed: Bytes) -> bool: ...
def encode_photo(packed: Bytes, photo: Bytes, threads: int) -> tuple[Floats, Floats | None]: ...
def encode_text(packed: Bytes, embeddings: Floats, threads: int) -> Floats: ...
