"""All that an annotator knows, as one value, and the one loop that takes photos through it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from kintag.arrays import Doubles, Flags, Integers, Progress, no_progress, resized
from kintag.data.kinds import Kind
from kintag.data.roster import Roster, are_among
from kintag.data.training_set import TrainingSet
from kintag.data.tree import NO_PARENT, KeywordTree
from kintag.data.vocabulary import Vocabulary
from kintag.decision.context.rules import ContextWords
from kintag.decision.decision import Decision
from kintag.decision.evidence import Evidence
from kintag.errors import InputError, NotApplicableError
from kintag.methods.auto.final_kinds import final_kinds
from kintag.methods.auto.kinds import presume
from kintag.methods.auto.places import with_unjudged_words
from kintag.methods.auto.scorer import Auto
from kintag.methods.auto.texts import check_list_serves, find_siglip
from kintag.methods.recipe import Recipe
from kintag.methods.scorer import Describer, KeepsPhotos, LearnsVerdicts, Scorer
from kintag.model.batch import Batch
from kintag.model.place_exclusion import PlaceExclusion
from kintag.model.text_words import TextWords
from kintag.pixels import Decoding, Photo
from kintag.sparse import SparseRows

NOTHING_TO_LEARN = "no photo has a keyword, so there is nothing to learn from"


@dataclass(frozen=True, eq=False)
class Model:
    """Immutable, so a reader that holds one sees no half of a change.

    Attributes:
        examples: The number of photos that carry each word.
        text_words: Those of `with_words`, if the scorer cannot take them. They are never saved.
    """

    recipe: Recipe
    decoding: Decoding
    describer: Describer
    scorer: Scorer
    decision: Decision
    vocabulary: Vocabulary
    examples: Integers
    roster: Roster
    text_words: TextWords | None = None

    @classmethod
    def fit(cls, method: type[Scorer], training: TrainingSet, recipe: Recipe) -> Self:
        """Train a method."""
        recipe.check_options(method.options)
        if not issubclass(method, LearnsVerdicts):
            if training.known_words.listed:
                raise NotApplicableError(_needs_auto(recipe))
            training = training.without_verdicts()
            if not len(training):
                raise InputError(NOTHING_TO_LEARN)
        trained = method.train(training, recipe)
        labels = training.labels
        if isinstance(trained.scorer, KeepsPhotos):  # It may count a child for its parents.
            labels = trained.scorer.judged.right
        examples = labels.column_counts()
        roster = training.roster(recipe.context)
        return cls(recipe, training.decoding, *trained, training.vocabulary, examples, roster)

    def with_words(
        self,
        words: Iterable[str],
        *,
        compete: bool = True,
        are_subjects: bool = False,
        progress: Progress = no_progress,
    ) -> Self:
        """With any of these words that it lacks, each judged by its text.

        That serves `also`, search and the review page. Tagged photos that lack such a word do not
        count against it, since their owner has never used it.

        Args:
            compete: Whether they are rivals to the other words, as those of a list are.
            are_subjects: Whether their text counts even if it is a name or a place.
        """
        vocabulary = self.vocabulary.extended([words])
        if len(vocabulary) == len(self.vocabulary):
            return self
        find_siglip(self.describer.features)
        model = self.with_vocabulary(vocabulary, compete, progress, are_subjects=are_subjects)
        if compete and (weights := model.decision.weights):  # Untried is not the same as rare.
            weights = weights.typical_from(len(self.vocabulary))
            model = replace(model, decision=replace(model.decision, weights=weights))
        if isinstance(self.scorer, LearnsVerdicts):
            return model
        last_words = vocabulary.words[len(self.vocabulary) - len(self.text_words or ()) :]
        text_words = TextWords.read(last_words, self.describer, progress, are_subjects=are_subjects)
        return replace(model, text_words=text_words)

    def with_listed_words(
        self, words: Iterable[str] | Mapping[str, str], progress: Progress
    ) -> Self:
        """With these words, which may have descriptions, as ones that need no example."""
        vocabulary = self.vocabulary.listing(words)
        if vocabulary.listed != self.vocabulary.listed:
            if not isinstance(self.scorer, LearnsVerdicts):
                raise NotApplicableError(_needs_auto(self.recipe))
            check_list_serves(vocabulary, self.describer.features)
        return self.with_vocabulary(vocabulary, True, progress)

    def with_vocabulary(
        self,
        vocabulary: Vocabulary,
        compete: bool,
        progress: Progress,
        *,
        are_subjects: bool = False,
    ) -> Self:
        """With a vocabulary that begins with its own words. No word learns anything yet."""
        before = self.vocabulary
        if vocabulary == before:  # A doubt about a word's spelling may still have ended.
            return replace(self, vocabulary=vocabulary)
        unread = [*self.redescribed_words(vocabulary), *range(len(before), len(vocabulary))]
        return self.with_texts_read(
            vocabulary, unread, compete, progress, are_subjects=are_subjects
        )

    def with_texts_read(
        self,
        vocabulary: Vocabulary,
        unread: Sequence[int],
        compete: bool,
        progress: Progress,
        *,
        are_subjects: bool = False,
    ) -> Self:
        """The same, with the kinds and texts of these words found anew."""
        scorer, words = self.scorer, len(vocabulary)
        if isinstance(scorer, LearnsVerdicts):
            scorer = scorer.with_texts(
                vocabulary,
                self.describer,
                unread,
                compete=compete,
                are_subjects=are_subjects,
                progress=progress,
            )
        examples, no_rows = resized(self.examples, words), np.empty(0, np.int64)
        decision = self.decision.recounted(examples, np.ones(words, bool), no_rows)
        if isinstance(scorer, Auto):
            decision = with_unjudged_words(
                decision,
                vocabulary,
                scorer.kinds,
                scorer.judgements,
                may_keep=self.recipe.context,
            )
        return replace(
            self, scorer=scorer, decision=decision, vocabulary=vocabulary, examples=examples
        )

    def redescribed_words(self, vocabulary: Vocabulary) -> list[int]:
        """Those of its words to which a later vocabulary gives another description or kind."""
        earlier, later = self.vocabulary, vocabulary
        if (earlier.listed, earlier.of_faces) == (later.listed, later.of_faces):
            return []
        return [
            number
            for number, word in enumerate(earlier.words)
            if earlier.description(word) != later.description(word)
            or earlier.stated_kind(word) != later.stated_kind(word)
        ]

    def context_words(
        self,
        evidence: Evidence,
        captures: Doubles,
        has_known: Sequence[bool],
        words: Flags | None = None,
    ) -> ContextWords | None:
        """What time and place say, less the words that were taken from these very photos.

        The pixels' words need no such step, since a photo is its own copy. But a no to a parent
        bars every word under it here, whatever would give that.

        Args:
            has_known: For each photo, whether it is to be completed. Then it may lack right words.
            words: The only ones that matter, if not all do.
        """
        rules, rows, found = self.decision.context, evidence.own_rows, None
        if rules and (words is None or (words & rules.has_rule).any()):
            found = rules.words_for(captures)
        if rows is None or (rows < 0).all() or (found is None and self.tree.is_flat):
            return found
        if found is None:
            nothing = SparseRows.blank(len(rows), len(self.vocabulary))
            found = ContextWords(nothing.with_data(np.empty(0)), nothing)

        stored, given, photos = np.maximum(rows, 0), found.given, found.given.entry_rows()
        judged = self.scorer_with_photos("correcting").judged.take(stored)
        noes = judged.wrong.where(rows[judged.wrong.entry_rows()] >= 0)
        under_noes = self.tree.below(noes).without(judged.right)
        is_corrected = are_among(
            self.roster.digests[stored], np.array([*self.roster.corrected], "u8")
        )
        is_final = (rows >= 0) & is_corrected & judged.is_whole & ~np.array(has_known, bool)
        given = given.where(~is_final[photos] | given.found_in(judged.right))
        given = given.without(noes).without(under_noes)
        return found._replace(given=given, barred=found.barred.joined(under_noes))

    def vector(self, photo: Photo) -> Any:
        """The vectors of one photo."""
        return self.describer.finish([self.describer.prepare(photo)])

    def scorer_with_photos(self, operation: str) -> KeepsPhotos:
        """The scorer, for an operation that cannot do without the training photos."""
        if not isinstance(self.scorer, KeepsPhotos):
            raise NotApplicableError(
                f"{operation} does not apply to the method {self.recipe.name}, which keeps no "
                "training photos; train again, or use the method auto or patsi"
            )
        return self.scorer

    def words_of(self, row: int) -> list[str]:
        """The words of a training photo, as far as the model has kept them."""
        if not isinstance(self.scorer, KeepsPhotos):
            return []
        return [self.vocabulary.words[at] for at in self.scorer.judged.right.columns_of(row)]

    @cached_property
    def tree(self) -> KeywordTree:
        """The keyword tree, to a method that heeds it. To the others each word stands alone."""
        if isinstance(self.scorer, LearnsVerdicts):
            return self.vocabulary.tree
        return KeywordTree(np.full(len(self.vocabulary), NO_PARENT, np.int32))

    @cached_property
    def kinds(self) -> list[Kind]:
        """Each word's, as its examples have settled it or else as it is presumed."""
        if isinstance(self.scorer, Auto):
            return final_kinds(self.scorer, self.decision, self.vocabulary)
        presumed = presume(self.vocabulary, range(len(self.vocabulary)), None)
        return [word.kind for word in presumed]

    @cached_property
    def place_exclusion(self) -> PlaceExclusion | None:
        """What to filter a photo's guesses by, if the pixels may give it any place."""
        if not isinstance(self.scorer, Auto):
            return None
        is_place = np.array(self.kinds) == Kind.PLACE
        return PlaceExclusion.of(
            is_place, self.tree, self.scorer.judged.right, self.decision.context
        )

    def chances(self, batch: Batch) -> SparseRows:
        """Photos by words. A parent is as likely as any word under it."""
        return self.tree.with_parents(batch.candidates().chances)

    def summary(self) -> dict[str, Any]:
        """The method, size, features and tuned settings, as JSON values."""
        words, commonest = self.vocabulary.words, np.argsort(-self.examples, kind="stable")
        return {
            "method": self.recipe.name,
            "photos": len(self.roster),
            "words": len(words),
            "features": [feature.name for feature in self.describer.features],
            **self.scorer.summary(),
            **self.decision.summary(self.recipe.min_precision),
            "top": self.recipe.top,
            "min_precision": self.recipe.min_precision,
            "context": self.decision.context and self.decision.context.summary(words),
            "kinds": {word: kind.label for word, kind in zip(words, self.kinds, strict=True)},
            "withheld": self.decision.reasons(words),
            "examples": {words[word]: int(self.examples[word]) for word in commonest},
        }


def _needs_auto(recipe: Recipe) -> str:
    return f"a list of words needs the method auto, not {recipe.name}"
