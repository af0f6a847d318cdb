"""PATSI: the words of a photo's nearest tagged neighbours, weighed and summed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from kintag.arrays import Doubles, Floats, Integers, Progress, no_progress
from kintag.data.copies import MOST_COPIES, count_copies
from kintag.data.judgements import Judgements
from kintag.data.roster import Roster
from kintag.data.training_set import TrainingSet
from kintag.data.vocabulary import Vocabulary
from kintag.decision.decision import Decision
from kintag.decision.evidence import Evidence, Votes
from kintag.decision.held_out import HeldOut
from kintag.features.extraction import Extracted
from kintag.methods.neighbours.layout import layout_of, open_spaces
from kintag.methods.neighbours.leave_one_out import LeaveOneOutSearch
from kintag.methods.neighbours.metric_learning import SpaceLayout, balanced_store, learn_kernel
from kintag.methods.neighbours.settings import NeighbourSettings
from kintag.methods.neighbours.transfer import KRIGING, Kernel, Neighbours
from kintag.methods.neighbours.tuning import best_kriged, best_published, neighbours_needed
from kintag.methods.recipe import Recipe
from kintag.methods.scorer import Contribution, KeepsPhotos, Revision, ScorerAndDecision, Trained
from kintag.search import ApproximateStore, Part, VectorStore
from kintag.sparse import SparseRows

# How many neighbours to look through for those that have a photo's known words.
_MOST_CANDIDATES = 192


class Tuning(NamedTuple):
    """A tuned scorer, and the leave-one-out search that it was tuned on.

    Attributes:
        settings: Those given, with any threshold that iterative refinement found.
        held_out: The t-values of the search's queries.
        weights: Those of each query's neighbours.
    """

    scorer: "Patsi"
    settings: NeighbourSettings
    search: LeaveOneOutSearch
    held_out: HeldOut
    weights: Doubles


@dataclass(frozen=True, eq=False)
class Patsi(KeepsPhotos):
    """Tagged rows, and the tuned way to transfer their words.

    Attributes:
        labels: The rows' words.
        kernel: For kriging; None for the paper's transfer functions.
        objective: What k was tuned for.
        copy_ratio: The jump in distance that marks a copy beyond doubt.
    """

    options = ("objective", "metric", "transfer", "k", "approximate")

    store: VectorStore
    labels: SparseRows
    transfer: str
    kernel: Kernel | None
    k: int
    objective: str
    copy_ratio: float

    @classmethod
    def train(cls, training: TrainingSet, recipe: Recipe) -> Trained:
        """Describe the photos, and tune on them by leaving each out in turn."""
        settings, threads = NeighbourSettings.of(recipe), training.threads
        spaces = open_spaces(training, recipe)
        vectors = training.describe(spaces.extractor)
        scorer, decision = cls.fit(
            vectors, spaces.layout(), training.labels, settings, threads, training.progress
        )
        return Trained(
            spaces.extractor, scorer.indexed(recipe, threads, training.progress), decision
        )

    @classmethod
    def fit(
        cls,
        X: Floats,
        spaces: Sequence[SpaceLayout],
        labels: SparseRows,
        settings: NeighbourSettings,
        threads: int,
        progress: Progress = no_progress,
    ) -> tuple["Patsi", Decision]:
        """As `tune`, with the decision that the held-out t-values give."""
        tuning = cls.tune(X, spaces, labels, settings, threads, progress)
        return tuning.scorer, Decision.fit(tuning.held_out, tuning.settings)

    @classmethod
    def tune(
        cls,
        X: Floats,
        spaces: Sequence[SpaceLayout],
        labels: SparseRows,
        settings: NeighbourSettings,
        threads: int,
        progress: Progress = no_progress,
    ) -> Tuning:
        """Learn the distance between rows of `X`, in which `spaces` lie side by side; then k."""
        progress("Tuning", 0, 3)
        store = balanced_store(X, spaces, labels, threads)
        bursts = settings.bursts
        learns_weights = len(spaces) > 1 and settings.learn_weights
        is_learned = [learns_weights and weight is None for _, _, weight in spaces]
        kernel = None
        if settings.transfer == KRIGING or any(is_learned):
            store, fitted = learn_kernel(store, labels, is_learned, bursts=bursts, threads=threads)
            if settings.transfer == KRIGING:
                kernel = fitted

        progress("Tuning", 1, 3)
        needed = neighbours_needed(settings, kernel)
        search = LeaveOneOutSearch(store, labels, needed, bursts=bursts, threads=threads)

        progress("Tuning", 2, 3)
        transfer, objective = settings.transfer, settings.objective
        if settings.optimizer == "refinement":
            best = search.refine(transfer, objective)
            settings = replace(settings, k=best.k, threshold=best.threshold, optimizer="sweep")
        if kernel:
            k, held_out, weights = best_kriged(search, settings, store, kernel)
        else:
            k, held_out = best_published(search, settings)
            weights = search.neighbours.nearest(k).published_weights(transfer)
        progress("Tuning", 3, 3)
        scorer = cls(store, labels, transfer, kernel, k, objective, search.copy_ratio)
        return Tuning(scorer, settings, search, held_out, weights)

    def indexed(self, recipe: Recipe, threads: int, progress: Progress = no_progress) -> Self:
        """With the approximate index, if the recipe asks for it."""
        if not recipe.approximate or not len(self.store):
            return self
        progress("Building the index", 0, None)
        return replace(self, store=ApproximateStore.build(self.store, threads=threads))

    def evidence(
        self, vectors: Floats, *, threads: int, known: SparseRows | None = None
    ) -> Evidence:
        """The t-values."""
        found = self.neighbours(vectors, threads, known)
        weights = self.weights(found, threads)
        t_values = found.t_values(weights, self.labels, threads)
        return Evidence(t_values, Votes(found.rows, found.distances, weights))

    def neighbours(
        self, vectors: Floats, threads: int, known: SparseRows | None = None
    ) -> Neighbours:
        """The k nearest rows. Those that lack a photo's `known` words count as farther away."""
        if known is None or not len(known.indices):
            return Neighbours(*self.store.search(vectors, self.k, threads=threads))
        found = Neighbours(
            *self.store.search(vectors, max(self.k, _MOST_CANDIDATES), threads=threads)
        )
        return found.preferring(known, self.labels, self.k)

    def weights(self, found: Neighbours, threads: int) -> Doubles:
        """The weight of each neighbour."""
        if self.kernel:
            return self.kernel.weights(self.store, found, [found.k], threads)[0]
        return found.published_weights(self.transfer)

    def summary(self) -> dict[str, Any]:
        """What tuning chose."""
        summary = {
            **self.store.summary(),
            "transfer": self.transfer,
            "k": self.k,
            "objective": self.objective,
        }
        if self.kernel:
            summary["kernel"] = self.kernel._asdict()
        return summary

    def embedding(self, vectors: Floats) -> tuple[Floats, Sequence[Part]]:
        """The vectors, and the distance that neighbours are found by."""
        return vectors, self.store.parts

    @cached_property
    def judged(self) -> Judgements:
        """Every row is a whole photo."""
        return Judgements.of_whole_photos(self.labels)

    def contributions(self, photo: Extracted, threads: int) -> list[Contribution]:
        """Each neighbour's weight, once for each of its words."""
        votes = self.evidence(photo.rows, threads=threads).votes or ()
        return [
            Contribution(word, row, distance, weight)
            for row, distance, weight in zip(*(array[0].tolist() for array in votes), strict=True)
            for word in self.labels.columns_of(row)
        ]

    def originals(self, vectors: Floats, *, threads: int) -> Integers:
        """For each photo, the stored row that it nearly copies, or -1."""
        if not len(self.store):
            return np.full(len(vectors), -1)
        distances, rows = self.store.search(vectors, MOST_COPIES + 1, threads=threads)
        copied = count_copies(distances, self.copy_ratio, len(self.store)) > 0
        return np.where(copied | (distances[:, 0] == 0), rows[:, 0], -1)

    def revised(
        self, change: Revision, decision: Decision, recipe: Recipe, threads: int
    ) -> ScorerAndDecision:
        """Over other rows and words, with all that tuning chose."""
        store = self.store.revised(change.added.rows, change.removed, threads)
        return ScorerAndDecision(
            replace(self, store=store, labels=change.judgements.right), decision
        )

    def retuned(
        self,
        decision: Decision,
        vocabulary: Vocabulary,
        roster: Roster,
        recipe: Recipe,
        threads: int,
    ) -> ScorerAndDecision:
        """As if it were trained on its rows."""
        vectors = self.store.vectors(np.arange(len(self.store)))
        spaces = layout_of(self.store.parts, recipe)
        settings = NeighbourSettings.of(recipe)
        scorer, decision = self.fit(vectors, spaces, self.labels, settings, threads)
        return ScorerAndDecision(scorer.indexed(recipe, threads), decision)
