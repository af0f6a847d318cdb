"""Why a photo cannot be read, and what to do about it."""

from PIL import Image

from kintag.errors import MissingExtraError

CLOSED = "it has been closed; keep it open, or give a copy() of it"
CUT_SHORT = "the file is cut short; copy it again, or restore it from a backup"
USE_A_SMALLER_COPY = "use a smaller copy"


class UnreadableError(Exception):
    """A cause and its remedy. It is no OSError, which Pillow would turn into a warning."""


def damaged(kind: str) -> UnreadableError:
    """For a file that a decoder gives up on. Decoders seldom say which of these is the cause."""
    return UnreadableError(
        f"the {kind} is damaged or cut short, or of a kind that kintag cannot decode; "
        "restore it from a backup or, if another program shows it, save it again from there"
    )


def as_unreadable(error: Exception, kind: str) -> UnreadableError:
    """Translate what a decoder raised. Its own text is meant for programmers, so it is left out."""
    if isinstance(error, UnreadableError | MissingExtraError):
        return UnreadableError(error)
    if isinstance(error, MemoryError):
        return UnreadableError(f"there is too little memory to decode it; {USE_A_SMALLER_COPY}")
    if isinstance(error, Image.DecompressionBombError):
        return UnreadableError(f"it is past Pillow's limit on pixels; {USE_A_SMALLER_COPY}")
    return damaged(kind)
