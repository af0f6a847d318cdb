"""PNG, GIF, BMP, WebP and AVIF files.

Each is given to Pillow's class for it. `Image.open` would try whatever openers the program has
registered, and warn of large images.
"""

import io
from importlib import import_module

from PIL.ImageFile import ImageFile

from kintag.pixels.limits import UnreadableError, check_size
from kintag.pixels.orientation import orientation_of
from kintag.pixels.stored import Stored

CUT_SHORT = "the file is cut short"


class WholeFile(io.BytesIO):
    """Raises when read past its end, even if the program lets Pillow load truncated images."""

    allows_short_reads = True

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        if len(data) < (size or 0) and not (data and self.allows_short_reads):
            raise UnreadableError(CUT_SHORT)
        return data


def decode_common(data: bytes, plugin: str) -> Stored:
    """Decode the first frame. `plugin` is how Pillow's module and class for the format begin."""
    opener: type[ImageFile] = getattr(
        import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile"
    )
    if plugin == "Png":
        opener(WholeFile(data)).verify()  # Loading skips the checksums of the pixels.
    image = opener(WholeFile(data))
    check_size(*image.size)
    image.load()
    return Stored(image, orientation_of(image.info), image.info.get("icc_profile"))
