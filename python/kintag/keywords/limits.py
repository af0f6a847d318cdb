"""How much metadata a photo may have."""

from kintag.errors import InputError

# Photoshop's lists of ancestors, the largest metadata in real use, reach some tens of megabytes.
METADATA_BYTES = 64 << 20
CAPTION_BYTES = 1 << 20


def check_size(size: int, limit: int = METADATA_BYTES) -> int:
    """Return `size` if it is within the limit."""
    if size > limit:
        raise too_large(limit)
    return size


def too_large(limit: int = METADATA_BYTES) -> InputError:
    """The refusal of metadata that is past the limit."""
    return InputError(f"its metadata is larger than the limit of {limit >> 20} MiB")


def check_depth(depth: int) -> int:
    """Return the depth of a keyword in a tree, if it is within the limit that XML has too."""
    if depth > 256:
        raise InputError("its keywords are nested deeper than the limit of 256 levels")
    return depth
