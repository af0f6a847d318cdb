"""Turns a recipe's features into spaces: runs of columns, each with a metric and a weight."""

from collections.abc import Sequence
from typing import NamedTuple

from kintag.data.training_set import TrainingSet
from kintag.errors import NotApplicableError, check_choice, import_extra
from kintag.features.extraction import Extractor, expand
from kintag.methods.neighbours.metric_learning import SpaceLayout
from kintag.methods.recipe import Recipe
from kintag.search import METRICS, Part


class OpenSpaces(NamedTuple):
    """An extractor, with the metric and any given weight of each of its features."""

    extractor: Extractor
    metrics: list[str]
    weights: list[float | None]

    def layout(self) -> list[SpaceLayout]:
        """Return each space's metric, width and weight. Call it after describing a photo."""
        return list(zip(self.metrics, self.extractor.widths or (), self.weights, strict=True))


def open_spaces(training: TrainingSet, recipe: Recipe) -> OpenSpaces:
    """Check the recipe's features and build their extractor, before any photo is read."""
    spaces = training.spaces(recipe.spaces, recipe.metric)
    extractor = Extractor.of(spaces, training.runtime)
    metrics = [
        check_choice("metric", space.metric or feature.metric, METRICS)
        for space, feature in zip(spaces, extractor.features, strict=True)
    ]
    if recipe.approximate:
        import_extra("usearch", extra="approximate", purpose="the approximate index")
        if len(spaces) > 1:
            raise NotApplicableError(
                f"the approximate index serves one space, and these features have "
                f"{len(spaces)}; name a single feature, such as dinov2"
            )
    return OpenSpaces(extractor, metrics, [space.weight for space in spaces])


def layout_of(parts: Sequence[Part], recipe: Recipe) -> list[SpaceLayout]:
    """Return the layout of stored rows, with the user's weights in place of the learned ones."""
    weights: list[float | None] = [None] * len(parts)
    if recipe.spaces:
        weights = [space.weight for space in expand(recipe.spaces)]
    return [
        (part.metric, part.columns, weight) for part, weight in zip(parts, weights, strict=True)
    ]
