"""kintag learns your own keywords from the photos you have tagged, and tags the rest."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kintag import errors, fusion, metrics, optimize
    from kintag._core import __version__
    from kintag.annotator import Annotator
    from kintag.collection import Collection, find_photos, read_collection
    from kintag.errors import KintagError
    from kintag.estimators.baselines import MLkNN, TagProp, TwoPassKNN
    from kintag.estimators.lbg import LBG
    from kintag.estimators.mfom import MFoM
    from kintag.estimators.patsi import PATSI
    from kintag.estimators.visual_terms import VisualTerms
    from kintag.evaluation.comparison import compare
    from kintag.evaluation.experiment import evaluate
    from kintag.features.encoders.text import extract_text
    from kintag.features.extraction import extract
    from kintag.features.spaces import Space
    from kintag.index import Index
    from kintag.model.annotation import Annotation, Vote

__all__ = [
    "LBG", "PATSI", "Annotation", "Annotator", "Collection", "Index", "KintagError", "MFoM",
    "MLkNN", "Space", "TagProp", "TwoPassKNN", "VisualTerms", "Vote", "__version__", "compare",
    "errors", "evaluate", "extract", "extract_text", "find_photos", "fusion", "metrics", "optimize",
    "read_collection",
]  # fmt: skip

# Names load on first use, so that tagging a photo never pays for scikit-learn or torch.
_HOMES = {
    "__version__": "_core",
    "Annotation": "model.annotation",
    "Annotator": "annotator",
    "Collection": "collection",
    "Index": "index",
    "KintagError": "errors",
    "LBG": "estimators.lbg",
    "MFoM": "estimators.mfom",
    "MLkNN": "estimators.baselines",
    "PATSI": "estimators.patsi",
    "Space": "features.spaces",
    "TagProp": "estimators.baselines",
    "TwoPassKNN": "estimators.baselines",
    "VisualTerms": "estimators.visual_terms",
    "Vote": "model.annotation",
    "compare": "evaluation.comparison",
    "evaluate": "evaluation.experiment",
    "extract": "features.extraction",
    "extract_text": "features.encoders.text",
    "find_photos": "collection",
    "read_collection": "collection",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"kintag.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"kintag.{name}")
    raise AttributeError(f"module 'kintag' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
