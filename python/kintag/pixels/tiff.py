"""TIFF files, and telling them from the camera raw files that share their structure."""

from PIL import Image
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

from kintag.pixels.common_formats import WholeFile
from kintag.pixels.jpeg import checked_header, whole_jpeg
from kintag.pixels.limits import check_size
from kintag.pixels.orientation import metadata_of, orientation_in
from kintag.pixels.refusals import CUT_SHORT, UnreadableError
from kintag.pixels.stored import Stored

_BIG_TIFF = b"+"
_SEPARATE_PLANES = 2
# The most bytes that one byte can stand for.
_BEST_RATIO = {"raw": 1, "packbits": 64, "tiff_adobe_deflate": 1032, "tiff_lzw": 2560}
_YCBCR = 6


def is_camera_raw(data: bytes) -> bool:
    """Whether the first image is only a preview of a sensor's data."""
    file = _exact(data)
    tags = ImageFileDirectory_v2(data[: 16 if _BIG_TIFF in data[2:4] else 8])
    file.seek(tags.next)
    tags.load(file)
    is_preview = tags.get(Tag.NewSubfileType) == 1 and Tag.SubIFDs in tags and Tag.Make in tags
    return is_preview or Tag.DNGVersion in tags


def decode_tiff(data: bytes) -> Stored:
    """Decode the first page. Pillow turns it upright if a tag says how."""
    file = _exact(data)
    image = TiffImageFile(file)
    check_size(*image.size)
    check_strips(image, data)
    tags, in_xmp = image.tag_v2, metadata_of({"xmp": image.info.pop("xmp", None)})
    orientation = 1 if tags.get(Tag.Orientation) else orientation_in(*in_xmp)
    # Loading would follow these into a camera's notes, and stop at any damage there.
    exif = image.getexif()
    for directory in {IFD.Exif, IFD.GPSInfo, IFD.Interop}.intersection(exif):
        del exif[directory]
    # Pillow applies its own limit on pixels only to memory that it allocates itself.
    image.im = Image.new(image.mode, (tags[Tag.ImageWidth], tags[Tag.ImageLength]), None).im
    file.allows_short_reads = True
    image.load()
    return Stored(image, orientation, image.info.get("icc_profile"))


def check_strips(image: TiffImageFile, data: bytes) -> None:
    """Refuse a page whose strips or tiles cannot fill it. Pillow would leave the rest black."""
    tags, compression = image.tag_v2, image.info["compression"]
    if compression == "tiff_jpeg":  # The first form of JPEG in TIFF has a layout of its own.
        return
    width, height = tags[Tag.ImageWidth], tags[Tag.ImageLength]
    starts = tags.get(Tag.StripOffsets) or tags.get(Tag.TileOffsets, ())
    lengths = tags.get(Tag.StripByteCounts) or tags.get(Tag.TileByteCounts, ())
    rows = tags.get(Tag.TileLength) or tags.get(Tag.RowsPerStrip) or height
    needed = -(-height // rows) * -(-width // (tags.get(Tag.TileWidth) or width))
    if tags.get(Tag.PlanarConfiguration) == _SEPARATE_PLANES:
        needed *= len(image.getbands())
    # YCbCr can keep its colours at a lower resolution.
    channels = 1 if tags.get(Tag.PhotometricInterpretation) == _YCBCR else len(image.getbands())
    size = width * height * channels * tags.get(Tag.BitsPerSample, [1])[0] // 8
    if len(starts) < needed or size > len(data) * _BEST_RATIO.get(compression, size):
        raise UnreadableError(CUT_SHORT)
    ends = [start + length for start, length in zip(starts, lengths, strict=False)]
    if compression != "raw" and max(ends, default=0) > len(data):  # libtiff would print that.
        raise UnreadableError(CUT_SHORT)
    if compression == "jpeg" and len(ends) >= needed:
        tables = tags.get(Tag.JPEGTables, b"\xff\xd8").removesuffix(b"\xff\xd9")
        last = tables + data[starts[needed - 1] + 2 : ends[needed - 1]]
        if header := checked_header(last):
            whole_jpeg(last)
            if header.height <= (height - 1) % rows:
                raise UnreadableError(CUT_SHORT)


def _exact(data: bytes) -> WholeFile:
    """Pillow only warns of a directory that is cut short."""
    file = WholeFile(data)
    file.allows_short_reads = False
    return file
