"""The caller's options for which candidates become keywords."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Doubles, Flags, Integers


class Selection(NamedTuple):
    """Options for choosing words. By default, those whose strength passes the threshold are kept.

    The core reads this by its attributes' names.

    Attributes:
        top: Keep this many of the strongest instead.
        by_chance: Whether `top` ranks words by chance, and not by strength.
        least_chances: For each word, the chance from which it is kept instead.
        permitted: For each word, whether it may be given.
        shown_as: For each word, the one given in its place: itself, or a preferred synonym.
        parents: For each word, the one above it, or -1. None is given beside its child.
        spare: The words that make up `top` where evidence runs out, in order.
    """

    top: int | None
    by_chance: bool
    least_chances: Doubles | None
    permitted: Flags
    shown_as: NDArray[np.int32]
    parents: NDArray[np.int32]
    spare: NDArray[np.int32]

    @classmethod
    def of(
        cls,
        examples: Integers,
        top: int | None = None,
        *,
        by_chance: bool = False,
        least_chances: Doubles | None = None,
        permitted: Flags | None = None,
        may_fill: Flags | None = None,
        shown_as: Integers | None = None,
        parents: NDArray[np.int32] | None = None,
    ) -> Self:
        """Fill in the defaults. Spare words are those that `may_fill`, most `examples` first."""
        if permitted is None:
            permitted = np.ones(len(examples), bool)
        if shown_as is None:
            shown_as = np.arange(len(examples))
        if parents is None:
            parents = np.full(len(examples), -1, np.int32)
        spare = np.argsort(-examples, kind="stable").astype(np.int32)
        if may_fill is not None:
            spare = spare[may_fill[spare]]
        if top is not None:
            top = min(top, len(examples))
        shown = shown_as.astype(np.int32)
        return cls(top, by_chance, least_chances, permitted, shown, parents, spare)
