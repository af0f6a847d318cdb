"""What a caller may fix about keyword transfer. Tuning chooses the rest."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Literal

from kintag.arrays import as_count
from kintag.errors import InputError, check_choice
from kintag.scoring.thresholds import OBJECTIVES
from kintag.scoring.transfer import KRIGING, TRANSFERS

OPTIMIZERS = ("sweep", "refinement")

# Kriging costs k cubed for each photo, and gains nothing past a few hundred neighbours.
_MOST_KRIGED = 1024


@dataclass(frozen=True)
class NeighbourSettings:
    """How to transfer keywords from neighbours.

    Attributes:
        transfer: One of the paper's functions, `t1` to `t4` and `r1` to `r4`, or `kriging`.
        k: The number of neighbours.
        threshold: The strength that a word must exceed.
        objective: What tuning aims at.
        rare_words: Whether to favour words that are rare or hard to find.
        learn_weights: Whether to learn the weight of each space that was given none.
        optimizer: How k and the threshold of a published function are found: the exact `sweep`,
            or the paper's iterative `refinement`.
        top: The number of words that each photo will get, if that is fixed.
        bursts: Whether the rows are photos, which come in bursts and edited copies. If not, only
            rows that are all but identical are left out together in tuning.
    """

    transfer: str = "r1"
    k: int | Literal["auto"] = "auto"
    threshold: float | Literal["auto"] = "auto"
    objective: str = "balanced"
    rare_words: bool = False
    learn_weights: bool = False
    optimizer: str = "sweep"
    top: int | None = None
    bursts: bool = True

    def __post_init__(self) -> None:
        check_choice("transfer function", self.transfer, TRANSFERS)
        check_choice("objective", self.objective, OBJECTIVES)
        check_choice("optimizer", self.optimizer, OPTIMIZERS)
        if self.top is not None:
            as_count(self.top, "top")
        if self.k != "auto" and as_count(self.k, "k") > _MOST_KRIGED and self.transfer == KRIGING:
            raise InputError(f"kriging takes a k of at most {_MOST_KRIGED}, got {self.k}")
        if self.threshold != "auto" and not (
            isinstance(self.threshold, Real) and 0 <= self.threshold < math.inf
        ):
            raise InputError(f"threshold must be 'auto' or at least 0, got {self.threshold!r}")
        tunes_both = self.k == "auto" and self.threshold == "auto" and self.top is None
        as_published = tunes_both and self.transfer != KRIGING and not self.rare_words
        if self.optimizer == "refinement" and not as_published:
            raise InputError(
                "iterative refinement finds both k and the threshold of a published transfer "
                "function: for these settings use the optimizer 'sweep'"
            )
