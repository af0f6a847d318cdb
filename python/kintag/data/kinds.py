"""The kinds of word. A word's kind decides what evidence may give it."""

from enum import IntEnum


class Kind(IntEnum):
    """Model files hold these numbers."""

    SUBJECT = 0
    """Such as `dog`. Its text and its examples give it."""
    NAME = 1
    """Such as `Anna`. Its examples or its description give it, and never its spelling."""
    PLACE = 2
    """Such as `Paris`. A photo's position gives it."""
    TIME = 3
    """Such as `2019` or `Anna's wedding`. A photo's capture time gives it."""

    @property
    def label(self) -> str:
        """What users call it."""
        return self.name.lower()
