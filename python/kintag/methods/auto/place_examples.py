"""Learns places from their examples: where they lie, how they nest, and their chances there.

A learned place is given within a radius of its examples' positions or, to a photo without a
position, within a radius of their times. `places.py` decides which words are places.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Doubles, Flags, Integers
from kintag.data.captures import HOURS, POSITION, has_position
from kintag.data.tree import NO_PARENT
from kintag.decision.constants import CONSTANTS
from kintag.decision.context.rules import ContextRules
from kintag.decision.context.spaces import PLACE, SEASON, TIME, coarse, exact_hours, unique_rows
from kintag.methods.auto.judged_captures import JudgedCaptures
from kintag.sparse import SparseRows


def with_examples(
    rules: ContextRules, judged: JudgedCaptures, places: Flags, is_rebuilt: Flags
) -> ContextRules:
    """Store the captures of these places' examples, and set the radii around them.

    Args:
        is_rebuilt: For each word, whether its rule is made from scratch, and not only extended.
    """
    right = judged.own_examples(inherits=rules.is_mapped)  # A heading such as `Places` is nowhere.
    examples = right.where(places[right.indices] & judged.has_capture[right.entry_rows()])
    rows = examples.entry_rows()
    captures = judged.captures[rows]
    captures[:, HOURS] = exact_hours(captures)

    is_located = (examples.where(has_position(captures)).column_counts() > 0) | rules.is_mapped
    is_dated = examples.where(~np.isnan(captures[:, HOURS])).column_counts() > 0
    rules = _with_radii(rules, places, is_rebuilt, is_located, is_dated)

    # The map makes an example's position needless, and an outlier would spread its word.
    is_on_map = examples.found_in(rules.on_map(judged.captures))
    is_outlier = _are_outliers(rules, judged, examples)
    captures[is_on_map | is_outlier, POSITION] = np.nan
    captures[is_outlier & ~is_on_map, HOURS] = np.nan

    is_replaced = places[rules.words] & judged.has_capture[rules.rows]
    return rules.only_examples(~is_replaced).with_examples(rows, examples.indices, captures)


def _with_radii(
    rules: ContextRules, places: Flags, is_rebuilt: Flags, is_located: Flags, is_dated: Flags
) -> ContextRules:
    """Give these places the default radii and chance, except where screening measured better."""
    # Screening may have found that a place is a whole region, or that it lasts for days.
    is_wide = (rules.radii[:, PLACE] >= CONSTANTS.wide_place_km) & ~rules.is_mapped & is_located
    is_lasting = (rules.chances[:, TIME] > 0) & is_dated

    radii = rules.radii.copy()
    radii[places & is_rebuilt & ~is_wide, PLACE] = 0
    radii[places & is_rebuilt & ~is_lasting, TIME] = 0
    radii[places & is_rebuilt, SEASON] = 0
    radii[places & is_located & (radii[:, PLACE] == 0), PLACE] = CONSTANTS.place_km
    radii[places & is_dated & (radii[:, TIME] == 0), TIME] = CONSTANTS.place_hours

    is_unmeasured = places[:, np.newaxis] & (is_rebuilt[:, np.newaxis] | (rules.chances == 0))
    chances = np.where(is_unmeasured, CONSTANTS.place_chance * (radii > 0), rules.chances)
    return replace(rules, radii=radii, chances=chances)


def _are_outliers(rules: ContextRules, judged: JudgedCaptures, examples: SparseRows) -> Flags:
    """Flag the examples whose position is probably not their word's."""
    is_placed = has_position(judged.captures)[examples.entry_rows()]
    is_typical = _are_typical(examples, judged)
    has_typical = examples.where(is_typical & is_placed).column_counts() > 0
    is_outlier = is_placed & ~is_typical & (has_typical | rules.is_mapped)[examples.indices]

    # The map has not been refuted, so an example that lies far from its place is a mistake.
    if rules.place_map is not None:
        is_checked = is_placed & rules.is_mapped[examples.indices]
        is_near = rules.place_map.are_near(examples.where(is_checked), judged.captures)
        is_outlier[is_checked] |= ~is_near
    return np.asarray(is_outlier)


def _are_typical(examples: SparseRows, judged: JudgedCaptures) -> Flags:
    """Flag the examples whose word is on at least half of the whole photos in their grid cell."""
    rows = examples.entry_rows()
    if not len(rows):
        return np.empty(0, bool)
    positions = np.nan_to_num(coarse(judged.captures)[:, POSITION], nan=np.inf)
    _, cell_of_photo = unique_rows(*positions.T)
    whole_in_cell = np.bincount(cell_of_photo, judged.judgements.is_whole)

    cells = cell_of_photo[rows]
    _, groups = unique_rows(cells, examples.indices)  # The examples of one word in one cell.
    return np.asarray(2 * np.bincount(groups)[groups] >= whole_in_cell[cells])


def with_nesting(
    rules: ContextRules, judged: JudgedCaptures, places: Flags, newly_mapped: Flags
) -> ContextRules:
    """Record which places lie within which, so that the two do not exclude each other.

    A place lies within the mapped places that hold its examples, and within its parents.
    """
    pairs = [rules.nested.astype(np.int64)]
    if rules.is_mapped.any():
        examples = judged.with_position(judged.judgements.right, places)
        captures = judged.captures[examples.entry_rows()]
        pairs.append(_within_mapped(rules, examples.indices, captures, rules.is_mapped))
    if newly_mapped.any():  # Of the earlier examples, only the stored grid cells are known.
        pairs.append(_within_mapped(rules, rules.words, rules.captures, newly_mapped))

    # Climb the keyword tree from every place at once.
    inner = np.flatnonzero(rules.is_place)
    outer = inner
    while len(inner):
        outer = judged.vocabulary.tree.parents[outer].astype(np.int64)
        has_parent = outer != NO_PARENT
        inner = inner[has_parent]
        outer = outer[has_parent]
        pairs.append(np.column_stack([inner, outer]))

    # The map itself knows how its own places nest.
    nested = np.unique(np.vstack(pairs), axis=0).astype(np.int32)
    return replace(rules, nested=nested[~rules.is_mapped[nested].all(axis=1)])


def _within_mapped(
    rules: ContextRules, words: NDArray[np.int32], captures: Doubles, mapped: Flags
) -> Integers:
    """Pair each example's word with each of the `mapped` places that holds its capture."""
    holders = rules.on_map(captures)
    holders = holders.where(mapped[holders.indices])
    return np.column_stack([words[holders.entry_rows()], holders.indices])


def with_chances(rules: ContextRules, judged: JudgedCaptures, places: Flags) -> ContextRules:
    """Estimate each of these places' chance near its examples, from the judged photos there."""
    judgements = judged.judgements
    examples = judgements.right.column_counts()
    if not examples[places].any():
        return rules
    given = rules.words_for(judged.captures).given
    photos = given.entry_rows()

    # Users often leave a place out. So its absence counts as a no only once the word has a few
    # examples, or if the photo has another learned place.
    is_learned_place = rules.is_place & ~rules.is_mapped
    own = judged.own_examples(inherits=rules.is_mapped)
    has_learned_place = own.where(is_learned_place[own.indices]).lengths() > 0
    is_in_use = examples >= CONSTANTS.fewest_for_context
    absence_counts = judgements.is_whole[photos] & is_in_use[given.indices]
    absence_counts |= has_learned_place[photos]

    is_right = given.found_in(judgements.right)
    is_judged = is_right | absence_counts | given.found_in(judgements.wrong)
    right = given.where(is_right).column_counts()
    total = given.where(is_judged).column_counts()
    prior_photos = CONSTANTS.place_chance_photos
    precision = (right + prior_photos * CONSTANTS.place_chance) / (total + prior_photos)

    chances = rules.chances.copy()
    chances[places] = precision[places, np.newaxis] * (rules.radii[places] > 0)
    return replace(rules, chances=chances)
