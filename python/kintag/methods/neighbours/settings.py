"""The settings of keyword transfer that a caller may fix. Tuning chooses the rest."""

import math
from dataclasses import dataclass, fields
from typing import Any, Literal, Self

from kintag.arrays import as_count
from kintag.decision.held_out import Criterion
from kintag.errors import InputError, check_choice
from kintag.methods.neighbours.transfer import KRIGING, TRANSFERS
from kintag.methods.recipe import Recipe

OPTIMIZERS = ("sweep", "refinement")

# Kriging costs k cubed for each photo, and gains nothing past a few hundred neighbours.
_MOST_KRIGED = 1024


@dataclass(frozen=True)
class NeighbourSettings(Criterion):
    """How to transfer keywords from neighbours. `kintag.PATSI` describes these settings.

    Attributes:
        bursts: Whether the rows are photos, which come in bursts and edited copies. If not, only
            rows that are all but identical are left out together in tuning.
    """

    transfer: str = "r1"
    k: int | Literal["auto"] = "auto"
    learn_weights: bool = False
    optimizer: str = "sweep"
    bursts: bool = True

    @classmethod
    def of(cls, recipe: Recipe, **usual: Any) -> Self:
        """Take a method's `usual` settings, overridden by a `kintag.PATSI`, then by the options."""
        settings = usual | dict(recipe.parameters or {})
        for name in ("transfer", "k", "objective", "top"):
            if getattr(recipe, name) is not None:
                settings[name] = getattr(recipe, name)
        return cls.among(settings)

    @classmethod
    def among(cls, parameters: dict[str, Any]) -> Self:
        """Pick the settings out of an estimator's parameters."""
        names = {field.name for field in fields(cls)}
        return cls(**{name: value for name, value in parameters.items() if name in names})

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("transfer function", self.transfer, TRANSFERS)
        check_choice("optimizer", self.optimizer, OPTIMIZERS)
        if self.k != "auto" and as_count(self.k, "k") > _MOST_KRIGED and self.transfer == KRIGING:
            raise InputError(f"kriging takes a k of at most {_MOST_KRIGED}, got {self.k}")
        if self.threshold != "auto" and not 0 <= self.threshold < math.inf:
            raise InputError(f"threshold must be 'auto' or at least 0, got {self.threshold!r}")
        tunes_both = self.k == "auto" and self.threshold == "auto" and self.top is None
        as_published = tunes_both and self.transfer != KRIGING and not self.rare_words
        if self.optimizer == "refinement" and not as_published:
            raise InputError(
                "iterative refinement finds both k and the threshold of a published transfer "
                "function: for these settings use the optimizer 'sweep'"
            )
