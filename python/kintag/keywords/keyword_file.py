"""One file's keywords, as a value."""

from dataclasses import dataclass, field
from pathlib import Path

from kintag.keywords.fields import Field, Lists
from kintag.keywords.marks import Marks


@dataclass(frozen=True, eq=False)
class KeywordFile:
    """The lists and marks in a photo, or in one of its sidecars.

    Attributes:
        modified: The file's date, in nanoseconds.
        is_shared: Whether it is a sidecar of another photo or a video as much as of this one.
        iptc_is_newer: Whether a photo's IPTC was edited after its XMP, as its digest shows.
        derived_lists: Lists that a program derives from its keywords. Nothing is learned from them.
    """

    path: Path
    lists: Lists
    marks: Marks
    modified: int
    is_photo: bool = False
    is_shared: bool = False
    iptc_is_newer: bool = False
    derived_lists: Lists = field(default_factory=dict)

    def values(self) -> dict[Field, list[str]]:
        """All that kintag may change in the file."""
        return {**self.lists, **self.derived_lists, **self.marks.values()}

    def preexisting(self, lists: Lists) -> dict[Field, list[str]]:
        """The lists that the file had before kintag wrote to it."""
        return {name: each for name, each in lists.items() if name.name not in self.marks.created}
