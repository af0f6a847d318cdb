"""A trained model, as one immutable value. `streaming.py` runs photos through it."""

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
    """Everything that an annotator has learned.

    It is immutable, so a thread that holds one never sees a half-made change.

    Attributes:
        recipe: The method and the options that it was trained with.
        decoding: How photos are decoded.
        describer: Turns photos into feature vectors.
        scorer: Turns feature vectors into raw scores.
        decision: Turns raw scores into chances and keywords.
        vocabulary: The words.
        examples: For each word, the number of training photos that carry it.
        roster: The id and digest of each training photo.
        text_words: The words that `with_words` added, if the scorer cannot score a word from its
            text. They are never saved.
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
        """Train a method on a training set."""
        recipe.check_options(method.options)
        if not issubclass(method, LearnsVerdicts):
            if training.known_words.listed:
                raise NotApplicableError(_needs_auto(recipe))
            training = training.without_verdicts()
            if not len(training):
                raise InputError(NOTHING_TO_LEARN)
        trained = method.train(training, recipe)
        labels = training.labels
        if isinstance(trained.scorer, KeepsPhotos):
            # Its labels may also count a word's examples for the word's parents.
            labels = trained.scorer.judged.right
        examples = labels.column_counts()
        roster = training.roster(recipe.context)
        return cls(
            recipe=recipe,
            decoding=training.decoding,
            describer=trained.describer,
            scorer=trained.scorer,
            decision=trained.decision,
            vocabulary=training.vocabulary,
            examples=examples,
            roster=roster,
        )

    def with_words(
        self,
        words: Iterable[str],
        *,
        compete: bool = True,
        are_subjects: bool = False,
        progress: Progress = no_progress,
    ) -> Self:
        """Return a model that also has these words. New ones are scored from their text alone.

        This serves `also`, search and the review page. A tagged photo that lacks such a word is
        not a negative example of it, since the user has never used the word.

        Args:
            compete: Whether the new words join the softmax over words' texts, as listed words do.
            are_subjects: Whether to use a word's text even if it looks like a name or a place.
        """
        vocabulary = self.vocabulary.extended([words])
        if len(vocabulary) == len(self.vocabulary):
            return self
        find_siglip(self.describer.features)  # Raises if no feature can encode texts.
        model = self.with_vocabulary(vocabulary, compete, progress, are_subjects=are_subjects)
        weights = model.decision.weights
        if compete and weights:
            # The new words have no examples, but that is no reason to weight them as rare.
            weights = weights.typical_from(len(self.vocabulary))
            model = replace(model, decision=replace(model.decision, weights=weights))
        if isinstance(self.scorer, LearnsVerdicts):
            return model

        first_text_word = len(self.vocabulary) - len(self.text_words or ())
        last_words = vocabulary.words[first_text_word:]
        text_words = TextWords.read(last_words, self.describer, progress, are_subjects=are_subjects)
        return replace(model, text_words=text_words)

    def with_listed_words(
        self, words: Iterable[str] | Mapping[str, str], progress: Progress
    ) -> Self:
        """Return a model that lists these words, so that they need no example.

        A mapping gives each word a description.
        """
        vocabulary = self.vocabulary.listing(words)
        if vocabulary.listed != self.vocabulary.listed:
            if not isinstance(self.scorer, LearnsVerdicts):
                raise NotApplicableError(_needs_auto(self.recipe))
            check_list_serves(vocabulary, self.describer.features)
        return self.with_vocabulary(vocabulary, compete=True, progress=progress)

    def with_vocabulary(
        self,
        vocabulary: Vocabulary,
        compete: bool,
        progress: Progress,
        *,
        are_subjects: bool = False,
    ) -> Self:
        """Return a model with a vocabulary that extends its own. No word is trained yet."""
        before = self.vocabulary
        if vocabulary == before:
            # Equal vocabularies can still differ in `maybe_misread`.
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
        """Return a model with this vocabulary, and new kinds and texts for the `unread` words."""
        scorer = self.scorer
        if isinstance(scorer, LearnsVerdicts):
            scorer = scorer.with_texts(
                vocabulary,
                self.describer,
                unread,
                compete=compete,
                are_subjects=are_subjects,
                progress=progress,
            )
        examples = resized(self.examples, len(vocabulary))
        all_words = np.ones(len(vocabulary), bool)
        no_rows = np.empty(0, np.int64)
        decision = self.decision.recounted(examples, all_words, no_rows)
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

    def redescribed_words(self, later: Vocabulary) -> list[int]:
        """Return the words to which a later vocabulary gives another description or kind."""
        earlier = self.vocabulary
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
        """Return the words that time and position give or rule out, respecting the user's verdicts.

        A photo that is a copy of a training photo is not given a word that the user rejected or
        removed there. Scores from the pixels already respect that, because the photo is its own
        nearest neighbour. A rejected parent also rules out every word under it, whether the
        pixels or the context would give that word. This concerns predictions only: `KeywordWriter`
        checks a photo's own rejections before it writes.

        Args:
            has_known: For each photo, whether the caller gave its known words. If so, the caller
                wants more words, and a corrected photo's keywords are not taken as complete.
            words: For each word, whether the caller needs it. None means all words.
        """
        rules = self.decision.context
        context = None
        if rules and (words is None or (words & rules.has_rule).any()):
            context = rules.words_for(captures)

        own_rows = evidence.own_rows
        if own_rows is None or (own_rows < 0).all():
            return context
        if context is None:
            if self.tree.is_flat:
                return None
            nothing = SparseRows.blank(len(own_rows), len(self.vocabulary))
            context = ContextWords(nothing.with_data(np.empty(0)), nothing)
        return self._with_verdicts(context, own_rows, np.array(has_known, bool))

    def _with_verdicts(
        self, context: ContextWords, own_rows: Integers, has_known: Flags
    ) -> ContextWords:
        """Apply the judgements of each photo's own training row. A row of -1 means it has none."""
        is_training_photo = own_rows >= 0
        rows = np.maximum(own_rows, 0)
        judged = self.scorer_with_photos("correcting").judged.take(rows)
        rejected = judged.wrong.where(is_training_photo[judged.wrong.entry_rows()])
        under_rejected = self.tree.below(rejected).without(judged.right)

        corrected_digests = np.array([*self.roster.corrected], np.uint64)
        is_corrected = are_among(self.roster.digests[rows], corrected_digests)
        is_complete = is_training_photo & is_corrected & judged.is_whole & ~has_known

        given = context.given
        given = given.where(~is_complete[given.entry_rows()] | given.found_in(judged.right))
        given = given.without(rejected).without(under_rejected)
        return context._replace(given=given, barred=context.barred.joined(under_rejected))

    def vector(self, photo: Photo) -> Any:
        """Return the features of one photo, as a batch of one."""
        return self.describer.finish([self.describer.prepare(photo)])

    def scorer_with_photos(self, operation: str) -> KeepsPhotos:
        """Return the scorer, or refuse `operation` if the method keeps no training photos."""
        if not isinstance(self.scorer, KeepsPhotos):
            raise NotApplicableError(
                f"{operation} does not apply to the method {self.recipe.name}, which keeps no "
                "training photos; train again, or use the method auto or patsi"
            )
        return self.scorer

    def words_of(self, row: int) -> list[str]:
        """Return a training photo's words, or none if the method keeps no training photos."""
        if not isinstance(self.scorer, KeepsPhotos):
            return []
        numbers = self.scorer.judged.right.columns_of(row)
        return [self.vocabulary.words[number] for number in numbers]

    @cached_property
    def tree(self) -> KeywordTree:
        """The keyword tree. It is flat if the method ignores hierarchies."""
        if isinstance(self.scorer, LearnsVerdicts):
            return self.vocabulary.tree
        return KeywordTree(np.full(len(self.vocabulary), NO_PARENT, np.int32))

    @cached_property
    def kinds(self) -> list[Kind]:
        """Each word's kind: from its examples under `auto`, and otherwise from its name."""
        if isinstance(self.scorer, Auto):
            return final_kinds(self.scorer, self.decision, self.vocabulary)
        presumed = presume(self.vocabulary, range(len(self.vocabulary)), None)
        return [word.kind for word in presumed]

    @cached_property
    def place_exclusion(self) -> PlaceExclusion | None:
        """The filter that stops a photo from getting two incompatible places, if one is needed."""
        if not isinstance(self.scorer, Auto):
            return None
        is_place = np.array(self.kinds) == Kind.PLACE
        return PlaceExclusion.of(
            is_place, self.tree, self.scorer.judged.right, self.decision.context
        )

    def chances(self, batch: Batch) -> SparseRows:
        """Return (photos, words) chances. A parent is at least as likely as any word under it."""
        return self.tree.with_parents(batch.candidates().chances)

    def summary(self) -> dict[str, Any]:
        """Return the method, size, features and tuned settings, as JSON values."""
        words = self.vocabulary.words
        commonest = np.argsort(-self.examples, kind="stable")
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
