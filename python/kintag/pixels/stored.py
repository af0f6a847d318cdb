"""What every decoder gives: an image as its file stores it."""

from typing import NamedTuple

from PIL import Image


class Stored(NamedTuple):
    """Decoded pixels in any of Pillow's modes, and how they are meant to be shown.

    Attributes:
        image: It may be the caller's own, so it is never changed.
        orientation: EXIF's number for the turn and flip that make it upright.
        profile: Its ICC profile, if any.
    """

    image: Image.Image
    orientation: int = 1
    profile: bytes | None = None


def reduction(size: tuple[int, int], working_size: int) -> int:
    """The largest power of two that leaves both sides at least the working size."""
    return 1 << max(0, (min(size) // working_size).bit_length() - 1)
