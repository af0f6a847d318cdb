"""When photos were taken, as spans of days, and how to write and read such spans."""

import calendar
import re
from datetime import date
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Doubles, Flags

_ISO_DATE = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?")
_WRITTEN_DATE = re.compile(r"(?:(\d\d?) )?(?P<month>[a-z]{3,}) (\d{4})")
_MONTHS = {
    name.lower(): number
    for names in (calendar.month_name, calendar.month_abbr)
    for number, name in enumerate(names)
}
# A date that names only a year has been put at its middle, on 2 July. A month's middle is later.
_EARLIEST_MIDDLE_OF_A_MONTH = np.timedelta64(10, "D")


class Period(NamedTuple):
    """From one day to another, both included."""

    first: date
    last: date

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Read `2019`, `2019-05`, `May 2019`, `3 May 2019` or `2018..2019-05`, or return None."""
        start, _, end = text.partition("..")
        first = _year_month_or_day(start)
        last = _year_month_or_day(end or start)
        if first is None or last is None:
            return None
        return cls(first.first, last.last)

    def __str__(self) -> str:
        """Return the shortest form: `2019`, `May 2019`, `3 May 2019`, or a range of days."""
        first, last = self
        if self == _whole(first.year):
            return str(first.year)
        if self == _whole(first.year, first.month):
            return f"{first:%B %Y}"
        end = f"{last.day} {last:%B %Y}"
        if first == last:
            return end
        if first.year != last.year:
            return f"{first.day} {first:%B %Y} \N{EN DASH} {end}"
        if first.month != last.month:
            return f"{first.day} {first:%B} \N{EN DASH} {end}"
        return f"{first.day}\N{EN DASH}{end}"


class PhotoDates(NamedTuple):
    """Each photo's first and last possible day, or NaT. They differ for a scan dated `1975`."""

    first: NDArray[np.datetime64]
    last: NDArray[np.datetime64]

    @classmethod
    def of(cls, hours: Doubles) -> Self:
        """Convert the hours of `Capture`s."""
        first = np.full(len(hours), "NaT", "datetime64[D]")
        is_dated = ~np.isnan(hours)
        first[is_dated] = np.floor(hours[is_dated] / 24).astype(np.int64).astype("datetime64[D]")
        last = first.copy()

        vague = np.flatnonzero(hours % 1 > 0)
        middles = first[vague]
        is_year = middles - middles.astype("datetime64[M]") < _EARLIEST_MIDDLE_OF_A_MONTH
        for photos, unit in ((vague[is_year], "datetime64[Y]"), (vague[~is_year], "datetime64[M]")):
            start = first[photos].astype(unit)
            first[photos] = start
            last[photos] = (start + 1).astype("datetime64[D]") - 1
        return cls(first, last)

    @property
    def is_dated(self) -> Flags:
        """For each photo, whether it has a date."""
        return np.asarray(~np.isnat(self.first))

    def period_of(self, photo: int) -> Period | None:
        """Return when a photo was taken, or None if it has no date."""
        if np.isnat(self.first[photo]):
            return None
        return Period(self.first[photo].item(), self.last[photo].item())

    def within(self, period: Period) -> Flags:
        """For each photo, return whether it was surely taken in a period."""
        first = np.datetime64(period.first)
        last = np.datetime64(period.last)
        return np.asarray((self.first >= first) & (self.last <= last))

    def months(self) -> list[str]:
        """Return the months that have photos, ascending, as `2019-05`."""
        days = np.unique(self.first[self.is_dated])
        return [str(month) for month in np.unique(days.astype("datetime64[M]"))]


def _year_month_or_day(text: str) -> Period | None:
    text = " ".join(text.lower().split())
    iso = _ISO_DATE.fullmatch(text)
    written = _WRITTEN_DATE.fullmatch(text)
    if iso:
        year, month, day = iso.groups()
    elif written and written["month"] in _MONTHS:
        day, month_name, year = written.groups()
        month = _MONTHS[month_name]
    else:
        return None
    try:
        return _whole(*(int(part) for part in (year, month, day) if part is not None))
    except ValueError:  # There is no such month or day.
        return None


def _whole(year: int, month: int | None = None, day: int | None = None) -> Period:
    if month is None:
        return Period(date(year, 1, 1), date(year, 12, 31))
    if day is None:
        _, days = calendar.monthrange(year, month)
        return Period(date(year, month, 1), date(year, month, days))
    return Period(date(year, month, day), date(year, month, day))
