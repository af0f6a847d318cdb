"""Screens a few words again, when `add` or the review page has brought examples of them.

Training tests words by leave-one-out. Here each word's own discriminant is cross-validated instead,
which is quick and can use verdicts.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kintag.arrays import Flags, Integers
from kintag.data.kinds import Kind
from kintag.data.trips import UNDATED, dated_trips, with_folders
from kintag.decision import learnability
from kintag.decision.constants import CONSTANTS
from kintag.decision.context.rules import ContextRules, PixelScope
from kintag.decision.context.spaces import exact_hours
from kintag.decision.decision import Decision
from kintag.decision.learnability import Reason
from kintag.decision.logistic import sigmoid
from kintag.methods.auto import places, screening
from kintag.methods.auto.judged_captures import JudgedCaptures
from kintag.methods.auto.learning import learn
from kintag.methods.auto.learning_set import LearningSet
from kintag.methods.auto.sampling import photos_for_verdicts
from kintag.methods.auto.scorer import Auto
from kintag.methods.auto.screening import ContextEvaluation, PixelCorrelations
from kintag.methods.scorer import Revision
from kintag.sparse import SparseRows

_FOLDS = 3


def rescreened(
    scorer: Auto, decision: Decision, change: Revision, threads: int, *, may_keep: bool
) -> Decision:
    """Update which of the changed words are withheld, and their rules of time and place.

    Args:
        may_keep: Whether the model may store times and positions.
    """
    if change.changed.any():
        decision = _with_changed_words(scorer, decision, change, threads, may_keep=may_keep)
    return places.with_unjudged_words(
        decision, change.vocabulary, scorer.kinds, scorer.judgements, may_keep=may_keep
    )


def _with_changed_words(
    scorer: Auto, decision: Decision, change: Revision, threads: int, *, may_keep: bool
) -> Decision:
    names = change.vocabulary.words
    judgements = scorer.judgements
    judged = JudgedCaptures(
        change.vocabulary, scorer.kinds, judgements, change.captures, change.has_capture
    )
    rules = _with_new_examples(decision.context or ContextRules.empty(len(names)), change)
    withheld = np.zeros(len(names), np.int8)
    if decision.withheld is not None:
        withheld = decision.withheld

    # What training found of a word stands, unless most of its examples are now verdicts.
    whole_examples = judgements.whole_examples()
    mostly_verdicts = 2 * whole_examples < judgements.right.column_counts()
    is_open = change.changed & (~scorer.screened | mostly_verdicts)

    # Time and place can be evaluated only if the captures of all a word's examples are available.
    is_evaluated = is_open & judged.has_all_captures(judgements.right)
    groups = [
        _evaluate_context(change, is_evaluated & mostly_verdicts, on_all_photos=True),
        _evaluate_context(change, is_evaluated & ~mostly_verdicts, on_all_photos=False),
    ]
    may_get_rule = _may_get_rule(judged, groups, is_evaluated)

    # The pixels are tested for the words that could be withheld, released, or given a rule.
    absences = len(scorer.whole_rows) - whole_examples
    has_enough_photos = np.minimum(whole_examples, absences) >= CONSTANTS.fewest_judged
    failed_before = np.isin(withheld, [Reason.NO_CORRELATION, Reason.ONLY_TRIPS])
    is_tested = is_open & (has_enough_photos | failed_before)
    pixels, covers_trips = _test_pixels(scorer, change, is_tested | may_get_rule, threads)
    reasons = screening.reasons_to_withhold(pixels, is_tested, covers_trips)
    withheld = np.where(is_tested | is_evaluated, reasons, withheld)

    # Each evaluated word gets new rules, or loses those that it had.
    is_common_noun = np.zeros(len(names), bool)
    if may_get_rule.any():
        is_common_noun = screening.are_common_nouns(names, scorer.kinds, scorer.texts)
    years = judged.year_rules(is_evaluated)
    for group in groups:
        new_rules = years
        if group.context:
            new_rules = _context_rules(years, group.context, pixels, is_common_noun)
        rules = rules.with_rules_of(new_rules, group.words)
    pixels_generalise = np.where(
        is_evaluated, pixels.on_other_trips >= CONSTANTS.poor_correlation, withheld == 0
    )
    rules = places.with_places(rules, judged, change.changed, pixels_generalise, may_keep=may_keep)

    if may_keep:
        withheld[rules.is_context_only] = 0
        return replace(decision, withheld=withheld, context=rules or None)
    withheld[rules.is_context_only] = Reason.NO_CONTEXT
    return replace(decision, withheld=withheld, context=None)


def _with_new_examples(rules: ContextRules, change: Revision) -> ContextRules:
    """Drop the stored examples that are no longer right, and add the changed words' new ones."""
    if not rules:
        return rules
    right = change.judgements.right
    photos = right.entry_rows()
    # Each pair of photo and word as one number.
    stored_pairs = rules.rows * right.n_columns + rules.words
    right_pairs = photos * right.n_columns + right.indices
    rules = rules.only_examples(np.isin(stored_pairs, right_pairs))

    # Of the whole photos that it saw, training has stored the typical ones and left out the rest.
    is_unscreened = ~change.judgements.is_whole
    is_unscreened[len(is_unscreened) - len(change.added.rows) :] = True
    is_new = change.changed[right.indices] & (is_unscreened & change.has_capture)[photos]
    is_new &= ~np.isin(right_pairs, stored_pairs)
    rows = np.unique(photos[is_new])
    new = right.where(is_new).take(rows)

    # An example from another time shows that a word is not confined to its trip.
    far = new.where(~new.found_in(rules.near_examples(change.captures[rows])))
    is_freed = (rules.pixel_scope == PixelScope.NEAR_EXAMPLES) & (far.column_counts() > 0)
    rules = rules.with_rules_of(ContextRules.empty(right.n_columns), is_freed)

    example_rows = rows[new.entry_rows()]
    return rules.with_examples(example_rows, new.indices, change.captures[example_rows])


class _WordGroup(NamedTuple):
    """Words that were evaluated together. `context` is None if no example has a capture."""

    words: Flags
    context: ContextEvaluation | None


def _evaluate_context(change: Revision, words: Flags, *, on_all_photos: bool) -> _WordGroup:
    """Evaluate time and place for these words, on the whole photos or on all photos.

    A word that has mostly verdicts has few noes. So it is evaluated on all photos, tagged or not,
    and those that lack it count against it.
    """
    right = change.judgements.right
    if on_all_photos:
        untagged = change.background.captures
        right = SparseRows.stack([right, SparseRows.blank(len(untagged), right.n_columns)])
        captures = np.vstack([change.captures, untagged])
    else:
        captures = np.where(change.judgements.is_whole[:, np.newaxis], change.captures, np.nan)
    labels = right.where(words[right.indices])
    if np.isnan(captures[labels.entry_rows()]).all():
        return _WordGroup(words, None)

    trips = dated_trips(captures)
    # Each undated photo is a trip of its own.
    trips = np.where(trips == UNDATED, len(trips) + np.arange(len(trips)), trips)
    return _WordGroup(words, screening.evaluate_context(labels, captures, trips))


def _may_get_rule(judged: JudgedCaptures, groups: list[_WordGroup], is_evaluated: Flags) -> Flags:
    """Flag the words whose rule of time or place depends on how well the pixels predict them."""
    may_get_rule = np.zeros(len(judged.names), bool)
    for group in groups:
        if group.context:
            may_get_rule |= group.context.uses.any(axis=1) | _fills_one_trip(group.context)

    # A place follows positions if most of its examples have one. If not, pixels may give it too.
    right = judged.judgements.right
    examples = right.column_counts()
    is_place = is_evaluated & (judged.kinds == Kind.PLACE)
    lacks_positions = 2 * judged.with_position(right, is_place).column_counts() < examples
    may_get_rule |= is_place & (examples >= CONSTANTS.fewest_for_context)
    may_get_rule &= ~is_place | lacks_positions
    return may_get_rule


def _fills_one_trip(context: ContextEvaluation) -> Flags:
    """Flag the words that have many dated examples, all from one trip."""
    is_dated = ~np.isnan(exact_hours(context.captures))
    dated_examples = context.labels.where(is_dated[context.labels.entry_rows()]).column_counts()
    return np.asarray((context.trips == 1) & (dated_examples >= CONSTANTS.fewest_judged))


def _context_rules(
    years: ContextRules,
    context: ContextEvaluation,
    pixels: PixelCorrelations,
    is_common_noun: Flags,
) -> ContextRules:
    """Make the rules that training would, and confine the words of one trip to that trip."""
    looks_alike = pixels.overall >= CONSTANTS.poor_correlation
    # A few shots of a pet in one hour are no event.
    has_few = context.labels.column_counts() < CONSTANTS.fewest_judged
    context = context._replace(uses=context.uses & ~(has_few & looks_alike)[:, np.newaxis])
    rules = screening.context_rules(years, context, pixels, is_common_noun)

    is_subject = (pixels.on_other_trips > 0) | (is_common_noun & looks_alike)
    has_no_rule = ~rules.radii.any(axis=1) & ~rules.is_context_only
    is_confined = _fills_one_trip(context) & has_no_rule & ~is_subject
    return screening.confined_to_trips(rules, context, is_confined)


def _test_pixels(
    scorer: Auto, change: Revision, words: Flags, threads: int
) -> tuple[PixelCorrelations, Flags]:
    """Return these words' correlations, and for each word whether it covers several whole trips."""
    pixels = PixelCorrelations(
        overall=np.zeros(len(words)),
        on_other_trips=np.zeros(len(words)),
        is_significant=np.zeros(len(words), bool),
    )
    if not words.any():
        return pixels, np.zeros(len(words), bool)

    roster = change.roster
    photos, rows = photos_for_verdicts(scorer, words, roster, change.background, threads)
    stored_trips = with_folders(roster.trips, roster.ids)
    untagged_trips = len(stored_trips) + np.arange(len(photos) - len(rows))
    trips = np.append(stored_trips[rows], untagged_trips)
    text_recall = np.zeros(len(words))
    text_recall[words] = screening.text_recall(photos, np.flatnonzero(words), threads)

    # A word that its text finds needs no further test.
    for word in np.flatnonzero(words & (text_recall == 0)).tolist():
        judged = photos.judgements_of(np.array([word])).take(0)
        is_right = judged.on_whole | judged.confirmed
        is_scored = is_right | judged.absent | judged.rejected
        if 2 * judged.on_whole.sum() < is_right.sum():  # Mostly verdicts: all others count as noes.
            is_scored |= photos.is_sampled

        # Photos are numbered by their vectors, since their rows depend on the order of decisions.
        _, photo_numbers = np.unique(photos.inputs.sum(axis=1), return_inverse=True)
        scored = photos.with_text_odds(np.array([word]), threads)
        overall = _cross_validate(scored, word, is_right, is_scored, photo_numbers, threads)
        pixels.overall[word] = overall.correlation
        pixels.is_significant[word] = overall.is_significant
        if len(np.unique(trips[is_right])) > 1:
            by_trip = _cross_validate(scored, word, is_right, is_scored, trips, threads)
            pixels.on_other_trips[word] = by_trip.correlation * by_trip.is_significant

    covers_trips = learnability.covers_trips(scorer.judgements.right, stored_trips)
    return pixels.at_least(text_recall), covers_trips


class _CrossValidated(NamedTuple):
    """The correlation of one word's held-out chances with the truth."""

    correlation: float
    is_significant: bool


def _cross_validate(
    photos: LearningSet,
    word: int,
    is_right: Flags,
    is_scored: Flags,
    groups: Integers,
    threads: int,
) -> _CrossValidated:
    """Cross-validate one word with whole `groups` held out, and measure it on the scored photos."""
    # The groups that have the word are dealt out in turn, so that each fold gets some.
    fold_of_photo = groups % _FOLDS
    groups_with_word = np.unique(groups[is_right])
    in_such_group = np.isin(groups, groups_with_word)
    fold_of_photo[in_such_group] = np.searchsorted(groups_with_word, groups[in_such_group]) % _FOLDS

    words = np.array([word])
    chances = np.zeros(len(photos))
    for fold in range(_FOLDS):
        train = np.flatnonzero(fold_of_photo != fold)
        test = np.flatnonzero(fold_of_photo == fold)
        if len(train) and len(test):
            discriminant = learn(photos.take(train), words, threads)
            log_odds = photos.take(test).log_odds(discriminant, words, threads)
            chances[test] = sigmoid(log_odds[:, 0])

    scores = SparseRows.from_dense(chances[is_scored, np.newaxis])
    truth = SparseRows.from_dense(is_right[is_scored, np.newaxis])
    correlations = learnability.word_correlations(scores, truth)
    independent_cases = len(np.unique(groups[is_scored]))
    is_significant = learnability.is_significant(correlations, truth, independent_cases)
    return _CrossValidated(float(correlations[0]), bool(is_significant[0]))
