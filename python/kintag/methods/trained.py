"""A model together with its words and photos: all that an annotator knows, as one value."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib import import_module
from typing import Self

from kintag.arrays import Integers, State
from kintag.errors import InputError, NotApplicableError, check_choice
from kintag.features.base import Runtime
from kintag.features.spaces import FeatureFunction
from kintag.methods.base import Model, Recipe
from kintag.methods.neighbours import NeighbourModel
from kintag.methods.training_set import TrainingSet
from kintag.pixels import Decoding
from kintag.roster import Roster
from kintag.vocabulary import Vocabulary

# The module and class of each method, imported when it is used.
METHODS = {
    "auto": ("neighbours", "NeighbourModel"),
    "patsi": ("neighbours", "NeighbourModel"),
    "mfom": ("visual_terms", "VisualTermsModel"),
}


def _method_name(method: object) -> str:
    if isinstance(method, str):
        return check_choice("method", method, METHODS)
    if not (hasattr(method, "fit") and hasattr(method, "predict")):
        raise InputError(f"method must be {', '.join(METHODS)} or an estimator, got {method!r}")
    return type(method).__name__


def _model_class(method: str) -> type[Model]:
    module, name = METHODS.get(method, ("foreign", "ForeignModel"))
    found: type[Model] = getattr(import_module(f"kintag.methods.{module}"), name)
    return found


@dataclass(frozen=True, eq=False)
class Trained:
    """Immutable, so a reader that holds one sees no half of a change.

    Attributes:
        examples: The number of photos that carry each word.
    """

    method: str
    model: Model
    decoding: Decoding
    vocabulary: Vocabulary
    examples: Integers
    roster: Roster

    @classmethod
    def fit(cls, training: TrainingSet, recipe: Recipe) -> Self:
        """Train the method that the recipe names."""
        method = _method_name(recipe.method)
        model = _model_class(method).fit(training, recipe)
        examples = training.labels.column_counts()
        return cls(method, model, training.decoding, training.vocabulary, examples, training.roster)

    def neighbours(self, operation: str) -> NeighbourModel:
        """The model, if it is one that keeps its training photos as `operation` needs."""
        if not isinstance(self.model, NeighbourModel):
            raise NotApplicableError(
                f"{operation} does not apply to the method {self.method}, which keeps no training "
                "photos; train again, or use the method auto or patsi"
            )
        return self.model

    def to_state(self) -> State:
        """What a model file stores."""
        return {
            "method": self.method,
            "model": self.model.to_state(),
            "decoding": asdict(self.decoding),
            "vocabulary": self.vocabulary.to_state(),
            "examples": self.examples,
            "photos": self.roster.to_state(),
        }

    @classmethod
    def from_state(
        cls, state: State, runtime: Runtime, functions: Sequence[FeatureFunction]
    ) -> Self:
        """The inverse of `to_state`."""
        return cls(
            state["method"],
            _model_class(state["method"]).from_state(state["model"], runtime, functions),
            Decoding(**state["decoding"]),
            Vocabulary.from_state(state["vocabulary"]),
            state["examples"],
            Roster.from_state(state["photos"]),
        )
