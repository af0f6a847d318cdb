"""The interface between the extraction pipeline and a feature."""

from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from kintag.arrays import Floats
from kintag.pixels import Photo


@dataclass(frozen=True)
class PhotoBatch:
    """Facts about the batch in which a photo is being prepared.

    Attributes:
        threads: The threads that one photo may use. It is above 1 only if no other batch runs.
        paths: Of the photos that are files, so that a cache can look them up in one query.
        looked_up: For each feature that has looked them up, its result for each path.
    """

    threads: int = 1
    paths: Sequence[str] = ()
    looked_up: dict[object, dict[str, Any]] = field(default_factory=dict)


current_batch: ContextVar[PhotoBatch] = ContextVar("current_batch")
"""Set while a batch is being prepared."""


@dataclass(frozen=True)
class Runtime:
    """Settings that belong to the machine. They are not saved with a model.

    Attributes:
        threads: The most threads to keep busy; None for every core.
        device: Where encoders run: cpu, cuda, mps or auto.
        cache: Where encoders' vectors are kept: a folder, True for the default one, or False.
    """

    threads: int | None = None
    device: str = "auto"
    cache: Path | bool = False


class Feature(Protocol):
    """Turns photos into vectors, in two steps that several threads may run at once.

    A feature must be picklable, and must load nothing costly before it is first used.
    """

    @property
    def name(self) -> str:
        """Its name in `features=`. It is never an absolute path."""

    @property
    def metric(self) -> str:
        """The name of its default distance metric."""

    @property
    def batch_size(self) -> int:
        """The fewest photos that `finish` should get at once, when there are that many."""

    def prepare(self, photo: Photo) -> Any:
        """Do the work that needs only one photo. Raise `ImageError` if it is unreadable."""

    def finish(self, prepared: Sequence[Any]) -> Floats:
        """Turn one or more results of `prepare` into a matrix, with a row for each."""
