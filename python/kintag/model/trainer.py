"""How a model is to be made: the recipe, the words to treat specially, and this machine."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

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
"""Words that need no example, perhaps each with a description."""


@dataclass(frozen=True)
class Trainer:
    """`fit`, `evaluate`, `compare`, `audit` and the review page all make their models with this.

    Attributes:
        blank: A vocabulary of no words, with the synonyms and exclusions.
    """

    recipe: Recipe
    blank: Vocabulary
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
        """Examples that are ready to be read. There must be a keyword or a listed word."""
        vocabulary = self.blank.listing(checked_words(words))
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
        """Teach a model more photos and words. What the owner gave goes in before any guesses."""
        model.scorer_with_photos("add")
        progress, earlier = progress or no_progress, model
        model = model.with_listed_words(checked_words(words), progress)
        now_listed = model.vocabulary.is_listed
        now_listed[: len(earlier.vocabulary)] &= ~earlier.vocabulary.is_listed
        now_listed[earlier.redescribed_words(model.vocabulary)] = True
        relearn, left = now_listed.nonzero()[0].tolist(), 0

        examples = examples.admitted(model.vocabulary)
        # With no word either way, a partial photo says nothing. Any other is to be forgotten.
        examples = examples.apart_from_untagged(sorted(examples.partial))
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
                model, left, relearn = added.model, left + added.left, []
        return Added(model, left)


def checked_words(words: Words) -> Words:
    """The words, if they are a list or a mapping of texts."""
    return words if isinstance(words, Mapping) else as_words(words, "words")
