"""From any mode, depth and colour profile to 8-bit sRGB."""

import io
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

_BITS_PER_SAMPLE, _PHOTOMETRIC, _WHITE_IS_ZERO = 258, 262, 0
_GREY_MODES = ("1", "L", "LA", "La")


def as_bytes(image: Image.Image) -> Image.Image:
    """The image in the mode L, LA, RGB, RGBA or CMYK."""
    if image.mode.startswith(("I", "F")):
        return _deep_grey_as_bytes(image)
    if image.mode == "P" and image.palette is None:
        raise ValueError("the palette is missing")
    if image.mode == "CMYK":
        return image
    mode = ("L" if image.mode in _GREY_MODES else "RGB") + "A" * image.has_transparency_data
    return image if image.mode == mode else image.convert(mode)


def as_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """An image of the mode L, RGB or CMYK as sRGB."""
    if isinstance(profile, bytes) and profile and (transform := _transform(profile, image.mode)):
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


def is_srgb(profile: bytes | None) -> bool:
    """Whether `as_srgb` would leave RGB with this profile as it is."""
    return not profile or _transform(profile, "RGB") is None


def _deep_grey_as_bytes(image: Image.Image) -> Image.Image:
    """Pillow's own conversion would clip every level above 255."""
    levels = np.asarray(image)
    tags = getattr(image, "tag_v2", {})
    if image.mode.startswith("I;16"):
        white = 2 ** tags.get(_BITS_PER_SAMPLE, [16])[0] - 1
    else:
        # 32-bit modes state no range. Float highlights may pass white, so the mean decides there.
        levels = np.nan_to_num(levels, posinf=0, neginf=0)
        reach = levels.mean(dtype=np.float64) if image.mode == "F" else max(levels.max(), 2)
        white = next((usual for usual in (1, 255, 65535) if reach <= usual), 2**31 - 1)
    scaled = np.multiply(levels, 255 / white, dtype=np.float32)
    grey = scaled.clip(0, 255, out=scaled).round(out=scaled).astype(np.uint8)
    result = Image.fromarray(~grey if tags.get(_PHOTOMETRIC) == _WHITE_IS_ZERO else grey)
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
    colours = bytes(np.ravel(list(product(range(0, 256, 51), repeat=len(mode)))).tolist())
    probe = Image.frombytes(mode, (len(colours) // len(mode), 1), colours)
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(change).max() > 1 else None
