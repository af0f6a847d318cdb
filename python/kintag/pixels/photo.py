"""One photo, decoded when first needed."""

import hashlib
import os
from typing import TypeAlias

import numpy as np
from PIL import Image

from kintag._core.photo import shrink
from kintag.arrays import Bytes
from kintag.errors import ImageError
from kintag.files import PathLike
from kintag.pixels.colour import as_bytes, as_srgb
from kintag.pixels.decoding import Decoding
from kintag.pixels.formats import decode_file, read_file
from kintag.pixels.in_memory import from_array, from_pillow
from kintag.pixels.limits import UnreadableError
from kintag.pixels.orientation import upright
from kintag.pixels.stored import Stored, reduction

ImageLike: TypeAlias = PathLike | bytes | Image.Image | Bytes
"""A path, a file's bytes, a PIL image, or a uint8 array of shape (height, width[, channels])."""

_DEFAULT_DECODING = Decoding()


class Photo:
    """A photo in any form, read and decoded lazily and once.

    Each property raises `ImageError`, with the path and the cause, if the photo is unreadable.
    """

    def __init__(self, image: ImageLike, decoding: Decoding = _DEFAULT_DECODING) -> None:
        self.source = image
        self.decoding = decoding
        self._path = os.fsdecode(image) if isinstance(image, str | os.PathLike) else None
        # functools.cached_property would make all threads share one lock before Python 3.12.
        self._data: bytes | None = None
        self._picture: Image.Image | None = None
        self._pixels: Bytes | None = None

    @property
    def picture(self) -> Image.Image:
        """The upright sRGB image, without metadata.

        A large photo is halved for as long as both sides keep the working size.
        """
        if self._picture is None:
            try:
                self._picture = self._render(self._decode())
            except UnreadableError as cause:
                raise self._error(cause) from cause
        return self._picture

    @property
    def pixels(self) -> Bytes:
        """Upright sRGB of shape (height, width, 3), in C order, at most the working size long."""
        if self._pixels is None:
            picture, longest = self.picture, self.decoding.working_size
            width, height = picture.size
            pixels = np.ndarray((height, width, 3), np.uint8, picture.tobytes())
            if (side := max(width, height)) > longest:
                size = (max(1, round(each * longest / side)) for each in (width, height))
                pixels = shrink(pixels, *size)
            self._pixels = pixels
        return self._pixels

    @property
    def digest(self) -> str:
        """The SHA-256 of the very bytes that are decoded, or of the picture if it has no file."""
        if isinstance(self.source, np.ndarray | Image.Image):
            return hashlib.sha256(b"%dx%d" % self.picture.size + self.picture.tobytes()).hexdigest()
        try:
            return hashlib.sha256(self._file()).hexdigest()
        except UnreadableError as cause:
            raise self._error(cause) from cause

    def _file(self) -> bytes:
        if self._data is None:
            if self._path is not None:
                self._data = read_file(self._path)
            elif isinstance(self.source, bytes | bytearray | memoryview):
                self._data = bytes(self.source)
            else:
                raise UnreadableError("expected a path, bytes, a PIL image or a uint8 array")
        return self._data

    def _decode(self) -> Stored:
        if isinstance(self.source, np.ndarray):
            return from_array(self.source)
        if isinstance(self.source, Image.Image):
            return from_pillow(self.source)
        return decode_file(self._file(), self._path or "", self.decoding.working_size)

    def _render(self, stored: Stored) -> Image.Image:
        try:
            image = upright(as_bytes(stored.image), stored.orientation)
        except (ValueError, TypeError) as error:
            raise UnreadableError(f"cannot convert its colours: {error}") from error
        if (factor := reduction(image.size, self.decoding.working_size)) > 1:
            image = image.reduce(factor)
        image = as_srgb(image, stored.profile)
        if image is self.source or type(image) is not Image.Image:
            image = image.copy()
        image.info = {}
        return image

    def _error(self, cause: UnreadableError) -> ImageError:
        name = self._path or f"an image given as {type(self.source).__name__}"
        return ImageError(f"{name}: {cause}")
