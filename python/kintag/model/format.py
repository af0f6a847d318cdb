"""The model format: every key of a saved model, and the table of methods. See docs/formats.md.

The strings here are the format, and must never change. To rename an attribute, keep its key:
`"knots"` becomes `new_name="knots"`. No class's or module's name is stored.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kintag.arrays import State, thread_count
from kintag.data.judgements import Judgements
from kintag.data.roster import Roster
from kintag.data.trips import UNDATED
from kintag.data.vocabulary import Vocabulary
from kintag.decision.calibration import Calibration
from kintag.decision.context.rules import ContextRules, PixelScope
from kintag.decision.decision import Decision
from kintag.decision.performance import Performance
from kintag.decision.places.map import PlaceMap
from kintag.decision.word_curves import WordCurves
from kintag.decision.word_weights import Exponents, WordWeights
from kintag.errors import InputError, ModelFileError, NotApplicableError, check_choice
from kintag.features.base import Runtime
from kintag.features.descriptors import Descriptor, recorded_descriptor
from kintag.features.encoders import Checkpoint, Encoder
from kintag.features.encoders.preprocessing import Preprocessing
from kintag.features.extraction import Extractor
from kintag.features.region_store import RegionBlock, RegionStore
from kintag.features.regions import Regions
from kintag.features.spaces import HUB_PREFIX, FeatureFunction, Space
from kintag.features.supplied import FunctionFeature, Precomputed, name_of, take_function
from kintag.features.terms import Dictionary
from kintag.methods.auto.discriminants import Discriminants
from kintag.methods.auto.scorer import Auto
from kintag.methods.auto.texts import WordTexts
from kintag.methods.baselines.jec import JECScorer
from kintag.methods.baselines.linear import LinearScorer
from kintag.methods.baselines.mlknn import MLkNNScorer
from kintag.methods.baselines.tagprop import TagPropScorer
from kintag.methods.baselines.two_pass import TwoPassScorer
from kintag.methods.mfom.classifier import Classifier, MFoMSettings
from kintag.methods.mfom.features import FeatureSet
from kintag.methods.mfom.fusers import StackedFuser, SumFuser, TreeFuser
from kintag.methods.mfom.scorer import MFoMScorer
from kintag.methods.mfom.tree import DecisionTree
from kintag.methods.neighbours.transfer import Kernel
from kintag.methods.patsi.scorer import Patsi
from kintag.methods.recipe import Recipe
from kintag.methods.scorer import Scorer
from kintag.model.estimator_scorer import EstimatorScorer
from kintag.model.migration import as_auto
from kintag.model.model import Model
from kintag.model.schema import Context, Each, Layout, OneOf, Record
from kintag.pixels import Decoding
from kintag.search import ApproximateStore, Part, VectorStore
from kintag.search.graph import Graph
from kintag.search.segments import Segment
from kintag.sparse import SparseRows

_TUPLE = Each(Layout())

# Features

_PREPROCESSING = Record(
    Preprocessing,
    "width",
    "height",
    "scale",
    "resampling",
    mean=("mean", _TUPLE),
    deviation=("deviation", _TUPLE),
)
_CHECKPOINT = Record(
    Checkpoint,
    "name",
    "repository",
    "revision",
    preprocessing=("preprocessing", _PREPROCESSING),
    build=Checkpoint.recorded,
)
FEATURE = OneOf(
    "kind of feature",
    descriptor=Record(
        Descriptor, "name", "revision", build=recorded_descriptor, unsaved=("length", "metric")
    ),
    encoder=Record(Encoder, checkpoint=("", _CHECKPOINT), needs=("runtime",)),
    precomputed=Record(Precomputed),
    function=Record(
        FunctionFeature,
        "name",
        build=lambda name, functions: FunctionFeature(take_function(name, functions)),
        needs=("functions",),
        unsaved=("function",),
    ),
)
_EXTRACTOR = Record(Extractor, features=("features", Each(FEATURE)), widths=("widths", _TUPLE))
_DICTIONARY = Record(
    Dictionary, "block_feature", "codebook", "pairs", "weights", "normalize", "revision"
)
_FEATURE_SET = Record(
    FeatureSet,
    dictionaries=("dictionaries", Each(_DICTIONARY)),
    extractor=("extractor", _EXTRACTOR),
)

# Scorers

_SEGMENT = Record(Segment, "vectors", "grids", "codes", unsaved=("members",))
_ROWS: dict[str, Any] = {
    "parts": ("parts", Each(Record(Part, "metric", "columns", "weight"))),
    "segments": ("segments", Each(_SEGMENT)),
}
STORE = OneOf(
    "kind of index",
    exact=Record(VectorStore, **_ROWS),
    approximate=Record(
        ApproximateStore,
        "breadth",
        "recall",
        graph=("graph", Record(Graph, "data", "keys", "vacancies")),
        **_ROWS,
    ),
)
_SPARSE = Record(SparseRows, "indptr", "indices", "data", "n_columns")
_TRAINING_PHOTOS: dict[str, Any] = {"store": ("store", STORE), "labels": ("labels", _SPARSE)}
_NEIGHBOURS = Record(
    Patsi,
    **_TRAINING_PHOTOS,
    transfer="tuning/transfer",
    kernel=("tuning/kernel", Record(Kernel, "reach", "rate", "power", "nugget", "horizon")),
    k="tuning/k",
    objective="tuning/objective",
    copy_ratio="tuning/copy_ratio",
)
_TEXTS = Record(
    WordTexts,
    "start",
    "vague",
    "classifier",
    "towards_things",
    "directions",
    "beliefs",
    "is_plain",
    "region_weights",
    "competes",
    descriptive_shares="apt_shares",
)
_DISCRIMINANTS = Record(
    Discriminants, "exists", "trust", "region_weights", "bias", "has_weights", "weights"
)


class _RegionStoreLayout(Layout):
    """Stores only the regions in use, so that nothing of a removed photo stays in the file."""

    _REGIONS = Record(Regions, "codes", "columns")

    def write(self, value: RegionStore) -> Any:
        store = value.compacted()
        regions = [self._REGIONS.write(block.regions) for block in store.blocks]
        return {"blocks": regions, "places": store.rows}

    def read(self, node: Any, context: Context) -> RegionStore:
        blocks = (RegionBlock(self._REGIONS.read(regions, context)) for regions in node["blocks"])
        return RegionStore(tuple(blocks), node["places"])


_JUDGEMENTS = Record(
    Judgements,
    "is_whole",
    right=("right", _SPARSE),
    confirmed=("confirmed", _SPARSE),
    inherited=("inherited", _SPARSE),
    wrong=("wrong", _SPARSE),
    waiting=("waiting", _SPARSE),
)
_AUTO = Record(
    Auto,
    "listed",
    "kinds",
    "screened",
    "vote_share",
    "vote_unit",
    "copy_radius",
    "scales",
    "stand_ins",
    patsi=("", _NEIGHBOURS),
    partial_store=("partial_store", STORE),
    judgements=("judgements", _JUDGEMENTS),
    regions=("regions", _RegionStoreLayout()),
    texts=("texts", _TEXTS),
    discriminants=("discriminants", _DISCRIMINANTS),
)
_CLASSIFIER = Record(Classifier, "weights", "bias", "losses")
_SUM = Record(SumFuser, "weights")
_TREE = Record(DecisionTree, "columns", "cuts", "children", "shares", "depth")
_FUSER = OneOf(
    "fusion",
    sum=_SUM,
    stacked=Record(StackedFuser, classifier=("classifier", _CLASSIFIER)),
    tree=Record(TreeFuser, tree=("tree", _TREE), tie_break=("", _SUM)),
)
_MFOM = Record(
    MFoMScorer,
    classifiers=("ensemble/classifiers", Each(_CLASSIFIER)),
    fuser=("ensemble/fuser", _FUSER),
    settings=("settings", Record(MFoMSettings, "objective", "eta", "epochs")),
)

# Decisions

_CALIBRATED: dict[str, Any] = {
    "threshold": "threshold",
    "calibration": ("calibration", Record(Calibration, "knots", "rates")),
    "performance": (
        "expectation",
        Record(Performance, "precision", "recall", "score", "curve", "lead"),
    ),
}
_WEIGHTS = Record(
    WordWeights,
    "counts",
    "typical_count",
    exponents=("powers", Record(Exponents, "rarity", "difficulty", "filling")),
    mean_scores="ease",
)


def _context_rules(pixel_scope: Any = None, **fields: Any) -> ContextRules:
    if pixel_scope is None:
        # Before format 3, a word with a rule was never scored from the pixels.
        has_rule = (fields["year_chances"] > 0) | fields["radii"].any(axis=1)
        pixel_scope = np.where(has_rule, PixelScope.NOWHERE, PixelScope.ANYWHERE).astype(np.int8)
    # Before format 3, places did not exclude each other.
    defaults = ContextRules.empty(len(pixel_scope))
    fields = {"is_place": defaults.is_place, "nested": defaults.nested} | fields
    return ContextRules(pixel_scope=pixel_scope, **fields)


_PLACE_MAP = Record(
    PlaceMap,
    "words",
    "levels",
    "centres",
    "radii",
    "points",
    "zones",
    "zone_radii",
    names=("names", Each(Layout())),
    zone_places=("zone_places", _SPARSE),
)
_CONTEXT = Record(
    ContextRules,
    "years",
    "year_chances",
    "chances",
    "rows",
    "words",
    "captures",
    "is_place",
    "nested",
    radii="reaches",
    pixel_scope="pixels",
    place_map=("map", _PLACE_MAP),
    build=_context_rules,
)
_BY_WORD: dict[str, Any] = {
    "curves": ("curves", Record(WordCurves, "shifts", "tilts", "new_word_shift", "raw_shares")),
    "withheld": "withheld",
    "measured": "measured",
    "context": ("context", _CONTEXT),
}
_DECISION = Record(
    Decision, "one_label", weights=("favour", _WEIGHTS), **_CALIBRATED, unsaved=tuple(_BY_WORD)
)

# The whole model


class _DigestsLayout(Layout):
    """Stores a set of digests as a sorted array."""

    def write(self, value: frozenset[int]) -> Any:
        return np.array(sorted(value), np.uint64)

    def read(self, node: Any, context: Context) -> frozenset[int]:
        return frozenset(node.tolist())


class _SpaceRequestLayout(Layout):
    """Stores a requested space without any code, and without any path of the user's machine."""

    def write(self, value: Space) -> Any:
        name = value.feature
        if not isinstance(name, str):
            return [{"function": name_of(name)}, value.metric, value.weight]
        folder = Path(name.removeprefix(HUB_PREFIX)).expanduser()
        if folder.is_absolute():
            name = HUB_PREFIX + folder.name
        return [name, value.metric, value.weight]

    def read(self, node: Any, context: Context) -> Space:
        feature, metric, weight = node
        if not isinstance(feature, str):
            feature = take_function(feature["function"], context["functions of the recipe"])
        return Space(feature, metric, weight)


_RECIPE = Record(
    Recipe,
    "method",
    "objective",
    "metric",
    "transfer",
    "k",
    "fusion",
    "top",
    "min_precision",
    "approximate",
    "parameters",
    "context",
    spaces=("spaces", Each(_SpaceRequestLayout())),
)
_DECODING = Record(Decoding, "working_size", "decoder", "large_jpeg", "resampling", "background")


def _vocabulary(maybe_misread: Sequence[str] = (), **fields: Any) -> Vocabulary:
    return Vocabulary(**fields).with_maybe_misread(set(maybe_misread))


_VOCABULARY = Record(
    Vocabulary,
    "synonyms",
    "listed",
    "maybe_misread",
    build=_vocabulary,
    unsaved=("of_faces",),
    words=("words", _TUPLE),
    excluded=("excluded", _TUPLE),
)


def _roster(digests: Any, trips: Any = None, **fields: Any) -> Roster:
    if trips is None:  # Before format 3.
        trips = np.full(len(digests), UNDATED)
    return Roster(digests=digests, trips=trips, **fields)


_ROSTER = Record(
    Roster,
    "digests",
    "trips",
    build=_roster,
    text="ids",
    corrected=("corrected", _DigestsLayout()),
    guessed=("guessed", _DigestsLayout()),
)


class Method(Record):
    """The record of a model with a given scorer.

    A new method passes only `scorer`. The other arguments keep the keys under which `auto`,
    `patsi` and `mfom` have always been stored.
    """

    def __init__(
        self,
        scorer: Record,
        scorer_key: str = "model/scorer",
        describer: tuple[str, Layout] = ("model/extractor", _EXTRACTOR),
        decision: tuple[str, Layout] = ("model/decision", _DECISION),
    ) -> None:
        self.scorer: type[Scorer] = scorer.cls
        super().__init__(
            Model,
            "examples",
            recipe=("recipe", _RECIPE),
            decoding=("decoding", _DECODING),
            describer=describer,
            scorer=(scorer_key, scorer),
            decision=decision,
            vocabulary=("vocabulary", _VOCABULARY),
            roster=("photos", _ROSTER),
            unsaved=("text_words",),
        )


_NEIGHBOURS_DECISION = (
    "model/scorer/tuning",
    Record(
        Decision, weights=("favour", _WEIGHTS), **_CALIBRATED, **_BY_WORD, unsaved=("one_label",)
    ),
)
_MFOM_DECISION = (
    "model/ensemble/decision",
    Record(Decision, "one_label", **_CALIBRATED, unsaved=("weights", *_BY_WORD)),
)

METHODS = {
    "auto": Method(_AUTO, decision=_NEIGHBOURS_DECISION),
    "patsi": Method(_NEIGHBOURS, decision=_NEIGHBOURS_DECISION),
    "mfom": Method(_MFOM, "model", describer=("model", _FEATURE_SET), decision=_MFOM_DECISION),
    "jec": Method(Record(JECScorer, "k", **_TRAINING_PHOTOS)),
    "tagprop": Method(Record(TagPropScorer, "k", "factors", "sigmoids", **_TRAINING_PHOTOS)),
    "2pknn": Method(Record(TwoPassScorer, "k", "rate", "spread", **_TRAINING_PHOTOS)),
    "mlknn": Method(Record(MLkNNScorer, "k", "smoothing", "posteriors", **_TRAINING_PHOTOS)),
    "linear": Method(Record(LinearScorer, "penalty", "means", "weights", "bias")),
}


def scorer_for(method: object) -> type[Scorer]:
    """Return the scorer class for a method's name, or for a scikit-learn estimator."""
    if isinstance(method, str):
        return METHODS[check_choice("method", method, METHODS)].scorer
    if not (hasattr(method, "fit") and hasattr(method, "predict")):
        raise InputError(f"method must be {', '.join(METHODS)} or an estimator, got {method!r}")
    return EstimatorScorer


def to_tree(model: Model) -> State:
    """Return the tree of JSON values and arrays that a model file stores."""
    method = model.recipe.method
    if not isinstance(method, str):
        raise NotApplicableError(
            f"the estimator {model.recipe.name} cannot be saved, since a model file holds arrays "
            "and never code; use one of kintag's methods, or pickle the annotator"
        )
    return {"method": method, **METHODS[method].write(model)}


def from_tree(tree: State, runtime: Runtime, functions: Sequence[FeatureFunction]) -> Model:
    """Build a model from its tree, without copying any array.

    Args:
        functions: The user's own feature functions, which a file cannot hold.
    """
    if "index" in tree:
        raise ModelFileError("the file is an index and no model; use kintag.Index.load")
    if tree["method"] not in METHODS:
        raise ModelFileError(f"the model needs the method {tree['method']}; upgrade kintag")
    # The extractor and the recipe each take every function out of a list of their own.
    context = {
        "runtime": runtime,
        "functions": list(functions),
        "functions of the recipe": list(functions),
    }
    if tree["method"] == "auto" and "discriminants" not in tree["model"]["scorer"]:
        # Formats 1 and 2 stored `auto` as `patsi` with some extra keys.
        earlier = METHODS["patsi"].read(tree, context)
        return as_auto(earlier, tree["model"]["scorer"], thread_count(runtime.threads))
    model: Model = METHODS[tree["method"]].read(tree, context)
    return model


def vocabulary_in(tree: State) -> Vocabulary:
    """Read only the vocabulary of a stored model."""
    vocabulary: Vocabulary = _VOCABULARY.read(tree["vocabulary"], {})
    return vocabulary


def holds_captures(tree: State) -> bool:
    """Return whether a stored model has any photo's time, position or trip."""
    context = tree["model"].get("scorer", {}).get("tuning", {}).get("context")
    has_trips = np.any(tree["photos"].get("trips", UNDATED) != UNDATED)
    return bool(has_trips or (context and len(context["captures"])))
