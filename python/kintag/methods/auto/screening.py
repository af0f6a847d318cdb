"""Screening: tests of whether a word is predicted by pixels, by time or place, or by nothing.

Each test measures the correlation between held-out predictions and the truth. A word that nothing
predicts is *withheld*, and never given. `first_screening.py` runs the tests in training and
`rescreening.py` after an update. docs/methods/context.md has the rules.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Doubles, Flags, Integers
from kintag.data.kinds import Kind
from kintag.decision import learnability
from kintag.decision.constants import CONSTANTS
from kintag.decision.context.evaluation import SpaceEvaluation, evaluate_space
from kintag.decision.context.rules import ContextRules, PixelScope
from kintag.decision.context.spaces import PLACE, SEASON, SPACES, TIME
from kintag.decision.learnability import Reason
from kintag.keywords.spelling import levels
from kintag.methods.auto.learning_set import LearningSet, words_by_photos
from kintag.methods.auto.texts import WordTexts
from kintag.sparse import SparseRows


class PixelCorrelations(NamedTuple):
    """For each word, the correlation of its held-out scores from the pixels with the truth.

    Attributes:
        overall: On photos that were held out with their copies.
        on_other_trips: On photos that were held out with their whole trip; 0 if not significant.
        is_significant: Whether `overall` is more than luck would give.
    """

    overall: Doubles
    on_other_trips: Doubles
    is_significant: Flags

    def at_least(self, floor: Doubles) -> "PixelCorrelations":
        """Raise both correlations to a value that holds on any trip, such as a text's recall."""
        return PixelCorrelations(
            overall=np.maximum(self.overall, floor),
            on_other_trips=np.maximum(self.on_other_trips, floor),
            is_significant=self.is_significant | (floor > 0),
        )


class ContextEvaluation(NamedTuple):
    """How well place, time and season predict each word on some photos.

    Attributes:
        labels: The photos' words.
        captures: The photos' times and positions.
        spaces: The evaluations of the spaces, with a column for each space in every array.
        uses: Words by spaces: the spaces that would give each word, if the pixels did not.
        trips: For each word, the number of trips that it is on.
    """

    labels: SparseRows
    captures: Doubles
    spaces: SpaceEvaluation
    uses: Flags
    trips: Integers


def text_recall(photos: LearningSet, words: Integers, threads: int) -> Doubles:
    """For each of these words, return the share of its examples that its text alone finds.

    It is 0 unless that is most of them. It is also 0 for a word such as "Anna's wedding", whose
    text would find every other wedding too.
    """
    texts = photos.texts
    if texts is None:
        return np.zeros(len(words))
    by_block = [np.empty(0)]
    for block in photos.blocks(words):
        is_right = words_by_photos(photos.judgements.right, block)
        is_found = photos.text_chances(block, threads) >= CONSTANTS.found_by_text_chance
        by_block.append((is_right & is_found).sum(axis=1) / np.maximum(is_right.sum(axis=1), 1))
    recall = np.concatenate(by_block)
    is_plain_subject = (texts.is_plain & ~texts.is_proper_noun)[words]
    return np.where((recall > 0.5) & is_plain_subject, recall, 0)


def are_common_nouns(
    names: Sequence[str], kinds: NDArray[np.int8], texts: WordTexts | None
) -> Flags:
    """Flag the words that are written like a subject: `desert`, and not `Morocco`."""
    last_levels = [levels(name)[-1] for name in names]
    is_common = np.array(
        [level.islower() and not any(map(str.isdigit, level)) for level in last_levels], bool
    )
    is_common &= kinds == Kind.SUBJECT
    if texts:
        is_common &= ~texts.is_proper_noun
    return is_common


def reasons_to_withhold(
    pixels: PixelCorrelations, is_tested: Flags, covers_trips: Flags
) -> NDArray[np.int8]:
    """For each word, return the `Reason` to withhold it, or 0."""
    withheld = np.zeros(len(is_tested), np.int8)
    withheld[is_tested & covers_trips & (pixels.on_other_trips == 0)] = Reason.ONLY_TRIPS
    withheld[is_tested & ~pixels.is_significant] = Reason.NO_CORRELATION
    return withheld


def evaluate_context(labels: SparseRows, captures: Doubles, trips: Integers) -> ContextEvaluation:
    """Evaluate each space for each word. A photo that lacks a word counts against it."""
    by_space = [evaluate_space(space, labels, captures, trips) for space in SPACES]
    spaces = SpaceEvaluation(*map(np.column_stack, zip(*by_space, strict=True)))
    word_trips = learnability.trips_of_words(labels, trips)

    # Time predicts any word that covers its trips, so the others must do better on other trips.
    uses: Flags = spaces.correlation >= CONSTANTS.good_correlation
    on_other_trips = np.where(uses, np.maximum(spaces.correlation_on_other_trips, 0), -1)
    uses[:, PLACE] &= on_other_trips[:, PLACE] > on_other_trips[:, TIME] + CONSTANTS.clear_lead
    place_or_time = on_other_trips[:, [PLACE, TIME]].max(axis=1)
    uses[:, SEASON] &= on_other_trips[:, SEASON] > place_or_time + CONSTANTS.clear_lead

    # Two holidays in one town often fall in the same weeks, so a season needs more evidence.
    uses[:, SEASON] &= word_trips >= CONSTANTS.fewest_seasons
    uses[:, SEASON] &= spaces.correlation_on_other_trips[:, SEASON] >= CONSTANTS.good_correlation
    uses[:, [PLACE, TIME]] &= ~uses[:, [SEASON]]
    return ContextEvaluation(labels, captures, spaces, uses, word_trips)


def context_rules(
    years: ContextRules,
    context: ContextEvaluation,
    pixels: PixelCorrelations,
    is_common_noun: Flags,
) -> ContextRules:
    """Add to `years` a rule for each word that time or place predicts better than the pixels."""
    spaces = context.spaces
    best = (spaces.correlation * context.uses).max(axis=1)
    best_on_other_trips = (spaces.correlation_on_other_trips * context.uses).max(axis=1)
    is_mostly_available = (spaces.share * context.uses).max(axis=1) >= 0.5

    # Context takes a word over if it is nearly perfect or the pixels are poor, unless the pixels
    # do better on other trips.
    is_nearly_perfect = best >= np.maximum(
        CONSTANTS.nearly_perfect_correlation, pixels.overall - 1e-9
    )
    pixels_are_poor = pixels.overall < CONSTANTS.poor_correlation
    prefers_context = (is_mostly_available & is_nearly_perfect) | pixels_are_poor
    prefers_context &= pixels.on_other_trips <= np.maximum(best_on_other_trips, 0)
    uses = context.uses & (prefers_context & ~years.is_context_only)[:, np.newaxis]

    # On one trip, an event looks like a subject that fills the trip, so the spelling decides.
    keeps_pixels_too = is_common_noun & ~pixels_are_poor & (context.trips == 1)
    pixel_scope = years.pixel_scope.astype(np.int8)
    pixel_scope[uses.any(axis=1) & ~keeps_pixels_too] = PixelScope.NOWHERE
    rules = replace(
        years, radii=spaces.radius * uses, chances=spaces.chance * uses, pixel_scope=pixel_scope
    )

    # Only typical examples are stored, since an outlier would spread its word over a whole town.
    labels = context.labels
    is_kept = spaces.typical & uses[labels.indices]
    entries = np.flatnonzero(is_kept.any(axis=1))
    rows = labels.entry_rows()[entries]
    keeps_time = is_kept[entries, SEASON] | is_kept[entries, TIME]
    keeps_position = is_kept[entries, PLACE]
    keeps_column = np.column_stack([keeps_time, keeps_position, keeps_position])
    captures = np.where(keeps_column, context.captures[rows], np.nan)
    return rules.with_examples(rows, labels.indices[entries], captures)


def confined_to_trips(
    rules: ContextRules, context: ContextEvaluation, words: Flags
) -> ContextRules:
    """Let the pixels give these words only near the times of their examples."""
    radii = rules.radii.copy()
    radii[words, TIME] = CONSTANTS.trip_gap_hours
    pixel_scope = rules.pixel_scope.astype(np.int8)
    pixel_scope[words] = PixelScope.NEAR_EXAMPLES
    confined = replace(rules, radii=radii, pixel_scope=pixel_scope)

    examples = context.labels.where(words[context.labels.indices])
    rows = examples.entry_rows()
    return confined.with_examples(rows, examples.indices, context.captures[rows])
