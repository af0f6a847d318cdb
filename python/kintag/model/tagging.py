"""From scored photos to keywords, under the options of `Annotator.annotate`."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from kintag.arrays import Doubles, Flags
from kintag.data.kinds import Kind
from kintag.data.tree import NO_PARENT
from kintag.data.vocabulary import Vocabulary, as_words, resolve_synonyms
from kintag.decision.places.exclusion import PlaceExclusion
from kintag.decision.selection import Selection
from kintag.errors import InputError, NotApplicableError
from kintag.methods.auto.scorer import Auto
from kintag.methods.recipe import check_length_rule
from kintag.model.model import Batch, Model
from kintag.sparse import SparseRows
from kintag.words import matching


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
        self._has_no_example = (np.bincount(shown_as, model.examples) == 0).tolist()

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
        chosen, names = batch.keywords(self.selection), self.shown.words
        if exclusion := self.model.place_exclusion:
            chosen = chosen.where(self._are_allowed(chosen, batch.known_labels, exclusion))
        words, chances = chosen.indices.tolist(), chosen.data.tolist()
        return [
            Answer(
                [names[word] for word in words[start:end]],
                chances[start:end],
                [names[word] for word in words[start:end] if self._has_no_example[word]],
            )
            for start, end in pairwise(chosen.indptr.tolist())
        ]

    def _are_allowed(
        self, chosen: SparseRows, known: SparseRows | None, exclusion: PlaceExclusion
    ) -> Flags:
        """For each chosen word, whether no other place of its photo excludes it."""
        are_allowed: list[bool] = []
        for photo in range(len(chosen)):
            names = [self.shown.words[word] for word in chosen.columns_of(photo)]
            guesses = [self.model.vocabulary.number(name) for name in names]
            had = [] if known is None else known.columns_of(photo)
            are_allowed += exclusion.are_allowed(guesses, had)
        return np.array(are_allowed, bool)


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
        model.decision.warn_if_out_of_reach(min_precision)
        least = np.maximum(least, model.decision.least_chances(min_precision, len(least)))
    return least
