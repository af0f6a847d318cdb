"""Photos whose features are extracted once, however many models learn from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from kintag.arrays import Floats, Integers
from kintag.data.background import Background
from kintag.data.training_set import TrainingSet
from kintag.features.extraction import Extractor
from kintag.features.spaces import Space


@dataclass
class Described(TrainingSet):
    """A training set that reads no photo for the features in `blocks`."""

    blocks: dict[Any, Floats] = field(default_factory=dict)
    backgrounds: dict[Any, Background] = field(default_factory=dict)

    @classmethod
    def of(cls, photos: TrainingSet, spaces: Sequence[Space]) -> Self:
        """Extract these features now, if there are any."""
        described = cls(**{each.name: getattr(photos, each.name) for each in fields(photos)})
        if spaces:
            extractor = Extractor.of({it.feature: it for it in spaces}.values(), photos.runtime)
            vectors = described.describe(extractor)
            for at, feature in enumerate(extractor.features):
                described.blocks[_key(feature)] = extractor.columns(vectors, at)
        return described

    def take(self, rows: Integers) -> Self:
        """Only these photos, which have been read."""
        blocks = {key: block[rows] for key, block in self.blocks.items()}
        return replace(super().take(rows), blocks=blocks)

    def background(self, extractor: Extractor, stored: int = 0) -> Background:
        """The untagged photos are read once for each set of features."""
        key = tuple(map(_key, extractor.features))
        if key not in self.backgrounds:
            self.backgrounds[key] = super().background(extractor, stored)
        return self.backgrounds[key]

    def at_hand(self, features: Sequence[Any]) -> list[Floats]:
        """Each feature's block, or nothing if any is lacking."""
        blocks = [self.blocks[key] for key in map(_key, features) if key in self.blocks]
        return blocks if len(blocks) == len(features) else []

    def describe(self, extractor: Extractor) -> Floats:
        """The features side by side."""
        if not (blocks := self.at_hand(extractor.features)):
            return super().describe(extractor)
        extractor.check_widths(tuple(block.shape[1] for block in blocks))
        return np.hstack(blocks)


def _key(feature: Any) -> Any:
    return getattr(feature, "function", feature.name)  # Two functions may share a name.
