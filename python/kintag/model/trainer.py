"""Training a model from examples, and adding examples to one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from kintag.arrays import Progress, no_progress
from kintag.data.examples import Examples
from kintag.data.training_set import TrainingSet
from kintag.data.vocabulary import Vocabulary, as_words
from kintag.errors import InputError
from kintag.features.base import Runtime
from kintag.features.pipeline import OnError
from kintag.methods.recipe import Recipe
from kintag.model import corrections
from kintag.model.corrections import Added
from kintag.model.format import scorer_for
from kintag.model.model import NOTHING_TO_LEARN, Model

Words = Iterable[str] | Mapping[str, str]
"""Words that need no example. A mapping gives each a description."""


@dataclass(frozen=True)
class Trainer:
    """The settings for training. `fit`, `evaluate`, `compare`, `audit` and review all use it.

    Attributes:
        recipe: The method and its options.
        empty_vocabulary: It has no words, only the user's synonyms and exclusions.
        runtime: The threads, device and cache of this machine.
    """

    recipe: Recipe
    empty_vocabulary: Vocabulary
    runtime: Runtime

    def training_set(
        self,
        examples: Examples,
        words: Words = (),
        progress: Progress | None = None,
        on_error: OnError | None = None,
        scheduler: Any = None,
        *,
        may_be_empty: bool = False,
    ) -> TrainingSet:
        """Prepare examples for training. They must have a keyword, or `words` must list one."""
        vocabulary = self.empty_vocabulary.listing(checked_words(words))
        vocabulary = vocabulary.without_excluded_names()
        examples = examples.admitted(vocabulary).for_training()
        if not (may_be_empty or vocabulary or any(examples.keywords)):
            raise InputError(NOTHING_TO_LEARN)
        return TrainingSet(
            examples,
            self.runtime,
            vocabulary.with_faces(examples.faces.words),
            progress=progress or no_progress,
            on_error=on_error,
            scheduler=scheduler,
        )

    def fit(self, training: TrainingSet) -> Model:
        """Train the recipe's method."""
        model = Model.fit(scorer_for(self.recipe.method), training, self.recipe)
        model.decision.warn_if_unattainable(self.recipe.min_precision)
        return model

    def add(
        self,
        model: Model,
        examples: Examples,
        words: Words = (),
        progress: Progress | None = None,
        on_error: OnError | None = None,
        *,
        merge: bool = False,
    ) -> Added:
        """Add photos and words to a model. The user's own keywords go in before any guesses."""
        model.scorer_with_photos("add")
        progress = progress or no_progress
        earlier = model
        model = model.with_listed_words(checked_words(words), progress)
        relearn = _newly_listed_words(earlier, model)

        examples = examples.admitted(model.vocabulary)
        # A partial photo with no verdict changes nothing, so it is left out. Any other photo with
        # no keyword stays in, since that removes it from the model.
        examples = examples.apart_from_untagged(sorted(examples.partial))
        skipped = 0
        for guessed in (False, True):
            rows = [row for row in range(len(examples)) if (row in examples.guessed) == guessed]
            if rows or relearn:
                new = TrainingSet(
                    examples.take(rows),
                    self.runtime,
                    model.vocabulary.with_faces(examples.faces.words),
                    model.decoding,
                    progress,
                    on_error,
                )
                added = corrections.with_photos(
                    model, new, merge=merge, guessed=guessed, relearn=relearn
                )
                model = added.model
                skipped += added.skipped
                relearn = []
        return Added(model, skipped)


def _newly_listed_words(before: Model, after: Model) -> list[int]:
    """Return the words that `after` lists and `before` does not, or describes differently."""
    is_new = after.vocabulary.is_listed.copy()
    is_new[: len(before.vocabulary)] &= ~before.vocabulary.is_listed
    is_new[before.redescribed_words(after.vocabulary)] = True
    numbers: list[int] = np.flatnonzero(is_new).tolist()
    return numbers


def checked_words(words: Words) -> Words:
    """Return the words, or raise if they are neither a mapping nor a list of strings."""
    if isinstance(words, Mapping):
        return words
    return as_words(words, "words")
