"""TIFF files, and telling them from the camera raw files that share their structure."""

from PIL import Image
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

from kintag.pixels.common_formats import CUT_SHORT, WholeFile
from kintag.pixels.limits import UnreadableError, check_size
from kintag.pixels.orientation import orientation_of
from kintag.pixels.stored import Stored

_BIG_TIFF = b"+"


class _FirstPage(TiffImageFile):
    """Loads pixels as they are stored, without Pillow's size warning or its reading of EXIF."""

    def _setup(self) -> None:
        self.orientation = self.tag_v2.pop(Tag.Orientation, None)
        super()._setup()

    def load_prepare(self) -> None:
        self.im = Image.new(self.mode, self.size).im
        super().load_prepare()

    def load_end(self) -> None:
        pass


def is_camera_raw(data: bytes) -> bool:
    """Whether the first image is only a preview of a sensor's data."""
    file = _exact(data)
    tags = ImageFileDirectory_v2(data[: 16 if _BIG_TIFF in data[2:4] else 8])
    file.seek(tags.next)
    tags.load(file)
    is_preview = tags.get(Tag.NewSubfileType) == 1 and Tag.SubIFDs in tags and Tag.Make in tags
    return is_preview or Tag.DNGVersion in tags


def decode_tiff(data: bytes) -> Stored:
    """Decode the first page."""
    file = _exact(data)
    image = _FirstPage(file)
    check_size(*image.size)
    if image.use_load_libtiff:  # It would print its complaint.
        tags = image.tag_v2
        starts = tags.get(Tag.StripOffsets) or tags.get(Tag.TileOffsets, ())
        lengths = tags.get(Tag.StripByteCounts) or tags.get(Tag.TileByteCounts, ())
        if any(start + length > len(data) for start, length in zip(starts, lengths, strict=False)):
            raise UnreadableError(CUT_SHORT)
    file.allows_short_reads = True
    image.load()
    orientation = image.orientation or orientation_of(image.info)
    return Stored(image, orientation, image.info.get("icc_profile"))


def _exact(data: bytes) -> WholeFile:
    """Pillow only warns of a directory that is cut short."""
    file = WholeFile(data)
    file.allows_short_reads = False
    return file
