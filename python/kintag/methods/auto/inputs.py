"""Normalises and standardises photos' vectors for the discriminants, which are linear."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from kintag.arrays import Floats, Integers, unit_rows
from kintag.decision.constants import CONSTANTS
from kintag.search import Part

_BY_ANGLE = ("cosine", "correlation")
_OF_HISTOGRAMS = ("chi2", "tanimoto", "kl", "js")


def linear_inputs(vectors: Floats, parts: Sequence[Part]) -> Floats:
    """Give unit length to spaces that are compared by angle, and to histograms' square roots."""
    blocks = []
    for part, columns in _columns_of(parts):
        block = vectors[:, columns]
        if part.metric in _BY_ANGLE:
            block = unit_rows(block)
        elif part.metric in _OF_HISTOGRAMS:
            block = unit_rows(np.sqrt(np.abs(block)))
        blocks.append(block)
    if len(blocks) == 1:
        return np.ascontiguousarray(blocks[0])
    return np.hstack(blocks)


class Standardiser(NamedTuple):
    """`(inputs - centre) * scale` has a mean square length of 1, shared equally by the spaces."""

    centre: Floats
    scale: Floats

    @classmethod
    def fit(cls, inputs: Floats, parts: Sequence[Part]) -> Self:
        """Fit to the `linear_inputs` of at least one photo."""
        photos = len(inputs)
        centre = inputs.mean(axis=0)
        variances = inputs.var(axis=0).astype(np.float64)
        scale = np.zeros(len(centre))
        for part, columns in _columns_of(parts):
            if part.metric in _BY_ANGLE:
                # The origin counts as one more photo, so that even one photo points somewhere.
                variances[columns] += np.square(centre[columns]) / (photos + 1)
                centre[columns] *= photos / (photos + 1)
                # One scale for all the columns keeps the angles.
                spread = np.full(part.columns, variances[columns].mean())
            else:
                shrinkage = CONSTANTS.column_shrinkage + CONSTANTS.column_prior_photos / photos
                spread = variances[columns] + shrinkage * variances[columns].mean()
            if spread.all():
                total = (variances[columns] / spread).sum() * len(parts)
                scale[columns] = (spread * total) ** -0.5
        return cls(centre, scale.astype(np.float32))

    def apply(self, inputs: Floats, rows: Integers) -> Floats:
        """Return a centred and scaled copy of these rows."""
        taken = inputs[rows]
        taken -= self.centre
        taken *= self.scale
        return taken


def _columns_of(parts: Sequence[Part]) -> Iterator[tuple[Part, slice]]:
    start = 0
    for part in parts:
        yield part, slice(start, start + part.columns)
        start += part.columns
