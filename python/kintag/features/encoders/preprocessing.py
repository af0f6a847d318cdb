"""How a photo is put to a network."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from kintag.arrays import Bytes
from kintag.errors import InputError
from kintag.pixels import Photo

SETTINGS_FILE = "preprocessor_config.json"
PROCESSOR_FILE = "processor_config.json"
"""Where transformers 5 saves a processor of images and texts, with the settings in one field."""


def settings_file(folder: Path) -> Path:
    """The file that says how the network in `folder` takes photos. It may not exist."""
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
        """The size and scaling that the network in `folder` was published with."""
        try:
            settings = json.loads(settings_file(folder).read_bytes())
            settings = settings.get("image_processor", settings)
            cropped = settings.get("do_center_crop") and settings.get("crop_size")
            size = cropped or settings["size"]
            sides = size if isinstance(size, dict) else {"shortest_edge": size}
            width, height = (
                int(sides.get(side) or sides["shortest_edge"]) for side in ("width", "height")
            )
            rescaled, normalised = (settings.get(f"do_{x}", True) for x in ("rescale", "normalize"))
            return cls(
                width,
                height,
                float(settings.get("rescale_factor", 1 / 255)) if rescaled else 1.0,
                _per_channel(settings["image_mean"] if normalised else 0),
                _per_channel(settings["image_std"] if normalised else 1),
            )
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(
                f"{folder} holds no image encoder: it needs a {SETTINGS_FILE} "
                f"or {PROCESSOR_FILE} with size, image_mean and image_std"
            ) from error

    def at(self, side: int | None) -> Self:
        """The same for a square of `side` pixels, if that is given."""
        return replace(self, width=side, height=side) if side else self

    def resize(self, photo: Photo) -> Bytes:
        """The photo in the shape (height, width, 3)."""
        side = max(self.width, self.height)
        if side > photo.decoding.working_size:
            photo = Photo(photo.source, replace(photo.decoding, working_size=side))
        return np.asarray(photo.picture.resize((self.width, self.height), Image.Resampling.BICUBIC))


def _per_channel(values: float | list[float]) -> tuple[float, ...]:
    return tuple(float(value) for value in np.broadcast_to(values, 3))
