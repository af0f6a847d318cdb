"""Which words are given by time or place, and the little that is kept of their photos."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import permutations
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Doubles, Flags, Integers, resized
from kintag.decision.constants import CONSTANTS
from kintag.decision.context.nesting import Nesting
from kintag.decision.context.spaces import PLACE, SPACES, WordPoints, coarse, on_the_globe, years_of
from kintag.decision.places.drawing import draw_map
from kintag.decision.places.gazetteer import Level
from kintag.decision.places.map import PlaceMap
from kintag.sparse import SparseRows

YEAR = re.compile(r"(?<![0-9])(?:19|20)[0-9]{2}(?![0-9])")
"""A year within a word."""

LIKELIER_THAN_NOT = 0.5


class PixelScope(IntEnum):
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


class _ExampleGroup(NamedTuple):
    """The examples that are searched together, and how far each word radii from them."""

    space: int
    points_of: Callable[[Doubles], Doubles]
    examples: WordPoints
    radii: Doubles


@dataclass(frozen=True, eq=False)
class ContextRules:
    """A word is given within its reach of an example, in its year, or where the map has it.

    Attributes:
        years: For each word, the year in its name if its photos were taken then, or else 0.
        year_chances: For each word that is only that year, its chance then. 0 for the others.
        radii: Of shape (words, spaces). 0 where a word does not use a space.
        chances: Likewise: a word's chance within that reach, or 0 if the pixels decide there.
        pixel_scope: For each word, a value of `Pixels`.
        rows: For each example, its training photo.
        words: For each example, its word.
        captures: For each example, the parts of its capture that the word uses, made coarse.
        is_place: For each word, whether it excludes the places that it does not nest with.
        nested: Pairs of a place and one that holds it, where the map alone does not say so.
        place_map: Of the places that the gazetteer knows, if there are any.
    """

    years: Integers
    year_chances: Doubles
    radii: Doubles
    chances: Doubles
    pixel_scope: NDArray[np.int8]
    rows: Integers
    words: NDArray[np.int32]
    captures: Doubles
    is_place: Flags
    nested: NDArray[np.int32]
    place_map: PlaceMap | None = None

    @classmethod
    def empty(cls, words: int) -> Self:
        """One that tells none of this many words."""
        return cls(
            years=np.zeros(words, np.int64),
            year_chances=np.zeros(words),
            radii=np.zeros((words, len(SPACES))),
            chances=np.zeros((words, len(SPACES))),
            pixel_scope=np.zeros(words, np.int8),
            rows=np.empty(0, np.int64),
            words=np.empty(0, np.int32),
            captures=np.empty((0, 3)),
            is_place=np.zeros(words, bool),
            nested=np.empty((0, 2), np.int32),
        )

    @classmethod
    def of_years(
        cls,
        names: Sequence[str],
        is_time: Flags,
        right: SparseRows,
        wrong: SparseRows,
        is_whole: Flags,
        captures: Doubles,
    ) -> Self:
        """With no example, and only the words that repeat their photos' year.

        A word is `wrong` where that says so, and on the `is_whole` photos that lack it. One that
        is only a year, and has no parent or `is_time`, needs no example. Nor does one
        such as `2019|Paris`, to be kept to its year.
        """
        found = [set(YEAR.findall(name)) for name in names]
        named = np.array([int(min(it)) if len(it) == 1 else 0 for it in found], np.int64)
        taken = years_of(captures)

        def count_in_named_year(labels: SparseRows, among: Flags) -> Doubles:
            photos = labels.entry_rows()
            counts = among[photos] & (taken[photos] == named[labels.indices])
            return np.bincount(labels.indices, counts, len(names)).astype(np.float64)

        dated = np.bincount(right.indices, taken[right.entry_rows()] > 0, len(names))
        yeses = count_in_named_year(right, taken > 0)
        alone = np.array(
            [bool(YEAR.fullmatch(it.rpartition("|")[2].strip())) for it in names], bool
        )
        is_presumed = alone & (is_time | np.array(["|" not in name for name in names], bool))
        under_a_year = np.array([bool(YEAR.search(it.rpartition("|")[0])) for it in names], bool)
        is_untried = (dated == 0) & (right.column_counts() < CONSTANTS.fewest_judged)
        is_untried &= is_presumed | under_a_year
        years = named * (is_untried | (yeses >= np.maximum(CONSTANTS.year_agreement * dated, 1)))
        is_year = alone & (years > 0)

        judged = np.bincount(taken[is_whole], minlength=2100)[years]
        judged = judged + sum(count_in_named_year(it, ~is_whole) for it in (right, wrong))
        # Until the owner is seen to use a listed year, its absence says nothing.
        is_unused = is_presumed & (yeses < CONSTANTS.fewest_for_context)
        judged = np.where(is_unused, yeses + count_in_named_year(wrong, taken > 0), judged)
        prior = np.where(is_presumed, CONSTANTS.year_chance, 0.5)
        prior_photos = np.where(is_presumed, CONSTANTS.year_chance_photos, 1)
        return replace(
            cls.empty(len(names)),
            years=years,
            year_chances=is_year * (yeses + prior * prior_photos) / (judged + prior_photos),
            pixel_scope=np.where(is_year, PixelScope.NOWHERE, PixelScope.ANYWHERE).astype(np.int8),
        )

    def __bool__(self) -> bool:
        return self._has_any_rule

    @cached_property
    def _has_any_rule(self) -> bool:  # Tagging asks for every photo.
        return bool(self.has_rule.any())

    @property
    def is_context_only(self) -> Flags:
        """For each word, whether it is given by this alone."""
        return np.asarray(self.pixel_scope == PixelScope.NOWHERE)

    @property
    def is_restricted(self) -> Flags:
        """For each word, whether there are photos to which the pixels may not give it."""
        return np.asarray(
            (self.pixel_scope != PixelScope.ANYWHERE) | (self.years > 0) | self.is_place
        )

    @property
    def has_rule(self) -> Flags:
        """For each word, whether time or place has any say in it."""
        return np.asarray(self.is_restricted | self.radii.any(axis=1))

    @property
    def is_mapped(self) -> Flags:
        """For each word, whether the map gives it."""
        is_mapped = np.zeros(len(self.years), bool)
        if self.place_map:
            is_mapped[self.place_map.words] = True
        return is_mapped

    @property
    def mapped_names(self) -> dict[int, tuple[str, ...]]:
        """What `draw_map` would draw the map from."""
        names: dict[int, tuple[str, ...]] = {}
        if self.place_map:
            for word, name in zip(self.place_map.words.tolist(), self.place_map.names, strict=True):
                names[word] = (*names.get(word, ()), name)
        return names

    @property
    def settled_places(self) -> Flags:
        """For each word, whether the map or its examples' positions give it."""
        return np.asarray(self.is_mapped | (self.is_context_only & (self.radii[:, PLACE] > 0)))

    @property
    def settled_times(self) -> Flags:
        """For each word, whether the capture time alone gives it."""
        follows_time = self.is_context_only & self.radii.any(axis=1) & (self.radii[:, PLACE] == 0)
        return np.asarray((self.year_chances > 0) | (follows_time & ~self.is_place))

    def with_examples(self, rows: Integers, words: NDArray[np.int32], captures: Doubles) -> Self:
        """With what these words need of these photos' captures, and no more."""
        uses = self.radii[words] > 0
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
        """With `other`'s rules and examples for these words, in place of its own. The map stays."""
        taken = other.only_examples(words[other.words])
        merged = replace(
            self.only_examples(~words[self.words]),
            years=np.where(words, other.years, self.years),
            year_chances=np.where(words, other.year_chances, self.year_chances),
            radii=np.where(words[:, np.newaxis], other.radii, self.radii),
            chances=np.where(words[:, np.newaxis], other.chances, self.chances),
            pixel_scope=np.where(words, other.pixel_scope, self.pixel_scope),
            is_place=np.where(words, other.is_place, self.is_place),
            nested=self.nested[~words[self.nested[:, 0]]],
        )
        return merged.with_examples(taken.rows, taken.words, taken.captures)

    def merged(self, into: Integers) -> Self:
        """With each word's examples and places given to the word that it goes `into` as well."""
        words = into[self.words].astype(np.int32)
        moved = words != self.words
        rules = replace(self, nested=np.vstack([self.nested, into[self.nested]]).astype(np.int32))
        names = self.mapped_names
        if joining := [word for word in names if into[word] != word and self.is_place[into[word]]]:
            for word in joining:
                names[int(into[word])] = names.get(int(into[word]), ()) + names.pop(word)
            rules = replace(rules, place_map=draw_map(names))
        return rules.with_examples(self.rows[moved], words[moved], self.captures[moved])

    def kept(self, words: Flags, removed: Integers) -> Self:
        """With only these words, and without the `removed` rows, which ascend."""
        rest = self.only_examples(words[self.words] & ~np.isin(self.rows, removed))
        by_word = ("years", "year_chances", "radii", "chances", "pixel_scope", "is_place")
        numbers, place_map = np.cumsum(words, dtype=np.int32) - 1, self.place_map
        if place_map and not words[place_map.words].all():  # It would show where the others lay.
            place_map = draw_map({at: it for at, it in self.mapped_names.items() if words[at]})
        if place_map and not words.all():
            place_map = replace(place_map, words=numbers[place_map.words])
        return replace(
            rest,
            rows=rest.rows - np.searchsorted(removed, rest.rows),
            words=numbers[rest.words],
            nested=numbers[self.nested[words[self.nested].all(axis=1)]],
            place_map=place_map,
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
        on_map, (reached, distances) = self.on_map(captures), self._reached(captures, rows)
        is_given = reached.data > 0
        if self.is_place[reached.indices].any():
            is_given &= self._nesting.consistent(on_map, reached, distances)
        given = on_map.joined(reached.where(is_given))
        given = given.joined(in_year.with_data(self.year_chances[in_year.indices]))

        is_confined = self.pixel_scope == PixelScope.NEAR_EXAMPLES
        too_far = among(is_confined, reached.with_columns(is_confined).to_dense(-1) < 0)
        barred = other_year.joined(too_far).joined(given.with_data(given.data > 0))
        if (
            is_also_seen := self.is_place & ~self.is_context_only
        ).any():  # But only without a position.
            has_position = np.tile(~np.isnan(captures[:, 1:2]), is_also_seen.sum())
            barred = barred.joined(among(is_also_seen, has_position))
        return ContextWords(given.where(~given.found_in(other_year)), barred)

    def on_map(self, captures: Doubles) -> SparseRows:
        """Photos by the words that the map gives them, each with its chance."""
        if self.place_map is None:
            return SparseRows.blank(len(captures), len(self.years)).with_data(np.empty(0))
        return self.place_map.places_at(captures, len(self.years))

    def near_examples(self, captures: Doubles) -> SparseRows:
        """Photos by the words whose examples reach them, each with its chance there."""
        return self._reached(captures, None)[0]

    def _reached(self, captures: Doubles, rows: Integers | None) -> tuple[SparseRows, Doubles]:
        """And for each entry, the distance to the word's nearest example."""
        own = np.full(len(captures), -1) if rows is None else rows
        reached = SparseRows.blank(len(captures), len(self.years)).with_data(np.empty(0))
        distances = reached
        for space, points_of, examples, radii in self._examples:
            near = examples.nearest(points_of(captures), own, radii.max(), len(self.years))
            photo, word = near.entry_rows(), near.indices
            is_reached = near.data <= radii[word]
            for earlier in self._followed_spaces:
                if earlier < space:
                    has_value = ~np.isnan(SPACES[earlier].points(captures)[:, 0])
                    is_reached &= ~(has_value[photo] & (self.radii[word, earlier] > 0))
            reached = reached.joined(near.with_data(self.chances[word, space]).where(is_reached))
            distances = distances.joined(near.where(is_reached))
        return reached, distances.data

    def places_affected(self, changed: Flags, earlier: "ContextRules | None") -> Flags:
        """The places that may be given otherwise than by earlier rules, if these words changed."""
        if earlier is None or earlier.place_map is not self.place_map:
            return self.is_place
        has_examples = np.bincount(self.words, minlength=len(changed)) > 0
        return np.asarray(self.is_place & has_examples & (changed & self.is_place).any())

    def spaces_of(self, word: int) -> list[str]:
        """The names of what gives a word or confines it, if anything does."""
        if self.year_chances[word]:
            return ["year"]
        if self.pixel_scope[word] == PixelScope.NEAR_EXAMPLES:
            return ["pixels on its trip"]
        used = [it.name for it, reach in zip(SPACES, self.radii[word], strict=True) if reach]
        if self.place_map and word in self.place_map.words:
            used = ["gazetteer", *(name for name in used if name != SPACES[PLACE].name)]
        return [*used, "pixels"] if used and not self.is_context_only[word] else used

    def summary(self, names: Sequence[str]) -> dict[str, Any]:
        """What tells each word, and how many photos' times and positions are held, as JSON."""
        timed, placed = (len(np.unique(self.rows[~np.isnan(it)])) for it in self.captures.T[:2])
        ruled = np.flatnonzero(self.is_context_only | self.radii.any(axis=1)).tolist()
        words = {names[word]: self.spaces_of(word) for word in ruled}
        return {"words": words, "times": timed, "positions": placed}

    @cached_property
    def _examples(self) -> list[_ExampleGroup]:
        groups = []
        for at, space in enumerate(SPACES):
            points, radii = space.points(self.captures), self.radii[:, at]
            # A place is measured from the photo's own position, so that the nearest one can win.
            is_exact = self.is_place & (at == PLACE) & (radii > 0)
            for points_of, of_group in (
                (space.points, radii * ~is_exact),
                (on_the_globe, np.maximum(radii, CONSTANTS.place_km) * is_exact),
            ):
                if (used := (of_group[self.words] > 0) & ~np.isnan(points[:, 0])).any():
                    examples = WordPoints.of(points[used], self.words[used], self.rows[used])
                    groups.append(_ExampleGroup(at, points_of, examples, of_group))
        return groups

    @cached_property
    def _followed_spaces(self) -> set[int]:
        spaces = {group.space for group in self._examples}
        return spaces | {PLACE} if self.place_map else spaces

    @cached_property
    def _nesting(self) -> Nesting:
        """Beyond `nested` and the map: places that share an example, or cover one another's."""
        is_taught = self.is_place & ~self.is_mapped
        pairs = {(inner, outer) for inner, outer in self.nested.tolist()}
        of_row = defaultdict[int, list[int]](list)
        of_places = self.only_examples(self.is_place[self.words])
        for row, word in zip(of_places.rows.tolist(), of_places.words.tolist(), strict=True):
            of_row[row].append(word)
        for words in set(map(tuple, of_row.values())):
            pairs.update(it for it in permutations(words, 2) if is_taught[it[0]])

        placed = self.only_examples(is_taught[self.words] & ~np.isnan(self.captures[:, 1]))
        reached = self.near_examples(placed.captures)
        found = np.column_stack([placed.words[reached.entry_rows()], reached.indices])
        found, counts = np.unique(found, axis=0, return_counts=True)
        is_covered = counts == np.bincount(placed.words, minlength=len(is_taught))[found[:, 0]]
        is_covered &= self.radii[found[:, 1], PLACE] >= CONSTANTS.wide_place_km
        is_covered &= self.radii[found[:, 1], PLACE] > self.radii[found[:, 0], PLACE]
        pairs.update(map(tuple, found[is_covered].tolist()))

        is_country = np.zeros(len(is_taught), bool)
        if self.place_map:
            pairs |= self.place_map.overlaps()
            is_country[self.place_map.words] = self.place_map.levels <= Level.COUNTRY
        return Nesting(
            pairs=pairs | {(outer, inner) for inner, outer in pairs},
            is_place=self.is_place,
            is_wide=self.radii[:, PLACE] >= CONSTANTS.wide_place_km,
            is_unlocated=self.radii[:, PLACE] == 0,
            is_country=is_country,
        )
