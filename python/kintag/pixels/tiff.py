"""TIFF files, and telling them from the camera raw files that share their structure."""

import io
import math
import os
from typing import IO

from PIL import Image
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

from kintag.pixels.decoded import DecodedImage
from kintag.pixels.jpeg import checked_header, complete_jpeg
from kintag.pixels.limits import check_size
from kintag.pixels.orientation import metadata_of, orientation_in
from kintag.pixels.refusals import CUT_SHORT, UnreadableError
from kintag.pixels.strict_files import StrictBytes, StrictFile
from kintag.pixels.uncompressed import read_reduced

_BIG_TIFF = b"+"
_SEPARATE_PLANES = 2
_YCBCR = 6
# The most bytes of pixels that one byte of the file can stand for.
_BEST_COMPRESSION = {"raw": 1, "packbits": 64, "tiff_adobe_deflate": 1032, "tiff_lzw": 2560}


def is_camera_raw(file: StrictBytes | StrictFile) -> bool:
    """Whether the first image is only a preview of a sensor's data."""
    header = file.read(8)
    if _BIG_TIFF in header[2:4]:
        header += file.read(8)
    tags = ImageFileDirectory_v2(header)
    file.seek(tags.next)
    tags.load(file)
    is_preview = tags.get(Tag.NewSubfileType) == 1 and Tag.SubIFDs in tags and Tag.Make in tags
    return is_preview or Tag.DNGVersion in tags


def decode_tiff(data: bytes, working_size: int) -> DecodedImage:
    """Decode the first page."""
    file = StrictBytes(data)  # Pillow only warns of a directory that is cut short.
    opened, orientation = _open(file)
    if decoded := _read_if_uncompressed(opened, orientation, working_size):
        return decoded

    if opened.tag_v2.get(Tag.Orientation):
        orientation = 1  # Pillow applies this tag as it loads.
    # Pillow applies its own limit on pixels only to memory that it allocates itself.
    opened.im = Image.new(opened.mode, _stored_size(opened), None).im
    file.allows_short_reads = True
    opened.load()
    return DecodedImage(opened, orientation, opened.info.get("icc_profile"))


def stream_tiff(path: str, working_size: int) -> DecodedImage | None:
    """Decode an uncompressed TIFF straight from disk. None for any other TIFF."""
    with StrictFile(io.FileIO(path)) as file:
        if is_camera_raw(file):
            return None
        file.seek(0)
        return _read_if_uncompressed(*_open(file), working_size)


def _open(file: StrictBytes | StrictFile) -> tuple[TiffImageFile, int]:
    """The first page, checked but not loaded, and its orientation."""
    opened = TiffImageFile(file)
    check_size(*opened.size)
    check_strips(opened, file)
    xmp = opened.info.pop("xmp", None)  # Or Pillow would apply its orientation too.
    orientation = opened.tag_v2.get(Tag.Orientation) or orientation_in(*metadata_of({"xmp": xmp}))
    # Loading would follow these into a camera's notes, and stop at any damage there.
    exif = opened.getexif()
    for directory in {IFD.Exif, IFD.GPSInfo, IFD.Interop}.intersection(exif):
        del exif[directory]
    return opened, orientation


def _read_if_uncompressed(
    opened: TiffImageFile, orientation: int, working_size: int
) -> DecodedImage | None:
    raster = read_reduced(opened, _stored_size(opened), orientation, working_size)
    if raster is None:
        return None
    return DecodedImage(raster, orientation, opened.info.get("icc_profile"), is_reduced=True)


def _stored_size(opened: TiffImageFile) -> tuple[int, int]:
    """Pillow's `size` is that of the upright image."""
    return opened.tag_v2[Tag.ImageWidth], opened.tag_v2[Tag.ImageLength]


def check_strips(opened: TiffImageFile, file: IO[bytes]) -> None:
    """Refuse a page whose strips or tiles cannot fill it. Pillow would leave the rest black."""
    tags = opened.tag_v2
    compression = opened.info["compression"]
    if compression == "tiff_jpeg":  # The first form of JPEG in TIFF has a layout of its own.
        return
    file_size = file.seek(0, os.SEEK_END)
    width, height = _stored_size(opened)
    starts = tags.get(Tag.StripOffsets) or tags.get(Tag.TileOffsets, ())
    lengths = tags.get(Tag.StripByteCounts) or tags.get(Tag.TileByteCounts, ())
    strip_height = tags.get(Tag.TileLength) or tags.get(Tag.RowsPerStrip) or height
    strip_width = tags.get(Tag.TileWidth) or width
    strips_needed = -(-height // strip_height) * -(-width // strip_width)
    channels = len(opened.getbands())
    if tags.get(Tag.PlanarConfiguration) == _SEPARATE_PLANES:
        strips_needed *= channels
    if len(starts) < strips_needed:
        raise UnreadableError(CUT_SHORT)

    if tags.get(Tag.PhotometricInterpretation) == _YCBCR:
        channels = 1  # The other two may have a lower resolution.
    pixel_bytes = width * height * channels * tags.get(Tag.BitsPerSample, [1])[0] // 8
    if pixel_bytes > file_size * _BEST_COMPRESSION.get(compression, math.inf):
        raise UnreadableError(CUT_SHORT)
    ends = [start + length for start, length in zip(starts, lengths, strict=False)]
    if compression != "raw" and max(ends, default=0) > file_size:  # libtiff would print that.
        raise UnreadableError(CUT_SHORT)

    if compression == "jpeg" and len(ends) >= strips_needed:
        file.seek(starts[strips_needed - 1])
        last_strip = file.read(lengths[strips_needed - 1])
        shared_tables = tags.get(Tag.JPEGTables, b"\xff\xd8").removesuffix(b"\xff\xd9")
        rows_needed = (height - 1) % strip_height + 1
        _check_jpeg_strip(shared_tables + last_strip[2:], rows_needed)


def _check_jpeg_strip(jpeg: bytes, rows_needed: int) -> None:
    if header := checked_header(jpeg):
        complete_jpeg(jpeg)
        if header.height < rows_needed:
            raise UnreadableError(CUT_SHORT)
