"""One file's keywords, as a value."""

from dataclasses import dataclass, field
from pathlib import Path

from kintag.keywords.fields import Field, Lists
from kintag.keywords.marks import Marks


@dataclass(frozen=True, eq=False)
class Place:
    """The lists and marks in a photo, or in one of its sidecars.

    Attributes:
        modified: The file's date, in nanoseconds.
        is_shared: Whether it is a sidecar of another photo or a video as much as of this one.
        iptc_is_newer: Whether a photo's IPTC was edited after its XMP, as its digest shows.
        shadows: Lists that only repeat its keywords, and have no say in whose a word is.
    """

    path: Path
    lists: Lists
    marks: Marks
    modified: int
    is_photo: bool = False
    is_shared: bool = False
    iptc_is_newer: bool = False
    shadows: Lists = field(default_factory=dict)

    def values(self) -> dict[Field, list[str]]:
        """All that kintag may change in the file."""
        return {**self.lists, **self.shadows, **self.marks.values()}

    def original(self, lists: Lists) -> dict[Field, list[str]]:
        """Those of its lists that kintag did not make."""
        return {name: each for name, each in lists.items() if name.name not in self.marks.created}
