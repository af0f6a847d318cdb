"""What MFoM's classifiers read: rows of visual terms, and of any other features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np

from kintag._core import terms as core
from kintag.arrays import Floats
from kintag.data.training_set import TrainingSet
from kintag.errors import NotApplicableError, check_choice
from kintag.features.blocks import BLOCK_FEATURES
from kintag.features.extraction import Extracted, Extractor
from kintag.features.region_store import RegionStore
from kintag.features.spaces import Space
from kintag.features.terms import Dictionary, TermSettings, learn_dictionaries
from kintag.pixels import Photo
from kintag.sparse import Rows

_SUFFIX = "-terms"
TERM_FEATURES = tuple(name + _SUFFIX for name in BLOCK_FEATURES)
DEFAULT_SPACES = (Space("rgb-terms"), Space("gabor-terms"))


def sorted_spaces(
    training: TrainingSet, asked: Sequence[Space] | None
) -> tuple[list[Space], list[Space]]:
    """The spaces of visual terms, and the others."""
    asked = asked or (None if training.photos.are_vectors else DEFAULT_SPACES)
    terms, others = [], []
    for space in training.spaces(asked):
        if space.metric:
            raise NotApplicableError("a feature has no metric under the method mfom; name it alone")
        if isinstance(space.feature, str) and space.feature.endswith(_SUFFIX):
            check_choice("feature of visual terms", space.feature, TERM_FEATURES)
            terms.append(space)
        else:
            others.append(space)
    if terms and training.photos.are_vectors:
        raise NotApplicableError(f"{terms[0].feature} needs photos, and these are vectors")
    return terms, others


@dataclass(frozen=True)
class FeatureSet:
    """A `Describer` whose vectors are a list, with a matrix for each feature.

    Attributes:
        dictionaries: The features that are visual terms.
        extractor: Any other features, which follow those.
    """

    dictionaries: tuple[Dictionary, ...]
    extractor: Extractor | None

    @classmethod
    def fit(
        cls, training: TrainingSet, terms: Sequence[Space], others: Sequence[Space]
    ) -> tuple[Self, list[Rows]]:
        """Learn the dictionaries, and give the training photos' vectors too."""
        extractor = Extractor.of(others, training.runtime) if others else None
        learned = []
        if names := [str(space.feature).removesuffix(_SUFFIX) for space in terms]:
            learned = learn_dictionaries(
                training.read, len(training), names, TermSettings(), threads=training.threads
            )
        vectors: list[Rows] = [rows for _, rows in learned]
        if extractor:
            vectors += _split(extractor, training.describe(extractor))
        return cls(tuple(dictionary for dictionary, _ in learned), extractor), vectors

    @property
    def features(self) -> Sequence[Any]:
        """One for each matrix."""
        return *self.dictionaries, *(self.extractor.features if self.extractor else ())

    @property
    def batch_size(self) -> int:
        """The fewest photos that `finish` should get at once."""
        return self.extractor.batch_size if self.extractor else 1

    def prepare(self, photo: Photo) -> Any:
        """Do what can be done for one photo alone."""
        names = [dictionary.block_feature for dictionary in self.dictionaries]
        blocks = core.describe_blocks(photo.pixels, names) if names else []
        return *blocks, self.extractor and self.extractor.prepare(photo)

    def finish(self, prepared: Sequence[Any]) -> list[Rows]:
        """For each feature, a row for each prepared photo."""
        *blocks, others = zip(*prepared, strict=True)
        pairs = zip(self.dictionaries, blocks, strict=True)
        vectors: list[Rows] = [dictionary.rows(photos, threads=1) for dictionary, photos in pairs]
        if self.extractor:
            vectors += _split(self.extractor, self.extractor.finish(others))
        return vectors

    def finish_with_regions(self, prepared: Sequence[Any]) -> Extracted:
        """The same, with no regions. Its `rows` are that list."""
        return Extracted(cast(Any, self.finish(prepared)), RegionStore.none(len(prepared)))

    def columns(self, vectors: list[Rows], feature: int) -> Rows:
        """One feature's matrix."""
        return vectors[feature]


def _split(extractor: Extractor, vectors: Floats) -> list[Rows]:
    features = range(len(extractor.features))
    return [np.ascontiguousarray(extractor.columns(vectors, at)) for at in features]
