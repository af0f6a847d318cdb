"""The JSON file that Google Takeout puts beside each photo, with its time and position."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from kintag.files.paths import is_file

_LONGEST_STEM = 46  # Google cuts the name to this many characters, before any `(1)` and `.json`.
_MAX_JSON_SIZE = 1 << 20  # Real ones are about a kilobyte.
_DERIVED_NAME = re.compile(r"(?=[-(])(-edited)?(?P<number>\(\d+\))?(?P<suffix>\.\w+)$")
_MALFORMED = (LookupError, TypeError, ValueError, OverflowError)


class Takeout(NamedTuple):
    """What Google Photos showed for a photo.

    Attributes:
        time: In UTC and in the form of ISO 8601, or empty.
        positions: Latitudes and longitudes: the one shown, and then the one that was uploaded.
    """

    time: str = ""
    positions: Sequence[tuple[float, float]] = ()


def read_takeout(photo: str) -> Takeout:
    """What the file beside a photo says. One that is damaged, or another program's, is empty."""
    name = os.path.basename(photo)  # noqa: PTH119 - Path would double the cost of a photo with none
    folder = photo.removesuffix(name)
    for json_name in _json_names(name):
        if is_file(path := folder + json_name):
            with suppress(OSError, ValueError, RecursionError), Path(path).open("rb") as file:
                return _from_json(json.loads(file.read(_MAX_JSON_SIZE)))
    return Takeout()


def _json_names(photo_name: str) -> list[str]:
    """`a.jpg` has `a.jpg.supplemental-metadata.json` or, from before 2025, `a.jpg.json`.

    `a-edited.jpg` shares that file. A second photo of the name is `a(1).jpg`, with `a.jpg(1).json`.
    """
    originals = [(photo_name, "")]
    if parts := _DERIVED_NAME.search(photo_name):
        number = parts["number"] or ""
        suffix = parts["suffix"]
        originals.append((photo_name[: parts.start()] + suffix, number))
    names = []
    for original, number in originals:
        for stem in (f"{original}.supplemental-metadata", original):
            names.append(f"{stem[:_LONGEST_STEM]}{number}.json")
    return names


def _from_json(fields: Any) -> Takeout:
    time = ""
    positions = []
    with suppress(*_MALFORMED):
        seconds = int(fields["photoTakenTime"]["timestamp"])
        time = (datetime(1970, 1, 1) + timedelta(seconds=seconds)).isoformat()
    for key in ("geoData", "geoDataExif"):
        with suppress(*_MALFORMED):
            positions.append((float(fields[key]["latitude"]), float(fields[key]["longitude"])))
    return Takeout(time, positions)
