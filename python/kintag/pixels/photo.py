"""One photo, decoded when first needed."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from PIL import Image

from kintag._core.photo import Metadata, shrink
from kintag.arrays import Bytes
from kintag.errors import ImageError, cause_of
from kintag.files import PathLike
from kintag.files.paths import settled_status
from kintag.keywords.limits import METADATA_BYTES
from kintag.pixels.capture import Capture, capture_of
from kintag.pixels.decoded import DecodedImage
from kintag.pixels.decoding import Decoding
from kintag.pixels.formats import decode_file, read_file, refusing_bad_paths, stream_file
from kintag.pixels.in_memory import from_array, from_pillow
from kintag.pixels.limits import MAX_FILE_SIZE
from kintag.pixels.orientation import metadata_of
from kintag.pixels.refusals import UnreadableError
from kintag.pixels.rendering import render

ImageLike: TypeAlias = PathLike | bytes | BinaryIO | Mapping[str, Any] | Image.Image | Bytes
"""A path; a file's bytes; an open binary file; Hugging Face's dictionary of `bytes` and `path`; a
PIL image; or a uint8 array of shape (height, width[, channels])."""

PATH_TYPES = (str, PurePath, os.PathLike)
"""`PurePath` is named because testing for it is far quicker than for the abstract `PathLike`."""

_DEFAULT_DECODING = Decoding()
_CAPTURE = "kintag.capture"


def unwrapped(image: Any) -> Any:
    """The bytes or the path that an open file or a dictionary stands for. Others are returned."""
    if isinstance(image, PATH_TYPES):
        return image
    if isinstance(image, Mapping):
        return image.get("bytes") or image.get("path") or image
    if not hasattr(image, "read"):
        return image
    try:
        if hasattr(image, "seekable") and image.seekable():
            image.seek(0)  # As Pillow does, so that a file can be given twice.
        data = None
        if image.read(0) == b"":  # A file in text mode gives a str.
            data = image.read(MAX_FILE_SIZE + 1)
    except (OSError, ValueError) as error:
        raise ImageError(f"{getattr(image, 'name', 'an open file')}: {cause_of(error)}") from error
    if data is None or len(data) > MAX_FILE_SIZE:
        raise ImageError(f"expected a file in binary mode, of at most {MAX_FILE_SIZE >> 20} MiB")
    return data


class Photo:
    """A photo in any form, read and decoded lazily and once.

    Each property raises `ImageError`, with the path and the cause, if the photo is unreadable.
    """

    def __init__(self, image: ImageLike, decoding: Decoding = _DEFAULT_DECODING) -> None:
        self.source = image = unwrapped(image)
        self.decoding = decoding
        self.path: str | None = None
        if isinstance(image, PATH_TYPES):
            self.path = os.fsdecode(image)
        # functools.cached_property would make all threads share one lock before Python 3.12.
        self._data: bytes | None = None
        self._rendered: Image.Image | Bytes | None = None
        self._pixels: Bytes | None = None

    @property
    def picture(self) -> Image.Image:
        """The upright sRGB image, without metadata.

        A large photo is halved for as long as both sides keep the working size.
        """
        rendered = self._render()
        if isinstance(rendered, Image.Image):
            return rendered
        return Image.fromarray(rendered)

    @property
    def pixels(self) -> Bytes:
        """Upright sRGB of shape (height, width, 3), in C order, at most the working size long."""
        if self._pixels is None:
            pixels = np.asarray(self._render())
            longest = self.decoding.working_size
            height, width, _ = pixels.shape
            if (side := max(width, height)) > longest:
                size = (max(1, round(each * longest / side)) for each in (width, height))
                pixels = shrink(pixels, *size)
            self._pixels = pixels
        return self._pixels

    @property
    def identity(self) -> str:
        """A key for caches: a file's status if that has settled, or else a content digest."""
        if self.path is not None and (status := settled_status(self.path)):
            return status
        if isinstance(self.source, np.ndarray | Image.Image):
            return hashlib.sha256(b"%dx%d" % self.picture.size + self.picture.tobytes()).hexdigest()
        try:
            return hashlib.sha256(self._file()).hexdigest()
        except UnreadableError as cause:
            raise self._error(cause) from cause

    @property
    def capture(self) -> Capture:
        """When and where it was taken, by its sidecars and its own metadata.

        It is read afresh each time, and from a file without decoding it.
        """
        if isinstance(self.source, Image.Image) and _CAPTURE in self.source.info:
            detached: Capture = self.source.info[_CAPTURE]
            return detached
        try:
            return capture_of(self._metadata(), self.path)
        except UnreadableError as cause:
            raise self._error(cause) from cause

    def detached(self) -> Image.Image:
        """A copy of the picture that carries its capture, and outlives the source."""
        picture = self.picture.copy()
        picture.info[_CAPTURE] = self.capture
        return picture

    def _file(self) -> bytes:
        if self._data is None:
            if self.path is not None:
                self._data = read_file(self.path)
            elif isinstance(self.source, bytes | bytearray | memoryview):
                self._data = bytes(self.source)
            else:
                raise UnreadableError("expected a path, bytes, file, PIL image or uint8 array")
        return self._data

    def _metadata(self) -> Metadata:
        if isinstance(self.source, np.ndarray):
            return Metadata.of_bytes(b"", METADATA_BYTES)
        if isinstance(self.source, Image.Image):
            self._render()  # A PNG's metadata may follow its pixels.
            return Metadata.of_blocks(*metadata_of(self.source.info), METADATA_BYTES)
        if self.path is not None and self._data is None:
            with refusing_bad_paths():
                return Metadata.of_path(self.path, METADATA_BYTES)
        return Metadata.of_bytes(self._file(), METADATA_BYTES)

    def _render(self) -> Image.Image | Bytes:
        if self._rendered is None:
            try:
                self._rendered = render(self._decode(), self.decoding)
            except UnreadableError as cause:
                raise self._error(cause) from cause
        return self._rendered

    def _decode(self) -> DecodedImage:
        if isinstance(self.source, np.ndarray):
            return from_array(self.source)
        if isinstance(self.source, Image.Image):
            return from_pillow(self.source)
        size = self.decoding.working_size
        if self.path and self._data is None and (streamed := stream_file(self.path, size)):
            return streamed
        return decode_file(self._file(), self.path or "", size)

    def _error(self, cause: UnreadableError) -> ImageError:
        name = self.path or f"an image given as {type(self.source).__name__}"
        return ImageError(f"{name}: {cause}")
