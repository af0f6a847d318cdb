"""An exact record of what kintag may change in a photo's files, so that it can be put back."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from kintag.keywords.fields import Lists
from kintag.keywords.keyword_file import KeywordFile
from kintag.keywords.marks import Marks
from kintag.keywords.photo import PhotoKeywords


@dataclass(frozen=True)
class Snapshot:
    """A photo's sidecars and embedded keywords at one moment.

    Attributes:
        sidecars: The bytes of each sidecar that is the photo's alone.
        lists: The keywords inside the photo.
        derived_lists: The copies of those that Lightroom keeps.
        marks: The marks inside the photo.
        modified: The photo's modification time, in nanoseconds.
    """

    sidecars: dict[Path, bytes]
    lists: Lists
    derived_lists: Lists
    marks: Marks
    modified: int

    @classmethod
    def of(cls, found: PhotoKeywords) -> Self:
        """Record the files as they were read."""
        *sidecars, photo = found.parsed_files
        own = [sidecar for sidecar in sidecars if not sidecar.file.is_shared]
        contents = {sidecar.file.path: sidecar.packets[0] for sidecar in own}
        inside = photo.file
        return cls(contents, inside.lists, inside.derived_lists, inside.marks, inside.modified)

    def applied_to(self, photo: KeywordFile) -> KeywordFile:
        """The photo with the keywords, marks and date that it had."""
        return replace(
            photo,
            lists=self.lists,
            derived_lists=self.derived_lists,
            marks=self.marks,
            modified=self.modified,
        )
