"""Batches of work on a Dask cluster. This module is imported only when one is asked for."""

import logging
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

from kintag._core import __version__
from kintag.errors import KintagError, cause_of, import_extra

distributed = import_extra("distributed", extra="dask", purpose="working on a cluster")

Item = TypeVar("Item")

_log = logging.getLogger("kintag")

# Long beside a task's few milliseconds in the scheduler, and little to lose with a worker.
_SECONDS_PER_BATCH = 0.5
_FEWEST_PER_BATCH = 8
_MOST_PER_BATCH = 128
_BATCHES_AHEAD_PER_THREAD = 3
_SECONDS_BETWEEN_COUNTS = 2  # Of the cluster's threads, since workers may join during a run.
_SECONDS_TO_CONNECT = 10

Work = Callable[[list[Any]], list[Any]]
"""Gives a result for each item of a batch."""


class _WorkPlugin(distributed.WorkerPlugin):  # type: ignore[name-defined, misc]
    """The scheduler hands a plugin to each worker once, and to any that joins or restarts."""

    def __init__(self, work: Work) -> None:
        self.work = work


class _Reply(NamedTuple):
    """What a worker sends back for a batch."""

    results: list[Any]
    seconds: float


def _run_on_worker(plugin: str, version: str, batch: list[Any]) -> _Reply:
    worker = distributed.get_worker()
    if version != __version__:
        raise KintagError(
            f"the worker {worker.address} has kintag {__version__}; install {version} there"
        )
    started = time.perf_counter()
    try:
        results = worker.plugins[plugin].work(batch)
    except KintagError as error:
        raise type(error)(f"on the worker {worker.address}: {error}") from error
    return _Reply(results, time.perf_counter() - started)


def map_on_cluster(
    scheduler: Any, work: Work, items: Iterator[Item], to_send: Callable[[Item], Any]
) -> Iterator[tuple[Item, Any]]:
    """Yield each item with its result, in order. Dask repeats the tasks of a worker that is lost.

    Args:
        scheduler: A Dask client, or a scheduler's address.
        to_send: Gives what `work` is to get in place of an item.
    """
    with _connected(scheduler) as client, _installed(client, work) as plugin:
        tasks = _Tasks[Item](client, plugin)
        try:
            while batch := list(islice(items, tasks.batch_size)):
                tasks.submit(batch, list(map(to_send, batch)))
                while tasks.are_enough():
                    yield from tasks.collect()
            while tasks.pending:
                yield from tasks.collect()
        finally:
            tasks.cancel()


class _Tasks(Generic[Item]):
    """The batches under way. Their size follows the workers' pace, and their number the cluster."""

    def __init__(self, client: Any, plugin: str) -> None:
        self.pending: deque[tuple[list[Item], Any]] = deque()
        self.batch_size = _FEWEST_PER_BATCH
        self._client = client
        self._plugin = plugin
        self._count_threads()
        if not self._threads:
            _log.info("Waiting for a worker to join %s", client.scheduler.address)

    def submit(self, batch: list[Item], sent: list[Any]) -> None:
        future = self._client.submit(_run_on_worker, self._plugin, __version__, sent, pure=False)
        self.pending.append((batch, future))

    def are_enough(self) -> bool:
        """Whether every thread has work waiting."""
        if time.monotonic() - self._counted_at > _SECONDS_BETWEEN_COUNTS:
            self._count_threads()
        return len(self.pending) > _BATCHES_AHEAD_PER_THREAD * max(1, self._threads)

    def collect(self) -> Iterator[tuple[Item, Any]]:
        """Wait for the oldest batch."""
        batch, future = self.pending.popleft()
        reply = future.result()
        fitting = int(len(batch) * _SECONDS_PER_BATCH / max(reply.seconds, 1e-6))
        self.batch_size = min(max(fitting, _FEWEST_PER_BATCH), _MOST_PER_BATCH)
        return zip(batch, reply.results, strict=True)

    def cancel(self) -> None:
        if self.pending and self._client.status == "running":
            self._client.cancel([future for _, future in self.pending])

    def _count_threads(self) -> None:
        self._threads = sum(self._client.nthreads().values())
        self._counted_at = time.monotonic()


@contextmanager
def _connected(scheduler: Any) -> Iterator[Any]:
    """A client, whose failures in the block become kintag's errors."""
    with ExitStack() as stack:
        client = scheduler
        if not isinstance(client, distributed.Client):
            client = stack.enter_context(_connect(scheduler))
        try:
            yield client
        except distributed.KilledWorker as error:
            raise KintagError(
                "one batch of photos ended every worker that took it; see the workers' logs"
            ) from error
        except (CancelledError, distributed.comm.CommClosedError) as error:
            raise KintagError("lost the connection to the Dask scheduler") from error


def _connect(address: Any) -> Any:
    try:
        return distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise KintagError(f"no Dask scheduler answers at {address}; check that address") from error


@contextmanager
def _installed(client: Any, work: Work) -> Iterator[str]:
    """The name under which every worker has `work`, until the block ends."""
    plugin = f"kintag-{uuid.uuid4().hex}"
    try:
        try:
            client.register_plugin(_WorkPlugin(work), name=plugin)
        except Exception as error:  # Dask passes on a worker's failure as a bare Exception.
            raise KintagError(
                f"the workers could not load the model ({cause_of(error)}); each needs this "
                "version of kintag, and any module that a feature comes from"
            ) from error
        yield plugin
    finally:
        if client.status == "running":
            with suppress(Exception):  # A worker that has just gone must not fail a finished run.
                client.unregister_worker_plugin(plugin)
