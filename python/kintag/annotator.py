"""The annotator: learns keywords from tagged photos, and gives them to others."""

import heapq
import os
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from kintag import metrics
from kintag.arrays import Floats, Progress, no_progress, thread_count
from kintag.collection import Collection
from kintag.data.examples import Examples, as_word_lists
from kintag.data.vocabulary import Vocabulary, as_words, resolve_synonyms
from kintag.errors import ImageError, InputError, NotFittedError
from kintag.features.extraction import checked_runtime
from kintag.features.pipeline import OnError, as_live, check_many, readable
from kintag.features.spaces import Features, as_spaces
from kintag.files import PathLike
from kintag.files.locks import changing
from kintag.methods.recipe import Recipe, check_length_rule
from kintag.model import (
    corrections,
    explaining,
    file,
    locating,
    ranking,
    renaming,
    storage,
    updates,
)
from kintag.model.annotation import Annotation, Vote
from kintag.model.format import from_tree, scorer_for
from kintag.model.model import Model
from kintag.model.parameters import Parameters
from kintag.model.streaming import score_one, stream
from kintag.model.tagging import Tagger
from kintag.model.trainer import Trainer
from kintag.pixels import ImageLike, Photo


class Annotator(Parameters):
    """Learns your keywords from photos that you have tagged, and tags the rest.

    An image is a path, the bytes of a file, a PIL image or a uint8 array. Any number of threads
    may annotate while another adds or removes: each call answers from the state before or after.

    Args:
        features: A name, a `Space`, a function or a list of them. The default needs no download.
        method: "auto" (discriminants and neighbours), "patsi" (as published), "mfom" (visual
            terms and fusion), a baseline such as "tagprop", or a scikit-learn estimator.
        objective: The metric that tuning aims at. "auto" is balanced, or det_error for mfom.
        threads: The most threads that a call keeps busy; None for every core.
        metric: For the spaces that name none. By default each has the one that suits it.
        transfer: The transfer function: t1 to t4, r1 to r4 or kriging.
        k: The number of neighbours, if it is not to be tuned.
        fusion: How mfom joins its features: sum, stacked or tree.
        top: Give every photo this many words, unless a call says otherwise.
        min_precision: Give only words sure enough for this precision, likewise.
        synonyms: Keywords to learn as another, such as {"men": "man"}.
        exclude: Keywords never to learn. They may be patterns, such as "People|*".
        context: Whether "auto" may learn words from capture time and position, and keep those.
        approximate: Search an approximate index, for very large models of one space.
        device: Where encoders run: cpu, cuda, mps or auto.
        cache: A folder in which to keep encoders' vectors, or True for the user's own.

    Examples:
        The examples here use the landscapes of `examples/drawings.py`. tagged.csv lists 120 of
        them with their keywords, new.csv lists the 24 in new/, and new.jpg is one of those.

        >>> annotator = kintag.Annotator().fit(kintag.read_collection("tagged.csv"))
        >>> [keywords] = annotator.predict(["new.jpg"], top=2)
        >>> sorted(keywords)
        ['sand', 'sunset']
        >>> annotator.save("my.kintag")
    """

    def __init__(
        self,
        features: Features = "default",
        method: Any = "auto",
        objective: str = "auto",
        threads: int | None = None,
        *,
        metric: str | None = None,
        transfer: str | None = None,
        k: int | None = None,
        fusion: str | None = None,
        top: int | None = None,
        min_precision: float | None = None,
        synonyms: Mapping[str, str] | None = None,
        exclude: Iterable[str] = (),
        context: bool = True,
        approximate: bool = False,
        device: str = "auto",
        cache: PathLike | bool = False,
    ) -> None:
        self._parameters = {name: value for name, value in locals().items() if name != "self"}
        check_length_rule(top, min_precision)
        # None leaves the choice to the method.
        spaces = None
        if not (isinstance(features, str) and features == "default"):
            spaces = as_spaces(features)
        named_objective = None
        if objective != "auto":
            named_objective = objective
        recipe = Recipe(
            method=method,
            spaces=spaces,
            objective=named_objective,
            metric=metric,
            transfer=transfer,
            k=k,
            fusion=fusion,
            top=top,
            min_precision=min_precision,
            approximate=approximate,
            context=bool(context),
        ).resolved()
        scorer_for(recipe.method)
        blank = Vocabulary((), resolve_synonyms(synonyms), (*as_words(exclude, "exclude"),))
        self._trainer = Trainer(recipe, blank, checked_runtime(threads, device, cache))
        self._model: Model | None = None
        self._has_dropped = False
        self._locks: dict[int, threading.Lock] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_locks": {}}

    @property
    def _update_lock(self) -> threading.Lock:
        # One for each process, since a child may be forked while another thread holds it.
        return self._locks.setdefault(os.getpid(), threading.Lock())

    def __repr__(self) -> str:
        if self._model is None:
            return f"<Annotator {self._trainer.recipe.name}, not fitted>"
        photos, words = len(self._model.roster), len(self._model.vocabulary)
        return f"<Annotator {self._trainer.recipe.name}: {photos} photos, {words} words>"

    @property
    def model(self) -> Model:
        """The fitted state as it is now. Its contents are private to kintag."""
        if self._model is None:
            raise NotFittedError("this annotator has learned nothing yet; call fit or load first")
        return self._model

    @property
    def threads(self) -> int:
        """The most threads that a call keeps busy."""
        return thread_count(self._trainer.runtime.threads)

    @property
    def words(self) -> list[str]:
        """Every word that the annotator knows."""
        return list(self.model.vocabulary.words)

    @property
    def withheld(self) -> dict[str, str]:
        """The words that it knows but will not guess, each with the reason."""
        return self.model.decision.reasons(self.model.vocabulary.words)

    @property
    def kinds(self) -> dict[str, str]:
        """For each word, "subject", "name", "place" or "time". That decides what may give it."""
        return {word: kind.label for word, kind in zip(self.words, self.model.kinds, strict=True)}

    @property
    def ids(self) -> list[str]:
        """The id of each training photo."""
        return list(self.model.roster.ids)

    def fit(
        self,
        images: Iterable[ImageLike] | Collection | Examples = (),
        keywords: Iterable[Iterable[str]] | None = None,
        ids: Iterable[str] | None = None,
        *,
        words: Iterable[str] | Mapping[str, str] = (),
        rejected: Iterable[Iterable[str]] | None = None,
        partial: Iterable[bool] = (),
        progress: Progress | None = None,
        on_error: OnError | None = None,
        scheduler: Any = None,
    ) -> Self:
        """Learn from tagged photos, in place of anything learned before.

        Args:
            images: The photos, or a matrix of precomputed vectors with a row for each; or a
                `Collection`, which has its own keywords, ids, rejections and untagged photos.
            keywords: A list of words for each. A photo with none is untagged: it shows what is
                usual in the collection, and the model does not store it.
            ids: A name for each. By default, its path below the folder that holds them all,
                or a digest of its pixels.
            words: Words to give even without an example, so that `images` may be empty. As
                {"Rex": "a brown terrier"}, each is read by its description. It needs SigLIP.
            rejected: A list of wrong words for each. Of a photo without keywords, "auto" learns
                these and assumes nothing else.
            partial: For each, whether more words may be right, as after `kintag review`. "auto"
                then takes each keyword as a yes, and assumes nothing of other words.
            progress: Called with a stage, the steps done and the steps in all.
            on_error: Called with the `ImageError` of each unreadable photo, which is then left
                out. By default that error is raised.
            scheduler: A Dask client, or a scheduler's address, whose workers describe the photos.

        Examples:
            >>> photos = kintag.read_collection("tagged.csv")
            >>> kintag.Annotator().fit(photos.images, photos.keywords)
            <Annotator auto: 120 photos, 9 words>
        """
        examples = Examples.given(images, keywords, ids, rejected, partial)
        training = self._trainer.training_set(examples, words, progress, on_error, scheduler)
        with self._update_lock:
            self._model = self._trainer.fit(training)
        return self

    def refit(self) -> Self:
        """Tune again on all that the model holds, once `add` has grown it. It reads no photo.

        Examples:
            >>> annotator = kintag.Annotator.load("my.kintag")
            >>> annotator.add(kintag.read_collection("new.csv")).refit()
            <Annotator auto: 144 photos, 9 words>
        """
        with self._update_lock:
            self._model = updates.refitted(self.model, self.threads)
        return self

    def annotate(
        self,
        images: Iterable[ImageLike],
        *,
        top: int | None = None,
        min_precision: float | None = None,
        min_score: float | None = None,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] = (),
        synonyms: Mapping[str, str] | None = None,
        also: Iterable[str] = (),
        known: Iterable[Iterable[str]] | None = None,
        scheduler: Any = None,
    ) -> Iterator[Annotation]:
        """Annotate any number of photos: lazily, in order and in bounded memory.

        A photo that cannot be read gets an annotation with an `error`. A slow generator gets each
        photo's result before it is asked for the next photo, and a fast one is read in batches.

        Args:
            images: Any iterable of images.
            top: Give each photo its best words, this many, in place of the tuned threshold.
            min_precision: Give only words sure enough that this share of them should be right.
            min_score: Give the words whose own score is at least this.
            allow: Give no words but these. In a pattern, `*` is any text and `?` any character.
            deny: Never give these, which may be patterns too.
            synonyms: Words to give as another, such as {"men": "man"}.
            also: Words without an example, to be judged from their text. It needs SigLIP.
            known: For each image, the words that it has already. They count as evidence, and
                are not given again.
            scheduler: A Dask client, or a scheduler's address, whose workers do the work.

        Examples:
            >>> annotator = kintag.Annotator.load("my.kintag")
            >>> photos = ["new.jpg", "absent.jpg"]
            >>> for annotation in annotator.annotate(photos, allow=["sea", "sand"]):
            ...     print(annotation.image, annotation.keywords, annotation.error)
            new.jpg ['sand'] None
            absent.jpg [] absent.jpg: No such file or directory; check the path
        """
        tagger = Tagger(
            self.model,
            top=top,
            min_precision=min_precision,
            min_score=min_score,
            allow=allow,
            deny=deny,
            synonyms=synonyms,
            also=also,
        )
        outcomes = stream(
            tagger.model,
            as_live(images),
            tagger.answers,
            threads=self.threads,
            known=known,
            scheduler=scheduler,
        )

        def annotations() -> Iterator[Annotation]:
            for image, answer in outcomes:
                if isinstance(answer, ImageError):
                    yield Annotation(image, error=str(answer))
                else:
                    yield Annotation(
                        image, answer.keywords, answer.scores, zero_shot=answer.zero_shot
                    )

        return annotations()  # Wrong options are refused by now, and not at the first photo.

    def predict(
        self,
        images: Iterable[ImageLike],
        *,
        known: Iterable[Iterable[str]] | None = None,
        scheduler: Any = None,
        **options: Any,
    ) -> list[list[str]]:
        """The keywords of each photo, best first. The options are those of `annotate`.

        Raises:
            ImageError: If a photo cannot be read.

        Examples:
            >>> annotator = kintag.Annotator.load("my.kintag")
            >>> annotator.predict(["new.jpg"], allow=["day", "sunset", "night"])
            [['sunset']]
        """
        tagger, keywords = Tagger(self.model, **options), []
        for _, outcome in stream(
            tagger.model,
            images,
            tagger.keywords,
            threads=self.threads,
            known=known,
            scheduler=scheduler,
        ):
            if isinstance(outcome, ImageError):
                raise outcome
            keywords.append(outcome)
        return keywords

    def predict_proba(
        self,
        images: Iterable[ImageLike],
        *,
        on_error: OnError | None = None,
        scheduler: Any = None,
    ) -> Floats:
        """Every word's chance, of shape (images, words), in the order of `words`.

        It is the score that `annotate` shows, or 0 for a word with no evidence. A parent's is at
        least that of any word under it.

        Args:
            images: Any iterable of images.
            on_error: Called with the `ImageError` of each unreadable photo, whose row is then
                NaN. By default that error is raised.
            scheduler: As for `annotate`.

        Examples:
            >>> annotator = kintag.Annotator.load("my.kintag")
            >>> errors = []
            >>> chances = annotator.predict_proba(["new.jpg", "absent.jpg"], on_error=errors.append)
            >>> chances.shape, len(errors)
            ((2, 9), 1)
            >>> np.isnan(chances).all(axis=1).tolist()
            [False, True]
        """
        model = self.model
        outcomes = stream(
            model,
            images,
            lambda batch: model.chances(batch).to_dense().astype(np.float32),
            threads=self.threads,
            scheduler=scheduler,
        )

        def rows() -> Iterator[Floats]:
            for _, outcome in outcomes:
                if not isinstance(outcome, ImageError):
                    yield outcome
                elif on_error is None:
                    raise outcome
                else:
                    on_error(outcome)
                    yield np.full(len(model.vocabulary), np.nan, np.float32)

        return np.fromiter(rows(), np.dtype((np.float32, (len(model.vocabulary),))))

    def score(self, images: Iterable[ImageLike], keywords: Iterable[Iterable[str]]) -> float:
        """The mean of word_f1 and micro_f1 on tagged photos, which `GridSearchCV` maximises.

        Examples:
            >>> annotator = kintag.Annotator.load("my.kintag")
            >>> new = kintag.read_collection("new.csv")
            >>> annotator.score(new.images, new.keywords) > 0.9
            True
        """
        preferred = self.model.vocabulary.preferred
        truth = [list(map(preferred, row)) for row in as_word_lists(keywords, "keywords")]
        figures = metrics.evaluate(truth, self.predict(images))
        return float(figures["word_f1"] + figures["micro_f1"]) / 2

    def explain(self, image: ImageLike) -> dict[str, list[Vote]]:
        """The training photos behind each word that there is evidence for.

        A word's weights sum to its raw score. The words come from the highest score down, and the
        votes from the nearest photo outward. Ahead of those may come `(text)`, the share of the
        word's text, and `(all photos)`, what its discriminant has learned from every judged photo.
        A word that time or place gives has the one vote `(time or place)`, and a withheld word has
        none. A parent that takes its chance from a word under it has that word's votes.

        Examples:
            >>> annotator = kintag.Annotator.load("my.kintag")
            >>> votes = annotator.explain("new.jpg")["sand"]
            >>> [vote.id for vote in votes[:2]]
            ['(all photos)', 'photos/...jpg']
        """
        model = self.model
        model.scorer_with_photos("explain")
        return explaining.votes_by_word(model, score_one(model, image, threads=self.threads))

    def locate(self, image: ImageLike, word: str) -> Floats:
        """Where a word is seen: 7 x 7 values over the upright photo, highest in its best cell.

        Its first index runs from the top down. The values order one photo's cells, and do not say
        whether the word is there at all. It needs SigLIP, and takes any word, known or not.

        Examples:
            >>> annotator = kintag.Annotator("best").fit(words=["sand"])
            >>> annotator.locate("new.jpg", "sand").shape
            (7, 7)
        """
        if not isinstance(word, str) or not word.strip():
            raise InputError(f"expected one word to locate, got {word!r}")
        model = self.model
        regions = locating.regions_of(model, Photo(image, model.decoding))
        return np.asarray(locating.heat_maps(model, regions, [word])[0])

    def search(
        self,
        images: Iterable[ImageLike],
        words: str | Iterable[str] | None = None,
        *,
        like: ImageLike | None = None,
        top: int | None = None,
        progress: Progress | None = None,
        on_error: OnError | None = None,
    ) -> list[ranking.Match]:
        """Rank photos, best first, as pairs of an image and its score.

        Args:
            images: The photos to rank.
            words: Keywords, as a list or as one text such as "sky sunset". The score is the
                geometric mean of their chances. A text may also have OR and NOT.
            like: A photo to rank by in place of words. The score is the distance from it.
            top: Return only this many.
            progress: As for `fit`, like `on_error`.

        Examples:
            >>> annotator = kintag.Annotator.load("my.kintag")
            >>> photos = list(kintag.find_photos("new"))
            >>> [best] = annotator.search(photos, like="new.jpg", top=1)
            >>> best.image.name, best.score
            ('1000.jpg', 0.0)
            >>> len(annotator.search(photos, "night sea NOT fence", top=3))
            3
        """
        check_many(images)
        check_length_rule(top, None)
        model, threads = self.model, self.threads
        if words is not None and like is None:
            if isinstance(words, str):
                query = ranking.parse_query(words, model.vocabulary)
            else:
                query = [[(word, True) for word in as_words(words, "words")]]
            outcomes = ranking.scores_for(model, images, query, threads)
        elif words is None and like is not None:
            outcomes = ranking.distances_from(model, images, like, threads)
        else:
            raise InputError("search takes either words or a photo to be like")

        def matches() -> Iterator[ranking.Match]:
            for position, image, score in readable(outcomes, on_error):
                yield ranking.Match(image, float(score))
                (progress or no_progress)("Searching", position + 1, None)

        count = top or sys.maxsize
        if like is None:
            return heapq.nlargest(count, matches(), key=lambda match: match.score)
        return heapq.nsmallest(count, matches(), key=lambda match: match.score)

    def add(
        self,
        images: Iterable[ImageLike] | Collection | Examples = (),
        keywords: Iterable[Iterable[str]] | None = None,
        ids: Iterable[str] | None = None,
        *,
        words: Iterable[str] | Mapping[str, str] = (),
        rejected: Iterable[Iterable[str]] | None = None,
        partial: Iterable[bool] = (),
        merge: bool = False,
        progress: Progress | None = None,
        on_error: OnError | None = None,
    ) -> Self:
        """Learn more photos at once, with no retraining. New words work straight away.

        A photo is known by its pixels, or as a near-copy with the same name. It is then retagged
        under the id that it has, or forgotten if it is given no keywords; with `merge` it keeps
        its words too. If it is `partial` or only has `rejected` words, just those change.
        Another photo's id gets `#` and a digest added if it is taken. The other arguments are
        those of `fit`.

        Examples:
            >>> annotator = kintag.Annotator.load("my.kintag")
            >>> annotator.add(["new.jpg"], [["holiday"]]).predict(["new.jpg"])
            [['holiday']]
        """
        decoding = self.model.decoding
        examples = Examples.given(images, keywords, ids, rejected, partial, decoding=decoding)
        add_examples(self, examples, words, progress, on_error, merge=merge)
        return self

    def remove(self, images_or_ids: Iterable[ImageLike | str]) -> Self:
        """Forget photos, and any word that only they carried. If one is unknown, none goes.

        Text is an id if the model has such a one, and otherwise a path.

        Examples:
            >>> annotator = kintag.Annotator.load("my.kintag")
            >>> annotator.remove(["photos/0000.jpg"])
            <Annotator auto: 119 photos, 9 words>
        """
        check_many(images_or_ids)
        with self._update_lock:
            self._model = corrections.without_photos(self.model, images_or_ids, self.threads)
            self._has_dropped = True
        return self

    def rename(self, names: Mapping[str, str]) -> Self:
        """Rename words, as in {"men": "man"}. One that is given another's name joins that word.

        Examples:
            >>> annotator = kintag.Annotator.load("my.kintag")
            >>> "ocean" in annotator.rename({"sea": "ocean"}).words
            True
        """
        with self._update_lock:
            self._model = renaming.with_names(self.model, names, self.threads)
        return self

    def forget(self, words: Iterable[str]) -> Self:
        """Forget words or patterns, but keep the photos. If one is unknown, none goes.

        Examples:
            >>> annotator = kintag.Annotator.load("my.kintag")
            >>> annotator.forget(["s*", "fence"]).words
            ['balloon', 'day', 'grass', 'mountains', 'night']
        """
        with self._update_lock:
            self._model = renaming.without_words(self.model, words, self.threads)
            self._has_dropped = True
        return self

    def info(self) -> dict[str, Any]:
        """The model's method, size, features and tuned settings, as JSON values.

        Examples:
            >>> info = kintag.Annotator.load("my.kintag").info()
            >>> info["method"], info["photos"], info["examples"]["sea"]
            ('auto', 120, 38)
        """
        return self.model.summary()

    def save(self, path: PathLike) -> None:
        """Write the model to one file. If that fails, an older model there stays whole.

        The older model is kept as `NAME.previous`. That copy is deleted instead if it would hold
        what this model has dropped: a removed photo, a forgotten or excluded word, or captures.

        Examples:
            >>> kintag.Annotator.load("my.kintag").save("copy.kintag")
        """
        storage.save(self.model, path, has_dropped=self._has_dropped)

    @classmethod
    def load(
        cls,
        path: PathLike,
        features: Features | None = None,
        *,
        threads: int | None = None,
        device: str = "auto",
        cache: PathLike | bool = False,
    ) -> Self:
        """Open a saved model. It runs no code from the file, and downloads nothing.

        Args:
            path: What `save` wrote.
            features: The functions among the model's features, if any.
            threads: As for the constructor, like `device` and `cache`.

        Examples:
            >>> kintag.Annotator.load("my.kintag", threads=1)
            <Annotator auto: 120 photos, 9 words>
        """
        return cls(threads=threads, device=device, cache=cache)._read(path, features)

    @classmethod
    @contextmanager
    def editing(
        cls,
        path: PathLike,
        *,
        features: Features | None = None,
        threads: int | None = None,
        device: str = "auto",
        cache: PathLike | bool = False,
    ) -> Iterator[Self]:
        """Load a model, and save it when the block ends. Other editors of the file wait.

        The options are those of `load`.

        Examples:
            >>> with kintag.Annotator.editing("my.kintag") as annotator:
            ...     _ = annotator.add(["new.jpg"], [["holiday"]])
            >>> "holiday" in kintag.Annotator.load("my.kintag").words
            True
        """
        Path(path).stat()  # A missing model is reported before a lock is made beside it.
        file.check_replaceable(path)
        annotator = cls(threads=threads, device=device, cache=cache)
        with changing(path):
            yield annotator._read(path, features)
            annotator.save(path)

    def _read(self, path: PathLike, features: Features | None) -> Self:
        functions = []
        if features is not None:
            functions = [space.feature for space in as_spaces(features) if callable(space.feature)]
        with file.reading(path) as state:
            self._model = from_tree(state, self._trainer.runtime, functions)
        recipe = self._model.recipe
        blank = replace(self._model.vocabulary, words=(), listed={})
        self._trainer = replace(self._trainer, recipe=recipe, empty_vocabulary=blank)
        saved = vars(recipe) | {"features": recipe.spaces}
        saved |= {"synonyms": blank.synonyms, "exclude": blank.excluded}
        self._parameters |= {
            name: saved[name] for name in self._parameters if saved.get(name) is not None
        }
        return self


def trainer_of(annotator: Annotator) -> Trainer:
    """How an annotator trains, for evaluating and reviewing with the very same models."""
    return annotator._trainer


def add_examples(
    annotator: Annotator,
    examples: Examples,
    words: Iterable[str] | Mapping[str, str] = (),
    progress: Progress | None = None,
    on_error: OnError | None = None,
    *,
    merge: bool = False,
) -> int:
    """As `Annotator.add`. It returns the number of corrections that were kept against guesses."""
    with annotator._update_lock:
        added = annotator._trainer.add(
            annotator.model, examples, words, progress, on_error, merge=merge
        )
        annotator._model = added.model
    return added.skipped
