"""PATSI: the words of a photo's nearest tagged neighbours, weighed and summed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from kintag.arrays import Doubles, Floats, Integers, Progress, no_progress
from kintag.data.copies import MOST_COPIES, count_copies
from kintag.data.training_set import TrainingSet
from kintag.decision.decision import Decision
from kintag.decision.evidence import Evidence, Votes
from kintag.decision.held_out import HeldOut
from kintag.decision.screening import Origins, screen
from kintag.errors import NotApplicableError, check_choice, import_extra
from kintag.features.encoders import Encoder
from kintag.features.extraction import Extractor
from kintag.features.supplied import Precomputed
from kintag.features.zero_shot import Reading, find_siglip, reads_text
from kintag.methods.auto.names import Names
from kintag.methods.auto.rejections import objected, tagged_among
from kintag.methods.auto.ridge import Ridge
from kintag.methods.auto.scaling import best_distance
from kintag.methods.auto.trend import Trend
from kintag.methods.neighbours.leave_one_out import LeaveOneOutSearch
from kintag.methods.neighbours.metric_learning import SpaceLayout, balanced_store, learn_kernel
from kintag.methods.neighbours.settings import NeighbourSettings
from kintag.methods.neighbours.transfer import KRIGING, Kernel, Neighbours
from kintag.methods.neighbours.tuning import (
    best_kriged,
    best_published,
    best_trend,
    neighbours_needed,
)
from kintag.methods.recipe import Recipe
from kintag.methods.scorer import Revision, Scorer
from kintag.search import METRICS, ApproximateStore, Part, VectorStore
from kintag.sparse import SparseRows

# How many neighbours to look through for those that have a photo's known words.
_WIDEST = 192

# Until there are photos to tune on: what tuning usually finds for SigLIP's cosine distance.
_UNTUNED_KERNEL, _UNTUNED_K, _UNTUNED_COPY_RATIO = Kernel(0.25, 0.8, 1.0, 0.08, 0.4), 96, 0.3
# The one change that leaves a regression as it is: fewer photos than this added, and no new word.
_FEW_ADDED = 16


@dataclass(frozen=True, eq=False)
class NeighbourScorer(Scorer):
    """Tagged rows, and the tuned way to transfer their words.

    Attributes:
        labels: The rows' words.
        kernel: For kriging; None for the paper's transfer functions.
        objective: What k was tuned for.
        copy_ratio: The jump in distance that marks a copy beyond doubt.
        scales: What each column is multiplied by before it is compared, if they differ so much.
        names: The trend that the words' text gives,
        ridge: and the trend that all rows give.
        rejected: For the rows that only reject words, the score that each of those would have had.
    """

    options = ("objective", "metric", "transfer", "k", "approximate")

    store: VectorStore
    labels: SparseRows
    transfer: str
    kernel: Kernel | None
    k: int
    objective: str
    copy_ratio: float
    scales: Floats | None = None
    names: Names | None = None
    ridge: Ridge | None = None
    rejected: SparseRows | None = None

    @classmethod
    def train(cls, training: TrainingSet, recipe: Recipe) -> tuple[Extractor, Self, Decision]:
        """Describe the photos, and tune on them by leaving each out in turn."""
        settings, threads = NeighbourSettings.of(recipe), training.threads
        spaces = training.spaces(recipe.spaces, recipe.metric)
        extractor = Extractor.of(spaces, training.runtime)
        metrics = [
            check_choice("metric", space.metric or feature.metric, METRICS)
            for space, feature in zip(spaces, extractor.features, strict=True)
        ]
        if recipe.approximate:
            import_extra("usearch", extra="approximate", purpose="the approximate index")
            if len(spaces) > 1:
                raise NotApplicableError(
                    f"the approximate index serves one space, and these features have "
                    f"{len(spaces)}; name a single feature, such as dinov2"
                )
        may_read = settings.trend and settings.transfer == KRIGING
        if training.known_words.listed:
            find_siglip(extractor.features)
            if not may_read:
                raise NotApplicableError("a list of words needs the transfer function kriging")
        vectors = training.describe(extractor)
        reads = may_read and any(map(reads_text, extractor.features))
        names = _names(training, extractor) if reads else None
        scales, weights = None, [space.weight for space in spaces]
        if settings.trend and extractor.features == (Precomputed(),):
            metrics[0], scales = best_distance(
                vectors,
                metrics[0],
                training.labels,
                threads,
                may_change_metric=not spaces[0].metric,
            )
        layout = list(zip(metrics, extractor.widths or (), weights, strict=True))
        if names and names.listed.any() and len(vectors) < 2:
            return extractor, *cls.untuned(vectors, layout, training.labels, settings, names)
        scorer, decision = cls.fit(
            vectors if scales is None else vectors * scales,
            layout,
            training.labels,
            settings,
            threads=threads,
            progress=training.progress,
            origins=training.origins(may_keep=recipe.context),
            names=names,
        )
        if recipe.approximate:
            training.progress("Building the index", 0, None)
            scorer = replace(scorer, store=ApproximateStore.build(scorer.store, threads=threads))
        return extractor, replace(scorer, scales=scales), decision

    @classmethod
    def fit(
        cls,
        X: Floats,
        spaces: Sequence[SpaceLayout],
        labels: SparseRows,
        settings: NeighbourSettings,
        *,
        threads: int,
        progress: Progress = no_progress,
        origins: Origins | None = None,
        names: Names | None = None,
    ) -> tuple[Self, Decision]:
        """Learn the distance between rows of `X`, in which `spaces` lie side by side; then k."""
        progress("Tuning", 0, 3)
        store, kernel, bursts = balanced_store(X, spaces, labels, threads), None, settings.bursts
        free = [len(spaces) > 1 and settings.learn_weights and it is None for *_, it in spaces]
        if settings.transfer == KRIGING or any(free):
            store, learned = learn_kernel(store, labels, free, bursts=bursts, threads=threads)
            kernel = learned if settings.transfer == KRIGING else None

        progress("Tuning", 1, 3)
        needed = neighbours_needed(settings, kernel)
        search = LeaveOneOutSearch(store, labels, needed, bursts=bursts, threads=threads)

        progress("Tuning", 2, 3)
        transfer, objective = settings.transfer, settings.objective
        if settings.optimizer == "refinement":
            best = search.refine(transfer, objective)
            settings = replace(settings, k=best.k, threshold=best.threshold, optimizer="sweep")
        ridge = None
        if kernel:
            k, held_out, weights = best_kriged(search, settings, store, kernel)
            if settings.trend:
                names = names and names.fitted(store, labels, threads)
                trend = Trend(store, labels, kernel, names, None)
                ridge, held_out = best_trend(search, settings, trend, held_out, weights)
        else:
            k, held_out = best_published(search, settings)
        named = names.recognised(store, labels, threads) if names else 0.0
        judged = held_out, search.queries, search.neighbours.rows, labels, origins, named
        decision = Decision.fit(held_out, settings, screen(*judged) if settings.by_word else None)
        progress("Tuning", 3, 3)
        scorer = cls(store, labels, transfer, kernel, k, objective, search.copy_ratio)
        return replace(scorer, names=names, ridge=ridge), decision

    @classmethod
    def untuned(
        cls,
        X: Floats,
        spaces: Sequence[SpaceLayout],
        labels: SparseRows,
        settings: NeighbourSettings,
        names: Names,
    ) -> tuple[Self, Decision]:
        """For too few photos to leave one out. Only SigLIP's space counts."""
        starts = np.cumsum([0, *(width for _, width, _ in spaces)])
        parts = (
            Part("cosine", width) if start == names.start else Part(metric, width, 0.0)
            for start, (metric, width, _) in zip(starts, spaces, strict=False)
        )
        store, k = VectorStore.build(X, parts, threads=1), settings.k
        tuning = _UNTUNED_KERNEL, _UNTUNED_K if k == "auto" else k, settings.objective
        scorer = cls(store, labels, KRIGING, *tuning, _UNTUNED_COPY_RATIO)
        none = labels.take(np.empty(0, np.int64))
        held_out = HeldOut(none.with_data(np.empty(0)), none, labels.column_counts(), "chances")
        decision = Decision.fit(held_out, settings)
        scorer = replace(scorer, names=names.tested(store, labels, threads=1))
        return scorer, replace(decision, performance=None)

    def evidence(
        self, vectors: Floats, *, threads: int, known: SparseRows | None = None
    ) -> Evidence:
        """The t-values. Neighbours that share a photo's `known` words count for more."""
        return self._evidence(self._scaled(vectors), threads, known)

    def _evidence(self, vectors: Floats, threads: int, known: SparseRows | None) -> Evidence:
        known = known if known is not None and len(known.indices) else None
        tagged = len(self.store) - len(self._rejecting)
        width = min(max(self.k, _WIDEST) if known else self.k, tagged)
        if len(self.store):
            sought = width + len(self._rejecting)
            found = nearest = Neighbours(*self.store.search(vectors, sought, threads=threads))
        else:
            found = Neighbours(np.empty((len(vectors), 0)), np.empty((len(vectors), 0), np.int64))
        if self.rejected:
            found = tagged_among(found, self.rejected, width)
        if known and tagged:
            found = found.preferring(known, self.labels, self.k)
        weights = self._weights(found, threads)
        if self.kernel and (self.names or self.ridge):
            trend = Trend(self.store, self.labels, self.kernel, self.names, self.ridge)
            evidence = trend.evidence(vectors, found, weights, threads)
        else:
            t_values = found.t_values(weights, self.labels, threads)
            evidence = Evidence(t_values, Votes(found.rows, found.distances, weights))
        if len(self.store):
            own_rows = np.where(nearest.distances[:, 0] == 0, nearest.rows[:, 0], -1)
            evidence = evidence._replace(own_rows=own_rows)
        if self.rejected and self.rejected.data.any():
            nearest = nearest.nearest(self.k)
            return objected(evidence, nearest, self._weights(nearest, threads), self.rejected)
        return evidence

    def _weights(self, found: Neighbours, threads: int) -> Doubles:
        if not found.k:
            return found.distances
        if self.kernel:
            return self.kernel.weights(self.store, found, [found.k], threads)[0]
        return found.published_weights(self.transfer)

    def _scaled(self, vectors: Floats) -> Floats:
        return vectors if self.scales is None else vectors * self.scales

    @cached_property
    def _rejecting(self) -> Integers:
        return np.flatnonzero(self.rejected.lengths() if self.rejected else ())

    def summary(self) -> dict[str, Any]:
        """What tuning chose."""
        summary = {
            **self.store.summary(),
            "transfer": self.transfer,
            "k": self.k,
            "objective": self.objective,
        }
        parts = {"text": self.names, "ridge": self.ridge, "scaled_columns": self.scales}
        summary |= {name: True for name, part in parts.items() if part is not None}
        return summary | ({"kernel": self.kernel._asdict()} if self.kernel else {})

    def embedding(self, vectors: Floats) -> tuple[Floats, Sequence[Part]]:
        """The vectors, and the distance that neighbours are found by."""
        return self._scaled(vectors), self.store.parts

    @property
    def training_labels(self) -> SparseRows:
        """The stored rows' words."""
        return self.labels

    @property
    def rejections(self) -> SparseRows | None:
        """Only kriging can weigh them."""
        if self.kernel and not self.rejected:
            return SparseRows.blank(*self.labels.shape)
        return self.rejected

    def originals(self, vectors: Floats, *, threads: int) -> Integers:
        """For each photo, the stored row that it nearly copies, or -1."""
        if not len(self.store):
            return np.full(len(vectors), -1)
        distances, rows = self.store.search(self._scaled(vectors), MOST_COPIES + 1, threads=threads)
        copied = count_copies(distances, self.copy_ratio, len(self.store)) > 0
        return np.where(copied | (distances[:, 0] == 0), rows[:, 0], -1)

    def revised(self, change: Revision, threads: int) -> Self:
        """Over other rows and words, with all that tuning chose."""
        added, removed, labels, rejected, vocabulary, describer = change
        store = self.store.added(self._scaled(added), threads=threads) if len(added) else self.store
        store, names, ridge = store.without(removed, threads=threads), self.names, self.ridge
        if names:
            siglip = describer.features[find_siglip(describer.features)]
            reading = names.reading.revised(vocabulary.subjects, siglip)
            names = replace(names, reading=reading, listed=vocabulary.is_listed)
            names = names.tested(store, labels, threads)
        is_slight = 0 < len(added) < _FEW_ADDED and labels.n_columns == self.labels.n_columns
        if ridge and (len(removed) or not is_slight):
            tagged = np.flatnonzero(rejected.lengths() == 0)
            ridge = (
                Ridge.fit(store, labels, tagged, ridge.penalty, threads) if len(tagged) else None
            )
        scorer = replace(self, store=store, labels=labels, names=names, ridge=ridge, rejected=None)
        return scorer._with_rejections(rejected, threads) if len(rejected.indices) else scorer

    def _with_rejections(self, rejected: SparseRows, threads: int) -> Self:
        silent = replace(self, rejected=rejected.with_data(np.zeros(len(rejected.indices))))
        scores = silent._evidence(self.store.vectors(silent._rejecting), threads, None).scores
        words = rejected.take(silent._rejecting)
        overruled = np.zeros(len(words.indices))
        overruled[words.found_in(scores)] = np.maximum(scores.data[scores.found_in(words)], 0)
        return replace(self, rejected=rejected.with_data(overruled))


def _names(training: TrainingSet, extractor: Extractor) -> Names:
    siglip, vocabulary = find_siglip(extractor.features), training.vocabulary
    encoder = cast(Encoder, extractor.features[siglip])
    reading = Reading.of(vocabulary.subjects, encoder, training.progress)
    return Names.untested(reading, sum((extractor.widths or ())[:siglip]), vocabulary.is_listed)
