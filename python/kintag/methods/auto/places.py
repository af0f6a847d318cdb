"""Rules for the words that are taken for places or years. Their kind stands in for examples.

Screening hands a word to time or place once examples have shown that those predict it. A place
needs no such proof. It is *mapped* if the gazetteer knows it, and otherwise it is learned from its
first example, by `place_examples.py`. docs/methods/context.md describes both.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Flags, Integers
from kintag.data.captures import POSITION, has_position, unknown_captures
from kintag.data.judgements import Judgements
from kintag.data.kinds import Kind
from kintag.data.vocabulary import Vocabulary
from kintag.decision.constants import CONSTANTS
from kintag.decision.context.rules import ContextRules, PixelScope
from kintag.decision.context.spaces import PLACE
from kintag.decision.decision import Decision
from kintag.decision.learnability import Reason
from kintag.decision.places.drawing import draw_map
from kintag.decision.places.lookup import find_places, may_be_another
from kintag.keywords.spelling import levels
from kintag.methods.auto import place_examples
from kintag.methods.auto.judged_captures import JudgedCaptures


def with_unjudged_words(
    decision: Decision,
    vocabulary: Vocabulary,
    kinds: NDArray[np.int8],
    judgements: Judgements,
    *,
    may_keep: bool,
) -> Decision:
    """Add rules for the places and years that have no rule, no example and no verdict.

    Args:
        may_keep: Whether the model may store times and positions. If not, such words are withheld.
    """
    words = len(vocabulary)
    rules = decision.context or ContextRules.empty(words)
    withheld = np.zeros(words, np.int8)
    if decision.withheld is not None:
        withheld[:] = decision.withheld

    is_unjudged = judgements.right.column_counts() + judgements.wrong.column_counts() == 0
    is_former_place = is_unjudged & rules.is_place & (kinds != Kind.PLACE)
    is_candidate = is_former_place | (is_unjudged & ~rules.has_rule & (withheld == 0))
    if not is_candidate.any():
        return decision

    judged = JudgedCaptures(
        vocabulary,
        kinds,
        judgements,
        captures=unknown_captures(len(judgements)),
        has_capture=np.zeros(len(judgements), bool),
    )
    years = judged.year_rules(is_candidate)
    is_place = is_candidate & (kinds == Kind.PLACE) & ~years.is_context_only
    changed = is_place | is_former_place | years.is_context_only
    if not changed.any():
        return decision

    rules = rules.with_rules_of(years, changed)
    rules = with_places(rules, judged, changed, np.zeros(words, bool), may_keep=may_keep)
    if not may_keep:
        withheld[rules.is_context_only] = Reason.NO_CONTEXT
    if not (rules and may_keep):
        return replace(decision, withheld=withheld, context=None)
    return replace(decision, withheld=withheld, context=rules)


def with_places(
    screened: ContextRules,
    judged: JudgedCaptures,
    changed: Flags,
    pixels_generalise: Flags,
    *,
    may_keep: bool,
) -> ContextRules:
    """Bring the rules of the changed places up to date.

    Args:
        screened: The rules that screening made, which treats a place as any other word.
        changed: For each word, whether its rule is to be looked at.
        pixels_generalise: For each word, whether its pixels predict it on held-out trips.
        may_keep: Whether the rules will be stored. If not, only `is_context_only` is set.
    """
    is_presumed_place = changed & (judged.kinds == Kind.PLACE) & (screened.year_chances == 0)
    # A rule can be made from scratch only if the captures of all its examples are available.
    is_rebuilt = is_presumed_place & judged.has_all_captures(judged.judgements.right)

    # Pixels may give a place only if they have recognised it on other trips.
    is_visual = is_rebuilt & pixels_generalise & (screened.pixel_scope == PixelScope.ANYWHERE)
    pixel_scope = screened.pixel_scope.astype(np.int8)
    pixel_scope[is_rebuilt & ~is_visual] = PixelScope.NOWHERE
    rules = replace(screened, pixel_scope=pixel_scope)
    if not may_keep:
        return rules

    rules = _without_on_map(rules, changed & rules.is_mapped & (judged.kinds != Kind.PLACE))
    is_place = is_rebuilt | (is_presumed_place & rules.is_place)
    is_discovered = changed & _behaves_like_a_place(rules, judged)
    if not (is_place | is_discovered).any():
        return rules

    was_mapped = rules.is_mapped
    rules = _with_map(rules, judged, is_place)
    is_place &= rules.is_mapped | ~is_visual  # A visual word that the map lacks stays with pixels.
    rules = replace(rules, is_place=rules.is_place | is_place | is_discovered)

    newly_mapped = rules.is_mapped & ~was_mapped
    rules = place_examples.with_examples(rules, judged, is_place, is_rebuilt)
    rules = place_examples.with_nesting(rules, judged, is_place | is_discovered, newly_mapped)
    rules = place_examples.with_chances(rules, judged, is_place & is_rebuilt)

    # A word that other visits to its place lack is an event after all, if screening found its time.
    is_learned = is_place & is_rebuilt & ~rules.is_mapped & (rules.radii[:, PLACE] > 0)
    is_often_missing = rules.chances[:, PLACE] < CONSTANTS.good_correlation
    return rules.with_rules_of(screened, is_learned & is_often_missing & screened.settled_times)


def renamed_places(rules: ContextRules, names: Sequence[str], renamed: Flags) -> ContextRules:
    """Move each renamed word on the map to the place that its new name means, if there is one."""
    mapped = rules.mapped_names
    words = [word for word in mapped if renamed[word]]
    if not words:
        return rules
    for word, place in zip(words, find_places([names[word] for word in words]), strict=True):
        if place:
            mapped[word] = (names[word],)
    return replace(rules, place_map=draw_map(mapped))


def _behaves_like_a_place(rules: ContextRules, judged: JudgedCaptures) -> Flags:
    """Flag the words that were taken for subjects, but have a capital and follow position alone."""
    follows_position = rules.is_context_only & (rules.radii[:, PLACE] > 0)
    is_place = np.zeros(len(judged.names), bool)
    for word in np.flatnonzero(follows_position & (judged.kinds == Kind.SUBJECT)).tolist():
        is_place[word] = levels(judged.names[word])[-1][:1].isupper()
    return is_place


def _without_on_map(rules: ContextRules, words: Flags) -> ContextRules:
    """Take these words off the map."""
    if not words.any():
        return rules
    remaining = {word: names for word, names in rules.mapped_names.items() if not words[word]}
    return replace(rules, place_map=draw_map(remaining))


def _with_map(rules: ContextRules, judged: JudgedCaptures, words: Flags) -> ContextRules:
    """Put these words on the map if the gazetteer knows them, unless their photos contradict it."""
    right, wrong = judged.judgements.right, judged.judgements.wrong
    is_new = words & ~rules.is_mapped
    is_new &= judged.has_all_captures(right) & judged.has_all_captures(wrong)
    new_words = np.flatnonzero(is_new).tolist()
    places = find_places([judged.names[word] for word in new_words])
    additions: dict[int, tuple[str, ...]] = {}
    for word, place in zip(new_words, places, strict=True):
        if place:
            additions[word] = (judged.names[word],)

    # Drawing the whole map takes a while, so new words are tested on a small map of their own.
    is_testable = judged.with_position(right.joined(wrong), is_new).column_counts() > 0
    test_map = draw_map({word: names for word, names in additions.items() if is_testable[word]})
    is_refuted = _refuted(replace(rules, place_map=test_map), judged, is_testable)
    is_refuted |= _refuted(rules, judged, words & rules.is_mapped)

    before = rules.mapped_names
    after = {
        word: names for word, names in sorted((before | additions).items()) if not is_refuted[word]
    }
    if after == before:
        return rules
    return replace(rules, place_map=draw_map(after))


def _refuted(rules: ContextRules, judged: JudgedCaptures, words: Flags) -> Flags:
    """Flag those of these words whose photos contradict their place on the map.

    That is so if most examples lie far from the place, or if noes within it outnumber the yeses.
    """
    examples = judged.with_position(judged.judgements.right, words)
    rejections = judged.with_position(judged.judgements.wrong, words)
    if rules.place_map is None or not len(examples.indices) + len(rejections.indices):
        return np.zeros(len(words), bool)

    on_map = rules.on_map(judged.captures)
    is_near = examples.found_in(on_map) | rules.place_map.are_near(examples, judged.captures)
    yeses = examples.where(is_near).column_counts() + _earlier_examples_on_map(rules, judged)
    noes = rejections.where(rejections.found_in(on_map)).column_counts()
    is_rejected = noes >= yeses + CONSTANTS.fewest_for_context

    far = examples.where(~is_near)
    is_elsewhere = far.column_counts() > yeses
    # One or two far examples may be mistakes, unless the name could mean another place there.
    has_few = far.column_counts() < CONSTANTS.fewest_for_context
    for word in np.flatnonzero(is_elsewhere & has_few).tolist():
        photos = far.entry_rows()[far.indices == word]
        positions = judged.captures[photos, POSITION].tolist()
        is_elsewhere[word] = may_be_another(judged.names[word], positions)
    return np.asarray(words & (is_elsewhere | is_rejected))


def _earlier_examples_on_map(rules: ContextRules, judged: JudgedCaptures) -> Integers:
    """For each word, count the examples from earlier training that agreed with the map.

    Their captures are gone. But the rules store a position only for those that lay outside the
    word's place, so all the others count as agreeing.
    """
    right = judged.judgements.right
    earlier = right.where(~judged.has_capture[right.entry_rows()]).column_counts()
    lay_outside = ~judged.has_capture[rules.rows] & has_position(rules.captures)
    return earlier - np.bincount(rules.words[lay_outside], minlength=right.n_columns)
