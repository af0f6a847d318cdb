"""What every decoder gives: an image as its file stores it."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from PIL import Image

from kintag.pixels.orientation import metadata_of, orientation_in
from kintag.pixels.raster import Raster


class DecodedImage(NamedTuple):
    """Decoded pixels, and how they are meant to be shown.

    Attributes:
        image: A raster, or an image in any of Pillow's modes. It may be the caller's own, so it is
            never changed.
        orientation: EXIF's number for the rotation and flip that make it upright.
        profile: Its ICC profile, if any.
        is_reduced: Whether the decoder has already done the work of `reduction.reduced`.
    """

    image: Image.Image | Raster
    orientation: int = 1
    profile: bytes | None = None
    is_reduced: bool = False

    @classmethod
    def with_info(cls, image: Image.Image | Raster, info: Mapping[Any, Any]) -> Self:
        """With the orientation and profile that Pillow keeps in an image's `info`."""
        return cls(image, orientation_in(*metadata_of(info)), info.get("icc_profile"))
