"""What kintag raises and warns of. A message is one line: the cause, then the remedy."""

import errno
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType

_REMEDIES = {
    errno.EACCES: "check the permissions of the file and its folder",
    errno.EPERM: "check the permissions of the file and its folder",
    errno.EROFS: "use a disk that can be written to",
    errno.ENOSPC: "free some space, or use another disk",
    errno.EDQUOT: "free some space, or use another disk",
    errno.EFBIG: "raise the limit on the size of files, or use another disk",
    errno.EIO: "check the disk and its connection",
    errno.ENOENT: "check the path",
    errno.ENOTDIR: "check the path",
    errno.EISDIR: "name a file",
    errno.ENAMETOOLONG: "use a shorter name",
    errno.EMFILE: "raise the limit on open files",
}


class KintagError(Exception):
    """The base of every error that kintag raises on purpose.

    Examples:
        >>> try:
        ...     kintag.read_collection("absent.csv")
        ... except kintag.KintagError as error:
        ...     print(error)
        absent.csv: No such file or directory; check the path
    """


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


def cause_of(error: BaseException) -> str:
    """Describe a system's or library's error in one line, with its remedy where that is known."""
    if isinstance(error, OSError) and error.strerror:
        remedy = _REMEDIES.get(error.errno or 0, "check the path and the disk, and try again")
        return f"{error.strerror}; {remedy}"
    text = str(error)
    if len(error.args) == 1 and isinstance(error.args[0], bytes):
        text = error.args[0].decode(errors="replace")
    return " ".join(text.split()) or "no cause was given"


@contextmanager
def naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Make an `OSError` in the block name this file, if it names none or a hidden one."""
    try:
        yield
    except OSError as error:
        is_named = error.filename and not Path(str(error.filename)).name.startswith(".")
        if is_named or error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error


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
