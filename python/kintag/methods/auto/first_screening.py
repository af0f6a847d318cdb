"""Screens every word in training, on the leave-one-out scores of the whole photos."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Doubles, Flags, Integers
from kintag.data.captures import unknown_captures
from kintag.data.judgements import Judgements
from kintag.data.trips import dated_trips, with_folders
from kintag.decision import learnability
from kintag.decision.constants import CONSTANTS
from kintag.decision.context.rules import ContextRules
from kintag.decision.decision import Decision, Screening
from kintag.decision.held_out import HeldOut
from kintag.decision.learnability import Reason
from kintag.methods.auto import places, screening
from kintag.methods.auto.judged_captures import JudgedCaptures
from kintag.methods.auto.screening import PixelCorrelations
from kintag.methods.neighbours.leave_one_out import LeaveOneOutSearch

if TYPE_CHECKING:
    from kintag.methods.auto.training import FitInputs


def screen(
    data: "FitInputs",
    search: LeaveOneOutSearch,
    held_out: HeldOut,
    text_recall: Doubles,
    *,
    may_keep: bool,
) -> Screening:
    """Find the words to withhold, and those that time or place is to give.

    Args:
        search: The leave-one-out search of the whole photos.
        held_out: The scores of its queries.
        text_recall: For each word, the result of `screening.text_recall`.
        may_keep: Whether the model may store times and positions.
    """
    whole = np.flatnonzero(data.judgements.is_whole)
    if data.captures is None:
        captures = unknown_captures(len(whole))
        trips_by_date = data.roster.trips[whole]
    else:
        captures = data.captures[whole]
        trips_by_date = dated_trips(captures)
    trips = with_folders(trips_by_date, [data.roster.ids[row] for row in whole.tolist()])

    pixels, covers_trips = _test_pixels(search, held_out, trips)
    pixels = pixels.at_least(text_recall)
    is_tested = learnability.can_be_judged(held_out.truth)
    withheld = screening.reasons_to_withhold(pixels, is_tested, covers_trips)
    if data.earlier:
        return _with_earlier_rules(data.earlier, withheld)

    # For a withheld word, time and place have nothing to beat.
    pixels = pixels._replace(
        overall=pixels.overall * (withheld == 0),
        on_other_trips=pixels.on_other_trips * (withheld == 0),
    )
    judged = JudgedCaptures(
        data.vocabulary,
        data.kinds,
        Judgements.of_whole_photos(search.labels),
        captures,
        has_capture=np.ones(len(whole), bool),
    )
    has_examples = search.labels.column_counts() > 0
    rules = ContextRules.empty(len(judged.names))
    if not np.isnan(captures).all():
        rules = screening.context_rules(
            judged.year_rules(has_examples),
            screening.evaluate_context(search.labels, captures, trips),
            pixels,
            screening.are_common_nouns(judged.names, data.kinds, data.texts),
        )
    pixels_generalise = pixels.on_other_trips >= CONSTANTS.poor_correlation
    pixels_generalise &= pixels.is_significant
    rules = places.with_places(rules, judged, has_examples, pixels_generalise, may_keep=may_keep)

    if not (rules and may_keep):
        withheld[rules.is_context_only] = Reason.NO_CONTEXT
        return Screening(withheld, None, None)
    withheld[rules.is_context_only] = 0
    of_queries = rules.words_for(captures[search.queries], search.queries)
    # So far the rules have numbered their examples among the whole photos.
    return Screening(withheld, replace(rules, rows=whole[rules.rows]), of_queries)


def _test_pixels(
    search: LeaveOneOutSearch, held_out: HeldOut, trips: Integers
) -> tuple[PixelCorrelations, Flags]:
    """Return each word's correlations, and whether it covers several whole trips."""
    truth = held_out.truth
    overall = learnability.word_correlations(held_out.scores, truth)
    is_significant = learnability.is_significant(overall, truth, len(truth))
    if trips.max() >= len(trips) - 1:  # Each photo is a trip of its own.
        return PixelCorrelations(overall, overall, is_significant), np.zeros(len(overall), bool)

    on_other_trips = learnability.correlation_on_other_trips(
        search.queries, search.neighbours.rows, search.labels, trips
    )
    held_out_trips = len(np.unique(trips[search.queries]))
    on_other_trips *= learnability.is_significant(on_other_trips, truth, held_out_trips)
    covers_trips = learnability.covers_trips(search.labels, trips)
    return PixelCorrelations(overall, on_other_trips, is_significant), covers_trips


def _with_earlier_rules(earlier: Decision, withheld: NDArray[np.int8]) -> Screening:
    """Leave the words that time or place gives as an earlier decision had them."""
    if earlier.withheld is not None:
        withheld[earlier.withheld == Reason.NO_CONTEXT] = Reason.NO_CONTEXT
    if earlier.context:
        withheld[earlier.context.is_context_only] = 0
    return Screening(withheld, earlier.context, None)
