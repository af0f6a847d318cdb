"""What an annotator says about a photo."""

import os
from dataclasses import dataclass, field
from typing import Any, NamedTuple

_SHOWN = 8


@dataclass(frozen=True, repr=False)
class Annotation:
    """The keywords of one photo, or why it has none.

    Attributes:
        image: The image as it was given.
        keywords: Best first.
        scores: For each keyword, the estimated chance that it is right.
        error: None, or why the photo could not be read.
        zero_shot: Those keywords that came from their text alone, with no tagged example.

    Examples:
        >>> [annotation] = kintag.Annotator.load("my.kintag").annotate(["new.jpg"], allow=["sand"])
        >>> annotation.to_dict()
        {'file_name': 'new.jpg', 'keywords': ['sand'], 'scores': [...]}
    """

    image: Any
    keywords: list[str] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    error: str | None = None
    zero_shot: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        pairs = list(zip(self.keywords, self.scores, strict=True))
        words = [f"{word} {score:.2f}" for word, score in pairs[:_SHOWN]]
        words += [f"and {len(pairs) - _SHOWN} more"] * (len(pairs) > _SHOWN)
        said = f"error: {self.error}" if self.error else ", ".join(words) or "no keywords"
        return f"<Annotation of {self._file_name or type(self.image).__name__}: {said}>"

    def to_dict(self) -> dict[str, Any]:
        """The record of `annotate --format jsonl`. Its `file_name` is None but for a path."""
        record: dict[str, Any] = {"file_name": self._file_name}
        if self.error is not None:
            return record | {"error": self.error}
        record |= {"keywords": list(self.keywords), "scores": list(map(float, self.scores))}
        return record | ({"zero_shot": list(self.zero_shot)} if self.zero_shot else {})

    @property
    def _file_name(self) -> str | None:
        return os.fsdecode(self.image) if isinstance(self.image, str | os.PathLike) else None


class Vote(NamedTuple):
    """One training photo's part in a word's raw score, or that of `(text)` or `(all photos)`.

    Examples:
        >>> votes = kintag.Annotator.load("my.kintag").explain("new.jpg")["sand"]
        >>> votes[-1]
        Vote(id='photos/...jpg', distance=..., weight=...)
    """

    id: str
    distance: float
    weight: float
