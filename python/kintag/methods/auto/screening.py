"""Screening: finding the words that pixels tell, those that time or place tells, and the rest."""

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
from kintag.methods.auto.learning import LearningSet, words_by_photos
from kintag.methods.auto.texts import WordTexts
from kintag.sparse import SparseRows


class PixelSkill(NamedTuple):
    """For each word, the correlation of its held-out scores with the truth.

    Attributes:
        overall: On photos that were held out with their copies.
        elsewhere: On photos that were held out with their whole trip; 0 if it may be luck.
        is_real: Whether `overall` is beyond luck.
    """

    overall: Doubles
    elsewhere: Doubles
    is_real: Flags

    def at_least(self, skill: Doubles) -> "PixelSkill":
        """With a skill that holds on any trip, where that is higher."""
        overall, elsewhere = np.maximum(self.overall, skill), np.maximum(self.elsewhere, skill)
        return PixelSkill(overall, elsewhere, self.is_real | (skill > 0))


class ContextTrial(NamedTuple):
    """How time and place would do on some photos.

    Attributes:
        spaces: The trial of each space, side by side: its arrays have a column for each.
        uses: Words by spaces: those that would serve each word, if it left the pixels.
        trips: For each word, the number of trips that it is on.
    """

    labels: SparseRows
    captures: Doubles
    spaces: SpaceEvaluation
    uses: Flags
    trips: Integers


def found_by_text(photos: LearningSet, words: Integers, threads: int) -> Doubles:
    """For each of these words, the share of its examples that its text alone finds, if most.

    It is 0 for a word such as "Anna's wedding", which would find every other wedding too.
    """
    if photos.texts is None:
        return np.zeros(len(words))
    shares = [np.empty(0)]
    for block in photos.blocks(words):
        is_right = words_by_photos(photos.judgements.right, block)
        is_found = photos.text_chances(block, threads) >= CONSTANTS.found_by_text_chance
        shares.append((is_right & is_found).sum(axis=1) / np.maximum(is_right.sum(axis=1), 1))
    share, texts = np.concatenate(shares), photos.texts
    return np.where((share > 0.5) & (texts.is_plain & ~texts.is_proper_noun)[words], share, 0)


def are_common_nouns(
    names: Sequence[str], kinds: NDArray[np.int8], texts: WordTexts | None
) -> Flags:
    """For each word, whether it is written like a subject: `desert`, and not `Morocco`."""
    lasts = (name.rpartition("|")[2] for name in names)
    is_common = np.array([it.islower() and not any(map(str.isdigit, it)) for it in lasts], bool)
    is_common &= kinds == Kind.SUBJECT
    if texts:
        is_common &= ~texts.is_proper_noun
    return is_common


def reasons_to_withhold(
    skill: PixelSkill, is_judged: Flags, covers_trips: Flags
) -> NDArray[np.int8]:
    """For each word a `Reason`, or 0."""
    withheld = np.zeros(len(is_judged), np.int8)
    withheld[is_judged & covers_trips & (skill.elsewhere == 0)] = Reason.ONLY_TRIPS
    withheld[is_judged & ~skill.is_real] = Reason.NO_CORRELATION
    return withheld


def try_context(labels: SparseRows, captures: Doubles, trips: Integers) -> ContextTrial:
    """Try each space for each word. A photo that lacks a word counts against it."""
    trials = [evaluate_space(space, labels, captures, trips) for space in SPACES]
    spaces = SpaceEvaluation(*map(np.column_stack, zip(*trials, strict=True)))
    word_trips = learnability.trips_of_words(labels, trips)

    uses: Flags = spaces.correlation >= CONSTANTS.good_correlation
    lead = np.where(uses, np.maximum(spaces.correlation_on_other_trips, 0), -1)
    uses[:, PLACE] &= lead[:, PLACE] > lead[:, TIME] + CONSTANTS.clear_lead
    uses[:, SEASON] &= lead[:, SEASON] > lead[:, [PLACE, TIME]].max(axis=1) + CONSTANTS.clear_lead
    # Two holidays in one town often fall in the same weeks.
    uses[:, SEASON] &= word_trips >= CONSTANTS.fewest_seasons
    uses[:, SEASON] &= spaces.correlation_on_other_trips[:, SEASON] >= CONSTANTS.good_correlation
    uses[:, [PLACE, TIME]] &= ~uses[:, [SEASON]]
    return ContextTrial(labels, captures, spaces, uses, word_trips)


def context_rules(
    years: ContextRules, trial: ContextTrial, skill: PixelSkill, is_common_noun: Flags
) -> ContextRules:
    """The rules of `years`, and rules for the words that a space tells better than the pixels."""
    spaces, labels = trial.spaces, trial.labels
    best = (spaces.correlation * trial.uses).max(axis=1)
    best_elsewhere = (spaces.correlation_on_other_trips * trial.uses).max(axis=1)
    is_widespread = (spaces.share * trial.uses).max(axis=1) >= 0.5
    bar = np.maximum(CONSTANTS.nearly_perfect_correlation, skill.overall - 1e-9)
    pixels_are_poor = skill.overall < CONSTANTS.poor_correlation
    leaves_pixels = (is_widespread & (best >= bar)) | pixels_are_poor
    leaves_pixels &= skill.elsewhere <= np.maximum(best_elsewhere, 0)
    uses = trial.uses & (leaves_pixels & ~years.is_context_only)[:, np.newaxis]

    # One trip cannot tell an event from a subject that fills it, so the spelling decides.
    is_also_seen = is_common_noun & ~pixels_are_poor & (trial.trips == 1)
    pixels = np.where(uses.any(axis=1) & ~is_also_seen, PixelScope.NOWHERE, years.pixel_scope)
    rules = replace(
        years,
        radii=spaces.radius * uses,
        chances=spaces.chance * uses,
        pixel_scope=pixels.astype("i1"),
    )

    # A stray example would spread its word over a whole town.
    kept = spaces.typical & uses[labels.indices]
    entries = np.flatnonzero(kept.any(axis=1))
    rows = labels.entry_rows()[entries]
    timed, placed = kept[entries, SEASON] | kept[entries, TIME], kept[entries, PLACE]
    captures = np.where(np.column_stack([timed, placed, placed]), trial.captures[rows], np.nan)
    return rules.with_examples(rows, labels.indices[entries], captures)


def confined_to_trips(rules: ContextRules, trial: ContextTrial, words: Flags) -> ContextRules:
    """With the pixels giving these words only near the times of their examples."""
    reaches = rules.radii.copy()
    reaches[words, TIME] = CONSTANTS.trip_gap_hours
    pixels = np.where(words, PixelScope.NEAR_EXAMPLES, rules.pixel_scope).astype(np.int8)
    examples = trial.labels.where(words[trial.labels.indices])
    rows = examples.entry_rows()
    confined = replace(rules, radii=reaches, pixel_scope=pixels)
    return confined.with_examples(rows, examples.indices, trial.captures[rows])
