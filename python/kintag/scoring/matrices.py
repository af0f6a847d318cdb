"""Callers' label and score matrices as sparse rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kintag.errors import InputError
from kintag.sparse import SparseRows


def as_labels(matrix: Any, name: str = "Y") -> SparseRows:
    """Return a 0/1 matrix of photos by words (dense, SciPy or `SparseRows`) as labels."""
    if isinstance(matrix, SparseRows):
        return matrix
    if is_scipy(matrix):
        rows = SparseRows.from_scipy(_two_dimensional(matrix, name))
    else:
        rows = SparseRows.from_dense(_as_dense(matrix, name))
    if (odd := rows.data[rows.data != 1]).size:
        raise InputError(f"{name} must hold only 0 and 1, but holds {odd[0]}")
    return rows.with_data(np.ones(len(rows.data), bool))


def as_scores(matrix: Any, name: str = "scores") -> SparseRows:
    """Return scores in float64. Every value of a dense matrix becomes an entry, even a zero."""
    if isinstance(matrix, SparseRows):
        rows = matrix
    elif is_scipy(matrix):
        rows = SparseRows.from_scipy(_two_dimensional(matrix, name))
    else:
        dense = _as_dense(matrix, name)
        rows = SparseRows.from_dense(np.ones(dense.shape, bool)).with_data(dense.ravel())
    values = np.ascontiguousarray(rows.data, np.float64)
    if np.isnan(values).any():
        raise InputError(f"row {rows.entry_rows()[np.isnan(values).argmax()]} of {name} holds NaN")
    return rows.with_data(values)


def is_scipy(matrix: object) -> bool:
    """Whether this is one of SciPy's sparse matrices, found out without importing SciPy."""
    return hasattr(matrix, "tocsr")


def _as_dense(matrix: Any, name: str) -> NDArray[Any]:
    try:
        dense = np.asarray(matrix)
        if dense.dtype.kind not in "biuf":
            dense = dense.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a matrix of numbers: {error}") from error
    return np.asarray(_two_dimensional(dense, name))


def _two_dimensional(matrix: Any, name: str) -> Any:
    if matrix.ndim != 2:
        raise InputError(f"{name} must have the shape (photos, words), got {matrix.shape}")
    return matrix
