"""The rows of `everything.py`, in one module for each area. A new module is found by itself.

A row is a function that prepares its input, untimed, and returns the two calls to time:

    @row("Sorting numbers", peer="NumPy", covers=["sort"], sizes={"100": 100, "10⁶": 10**6})
    def sorting(count):
        numbers = np.random.default_rng(0).random(count)
        return Race(ours=lambda: kintag.sort(numbers), theirs=lambda: np.sort(numbers))

A function that must clean up afterwards yields its `Race` instead. `workload.py` has the inputs
that rows share. Importing a module must be quick, so import optional peers inside the function.
"""

import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from importlib import import_module
from inspect import isgeneratorfunction
from typing import Any


@dataclass(frozen=True)
class Race:
    """One job, done by kintag and by its peer.

    Attributes:
        ours: Does the job with kintag.
        theirs: Does the job with the peer.
        reset: Called untimed before each call of either, for a job that changes its input.
        peer_share: The share of the job that `theirs` does, if all of it would take too long.
    """

    ours: Callable[[], object]
    theirs: Callable[[], object]
    reset: Callable[[], object] | None = None
    peer_share: float = 1.0


Prepare = Callable[[Any], Race | Iterator[Race]]


@dataclass(frozen=True)
class Row:
    """A line of the table: one kind of work, on an input of one size."""

    area: str
    work: str
    size: str
    peer: str
    covers: tuple[str, ...]
    floor: float | None
    prepare: Prepare
    argument: Any

    def race(self) -> AbstractContextManager[Race]:
        """Prepare the input, and clean up when the block ends."""
        if isgeneratorfunction(self.prepare):
            return contextmanager(self.prepare)(self.argument)
        return nullcontext(self.prepare(self.argument))

    def matches(self, text: str) -> bool:
        """Whether the text is in the row's area, work or size, or in a name that it covers."""
        names = [self.area, f"{self.work}, {self.size}", *self.covers]
        return any(text.casefold() in name.casefold() for name in names)


_ROWS: list[Row] = []


def row(
    work: str,
    *,
    peer: str,
    covers: Sequence[str],
    sizes: Mapping[str, Any],
    floors: Mapping[str, float] | None = None,
) -> Callable[[Prepare], Prepare]:
    """Add the decorated function to the table, once for each size.

    Args:
        work: What is timed, as the table shows it.
        peer: What a user would use instead.
        covers: The public names that are timed, such as "Annotator.fit", "metrics.evaluate",
            "PATSI" or "kintag train".
        sizes: For each input, its name in the table and the function's argument.
        floors: For the sizes that have one, the lowest ratio that is acceptable.
    """
    floors = floors or {}
    if not floors.keys() <= sizes.keys():
        raise ValueError(f"{work} has a floor for a size that it lacks")

    def register(prepare: Prepare) -> Prepare:
        area = prepare.__module__.rpartition(".")[2]
        for size, argument in sizes.items():
            floor = floors.get(size)
            _ROWS.append(Row(area, work, size, peer, tuple(covers), floor, prepare, argument))
        return prepare

    return register


def all_rows() -> list[Row]:
    """The rows of every module in this folder."""
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return list(_ROWS)
