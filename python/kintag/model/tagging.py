"""Choosing keywords for scored photos, under the options of `Annotator.annotate`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import compress, pairwise
from numbers import Real
from typing import Any, NamedTuple, TypeVar

import numpy as np

from kintag.arrays import Doubles, Flags, Integers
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
    """A model with a caller's options. It can be pickled, so that it can be sent to a cluster.

    Attributes:
        model: The caller's model, with the words of `also` added.
        shown: The words that appear in results, after the caller's synonyms are applied.
        selection: The options, in the form that `Decision.choose` takes.
    """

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

        denied = _optional_words(deny, "deny")
        extra_words = _optional_words(also, "also")
        denied_extra_words = matching(denied, extra_words)
        own_word_count = len(model.vocabulary)
        model = model.with_words([word for word in extra_words if word not in denied_extra_words])
        self.model = model
        word_count = len(model.vocabulary)

        # shown_as[word] is the number in `self.shown` of a word of the model.
        self.shown = model.vocabulary
        shown_as = np.arange(word_count)
        if renamed := resolve_synonyms(synonyms):
            self.shown = Vocabulary(synonyms=renamed).extended([model.vocabulary.words])
            shown_as[:] = [self.shown.require(word) for word in model.vocabulary.words]
        self._has_no_example = np.bincount(shown_as, model.examples) == 0
        self._names = np.array(self.shown.words, object)
        self._model_numbers = _representatives(model, self.shown, shown_as).astype(np.int32)

        def matches(patterns: list[str]) -> Flags:
            named = [*model.vocabulary.expanded(patterns), *self.shown.expanded(patterns)]
            return np.isin(shown_as, self.shown.labels([named]).indices)

        is_own = np.arange(word_count) < own_word_count
        permitted = ~matches(denied)
        if allow is not None:
            is_allowed = matches(as_words(allow, "allow")) | ~is_own
            # A word that is not allowed is shown as its nearest allowed ancestor, if it has one.
            nearest_allowed = model.tree.nearest_among(is_allowed & permitted)
            permitted &= nearest_allowed != NO_PARENT
            shown_as = np.where(permitted, shown_as[nearest_allowed], shown_as)

        # These words may fill a list up to `top` once the candidates run out.
        may_fill = model.decision.guessed(word_count) & is_own
        if isinstance(model.scorer, Auto):  # Only a subject can be guessed without an example.
            may_fill &= (model.examples > 0) | (model.scorer.kinds == Kind.SUBJECT)
        self.selection = Selection.of(
            model.examples,
            top or model.recipe.top,
            by_chance=not model.recipe.favours_rare_words or word_count > own_word_count,
            least_chances=_least_chances(model, min_precision, min_score),
            permitted=permitted,
            may_fill=may_fill,
            shown_as=shown_as,
            parents=model.tree.parents,
        )

    def possible_words(self) -> list[str]:
        """Return every word that some photo could be given under these options."""
        words = self.model.vocabulary.words
        withheld = self.model.decision.reasons(words)
        permitted = compress(words, self.selection.permitted)
        return [self.shown.preferred(word) for word in permitted if word not in withheld]

    def answers(self, batch: Batch) -> list[Answer]:
        """Return each photo's keywords and their chances, without the words that it already has."""
        chosen = self._chosen(batch)
        scores = _by_photo(chosen, chosen.data.tolist())
        zero_shot = chosen.where(self._has_no_example[chosen.indices])
        return list(map(Answer, self._as_names(chosen), scores, self._as_names(zero_shot)))

    def keywords(self, batch: Batch) -> list[list[str]]:
        """Return each photo's keywords alone, which is faster than `answers`."""
        return self._as_names(self._chosen(batch))

    def _as_names(self, chosen: SparseRows) -> list[list[str]]:
        return _by_photo(chosen, self._names[chosen.indices].tolist())

    def _chosen(self, batch: Batch) -> SparseRows:
        chosen = batch.keywords(self.selection)
        exclusion = self.model.place_exclusion
        if not exclusion:
            return chosen

        left_out = batch.known_labels
        if left_out is None:
            left_out = SparseRows.blank(len(chosen), len(self.model.vocabulary))
        while True:
            guesses = replace(chosen, indices=self._model_numbers[chosen.indices])
            is_allowed = exclusion.are_allowed(guesses, batch.known_labels)
            if self.selection.top is None or is_allowed.all():
                return chosen.where(is_allowed)

            # An excluded place must not use up one of the `top` words, so choose again without it.
            excluded = guesses.where(~is_allowed)
            if excluded.found_in(left_out).all():
                return chosen.where(is_allowed)
            left_out = left_out.joined(excluded)
            chosen = batch._replace(known_labels=left_out).keywords(self.selection)


def _representatives(model: Model, shown: Vocabulary, shown_as: Integers) -> Integers:
    """For each word that is shown, the model's word that decides which places it excludes.

    That is the word of the same name, if there is one. Otherwise synonyms that are merged count as
    a place only if all of them are places.
    """
    numbers = np.arange(len(shown_as))
    if len(shown) < len(numbers) and model.place_exclusion:
        is_renamed = np.array(model.vocabulary.words) != np.array(shown.words)[shown_as]
        numbers = np.lexsort((model.place_exclusion.is_place, is_renamed))
    _, firsts = np.unique(shown_as[numbers], return_index=True)
    return numbers[firsts]


def _optional_words(words: Iterable[str] | None, option: str) -> list[str]:
    if words is None:
        return []
    return as_words(words, option)


def _by_photo(entries: SparseRows, values: list[Value]) -> list[list[Value]]:
    """Split a list with a value for each entry into a list for each row."""
    return [values[start:end] for start, end in pairwise(entries.indptr.tolist())]


def _least_chances(
    model: Model, min_precision: float | None, min_score: float | None
) -> Doubles | None:
    """Return the chance that each word needs, or None if the tuned threshold decides."""
    if min_precision is None and min_score is None:
        min_precision = model.recipe.min_precision
        if min_precision is None:
            return None
    least = np.full(len(model.vocabulary), float(min_score or 0))
    if min_precision:
        model.decision.warn_if_unattainable(min_precision)
        least = np.maximum(least, model.decision.least_chances(min_precision, len(least)))
    return least
