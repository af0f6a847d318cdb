"""The packages that the extra `deep` brings."""

from types import ModuleType

from kintag.errors import import_extra


def import_deep(module: str) -> ModuleType:
    """Import one of them, or say how to install it."""
    return import_extra(module, extra="deep", purpose="a pretrained encoder")
