"""What a method must be: a scorer, which turns photos' vectors into evidence.

`Scorer` is the one contract. Its two subclasses are further abilities, and callers ask for those
with `isinstance`.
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
    """Turns photos into a scorer's vectors. `Extractor` is the usual one, and explains these."""

    @property
    def features(self) -> Sequence[Any]: ...
    @property
    def batch_size(self) -> int: ...
    def prepare(self, photo: Photo) -> Any: ...
    def finish(self, prepared: Sequence[Any]) -> Any: ...
    def finish_with_regions(self, prepared: Sequence[Any]) -> Extracted: ...
    def columns(self, vectors: Any, feature: int) -> Any: ...


class Trained(NamedTuple):
    """What training makes."""

    describer: Describer
    scorer: "Scorer"
    decision: Decision


class Scorer(ABC):
    """A trained method. It never changes, so any number of threads may use it."""

    options: ClassVar[tuple[str, ...]] = ("objective",)
    """The options of training that mean something to it. Any other is refused."""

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
        """The same, for a method that has no use for regions."""
        return self.evidence(photos.rows, threads=threads, known=known)

    def summary(self) -> dict[str, Any]:
        """What training chose, as JSON values for `kintag info`."""
        return {}

    def embedding(self, vectors: Any) -> tuple[Floats, Sequence[Part]]:
        """Rows, and the distance under which those of similar photos lie close together."""
        return vectors, [Part("cosine", vectors.shape[1])]


class Revision(NamedTuple):
    """A change to the photos that a scorer keeps, or to their words.

    Attributes:
        added: Photos to follow the others.
        removed: The rows that then go.
        kept: For each word, old or new, whether it stays.
        judgements: Of all the photos and words that remain, like `vocabulary` and `roster`.
        changed: For each word that remains, whether something else is now said of it.
        erases: Whether a photo goes for good, so that nothing learned from it may stay.
        captures: Of the photos that remain.
        has_capture: For each of those, whether that was read. A model keeps few captures.
        background: The collection's untagged photos, if they are at hand.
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
        """What was said of the photos that it keeps."""

    @abstractmethod
    def contributions(self, photo: Extracted, threads: int) -> list[Contribution]:
        """The terms that add up to each score of one photo."""

    @abstractmethod
    def originals(self, vectors: Floats, *, threads: int) -> Integers:
        """For each photo, the kept one that it nearly copies, or -1."""

    @abstractmethod
    def revised(
        self, change: Revision, decision: Decision, recipe: Recipe, threads: int
    ) -> ScorerAndDecision:
        """After a change, with no tuning. The `decision` has the new words and rows already."""

    @abstractmethod
    def retuned(
        self,
        decision: Decision,
        vocabulary: Vocabulary,
        roster: Roster,
        recipe: Recipe,
        threads: int,
    ) -> ScorerAndDecision:
        """Tuned again on the photos that it keeps."""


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
        """For a vocabulary that begins with its own words, with the texts of the `unread` ones.

        New words start from their text. If they `compete`, they are rivals to the others.
        If they `are_subjects`, their text counts even if it is a name or a place.
        """
