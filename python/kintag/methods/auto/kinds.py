"""What kind each word is taken for, before any example."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kintag.data.kinds import Kind


def presumed_kinds(words: Sequence[str]) -> NDArray[np.int8]:
    """By their top levels."""
    headings = {"places": Kind.PLACE, "people": Kind.NAME, "events": Kind.TIME, "years": Kind.TIME}
    tops = (word.partition("|")[0].lower() for word in words)
    return np.array([headings.get(top, Kind.SUBJECT) for top in tops], np.int8)
