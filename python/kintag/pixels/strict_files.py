"""Files that raise when read past their end, even if Pillow may load truncated images."""

import io

from kintag.pixels.refusals import CUT_SHORT, UnreadableError


class StrictBytes(io.BytesIO):
    """A file in memory.

    Attributes:
        allows_short_reads: Whether a read may get fewer bytes than it asked for, if it gets some.
    """

    allows_short_reads = False

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        if data and self.allows_short_reads:
            return data
        return _unless_short(data, size)


class StrictFile(io.BufferedReader):
    """A file on disk."""

    def read(self, size: int | None = -1, /) -> bytes:
        return _unless_short(super().read(size), size)


def _unless_short(data: bytes, size: int | None) -> bytes:
    if size is not None and len(data) < size:
        raise UnreadableError(CUT_SHORT)
    return data
