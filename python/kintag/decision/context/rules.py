"""The fitted rules by which capture time and position give a word, or rule it out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Doubles, Flags, Integers, resized
from kintag.decision.context.nearby import ExampleIndex
from kintag.decision.context.nesting import Nesting
from kintag.decision.context.spaces import PLACE, SEASON, SPACES, TIME, coarse, years_of
from kintag.decision.context.years import YearWords
from kintag.decision.places.drawing import draw_map
from kintag.decision.places.map import PlaceMap
from kintag.sparse import SparseRows

LIKELIER_THAN_NOT = 0.5


class PixelScope(IntEnum):
    """On which photos a word's score from the pixels counts. Model files hold these numbers."""

    ANYWHERE = 0
    NOWHERE = 1
    NEAR_EXAMPLES = 2


class ContextWords(NamedTuple):
    """What time and place imply for some photos, as photos by words.

    Attributes:
        given: The words that they give, with their chances.
        barred: The words whose scores from the pixels do not count.
        least_chance: The chance above which a given word passes the threshold.
    """

    given: SparseRows
    barred: SparseRows
    least_chance: float = LIKELIER_THAN_NOT


@dataclass(frozen=True, eq=False)
class ContextRules:
    """A word is given within its radius of an example, in its year, or where the map has it.

    An example here is one pair of a training photo and a word.

    Attributes:
        years: For each word, the year in its name if its photos were taken then, or else 0.
        year_chances: For each word that is only that year, its chance then. 0 for the others.
        radii: Of shape (words, spaces), in each space's unit. 0 where a word does not use a space.
        chances: Of shape (words, spaces): a word's chance within its radius, or 0 if the pixels
            decide there.
        pixel_scope: For each word, a value of `PixelScope`.
        rows: For each example, its training photo.
        words: For each example, its word.
        captures: For each example, the parts of its capture that the word uses, made `coarse`.
        is_place: For each word, whether it excludes the places that it does not nest with.
        nested: Pairs of a place and one that holds it, where the map alone does not show that.
        place_map: The map of the places that the gazetteer knows, if there are any.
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
        """Return rules that affect none of this many words."""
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
    def of_years(cls, found: YearWords) -> Self:
        """Return rules for the words that name a year, and for no others."""
        scope = np.where(found.is_year, PixelScope.NOWHERE, PixelScope.ANYWHERE).astype(np.int8)
        rules = cls.empty(len(found.years))
        return replace(rules, years=found.years, year_chances=found.chances, pixel_scope=scope)

    def __bool__(self) -> bool:
        return self._has_any_rule

    @cached_property
    def _has_any_rule(self) -> bool:  # Cached, since tagging asks for every photo.
        return bool(self.has_rule.any())

    # Which words have which rules

    @property
    def is_context_only(self) -> Flags:
        """For each word, whether only time or place gives it, and never the pixels."""
        return np.asarray(self.pixel_scope == PixelScope.NOWHERE)

    @property
    def is_restricted(self) -> Flags:
        """For each word, whether there are photos to which the pixels may not give it."""
        has_narrow_scope = self.pixel_scope != PixelScope.ANYWHERE
        return np.asarray(has_narrow_scope | (self.years > 0) | self.is_place)

    @property
    def has_rule(self) -> Flags:
        """For each word, whether time or place affects it at all."""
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
        """The names by which the gazetteer found each mapped word, as `draw_map` takes them."""
        names: dict[int, tuple[str, ...]] = {}
        if self.place_map:
            for word, name in zip(self.place_map.words.tolist(), self.place_map.names, strict=True):
                names[word] = (*names.get(word, ()), name)
        return names

    @property
    def settled_places(self) -> Flags:
        """For each word, whether the map or its examples' positions give it."""
        follows_position = self.is_context_only & (self.radii[:, PLACE] > 0)
        return np.asarray(self.is_mapped | follows_position)

    @property
    def settled_times(self) -> Flags:
        """For each word, whether the capture time alone gives it."""
        follows_time = self.is_context_only & self.radii.any(axis=1) & (self.radii[:, PLACE] == 0)
        return np.asarray((self.year_chances > 0) | (follows_time & ~self.is_place))

    def spaces_of(self, word: int) -> list[str]:
        """Return the names of what gives a word or confines it, if anything does."""
        if self.year_chances[word]:
            return ["year"]
        if self.pixel_scope[word] == PixelScope.NEAR_EXAMPLES:
            return ["pixels on its trip"]
        names = [SPACES[space].name for space in np.flatnonzero(self.radii[word])]
        if self.place_map and word in self.place_map.words:
            names = ["gazetteer", *(name for name in names if name != SPACES[PLACE].name)]
        if names and not self.is_context_only[word]:
            names.append("pixels")
        return names

    def summary(self, names: Sequence[str]) -> dict[str, Any]:
        """Return what gives each word, and how many times and positions are stored, as JSON."""
        words = np.flatnonzero(self.is_context_only | self.radii.any(axis=1)).tolist()
        has_time = ~np.isnan(self.captures[:, 0])
        has_position = ~np.isnan(self.captures[:, 1])
        return {
            "words": {names[word]: self.spaces_of(word) for word in words},
            "times": len(np.unique(self.rows[has_time])),
            "positions": len(np.unique(self.rows[has_position])),
        }

    # Applying the rules to photos

    def words_for(self, captures: Doubles, rows: Integers | None = None) -> ContextWords:
        """Return the words that these captures give and bar.

        Args:
            rows: If these are held-out training photos, their rows.
        """
        if np.isnan(captures).all():  # As for ready vectors. Every photo then gets the same.
            given, barred, _ = self._words_without_capture
            only_row = np.zeros(len(captures), np.int64)
            return ContextWords(given.take(only_row), barred.take(only_row))
        return self._words_for(captures, rows)

    @cached_property
    def _words_without_capture(self) -> ContextWords:
        return self._words_for(np.full((1, self.captures.shape[1]), np.nan), None)

    def _words_for(self, captures: Doubles, rows: Integers | None) -> ContextWords:
        capture_years = years_of(captures)[:, np.newaxis]
        is_year = self.year_chances > 0
        in_their_year = _pairs(is_year, capture_years == self.years[is_year])
        has_year = self.years > 0
        differs = (capture_years != self.years[has_year]) & (capture_years > 0)
        in_another_year = _pairs(has_year, differs)

        on_map = self.on_map(captures)
        nearby = self._examples.nearby(captures, rows)
        is_given = nearby.chances.data > 0
        if self.is_place[nearby.chances.indices].any():
            is_given &= self._nesting.consistent(on_map, nearby)
        given = on_map.joined(nearby.chances.where(is_given))
        given = given.joined(in_their_year.with_data(self.year_chances[in_their_year.indices]))

        is_confined = self.pixel_scope == PixelScope.NEAR_EXAMPLES
        too_far = _pairs(is_confined, nearby.chances.with_columns(is_confined).to_dense(-1) < 0)
        barred = in_another_year.joined(too_far).joined(given.with_data(given.data > 0))

        # The pixels may give a place only to a photo that has no position.
        is_visual_place = self.is_place & ~self.is_context_only
        if is_visual_place.any():
            has_position = np.tile(~np.isnan(captures[:, 1:2]), is_visual_place.sum())
            barred = barred.joined(_pairs(is_visual_place, has_position))
        return ContextWords(given.where(~given.found_in(in_another_year)), barred)

    def on_map(self, captures: Doubles) -> SparseRows:
        """Return photos by the words that the map gives them, each with its chance."""
        if self.place_map is None:
            return SparseRows.blank(len(captures), len(self.years)).with_data(np.empty(0))
        return self.place_map.places_at(captures, len(self.years))

    def near_examples(self, captures: Doubles) -> SparseRows:
        """Return photos by the words that have an example within their radius, with the chance."""
        return self._examples.nearby(captures).chances

    @cached_property
    def _examples(self) -> ExampleIndex:
        return ExampleIndex(
            rows=self.rows,
            words=self.words,
            captures=self.captures,
            radii=self.radii,
            chances=self.chances,
            is_place=self.is_place,
            has_map=self.place_map is not None,
        )

    @cached_property
    def _nesting(self) -> Nesting:
        return Nesting.of(self._examples, self.nested, self.place_map)

    # Changing the rules

    def with_examples(self, rows: Integers, words: NDArray[np.int32], captures: Doubles) -> Self:
        """Add examples. For privacy, only the parts of a capture that its word uses are stored."""
        uses = self.radii[words] > 0
        needs_time = uses[:, SEASON] | uses[:, TIME]
        is_needed = np.column_stack([needs_time, uses[:, PLACE], uses[:, PLACE]])
        captures = np.where(is_needed, coarse(captures), np.nan)
        kept = ~np.isnan(captures).all(axis=1)
        return replace(
            self,
            rows=np.append(self.rows, rows[kept]),
            words=np.append(self.words, words[kept]),
            captures=np.vstack([self.captures, captures[kept]]),
        )

    def only_examples(self, kept: Flags) -> Self:
        """Return the same rules with only the examples that `kept` marks."""
        return replace(
            self, rows=self.rows[kept], words=self.words[kept], captures=self.captures[kept]
        )

    def with_rules_of(self, other: "ContextRules", words: Flags) -> Self:
        """Replace these words' rules and examples with those of `other`. The map stays."""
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
        """Give each word's examples and places to the word that it is merged `into`."""
        rules = replace(self, nested=np.vstack([self.nested, into[self.nested]]).astype(np.int32))

        names = self.mapped_names
        joining = [word for word in names if into[word] != word and self.is_place[into[word]]]
        for word in joining:
            target = int(into[word])
            names[target] = names.get(target, ()) + names.pop(word)
        if joining:
            rules = replace(rules, place_map=draw_map(names))

        words = into[self.words].astype(np.int32)
        moved = words != self.words
        return rules.with_examples(self.rows[moved], words[moved], self.captures[moved])

    def kept(self, words: Flags, removed: Integers) -> Self:
        """Keep only these words and drop the `removed` rows, which ascend. Both are renumbered."""
        new_numbers = np.cumsum(words, dtype=np.int32) - 1
        place_map = self.place_map
        if place_map and not words[place_map.words].all():
            # The old map's points would still reveal where the dropped places lie.
            names = self.mapped_names
            place_map = draw_map({word: names[word] for word in names if words[word]})
        if place_map and not words.all():
            place_map = replace(place_map, words=new_numbers[place_map.words])

        def of_kept_words(values: NDArray[Any]) -> NDArray[Any]:
            return np.asarray(resized(values, len(words))[words])

        rest = self.only_examples(words[self.words] & ~np.isin(self.rows, removed))
        return replace(
            rest,
            years=of_kept_words(self.years),
            year_chances=of_kept_words(self.year_chances),
            radii=of_kept_words(self.radii),
            chances=of_kept_words(self.chances),
            pixel_scope=of_kept_words(self.pixel_scope),
            is_place=of_kept_words(self.is_place),
            rows=rest.rows - np.searchsorted(removed, rest.rows),
            words=new_numbers[rest.words],
            nested=new_numbers[self.nested[words[self.nested].all(axis=1)]],
            place_map=place_map,
        )

    def places_affected(self, changed: Flags, earlier: "ContextRules | None") -> Flags:
        """For each word, whether it is a place whose answers may differ from `earlier` rules'.

        Places exclude each other, so one `changed` place can affect all that have examples.
        """
        if earlier is None or earlier.place_map is not self.place_map:
            return self.is_place
        has_examples = np.bincount(self.words, minlength=len(changed)) > 0
        return np.asarray(self.is_place & has_examples & (changed & self.is_place).any())


def _pairs(words: Flags, holds: Flags) -> SparseRows:
    """Return photos by all words, from a dense matrix of photos by the marked `words` alone."""
    photos, columns = np.nonzero(holds)
    return SparseRows.from_entries(photos, np.flatnonzero(words)[columns], (len(holds), len(words)))
