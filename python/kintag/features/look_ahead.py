"""Mapping a function over batches on threads: lazily, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Work = TypeVar("Work")
Result = TypeVar("Result")

_BATCHES_AHEAD_PER_THREAD = 2


def map_ahead(
    function: Callable[[Work], Result], batches: Iterable[Work], threads: int
) -> Iterator[Result]:
    """Yield the result of each batch, while the threads work on the next few.

    `batches` is read on the caller's thread. Unlike `Executor.map`, this does not read all of it.
    """
    pending: deque[Future[Result]] = deque()
    executor = ThreadPoolExecutor(threads, thread_name_prefix="kintag")
    # The lead grows with each result, since the first results may decide the later batches' size.
    ahead = threads - 1
    try:
        for batch in batches:
            pending.append(executor.submit(function, batch))
            if len(pending) > ahead:
                yield pending.popleft().result()
                ahead = min(ahead + 1, _BATCHES_AHEAD_PER_THREAD * threads)
        while pending:
            yield pending.popleft().result()
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
