"""A photo's *capture* is a row of three numbers: its time in hours, its latitude and its longitude.

Whatever is unknown is NaN.
"""

import numpy as np

from kintag.arrays import Doubles, Flags

HOURS = 0
"""The column of a capture that holds its time."""
POSITION = slice(1, 3)
"""The columns of a capture that hold its latitude and longitude."""


def unknown_captures(photos: int) -> Doubles:
    """Return the captures of this many photos that have neither a time nor a position."""
    return np.full((photos, 3), np.nan)


def has_position(captures: Doubles) -> Flags:
    """For each capture, return whether it has a position."""
    return np.asarray(~np.isnan(captures[:, POSITION.start]))
