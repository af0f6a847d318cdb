"""What the extraction pipeline asks of a feature."""

from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from kintag.arrays import Floats
from kintag.files import PathLike
from kintag.pixels import Photo


@dataclass(frozen=True)
class PhotoBatch:
    """What a feature may want to know of the batch that a photo is prepared in.

    Attributes:
        threads: How many one photo may be spread over: more than one where a batch runs alone.
        files: The batch's photos that are files, so that they can be looked up together.
        looked_up: For each feature that has done so, what it found for each path.
    """

    threads: int = 1
    files: Sequence[PathLike] = ()
    looked_up: dict[object, dict[str, Any]] = field(default_factory=dict)


current_batch: ContextVar[PhotoBatch] = ContextVar("current_batch")
"""Set while a batch is being prepared."""


@dataclass(frozen=True)
class Runtime:
    """How this machine does the work. None of it is saved with a model.

    Attributes:
        threads: The most threads to keep busy; None for every core.
        device: Where encoders run: cpu, cuda, mps or auto.
        cache: Where encoders' vectors are kept: a folder, True for the user's own, or False.
    """

    threads: int | None = None
    device: str = "auto"
    cache: Path | bool = False


class Feature(Protocol):
    """Turns photos into vectors, in two steps that several threads may run at once.

    A feature pickles, and opens nothing costly before it is first used.
    """

    @property
    def name(self) -> str:
        """What `features=` calls it. Never an absolute path."""

    @property
    def metric(self) -> str:
        """The metric that suits it."""

    @property
    def batch_size(self) -> int:
        """The fewest photos that `finish` should get at once, when there are that many."""

    def prepare(self, photo: Photo) -> Any:
        """Do what can be done for one photo alone. Raises `ImageError` if it is unreadable."""

    def finish(self, prepared: Sequence[Any]) -> Floats:
        """Turn one or more results of `prepare` into a matrix, with a row for each."""
