"""The model that a review starts from, and its pass over the folder."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kintag.annotator import Annotator
from kintag.arrays import Doubles, Floats, Progress
from kintag.collection.word_list import WordList
from kintag.data.vocabulary import Vocabulary, resolve_synonyms
from kintag.errors import ImageError, InputError, NotApplicableError
from kintag.features.base import Runtime
from kintag.features.extraction import Extractor, expand
from kintag.features.pipeline import Steps, map_photos
from kintag.features.spaces import as_spaces
from kintag.features.zero_shot import ZeroShot, find_siglip, reads_text
from kintag.methods.scorer import Describer
from kintag.model.annotation import Vote
from kintag.model.model import Batch, Model
from kintag.pixels import Decoding
from kintag.review.folder import Folder, Standing
from kintag.review.guesses import Opinion
from kintag.search import Part

_FEWEST_TO_TRAIN = 2


class Scored(NamedTuple):
    """One photo's vector with its layout, and its chance for each of the model's words."""

    vector: Floats
    parts: Sequence[Part]
    chances: Doubles


class Teacher:
    """Where there is nothing to learn from it has no `model`, and only describes photos.

    Args:
        source: The path of a saved model, which is never changed, or else the features to use.
        words: To be offered though no photo has them. SigLIP reads each, or its description.

    Attributes:
        synonyms: Those of the list and those of a saved model, of which the list's prevail.
    """

    def __init__(self, source: Path | str, words: WordList, runtime: Runtime) -> None:
        machine: dict[str, Any] = vars(runtime)
        self.words = words.words
        self.model: Model | None = None
        self._describer: Describer
        if isinstance(source, Path):
            self._annotator = Annotator.load(source, **machine)
            self.model, self._describer = self._annotator.model, self._annotator.model.describer
        else:
            self._annotator = Annotator(source, synonyms=words.synonyms, **machine)
            self._describer = Extractor.of(expand(as_spaces(source)), runtime)
        listed = Vocabulary(synonyms=resolve_synonyms(words.synonyms))
        saved = self.model.vocabulary if self.model else Vocabulary()
        self.synonyms = {
            word: listed.preferred(saved.preferred(meant))
            for word, meant in (saved.synonyms | listed.synonyms).items()
        }

    def learn(
        self, folder: Folder, tagged: Mapping[int, Standing], progress: Progress
    ) -> Mapping[int, Standing]:
        """Train on photos that were keyworded as a whole, and return those that it took."""
        listed = self.words if any(map(reads_text, self._describer.features)) else {}
        is_enough = listed or len(tagged) >= _FEWEST_TO_TRAIN
        if not (self.model.keeps_photos if self.model else is_enough):
            return {}
        lesson = (
            [folder.photos[photo] for photo in tagged],
            [standing.own.values() for standing in tagged.values()],
            [folder.names[photo] for photo in tagged],
        )
        # The pass over the folder meets the same unreadable photos, and reports them.
        unread: list[ImageError] = []
        options: dict[str, Any] = {"progress": progress, "on_error": unread.append}
        try:
            if self.model:
                self._annotator.add(*lesson, merge=True, **options)
            else:
                self._annotator.fit(*lesson, words=listed, **options)
        except InputError:
            if not unread or len(tagged) - len(unread) >= _FEWEST_TO_TRAIN:
                raise
            return self.learn(folder, {}, progress)
        self.model, self._describer = self._annotator.model, self._annotator.model.describer
        return tagged

    def scores(
        self, photos: list[Path], known: list[list[str]]
    ) -> Iterator[tuple[Any, Scored | ImageError]]:
        """Each photo in turn. `known` has the words that the model was trained on for each."""
        model, describer, threads = self.model, self._describer, self._annotator.threads

        def conclude(batch: Batch) -> Iterator[Scored]:
            assert model
            rows, parts = model.scorer.embedding(batch.vectors)
            for row, chances in zip(rows, batch.candidates.chances.to_dense(), strict=True):
                yield Scored(row, parts, chances)

        def describe(prepared: list[Any], _: int) -> Iterator[Scored]:
            rows = describer.finish(prepared)
            parts = [
                Part(feature.metric, describer.columns(rows, at).shape[1])
                for at, feature in enumerate(describer.features)
            ]
            return (Scored(row, parts, np.empty(0)) for row in rows)

        if model:
            return model.stream(photos, conclude, threads=threads, known=known)
        steps = Steps(describer.prepare, describe, describer.batch_size)
        return map_photos(photos, steps, decoding=Decoding(), threads=threads)

    def read_text(self, text: str) -> Opinion | None:
        """How photos fit a word or a phrase, if the features can tell."""
        describer = self._describer
        try:
            siglip = find_siglip(describer.features)
        except NotApplicableError:
            return None
        judge = ZeroShot.of([self.words.get(text) or text], describer.features[siglip])
        return lambda rows: judge.chances(describer.columns(rows, siglip))[:, 0]

    def votes(self, photo: Path) -> dict[str, list[Vote]]:
        """The training photos behind each of a photo's words, if the model keeps them."""
        return self._annotator.explain(photo) if self.model and self.model.keeps_photos else {}
