"""Similarity spaces: a feature, with the metric that compares it."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import TypeAlias

from numpy.typing import ArrayLike
from PIL import Image

from kintag.errors import InputError

FeatureFunction: TypeAlias = Callable[[list[Image.Image]], ArrayLike]
"""The user's own feature: from upright RGB images to a matrix with a row for each."""

HUB_PREFIX = "hf:"


@dataclass(frozen=True)
class Space:
    """One way in which photos can be alike.

    Attributes:
        feature: The name of a descriptor or an encoder, or a function from a list of PIL images
            to a matrix with a row for each.
        metric: How its vectors are compared; None for the metric that suits the feature.
        weight: Its share of the combined distance; None leaves that to training.

    Examples:
        >>> spaces = [kintag.Space("cedd", metric="l2", weight=2), kintag.Space("grid", weight=1)]
        >>> kintag.Annotator(spaces).fit(kintag.read_collection("tagged.csv"))
        <Annotator auto: 120 photos, 9 words>
    """

    feature: str | FeatureFunction
    metric: str | None = None
    weight: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.feature, str) and not callable(self.feature):
            raise InputError(f"a feature is a name or a function, got {self.feature!r}")
        if self.weight is not None and not (
            isinstance(self.weight, Real) and 0 < self.weight < math.inf
        ):
            raise InputError(f"a space's weight must be a positive number, got {self.weight!r}")


Features: TypeAlias = str | Space | FeatureFunction | Iterable[str | Space | FeatureFunction]


def as_spaces(features: Features, metric: str | None = None) -> tuple[Space, ...]:
    """Read anything that `features=` takes. `metric` is for the spaces that name none."""
    spaces: list[Space] = []
    if isinstance(features, str) or callable(features) or not isinstance(features, Iterable):
        spaces.extend(_spaces_of(features))
    else:
        for feature in features:
            spaces.extend(_spaces_of(feature))
    if not spaces:
        raise InputError("no features were named")
    return tuple(replace(space, metric=space.metric or metric) for space in spaces)


def _spaces_of(feature: str | Space | FeatureFunction) -> Iterator[Space]:
    if isinstance(feature, Space):
        yield feature
    elif isinstance(feature, str):
        yield from (_parse(text.strip()) for text in feature.split(",") if text.strip())
    else:
        yield Space(feature)


def _parse(text: str) -> Space:
    """Read `cedd`, `cedd:l2`, `hf:owner/model` or `hf:owner/model:cosine`."""
    prefix = ""
    if text.startswith(HUB_PREFIX):
        prefix = HUB_PREFIX
    name, colon, metric = text.removeprefix(prefix).rpartition(":")
    is_windows_path = "/" in metric or "\\" in metric  # The colon follows a drive letter.
    if not colon or is_windows_path:
        return Space(text)
    return Space(prefix + name, metric)
