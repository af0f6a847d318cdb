"""The dates in a new sidecar.

Immich drops all of a photo's own dates, with their time zone, if its sidecar has any date. So a
sidecar must say when the photo was taken as exactly as the photo does. If it had only the day of
scanning, or a day without its time, the photo would move there. It reads each file's time zone
from that file alone: from an offset, or else from a position.
"""

import re

from kintag._core.photo import Date, read_date
from kintag.keywords.fields import Field
from kintag.keywords.legacy import LegacyMetadata
from kintag.keywords.parsing import BASIC, EXIF, PHOTOSHOP
from kintag.keywords.xmp import Document

_TAKEN = Field("exif", "DateTimeOriginal", EXIF, "text")
_CREATED = Field("photoshop", "DateCreated", PHOTOSHOP, "text")
_DIGITIZED = Field("xmp", "CreateDate", BASIC, "text")
_PROPERTIES = (_TAKEN, _CREATED, _DIGITIZED, Field("exif", "DateTimeDigitized", EXIF, "text"))
# Immich takes these for the date too, if a sidecar has no better one.
_LAST_RESORTS = (
    Field("exif", "GPSTimeStamp", EXIF, "text"),
    Field("pdf", "CreationDate", "http://ns.adobe.com/pdf/1.3/", "text"),
)
_LATITUDE = Field("exif", "GPSLatitude", EXIF, "text")
_LONGITUDE = Field("exif", "GPSLongitude", EXIF, "text")

# The tags of a date and time, of its fraction of a second, and of its offset from UTC.
_EXIF_TAKEN = (36867, 37521, 36881)
_EXIF_DIGITIZED = (36868, 37522, 36882)

_IPTC_DAY = 55
_IPTC_TIME = 60

# Programs make midnight of a day without a time, and second 0 of a time without seconds.
_PADDING = re.compile(r"(T00:00)?:00(\.0+)?$")


def copy_dates(document: Document, legacy: LegacyMetadata, corrections: list[Document]) -> None:
    """Give a new sidecar the dates of the photo's EXIF and IPTC.

    Args:
        document: The sidecar, with the XMP that it has taken over.
        corrections: Other sidecars of the photo, whose dates overrule the photo's own.
    """
    stated = {field: _stated(document, field) for field in _PROPERTIES}
    taken = _in_exif(legacy, _EXIF_TAKEN)
    digitized = _in_exif(legacy, _EXIF_DIGITIZED)
    in_iptc = _in_iptc(legacy)
    corrected = [_stated(other, field) for other in corrections for field in (_TAKEN, _CREATED)]

    wanted = dict(stated)
    wanted[_CREATED] = stated[_CREATED] or in_iptc
    wanted[_TAKEN] = _most_trusted([*corrected, taken, stated[_TAKEN]])
    has_date = any(stated.values()) or any(map(document.texts, _LAST_RESORTS))
    if has_date and digitized and not wanted[_TAKEN]:
        wanted[_DIGITIZED] = digitized  # Programs then take this one, and prefer EXIF's.

    # Without a date in the sidecar, Immich keeps the photo's own date and zone.
    position = None
    if not (taken and taken.offset):
        position = legacy.position()
    if not (has_date or in_iptc) and (position or (taken and taken.is_unset)):
        return
    if position and not document.texts(_LATITUDE):  # Immich derives the zone from it.
        north, east = position
        document.set_property(_LATITUDE, [_coordinate(north, "N", "S")])
        document.set_property(_LONGITUDE, [_coordinate(east, "E", "W")])

    known_dates = list(filter(None, [taken, in_iptc, digitized, *stated.values()]))
    for field, date in wanted.items():
        if date is None:
            continue
        for other in known_dates:
            # The time of taking is the one that counts, so it keeps even a midnight.
            if _refines(other, date, may_be_padded=field is not _TAKEN):
                date = other
        if date != stated[field]:
            document.set_property(field, [date.clock + date.offset])


def _coordinate(degrees: float, positive: str, negative: str) -> str:
    """A latitude or longitude as XMP spells it, in whole degrees and minutes: `60,23.478000N`."""
    whole, minutes = divmod(round(abs(degrees) * 60, 6), 60)
    hemisphere = positive
    if degrees < 0:
        hemisphere = negative
    return f"{whole:.0f},{minutes:.6f}{hemisphere}"


def _most_trusted(dates: list[Date | None]) -> Date | None:
    """The first date from a clock that was set, or else the first: 1 January 1980 may be meant."""
    return min(filter(None, dates), key=lambda date: date.is_unset, default=None)


def _refines(date: Date, other: Date, *, may_be_padded: bool) -> bool:
    """Whether `date` says all that `other` does."""
    meant = other.clock
    if may_be_padded:
        meant = _PADDING.sub("", meant)
    is_within = date.clock.startswith(meant)
    is_as_exact = len(date.clock) >= len(other.clock)
    is_as_real = other.is_unset or not date.is_unset
    return is_within and is_as_exact and is_as_real and other.offset in ("", date.offset)


def _stated(document: Document, field: Field) -> Date | None:
    return read_date("".join(document.texts(field)[:1]))


def _in_exif(legacy: LegacyMetadata, tags: tuple[int, int, int]) -> Date | None:
    clock, fraction, offset = ("".join(legacy.exif(tag).entries) for tag in tags)
    if fraction.isdecimal():
        clock += f".{fraction}"
    return read_date(clock + offset)


def _in_iptc(legacy: LegacyMetadata) -> Date | None:
    day, time = ("".join(legacy.iptc(dataset).entries[:1]) for dataset in (_IPTC_DAY, _IPTC_TIME))
    return read_date(f"{day}T{time}")
