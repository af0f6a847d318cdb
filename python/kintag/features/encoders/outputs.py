"""A network's outputs for photos, and their form as bytes in the cache."""

from typing import NamedTuple, Self

import numpy as np

from kintag.arrays import Floats
from kintag.features.regions import Regions

_COUNT_BYTES = 4


class Outputs(NamedTuple):
    """A network's floats for a batch of photos.

    Attributes:
        vectors: Of shape (photos, columns).
        regions: Of shape (photos, 49, columns), from SigLIP only.
    """

    vectors: Floats
    regions: Floats | None

    def by_photo(self) -> list["EncodedPhoto"]:
        """Quantise the regions, and split the batch into photos."""
        if self.regions is None:
            return [EncodedPhoto(vector, None) for vector in self.vectors]
        coded = Regions.encode(self.regions)
        return [EncodedPhoto(vector, coded.take([row])) for row, vector in enumerate(self.vectors)]


class EncodedPhoto(NamedTuple):
    """One photo's vector and, from SigLIP, its coded regions."""

    vector: Floats
    regions: Regions | None

    def to_bytes(self) -> bytes:
        """Return the vector's bytes, or with regions: its length, the vector, and their record."""
        vector = self.vector.astype("<f4").tobytes()
        if self.regions is None:
            return vector
        columns = len(self.vector).to_bytes(_COUNT_BYTES, "little")
        return columns + vector + self.regions.codes.tobytes()

    @classmethod
    def from_bytes(cls, stored: bytes, *, has_regions: bool) -> Self:
        """Read what `to_bytes` gave."""
        if not has_regions:
            return cls(np.frombuffer(stored, "<f4"), None)
        columns = int.from_bytes(stored[:_COUNT_BYTES], "little")
        vector = np.frombuffer(stored, "<f4", columns, _COUNT_BYTES)
        record = np.frombuffer(stored, np.uint8, offset=_COUNT_BYTES + vector.nbytes)
        return cls(vector, Regions(record[np.newaxis], columns))
