"""When and where a photo was taken. This gathers the sources, and the core chooses among them."""

from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from kintag._core.photo import Metadata
from kintag.keywords import companions
from kintag.keywords.limits import METADATA_BYTES
from kintag.pixels.takeout import Takeout, read_takeout

Capture: TypeAlias = tuple[float, float, float]
"""The hour since 1970 by the camera's clock, the latitude and the longitude. NaN is for none.

The hour is a whole number, unless the date names only a month or a year. Then it is the middle of
that period plus half an hour.
"""


def capture_of(metadata: Metadata, path: str | None = None) -> Capture:
    """Read it from a photo's own metadata and, if it has a path, from the files beside it."""
    if path is None:
        sidecars = []
        takeout = Takeout()
    else:
        sidecars = _read_sidecars(Path(path))
        takeout = read_takeout(path)
    return metadata.capture(sidecars, takeout.time, takeout.positions)


def _read_sidecars(photo: Path) -> list[bytes]:
    """A sidecar that cannot be read gives nothing, as a damaged tag does."""
    packets = []
    with suppress(OSError):
        for sidecar, _ in companions.sidecars(photo):
            if sidecar.stat().st_size <= METADATA_BYTES:
                packets.append(sidecar.read_bytes())
    return packets
