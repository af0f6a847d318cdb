"""Running a matrix of precomputed vectors through threads, in blocks of rows.

Extracting a photo's features takes milliseconds, so `pipeline.py` can afford to handle photos one
by one. Scoring a vector takes microseconds, which leaves no time for Python code on each row.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from kintag.arrays import Floats, as_matrix

Result = TypeVar("Result")

# A block's arrays, of its rows by columns or by words, should stay in the processor's cache.
_VALUES_PER_BLOCK = 1 << 19
_FEWEST_ROWS = 16
_BLOCKS_AHEAD_PER_THREAD = 2


def is_matrix_of(images: Any, columns: int) -> bool:
    """Return whether `images` is a matrix with this many columns."""
    return isinstance(images, np.ndarray) and images.shape[1:] == (columns,)


def map_row_blocks(
    matrix: Any, work: Callable[[Floats, int], Iterable[Result]], *, words: int, threads: int
) -> Iterator[Iterable[Result]]:
    """Yield the results of each block of rows, lazily and in order.

    Args:
        work: Takes a block of checked rows and the threads that it may use.
        words: How many words `work` scores for each row. It limits the size of a block.
    """
    size = max(_VALUES_PER_BLOCK // max(matrix.shape[1], words), _FEWEST_ROWS)
    starts = range(0, len(matrix), size)

    def results_from(start: int, threads: int) -> Iterable[Result]:
        block = as_matrix(matrix[start : start + size], "the vectors", first_row=start)
        return work(block, threads)

    if threads == 1 or len(starts) < 2:
        yield from (results_from(start, threads) for start in starts)
        return

    pending: deque[Future[Iterable[Result]]] = deque()
    executor = ThreadPoolExecutor(threads, thread_name_prefix="kintag")
    try:
        for start in starts:
            pending.append(executor.submit(results_from, start, 1))
            if len(pending) > _BLOCKS_AHEAD_PER_THREAD * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
