"""Which words the owner has marked right or wrong on each photo."""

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
    """The judgements of one photo, with words as numbers or as text.

    Attributes:
        keywords: The words that it was given when it was keyworded as a whole.
        confirmed: The words that were confirmed one by one.
        wrong: The words that were rejected.
        waiting: The `word_hash` of each rejected word that the vocabulary lacks.
    """

    keywords: frozenset[Word] = frozenset()
    confirmed: frozenset[Word] = frozenset()
    wrong: frozenset[Word] = frozenset()
    waiting: frozenset[int] = frozenset()

    @property
    def right(self) -> frozenset[Word]:
        """Its keywords and its confirmed words."""
        return self.keywords | self.confirmed

    @property
    def is_whole(self) -> bool:
        """Whether the words that it lacks count as wrong. That ends with its last keyword."""
        return bool(self.keywords)

    @property
    def is_empty(self) -> bool:
        """Whether it has no judgement at all."""
        return not any(self)

    def updated(self, later: "PhotoJudgements[Word]") -> "PhotoJudgements[Word]":
        """Add later judgements, which prevail where the two disagree."""
        keywords = (self.keywords - later.wrong) | later.keywords
        return PhotoJudgements(
            keywords=keywords,
            confirmed=((self.confirmed - later.wrong) | later.confirmed) - keywords,
            wrong=(self.wrong | later.wrong) - later.right,
            waiting=self.waiting | later.waiting,
        )


@dataclass(frozen=True, eq=False)
class Judgements:
    """The labels of `Examples` as sparse matrices, with words numbered by a `Vocabulary`.

    A *whole* photo was keyworded as a whole, so the words that it lacks are wrong. Any photo may
    also have *verdicts*: a yes or a no that was given to one word.

    Attributes:
        right: Photos by the words that are right.
        confirmed: Those entries of `right` that come from a verdict. On a photo that is not whole,
            that is all of them.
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
        """Build from ordinary labels: every photo is whole, and there is no verdict."""
        photos, words = labels.shape
        return replace(cls.blank(photos, words), right=labels, is_whole=np.ones(photos, bool))

    @classmethod
    def blank(cls, photos: int, words: int) -> Self:
        """Return the judgements of photos that nobody has judged."""
        nothing = SparseRows.blank(photos, words)
        none_waiting = SparseRows.blank(photos, WORD_HASHES)
        return cls(nothing, nothing, nothing, nothing, none_waiting, np.zeros(photos, bool))

    @classmethod
    def of_rows(cls, rows: Sequence[PhotoJudgements[int]], words: int) -> Self:
        """Build from each photo's judgements, as `of_photo` returns them."""
        return cls(
            right=SparseRows.from_sets((photo.right for photo in rows), words),
            confirmed=SparseRows.from_sets((photo.confirmed for photo in rows), words),
            inherited=SparseRows.blank(len(rows), words),
            wrong=SparseRows.from_sets((photo.wrong for photo in rows), words),
            waiting=SparseRows.from_sets((photo.waiting for photo in rows), WORD_HASHES),
            is_whole=np.array([photo.is_whole for photo in rows], bool),
        )

    @classmethod
    def stack(cls, parts: Sequence["Judgements"]) -> Self:
        """Concatenate the parts' photos. The result has the words of the part that has most."""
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
        """The entries of `right` that come from no verdict. Only whole photos have any."""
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
        """Return the rows of `right` that belong to whole photos."""
        if self.is_whole.all():
            return self.right
        return self.right.take(np.flatnonzero(self.is_whole))

    def of_photo(self, row: int) -> PhotoJudgements[int]:
        """Return one photo's judgements, without the words that it has inherited."""
        explicit = self.explicit
        return PhotoJudgements(
            keywords=frozenset(explicit.keywords.columns_of(row)),
            confirmed=frozenset(explicit.confirmed.columns_of(row)),
            wrong=frozenset(explicit.wrong.columns_of(row)),
            waiting=frozenset(explicit.waiting.columns_of(row)),
        )

    def take(self, rows: Integers) -> Self:
        """Return the given photos, in the given order."""
        return type(self)(
            right=self.right.take(rows),
            confirmed=self.confirmed.take(rows),
            inherited=self.inherited.take(rows),
            wrong=self.wrong.take(rows),
            waiting=self.waiting.take(rows),
            is_whole=self.is_whole[rows],
        )

    def extended(self, vocabulary: Vocabulary) -> Self:
        """Widen to a vocabulary with more words at its end, and apply waiting rejections."""
        wider = self.stack([self, self.blank(0, len(vocabulary))])
        if not len(self.waiting.indices):
            return wider
        words = vocabulary.numbers_of_hashes(self.waiting.indices)
        has_arrived = words >= 0
        rows = self.waiting.entry_rows()[has_arrived]
        rejections = SparseRows.from_entries(rows, words[has_arrived], wider.wrong.shape)
        return replace(
            wider,
            wrong=wider.wrong.joined(rejections.without(wider.right)),
            waiting=self.waiting.where(~has_arrived),
        )

    def with_words(self, kept: Flags, vocabulary: Vocabulary) -> Self:
        """Keep and renumber the `kept` words. Rejections of the others move to `waiting`."""
        if kept.all():
            return self
        rejections = self.wrong.where(~kept[self.wrong.indices])
        hashes = vocabulary.hashes[rejections.indices]
        waiting = SparseRows.from_entries(rejections.entry_rows(), hashes, self.waiting.shape)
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
        """The judgements that the owner made, without the inherited words."""
        if not len(self.inherited.indices):
            return self
        return self._without_inherited

    @cached_property
    def _without_inherited(self) -> "Judgements":
        return replace(
            self,
            right=self.right.without(self.inherited),
            confirmed=self.confirmed.without(self.inherited),
            inherited=SparseRows.blank(*self.right.shape),
        )

    def with_parents(self, tree: KeywordTree) -> "Judgements":
        """Give each photo all the words above its own, except any that it rejects."""
        explicit = self.explicit
        if tree.is_flat:
            return explicit
        inherited = (
            tree.with_parents(explicit.right).without(explicit.right).without(explicit.wrong)
        )
        from_verdicts = inherited.without(tree.with_parents(explicit.keywords))
        return replace(
            explicit,
            right=explicit.right.joined(inherited),
            confirmed=explicit.confirmed.joined(from_verdicts),
            inherited=inherited,
        )

    def merged(self, into: Integers) -> "Judgements":
        """Move each word's judgements to the word that it goes `into`, or drop them for -1."""

        def moved(labels: SparseRows) -> SparseRows:
            labels = labels.where(into[labels.indices] >= 0)
            return SparseRows.from_entries(labels.entry_rows(), into[labels.indices], labels.shape)

        explicit = self.explicit
        right = moved(explicit.right)
        return replace(
            explicit,
            right=right,
            confirmed=right.without(moved(explicit.keywords)),
            wrong=moved(explicit.wrong).without(right),
        )
