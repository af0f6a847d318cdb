"""One photo, decoded when first needed."""

import hashlib
import io
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageOps

from kintag.arrays import Bytes
from kintag.errors import ImageError
from kintag.files import PathLike
from kintag.pixels.decoding import Decoding

ImageLike: TypeAlias = PathLike | bytes | Image.Image | Bytes

_DEFAULT_DECODING = Decoding()
_FORMATS = ["JPEG", "PNG", "TIFF", "WEBP", "GIF", "BMP", "AVIF"]


class Photo:
    """A photo in any form, decoded lazily and once."""

    def __init__(self, image: ImageLike, decoding: Decoding = _DEFAULT_DECODING) -> None:
        self.source = image
        self.decoding = decoding

    @property
    def picture(self) -> Image.Image:
        """The upright RGB image, large enough for an encoder or a thumbnail."""
        if "_picture" not in vars(self):
            self._picture = self._decode()
        return self._picture

    @property
    def pixels(self) -> Bytes:
        """Upright RGB of shape (height, width, 3), no longer than the working size."""
        small = self.picture.copy()
        small.thumbnail((self.decoding.working_size,) * 2, Image.Resampling.BOX)
        return np.asarray(small)

    @property
    def digest(self) -> str:
        """The SHA-256 of the file, or of the picture if there is no file."""
        source = self.source
        if isinstance(source, np.ndarray | Image.Image):
            return hashlib.sha256(b"%dx%d" % self.picture.size + self.picture.tobytes()).hexdigest()
        try:
            data = source if isinstance(source, bytes) else Path(source).read_bytes()
        except OSError as error:
            raise ImageError(str(error)) from error
        return hashlib.sha256(data).hexdigest()

    def _decode(self) -> Image.Image:
        source = self.source
        try:
            if isinstance(source, np.ndarray):
                return Image.fromarray(source).convert("RGB")
            if isinstance(source, Image.Image):
                return ImageOps.exif_transpose(source).convert("RGB")
            file = io.BytesIO(source) if isinstance(source, bytes) else source
            with Image.open(file, formats=_FORMATS) as image:
                image.draft(None, (self.decoding.working_size,) * 2)
                return ImageOps.exif_transpose(image).convert("RGB")
        except (OSError, ValueError, TypeError, SyntaxError) as error:
            raise ImageError(str(error)) from error
