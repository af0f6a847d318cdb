"""Training and testing an annotator, on test photos or on folds."""

import hashlib
import json
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from kintag._core import __version__
from kintag.annotator import Annotator, trainer_of
from kintag.arrays import Integers, Progress, as_count
from kintag.data.examples import Examples
from kintag.data.training_set import TrainingSet
from kintag.evaluation.extracted_set import ExtractedSet, reusable_spaces
from kintag.evaluation.results import Results, run_on_test_photos
from kintag.evaluation.sources import read_train_and_test, rows_to_test
from kintag.features.pipeline import OnError
from kintag.features.spaces import Space
from kintag.features.supplied import name_of
from kintag.words import word_key

FOLDS = 4


class ExperimentRun(NamedTuple):
    """How one annotator did.

    Attributes:
        fields: Those of `evaluate --json`: the figures, and what it takes to repeat them.
        summaries: Each fold's `Annotator.info`.
        fit_seconds: Of all folds together.
    """

    results: Results
    fields: dict[str, Any]
    summaries: list[dict[str, Any]]
    fit_seconds: float


class _TrainAndTest(NamedTuple):
    training: ExtractedSet
    test: ExtractedSet


class Experiment:
    """Photos, split once, on which any number of annotators can be judged.

    Args:
        test: The test photos, which are read as `training` is; None for folds.
        spaces: Features to extract now, and never again.
    """

    def __init__(
        self,
        training: TrainingSet,
        test: Examples | None,
        folds: int,
        seed: int,
        spaces: Sequence[Space] = (),
    ) -> None:
        self._protocol: dict[str, int | None] = {
            "folds": None,
            "seed": as_count(seed, "seed", least=0),
        }
        if test is None:
            training.check_folds(folds)
        self._training = ExtractedSet.for_folds(training, spaces)

        self._test = None
        self._folds = []
        if test:
            self._test = ExtractedSet.of(replace(training, photos=test, digests=[]), spaces)
        else:
            self._folds = split(self._training, folds, seed)
            self._protocol["folds"] = folds

    @classmethod
    def of_one(
        cls,
        annotator: Annotator,
        training: TrainingSet,
        test: Examples | None,
        folds: int,
        seed: int,
    ) -> Self:
        """For one annotator. Its folds share their features, while test photos stream by once."""
        spaces = []
        if test is None:
            spaces = reusable_spaces(training, trainer_of(annotator).recipe)
        return cls(training, test, folds, seed, spaces)

    def run(
        self, annotator: Annotator, *, by_feature: bool = False, near_copies: bool = False
    ) -> ExperimentRun:
        """Train and test. The options ask for the fields of `Results` that cost time."""
        fold_results = []
        summaries = []
        fit_seconds = 0.0
        for training, test in self._splits():
            started = time.perf_counter()
            model = trainer_of(annotator).fit(training)
            fit_seconds += time.perf_counter() - started
            summaries.append(model.summary())

            images = test.images_for_model(model)
            words = self._training.vocabulary
            fold_results.append(
                run_on_test_photos(
                    model, test, images, words, by_feature=by_feature, near_copies=near_copies
                )
            )

        results = Results.joined(fold_results)
        provenance = {
            "version": __version__,
            "options": _recorded_options(annotator, words=self._training.known_words.listed),
            **self._protocol,
            "data_digest": self._digest(results),
        }
        return ExperimentRun(results, results.tally.figures() | provenance, summaries, fit_seconds)

    def _splits(self) -> Iterator[_TrainAndTest]:
        if self._test:
            yield _TrainAndTest(self._training, self._test)
        for training_rows, test_rows in self._folds:
            yield _TrainAndTest(self._training.take(training_rows), self._training.take(test_rows))

    def _digest(self, results: Results) -> str:
        """Of the pixels or vectors and the keywords, in the order of training and of testing."""
        hashed = hashlib.sha256()
        hashed.update(json.dumps([self._training.digests, results.digests]).encode())
        hashed.update(json.dumps(list(map(word_key, results.words))).encode())
        for labels in (self._training.labels, results.truth):
            hashed.update(labels.indptr.tobytes() + labels.indices.tobytes())
        return hashed.hexdigest()[:16]


def split(training: TrainingSet, folds: int, seed: int) -> list[tuple[Integers, Integers]]:
    """For each fold, the rows to learn from and the rows to test.

    Photos with verdicts alone are dealt into folds too, and held out but not tested.
    """
    every_fold = list(training.folds(folds, seed))
    testable = rows_to_test(training.photos, fewest=2 * folds)
    splits = []
    for training_rows, held_out in every_fold:
        test_rows = np.intersect1d(held_out, testable)
        if len(test_rows):
            splits.append((training_rows, test_rows))
    return splits


def evaluate(
    train: Any,
    test: Any = None,
    folds: int = FOLDS,
    *,
    seed: int = 0,
    per_word: bool = False,
    words: Iterable[str] | Mapping[str, str] = (),
    progress: Progress | None = None,
    on_error: OnError | None = None,
    scheduler: Any = None,
    **options: Any,
) -> dict[str, Any]:
    """Measure accuracy on photos held out from training, as `kintag evaluate --json` does.

    Args:
        train: A `Collection`, a source of `read_collection`, or a tuple `(images, keywords)`.
        test: The test photos, in any of those forms. Without it, `train` is cross-validated
            in `folds` shuffled by `seed`.
        per_word: Add `words`, with each word's counts and rates.
        words: As for `Annotator.fit`, like `progress`, `on_error` and `scheduler`.
        options: Those of `Annotator`.

    Examples:
        >>> figures = kintag.evaluate("tagged.csv", "new.csv")
        >>> figures["micro_f1"] > 0.9
        True
    """
    annotator = Annotator(**options)
    train_examples, test_examples = read_train_and_test(train, test)
    trainer = trainer_of(annotator)
    training = trainer.training_set(train_examples, words, progress, on_error, scheduler)
    experiment = Experiment.of_one(annotator, training, test_examples, folds, seed)
    run = experiment.run(annotator, near_copies=True)
    run.results.warn_of_copies()
    if per_word:
        return run.fields | {"words": run.results.per_word()}
    return run.fields


def _recorded_options(annotator: Annotator, **more: Any) -> dict[str, Any]:
    """The options that were given and that can change an answer."""
    given = _as_json(annotator.get_params(deep=False) | more)
    return {
        name: value
        for name, value in given.items()
        if name not in ("threads", "device", "cache") and value not in (None, {}, [])
    }


def _as_json(option: Any) -> Any:
    if isinstance(option, Space):
        option = vars(option)
    if isinstance(option, Mapping):
        return {name: _as_json(value) for name, value in option.items()}
    if isinstance(option, list | tuple):
        return list(map(_as_json, option))
    if isinstance(option, np.generic):
        return option.item()
    if option is None or isinstance(option, str | int | float):
        return option
    if callable(option):
        return name_of(option)
    return repr(option)
