"""Array types, and the checks that callers' numbers pass on their way to the core."""

import os
from collections.abc import Callable
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kintag._core import scoring as core
from kintag.errors import InputError

Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Bytes: TypeAlias = NDArray[np.uint8]

State: TypeAlias = dict[str, Any]
"""What a fitted object saves: dicts and lists, with JSON values and arrays as their leaves."""

Progress: TypeAlias = Callable[[str, int, int | None], None]
"""Called on the caller's thread with the stage, the steps done, and all steps (None if unknown)."""

_VALUES_CHECKED_AT_ONCE = 1 << 20


def no_progress(stage: str, done: int, total: int | None) -> None:
    """A `Progress` that does nothing."""


def as_float32(values: ArrayLike, name: str) -> Floats:
    """Return `values` as a float32 matrix in C order, copying only if it is not one."""
    try:
        given = np.asarray(values)
        if given.dtype.kind not in "biufO":
            raise TypeError(f"its type is {given.dtype}")
        matrix: Floats = given
        if not (given.dtype == np.float32 and given.flags.c_contiguous and given.flags.aligned):
            with np.errstate(over="ignore"):
                matrix = given.astype(np.float32, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a dense matrix of real numbers: {error}") from error
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise InputError(f"{name} must have the shape (rows, columns), got {matrix.shape}")
    return matrix


def as_matrix(values: ArrayLike, name: str = "X") -> Floats:
    """Return `values` as `as_float32` does, if all of them are finite."""
    matrix = as_float32(values, name)
    step = max(1, _VALUES_CHECKED_AT_ONCE // matrix.shape[1])
    for start in range(0, len(matrix), step):
        finite = np.isfinite(matrix[start : start + step])
        if not finite.all():
            row = start + int(finite.all(axis=1).argmin())
            raise InputError(not_finite_message(f"row {row} of {name}"))
    return matrix


def not_finite_message(vector: str) -> str:
    """Return what an error says of a vector that is not finite as float32."""
    return f"{vector} holds NaN, infinity or a value beyond float32"


def column_names(table: Any) -> list[str] | None:
    """Return the headings of a frame of pandas, polars or Arrow, if all of them are text."""
    names = list(getattr(table, "column_names", getattr(table, "columns", ())))
    if names and all(isinstance(name, str) for name in names):
        return names
    return None


def unit_rows(vectors: Floats) -> Floats:
    """Scale each row to length 1. A row of zeros stays as it is."""
    return core.unit_rows(np.ascontiguousarray(vectors, np.float32))


def as_count(value: object, name: str, *, least: int = 1) -> int:
    """Return `value` if it is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, got {value!r}")
    return int(value)


def thread_count(threads: int | None) -> int:
    """Return the caller's limit on threads, or else the number of cores that this process has."""
    if threads is not None:
        return as_count(threads, "threads")
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def resized(array: NDArray[Any], rows: int) -> NDArray[Any]:
    """Pad an array with zeros up to this many rows."""
    return np.concatenate([array, np.zeros((rows - len(array), *array.shape[1:]), array.dtype)])
