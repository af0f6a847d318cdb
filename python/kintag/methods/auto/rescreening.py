"""Screening a few words again, when `add` or the review page has brought examples of them.

Tuning judges words by leave-one-out. Here each word's own discriminant is cross-validated instead,
which takes a moment and can use verdicts.
"""

from dataclasses import replace

import numpy as np

from kintag.arrays import Doubles, Flags, Integers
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
from kintag.methods.auto.learning import LearningSet, learn
from kintag.methods.auto.sampling import photos_for_verdicts
from kintag.methods.auto.scorer import Auto
from kintag.methods.auto.screening import ContextTrial, PixelSkill
from kintag.methods.scorer import Revision
from kintag.sparse import SparseRows

_FOLDS = 3


def rescreened(
    scorer: Auto, decision: Decision, change: Revision, threads: int, *, may_keep: bool
) -> Decision:
    """With what withholds, gives or confines the changed words brought up to date.

    Args:
        may_keep: Whether the model may hold times and positions.
    """
    if change.changed.any():
        decision = _with_changed_words(scorer, decision, change, threads, may_keep=may_keep)
    return places.with_unjudged_words(
        decision, change.vocabulary, scorer.kinds, scorer.judgements, may_keep=may_keep
    )


def _with_changed_words(
    scorer: Auto, decision: Decision, change: Revision, threads: int, *, may_keep: bool
) -> Decision:
    judgements, names = scorer.judgements, change.vocabulary.words
    judged = places.JudgedCaptures(
        change.vocabulary, scorer.kinds, judgements, change.captures, change.has_capture
    )
    yeses, whole_examples = judgements.right.column_counts(), judgements.whole_examples()
    mostly_verdicts = 2 * whole_examples < yeses
    is_open = change.changed & (~scorer.screened | mostly_verdicts)
    rules = _with_new_examples(decision.context or ContextRules.empty(len(names)), change)
    withheld = np.zeros(len(names), np.int8) if decision.withheld is None else decision.withheld

    # Time and place can be tried only if the captures of all of a word's examples are at hand.
    is_tried = is_open & judged.all_read(judgements.right)
    typed, keyworded = is_tried & mostly_verdicts, is_tried & ~mostly_verdicts
    trials = [
        (typed, _try_context(change, typed, with_unjudged=True)),
        (keyworded, _try_context(change, keyworded, with_unjudged=False)),
    ]
    may_be_told = np.zeros(len(names), bool)
    for _, trial in trials:
        if trial:
            may_be_told |= trial.uses.any(axis=1) | _fills_one_trip(trial)

    # Pixels may give a place that has enough examples, if positions are of little use for it.
    is_place = is_tried & (scorer.kinds == Kind.PLACE)
    placed = judged.placed(judgements.right, is_place).column_counts()
    may_be_told |= is_place & (yeses >= CONSTANTS.fewest_for_context) & (2 * placed < yeses)
    may_be_told &= ~is_place | (2 * placed < yeses)

    # The pixels are tested for words that could be withheld, or that could leave them.
    absences = len(scorer.whole_rows) - whole_examples
    has_both = np.minimum(whole_examples, absences) >= CONSTANTS.fewest_judged
    is_judged = is_open & (has_both | np.isin(withheld, [Reason.NO_CORRELATION, Reason.ONLY_TRIPS]))
    skill, covers_trips = _pixel_skill(scorer, change, is_judged | may_be_told, threads)
    reasons = screening.reasons_to_withhold(skill, is_judged, covers_trips)
    withheld = np.where(is_judged | is_tried, reasons, withheld)

    # Each tried word gets new rules, or loses those that it had.
    is_common_noun = np.zeros(len(names), bool)
    if may_be_told.any():
        is_common_noun = screening.are_common_nouns(names, scorer.kinds, scorer.texts)
    years = judged.year_rules(is_tried)
    for group, trial in trials:
        found = _rules(years, trial, skill, is_common_noun) if trial else years
        rules = rules.with_rules_of(found, group)
    pixels_travel = np.where(is_tried, skill.elsewhere >= CONSTANTS.poor_correlation, withheld == 0)
    rules = places.with_places(rules, judged, change.changed, pixels_travel, may_keep=may_keep)

    withheld[rules.is_context_only] = 0 if may_keep else Reason.NO_CONTEXT
    return replace(decision, withheld=withheld, context=rules if rules and may_keep else None)


def _with_new_examples(rules: ContextRules, change: Revision) -> ContextRules:
    """The same rules, with the examples that the changed words have now."""
    if not rules:
        return rules
    right, photos = change.judgements.right, change.judgements.right.entry_rows()
    held = rules.rows * right.n_columns + rules.words
    wanted = photos * right.n_columns + right.indices
    rules = rules.only_examples(np.isin(held, wanted))

    # Of the whole photos that it saw, tuning has kept the typical ones.
    is_untuned = ~change.judgements.is_whole
    is_untuned[len(is_untuned) - len(change.added.rows) :] = True
    is_new = change.changed[right.indices] & (is_untuned & change.has_capture)[photos]
    rows = np.unique(photos[is_new & ~np.isin(wanted, held)])
    new = right.where(is_new & ~np.isin(wanted, held)).take(rows)

    # An example from elsewhere shows that a word is not confined to its trip.
    strays = new.where(~new.found_in(rules.near_examples(change.captures[rows])))
    is_freed = (rules.pixel_scope == PixelScope.NEAR_EXAMPLES) & (strays.column_counts() > 0)
    rules = rules.with_rules_of(ContextRules.empty(right.n_columns), is_freed)
    rows = rows[new.entry_rows()]
    return rules.with_examples(rows, new.indices, change.captures[rows])


def _try_context(change: Revision, words: Flags, *, with_unjudged: bool) -> ContextTrial | None:
    """A word that was typed on some photos is tried on all: the others count against it."""
    right, captures = change.judgements.right, change.captures
    if with_unjudged:
        untagged = change.background.captures
        right = SparseRows.stack([right, SparseRows.blank(len(untagged), right.n_columns)])
        captures = np.vstack([captures, untagged])
    else:
        captures = np.where(change.judgements.is_whole[:, np.newaxis], captures, np.nan)
    labels = right.where(words[right.indices])
    if np.isnan(captures[labels.entry_rows()]).all():
        return None
    trips = dated_trips(captures)
    # Each undated photo stands alone.
    trips = np.where(trips == UNDATED, len(trips) + np.arange(len(trips)), trips)
    return screening.try_context(labels, captures, trips)


def _fills_one_trip(trial: ContextTrial) -> Flags:
    """For each word, whether it has many examples, and all are from one trip."""
    dated = trial.labels.where(~np.isnan(exact_hours(trial.captures))[trial.labels.entry_rows()])
    return np.asarray((trial.trips == 1) & (dated.column_counts() >= CONSTANTS.fewest_judged))


def _rules(
    years: ContextRules, trial: ContextTrial, skill: PixelSkill, is_common_noun: Flags
) -> ContextRules:
    looks_alike = skill.overall >= CONSTANTS.poor_correlation
    # A few shots of a pet in one hour are no event.
    is_few = trial.labels.column_counts() < CONSTANTS.fewest_judged
    trial = trial._replace(uses=trial.uses & ~(is_few & looks_alike)[:, np.newaxis])
    rules = screening.context_rules(years, trial, skill, is_common_noun)

    is_subject = (skill.elsewhere > 0) | (is_common_noun & looks_alike)
    is_untold = ~rules.radii.any(axis=1) & ~rules.is_context_only
    confined = _fills_one_trip(trial) & is_untold & ~is_subject
    return screening.confined_to_trips(rules, trial, confined)


def _pixel_skill(
    scorer: Auto, change: Revision, words: Flags, threads: int
) -> tuple[PixelSkill, Flags]:
    """The skill of these words, and for each word whether it covers several whole trips."""
    overall, elsewhere, by_text = np.zeros((3, len(words)))
    is_real, covers_trips = np.zeros((2, len(words)), bool)
    if not words.any():
        return PixelSkill(overall, elsewhere, is_real), covers_trips

    roster = change.roster
    photos, rows = photos_for_verdicts(scorer, words, roster, change.background, threads)
    stored_trips = with_folders(roster.trips, roster.ids)
    covers_trips = learnability.covers_trips(scorer.judgements.right, stored_trips)
    untagged = len(stored_trips) + np.arange(len(photos) - len(rows))
    trips = np.append(stored_trips[rows], untagged)
    by_text[words] = screening.found_by_text(photos, np.flatnonzero(words), threads)

    for word in np.flatnonzero(words & (by_text == 0)).tolist():
        said = photos.said_of(np.array([word]))
        is_right = (said.on_whole | said.confirmed)[0]
        counts = is_right | (said.absent | said.rejected)[0]
        if 2 * said.on_whole.sum() < is_right.sum():
            counts |= photos.is_sampled
        # A row's number depends on the order of decisions, and its vector does not.
        alone = np.unique(photos.inputs.sum(axis=1), return_inverse=True)[1]
        overall[word], is_real[word] = _held_out_skill(
            photos, word, is_right, counts, alone, threads
        )
        if len(np.unique(trips[is_right])) > 1:
            skill, is_beyond_luck = _held_out_skill(photos, word, is_right, counts, trips, threads)
            elsewhere[word] = skill * is_beyond_luck
    return PixelSkill(overall, elsewhere, is_real).at_least(by_text), covers_trips


def _held_out_skill(
    photos: LearningSet, word: int, is_right: Flags, counts: Flags, groups: Integers, threads: int
) -> tuple[float, bool]:
    """A word's skill on the photos that count, with whole groups held out; and if it is real."""
    numbers, with_word = groups % _FOLDS, np.unique(groups[is_right])
    has_word = np.isin(groups, with_word)
    numbers[has_word] = np.searchsorted(with_word, groups[has_word]) % _FOLDS

    words, chances = np.array([word]), np.zeros(len(photos))
    for fold in range(_FOLDS):
        seen, unseen = np.flatnonzero(numbers != fold), np.flatnonzero(numbers == fold)
        if len(seen) and len(unseen):
            discriminant = learn(photos.take(seen), words, threads)
            log_odds = photos.take(unseen).log_odds(discriminant, words, threads)
            chances[unseen] = sigmoid(log_odds[:, 0])

    truth = SparseRows.from_dense(is_right[counts, np.newaxis])
    skills: Doubles = learnability.word_correlations(
        SparseRows.from_dense(chances[counts, np.newaxis]), truth
    )
    is_real = learnability.is_significant(skills, truth, len(np.unique(groups[counts])))
    return float(skills[0]), bool(is_real[0])
