"""The input of a decision, `Evidence`, and its output, `Candidates`.

The core reads these by their attributes' names. `rust/core/src/decision/` has the formulas.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kintag._core import scoring as core
from kintag.arrays import Doubles, Flags, Floats, Integers
from kintag.sparse import SparseRows

# The voters that are no photo: a word's text, its discriminant, and the photo's capture.
TEXT = "(text)"
ALL_PHOTOS = "(all photos)"
CAPTURE = "(time or place)"


class Votes(NamedTuple):
    """The training rows behind some photos' scores, nearest first. Each array is (photos, k)."""

    rows: Integers
    distances: Doubles
    weights: Doubles


class Copies(NamedTuple):
    """The labels that some photos inherit from the judged photos of which they are near-copies.

    A score moves by a copy's *closeness*, which is 1 for the same photo and 0 for no copy.

    Attributes:
        verdicts: Photos by words: the closeness of a copy that has the word, or minus that of one
            on which it was rejected.
        absences: For each photo, the closeness of its nearest copy that was keyworded as a
            whole. That copy counts against any other word that is `in_use`.
    """

    verdicts: SparseRows
    absences: Doubles
    in_use: Flags


class Blend(NamedTuple):
    """The discriminants' chances, and how neighbours and copies correct them.

    Attributes:
        words: Those that have a discriminant, ascending.
        log_odds: Photos by those words.
        familiarity: For each photo, from 1 down to 0 for one that is unlike any known photo.
        fading: For each of `words`, the share of its chance that is lost at a familiarity of 0.
        total_weights: For each photo, the sum of its neighbours' weights.
        vote_shares: For every word, the neighbours' share in its score.
        discount: What votes lose for each unit of log-odds by which a word is unlikely.
    """

    words: NDArray[np.int32]
    log_odds: Floats
    familiarity: Doubles
    fading: Doubles
    total_weights: Doubles
    vote_shares: Doubles
    discount: float
    copies: Copies


class Evidence(NamedTuple):
    """A scorer's output for some photos.

    Attributes:
        raw: Photos by words, in float64: the scores or, with a `blend`, the summed weights of
            the neighbours that have each word.
        votes: If those are sums of training photos' weights, the weights.
        by_feature: If the scores are fused, each feature's own (photos, words).
        own_rows: For each photo, the training row with its very vector, or -1.
    """

    raw: SparseRows
    votes: Votes | None = None
    by_feature: tuple[Floats, ...] = ()
    blend: Blend | None = None
    own_rows: Integers | None = None

    @property
    def scores(self) -> SparseRows:
        """The scores, as photos by words. A word with no entry ranks below all that have one."""
        if self.blend is None:
            return self.raw
        return SparseRows.from_lengths(*core.scores(self, 1), self.raw.n_columns)


class Candidates(NamedTuple):
    """The words that there is evidence for, photo by photo.

    Attributes:
        strength: The scores, weighted by word.
        chance: For each entry, the calibrated chance that the word is right. Users see this.
        threshold: The strength that a word must exceed to be kept.
    """

    strength: SparseRows
    chance: Doubles
    threshold: float

    @property
    def chances(self) -> SparseRows:
        """The chances, as photos by words."""
        return self.strength.with_data(self.chance)
