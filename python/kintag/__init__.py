"""kintag learns your own keywords from the photos you have tagged, and tags the rest."""

from importlib import import_module
from typing import Any

# Names load on first use, so that tagging a photo never pays for scikit-learn or torch.
_HOMES = {
    "__version__": "_core",
    "Annotation": "annotation",
    "Annotator": "annotator",
    "Collection": "collection",
    "Index": "search",
    "KintagError": "errors",
    "LBG": "estimators.lbg",
    "MFoM": "estimators.mfom",
    "PATSI": "estimators.patsi",
    "Space": "features.spaces",
    "VisualTerms": "estimators.visual_terms",
    "Vote": "annotation",
    "extract": "features.extraction",
    "read_collection": "collection",
}
_MODULES = ("errors", "fusion", "metrics", "optimize")


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"kintag.{name}")
    if name in _HOMES:
        return getattr(import_module(f"kintag.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'kintag' has no attribute {name!r}")
