"""Finds out whether a raw file and a photo of the same name are one shot.

The name alone does not say: a camera's counter wraps, and two cameras may count alike. A decision
on a tile reaches all its files, so in doubt the answer is no.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import ExifTags, Image, ImageFilter

from kintag._core.photo import Metadata, read_date
from kintag.arrays import Flags, Floats
from kintag.data.captures import HOURS
from kintag.errors import ImageError
from kintag.keywords.limits import METADATA_BYTES
from kintag.pixels import Photo

_LONGEST_DELAY = timedelta(seconds=1)  # The second may turn between a shot's two files.

# Pictures are compared at this many pixels long. A crop may keep as little as 65% of a side.
_SIDE = 64
_CROP_SCALES = 0.97 ** np.arange(15)
_FEWEST_PIXELS = 800  # Fewer could correlate by luck.
# Of 606 pairs of different photos of one kind of scene or one object, none had edges that
# correlated above 0.39. Nine in ten brightened or cropped copies of 80 photos pass both tests.
_LEAST_EDGE_CORRELATION = 0.55
_LEAST_GREY_CORRELATION = 0.9


def stem_of(name: str) -> str:
    """Return what namesakes share: a path without its extension, in lower case."""
    return name.rpartition(".")[0].lower()


class Namesake(NamedTuple):
    """A photo, and the raw files whose paths differ from its own only in the extension."""

    photo: int
    raws: list[int]


def namesakes_of_raws(names: Sequence[str], is_raw: Flags) -> dict[str, list[Namesake]]:
    """Return the namesakes of raw files by stem.

    A raw file gets only those before it, so that each pair is listed once.
    """
    if not is_raw.any():
        return {}
    stems = list(map(stem_of, names))
    raws_by_stem = defaultdict(list)
    for raw in np.flatnonzero(is_raw).tolist():
        raws_by_stem[stems[raw]].append(raw)

    namesakes = defaultdict(list)
    for photo, stem in enumerate(stems):
        raws = [raw for raw in raws_by_stem.get(stem, []) if raw < photo or not is_raw[photo]]
        if raws:
            namesakes[stem].append(Namesake(photo, raws))
    return dict(namesakes)


def are_one_shot(raw: Path, namesake: Path) -> bool:
    """Decide by the camera's clock if both files have it, and otherwise by their pictures."""
    raw_time = _camera_time(raw)
    other_time = _camera_time(namesake)
    if raw_time is None or other_time is None:
        return bool(_show_one_picture(raw, namesake))
    if abs(raw_time - other_time) > _LONGEST_DELAY:
        # A photo manager corrects a JPEG's time in the file, and a raw file's in its sidecar.
        return _have_one_corrected_time(raw, namesake) and bool(_show_one_picture(raw, namesake))
    if raw_time.second == 0:  # Someone may have typed this time into a whole batch of scans.
        return _show_one_picture(raw, namesake) is not False
    return True


def _camera_time(file: Path) -> datetime | None:
    """Return the time in the file's own EXIF, unless the clock was never set."""
    try:
        exif = Metadata.of_path(file, METADATA_BYTES).exif
        date = read_date(exif.get(ExifTags.Base.DateTimeOriginal, b"").decode("latin-1"))
        if date is None or date.is_unset:
            return None
        return datetime.fromisoformat(date.clock)
    except (OSError, ValueError):
        return None


def _have_one_corrected_time(first: Path, second: Path) -> bool:
    """Return whether the capture times agree, in which a sidecar's date overrules the file's."""
    try:
        hours_apart = abs(Photo(first).capture[HOURS] - Photo(second).capture[HOURS])
    except ImageError:
        return False
    return bool(hours_apart <= _LONGEST_DELAY / timedelta(hours=1))


def _show_one_picture(first: Path, second: Path) -> bool | None:
    """Return whether the pictures differ only in tone and crop, or None if one cannot be read."""
    try:
        one = Image.fromarray(Photo(first).pixels).convert("L")
        other = Image.fromarray(Photo(second).pixels).convert("L")
    except ImageError:
        return None
    return _is_crop_of(one, other) or _is_crop_of(other, one)


def _is_crop_of(whole: Image.Image, part: Image.Image) -> bool:
    """Slide `part` over `whole` at several sizes, and look for a place where they agree."""
    whole = _scaled(whole, _SIDE / max(whole.size))
    whole_edges = _edges(whole)
    scale_to_fit = min(whole.width / part.width, whole.height / part.height)
    for scale in _CROP_SCALES:
        small = _scaled(part, scale_to_fit * scale)
        if small.width * small.height < _FEWEST_PIXELS:
            break
        correlations = _edge_correlations(whole_edges, _edges(small))
        if correlations.max() < _LEAST_EDGE_CORRELATION:
            continue

        # One fence can account for the edges, so light and shade must agree as well.
        top, left = divmod(int(correlations.argmax()), correlations.shape[1])
        window = whole.crop((left, top, left + small.width, top + small.height))
        greys = np.array([window, small]).reshape(2, -1)
        if np.corrcoef(greys)[0, 1] >= _LEAST_GREY_CORRELATION:
            return True
    return False


def _scaled(picture: Image.Image, scale: float) -> Image.Image:
    size = (max(1, round(picture.width * scale)), max(1, round(picture.height * scale)))
    return picture.resize(size, Image.Resampling.BILINEAR)


def _edges(grey: Image.Image) -> Floats:
    """Compare each pixel with its neighbours in its row, and with those in its column.

    Returns:
        An array (2, height, width) that is near 1 for lighter and -1 for darker. A tone curve
        hardly changes it.
    """
    neighbours = [grey.filter(ImageFilter.BoxBlur(radii)) for radii in ((2, 0), (0, 2))]
    return np.asarray(np.tanh(np.asarray(grey, np.float32) - np.array(neighbours)))


def _edge_correlations(whole: Floats, part: Floats) -> Floats:
    """Return the correlation for each place of `part` in `whole`.

    It is the lower of the two directions, since any two horizons agree in one.
    """
    # The axes are the window's place (i, j), the direction (d), and the pixel (k, l).
    windows = sliding_window_view(whole, part.shape)[0]
    products = np.einsum("ijdkl,dkl->ijd", windows, part)
    squares = np.einsum("ijdkl,ijdkl->ijd", windows, windows) * np.square(part).sum(axis=(1, 2))
    correlations = products / np.sqrt(squares + _FEWEST_PIXELS)  # Blank pictures give 0.
    return np.asarray(correlations.min(axis=2))
