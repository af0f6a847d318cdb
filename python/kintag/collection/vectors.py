"""Ready feature vectors with their labels, and NumPy's .npz files of them."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import as_matrix
from kintag.collection.contents import Collection
from kintag.collection.options import Options
from kintag.errors import InputError, cause_of
from kintag.words import commonest_spellings, word_key

MOST_VALUES = 1 << 31
"""In one matrix. A small sparse or compressed file could otherwise ask for any amount of memory."""


def read(path: Path, options: Options) -> Collection:
    """Read `X`, `Y` and, if it is there, `words`. Nothing is unpickled."""
    try:
        with zipfile.ZipFile(path) as archive:
            if any(member.file_size > 8 * MOST_VALUES for member in archive.infolist()):
                raise ValueError(f"an array has more than the limit of {MOST_VALUES:,} values")
        with np.load(path, allow_pickle=False) as saved:
            arrays = {
                name: np.asarray(saved[name]) for name in ("X", "Y", "words") if name in saved
            }
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"cannot be read ({cause_of(error)}); "
            "save plain arrays of numbers and strings with numpy.savez"
        ) from error
    if "X" not in arrays or "Y" not in arrays:
        raise InputError("must hold the arrays X and Y")
    X = arrays["X"]
    Y = arrays["Y"]
    if Y.ndim != 2 or X.shape[:1] != Y.shape[:1]:
        raise InputError(f"X and Y must be matrices of equal length, got {X.shape} and {Y.shape}")
    if Y.dtype.kind not in "biuf" or not ((Y == 0) | (Y == 1)).all():
        raise InputError("Y must hold only 0 and 1")
    words = arrays.get("words", np.arange(Y.shape[1]))
    if words.shape != Y.shape[1:]:
        raise InputError(f"Y has {Y.shape[1]} columns, but words has the shape {words.shape}")
    return of_vectors(path, X, Y, list(map(_as_text, words.tolist())))


def _as_text(word: object) -> str:
    if isinstance(word, bytes):
        return word.decode(errors="replace")
    return str(word)


def row_ids(count: int) -> list[str]:
    """Row numbers of equal width, so that they sort as the rows do."""
    width = len(str(count))
    return [str(row).zfill(width) for row in range(count)]


def of_vectors(path: Path, X: NDArray[Any], Y: NDArray[Any], words: list[str]) -> Collection:
    """A collection of the rows of `X`, with a word for each column of `Y`. Every row counts."""
    if not len(X):
        raise InputError("holds no rows")
    if not all(map(word_key, words)):
        raise InputError("one of its words is blank")
    spelling = commonest_spellings(words)
    shown = [spelling[word_key(word)] for word in words]
    keywords: list[dict[str, None]] = [{} for _ in range(len(Y))]  # Sets that keep their order.
    rows, columns = np.nonzero(Y)
    for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
        keywords[row][shown[column]] = None
    return Collection(
        images=[],
        keywords=list(map(list, keywords)),
        ids=row_ids(len(X)),
        words=list(dict.fromkeys(shown)),
        root=path.parent,
        vectors=as_matrix(X),
    )
