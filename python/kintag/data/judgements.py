"""What the owner has said of each photo and word, as matrices."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from kintag.arrays import Flags, Integers
from kintag.data.tree import KeywordTree
from kintag.data.vocabulary import WORD_HASHES, Vocabulary
from kintag.sparse import SparseRows

Word = TypeVar("Word", int, str)


class PhotoJudgements(NamedTuple, Generic[Word]):
    """All that is said of one photo. The last three are as in `Judgements`.

    Attributes:
        keywords: The words that it was given when it was keyworded as a whole.
    """

    keywords: frozenset[Word] = frozenset()
    confirmed: frozenset[Word] = frozenset()
    wrong: frozenset[Word] = frozenset()
    waiting: frozenset[int] = frozenset()

    @property
    def right(self) -> frozenset[Word]:
        """Its keywords and its yeses."""
        return self.keywords | self.confirmed

    @property
    def is_whole(self) -> bool:
        """With no keyword left, a photo is no longer a fair example of what it lacks."""
        return bool(self.keywords)

    @property
    def is_empty(self) -> bool:
        """Whether nothing at all is said."""
        return not any(self)

    def updated(self, later: "PhotoJudgements[Word]") -> "PhotoJudgements[Word]":
        """With what was said later too, which prevails where the two disagree."""
        keywords = (self.keywords - later.wrong) | later.keywords
        return PhotoJudgements(
            keywords=keywords,
            confirmed=((self.confirmed - later.wrong) | later.confirmed) - keywords,
            wrong=(self.wrong | later.wrong) - later.right,
            waiting=self.waiting | later.waiting,
        )


@dataclass(frozen=True, eq=False)
class Judgements:
    """The numbered form of `Examples`.

    A *whole* photo was keyworded as a whole, so the words that it lacks are wrong. Any photo may
    also have *verdicts*: a yes or a no that was given to one word.

    Attributes:
        right: Photos by the words that are right.
        confirmed: Those entries of `right` that are yeses. That is all of a partial photo's.
        inherited: Those entries of `right` that are only implied by a word under them.
        wrong: Photos by the words that were rejected.
        waiting: Photos by the `word_hash` of rejected words that the vocabulary lacks. Such a no
            counts once the word arrives.
    """

    right: SparseRows
    confirmed: SparseRows
    inherited: SparseRows
    wrong: SparseRows
    waiting: SparseRows
    is_whole: Flags

    @classmethod
    def of_whole_photos(cls, labels: SparseRows) -> Self:
        """With no verdict."""
        photos, words = labels.shape
        return replace(cls.blank(photos, words), right=labels, is_whole=np.ones(photos, bool))

    @classmethod
    def blank(cls, photos: int, words: int) -> Self:
        """Of photos that nobody has judged."""
        nothing, none_waiting = (SparseRows.blank(photos, it) for it in (words, WORD_HASHES))
        return cls(nothing, nothing, nothing, nothing, none_waiting, np.zeros(photos, bool))

    @classmethod
    def of_rows(cls, rows: Sequence[PhotoJudgements[int]], words: int) -> Self:
        """The inverse of `of_photo`."""
        return cls(
            right=SparseRows.from_sets((said.right for said in rows), words),
            confirmed=SparseRows.from_sets((said.confirmed for said in rows), words),
            inherited=SparseRows.blank(len(rows), words),
            wrong=SparseRows.from_sets((said.wrong for said in rows), words),
            waiting=SparseRows.from_sets((said.waiting for said in rows), WORD_HASHES),
            is_whole=np.array([said.is_whole for said in rows], bool),
        )

    @classmethod
    def stack(cls, parts: Sequence["Judgements"]) -> Self:
        """One after another. The result has the words of the part that has most."""
        return cls(
            right=SparseRows.stack([part.right for part in parts]),
            confirmed=SparseRows.stack([part.confirmed for part in parts]),
            inherited=SparseRows.stack([part.inherited for part in parts]),
            wrong=SparseRows.stack([part.wrong for part in parts]),
            waiting=SparseRows.stack([part.waiting for part in parts]),
            is_whole=np.concatenate([part.is_whole for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.is_whole)

    @property
    def words(self) -> int:
        """The number of words."""
        return self.right.n_columns

    @cached_property
    def keywords(self) -> SparseRows:
        """The entries of `right` that are no yeses. Only whole photos have any."""
        return self.right.without(self.confirmed)

    @property
    def verdicts(self) -> SparseRows:
        """Photos by the words that got a yes or a no of their own."""
        return self.confirmed.joined(self.wrong)

    @property
    def is_empty(self) -> Flags:
        """For each photo, whether nothing at all is known of it."""
        entries = self.right.lengths() + self.wrong.lengths() + self.waiting.lengths()
        return np.asarray(~self.is_whole & (entries == 0))

    def whole_examples(self) -> Integers:
        """For each word, the number of whole photos that have it as a keyword."""
        return self.right.column_counts() - self.confirmed.column_counts()

    def right_on_whole_photos(self) -> SparseRows:
        """The whole photos by their keywords and yeses."""
        if self.is_whole.all():
            return self.right
        return self.right.take(np.flatnonzero(self.is_whole))

    def of_photo(self, row: int) -> PhotoJudgements[int]:
        """Of one photo, less what it has inherited."""
        said = self.explicit
        matrices = said.keywords, said.confirmed, said.wrong, said.waiting
        return PhotoJudgements(*(frozenset(matrix.columns_of(row)) for matrix in matrices))

    def take(self, rows: Integers) -> Self:
        """The given photos, in the given order."""
        return type(self)(
            right=self.right.take(rows),
            confirmed=self.confirmed.take(rows),
            inherited=self.inherited.take(rows),
            wrong=self.wrong.take(rows),
            waiting=self.waiting.take(rows),
            is_whole=self.is_whole[rows],
        )

    def extended(self, vocabulary: Vocabulary) -> Self:
        """For a vocabulary that begins with its own words. Noes that waited for the rest count."""
        wider = self.stack([self, self.blank(0, len(vocabulary))])
        if not len(self.waiting.indices):
            return wider
        words = vocabulary.numbers_of_hashes(self.waiting.indices)
        has_arrived = words >= 0
        rows = self.waiting.entry_rows()[has_arrived]
        noes = SparseRows.from_entries(rows, words[has_arrived], wider.wrong.shape)
        return replace(
            wider,
            wrong=wider.wrong.joined(noes.without(wider.right)),
            waiting=self.waiting.where(~has_arrived),
        )

    def with_words(self, kept: Flags, vocabulary: Vocabulary) -> Self:
        """Only the words that `kept` marks, numbered afresh. Noes to the others wait for them."""
        if kept.all():
            return self
        noes = self.wrong.where(~kept[self.wrong.indices])
        hashes = vocabulary.hashes[noes.indices]
        waiting = SparseRows.from_entries(noes.entry_rows(), hashes, self.waiting.shape)
        return type(self)(
            right=self.right.with_columns(kept),
            confirmed=self.confirmed.with_columns(kept),
            inherited=self.inherited.with_columns(kept),
            wrong=self.wrong.with_columns(kept),
            waiting=self.waiting.joined(waiting),
            is_whole=self.is_whole,
        )

    @property
    def explicit(self) -> "Judgements":
        """Without the inherited words."""
        return self._without_inherited if len(self.inherited.indices) else self

    @cached_property
    def _without_inherited(self) -> "Judgements":
        return replace(
            self,
            right=self.right.without(self.inherited),
            confirmed=self.confirmed.without(self.inherited),
            inherited=SparseRows.blank(*self.right.shape),
        )

    def with_parents(self, tree: KeywordTree) -> "Judgements":
        """A photo that has a word inherits all the words above it, but for any that it rejects."""
        said = self.explicit
        if tree.is_flat:
            return said
        inherited = tree.with_parents(said.right).without(said.right).without(said.wrong)
        from_yeses = inherited.without(tree.with_parents(said.keywords))
        return replace(
            said,
            right=said.right.joined(inherited),
            confirmed=said.confirmed.joined(from_yeses),
            inherited=inherited,
        )

    def merged(self, into: Integers) -> "Judgements":
        """With what is said of each word said of the one that it goes `into`, or dropped for -1."""

        def moved(labels: SparseRows) -> SparseRows:
            labels = labels.where(into[labels.indices] >= 0)
            return SparseRows.from_entries(labels.entry_rows(), into[labels.indices], labels.shape)

        said = self.explicit
        right = moved(said.right)
        return replace(
            said,
            right=right,
            confirmed=right.without(moved(said.keywords)),
            wrong=moved(said.wrong).without(right),
        )
