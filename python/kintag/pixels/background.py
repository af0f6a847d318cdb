"""What shows through a photo's transparent pixels."""

import numpy as np
from PIL import Image

BACKGROUNDS = ("contrasting", "white")
"""The choices of `Decoding.background`."""

_WHITE = 255
_BLACK = 0
_GREY = 128
# A pixel is hidden by a background if each of its channels is this near.
_MIN_CONTRAST = 40
# Highlights and small details may be hidden, so that most cut-outs stay on white.
_MAX_HIDDEN_SHARE = 0.2


def on_background(colours: Image.Image, alpha: Image.Image, background: str) -> Image.Image:
    """An sRGB image laid over a plain background."""
    if background == "white":
        level = _WHITE
    else:
        level = _contrasting_level(colours, alpha)
    canvas = Image.new("RGB", colours.size, (level, level, level))
    canvas.paste(colours, mask=alpha)
    return canvas


def _contrasting_level(colours: Image.Image, alpha: Image.Image) -> int:
    """The first of white, black and grey that hides little of the image, or else the best one."""
    opacity = np.asarray(alpha)
    if opacity.min() == 255:
        return _WHITE  # Nothing shows through.
    channels = [np.asarray(channel) for channel in colours.split()]
    darkest = np.minimum.reduce(channels)
    lightest = np.maximum.reduce(channels)
    hidden_opacity = {}
    for level in (_WHITE, _BLACK, _GREY):
        is_hidden = (darkest > level - _MIN_CONTRAST) & (lightest < level + _MIN_CONTRAST)
        hidden_opacity[level] = int(opacity[is_hidden].sum())
        if hidden_opacity[level] <= _MAX_HIDDEN_SHARE * opacity.sum():
            return level
    return min(hidden_opacity, key=hidden_opacity.__getitem__)
