"""What MFoM's classifiers read: rows of visual terms, and of any other features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, cast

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


def partition_spaces(
    training: TrainingSet, asked: Sequence[Space] | None
) -> tuple[list[Space], list[Space]]:
    """The spaces of visual terms, and the others."""
    if not asked and not training.photos.are_vectors:
        asked = DEFAULT_SPACES
    terms, others = [], []
    for space in training.spaces(asked or None):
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


class _DescribedBlocks(NamedTuple):
    """A photo's block vectors for each dictionary, and what the extractor has prepared."""

    blocks: Sequence[Floats]
    others: Any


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
        extractor = None
        if others:
            extractor = Extractor.of(others, training.runtime)
        learned = []
        names = [str(space.feature).removesuffix(_SUFFIX) for space in terms]
        if names:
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
        if self.extractor:
            return *self.dictionaries, *self.extractor.features
        return self.dictionaries

    @property
    def batch_size(self) -> int:
        """The fewest photos that `finish` should get at once."""
        if self.extractor:
            return self.extractor.batch_size
        return 1

    def prepare(self, photo: Photo) -> _DescribedBlocks:
        """Do what can be done for one photo alone."""
        blocks = []
        if self.dictionaries:
            names = [dictionary.block_feature for dictionary in self.dictionaries]
            blocks = core.describe_blocks(photo.pixels, names)
        return _DescribedBlocks(blocks, self.extractor and self.extractor.prepare(photo))

    def finish(self, prepared: Sequence[_DescribedBlocks]) -> list[Rows]:
        """For each feature, a row for each prepared photo."""
        vectors: list[Rows] = []
        for feature, dictionary in enumerate(self.dictionaries):
            blocks = [photo.blocks[feature] for photo in prepared]
            vectors.append(dictionary.rows(blocks, threads=1))
        if self.extractor:
            others = self.extractor.finish([photo.others for photo in prepared])
            vectors += _split(self.extractor, others)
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
