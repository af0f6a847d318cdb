"""A batch of photos that a model has scored."""

from typing import Any, NamedTuple

from kintag.arrays import Flags
from kintag.decision.context.rules import ContextWords
from kintag.decision.decision import Decision
from kintag.decision.evidence import Candidates, Evidence
from kintag.decision.selection import Selection
from kintag.features.extraction import Extracted
from kintag.sparse import SparseRows


class Batch(NamedTuple):
    """The features and raw scores of some photos, with all that is needed to choose their words.

    Attributes:
        photos: The photos' features.
        evidence: The scorer's raw scores.
        decision: The model's calibration and threshold.
        context: The words that each photo's time and position give or rule out, if any.
        known: The words that each photo already had.
        known_labels: The known words that are in the vocabulary, as a (photos, words) matrix.
            It is None if no photo had any.
        inspected: What the caller's `inspect` returned for each photo, if there was one.
        threads: The most threads that work on this batch may use.
    """

    photos: Extracted
    evidence: Evidence
    decision: Decision
    context: ContextWords | None
    known: tuple[list[str], ...]
    known_labels: SparseRows | None
    inspected: tuple[Any, ...]
    threads: int

    def candidates(self, wanted: Flags | None = None) -> Candidates:
        """Return the chance of every word that has evidence, or at least of the `wanted` words."""
        return self.decision.weigh(self.evidence, self.context, self.threads, wanted)

    def keywords(self, selection: Selection) -> SparseRows:
        """Return each photo's chosen words with their chances, the likeliest first."""
        return self.decision.choose(
            self.evidence, selection, self.context, self.known_labels, self.threads
        )
