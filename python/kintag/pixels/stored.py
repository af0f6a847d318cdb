"""What every decoder gives: an image as its file stores it."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from PIL import Image

from kintag.arrays import Bytes
from kintag.pixels.orientation import metadata_of, orientation_in


class Stored(NamedTuple):
    """Decoded pixels, and how they are meant to be shown.

    Attributes:
        image: RGB from the core, or an image in any of Pillow's modes. That may be the caller's
            own, so it is never changed.
        orientation: EXIF's number for the turn and flip that make it upright.
        profile: Its ICC profile, if any.
    """

    image: Image.Image | Bytes
    orientation: int = 1
    profile: bytes | None = None

    @classmethod
    def with_info(cls, image: Image.Image, info: Mapping[Any, Any]) -> Self:
        """From what Pillow keeps in an image's `info`."""
        return cls(image, orientation_in(*metadata_of(info)), info.get("icc_profile"))


def size_of(image: Image.Image | Bytes) -> tuple[int, int]:
    """The width and height."""
    return image.size if isinstance(image, Image.Image) else (image.shape[1], image.shape[0])


def reduction(size: tuple[int, int], working_size: int) -> int:
    """The largest power of two that leaves both sides at least the working size."""
    return 1 << max(0, (min(size) // working_size).bit_length() - 1)
