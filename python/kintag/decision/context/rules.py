"""Which words are given by time or place, and the little that is kept of their photos."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Doubles, Flags, Integers, resized
from kintag.decision.constants import CONSTANTS
from kintag.decision.context.spaces import PLACE, SPACES, WordPoints, coarse, years_of
from kintag.sparse import SparseRows

_YEAR = re.compile(r"(?<![0-9])(?:19|20)[0-9]{2}(?![0-9])")

LIKELIER_THAN_NOT = 0.5


class Pixels(IntEnum):
    """Where a word's score from the pixels counts. Model files hold these numbers."""

    ANYWHERE = 0
    NOWHERE = 1
    NEAR_EXAMPLES = 2


class ContextWords(NamedTuple):
    """What time and place say of some photos, as photos by words.

    Attributes:
        given: The chances of the words that they give.
        barred: The words whose scores from the pixels do not count.
        least_chance: The chance above which a given word passes the threshold.
    """

    given: SparseRows
    barred: SparseRows
    least_chance: float = LIKELIER_THAN_NOT


@dataclass(frozen=True, eq=False)
class ContextRules:
    """A word is given within its reach of one of its examples, or throughout the year it names.

    Attributes:
        years: For each word, the year in its name if its photos were taken then, or else 0.
        year_chances: For each word that is only that year, its chance then. 0 for the others.
        reaches: Of shape (words, spaces). 0 where a word does not use a space.
        chances: Likewise: a word's chance within that reach, or 0 if the pixels decide there.
        pixels: For each word, a value of `Pixels`.
        rows: For each example, its training photo.
        words: For each example, its word.
        captures: For each example, the parts of its capture that the word uses, made coarse.
    """

    years: Integers
    year_chances: Doubles
    reaches: Doubles
    chances: Doubles
    pixels: NDArray[np.int8]
    rows: Integers
    words: NDArray[np.int32]
    captures: Doubles

    @classmethod
    def empty(cls, words: int) -> Self:
        """One that tells none of this many words."""
        return cls(
            years=np.zeros(words, np.int64),
            year_chances=np.zeros(words),
            reaches=np.zeros((words, len(SPACES))),
            chances=np.zeros((words, len(SPACES))),
            pixels=np.zeros(words, np.int8),
            rows=np.empty(0, np.int64),
            words=np.empty(0, np.int32),
            captures=np.empty((0, 3)),
        )

    @classmethod
    def of_years(
        cls,
        names: Sequence[str],
        right: SparseRows,
        wrong: SparseRows,
        is_whole: Flags,
        captures: Doubles,
    ) -> Self:
        """With no example, and only the words that repeat their photos' year.

        A word is `wrong` where that says so, and on the `is_whole` photos that lack it.
        """
        found = [set(_YEAR.findall(name)) for name in names]
        named = np.array([int(min(it)) if len(it) == 1 else 0 for it in found], np.int64)
        taken = years_of(captures)

        def count_in_named_year(labels: SparseRows, among: Flags) -> Doubles:
            photos = labels.entry_rows()
            counts = among[photos] & (taken[photos] == named[labels.indices])
            return np.bincount(labels.indices, counts, len(names)).astype(np.float64)

        dated = np.bincount(right.indices, taken[right.entry_rows()] > 0, len(names))
        yeses = count_in_named_year(right, taken > 0)
        years = named * (yeses >= np.maximum(CONSTANTS.year_agreement * dated, 1))
        judged = np.bincount(taken[is_whole], minlength=2100)[years]
        judged = judged + sum(count_in_named_year(it, ~is_whole) for it in (right, wrong))
        alone = [bool(_YEAR.fullmatch(name.rpartition("|")[2].strip())) for name in names]
        is_year = np.array(alone, bool) & (years > 0)
        return replace(
            cls.empty(len(names)),
            years=years,
            year_chances=is_year * (yeses + 0.5) / (judged + 1),
            pixels=np.where(is_year, Pixels.NOWHERE, Pixels.ANYWHERE).astype(np.int8),
        )

    def __bool__(self) -> bool:
        return bool(self.years.any() or self.reaches.any())

    @property
    def tells(self) -> Flags:
        """For each word, whether it is given by this alone."""
        return np.asarray(self.pixels == Pixels.NOWHERE)

    @property
    def limits(self) -> Flags:
        """For each word, whether there are photos to which the pixels may not give it."""
        return np.asarray((self.pixels != Pixels.ANYWHERE) | (self.years > 0))

    @property
    def ruled(self) -> Flags:
        """For each word, whether time or place has any say in it."""
        return np.asarray(self.limits | self.reaches.any(axis=1))

    def with_examples(self, rows: Integers, words: NDArray[np.int32], captures: Doubles) -> Self:
        """With what these words need of these photos' captures, and no more."""
        uses = self.reaches[words] > 0
        needed = [np.delete(uses, PLACE, axis=1).any(axis=1), uses[:, PLACE], uses[:, PLACE]]
        captures = np.where(np.column_stack(needed), coarse(captures), np.nan)
        kept = ~np.isnan(captures).all(axis=1)
        return replace(
            self,
            rows=np.append(self.rows, rows[kept]),
            words=np.append(self.words, words[kept]),
            captures=np.vstack([self.captures, captures[kept]]),
        )

    def only_examples(self, kept: Flags) -> Self:
        """With the same rules, and some of the examples."""
        return replace(
            self, rows=self.rows[kept], words=self.words[kept], captures=self.captures[kept]
        )

    def with_rules_of(self, other: "ContextRules", words: Flags) -> Self:
        """With `other`'s rules and examples for these words, in place of its own."""
        taken = other.only_examples(words[other.words])
        merged = replace(
            self.only_examples(~words[self.words]),
            years=np.where(words, other.years, self.years),
            year_chances=np.where(words, other.year_chances, self.year_chances),
            reaches=np.where(words[:, np.newaxis], other.reaches, self.reaches),
            chances=np.where(words[:, np.newaxis], other.chances, self.chances),
            pixels=np.where(words, other.pixels, self.pixels),
        )
        return merged.with_examples(taken.rows, taken.words, taken.captures)

    def merged(self, into: Integers) -> Self:
        """With each word's examples given to the word that it goes `into` as well."""
        words = into[self.words].astype(np.int32)
        moved = words != self.words
        return self.with_examples(self.rows[moved], words[moved], self.captures[moved])

    def kept(self, words: Flags, removed: Integers) -> Self:
        """With only these words, and without the `removed` rows, which ascend."""
        rest = self.only_examples(words[self.words] & ~np.isin(self.rows, removed))
        by_word = ("years", "year_chances", "reaches", "chances", "pixels")
        return replace(
            rest,
            rows=rest.rows - np.searchsorted(removed, rest.rows),
            words=(np.cumsum(words, dtype=np.int32) - 1)[rest.words],
            **{name: resized(getattr(self, name), len(words))[words] for name in by_word},
        )

    def words_for(self, captures: Doubles, rows: Integers | None = None) -> ContextWords:
        """What these captures give and bar. Held-out training photos come with their `rows`."""
        shape, taken = (len(captures), len(self.years)), years_of(captures)[:, np.newaxis]

        def among(words: Flags, holds: Flags) -> SparseRows:
            photos, columns = np.nonzero(holds)
            return SparseRows.from_entries(photos, np.flatnonzero(words)[columns], shape)

        is_year, has_year = self.year_chances > 0, self.years > 0
        in_year = among(is_year, taken == self.years[is_year])
        other_year = among(has_year, (taken != self.years[has_year]) & (taken > 0))
        reached = self.reached(captures, rows)
        given = reached.where(reached.data > 0)
        given = given.joined(in_year.with_data(self.year_chances[in_year.indices]))

        is_confined = self.pixels == Pixels.NEAR_EXAMPLES
        too_far = among(is_confined, reached.with_columns(is_confined).to_dense(-1) < 0)
        barred = other_year.joined(too_far).joined(given.with_data(given.data > 0))
        return ContextWords(given.where(~given.found_in(other_year)), barred)

    def reached(self, captures: Doubles, rows: Integers | None = None) -> SparseRows:
        """Photos by the words that reach them, each with its chance there."""
        own = np.full(len(captures), -1) if rows is None else rows
        reached = SparseRows.blank(len(captures), len(self.years)).with_data(np.empty(0))
        earlier: list[tuple[int, Flags]] = []
        for space, examples in self._examples.items():
            points, reaches = SPACES[space].points(captures), self.reaches[:, space]
            near = examples.nearest(points, own, reaches.max(), len(self.years))
            photo, word = near.entry_rows(), near.indices
            is_reached = near.data <= reaches[word]
            for other, has_value in earlier:
                is_reached &= ~(has_value[photo] & (self.reaches[word, other] > 0))
            reached = reached.joined(near.with_data(self.chances[word, space]).where(is_reached))
            earlier.append((space, ~np.isnan(points[:, 0])))
        return reached

    def settled_kinds(self) -> NDArray[np.int8]:
        """For each word, 2 if its position tells it, 3 if its time does, and otherwise -1."""
        return np.where(self.tells, np.where(self.reaches[:, PLACE] > 0, 2, 3), -1).astype(np.int8)

    def spaces_of(self, word: int) -> list[str]:
        """The names of what gives a word or confines it, if anything does."""
        if self.year_chances[word]:
            return ["year"]
        if self.pixels[word] == Pixels.NEAR_EXAMPLES:
            return ["pixels on its trip"]
        used = [it.name for it, reach in zip(SPACES, self.reaches[word], strict=True) if reach]
        return [*used, "pixels"] if used and not self.tells[word] else used

    def summary(self, names: Sequence[str]) -> dict[str, Any]:
        """What tells each word, and how many photos' times and positions are held, as JSON."""
        timed, placed = (len(np.unique(self.rows[~np.isnan(it)])) for it in self.captures.T[:2])
        ruled = np.flatnonzero(self.tells | self.reaches.any(axis=1)).tolist()
        words = {names[word]: self.spaces_of(word) for word in ruled}
        return {"words": words, "times": timed, "positions": placed}

    @cached_property
    def _examples(self) -> dict[int, WordPoints]:
        examples = {}
        for at, space in enumerate(SPACES):
            points = space.points(self.captures)
            if (used := (self.reaches[self.words, at] > 0) & ~np.isnan(points[:, 0])).any():
                examples[at] = WordPoints.of(points[used], self.words[used], self.rows[used])
        return examples
