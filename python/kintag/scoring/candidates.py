"""What every scorer returns."""

from dataclasses import dataclass

from kintag.arrays import Doubles
from kintag.sparse import SparseRows


@dataclass(frozen=True, eq=False)
class Candidates:
    """The words that a scorer has evidence for, photo by photo.

    Attributes:
        strength: Photos by words, in float64. It decides which words are kept: those above the
            scorer's threshold, or the n strongest. A word without an entry is the weakest.
        chance: For each entry of `strength`, the calibrated chance that the word is right.
            It is the score that users see, and orders the output.
    """

    strength: SparseRows
    chance: Doubles
