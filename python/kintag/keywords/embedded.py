"""The XMP, IPTC and EXIF inside a photo's file, as the core finds them."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from kintag._core.photo import Metadata
from kintag.keywords.limits import METADATA_BYTES, too_large

# The core keeps only the tags that `is_kept` lists, in its photo/metadata/tiff.rs.
EXIF_TAGS = DESCRIPTION, ARTIST, RATING, COPYRIGHT, USER_COMMENT = 270, 315, 18246, 33432, 37510
WINDOWS_TAGS = XP_TITLE, XP_COMMENT, XP_AUTHOR, XP_KEYWORDS, XP_SUBJECT = range(40091, 40096)

JPEG_XMP = b"http://ns.adobe.com/xap/1.0/\0"
JPEG_EXIF = b"Exif\0\0"


@dataclass
class EmbeddedMetadata:
    """A photo's metadata, still in bytes.

    Attributes:
        packets: XMP.
        datasets: The values in the IPTC, by their record and number.
        iptc_digest: The MD5 of the IPTC, as the last program to write both it and XMP left it.
        exif: The values of those tags that hold keywords or dates, or have a name in XMP.
        is_big_endian: The byte order of those values.
        source: The core's reading, if there is a file.
    """

    packets: list[bytes] = field(default_factory=list)
    iptc: bytes = b""
    datasets: dict[tuple[int, int], list[bytes]] = field(default_factory=dict)
    iptc_digest: bytes = b""
    exif: dict[int, bytes] = field(default_factory=dict)
    is_big_endian: bool = False
    source: Metadata | None = None

    @classmethod
    def read(cls, photo: Path) -> Self:
        """Read a photo's metadata. A damaged file gives what lies before the damage."""
        return cls._of(Metadata.of_path(photo, METADATA_BYTES))

    @classmethod
    def of_bytes(cls, photo: bytes) -> Self:
        """Read the metadata of a photo's file that is in memory."""
        return cls._of(Metadata.of_bytes(photo, METADATA_BYTES))

    @classmethod
    def _of(cls, found: Metadata) -> Self:
        if found.is_too_large:
            raise too_large()
        return cls(
            found.packets,
            found.iptc,
            found.datasets,
            found.iptc_digest,
            found.exif,
            found.is_big_endian,
            found,
        )

    def position(self) -> tuple[float, float] | None:
        """Degrees north and east, if the EXIF says where it was taken."""
        if self.source is None or not self.source.has_position:
            return None
        _, north, east = self.source.capture([], "", [])
        if math.isnan(north):
            return None
        return north, east
