"""What the baselines share: settings and a decision that are tuned on the training folds."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice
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

# A setting is moved each way from its default, until the objective has fallen by more than this.
_OBJECTIVE_TOLERANCE = 0.003

# Training holds about 60 bytes for each photo and word.
_MOST_PAIRS = 100_000_000


class Baseline(Scorer):
    """A method whose scores run from 0 to 1, so that rare words can be reweighted as in `auto`."""

    grid: ClassVar[Mapping[str, tuple[float, ...]]] = {}
    """The values to try for each tuned keyword argument of `fit`, with the default first."""

    @classmethod
    @abstractmethod
    def fit(
        cls, X: Floats, spaces: Sequence[SpaceLayout], labels: SparseRows, threads: int
    ) -> Self:
        """Learn from `X`, in which `spaces` lie side by side, and `labels` (photos, words)."""

    @abstractmethod
    def scores(self, vectors: Floats, threads: int) -> Doubles:
        """Of shape (photos, words)."""

    def held_out_scores(self, vectors: Floats, threads: int, memo: dict[Any, Any]) -> Doubles:
        """`scores` in tuning, where every fit to one fold meets the same `vectors` and `memo`.

        A method whose settings can share work overrides this, and keeps that work in `memo`.
        """
        return self.scores(vectors, threads)

    @classmethod
    def train(cls, training: TrainingSet, recipe: Recipe) -> Trained:
        """Describe the photos, and tune on their folds."""
        parameters = dict(recipe.parameters or {})
        if recipe.k:
            parameters["k"] = recipe.k
        criterion = Criterion(
            objective=recipe.objective or parameters.get("objective", "balanced"),
            top=recipe.top,
            rare_words=recipe.top is None or recipe.favours_rare_words,
        )
        fixed = cls.fixed_settings(parameters)
        spaces = open_spaces(training, recipe)
        X, folds = training.describe(spaces.extractor), training.folds()
        scorer, decision = cls.tuned(
            X, spaces.layout(), folds, criterion, fixed, training.threads, training.progress
        )
        return Trained(spaces.extractor, scorer, decision)

    @classmethod
    def fixed_settings(cls, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that a caller has not left to tuning, checked."""
        fixed = {}
        for name in cls.grid:
            value = parameters.get(name, "auto")
            if value == "auto":
                continue
            if name == "k":
                as_count(value, name)
            elif not (isinstance(value, int | float | np.number) and 0 < value < np.inf):
                raise InputError(f"{name} must be 'auto' or a positive number, got {value!r}")
            fixed[name] = value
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
        labels = folds.labels
        if len(labels) * labels.n_columns > _MOST_PAIRS:
            raise InputError(
                f"a baseline takes at most {_MOST_PAIRS:,} pairs of photo and word, got "
                f"{len(labels):,} photos and {labels.n_columns:,} words; use the method auto"
            )

        settings = {name: values[0] for name, values in cls.grid.items()} | dict(fixed)
        if not folds.informative or min(len(training) for training, _ in folds) < 2:
            scorer = cls.fit(X, spaces, labels, threads, **settings)
            in_sample = _as_votes(scorer.scores(X, threads), labels, labels)
            # Photos that it has seen can set a threshold, but promise nothing of new ones.
            return scorer, replace(Decision.fit(in_sample, criterion), performance=None)

        validation = _CrossValidation(cls, X, spaces, folds, threads, progress)
        n_folds = min(len(folds), math.ceil(_PHOTOS_TO_COMPARE_ON * len(folds) / len(labels)))

        @cache
        def objective(**settings: Any) -> float:
            return validation.held_out(n_folds, settings).trial(criterion).objective_value

        for name, values in cls.grid.items():
            if name not in fixed:
                settings = _line_search(objective, settings, name, values)
        decision = Decision.fit(validation.held_out(len(folds), settings), criterion)
        return cls.fit(X, spaces, labels, threads, **settings), decision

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


@dataclass
class _CrossValidation:
    """A baseline's held-out scores. Each fold is fitted once for each choice of settings."""

    method: type[Baseline]
    X: Floats
    spaces: Sequence[SpaceLayout]
    folds: Folds
    threads: int
    progress: Progress
    _scores: dict[Any, Floats] = field(default_factory=dict)
    _memos: dict[int, dict[Any, Any]] = field(default_factory=dict)

    def held_out(self, n_folds: int, settings: Mapping[str, Any]) -> HeldOut:
        """The scores of the photos in the first `n_folds` folds."""
        labels = self.folds.labels
        scores, rows = [], []
        for fold, (training, held_out) in enumerate(islice(self.folds, n_folds)):
            key = fold, *settings.items()
            if key not in self._scores:
                self.progress("Tuning", len(self._scores), None)
                scorer = self.method.fit(
                    self.X[training], self.spaces, labels.take(training), self.threads, **settings
                )
                memo = self._memos.setdefault(fold, {})
                found = scorer.held_out_scores(self.X[held_out], self.threads, memo)
                self._scores[key] = found.astype(np.float32)
            scores.append(self._scores[key])
            rows.append(held_out)
        return _as_votes(np.vstack(scores), labels.take(np.concatenate(rows)), labels)


def _line_search(
    objective: Callable[..., float], settings: dict[str, Any], name: str, values: Sequence[float]
) -> dict[str, Any]:
    """The best `settings` found by moving one of them up from its default, and then down."""
    default = values[0]
    upwards = sorted(value for value in values if value > default)
    downwards = sorted((value for value in values if value < default), reverse=True)
    for direction in (upwards, downwards):
        for value in direction:
            candidate = settings | {name: value}
            if objective(**candidate) < objective(**settings) - _OBJECTIVE_TOLERANCE:
                break
            if objective(**candidate) > objective(**settings):
                settings = candidate
    return settings


def _as_votes(scores: Floats | Doubles, truth: SparseRows, labels: SparseRows) -> HeldOut:
    sample = HeldOut.sampled(scores, truth)
    positive = sample.scores.where(sample.scores.data > 0)
    return replace(sample, scores=positive, examples=labels.column_counts(), scale="votes")
