"""Which photo each of a model's rows came from. No absolute path is stored."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Bytes, Flags, Integers
from kintag.data.trips import UNDATED
from kintag.errors import InputError

Key = TypeVar("Key")

_END_OF_ID = "\0"


def digest(content: NDArray[Any]) -> int:
    """Return a 64-bit hash of a photo's pixels, or of a precomputed vector."""
    hashed = hashlib.sha256(repr(content.shape).encode())
    hashed.update(np.ascontiguousarray(content).data)
    return int.from_bytes(hashed.digest()[:8])


def positions(keys: Iterable[Key]) -> dict[Key, list[int]]:
    """Map each key to the positions at which it occurs."""
    found: dict[Key, list[int]] = {}
    for position, key in enumerate(keys):
        found.setdefault(key, []).append(position)
    return found


def are_among(digests: NDArray[np.uint64], others: NDArray[np.uint64]) -> Flags:
    """For each digest, whether it is one of the others."""
    return np.isin(digests, others, kind="sort")  # NumPy 2.0's other kind overflows on these.


def check_ids(ids: Iterable[object], count: int) -> list[str]:
    """Return the caller's own ids, if there is a distinct one for each of `count` images."""
    if isinstance(ids, str):
        raise InputError("ids must be a list with one name for each image")
    names = [str(name) for name in ids]
    if len(names) != count:
        raise InputError(f"there are {count} images but {len(names)} ids")
    seen = set()
    for name in names:
        if not name or _END_OF_ID in name:
            raise InputError(f"{name!r} cannot be an id")
        if Path(name).is_absolute():
            raise InputError(f"the id {name} is an absolute path, which a model must not hold")
        if name in seen:
            raise InputError(f"the id {name!r} is given twice")
        seen.add(name)
    return names


def ids_from_paths(images: Sequence[object]) -> list[str]:
    """Return each path relative to the folder that holds them all, and "" for any other image.

    Paths so far apart that they would spell out a home folder get "" too.
    """
    paths = {
        row: Path(os.path.abspath(image))  # noqa: PTH100 - resolving would follow links
        for row, image in enumerate(images)
        if isinstance(image, str | os.PathLike)
    }
    ids = [""] * len(images)
    folders = {path.parent for path in paths.values()}
    if len({folder.anchor for folder in folders}) != 1:
        return ids
    root = Path(os.path.commonpath(list(folders)))
    if root.parent == root or root in Path("~").expanduser().parents:
        return ids
    for row, path in paths.items():
        ids[row] = path.relative_to(root).as_posix()
    return ids


@dataclass(frozen=True, eq=False)
class Roster:
    """An id, a digest and a trip for each row.

    The ids are kept as one run of UTF-8, so that a large model opens without reading them.

    Attributes:
        trips: A number that the photos of one trip share, or `UNDATED`. It holds no date.
        corrected: The digests of the photos that the person has judged since training. One that
            was left without a word has no row.
        guessed: The digests of the photos that came in with words that kintag had guessed.
    """

    text: Bytes
    digests: NDArray[np.uint64]
    trips: Integers
    corrected: frozenset[int] = frozenset()
    guessed: frozenset[int] = frozenset()

    @classmethod
    def of(cls, ids: Sequence[str], digests: Sequence[int], trips: Integers) -> Self:
        """Build from lists. A photo without an id is named by its digest."""
        names = (name or f"{mark:016x}" for name, mark in zip(ids, digests, strict=True))
        text = "".join(name + _END_OF_ID for name in names).encode(errors="surrogatepass")
        return cls(np.frombuffer(text, np.uint8), np.array(digests, np.uint64), trips)

    def __len__(self) -> int:
        return len(self.digests)

    @cached_property
    def ids(self) -> list[str]:
        """The id of each row."""
        return self.text.tobytes().decode(errors="surrogatepass").split(_END_OF_ID)[:-1]

    @cached_property
    def _rows_by_id(self) -> dict[str, list[int]]:
        return positions(self.ids)

    @cached_property
    def _rows_by_digest(self) -> dict[int, list[int]]:
        return positions(self.digests.tolist())

    def rows_with_id(self, name: str) -> list[int]:
        """Return the rows with this id."""
        return self._rows_by_id.get(name, [])

    def rows_with_digest(self, mark: int) -> list[int]:
        """Return the rows with this digest."""
        return self._rows_by_digest.get(mark, [])

    def id_ending(self, image: object) -> str:
        """Return the longest ending of an image's path that is an id, or else ""."""
        if not isinstance(image, str | os.PathLike):
            return ""
        parts = Path(image).absolute().parts
        endings = ("/".join(parts[start:]) for start in range(1, len(parts)))
        return next(filter(self.rows_with_id, endings), "")

    def added(self, other: "Roster") -> Self:
        """Append the rows of `other`, whose trips are numbered after these."""
        text = np.append(self.text, other.text)
        digests = np.append(self.digests, other.digests)
        first_free = self.trips.max(initial=UNDATED) + 1
        new_trips = np.where(other.trips == UNDATED, UNDATED, other.trips + first_free)
        return replace(self, text=text, digests=digests, trips=np.append(self.trips, new_trips))

    def marked(self, digests: set[int], *, guessed: bool) -> Self:
        """Record that these photos' words are guesses, or else that they are corrections."""
        if guessed:
            return replace(self, guessed=self.guessed | digests)
        return replace(self, corrected=self.corrected | digests, guessed=self.guessed - digests)

    def without(self, rows: Integers) -> Self:
        """Drop the given rows."""
        kept = np.ones(len(self), bool)
        kept[rows] = False
        lengths = np.diff(np.flatnonzero(self.text == ord(_END_OF_ID)), prepend=-1)
        removed = self.digests[rows]
        gone = set(removed[~are_among(removed, self.digests[kept])].tolist())
        return type(self)(
            text=self.text[np.repeat(kept, lengths)],
            digests=self.digests[kept],
            trips=self.trips[kept],
            corrected=self.corrected - gone,
            guessed=self.guessed - gone,
        )
