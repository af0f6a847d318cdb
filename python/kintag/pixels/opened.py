"""Loading an image that the caller has only opened, with the checks that its file would get."""

from io import BytesIO

from PIL import ImageFile
from PIL.TiffImagePlugin import TiffImageFile

from kintag.pixels.jpeg import checked_header, complete_jpeg
from kintag.pixels.png import check_rows
from kintag.pixels.refusals import CLOSED, UnreadableError
from kintag.pixels.tiff import check_strips


def load_opened(image: ImageFile.ImageFile) -> None:
    """Load from a copy. Pillow would map the file, and crash if another program shortened it."""
    name = image.filename
    file = image.fp
    if file is None or getattr(file, "closed", False):
        raise UnreadableError(CLOSED)
    copy = file
    # A copy for each page of a long file would take quadratic time.
    if image.format in ("JPEG", "MPO", "PNG", "TIFF") and image.tell() == 0:
        file.seek(0)
        data = file.read()
        if not ImageFile.LOAD_TRUNCATED_IMAGES:
            data = _checked(image, data)
        if image.format != "PNG":  # PNG's reader keeps its own reference to the file.
            copy = BytesIO(data)
    image.filename = ""
    image.fp = copy
    try:
        image.load()
    finally:
        image.filename = name
        if image.fp is not None:  # Pillow drops a file that it is done with.
            image.fp = file
        if getattr(copy, "closed", False):
            file.close()


def _checked(image: ImageFile.ImageFile, data: bytes) -> bytes:
    """The data to load from. A truncated file is refused."""
    if isinstance(image, TiffImageFile):
        check_strips(image, BytesIO(data))
    elif image.format == "PNG":
        check_rows(data)
    elif checked_header(data):
        return complete_jpeg(data)
    return data
