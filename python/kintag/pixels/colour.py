"""From any mode, bit depth and colour profile to 8-bit sRGB."""

import io
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

# Two TIFF tags, and a value of the second.
_BITS_PER_SAMPLE = 258
_PHOTOMETRIC = 262
_WHITE_IS_ZERO = 0

_GREY_MODES = ("1", "L", "LA", "La")
_DEEP_GREY_PREFIXES = ("I", "F")


def eight_bit_mode(image: Image.Image) -> str:
    """Which of the modes L, LA, RGB, RGBA and CMYK an image is converted to."""
    if image.mode == "CMYK":
        return "CMYK"
    mode = "RGB"
    if image.mode in _GREY_MODES or image.mode.startswith(_DEEP_GREY_PREFIXES):
        mode = "L"
    if image.has_transparency_data:
        mode += "A"
    return mode


def eight_bit_converter(image: Image.Image) -> Callable[[Image.Image], Image.Image]:
    """A function that brings this image, or any crop of it, to its `eight_bit_mode`."""
    if image.mode.startswith(_DEEP_GREY_PREFIXES):
        is_inverted = getattr(image, "tag_v2", {}).get(_PHOTOMETRIC) == _WHITE_IS_ZERO
        return partial(_scale_deep_grey, white=_white_level(image), is_inverted=is_inverted)
    if image.mode == "P" and image.palette is None:
        raise ValueError("the palette is missing")
    return partial(_in_mode, mode=eight_bit_mode(image))


def _in_mode(image: Image.Image, mode: str) -> Image.Image:
    if image.mode == mode:
        return image  # `convert` would copy it.
    return image.convert(mode)


def as_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """An image of the mode L, RGB or CMYK as sRGB."""
    if isinstance(profile, bytes) and profile:
        transform = _transform(profile, image.mode)
        if transform:
            return transform.apply(image)
    if image.mode == "RGB":
        return image
    return image.convert("RGB")


def is_srgb(profile: bytes | None) -> bool:
    """Whether `as_srgb` would leave RGB with this profile as it is."""
    return not isinstance(profile, bytes) or not profile or _transform(profile, "RGB") is None


def _white_level(image: Image.Image) -> int:
    """The level that stands for white in grey of more than 8 bits."""
    if image.mode.startswith("I;16"):
        bits: int = getattr(image, "tag_v2", {}).get(_BITS_PER_SAMPLE, [16])[0]
        return (1 << bits) - 1
    # The 32-bit modes state no range, so the data decides.
    levels = np.nan_to_num(np.asarray(image), posinf=0, neginf=0)
    if image.mode == "F":
        level = levels.mean(dtype=np.float64)  # Highlights may be brighter than white.
        candidates = [1, 255, 65535]
    else:
        level = levels.max()
        candidates = [255, 65535]
    for white in candidates:
        if level <= white:
            return white
    return 2**31 - 1


def _scale_deep_grey(image: Image.Image, white: int, is_inverted: bool) -> Image.Image:
    """Pillow's own conversion would clip every level above 255."""
    levels = np.asarray(image)
    if image.mode == "F":
        levels = np.nan_to_num(levels, posinf=0, neginf=0)
    scaled = np.multiply(levels, 255 / white, dtype=np.float32)
    grey = scaled.clip(0, 255, out=scaled).round(out=scaled).astype(np.uint8)
    if is_inverted:
        grey = ~grey
    result = Image.fromarray(grey)
    if "transparency" in image.info:
        result.putalpha(Image.fromarray(levels != image.info["transparency"]))
    return result


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    """None if the profile is sRGB or, as in a viewer, if it is damaged or of another mode."""
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(profile),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            flags=ImageCms.Flags.NOCACHE,  # Threads share the transform.
        )
    except ImageCms.PyCMSError:
        return None
    # sRGB has many profiles. One counts as sRGB if it moves no colour of a coarse grid by over 1.
    grid = np.array(list(product(range(0, 256, 51), repeat=len(mode))), np.uint8)
    probe = Image.frombytes(mode, (len(grid), 1), grid.tobytes())
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    if np.abs(change).max() <= 1:
        return None
    return transform
