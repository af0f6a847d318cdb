"""What the baselines share: settings and a decision that are tuned on the training folds."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np

from kintag.arrays import Doubles, Floats, Progress, as_count, no_progress
from kintag.data.folds import Folds
from kintag.data.training_set import TrainingSet
from kintag.decision.decision import Decision
from kintag.decision.evidence import Evidence
from kintag.decision.held_out import Criterion, HeldOut
from kintag.errors import InputError
from kintag.methods.neighbours.layout import open_spaces
from kintag.methods.neighbours.metric_learning import SpaceLayout
from kintag.methods.recipe import Recipe
from kintag.methods.scorer import Scorer, Trained
from kintag.search import Part, VectorStore
from kintag.sparse import SparseRows

# Settings are compared on as many folds as hold this many photos. The winner runs on all.
_PHOTOS_TO_COMPARE_ON = 1500

# A setting is moved each way from its usual value, until the objective has fallen by this much.
_NOISE = 0.003

# Training holds about 60 bytes for each photo and word.
_MOST_PAIRS = 100_000_000


class Baseline(Scorer):
    """A method whose scores run from 0 to 1, so that rare words can be reweighted as in `auto`."""

    grid: ClassVar[Mapping[str, tuple[float, ...]]] = {}
    """For each keyword argument of `fit` that is tuned, the values to try. The first is usual."""

    @classmethod
    @abstractmethod
    def fit(
        cls, X: Floats, spaces: Sequence[SpaceLayout], labels: SparseRows, threads: int
    ) -> Self:
        """Learn from `X`, in which `spaces` lie side by side, and `labels` (photos, words)."""

    @abstractmethod
    def scores(self, vectors: Floats, threads: int) -> Doubles:
        """Of shape (photos, words)."""

    @classmethod
    def train(cls, training: TrainingSet, recipe: Recipe) -> Trained:
        """Describe the photos, and tune on their folds."""
        given = recipe.parameters or {}
        criterion = Criterion(
            objective=recipe.objective or given.get("objective", "balanced"),
            top=recipe.top,
            rare_words=recipe.top is None or recipe.favours_rare_words,
        )
        fixed = cls.fixed_among(given | ({"k": recipe.k} if recipe.k else {}))
        spaces = open_spaces(training, recipe)
        X, folds = training.describe(spaces.extractor), training.folds()
        scorer, decision = cls.tuned(
            X, spaces.layout(), folds, criterion, fixed, training.threads, training.progress
        )
        return Trained(spaces.extractor, scorer, decision)

    @classmethod
    def fixed_among(cls, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that a caller has not left to tuning, checked."""
        fixed = {name: parameters[name] for name in cls.grid if name in parameters}
        fixed = {name: value for name, value in fixed.items() if value != "auto"}
        for name, value in fixed.items():
            if name == "k":
                as_count(value, name)
            elif not (isinstance(value, int | float | np.number) and 0 < value < np.inf):
                raise InputError(f"{name} must be 'auto' or a positive number, got {value!r}")
        return fixed

    @classmethod
    def tuned(
        cls,
        X: Floats,
        spaces: Sequence[SpaceLayout],
        folds: Folds,
        criterion: Criterion,
        fixed: Mapping[str, Any],
        threads: int,
        progress: Progress = no_progress,
    ) -> tuple[Self, Decision]:
        """Choose each setting that is not `fixed` in turn, and then the decision."""
        labels, splits = folds.labels, list(folds)
        if len(labels) * labels.n_columns > _MOST_PAIRS:
            raise InputError(
                f"a baseline takes at most {_MOST_PAIRS:,} pairs of photo and word, got "
                f"{len(labels):,} photos and {labels.n_columns:,} words; use the method auto"
            )

        @cache
        def in_fold(fold: int, **settings: Any) -> Floats:
            progress("Tuning", in_fold.cache_info().currsize, None)
            seen, unseen = splits[fold]
            scorer = cls.fit(X[seen], spaces, labels.take(seen), threads, **settings)
            return scorer.scores(X[unseen], threads).astype(np.float32)

        def held_out(count: int, settings: Mapping[str, Any]) -> HeldOut:
            scores = np.vstack([in_fold(fold, **settings) for fold in range(count)])
            rows = np.concatenate([unseen for _, unseen in splits[:count]])
            return _as_votes(scores, labels.take(rows), labels)

        chosen = {name: values[0] for name, values in cls.grid.items()} | dict(fixed)
        if not folds.informative or min(len(seen) for seen, _ in splits) < 2:
            scorer = cls.fit(X, spaces, labels, threads, **chosen)
            own = _as_votes(scorer.scores(X, threads), labels, labels)
            # Photos that it has seen can set a threshold, but promise nothing of new ones.
            return scorer, replace(Decision.fit(own, criterion), performance=None)

        few = min(len(splits), -(-_PHOTOS_TO_COMPARE_ON * len(splits) // len(labels)))

        @cache
        def merit(**settings: Any) -> float:
            return held_out(few, settings).trial(criterion).merit

        for name, values in cls.grid.items():
            for direction in (1, -1) if name not in fixed else ():
                beyond = [value for value in sorted(values) if direction * (value - values[0]) > 0]
                for value in beyond[::direction]:
                    if merit(**chosen | {name: value}) < merit(**chosen) - _NOISE:
                        break
                    chosen = max(chosen, chosen | {name: value}, key=lambda it: merit(**it))
        decision = Decision.fit(held_out(len(splits), chosen), criterion)
        return cls.fit(X, spaces, labels, threads, **chosen), decision

    def evidence(
        self, vectors: Floats, *, threads: int, known: SparseRows | None = None
    ) -> Evidence:
        """The scores that are above zero."""
        return Evidence(SparseRows.from_dense(self.scores(vectors, threads)))

    def summary(self) -> dict[str, Any]:
        """The settings."""
        return {name: getattr(self, name) for name in self.grid}


@dataclass(frozen=True, eq=False)
class NeighbourBaseline(Baseline):
    """A baseline that scores a photo from `k` of the stored rows, and their `labels`."""

    options = ("objective", "metric", "k")

    store: VectorStore
    labels: SparseRows
    k: int

    def summary(self) -> dict[str, Any]:
        """The distance and the settings."""
        return self.store.summary() | super().summary()

    def embedding(self, vectors: Floats) -> tuple[Floats, Sequence[Part]]:
        """The vectors, and the distance that neighbours are found by."""
        return vectors, self.store.parts


def _as_votes(scores: Floats | Doubles, truth: SparseRows, labels: SparseRows) -> HeldOut:
    sample = HeldOut.sampled(scores, truth)
    positive = sample.scores.where(sample.scores.data > 0)
    return replace(sample, scores=positive, examples=labels.column_counts(), scale="votes")
