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
from kintag.evaluation.bootstrap import error_bars, resampled
from kintag.evaluation.sources import tagged_pair
from kintag.evaluation.trial import FOLDS, Outcome, Trial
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


class _Rival(NamedTuple):
    features: Any
    method: Any
    metric: str | None
    transfer: str | None

    @property
    def asked(self) -> Any:
        """The features, as `Annotator` takes them."""
        return self.features.replace("+", ",") if isinstance(self.features, str) else self.features

    def spaces(self, photos: TrainingSet) -> list[Space]:
        """Those that can be extracted beforehand: visual terms depend on the training photos."""
        asked = None if self.features == "default" else as_spaces(self.asked)
        spaces = photos.spaces(asked, self.metric)
        for metric in filter(None, (space.metric for space in spaces)):
            check_choice("metric", metric, METRICS)
        return [space for space in spaces if space.feature not in TERM_FEATURES]

    def pass_over(self, error: Exception) -> None:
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
        features: Each is one rival; `cedd+grid` or a list joins several spaces in one.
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
    figures = [check_choice("figure", name, FIGURES) for name in _listed(figures)]
    counts = [as_count(count, "best_words") for count in best_words]
    methods, metrics, transfers = (
        options.pop(singular, given)
        for singular, given in (("method", methods), ("metric", metrics), ("transfer", transfers))
    )
    taught, unseen = tagged_pair(source, test)
    if methods is None:
        methods, options = "patsi", {"objective": "word_f1"} | options
        features = features or (PRECOMPUTED if taught.are_vectors else STUDY_FEATURES)
    photos = trainer_of(Annotator(**options)).training_set(taught, (), progress, on_error)

    rivals, spaces = [], []
    for rival in _rivals(features or "default", methods, metrics, transfers):
        try:
            spaces += rival.spaces(photos)
            rivals.append(rival)
        except InputError as error:
            rival.pass_over(error)
    trial, strays = Trial(photos, unseen, folds, seed, spaces), []
    rows: list[dict[str, Any]] = []
    for done, rival in enumerate(rivals):
        photos.progress("Comparing", done, len(rivals))
        chosen = {name: it for name, it in rival._asdict().items() if it is not None}
        try:
            outcome = trial.run(Annotator(**options | chosen | {"features": rival.asked}))
        except (InputError, NotApplicableError) as error:
            rival.pass_over(error)
            continue
        if not rows:
            outcome.results.warn_of_copies()
        rows.append(_row(rival, outcome, counts))
        strays.append(resampled(outcome.results.tally, figures, seed))
    if not rows:
        raise InputError(_NOTHING_DEFINED)
    for name in figures:
        bars = error_bars(name, [row[name] for row in rows], [each[name] for each in strays])
        rows = [row | bar for row, bar in zip(rows, bars, strict=True)]
    return rows


def _listed(given: Any) -> list[Any]:
    if isinstance(given, str):
        return [name.strip() for name in given.split(",")]
    return list(given) if isinstance(given, list | tuple) else [given]


def _rivals(features: Any, methods: Any, metrics: Any, transfers: Any) -> Iterator[_Rival]:
    for name in _listed(transfers or []):
        check_choice("transfer function", name, TRANSFERS)
    methods = list(METHODS) if _listed(methods) == ["all"] else _listed(methods)
    for feature, method in product(_listed(features), methods):
        takes = scorer_for(method).options
        tried = (
            _listed(values) if values and option in takes else [None]
            for option, values in (("metric", metrics), ("transfer", transfers))
        )
        yield from (_Rival(feature, method, *each) for each in product(*tried))


def _name(features: Any) -> str:
    if isinstance(features, str):
        return features
    names = (space.feature for space in as_spaces(features))
    return "+".join(name if isinstance(name, str) else name_of(name) for name in names)


def _row(rival: _Rival, outcome: Outcome, best_words: Sequence[int]) -> dict[str, Any]:
    info, name = outcome.tuned[0], _name(rival.features)
    if name == "default" and info["features"] != list(DEFAULT_DESCRIPTORS):
        name = "+".join(info["features"])
    row = {
        "features": name,
        "method": info["method"],
        "metric": "+".join(dict.fromkeys(info.get("metrics", ()))) or None,
        "transfer": info.get("transfer"),
    }
    for setting in ("k", "threshold"):
        chosen = [fold[setting] for fold in outcome.tuned if setting in fold]
        row[setting] = float(np.median(chosen)) if chosen else None
    row |= {"fit_seconds": outcome.fit_seconds, "tag_seconds": outcome.results.seconds}
    for count in best_words:
        words = outcome.results.per_word()
        best = sorted((words[word] for word in outcome.results.words), key=lambda it: -it["f1"])
        precision, recall = (
            float(np.mean([word[rate] for word in best[:count]]))
            for rate in ("precision", "recall")
        )
        row[f"best_{count}_precision"], row[f"best_{count}_recall"] = precision, recall
        row[f"best_{count}_f1"] = 2 * precision * recall / (precision + recall or 1)
    return row | outcome.fields
