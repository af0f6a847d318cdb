"""What kintag raises and warns of. A message is one line: the cause, then the remedy."""

from collections.abc import Collection
from importlib import import_module
from types import ModuleType


class KintagError(Exception):
    """The base of every error that kintag raises on purpose."""


class InputError(KintagError, ValueError):
    """An argument, array or file that cannot be used as it is."""


class ChoiceError(InputError):
    """A name, such as a metric's, that is none of those on offer."""


class ImageError(InputError, OSError):
    """A photo that cannot be read."""


class ModelFileError(InputError):
    """A model file that is damaged, of another kind or from a later release."""


class NotApplicableError(KintagError, TypeError):
    """An operation that this model's method or features do not have."""


class NotFittedError(KintagError, ValueError):
    """An annotator used before `fit` or `load`."""


class MissingExtraError(KintagError, ImportError):
    """An optional package or program that is not installed."""


class KintagWarning(UserWarning):
    """Something that the caller should know of, though the work went on."""


def check_choice(kind: str, name: object, known: Collection[str]) -> str:
    """Return `name` if it is one of `known`, and otherwise list them in an error."""
    if not isinstance(name, str) or name not in known:
        raise ChoiceError(f"unknown {kind} {name!r}; choose from {', '.join(known)}")
    return name


def import_extra(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import an optional package, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs the extra kintag[{extra}]: "
            f"run pip install '.[{extra}]' in kintag's source folder"
        ) from error
