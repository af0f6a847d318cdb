"""What the owner has said of each photo and word, as matrices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kintag.arrays import Flags, Integers
from kintag.sparse import SparseRows


@dataclass(frozen=True, eq=False)
class Judgements:
    """The numbered form of `Examples`.

    A *whole* photo was keyworded as a whole, so the words that it lacks are wrong. Of any other
    photo nothing is known but its *verdicts*: a yes or a no that was given to one word.

    Attributes:
        right: Photos by the words that are right.
        wrong: Photos by the words that were rejected.
    """

    right: SparseRows
    wrong: SparseRows
    is_whole: Flags

    @classmethod
    def of_whole_photos(cls, labels: SparseRows) -> Self:
        """With no verdict."""
        return cls(labels, SparseRows.blank(*labels.shape), np.ones(len(labels), bool))

    @classmethod
    def blank(cls, photos: int, words: int) -> Self:
        """Of photos that nobody has judged."""
        nothing = SparseRows.blank(photos, words)
        return cls(nothing, nothing, np.zeros(photos, bool))

    @classmethod
    def stack(cls, parts: Sequence["Judgements"]) -> Self:
        """One after another. The result has the words of the part that has most."""
        return cls(
            SparseRows.stack([part.right for part in parts]),
            SparseRows.stack([part.wrong for part in parts]),
            np.concatenate([part.is_whole for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.is_whole)

    @property
    def words(self) -> int:
        """The number of words."""
        return self.right.n_columns

    @property
    def confirmed(self) -> SparseRows:
        """The yeses among the verdicts."""
        return self.right.where(~self.is_whole[self.right.entry_rows()])

    @property
    def verdicts(self) -> SparseRows:
        """Photos by the words that got a yes or a no of their own."""
        return self.confirmed.joined(self.wrong)

    @property
    def is_empty(self) -> Flags:
        """For each photo, whether nothing at all is known of it."""
        return np.asarray(~self.is_whole & (self.right.lengths() + self.wrong.lengths() == 0))

    def whole_examples(self) -> Integers:
        """For each word, the number of whole photos that have it."""
        return self.right.column_counts() - self.confirmed.column_counts()

    def take(self, rows: Integers) -> Self:
        """The given photos, in the given order."""
        return type(self)(self.right.take(rows), self.wrong.take(rows), self.is_whole[rows])

    def with_words(self, kept: Flags) -> Self:
        """Only the words that `kept` marks, numbered afresh."""
        return type(self)(
            self.right.with_columns(kept), self.wrong.with_columns(kept), self.is_whole
        )
