"""Photos' vectors in a form that a linear function suits."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from kintag.arrays import Floats, Integers, unit_rows
from kintag.decision.constants import CONSTANTS
from kintag.search import Part

_BY_ANGLE = ("cosine", "correlation")
_OF_HISTOGRAMS = ("chi2", "tanimoto", "kl", "js")


def linear_inputs(vectors: Floats, parts: Sequence[Part]) -> Floats:
    """Spaces that are compared by angle get unit length, and histograms their square roots."""
    blocks = []
    for part, columns in _columns_of(parts):
        block = vectors[:, columns]
        if part.metric in _BY_ANGLE:
            block = unit_rows(block)
        elif part.metric in _OF_HISTOGRAMS:
            block = unit_rows(np.sqrt(np.abs(block)))
        blocks.append(block)
    return np.ascontiguousarray(blocks[0]) if len(blocks) == 1 else np.hstack(blocks)


class Standardiser(NamedTuple):
    """`(inputs - centre) * scale` has a mean square length of 1, shared equally by the spaces."""

    centre: Floats
    scale: Floats

    @classmethod
    def fit(cls, inputs: Floats, parts: Sequence[Part]) -> Self:
        """From the `linear_inputs` of at least one photo."""
        centre, variances = inputs.mean(axis=0), inputs.var(axis=0).astype(np.float64)
        scale, photos = np.zeros(len(centre)), len(inputs)
        for part, columns in _columns_of(parts):
            if part.metric in _BY_ANGLE:
                # The origin counts as one more photo, so that even one photo points somewhere.
                variances[columns] += np.square(centre[columns]) / (photos + 1)
                centre[columns] *= photos / (photos + 1)
                spread = np.full(part.columns, variances[columns].mean())
            else:
                shrinkage = CONSTANTS.column_shrinkage + CONSTANTS.column_prior_photos / photos
                spread = variances[columns] + shrinkage * variances[columns].mean()
            if spread.all():
                total = (variances[columns] / spread).sum() * len(parts)
                scale[columns] = (spread * total) ** -0.5
        return cls(centre, scale.astype(np.float32))

    def apply(self, inputs: Floats, rows: Integers) -> Floats:
        """These rows, centred and scaled."""
        taken = inputs[rows]
        taken -= self.centre
        taken *= self.scale
        return taken


def _columns_of(parts: Sequence[Part]) -> Iterator[tuple[Part, slice]]:
    start = 0
    for part in parts:
        yield part, slice(start, start + part.columns)
        start += part.columns
