"""What the models that score one row of features for each photo have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kintag.arrays import Floats
from kintag.features.extraction import Extractor
from kintag.pixels import Photo


@dataclass(frozen=True)
class OnFeatures:
    """The part of a `Model` that turns photos into rows."""

    extractor: Extractor

    @property
    def batch_size(self) -> int:
        """The fewest photos that `candidates` should get at once."""
        return self.extractor.batch_size

    def prepare(self, photo: Photo) -> Any:
        """Do what can be done for one photo alone."""
        return self.extractor.prepare(photo)

    def vectors(self, prepared: Sequence[Any]) -> Floats:
        """A row of features for each prepared photo."""
        return self.extractor.finish(prepared)
