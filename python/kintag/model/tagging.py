"""From scored photos to keywords, under the options of `Annotator.annotate`."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from kintag.arrays import Doubles, Flags
from kintag.data.vocabulary import Vocabulary, as_words, resolve_synonyms
from kintag.decision.selection import Selection
from kintag.errors import InputError, NotApplicableError
from kintag.features.zero_shot import LEAST_CHANCE, ZeroShot, find_siglip
from kintag.methods.recipe import check_length_rule
from kintag.model.model import Batch, Model
from kintag.words import matching

Answer = tuple[list[str], list[float], list[str]]
"""The keywords, scores and zero-shot words of an `Annotation`."""


class UntaughtWords:
    """Those of some words that a model has no example of, which SigLIP judges from their text."""

    def __init__(self, model: Model, words: Sequence[str]) -> None:
        unknown = [word for word in words if model.vocabulary.number(word) is None]
        self.vocabulary, self._describer = Vocabulary().extended([unknown]), model.describer
        if unknown:
            self._siglip = find_siglip(model.describer.features)
            encoder = model.describer.features[self._siglip]
            self._zero_shot = ZeroShot.of(self.vocabulary.words, encoder)

    def chances(self, batch: Batch) -> Doubles:
        """Of shape (photos, words)."""
        if not self.vocabulary:
            return np.empty((len(batch.known), 0))
        return self._zero_shot.chances(self._describer.columns(batch.vectors, self._siglip))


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
        self.model = model
        self.shown, shown_as = model.vocabulary, np.arange(len(model.vocabulary))
        if renamed := resolve_synonyms(synonyms):
            self.shown = Vocabulary(synonyms=renamed).extended([model.vocabulary.words])
            shown_as[:] = [self.shown.require(word) for word in model.vocabulary.words]

        self._examples = np.bincount(shown_as, model.examples).tolist()

        def marked(words: list[str]) -> Flags:
            named = [*model.vocabulary.expanded(words), *self.shown.expanded(words)]
            return np.isin(shown_as, self.shown.labels([named]).indices)

        denied = [] if deny is None else as_words(deny, "deny")
        permitted = ~marked(denied)
        if allow is not None:
            permitted &= marked(as_words(allow, "allow"))
        tried = [] if also is None else as_words(also, "also")
        barred = matching(denied, tried)
        self._permitted = permitted
        self._untaught = UntaughtWords(model, [word for word in tried if word not in barred])
        precision = min_precision or (model.recipe.min_precision if min_score is None else None)
        floors = [
            it for it in (model.decision.least_chance(precision), min_score) if it is not None
        ]
        self.selection = Selection(
            model.examples,
            top or model.recipe.top,
            by_chance=not model.recipe.favours_rare_words,
            least_chance=max(floors, default=None),
            permitted=permitted,
            may_fill=model.decision.guessed(len(shown_as)),
            shown_as=shown_as,
        )

    def possible_words(self) -> list[str]:
        """Every word that some photo could be given under these options."""
        words = self.model.vocabulary.words
        withheld = self.model.decision.reasons(words)
        permitted = [word for word, it in zip(words, self._permitted, strict=True) if it]
        shown = [self.shown.preferred(word) for word in permitted if word not in withheld]
        return [*shown, *self._untaught.vocabulary.words]

    def answers(self, batch: Batch) -> list[Answer]:
        """The keywords of each photo, beyond any that it is known to have."""
        words, shown_by = self.shown.words, self._examples
        answers: list[Answer] = [
            (
                [words[word] for word in chosen],
                list(chosen.values()),
                [words[word] for word in chosen if not shown_by[word]],
            )
            for chosen in self.selection.apply(batch.candidates, batch.known_labels)
        ]
        if not self._untaught.vocabulary:
            return answers
        had = self._untaught.vocabulary.labels(batch.known).to_dense()
        chances = np.where(had, 0, self._untaught.chances(batch))
        return list(map(self._with_untaught, answers, chances))

    def _with_untaught(self, answer: Answer, chances: Doubles) -> Answer:
        least = max(LEAST_CHANCE, self.selection.least_chance or 0)
        judged = zip(self._untaught.vocabulary.words, chances.tolist(), strict=True)
        found = {word: chance for word, chance in judged if chance >= least}
        scores = found | dict(zip(answer[0], answer[1], strict=True))
        words = sorted(scores, key=lambda word: -scores[word])[: self.selection.top]
        return (
            words,
            [scores[word] for word in words],
            [it for it in words if it in (*found, *answer[2])],
        )
