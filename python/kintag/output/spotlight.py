"""Drawing where a word is seen: the photo stays bright there, and is dimmed elsewhere."""

import base64
import io
import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from kintag.arrays import Floats
from kintag.collection.text import one_line
from kintag.errors import InputError
from kintag.files.drafts import check_writable, replacing
from kintag.pixels import Decoding, Photo

_BLUR_IN_CELLS = 0.6
# As fractions of the brightest spot: where the dimming starts to lift, is outlined, and ends.
_FIRST_LIGHT = 0.2
_OUTLINED_LIGHT = 0.45
_FULL_LIGHT = 0.6
_DARKEST = 0.65  # The opacity of black over the unlit parts.
_LINE_OPACITY = 0.8
_LINE_RADIUS = 1.2  # In pixels, like the sizes below.
_SIZE_FOR_PAGE = (800, 800)

_PANEL_SIDE = 640
_NARROWEST_PANEL = 360
_GAP = 20
_LABEL_HEIGHT = 62
_MOST_PANELS_IN_ONE_ROW = 3  # More than these are laid out in a square.
_BACKGROUND_COLOUR = "#151718"
_WORD_COLOUR = "#eceeef"
_NOTE_COLOUR = "#a6acb2"
# Pillow's own font has little more than ASCII. These come with macOS, Windows and Linux.
_FONTS = ("Arial Unicode.ttf", "segoeui.ttf", "DejaVuSans.ttf", "NotoSans-Regular.ttf")
_SOFTWARE = "kintag explain"

_Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


class Panel(NamedTuple):
    """One word's part of a picture.

    Attributes:
        note: What is written under the word.
        heat: Its heat map, or None to leave the photo as it is.
    """

    word: str
    note: str
    heat: Floats | None


def shade(heat: Floats, size: tuple[int, int]) -> Image.Image:
    """Return a translucent layer that dims a photo wherever its heat map is low."""
    light = _brightness(heat, size)
    eased = ((light - _FIRST_LIGHT) / (_FULL_LIGHT - _FIRST_LIGHT)).clip(0, 1)
    darkness = _DARKEST * (1 - eased**2 * (3 - 2 * eased))  # Smoothstep.

    # Dimming alone does not show on a dark photo, so a white line goes round the light.
    slope = np.hypot(*np.gradient(np.pad(light, 1, "edge")))[1:-1, 1:-1]
    pixels_from_line = np.abs(light - _OUTLINED_LIGHT) / (slope + 1e-9)
    line = _LINE_OPACITY * (_LINE_RADIUS - pixels_from_line).clip(0, 1)
    opacity = line + darkness * (1 - line)
    grey_and_alpha = np.dstack([line / np.maximum(opacity, 1e-9), opacity])
    return Image.fromarray(np.rint(255 * grey_and_alpha).astype(np.uint8)).convert("RGBA")


def _brightness(heat: Floats, size: tuple[int, int]) -> Floats:
    """Return a brightness for each pixel, from 0 at the median cell to 1 at the hottest spot."""
    width, height = size
    # Squaring suppresses most stray cells of the background.
    cells = np.maximum(heat - np.median(heat), 0) ** 2
    if not cells.any():
        return np.ones((height, width), np.float32)
    light = _blur(height, len(cells)) @ cells @ _blur(width, len(cells)).T
    return np.asarray(light / light.max())


def _blur(pixels: int, cells: int) -> Floats:
    """Return (pixels, cells) Gaussian weights, which upsample cells along one side."""
    centres = (np.arange(pixels) + 0.5) * cells / pixels
    distances = centres[:, np.newaxis] - (np.arange(cells) + 0.5)
    weights = np.exp(-0.5 * (distances / _BLUR_IN_CELLS) ** 2)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def shade_address(heat: Floats) -> str:
    """Return the `shade` as a data URL, for a page to stretch over the photo."""
    png = io.BytesIO()
    shade(heat, _SIZE_FOR_PAGE).save(png, "PNG", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"


def check_picture_path(path: Path, photo: Path) -> None:
    """Refuse a path where saving would fail, or would destroy anything but an earlier picture."""
    if path.suffix.lower() != ".png":
        raise InputError(f"the picture is a PNG; give a name that ends in .png, not {path}")
    if not path.resolve().parent.is_dir():
        raise InputError(f"cannot save to {path}: the folder {path.parent} does not exist")
    if not path.exists():
        return
    if photo.exists() and path.samefile(photo):
        raise InputError(f"{path} is the photo itself; choose another name for the picture")
    if not _is_earlier_picture(path):
        raise InputError(f"{path} was not drawn by kintag; move it, or choose another name")
    check_writable(path)


def save_picture(path: Path, photo: Path, panels: Sequence[Panel]) -> None:
    """Draw the upright photo once for each panel, in rows."""
    upright = Image.fromarray(Photo(photo, Decoding(working_size=2 * _PANEL_SIDE)).pixels)
    scale = _PANEL_SIDE / max(upright.size)
    width, height = (max(1, round(scale * side)) for side in upright.size)
    upright = upright.resize((width, height), Image.Resampling.LANCZOS).convert("RGBA")

    columns = len(panels)
    if columns > _MOST_PANELS_IN_ONE_ROW:
        columns = math.ceil(math.sqrt(len(panels)))
    rows = math.ceil(len(panels) / columns)
    panel_width = max(width, _NARROWEST_PANEL)
    column_step = panel_width + _GAP
    row_step = height + _LABEL_HEIGHT + _GAP
    sheet_size = (_GAP + columns * column_step, _GAP + rows * row_step)
    sheet = Image.new("RGB", sheet_size, _BACKGROUND_COLOUR)
    draw = ImageDraw.Draw(sheet)
    word_font = _font(24)
    note_font = _font(17)
    for number, panel in enumerate(panels):
        row, column = divmod(number, columns)
        left = _GAP + column * column_step
        top = _GAP + row * row_step
        shown = upright
        if panel.heat is not None:
            shown = Image.alpha_composite(upright, shade(panel.heat, upright.size))
        sheet.paste(shown, (left, top))
        word = _shortened(panel.word, word_font, panel_width)
        note = _shortened(panel.note, note_font, panel_width)
        draw.text((left, top + height + 8), word, _WORD_COLOUR, word_font)
        draw.text((left, top + height + 40), note, _NOTE_COLOUR, note_font)

    signature = PngInfo()
    signature.add_text("Software", _SOFTWARE)
    with replacing(path, like=photo) as draft:
        sheet.save(draft, "PNG", pnginfo=signature)


def _is_earlier_picture(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with Image.open(path, formats=["PNG"]) as image:
            return image.info.get("Software") == _SOFTWARE
    except (OSError, ValueError, Image.DecompressionBombError):
        return not path.stat().st_size


def _font(size: int) -> _Font:
    for name in _FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)


def _shortened(text: str, font: _Font, width: int) -> str:
    """Return the text on one line, cut with an ellipsis if it is wider than `width` pixels."""
    text = one_line(text)[:width]  # No letter is narrower than a pixel.
    if font.getlength(text) <= width:
        return text
    while font.getlength(f"{text}...") > width:
        text = text[:-1]
    return f"{text}..."
