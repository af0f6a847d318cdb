"""The dates in a new sidecar.

Immich drops all of a photo's own dates, with their time zone, if its sidecar has any date. So a
sidecar must say when the photo was taken as exactly as the photo does. If it had only the day of
scanning, or a day without its time, the photo would move there.
"""

import re
from typing import NamedTuple

from kintag.keywords.fields import Field
from kintag.keywords.older_standards import OlderStandards
from kintag.keywords.parsing import BASIC, EXIF, PHOTOSHOP
from kintag.keywords.xmp import Document

_TAKEN = Field("exif", "DateTimeOriginal", EXIF, "text")
_CREATED = Field("photoshop", "DateCreated", PHOTOSHOP, "text")
_DIGITIZED = Field("xmp", "CreateDate", BASIC, "text")
_PROPERTIES = (_TAKEN, _CREATED, _DIGITIZED, Field("exif", "DateTimeDigitized", EXIF, "text"))

# The tags of a date and time, of its fraction of a second, and of its offset from UTC.
_EXIF_TAKEN, _EXIF_DIGITIZED = (36867, 37521, 36881), (36868, 37522, 36882)
_IPTC_DAY, _IPTC_TIME = 55, 60

# As XMP, EXIF or IPTC spells it. They put zeros or spaces for the parts that are unknown.
_DATE = re.compile(
    r"""
    (?P<year>[12]\d{3})
    (?: [-:/]? (?P<month>0[1-9]|1[0-2])
        (?: [-:/]? (?P<day>0[1-9]|[12]\d|3[01])
            (?: [T\ ] (?P<hour>[01]\d|2[0-3]) :? (?P<minute>[0-5]\d)
                (?: :? (?P<second>[0-5]\d (?:\.\d+)?) )?
                (?P<offset> Z | [-+]\d\d:?\d\d )?
    )?)?)?
    """,
    re.VERBOSE | re.ASCII,
)
_MIDNIGHT = re.compile(r"T00:00(:00(\.0+)?)?$")


class _Date(NamedTuple):
    """In XMP's form, with as many parts as are known.

    Attributes:
        clock: From `1975` to `1975-06-01T14:30:05.25`.
        offset: Such as `+02:00`, or empty.
    """

    clock: str
    offset: str

    @property
    def is_factory_setting(self) -> bool:
        """A clock that was never set starts at the first second of a year."""
        return self.clock[4:].startswith("-01-01T00:00:00")

    def refines(self, other: "_Date") -> bool:
        """Whether it says all that `other` does. Programs make midnight of a day without a time."""
        is_within = self.clock.startswith(_MIDNIGHT.sub("", other.clock))
        is_as_exact = len(self.clock) >= len(other.clock)
        return is_within and is_as_exact and other.offset in ("", self.offset)


def state_dates(document: Document, older: OlderStandards, corrections: list[Document]) -> None:
    """Give a new sidecar the dates of the photo's EXIF and IPTC.

    Args:
        document: The sidecar, with the XMP that it has taken over.
        corrections: Other sidecars of the photo, whose dates overrule the photo's own.
    """
    stated = {field: _stated(document, field) for field in _PROPERTIES}
    taken, digitized = _in_exif(older, _EXIF_TAKEN), _in_exif(older, _EXIF_DIGITIZED)
    in_iptc = _in_iptc(older)
    corrected = [_stated(other, field) for other in corrections for field in (_TAKEN, _CREATED)]

    wanted = dict(stated)
    wanted[_CREATED] = stated[_CREATED] or in_iptc
    wanted[_TAKEN] = next(filter(None, [*corrected, taken, stated[_TAKEN]]), None)
    if stated[_DIGITIZED] and digitized and not wanted[_TAKEN]:
        wanted[_DIGITIZED] = digitized  # Programs then take this one, and prefer EXIF's.

    # Where the photo's time zone follows only from its position, any date here would lose it.
    has_no_other_date = not (in_iptc or any(stated.values()))
    if has_no_other_date and older.has_position and not (taken and taken.offset):
        return

    known = list(filter(None, [taken, in_iptc, digitized, *stated.values()]))
    for field, date in wanted.items():
        if date is None:
            continue
        for other in known:
            if other.refines(date):
                date = other
        if date != stated[field]:
            document.state(field, [date.clock + date.offset])


def _stated(document: Document, field: Field) -> _Date | None:
    return _parsed("".join(document.texts(field)[:1]))


def _in_exif(older: OlderStandards, tags: tuple[int, int, int]) -> _Date | None:
    clock, fraction, offset = ("".join(older.exif(tag).entries) for tag in tags)
    date = _parsed(clock + (f".{fraction}" if fraction.isdecimal() else "") + offset)
    return None if date is None or date.is_factory_setting else date


def _in_iptc(older: OlderStandards) -> _Date | None:
    day, time = ("".join(older.iptc(dataset).entries[:1]) for dataset in (_IPTC_DAY, _IPTC_TIME))
    return _parsed(f"{day}T{time}")


def _parsed(text: str) -> _Date | None:
    found = _DATE.match(text.strip())
    if not found:
        return None
    clock = "-".join(filter(None, found.group("year", "month", "day")))
    if found["hour"]:
        clock += "T" + ":".join(filter(None, found.group("hour", "minute", "second")))
    offset = found["offset"] or ""
    if len(offset) == len("+0200"):
        offset = f"{offset[:3]}:{offset[3:]}"
    return _Date(clock, offset)
