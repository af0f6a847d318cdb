"""Running a matrix of ready vectors through threads, in blocks of rows.

A photo takes milliseconds to describe, so `pipeline.py` can afford to handle each one. A ready
vector takes microseconds to score, which leaves no time for any Python that runs once per row.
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
    """Whether these images are one array with a ready vector of this length in each row."""
    return isinstance(images, np.ndarray) and images.shape[1:] == (columns,)


def map_row_blocks(
    matrix: Any, work: Callable[[Floats, int], Iterable[Result]], *, words: int, threads: int
) -> Iterator[Iterable[Result]]:
    """The results of each block of rows, lazily and in order.

    Args:
        work: Takes a block of checked rows and the threads that it may use.
        words: How many words `work` scores for each row.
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
