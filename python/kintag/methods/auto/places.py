"""Rules for the words that are taken for places or years. Their kind stands in for examples.

Screening lets time or place tell a word once examples have shown that they do. A place needs no
such proof: the map gives it, or else its first example.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Doubles, Flags
from kintag.data.judgements import Judgements
from kintag.data.kinds import Kind
from kintag.data.tree import NO_PARENT
from kintag.data.vocabulary import Vocabulary
from kintag.decision.constants import CONSTANTS
from kintag.decision.context.rules import ContextRules, PixelScope
from kintag.decision.context.spaces import PLACE, SEASON, TIME, coarse, exact_hours, unique_rows
from kintag.decision.decision import Decision
from kintag.decision.learnability import Reason
from kintag.decision.places.drawing import draw_map
from kintag.decision.places.lookup import find_places, may_be_another
from kintag.sparse import SparseRows


class JudgedCaptures(NamedTuple):
    """A model's words and photos.

    Attributes:
        kinds: What each word is presumed to be.
        has_capture: For each photo, whether its capture was read. If not, that is NaN.
    """

    vocabulary: Vocabulary
    kinds: NDArray[np.int8]
    judgements: Judgements
    captures: Doubles
    has_capture: Flags

    @property
    def names(self) -> Sequence[str]:
        """The words."""
        return self.vocabulary.words

    def own_examples(self, inherits: Flags) -> SparseRows:
        """Photos by words. A parent that `inherits` has its children's photos too, and no other."""
        right, parents = self.judgements.right, self.vocabulary.tree.parents
        children = right.where(parents[right.indices] != NO_PARENT)
        rows, columns = children.entry_rows(), parents[children.indices]
        by_a_child = right.found_in(SparseRows.from_entries(rows, columns, right.shape))
        return right.where(inherits[right.indices] | ~by_a_child)

    def all_read(self, labels: SparseRows) -> Flags:
        """For each word, whether the captures of all its photos in `labels` are at hand."""
        return np.asarray(labels.where(~self.has_capture[labels.entry_rows()]).column_counts() == 0)

    def placed(self, labels: SparseRows, words: Flags) -> SparseRows:
        """The entries of these words whose photos have a position at hand."""
        has_position = ~np.isnan(self.captures[:, 1])
        return labels.where(words[labels.indices] & has_position[labels.entry_rows()])

    def year_rules(self, words: Flags) -> ContextRules:
        """With only those of these words that repeat their photos' year."""
        names = [name if wanted else "" for name, wanted in zip(self.names, words, strict=True)]
        said, is_time = self.judgements, self.kinds == Kind.TIME
        return ContextRules.of_years(
            names, is_time, said.right, said.wrong, said.is_whole, self.captures
        )


def with_unjudged_words(
    decision: Decision,
    vocabulary: Vocabulary,
    kinds: NDArray[np.int8],
    judgements: Judgements,
    *,
    may_keep: bool,
) -> Decision:
    """With rules for the places and years that have none, and of which nothing has been said."""
    names = vocabulary.words
    rules = decision.context or ContextRules.empty(len(names))
    withheld = np.zeros(len(names), np.int8) if decision.withheld is None else decision.withheld
    is_unjudged = judgements.right.column_counts() + judgements.wrong.column_counts() == 0
    is_former = is_unjudged & rules.is_place & (kinds != Kind.PLACE)
    is_new = is_former | (is_unjudged & ~rules.has_rule & (withheld == 0))
    if not is_new.any():
        return decision

    unread = np.zeros(len(judgements), bool)
    judged = JudgedCaptures(
        vocabulary, kinds, judgements, np.full((len(unread), 3), np.nan), unread
    )
    years = judged.year_rules(is_new)
    is_place = is_new & (kinds == Kind.PLACE) & ~years.is_context_only
    changed = is_place | is_former | years.is_context_only
    if not changed.any():
        return decision
    rules = rules.with_rules_of(years, changed)
    rules = with_places(rules, judged, changed, np.zeros(len(names), bool), may_keep=may_keep)
    withheld = np.where(rules.is_context_only & (not may_keep), Reason.NO_CONTEXT, withheld).astype(
        np.int8
    )
    return replace(decision, withheld=withheld, context=rules if rules and may_keep else None)


def with_places(
    rules: ContextRules,
    judged: JudgedCaptures,
    changed: Flags,
    pixels_travel: Flags,
    *,
    may_keep: bool,
) -> ContextRules:
    """With the changed places brought up to date, after screening has treated them as any word.

    Args:
        pixels_travel: For each word, whether its pixels have proved themselves on other trips.
        may_keep: Whether the rules will be kept. If not, only `is_context_only` matters.
    """
    screened = rules
    is_presumed = changed & (judged.kinds == Kind.PLACE) & (rules.year_chances == 0)
    is_fresh = is_presumed & judged.all_read(judged.judgements.right)
    is_seen = is_fresh & pixels_travel & (rules.pixel_scope == PixelScope.ANYWHERE)
    pixels = np.where(is_fresh & ~is_seen, PixelScope.NOWHERE, rules.pixel_scope).astype(np.int8)
    rules = replace(rules, pixel_scope=pixels)
    if not may_keep:
        return rules

    if (is_former := changed & rules.is_mapped & (judged.kinds != Kind.PLACE)).any():
        rest = {word: name for word, name in rules.mapped_names.items() if not is_former[word]}
        rules = replace(rules, place_map=draw_map(rest))

    words = is_fresh | (is_presumed & rules.is_place)
    is_found = changed & _behaves_like_a_place(rules, judged)
    if not (words | is_found).any():
        return rules
    was_mapped = rules.is_mapped
    rules = _with_map(rules, judged, words)
    words &= rules.is_mapped | ~is_seen
    rules = replace(rules, is_place=rules.is_place | words | is_found)
    rules = _with_examples(rules, judged, words, is_fresh)
    rules = _with_nesting(rules, judged, words | is_found, rules.is_mapped & ~was_mapped)
    rules = _with_chances(rules, judged, words & is_fresh)

    # A word that other visits lack is an event after all, if screening found its time.
    is_event = words & is_fresh & ~rules.is_mapped & screened.settled_times
    is_event &= (rules.radii[:, PLACE] > 0) & (rules.chances[:, PLACE] < CONSTANTS.good_correlation)
    return rules.with_rules_of(screened, is_event)


def renamed_places(rules: ContextRules, names: Sequence[str], renamed: Flags) -> ContextRules:
    """A mapped word moves to the place that its new name means, and stays if that means none."""
    mapped = rules.mapped_names
    words = [word for word in mapped if renamed[word]]
    if not words:
        return rules
    for word, place in zip(words, find_places([names[word] for word in words]), strict=True):
        if place:
            mapped[word] = (names[word],)
    return replace(rules, place_map=draw_map(mapped))


def _behaves_like_a_place(rules: ContextRules, judged: JudgedCaptures) -> Flags:
    """The words that were taken for subjects, but have a capital and follow position alone."""
    is_found = rules.is_context_only & (rules.radii[:, PLACE] > 0) & (judged.kinds == Kind.SUBJECT)
    for word in np.flatnonzero(is_found).tolist():
        is_found[word] = judged.names[word].rpartition("|")[2][:1].isupper()
    return np.asarray(is_found)


def _with_map(rules: ContextRules, judged: JudgedCaptures, words: Flags) -> ContextRules:
    """With these words on the map, if the gazetteer knows them and their examples agree."""
    said, mapped = judged.judgements, rules.mapped_names
    is_new = words & ~rules.is_mapped & judged.all_read(said.right) & judged.all_read(said.wrong)
    new = np.flatnonzero(is_new).tolist()
    found = zip(new, find_places([judged.names[word] for word in new]), strict=True)
    known = {word: (judged.names[word],) for word, place in found if place}

    # Drawing the whole map takes a while, so new words are put to the test on one of their own.
    is_tested = judged.placed(said.right.joined(said.wrong), is_new).column_counts() > 0
    draft = draw_map({word: name for word, name in known.items() if is_tested[word]})
    is_refuted = _refuted(replace(rules, place_map=draft), judged, is_tested)
    is_refuted |= _refuted(rules, judged, words & rules.is_mapped)
    names = {word: name for word, name in sorted((mapped | known).items()) if not is_refuted[word]}
    return rules if names == mapped else replace(rules, place_map=draw_map(names))


def _refuted(rules: ContextRules, judged: JudgedCaptures, words: Flags) -> Flags:
    """The words of which most examples lie far from their place, or most verdicts in it are no."""
    said = judged.judgements
    examples, rejections = judged.placed(said.right, words), judged.placed(said.wrong, words)
    if rules.place_map is None or not len(examples.indices) + len(rejections.indices):
        return np.zeros(len(words), bool)

    on_map = rules.on_map(judged.captures)
    agrees = examples.found_in(on_map) | rules.place_map.are_near(examples, judged.captures)
    # Of the examples that were read earlier, only those that lie outside have kept a position.
    is_stray = ~judged.has_capture[rules.rows] & ~np.isnan(rules.captures[:, 1])
    earlier = said.right.where(~judged.has_capture[said.right.entry_rows()]).column_counts()
    earlier -= np.bincount(rules.words[is_stray], minlength=len(words))
    yeses = examples.where(agrees).column_counts() + earlier
    noes = rejections.where(rejections.found_in(on_map)).column_counts()
    far = examples.where(~agrees)
    is_elsewhere = far.column_counts() > yeses
    is_few = far.column_counts() < CONSTANTS.fewest_for_context
    for word in np.flatnonzero(is_elsewhere & is_few).tolist():
        positions = judged.captures[far.entry_rows()[far.indices == word], 1:].tolist()
        is_elsewhere[word] = may_be_another(judged.names[word], positions)
    return np.asarray(words & (is_elsewhere | (noes >= yeses + CONSTANTS.fewest_for_context)))


def _with_examples(
    rules: ContextRules, judged: JudgedCaptures, words: Flags, is_fresh: Flags
) -> ContextRules:
    """With these words' examples, and how far those reach. One that the map explains needs none."""
    right = judged.own_examples(inherits=rules.is_mapped)  # A heading such as `Places` is nowhere.
    examples = right.where(words[right.indices] & judged.has_capture[right.entry_rows()])
    rows, columns = examples.entry_rows(), examples.indices
    captures = judged.captures[rows]
    captures[:, 0] = exact_hours(captures)
    is_placed = ~np.isnan(captures[:, 1])

    is_typical = _are_typical(examples, judged)
    has_typical = examples.where(is_typical & is_placed).column_counts() > 0
    is_stray = is_placed & ~is_typical & (has_typical | rules.is_mapped)[columns]
    if rules.place_map is not None:  # A far example has not refuted the map, so it is a slip.
        is_far = is_placed & rules.is_mapped[columns]
        placed = examples.where(is_far)
        is_far[is_far] = ~rules.place_map.are_near(placed, judged.captures)
        is_stray |= is_far
    is_explained = examples.found_in(rules.on_map(judged.captures))
    has_position = (examples.where(is_placed).column_counts() > 0) | rules.is_mapped
    has_time = examples.where(~np.isnan(captures[:, 0])).column_counts() > 0
    captures[is_explained | is_stray, 1:] = np.nan
    captures[is_stray & ~is_explained, 0] = np.nan

    # Screening may have found that a place is a whole region, or that it lasts for days.
    reaches, chances = rules.radii.copy(), rules.chances.copy()
    is_wide = (reaches[:, PLACE] >= CONSTANTS.wide_place_km) & ~rules.is_mapped
    reaches[words & is_fresh & ~(is_wide & has_position), PLACE] = 0
    reaches[words & is_fresh, SEASON] = 0
    reaches[words & is_fresh & ~((chances[:, TIME] > 0) & has_time), TIME] = 0
    for space, has_value, reach in (
        (PLACE, has_position, CONSTANTS.place_km),
        (TIME, has_time, CONSTANTS.place_hours),
    ):
        reaches[words & has_value & (reaches[:, space] == 0), space] = reach
    is_unmeasured = words[:, np.newaxis] & (is_fresh[:, np.newaxis] | (chances == 0))
    chances = np.where(is_unmeasured, CONSTANTS.place_chance * (reaches > 0), chances)

    is_replaced = words[rules.words] & judged.has_capture[rules.rows]
    rules = replace(rules.only_examples(~is_replaced), radii=reaches, chances=chances)
    return rules.with_examples(rows, columns, captures)


def _are_typical(examples: SparseRows, judged: JudgedCaptures) -> Flags:
    """For each example, whether half of the whole photos in its cell have its word too."""
    rows = examples.entry_rows()
    if not len(rows):
        return np.empty(0, bool)
    cells = unique_rows(*np.nan_to_num(coarse(judged.captures)[:, 1:], nan=np.inf).T)[1]
    whole = np.bincount(cells, judged.judgements.is_whole)
    groups = unique_rows(cells[rows], examples.indices)[1]
    return np.asarray(2 * np.bincount(groups)[groups] >= whole[cells[rows]])


def _with_nesting(
    rules: ContextRules, judged: JudgedCaptures, words: Flags, newly_mapped: Flags
) -> ContextRules:
    """With the places that hold these words' examples, and those above each place in its name."""
    pairs = [rules.nested]
    examples = judged.placed(judged.judgements.right, words)
    for taught, captures, is_wanted in (
        (examples.indices, judged.captures[examples.entry_rows()], rules.is_mapped),
        (rules.words, rules.captures, newly_mapped),  # Only their cells are known by now.
    ):
        if is_wanted.any():
            holders = rules.on_map(captures)
            holders = holders.where(is_wanted[holders.indices])
            pairs.append(np.column_stack([taught[holders.entry_rows()], holders.indices]))

    inner = outer = np.flatnonzero(rules.is_place)
    while len(inner):
        outer = judged.vocabulary.tree.parents[outer].astype(np.int64)
        inner, outer = inner[outer != NO_PARENT], outer[outer != NO_PARENT]
        pairs.append(np.column_stack([inner, outer]))

    # The map itself knows how its own places nest.
    nested = np.unique(np.vstack(pairs), axis=0).astype(np.int32)
    return replace(rules, nested=nested[~rules.is_mapped[nested].all(axis=1)])


def _with_chances(rules: ContextRules, judged: JudgedCaptures, words: Flags) -> ContextRules:
    """With each of these words' chance near its examples, from the judged photos there."""
    said = judged.judgements
    examples = said.right.column_counts()
    if not examples[words].any():
        return rules
    given = rules.words_for(judged.captures).given
    photos = given.entry_rows()

    # Owners often leave a place out. So a photo's lacking it counts only once the word is in use,
    # or if the photo has some other place that the map lacks.
    is_taught = rules.is_place & ~rules.is_mapped
    own = judged.own_examples(inherits=rules.is_mapped)
    has_rival = own.where(is_taught[own.indices]).lengths() > 0
    is_in_use = examples >= CONSTANTS.fewest_for_context
    counts = (said.is_whole[photos] & is_in_use[given.indices]) | has_rival[photos]
    is_right = given.found_in(said.right)
    total = given.where(is_right | counts | given.found_in(said.wrong)).column_counts()
    prior = CONSTANTS.place_chance_photos
    found = (given.where(is_right).column_counts() + prior * CONSTANTS.place_chance) / (
        total + prior
    )

    chances = rules.chances.copy()
    chances[words] = found[words, np.newaxis] * (rules.radii[words] > 0)
    return replace(rules, chances=chances)
