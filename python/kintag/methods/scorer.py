"""What a method must be: a scorer, which turns photos' vectors into evidence."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from kintag.arrays import Doubles, Floats, Integers
from kintag.data.folds import Folds
from kintag.data.training_set import TrainingSet
from kintag.data.vocabulary import Vocabulary
from kintag.decision.decision import Decision
from kintag.decision.evidence import Evidence
from kintag.decision.held_out import Criterion, HeldOut
from kintag.features.extraction import Extractor
from kintag.methods.recipe import Recipe
from kintag.pixels import Photo
from kintag.search import Part
from kintag.sparse import SparseRows, as_scores


class Describer(Protocol):
    """Turns photos into a scorer's vectors. `Extractor` is the usual one, and explains these."""

    @property
    def features(self) -> Sequence[Any]: ...
    @property
    def batch_size(self) -> int: ...
    def prepare(self, photo: Photo) -> Any: ...
    def finish(self, prepared: Sequence[Any]) -> Any: ...
    def columns(self, vectors: Any, feature: int) -> Any: ...


class Revision(NamedTuple):
    """A change to the photos that a scorer keeps, or to their words.

    Attributes:
        added: Vectors to follow the others.
        removed: The rows that then go.
        labels: The words of all that remain,
        rejected: and the wrong words of those that have none.
    """

    added: Floats
    removed: Integers
    labels: SparseRows
    rejected: SparseRows
    vocabulary: Vocabulary
    describer: Describer


class Scorer(ABC):
    """A trained method. It never changes, so any number of threads may use it."""

    options: ClassVar[tuple[str, ...]] = ("objective",)
    """The options of training that mean something to it. Any other is refused."""

    @classmethod
    @abstractmethod
    def train(cls, training: TrainingSet, recipe: Recipe) -> tuple[Describer, Self, Decision]:
        """Describe the photos, learn from them, and fit the decision to held-out scores."""

    @abstractmethod
    def evidence(self, vectors: Any, *, threads: int, known: SparseRows | None = None) -> Evidence:
        """Score photos. `known` holds words that they have already, and may be ignored."""

    def summary(self) -> dict[str, Any]:
        """What training chose, as JSON values for `kintag info`."""
        return {}

    def embedding(self, vectors: Any) -> tuple[Floats, Sequence[Part]]:
        """Rows, and the distance under which those of similar photos lie close together."""
        return vectors, [Part("cosine", vectors.shape[1])]

    # A scorer that keeps its training photos overrides these, and so can be corrected.

    @property
    def training_labels(self) -> SparseRows | None:
        """The words of the photos that it keeps."""
        return None

    @property
    def rejections(self) -> SparseRows | None:
        """The wrong words of those that have no other, if it can learn from such photos."""
        return None

    def originals(self, vectors: Any, *, threads: int) -> Integers:
        """For each photo, the kept one that it nearly copies, or -1."""
        return np.full(len(self.embedding(vectors)[0]), -1)

    def revised(self, change: Revision, threads: int) -> Self:
        """After a change, with no tuning."""
        raise NotImplementedError


class DenseScorer(Scorer):
    """A method that only learns from a matrix, and scores every word. Folds do the rest."""

    @classmethod
    @abstractmethod
    def fit(cls, vectors: Floats, labels: SparseRows, *, threads: int) -> Self:
        """Learn from `vectors` (photos, columns) and `labels` (photos, words)."""

    @abstractmethod
    def scores(self, vectors: Floats, *, threads: int) -> Doubles:
        """Finite values of shape (photos, words), on any scale. Higher is surer."""

    @classmethod
    def train(cls, training: TrainingSet, recipe: Recipe) -> tuple[Describer, Self, Decision]:
        """Fit once for each fold, and once to all photos."""
        criterion = Criterion(objective=recipe.objective or "balanced")
        extractor = Extractor.of(training.spaces(recipe.spaces), training.runtime)
        vectors, threads = training.describe(extractor), training.threads
        folds = training.folds()
        held_out = folds.held_out(cls.fit, vectors, threads=threads)
        scorer = cls.fit(vectors, training.labels, threads=threads)
        return extractor, scorer, decide(scorer, vectors, folds, held_out, criterion, threads)

    def evidence(
        self, vectors: Floats, *, threads: int, known: SparseRows | None = None
    ) -> Evidence:
        """Every word's score."""
        return Evidence(as_scores(self.scores(vectors, threads=threads)))


def decide(
    scorer: Scorer, vectors: Any, folds: Folds, held_out: Floats, criterion: Criterion, threads: int
) -> Decision:
    """Fit a decision to the scores (photos, words) that `vectors` got in the folds."""
    labels = folds.labels
    if not folds.informative:  # A threshold tuned on noise would keep every word or none.
        own = scorer.evidence(vectors, threads=threads).scores.to_dense()
        threshold = HeldOut.sampled(own, labels).trial(criterion).threshold
        criterion = Criterion(objective=criterion.objective, threshold=threshold)
    one_label = bool((labels.lengths() == 1).all())
    return Decision.fit(HeldOut.sampled(held_out, labels, one_label=one_label), criterion)
