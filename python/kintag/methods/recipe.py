"""The training options that the user gave."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

from kintag.arrays import as_count
from kintag.errors import InputError, NotApplicableError
from kintag.features.spaces import Space


@dataclass(frozen=True)
class Recipe:
    """The options of `Annotator`. None leaves a choice to the method."""

    method: Any
    spaces: tuple[Space, ...] | None = None
    objective: str | None = None
    metric: str | None = None
    transfer: str | None = None
    k: int | None = None
    fusion: str | None = None
    top: int | None = None
    min_precision: float | None = None
    approximate: bool = False
    parameters: dict[str, Any] | None = None
    context: bool = True

    @property
    def name(self) -> str:
        """The name of the method, or of a foreign estimator's class."""
        if isinstance(self.method, str):
            return self.method
        return type(self.method).__name__

    @property
    def favours_rare_words(self) -> bool:
        """Whether the user asked to favour rare words. Only then may `top` skip a likelier word."""
        by_estimator = bool(self.parameters and self.parameters.get("rare_words"))
        return by_estimator or self.objective not in (None, "micro_f1")

    def resolved(self) -> Self:
        """Replace one of kintag's own estimators by its method's name and its `parameters`."""
        name = vars(type(self.method)).get("_kintag_method")  # A subclass is foreign.
        if name is None:
            return self
        parameters = self.method.get_params()
        if parameters.get("spaces") is not None:
            raise NotApplicableError("give an annotator its spaces as features=, not in PATSI")
        return replace(
            self,
            method=name,
            parameters=parameters,
            metric=self.metric or parameters.get("metric"),
            top=self.top or parameters.get("top"),
        )

    def check_options(self, accepted: tuple[str, ...]) -> None:
        """Refuse any option that is set and is not among the `accepted` ones."""
        for option in ("objective", "metric", "transfer", "k", "fusion", "approximate"):
            if getattr(self, option) and option not in accepted:
                raise NotApplicableError(
                    f"{option} does not apply to the method {self.name}; leave it out"
                )


def check_length_rule(top: int | None, min_precision: float | None) -> None:
    """Refuse a `top` or a `min_precision` that is out of range."""
    if top is not None:
        as_count(top, "top")
    if min_precision is None:
        return
    if not (isinstance(min_precision, Real) and 0 < min_precision <= 1):
        raise InputError(f"min_precision must be above 0 and at most 1, got {min_precision!r}")
