"""All that an annotator knows, as one value, and the one loop that takes photos through it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from kintag.arrays import Flags, Integers
from kintag.data.roster import Roster
from kintag.data.training_set import TrainingSet
from kintag.data.vocabulary import Vocabulary, as_words
from kintag.decision.decision import Decision
from kintag.decision.evidence import CAPTURE, Candidates, Evidence
from kintag.errors import ImageError, InputError, NotApplicableError
from kintag.features.pipeline import Steps, check_many, map_photos
from kintag.methods.recipe import Recipe
from kintag.methods.scorer import Describer, Scorer
from kintag.model.annotation import Vote
from kintag.pixels import Decoding, ImageLike, Photo
from kintag.sparse import SparseRows

Result = TypeVar("Result")


class Batch(NamedTuple):
    """Some photos, scored.

    Attributes:
        known: The words that each had already.
        known_labels: Those that the model has too, as photos by words, if there are any.
        seen: What the caller's `look` made of each, if it gave one.
        threads: How many may be kept busy.
    """

    vectors: Any
    evidence: Evidence
    candidates: Candidates
    known: tuple[list[str], ...]
    known_labels: SparseRows | None
    seen: tuple[Any, ...]
    threads: int


@dataclass(frozen=True, eq=False)
class Model:
    """Immutable, so a reader that holds one sees no half of a change.

    Attributes:
        examples: The number of photos that carry each word.
    """

    recipe: Recipe
    decoding: Decoding
    describer: Describer
    scorer: Scorer
    decision: Decision
    vocabulary: Vocabulary
    examples: Integers
    roster: Roster

    @classmethod
    def fit(cls, method: type[Scorer], training: TrainingSet, recipe: Recipe) -> Self:
        """Train a method."""
        recipe.check_options(method.options)
        if training.known_words.listed and recipe.method != "auto":
            raise NotApplicableError(f"a list of words needs the method auto, not {recipe.name}")
        parts = method.train(training, recipe)
        examples = training.labels.column_counts()
        return cls(
            recipe, training.decoding, *parts, training.vocabulary, examples, training.roster
        )

    def stream(
        self,
        images: Iterable[ImageLike],
        conclude: Callable[[Batch], Iterable[Result]],
        *,
        threads: int,
        known: Iterable[Iterable[str]] | None = None,
        look: Callable[[Photo], Any] | None = None,
        scheduler: Any = None,
    ) -> Iterator[tuple[ImageLike, Result | ImageError]]:
        """Each image with its result, or with the reason that it has none: lazily and in order.

        Args:
            conclude: Gives a result for each photo of a batch.
            known: For each image, the words that it has already.
            look: Run on each photo while it is decoded.
        """
        check_many(images)

        context = self.decision.context

        def prepare_and_look(photo: Photo) -> tuple[Any, Any, Any]:
            return self.describer.prepare(photo), look and look(photo), context and photo.capture

        def finish(batch: list[Any], threads: int) -> Iterable[Result]:
            prepared, had = zip(*batch, strict=True)
            noted = zip(*prepared, strict=True) if look or context else (prepared, (), ())
            prepared, seen, captures = noted
            vectors = self.describer.finish(prepared)
            labels = self.vocabulary.labels(had) if any(had) else None
            evidence = self.scorer.evidence(vectors, threads=threads, known=labels)
            candidates = self.decision.weigh(evidence, captures)
            if context:
                candidates = self._as_corrected(candidates, context.tells, evidence, had)
            return conclude(Batch(vectors, evidence, candidates, had, labels, seen, threads))

        prepare = prepare_and_look if look or context else self.describer.prepare
        return map_photos(
            images,
            Steps(prepare, finish, self.describer.batch_size),
            decoding=self.decoding,
            threads=threads,
            scheduler=scheduler,
            notes=repeat([]) if known is None else _each_checked(known),
        )

    def _as_corrected(
        self, found: Candidates, told: Flags, evidence: Evidence, known: Sequence[list[str]]
    ) -> Candidates:
        """Less the words of time or place that were taken from these very photos.

        The scorer's words need no such step, since a photo is its own nearest neighbour.
        """
        rows, rejections = evidence.own_rows, self.scorer.rejections
        if rows is None or rejections is None or (rows < 0).all():
            return found
        stored, strength = np.maximum(rows, 0), found.strength
        carried, photo = self.labels_for("correcting").take(stored), strength.entry_rows()
        is_corrected = np.array([it in self.roster.corrected for it in self.roster.digests[stored]])
        is_whole = is_corrected & (carried.lengths() > 0) & [not words for words in known]
        wrong = is_whole[photo] & ~strength.found_in(carried)
        wrong |= strength.found_in(rejections.take(stored))
        kept = ~(wrong & told[strength.indices] & (rows[photo] >= 0))
        return Candidates(strength.where(kept), found.chance[kept], found.threshold)

    def vector(self, photo: Photo) -> Any:
        """The vectors of one photo."""
        return self.describer.finish([self.describer.prepare(photo)])

    def voters(self, evidence: Evidence, photo: int) -> Iterator[tuple[Vote, list[str]]]:
        """The training photos behind one photo's scores, nearest first, each with its words."""
        arrays = (array[photo].tolist() for array in evidence.votes or ())
        for row, distance, weight in zip(*arrays, strict=True):
            yield Vote(self.roster.ids[row], distance, weight), self.words_of(row)

    def votes(self, batch: Batch, photo: int) -> dict[str, list[Vote]]:
        """All that makes up each of one photo's scores: trends first, then photos by distance."""
        votes, words = defaultdict[str, list[Vote]](list), self.vocabulary.words
        evidence, chances = batch.evidence, batch.candidates.chances
        for name, share in evidence.shares.items():
            amounts = share.data[share.span(photo)].tolist()
            for word, amount in zip(share.columns_of(photo), amounts, strict=True):
                votes[words[word]].append(Vote(name, 0.0, amount))
        scored = {words[word] for word in evidence.scores.columns_of(photo)}
        for vote, carried in self.voters(evidence, photo):
            for name in filter(scored.__contains__, carried):
                votes[name].append(vote)
        objections = zip(*(array.tolist() for array in evidence.objections or ()), strict=True)
        for _, word, row, distance, amount in (it for it in objections if it[0] == photo):
            votes[words[word]].append(Vote(self.roster.ids[row], distance, amount))

        # Votes decide nothing for a word that is withheld, ruled out, or told by the capture.
        context, amounts = self.decision.context, chances.data[chances.span(photo)].tolist()
        return {
            words[word]: [Vote(CAPTURE, 0.0, chance)]
            if context and context.tells[word]
            else sorted(votes[words[word]], key=lambda vote: vote.distance)
            for word, chance in zip(chances.columns_of(photo), amounts, strict=True)
        }

    @property
    def keeps_photos(self) -> bool:
        """Whether it can be corrected without being trained again."""
        return self.scorer.training_labels is not None

    def labels_for(self, operation: str) -> SparseRows:
        """The training photos' words, for an operation that cannot do without them."""
        if (labels := self.scorer.training_labels) is None:
            raise NotApplicableError(
                f"{operation} does not apply to the method {self.recipe.name}, which keeps no "
                "training photos; train again, or use the method auto or patsi"
            )
        return labels

    def words_of(self, row: int) -> list[str]:
        """The words of a training photo, as far as the model has kept them."""
        labels = self.scorer.training_labels
        return [self.vocabulary.words[at] for at in labels.columns_of(row)] if labels else []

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
            "withheld": self.decision.reasons(words),
            "examples": {words[word]: int(self.examples[word]) for word in commonest},
        }


def _each_checked(known: Iterable[Iterable[str]]) -> Iterator[list[str]]:
    for words in known:
        yield as_words(words, "known")
    raise InputError("known must hold a list of words for each image")
