"""Runs of stored rows. A store changes by replacing a few of them and sharing the rest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kintag._core import search as core
from kintag.arrays import Floats, Integers
from kintag.search.parts import Part

MOST_ROWS = 1 << 16
"""The longest segment, which bounds the work of adding or removing a row."""


class Segment(NamedTuple):
    """Rows that nobody may change, with the byte codes that a search scans in their place.

    Attributes:
        grids: What turns a vector into its code: see "In a model file" in docs/methods/search.md.
        members: In a subset, the rows of `vectors` that take part. `codes` has only theirs.
    """

    vectors: Floats
    grids: Floats
    codes: NDArray[np.uint32]
    members: Integers | None = None

    def subset(self, members: Integers) -> "Segment":
        """Only these distinct rows, ascending. It serves one search, and shares the vectors."""
        if len(members) == len(self.vectors):
            return self
        return Segment(self.vectors, self.grids, self.codes.take(members, axis=0), members)


def encoded(vectors: Floats, parts: Sequence[Part], threads: int) -> Segment:
    """A segment that keeps `vectors` without copying them."""
    return Segment(vectors, *core.encode(parts, vectors, threads))


def extended(
    segments: Sequence[Segment], rows: Floats, parts: Sequence[Part], threads: int, *, copy: bool
) -> tuple[Segment, ...]:
    """`segments` followed by `rows`, which are kept as they are unless `copy` is set.

    New rows absorb the last segments for as long as those are at most twice their length. So
    segments stay few, and a row is copied a logarithmic number of times however rows arrive.
    """
    kept = list(segments)
    # Segments that shared an array would keep a row in memory after its own had let it go.
    copy = copy or len(rows) > MOST_ROWS
    for start in range(0, len(rows), MOST_ROWS):
        pieces = [rows[start : start + MOST_ROWS]]
        length = len(pieces[0])
        while kept and len(kept[-1].vectors) <= min(2 * length, MOST_ROWS - length):
            pieces.insert(0, kept.pop().vectors)
            length += len(pieces[0])
        vectors = pieces[0]
        if copy or len(pieces) > 1:
            vectors = np.concatenate(pieces)
        kept.append(encoded(vectors, parts, threads))
    return tuple(kept)
