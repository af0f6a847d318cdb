"""Training and testing an annotator, on test photos or on folds."""

import hashlib
import json
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from kintag._core import __version__
from kintag.annotator import Annotator, trainer_of
from kintag.arrays import Integers, Progress, as_count
from kintag.data.examples import Examples
from kintag.data.training_set import TrainingSet
from kintag.evaluation.described import Described
from kintag.evaluation.results import Results, on_test_photos
from kintag.evaluation.sources import rows_to_test, tagged_pair
from kintag.features.pipeline import OnError
from kintag.features.spaces import Space
from kintag.features.supplied import name_of
from kintag.words import word_key

FOLDS = 4


class Outcome(NamedTuple):
    """How one annotator did.

    Attributes:
        fields: Those of `evaluate --json`: the figures, and what it takes to repeat them.
        tuned: Each fold's `Annotator.info`.
        fit_seconds: Of all folds together.
    """

    results: Results
    fields: dict[str, Any]
    tuned: list[dict[str, Any]]
    fit_seconds: float


class Trial:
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
        self._protocol = {"folds": None if test else folds, "seed": as_count(seed, "seed", least=0)}
        if test is None:
            training.check_folds(folds)
        telling = [space for each in training.copy_detection_spaces() for space in each if spaces]
        self._whole = Described.of(training, [*telling, *spaces])
        self._split = [] if test else split(self._whole, folds, seed)
        self._test = test and Described.of(replace(training, photos=test, digests=[]), spaces)

    def run(
        self, annotator: Annotator, *, by_feature: bool = False, near_copies: bool = False
    ) -> Outcome:
        """Train and test. The options ask for the fields of `Results` that cost time."""
        parts, tuned, seconds = [], [], 0.0
        for taught, test in self._parts():
            started = time.perf_counter()
            model = trainer_of(annotator).fit(taught)
            seconds += time.perf_counter() - started
            # Vectors have no capture time.
            images = test.photos.images
            if not model.decision.context:
                images = test.images_for(model.describer)
            words = self._whole.vocabulary
            parts.append(
                on_test_photos(
                    model, test, images, words, by_feature=by_feature, near_copies=near_copies
                )
            )
            tuned.append(model.summary())
        results = Results.joined(parts)
        options = _options(annotator, words=self._whole.known_words.listed)
        provenance = {"version": __version__, "options": options, **self._protocol}
        provenance["data_digest"] = self._digest(results)
        return Outcome(results, results.tally.figures() | provenance, tuned, seconds)

    def _parts(self) -> Iterator[tuple[Described, Described]]:
        if self._test:
            yield self._whole, self._test
        for taught, test in self._split:
            yield self._whole.take(taught), self._whole.take(test)

    def _digest(self, results: Results) -> str:
        """Of the pixels or vectors and the keywords, in the order of training and of testing."""
        hashed, whole = hashlib.sha256(), self._whole
        hashed.update(json.dumps([whole.digests, results.digests]).encode())
        hashed.update(json.dumps(list(map(word_key, results.words))).encode())
        for labels in (whole.labels, results.truth):
            hashed.update(labels.indptr.tobytes() + labels.indices.tobytes())
        return hashed.hexdigest()[:16]


def split(training: TrainingSet, folds: int, seed: int) -> list[tuple[Integers, Integers]]:
    """For each fold, the rows to learn from and the rows to test.

    Photos with verdicts alone are dealt into folds too, and held out but not tested.
    """
    every_fold = list(training.folds(folds, seed))
    tested = rows_to_test(training.photos, fewest=2 * folds)
    parts = [(taught, np.intersect1d(held_out, tested)) for taught, held_out in every_fold]
    return [(taught, test) for taught, test in parts if len(test)]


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
        test: Likewise. Without it, `train` is cross-validated in `folds` shuffled by `seed`.
        per_word: Add `words`, with each word's counts and rates.
        words: As for `Annotator.fit`, like `progress`, `on_error` and `scheduler`.
        options: Those of `Annotator`.

    Examples:
        >>> figures = kintag.evaluate("tagged.csv", "new.csv")
        >>> figures["micro_f1"] > 0.9
        True
    """
    annotator = Annotator(**options)
    taught, unseen = tagged_pair(train, test)
    training = trainer_of(annotator).training_set(taught, words, progress, on_error, scheduler)
    results, fields, *_ = Trial(training, unseen, folds, seed).run(annotator, near_copies=True)
    results.warn_of_copies()
    return fields | ({"words": results.per_word()} if per_word else {})


def _options(annotator: Annotator, **more: Any) -> dict[str, Any]:
    """Those that were given and that can change an answer."""
    given = _as_json(annotator.get_params(deep=False) | more)
    ignored = ("threads", "device", "cache")
    return {
        name: it for name, it in given.items() if name not in ignored and it not in (None, {}, [])
    }


def _as_json(option: Any) -> Any:
    if isinstance(option, Space):
        option = vars(option)
    if isinstance(option, Mapping):
        return {name: _as_json(value) for name, value in option.items()}
    if isinstance(option, list | tuple):
        return list(map(_as_json, option))
    if option is None or isinstance(option, str | int | float | np.generic):
        return option.item() if isinstance(option, np.generic) else option
    return name_of(option) if callable(option) else repr(option)
