"""What shows through a photo's transparent pixels."""

import numpy as np
from PIL import Image

BACKGROUNDS = ("contrasting", "white")
"""The choices of `Decoding.background`."""

_WHITE, _BLACK, _GREY = 255, 0, 128
# A pixel is lost against a background if each of its channels is this near.
_LEAST_CONTRAST = 40
# Highlights and small details may be lost, so that most cut-outs stay on white.
_MOST_LOST_SHARE = 0.2


def on_background(colours: Image.Image, alpha: Image.Image, background: str) -> Image.Image:
    """An sRGB image laid over a plain page."""
    level = _WHITE if background == "white" else _contrasting_level(colours, alpha)
    page = Image.new("RGB", colours.size, (level, level, level))
    page.paste(colours, mask=alpha)
    return page


def _contrasting_level(colours: Image.Image, alpha: Image.Image) -> int:
    """The first of white, black and grey that hides little of the image, or else the best one."""
    opacity = np.asarray(alpha)
    if opacity.min() == 255:
        return _WHITE  # Nothing shows through.
    channels = [np.asarray(channel) for channel in colours.split()]
    darkest, lightest = np.minimum.reduce(channels), np.maximum.reduce(channels)
    lost = {}
    for level in (_WHITE, _BLACK, _GREY):
        is_lost = (darkest > level - _LEAST_CONTRAST) & (lightest < level + _LEAST_CONTRAST)
        lost[level] = int(opacity[is_lost].sum())
        if lost[level] <= _MOST_LOST_SHARE * opacity.sum():
            return level
    return min(lost, key=lost.__getitem__)
