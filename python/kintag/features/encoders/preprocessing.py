"""How a photo is resized and scaled for a network."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from PIL import Image

from kintag.arrays import Bytes
from kintag.errors import InputError
from kintag.pixels import Photo

SETTINGS_FILE = "preprocessor_config.json"
PROCESSOR_FILE = "processor_config.json"
"""Where transformers 5 saves a processor of images and texts, with the settings in one field."""


def settings_file(folder: Path) -> Path:
    """Return the path of the preprocessing settings in `folder`. The file may not exist."""
    if not (folder / SETTINGS_FILE).exists():
        with suppress(OSError):
            if b'"image_processor"' in (folder / PROCESSOR_FILE).read_bytes():
                return folder / PROCESSOR_FILE
    return folder / SETTINGS_FILE


@dataclass(frozen=True)
class Preprocessing:
    """The whole photo is squashed to the network's size, since a crop could cut off a subject.

    A channel's byte then becomes (byte * scale - mean) / deviation.
    """

    width: int
    height: int
    scale: float
    mean: tuple[float, ...]
    deviation: tuple[float, ...]
    resampling: str = "bicubic"

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read the size and scaling that the network in `folder` was published with."""
        try:
            settings = json.loads(settings_file(folder).read_bytes())
            settings = settings.get("image_processor", settings)
            width, height = _input_size(settings)
            scale = 1.0
            if settings.get("do_rescale", True):
                scale = float(settings.get("rescale_factor", 1 / 255))
            if not settings.get("do_normalize", True):
                return cls(width, height, scale, _per_channel(0), _per_channel(1))
            mean = _per_channel(settings["image_mean"])
            deviation = _per_channel(settings["image_std"])
            return cls(width, height, scale, mean, deviation)
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(
                f"{folder} holds no image encoder: it needs a {SETTINGS_FILE} "
                f"or {PROCESSOR_FILE} with size, image_mean and image_std"
            ) from error

    def at(self, side: int | None) -> Self:
        """Return these settings for a square of `side` pixels, or unchanged if it is None."""
        if not side:
            return self
        return replace(self, width=side, height=side)

    def resize(self, photo: Photo) -> Bytes:
        """Return the photo's pixels in the shape (height, width, 3)."""
        side = max(self.width, self.height)
        if side > photo.decoding.working_size:
            photo = Photo(photo.source, replace(photo.decoding, working_size=side))
        return np.asarray(photo.picture.resize((self.width, self.height), Image.Resampling.BICUBIC))


def _input_size(settings: dict[str, Any]) -> tuple[int, int]:
    """Return the width and height. transformers writes them in several forms."""
    if settings.get("do_center_crop") and settings.get("crop_size"):
        size = settings["crop_size"]
    else:
        size = settings["size"]
    if not isinstance(size, dict):
        return int(size), int(size)
    width = size.get("width") or size["shortest_edge"]
    height = size.get("height") or size["shortest_edge"]
    return int(width), int(height)


def _per_channel(values: float | list[float]) -> tuple[float, ...]:
    return tuple(float(value) for value in np.broadcast_to(values, 3))
