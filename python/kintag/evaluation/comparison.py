"""Methods, features, metrics and transfer functions against each other."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from kintag.annotator import Annotator, trainer_of
from kintag.arrays import Progress, as_count
from kintag.data.training_set import TrainingSet
from kintag.errors import ChoiceError, InputError, KintagWarning, NotApplicableError, check_choice
from kintag.evaluation.bootstrap import bootstrap_deviations, error_bars
from kintag.evaluation.experiment import FOLDS, Experiment, ExperimentRun
from kintag.evaluation.results import Results
from kintag.evaluation.sources import read_train_and_test
from kintag.features.descriptors import DEFAULT_DESCRIPTORS
from kintag.features.pipeline import OnError
from kintag.features.spaces import Space, as_spaces
from kintag.features.supplied import PRECOMPUTED, name_of
from kintag.methods.mfom.features import TERM_FEATURES
from kintag.methods.neighbours.transfer import TRANSFERS
from kintag.metrics.tally import FIGURES
from kintag.model.format import METHODS, scorer_for
from kintag.search import METRICS

HEADLINE = ("word_f1", "micro_f1", "mean_average_precision")
STUDY_FEATURES = ("cedd", "fcth", "grid", "default")

_NOTHING_DEFINED = "none of these features can be compared by these methods and metrics"


class _Combination(NamedTuple):
    """The options that set one row of the comparison apart."""

    features: Any
    method: Any
    metric: str | None
    transfer: str | None

    @property
    def annotator_features(self) -> Any:
        """The features, as `Annotator` takes them."""
        if isinstance(self.features, str):
            return self.features.replace("+", ",")
        return self.features

    def annotator(self, shared_options: dict[str, Any]) -> Annotator:
        """An unfitted annotator with these options."""
        own = {name: value for name, value in self._asdict().items() if value is not None}
        own["features"] = self.annotator_features
        return Annotator(**shared_options | own)

    def spaces(self, photos: TrainingSet) -> list[Space]:
        """Those that can be extracted beforehand: visual terms depend on the training photos."""
        asked = None
        if self.features != "default":
            asked = as_spaces(self.annotator_features)
        spaces = photos.spaces(asked, self.metric)
        for metric in filter(None, (space.metric for space in spaces)):
            check_choice("metric", metric, METRICS)
        return [space for space in spaces if space.feature not in TERM_FEATURES]

    def skip(self, error: Exception) -> None:
        """Say why there is no row for it. A name that means nothing is an error."""
        if isinstance(error, ChoiceError):
            raise error
        message = f"{_name(self.features)} under {self.metric or self.method} is left out: {error}"
        warnings.warn(message, KintagWarning, stacklevel=3)


def compare(
    source: Any,
    test: Any = None,
    features: Any = None,
    methods: Any = None,
    *,
    metrics: Any = None,
    transfers: Any = None,
    folds: int = FOLDS,
    seed: int = 0,
    figures: Sequence[str] = HEADLINE,
    best_words: Sequence[int] = (),
    progress: Progress | None = None,
    on_error: OnError | None = None,
    **options: Any,
) -> list[dict[str, Any]]:
    """Judge every combination on the same photos, extracting each feature once.

    Args:
        source: As the `train` of `evaluate`, which explains the arguments that it shares.
        features: Each is tried on its own; `cedd+grid` or a list joins several spaces in one.
        methods: Names or estimators, or "all". Without any, PATSI is tuned for word_f1 on four
            kinds of features, as in its paper.
        metrics: Each is tried with each method that takes one, like each of `transfers`.
        figures: Those that get an interval and a test.
        best_words: For each n, also judge the n words with the best F1 alone.
        options: Further options of `Annotator`, for every row.

    Returns:
        For each combination that is defined: what names it; `fit_seconds` and `tag_seconds`; the
        fields of `evaluate`; and for each of `figures`, NAME_low and NAME_high (a 95% bootstrap
        interval) and NAME_p (of a paired test against the best row, which has None).

    Examples:
        >>> rows = kintag.compare("tagged.csv", "new.csv", methods=["patsi", "mlknn"])
        >>> [row["method"] for row in rows]
        ['patsi', 'mlknn']
    """
    figures = [check_choice("figure", name, FIGURES) for name in _as_list(figures)]
    counts = [as_count(count, "best_words") for count in best_words]
    methods = options.pop("method", methods)
    metrics = options.pop("metric", metrics)
    transfers = options.pop("transfer", transfers)
    train_examples, test_examples = read_train_and_test(source, test)
    if methods is None:
        methods = "patsi"
        options.setdefault("objective", "word_f1")
        if not features and train_examples.are_vectors:
            features = PRECOMPUTED
        features = features or STUDY_FEATURES
    photos = trainer_of(Annotator(**options)).training_set(train_examples, (), progress, on_error)

    combinations = []
    spaces = []
    for combination in _combinations(features or "default", methods, metrics, transfers):
        try:
            spaces += combination.spaces(photos)
            combinations.append(combination)
        except InputError as error:
            combination.skip(error)

    experiment = Experiment(photos, test_examples, folds, seed, spaces)
    rows: list[dict[str, Any]] = []
    deviations = []
    for done, combination in enumerate(combinations):
        photos.progress("Comparing", done, len(combinations))
        try:
            run = experiment.run(combination.annotator(options))
        except (InputError, NotApplicableError) as error:
            combination.skip(error)
            continue
        if not rows:
            run.results.warn_of_copies()
        rows.append(_row(combination, run, counts))
        deviations.append(bootstrap_deviations(run.results.tally, figures, seed))
    if not rows:
        raise InputError(_NOTHING_DEFINED)

    for name in figures:
        bars = error_bars(name, [row[name] for row in rows], [each[name] for each in deviations])
        rows = [row | bar for row, bar in zip(rows, bars, strict=True)]
    return rows


def _as_list(given: Any) -> list[Any]:
    if isinstance(given, str):
        return [name.strip() for name in given.split(",")]
    if isinstance(given, list | tuple):
        return list(given)
    return [given]


def _combinations(
    features: Any, methods: Any, metrics: Any, transfers: Any
) -> Iterator[_Combination]:
    for name in _as_list(transfers or []):
        check_choice("transfer function", name, TRANSFERS)
    methods = _as_list(methods)
    if methods == ["all"]:
        methods = list(METHODS)

    def values_to_try(method: Any, option: str, values: Any) -> list[Any]:
        if option in scorer_for(method).options and values:
            return _as_list(values)
        return [None]

    for feature, method in product(_as_list(features), methods):
        for metric in values_to_try(method, "metric", metrics):
            for transfer in values_to_try(method, "transfer", transfers):
                yield _Combination(feature, method, metric, transfer)


def _name(features: Any) -> str:
    if isinstance(features, str):
        return features
    names = []
    for space in as_spaces(features):
        if isinstance(space.feature, str):
            names.append(space.feature)
        else:
            names.append(name_of(space.feature))
    return "+".join(names)


def _row(
    combination: _Combination, run: ExperimentRun, best_words: Sequence[int]
) -> dict[str, Any]:
    summary = run.summaries[0]
    name = _name(combination.features)
    if name == "default" and summary["features"] != list(DEFAULT_DESCRIPTORS):
        name = "+".join(summary["features"])
    row = {
        "features": name,
        "method": summary["method"],
        "metric": "+".join(dict.fromkeys(summary.get("metrics", ()))) or None,
        "transfer": summary.get("transfer"),
    }
    for setting in ("k", "threshold"):
        by_fold = [fold[setting] for fold in run.summaries if setting in fold]
        row[setting] = None
        if by_fold:
            row[setting] = float(np.median(by_fold))
    row |= {"fit_seconds": run.fit_seconds, "tag_seconds": run.results.seconds}
    for count in best_words:
        row |= _best_words_figures(run.results, count)
    return row | run.fields


def _best_words_figures(results: Results, count: int) -> dict[str, float]:
    """The mean precision and recall of the `count` words with the best F1, and the F1 of those."""
    table = results.tally.word_table()
    best = np.argsort(-table.f1, kind="stable")[:count]
    precision = float(table.precision[best].mean())
    recall = float(table.recall[best].mean())
    return {
        f"best_{count}_precision": precision,
        f"best_{count}_recall": recall,
        f"best_{count}_f1": 2 * precision * recall / (precision + recall or 1),
    }
