"""The parts of a row, each compared by its own metric."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import NamedTuple

from kintag._core import search as core
from kintag.arrays import as_count
from kintag.errors import InputError, check_choice

METRICS: tuple[str, ...] = tuple(core.metrics())


class Part(NamedTuple):
    """A run of columns. Parts lie side by side, and their weighted distances add up."""

    metric: str
    columns: int
    weight: float = 1.0


def as_parts(parts: Iterable[Part]) -> tuple[Part, ...]:
    """Return `parts` checked, with plain Python numbers."""
    checked = tuple(
        Part(
            check_choice("metric", metric, METRICS),
            as_count(columns, "a part's columns"),
            _as_weight(weight),
        )
        for metric, columns, weight in parts
    )
    if not any(part.weight for part in checked):
        raise InputError("at least one part must have a weight above 0")
    return checked


def _as_weight(weight: object) -> float:
    if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
        raise InputError(f"a weight must be a finite number of at least 0, got {weight!r}")
    return float(weight)
