"""Features, metrics and transfer functions against each other, under cross-validation."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from kintag import metrics
from kintag.arrays import Floats, Integers
from kintag.errors import InputError, KintagWarning, check_choice
from kintag.evaluation import mean_figures, split
from kintag.features.extraction import Extractor, expand
from kintag.features.spaces import Space, as_spaces
from kintag.methods.training_set import TrainingSet
from kintag.scoring.neighbours import NeighbourScorer, NeighbourSettings
from kintag.scoring.selection import Selection
from kintag.scoring.similarity import SpaceLayout
from kintag.search import METRICS
from kintag.sparse import SparseRows


@dataclass(frozen=True)
class Study:
    """What to compare.

    Attributes:
        features: Each is one contender; `cedd+grid` joins several spaces in one.
        metrics: Each is tried with each contender. None is the metric that suits it.
        best_words: For each n, also judge the n words with the best F1 alone, as the paper does.
    """

    features: Sequence[str]
    metrics: Sequence[str | None] = (None,)
    transfers: Sequence[str] = ("r1",)
    objective: str = "word_f1"
    top: int | None = None
    folds: int = 4
    seed: int = 0
    best_words: Sequence[int] = ()


def compare(photos: TrainingSet, study: Study) -> list[dict[str, Any]]:
    """A row of figures, each a mean over the folds, for every combination that is defined.

    Each photo is decoded once, and each feature extracted once. Every combination meets the same
    folds, and is tuned on their training photos alone.
    """
    settings = [
        NeighbourSettings(transfer, objective=study.objective, top=study.top)
        for transfer in study.transfers
    ]
    contenders = dict(_contenders(study))
    wanted = {space.feature: space for spaces in contenders.values() for space in spaces}
    extractor = Extractor.of(wanted.values(), photos.runtime)
    blocks = np.split(photos.describe(extractor), np.cumsum(extractor.widths or ())[:-1], axis=1)
    vectors = dict(zip(wanted, blocks, strict=True))
    suited = dict(zip(wanted, (feature.metric for feature in extractor.features), strict=True))
    folds = list(split(len(photos), study.folds, study.seed))

    rows = []
    trials = list(product(contenders.items(), settings))
    for done, (((name, _), spaces), setting) in enumerate(trials):
        photos.progress("Comparing", done, len(trials))
        X = np.hstack([vectors[space.feature] for space in spaces])
        layout: list[SpaceLayout] = [
            (space.metric or suited[space.feature], vectors[space.feature].shape[1], None)
            for space in spaces
        ]
        metric = "+".join(dict.fromkeys(metric for metric, _, _ in layout))
        try:
            figures = [_trial(X, layout, photos, setting, fold, study.best_words) for fold in folds]
        except InputError as error:
            _pass_over(name, metric, error)
            continue
        labels = {"features": name, "metric": metric, "transfer": setting.transfer}
        rows.append(labels | mean_figures(figures))
    if not rows:
        raise InputError("none of these features can be compared by these metrics")
    return rows


def _contenders(study: Study) -> Iterator[tuple[tuple[str, str | None], list[Space]]]:
    for name, metric in product(study.features, study.metrics):
        spaces = as_spaces(name.split("+"), metric)
        for space in spaces:
            if space.metric:
                check_choice("metric", space.metric, METRICS)
        try:
            yield (name, spaces[0].metric), list(expand(spaces))
        except InputError as error:
            _pass_over(name, metric, error)


def _pass_over(name: str, metric: str | None, error: InputError) -> None:
    warnings.warn(f"{name} under {metric} is left out: {error}", KintagWarning, stacklevel=3)


def _trial(
    X: Floats,
    layout: Sequence[SpaceLayout],
    photos: TrainingSet,
    settings: NeighbourSettings,
    fold: tuple[Integers, Integers],
    best_words: Sequence[int],
) -> dict[str, Any]:
    (taught, tested), threads = fold, photos.threads
    labels, truth = photos.labels.take(taught), photos.labels.take(tested)
    scorer = NeighbourScorer.fit(X[taught], layout, labels, settings, threads=threads)
    found = scorer.candidates(X[tested], threads=threads)
    chosen = Selection.plain(scorer.threshold, settings.top, labels.column_counts()).apply(found)
    predicted = SparseRows.from_sets((words for words, _ in chosen), truth.n_columns)
    figures = {"k": scorer.k, "threshold": scorer.threshold}
    figures |= metrics.evaluate(truth, predicted, found.strength.with_data(found.chance))
    table = metrics.per_word(truth, predicted)
    present = np.flatnonzero(table.true)
    for count in best_words:
        best = present[np.argsort(-table.f1[present], kind="stable")[:count]]
        precision, recall = float(table.precision[best].mean()), float(table.recall[best].mean())
        figures[f"best_{count}_precision"], figures[f"best_{count}_recall"] = precision, recall
        figures[f"best_{count}_f1"] = 2 * precision * recall / (precision + recall or 1)
    return figures
