"""The keyword tree: `Animals|Birds|Crane` lies under `Animals|Birds` and `Animals`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Flags, Integers
from kintag.keywords.spelling import key, keys_above
from kintag.sparse import SparseRows

NO_PARENT = -1


@dataclass(frozen=True, eq=False)
class KeywordTree:
    """The hierarchy of a list of words. A level that is no word of the list is skipped.

    Attributes:
        parents: For each word the number of the nearest one above it, or `NO_PARENT`.
    """

    parents: NDArray[np.int32]

    @classmethod
    def of(cls, words: Sequence[str]) -> Self:
        """Find each word's parent, in any spelling."""
        parents = np.full(len(words), NO_PARENT, np.int32)
        if any("|" in word for word in words):
            numbers = {key(word): number for number, word in enumerate(words)}
            for number, word in enumerate(words):
                above = (numbers[parent] for parent in keys_above(word) if parent in numbers)
                parents[number] = next(above, NO_PARENT)
        return cls(parents)

    @cached_property
    def is_flat(self) -> bool:
        """Whether no word lies under another."""
        return bool((self.parents == NO_PARENT).all())

    @cached_property
    def has_children(self) -> Flags:
        """For each word, whether another lies under it."""
        return np.isin(np.arange(len(self.parents)), self.parents)

    def family(self, word: int) -> list[int]:
        """Return a word and all the words under it."""
        family = [word]
        for member in family:
            family += self._children.get(member, [])
        return family

    @cached_property
    def _children(self) -> dict[int, list[int]]:
        children: dict[int, list[int]] = {}
        for child in np.flatnonzero(self.parents != NO_PARENT).tolist():
            children.setdefault(int(self.parents[child]), []).append(child)
        return children

    def nearest_among(self, wanted: Flags) -> Integers:
        """For each word itself if it is wanted, or else its nearest parent that is, if any."""
        nearest = np.arange(len(self.parents))
        while True:
            climbs = (nearest != NO_PARENT) & ~wanted[nearest]
            if not climbs.any():
                return nearest
            nearest[climbs] = self.parents[nearest[climbs]]

    def first_at_or_under(self, words: Iterable[int]) -> dict[int, int]:
        """For each of these words and their parents: the first of them at it or below it."""
        found: dict[int, int] = {}
        for word in words:
            above = word
            while above != NO_PARENT and above not in found:
                found[above] = word
                above = int(self.parents[above])
        return found

    def below(self, labels: SparseRows) -> SparseRows:
        """Return photos by the words that lie under any of their labels."""
        entries = zip(labels.entry_rows().tolist(), labels.indices.tolist(), strict=True)
        pairs = [(photo, child) for photo, word in entries for child in self.family(word)[1:]]
        photos, children = np.reshape(pairs, (-1, 2)).T
        return SparseRows.from_entries(photos, children, labels.shape)

    def with_parents(self, values: SparseRows) -> SparseRows:
        """Give each word of each photo the greatest value of itself and the words under it."""
        if self.is_flat:
            return values

        # Pair each entry with its own word, then with that word's parent, and so on upwards.
        entry_levels = [np.arange(len(values.indices))]
        word_levels = [values.indices]
        while len(word_levels[-1]):
            parents = self.parents[word_levels[-1]]
            has_parent = parents != NO_PARENT
            entry_levels.append(entry_levels[-1][has_parent])
            word_levels.append(parents[has_parent])
        entries = np.concatenate(entry_levels)
        words = np.concatenate(word_levels)

        # Of several values in one place, `from_entries` keeps the first.
        greatest_first = np.argsort(values.data[entries], kind="stable")[::-1]
        entries = entries[greatest_first]
        words = words[greatest_first]
        rows = values.entry_rows()[entries]
        return SparseRows.from_entries(rows, words, values.shape, values.data[entries])
