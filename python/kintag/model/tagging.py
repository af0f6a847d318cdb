"""From scored photos to keywords, under the options of `Annotator.annotate`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple, TypeVar

import numpy as np

from kintag.arrays import Doubles, Flags
from kintag.data.kinds import Kind
from kintag.data.tree import NO_PARENT
from kintag.data.vocabulary import Vocabulary, as_words, resolve_synonyms
from kintag.decision.selection import Selection
from kintag.errors import InputError, NotApplicableError
from kintag.methods.auto.scorer import Auto
from kintag.methods.recipe import check_length_rule
from kintag.model.batch import Batch
from kintag.model.model import Model
from kintag.sparse import SparseRows
from kintag.words import matching

Value = TypeVar("Value")


class Answer(NamedTuple):
    """The fields of an `Annotation` that a model gives."""

    keywords: list[str]
    scores: list[float]
    zero_shot: list[str]


class Tagger:
    """A model bound to a caller's options. It pickles, so that it can travel to a cluster."""

    def __init__(
        self,
        model: Model,
        *,
        top: int | None = None,
        min_precision: float | None = None,
        min_score: float | None = None,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] | None = None,
        synonyms: Mapping[str, str] | None = None,
        also: Iterable[str] | None = None,
        **unknown: Any,
    ) -> None:
        if unknown:
            raise NotApplicableError(
                f"there is no option {min(unknown)!r}; "
                "choose from top, min_precision, min_score, allow, deny, synonyms, also"
            )
        check_length_rule(top, min_precision)
        if min_score is not None and not (isinstance(min_score, Real) and 0 <= min_score <= 1):
            raise InputError(f"min_score must be from 0 to 1, got {min_score!r}")

        denied = [] if deny is None else as_words(deny, "deny")
        tried = [] if also is None else as_words(also, "also")
        barred, own_words = matching(denied, tried), len(model.vocabulary)
        self.model = model = model.with_words([word for word in tried if word not in barred])

        words = len(model.vocabulary)
        self.shown, shown_as = model.vocabulary, np.arange(words)
        if renamed := resolve_synonyms(synonyms):
            self.shown = Vocabulary(synonyms=renamed).extended([model.vocabulary.words])
            shown_as[:] = [self.shown.require(word) for word in model.vocabulary.words]
        self._has_no_example = np.bincount(shown_as, model.examples) == 0
        self._names = np.array(self.shown.words, object)
        # For each word that is shown, the first of the model's words that it stands for.
        self._model_numbers = np.unique(shown_as, return_index=True)[1].astype(np.int32)

        def marked(patterns: list[str]) -> Flags:
            named = [*model.vocabulary.expanded(patterns), *self.shown.expanded(patterns)]
            return np.isin(shown_as, self.shown.labels([named]).indices)

        is_own, permitted = np.arange(words) < own_words, ~marked(denied)
        if allow is not None:
            is_allowed = marked(as_words(allow, "allow")) | ~is_own
            standing_in = model.tree.nearest_among(is_allowed & permitted)
            permitted &= standing_in != NO_PARENT
            shown_as = np.where(permitted, shown_as[standing_in], shown_as)
        may_fill = model.decision.guessed(words) & is_own
        if isinstance(model.scorer, Auto):  # A name with no example is no guess at all.
            may_fill &= (model.examples > 0) | (model.scorer.kinds == Kind.SUBJECT)
        self.selection = Selection.of(
            model.examples,
            top or model.recipe.top,
            by_chance=not model.recipe.favours_rare_words or words > own_words,
            least_chances=_least_chances(model, min_precision, min_score),
            permitted=permitted,
            may_fill=may_fill,
            shown_as=shown_as,
            parents=model.tree.parents,
        )

    def possible_words(self) -> list[str]:
        """Every word that some photo could be given under these options."""
        words = self.model.vocabulary.words
        withheld = self.model.decision.reasons(words)
        permitted = [word for word, it in zip(words, self.selection.permitted, strict=True) if it]
        return [self.shown.preferred(word) for word in permitted if word not in withheld]

    def answers(self, batch: Batch) -> list[Answer]:
        """The keywords of each photo, beyond any that it is known to have."""
        chosen = self._chosen(batch)
        scores = _by_photo(chosen, chosen.data.tolist())
        zero_shot = chosen.where(self._has_no_example[chosen.indices])
        return list(map(Answer, self._as_names(chosen), scores, self._as_names(zero_shot)))

    def keywords(self, batch: Batch) -> list[list[str]]:
        """Only the `keywords` of those answers."""
        return self._as_names(self._chosen(batch))

    def _as_names(self, chosen: SparseRows) -> list[list[str]]:
        return _by_photo(chosen, self._names[chosen.indices].tolist())

    def _chosen(self, batch: Batch) -> SparseRows:
        chosen = batch.keywords(self.selection)
        if exclusion := self.model.place_exclusion:
            guesses = replace(chosen, indices=self._model_numbers[chosen.indices])
            chosen = chosen.where(exclusion.are_allowed(guesses, batch.known_labels))
        return chosen


def _by_photo(entries: SparseRows, values: list[Value]) -> list[list[Value]]:
    return [values[start:end] for start, end in pairwise(entries.indptr.tolist())]


def _least_chances(
    model: Model, min_precision: float | None, min_score: float | None
) -> Doubles | None:
    """The chance that each word needs, or None if the threshold decides."""
    if min_precision is None and min_score is None:
        min_precision = model.recipe.min_precision
        if min_precision is None:
            return None
    least = np.full(len(model.vocabulary), float(min_score or 0))
    if min_precision:
        model.decision.warn_if_unattainable(min_precision)
        least = np.maximum(least, model.decision.least_chances(min_precision, len(least)))
    return least
