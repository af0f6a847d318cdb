"""The model that a review starts from, and its pass over the folder."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from kintag.annotator import Annotator, trainer_of
from kintag.arrays import Progress
from kintag.collection.word_list import WordList
from kintag.data.examples import Examples
from kintag.data.vocabulary import Vocabulary
from kintag.errors import ImageError, InputError
from kintag.features.base import Runtime
from kintag.features.extraction import Extractor, expand
from kintag.features.pipeline import Steps, map_photos
from kintag.features.spaces import as_spaces
from kintag.keywords.faces import Faces, with_full_names
from kintag.methods.auto.texts import reads_text
from kintag.methods.scorer import KeepsPhotos
from kintag.model.live import LiveModel
from kintag.model.migration import as_learner_of_verdicts
from kintag.model.model import Model
from kintag.model.renaming import with_names
from kintag.review.folder import Folder
from kintag.review.photo_words import PhotoWords


class ModelSource:
    """A saved model, which is never changed, or else the features to train one with.

    Args:
        words: To be offered though no photo has them. SigLIP reads each, or its description.

    Attributes:
        can_learn: Whether the model will learn from verdicts.
        saved_words: Those of a saved model.
        synonyms: Those of the list and those of a saved model, of which the list's prevail.
    """

    def __init__(self, source: Path | str, words: WordList, runtime: Runtime) -> None:
        machine: dict[str, Any] = vars(runtime)
        self.words = words.words
        self._source = source
        self._runtime = runtime
        self._saved: Model | None = None
        if isinstance(source, Path):
            self._annotator = Annotator.load(source, **machine)
            self._saved = self._annotator.model
        else:
            self._annotator = Annotator(source, synonyms=words.synonyms, **machine)
        self.threads = self._annotator.threads
        self.can_learn = self._saved is None or isinstance(self._saved.scorer, KeepsPhotos)

        saved = Vocabulary()
        if self._saved:
            saved = self._saved.vocabulary
        self.saved_words = saved.words
        self.synonyms = saved.synonyms_with(words.synonyms)

    def open_features(self) -> Sequence[object]:
        """Return the features, or raise `InputError` for a wrong name. It takes about 0.3 s."""
        if self._saved:
            return self._saved.describer.features
        return Extractor.of(expand(as_spaces(str(self._source))), self._runtime).features

    @cached_property
    def reads_text(self) -> bool:
        """Whether its features can rank photos by a word's text or a description."""
        return any(map(reads_text, self.open_features()))

    @property
    def _listed(self) -> dict[str, str]:
        if self.reads_text:
            return self.words
        return {}

    def start(self, folder: Examples, progress: Progress) -> LiveModel:
        """Train as `kintag train` would on the folder, unless there is a saved model."""
        if self._saved:
            model = self._adapted(self._saved, progress)
        else:
            model = self._trained(folder, progress)
        return LiveModel(model, folder.ids, self.threads, is_trained_here=not self._saved)

    def _trained(self, examples: Examples, progress: Progress) -> Model:
        trainer = trainer_of(self._annotator)
        # The pass over the folder meets the same unreadable photos, and reports them.
        unread: list[ImageError] = []
        training = trainer.training_set(
            examples, self._listed, progress, unread.append, may_be_empty=True
        )
        try:
            return trainer.fit(training)
        except InputError:
            if not unread or len(unread) < len(training):
                raise
            return self._trained(training.photos.take([]), progress)

    def _adapted(self, model: Model, progress: Progress) -> Model:
        """Give a saved model the list's words and synonyms, and make it learn if it can."""
        if not self.can_learn:
            return model
        preferred = Vocabulary(synonyms=self.synonyms).preferred
        names = {
            word: preferred(word) for word in model.vocabulary.words if preferred(word) != word
        }
        model = as_learner_of_verdicts(
            with_names(model, names, self.threads), self.threads, progress
        )
        model = replace(model, vocabulary=replace(model.vocabulary, synonyms=self.synonyms))
        return trainer_of(self._annotator).add(model, Examples(), self._listed, progress).model

    def encode(self, model: Model, photos: list[Path]) -> Iterator[Any]:
        """Yield each photo's `ImageError`, or what the describer's `finish_with_regions` takes."""
        describer = model.describer
        if isinstance(describer, Extractor):
            steps: Steps[Any] = describer.steps_with_regions
        else:  # Under `mfom`, vectors cannot be parted by photo.
            steps = Steps(describer.prepare, batch_size=describer.batch_size)
        outcomes = map_photos(photos, steps, decoding=model.decoding, threads=self.threads)
        return (outcome for _, outcome in outcomes)


def examples_of(
    folder: Folder, photo_words: Sequence[PhotoWords], full_names: Mapping[str, str]
) -> Examples:
    """Return every photo with its words. `full_names` comes from `WordIndex.rebuild`."""
    keywords = []
    rejected = {}
    yeses = {}
    faces: list[str] = []
    for photo, words in enumerate(photo_words):
        keywords.append(with_full_names(words.own.values(), full_names))
        yeses[photo] = with_full_names((words.own[key] for key in words.confirmed), full_names)
        if words.rejected:
            rejected[photo] = list(words.rejected.values())
        faces += words.faces.words
    return Examples(
        images=folder.photos,
        keywords=keywords,
        ids=folder.names,
        rejected=rejected,
        yeses=yeses,
        untagged=Examples(),
        faces=Faces(tuple(with_full_names(faces, full_names))),
    )
