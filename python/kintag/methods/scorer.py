"""The interface of a method: a scorer, which turns photos' vectors into evidence for words.

Every method implements `Scorer`. `KeepsPhotos` and `LearnsVerdicts` are optional abilities, which
callers test for with `isinstance`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, Self

from kintag.arrays import Doubles, Flags, Floats, Integers, Progress, no_progress
from kintag.data.background import Background
from kintag.data.judgements import Judgements
from kintag.data.roster import Roster
from kintag.data.training_set import TrainingSet
from kintag.data.vocabulary import Vocabulary
from kintag.decision.decision import Decision
from kintag.decision.evidence import Evidence
from kintag.features.extraction import Extracted
from kintag.methods.recipe import Recipe
from kintag.pixels import Photo
from kintag.search import Part
from kintag.sparse import SparseRows


class Describer(Protocol):
    """Turns photos into a scorer's vectors. `Extractor` is one, and documents each member."""

    @property
    def features(self) -> Sequence[Any]: ...
    @property
    def batch_size(self) -> int: ...
    def prepare(self, photo: Photo) -> Any: ...
    def finish(self, prepared: Sequence[Any]) -> Any: ...
    def finish_with_regions(self, prepared: Sequence[Any]) -> Extracted: ...
    def columns(self, vectors: Any, feature: int) -> Any: ...


class Trained(NamedTuple):
    """The three parts of a model that training produces."""

    describer: Describer
    scorer: "Scorer"
    decision: Decision


class Scorer(ABC):
    """A trained method. It never changes, so any number of threads may use it."""

    options: ClassVar[tuple[str, ...]] = ("objective",)
    """The training options that the method accepts. Any other is refused."""

    @classmethod
    @abstractmethod
    def train(cls, training: TrainingSet, recipe: Recipe) -> Trained:
        """Describe the photos, learn from them, and fit the decision to held-out scores."""

    @abstractmethod
    def evidence(self, vectors: Any, *, threads: int, known: SparseRows | None = None) -> Evidence:
        """Score photos. `known` holds words that they have already, and may be ignored."""

    def evidence_with_regions(
        self, photos: Extracted, *, threads: int, known: SparseRows | None = None
    ) -> Evidence:
        """Score photos that come with regions. By default the regions are ignored."""
        return self.evidence(photos.rows, threads=threads, known=known)

    def summary(self) -> dict[str, Any]:
        """Return the settings that training chose, as JSON values for `kintag info`."""
        return {}

    def embedding(self, vectors: Any) -> tuple[Floats, Sequence[Part]]:
        """Return a row for each photo, and the distance under which similar photos are close."""
        return vectors, [Part("cosine", vectors.shape[1])]


class Revision(NamedTuple):
    """A change to the photos that a scorer keeps, or to their words.

    Attributes:
        added: New photos, which are appended to the stored ones.
        removed: The rows to delete, numbered after the new photos have been appended.
        kept: For each word, old or new, whether it stays.
        judgements: The judgements of all the photos and words that remain.
        vocabulary: The words that remain.
        roster: The ids of the photos that remain.
        changed: For each word that remains, whether its examples or verdicts changed.
        erases: Whether a photo is deleted for good, so that nothing learned from it may stay.
        captures: The time and position of each photo that remains.
        has_capture: For each photo that remains, whether its capture is available. A model stores
            few captures, so most are known only for the photos that were just read.
        background: The collection's untagged photos, if they are available.
    """

    added: Extracted
    removed: Integers
    kept: Flags
    judgements: Judgements
    vocabulary: Vocabulary
    roster: Roster
    changed: Flags
    erases: bool
    captures: Doubles
    has_capture: Flags
    background: Background


class Contribution(NamedTuple):
    """One term of a word's score. The `voter` is a training row, or a name such as `(text)`."""

    word: int
    voter: int | str
    distance: float
    amount: float


class ScorerAndDecision(NamedTuple):
    """The parts of a model that a change of its photos may touch."""

    scorer: "KeepsPhotos"
    decision: Decision


class KeepsPhotos(Scorer):
    """A scorer that keeps its training photos, and so can be explained and corrected."""

    @property
    @abstractmethod
    def judged(self) -> Judgements:
        """The keywords and verdicts of the stored photos."""

    @abstractmethod
    def contributions(self, photo: Extracted, threads: int) -> list[Contribution]:
        """Return the terms that add up to each score of one photo."""

    @abstractmethod
    def originals(self, vectors: Floats, *, threads: int) -> Integers:
        """For each photo, return the stored row of which it is a near-copy, or -1."""

    @abstractmethod
    def revised(
        self, change: Revision, decision: Decision, recipe: Recipe, threads: int
    ) -> ScorerAndDecision:
        """Learn a change without tuning again. `decision` has the new words and rows already."""

    @abstractmethod
    def retuned(
        self,
        decision: Decision,
        vocabulary: Vocabulary,
        roster: Roster,
        recipe: Recipe,
        threads: int,
    ) -> ScorerAndDecision:
        """Tune again on the stored photos."""


class LearnsVerdicts(KeepsPhotos):
    """A scorer that learns from a yes or no on one word, and can start a word from its text."""

    @abstractmethod
    def with_texts(
        self,
        vocabulary: Vocabulary,
        describer: Describer,
        unread: Sequence[int],
        *,
        compete: bool,
        are_subjects: bool = False,
        progress: Progress = no_progress,
    ) -> Self:
        """Return a scorer for a longer vocabulary, whose new words start from their texts.

        Args:
            vocabulary: The scorer's own words, followed by any new ones.
            unread: The numbers of the words whose texts are to be encoded.
            compete: Whether the new words become rivals of the others.
            are_subjects: Whether to use their texts even if they read as names or places.
        """
