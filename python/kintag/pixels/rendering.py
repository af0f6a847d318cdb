"""From stored pixels to those that a viewer shows."""

from PIL import Image

from kintag.arrays import Bytes
from kintag.pixels.background import on_background
from kintag.pixels.colour import as_bytes, as_srgb, is_srgb
from kintag.pixels.decoding import Decoding
from kintag.pixels.orientation import upright
from kintag.pixels.refusals import UnreadableError
from kintag.pixels.stored import Stored, reduction, size_of


def render(stored: Stored, decoding: Decoding) -> Image.Image | Bytes:
    """Upright sRGB without metadata, halved for as long as both sides keep the working size."""
    image, factor = stored.image, reduction(size_of(stored.image), decoding.working_size)
    if not isinstance(image, Image.Image):
        if factor == 1 and stored.orientation == 1 and is_srgb(stored.profile):
            return image
        image = Image.fromarray(image)
    try:
        image = upright(as_bytes(image), stored.orientation)
    except (ValueError, TypeError) as error:
        raise UnreadableError(
            f"its colours, of mode {image.mode}, cannot be converted; save it again as RGB"
        ) from error
    if factor > 1:
        image = image.reduce(factor)
    if image.mode.endswith("A"):
        colours = as_srgb(image.convert(image.mode.removesuffix("A")), stored.profile)
        image = on_background(colours, image.getchannel("A"), decoding.background)
    else:
        image = as_srgb(image, stored.profile)
    if image is stored.image:
        image = image.copy()
    image.info = {}
    return image
