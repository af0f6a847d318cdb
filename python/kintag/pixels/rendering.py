"""From decoded pixels to those that a viewer shows."""

import numpy as np
from PIL import Image

from kintag.arrays import Bytes
from kintag.pixels.background import on_background
from kintag.pixels.colour import as_srgb, is_srgb
from kintag.pixels.decoded import DecodedImage
from kintag.pixels.decoding import Decoding
from kintag.pixels.orientation import upright
from kintag.pixels.raster import Raster
from kintag.pixels.reduction import reduced, reduction_factor
from kintag.pixels.refusals import UnreadableError


def render(decoded: DecodedImage, decoding: Decoding) -> Image.Image | Bytes:
    """Upright sRGB without metadata, halved for as long as both sides keep the working size."""
    source = decoded.image
    orientation = decoded.orientation
    profile = decoded.profile
    if decoded.is_reduced:
        factor = 1
    else:
        factor = reduction_factor(source.size, decoding.working_size)
    is_ready = factor == 1 and orientation == 1 and is_srgb(profile)
    if is_ready and isinstance(source, Raster) and source.raw_mode == "RGB":
        return np.ascontiguousarray(source.samples)

    try:
        image = upright(reduced(source, factor, orientation), orientation)
    except (ValueError, TypeError) as error:
        raise UnreadableError(
            f"its colours, of mode {source.mode}, cannot be converted; save it again as RGB"
        ) from error
    if image.mode.endswith("A"):
        colours = as_srgb(image.convert(image.mode.removesuffix("A")), profile)
        image = on_background(colours, image.getchannel("A"), decoding.background)
    else:
        image = as_srgb(image, profile)
    image.info = {}
    return image
