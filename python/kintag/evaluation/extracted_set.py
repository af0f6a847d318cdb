"""Photos whose features are extracted once, however many models learn from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from kintag.arrays import Floats, Integers
from kintag.data.background import Background
from kintag.data.training_set import TrainingSet
from kintag.features.extraction import Extracted, Extractor
from kintag.features.region_store import RegionStore
from kintag.features.spaces import Space
from kintag.methods.mfom.features import TERM_FEATURES
from kintag.methods.recipe import Recipe
from kintag.methods.scorer import Describer
from kintag.model.model import Model


@dataclass
class ExtractedSet(TrainingSet):
    """A training set that reads no photo for the features in `blocks`."""

    blocks: dict[Any, Floats] = field(default_factory=dict)
    regions: dict[Any, RegionStore] = field(default_factory=dict)
    backgrounds: dict[Any, Background] = field(default_factory=dict)

    @classmethod
    def of(cls, photos: TrainingSet, spaces: Sequence[Space]) -> Self:
        """Extract these features now, if there are any."""
        extracted_set = cls(**{each.name: getattr(photos, each.name) for each in fields(photos)})
        if spaces:
            one_for_each_feature = {space.feature: space for space in spaces}
            extractor = Extractor.of(one_for_each_feature.values(), photos.runtime)
            extracted = extracted_set.describe_with_regions(extractor)
            for at, feature in enumerate(extractor.features):
                extracted_set.blocks[_key(feature)] = extractor.columns(extracted.rows, at)
                if at == extractor.regions_from:
                    extracted_set.regions[_key(feature)] = extracted.regions
        return extracted_set

    @classmethod
    def for_folds(cls, photos: TrainingSet, spaces: Sequence[Space]) -> Self:
        """The same, with the features by which folds find near-copies, in one reading."""
        copy_spaces = []
        if spaces:
            copy_spaces = [space for each in photos.copy_detection_spaces() for space in each]
        return cls.of(photos, [*copy_spaces, *spaces])

    def take(self, rows: Integers) -> Self:
        """Only these photos, which have been read."""
        blocks = {key: block[rows] for key, block in self.blocks.items()}
        regions = {key: store.take(rows) for key, store in self.regions.items()}
        return replace(super().take(rows), blocks=blocks, regions=regions)

    def background(self, extractor: Extractor, stored: int = 0) -> Background:
        """The untagged photos are read once for each set of features."""
        key = tuple(map(_key, extractor.features))
        if key not in self.backgrounds:
            self.backgrounds[key] = super().background(extractor, stored)
        return self.backgrounds[key]

    def survey(self, extractor: Extractor, described: Extracted) -> None:
        """None is taken, since the model is to score tagged photos and not the untagged ones."""

    def images_for(self, describer: Describer) -> Any:
        """What stands for the photos before a model: their features, if those are at hand."""
        if not (blocks := self._blocks(describer.features)):
            return self.photos.images
        if not isinstance(describer, Extractor) or describer.regions_from is None:
            return np.hstack(blocks)
        if (extracted := self._with_regions(describer)) is None:
            return self.photos.images
        return extracted.one_by_one()

    def images_for_model(self, model: Model) -> Any:
        """The same, unless the model uses time or place, which only the photos have."""
        if model.decision.context:
            return self.photos.images
        return self.images_for(model.describer)

    def describe(self, extractor: Extractor) -> Floats:
        """The features side by side."""
        if not (blocks := self._blocks(extractor.features)):
            return super().describe(extractor)
        extractor.check_widths(tuple(block.shape[1] for block in blocks))
        return np.hstack(blocks)

    def describe_with_regions(self, extractor: Extractor) -> Extracted:
        """The same, with the regions."""
        return self._with_regions(extractor) or super().describe_with_regions(extractor)

    def _blocks(self, features: Sequence[Any]) -> list[Floats]:
        """Each feature's block, or nothing if any is lacking."""
        blocks = [self.blocks[key] for key in map(_key, features) if key in self.blocks]
        if len(blocks) < len(features):
            return []
        return blocks

    def _with_regions(self, extractor: Extractor) -> Extracted | None:
        regions: RegionStore | None = RegionStore.none(len(self))
        if extractor.regions_from is not None:  # Of several SigLIPs, only one's are at hand.
            regions = self.regions.get(_key(extractor.features[extractor.regions_from]))
        if regions is None or not self._blocks(extractor.features):
            return None
        return Extracted(self.describe(extractor), regions)


def reusable_spaces(photos: TrainingSet, recipe: Recipe) -> list[Space]:
    """The features that every fold can share. Visual terms depend on the training photos."""
    if photos.photos.are_vectors:
        return []
    spaces = photos.spaces(recipe.spaces, recipe.metric)
    return [space for space in spaces if space.feature not in TERM_FEATURES]


def _key(feature: Any) -> Any:
    return getattr(feature, "function", feature.name)  # Two functions may share a name.
