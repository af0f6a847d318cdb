"""Running a matrix of precomputed vectors through threads, in blocks of rows.

Extracting a photo's features takes milliseconds, so `pipeline.py` can afford to handle photos one
by one. Scoring a vector takes microseconds, which leaves no time for Python code on each row.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from math import ceil
from typing import Any, TypeVar

import numpy as np

from kintag.arrays import Floats, as_float32, not_finite_message
from kintag.errors import ImageError
from kintag.features.look_ahead import map_ahead

Result = TypeVar("Result")

# A block's arrays, of its rows by columns or by words, should stay in the processor's cache.
_VALUES_PER_BLOCK = 1 << 20
_FEWEST_ROWS = 16
_MOST_ROWS = 4096  # Each row also has its neighbours and its results, however narrow it is.


def is_matrix_of(images: Any, columns: int) -> bool:
    """Return whether `images` is a matrix with this many columns."""
    return isinstance(images, np.ndarray) and images.shape[1:] == (columns,)


def map_rows(
    matrix: Any, work: Callable[[Floats, int], Iterable[Result]], *, words: int, threads: int
) -> Iterator[Result | ImageError]:
    """Yield each row's result, lazily and in order, or an error for a row that is not finite.

    Args:
        work: Takes a block of finite rows and the threads that it may use.
        words: How many words `work` scores for each row. It limits the size of a block.
    """
    size = _block_size(len(matrix), max(matrix.shape[1], words), threads)
    starts = range(0, len(matrix), size)

    def outcomes_from(start: int, threads: int) -> Iterable[Result | ImageError]:
        block = as_float32(matrix[start : start + size], "the vectors")
        is_finite = np.isfinite(block).all(axis=1)
        if is_finite.all():
            return work(block, threads)

        outcomes: list[Result | ImageError] = []
        if is_finite.any():
            outcomes.extend(work(block[is_finite], threads))
        for row in np.flatnonzero(~is_finite):
            error = ImageError(not_finite_message(f"row {start + row} of the vectors"))
            outcomes.insert(row, error)
        return outcomes

    if threads == 1 or len(starts) < 2:
        return chain.from_iterable(outcomes_from(start, threads) for start in starts)
    return chain.from_iterable(map_ahead(partial(outcomes_from, threads=1), starts, threads))


def _block_size(rows: int, values_per_row: int, threads: int) -> int:
    """Return the number of rows in a block, so that every thread gets an equal share."""
    largest = min(max(_VALUES_PER_BLOCK // values_per_row, _FEWEST_ROWS), _MOST_ROWS)
    if rows <= largest:
        return largest
    blocks_per_thread = ceil(rows / (largest * threads))
    return ceil(rows / (blocks_per_thread * threads))
