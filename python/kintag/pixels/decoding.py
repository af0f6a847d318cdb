"""The settings that shape a photo's pixels."""

from dataclasses import dataclass

from kintag.arrays import as_count
from kintag.errors import check_choice
from kintag.pixels.background import BACKGROUNDS


@dataclass(frozen=True)
class Decoding:
    """How photos become pixels. A model saves it, so that its answers never drift.

    Attributes:
        working_size: The longer side, in pixels, that larger photos are reduced to.
        decoder: Whose pixels a JPEG gives; decoders differ in their rounding.
        large_jpeg: How a JPEG of eight times the working size is read: a pixel for each block.
        resampling: How a photo is reduced: each new pixel is the mean of the area that it covers.
        background: What shows through transparent pixels: always `white`, or a `contrasting` shade,
            which is white unless that would hide the image.
    """

    working_size: int = 256
    decoder: str = "libjpeg-turbo"
    large_jpeg: str = "block-means"
    resampling: str = "area"
    background: str = "contrasting"

    def __post_init__(self) -> None:
        as_count(self.working_size, "working_size")
        check_choice("decoder", self.decoder, ["libjpeg-turbo"])
        check_choice("reading of large JPEGs", self.large_jpeg, ["block-means"])
        check_choice("resampling", self.resampling, ["area"])
        check_choice("background", self.background, BACKGROUNDS)
