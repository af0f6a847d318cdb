"""The results that an annotator returns for a photo."""

import os
from dataclasses import dataclass, field
from typing import Any, NamedTuple

_KEYWORDS_IN_REPR = 8


@dataclass(frozen=True, repr=False)
class Annotation:
    """The keywords of one photo, or why it has none.

    Attributes:
        image: The image as it was given.
        keywords: The keywords, best first.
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
        name = self._file_name or type(self.image).__name__
        if self.error:
            return f"<Annotation of {name}: error: {self.error}>"
        pairs = list(zip(self.keywords, self.scores, strict=True))
        words = [f"{word} {score:.2f}" for word, score in pairs[:_KEYWORDS_IN_REPR]]
        if len(pairs) > _KEYWORDS_IN_REPR:
            words.append(f"and {len(pairs) - _KEYWORDS_IN_REPR} more")
        return f"<Annotation of {name}: {', '.join(words) or 'no keywords'}>"

    def to_dict(self) -> dict[str, Any]:
        """Return the record that `annotate --format jsonl` prints.

        Its `file_name` is None unless the image was given as a path.
        """
        record: dict[str, Any] = {"file_name": self._file_name}
        if self.error is not None:
            return record | {"error": self.error}
        record["keywords"] = list(self.keywords)
        record["scores"] = [float(score) for score in self.scores]
        if self.zero_shot:
            record["zero_shot"] = list(self.zero_shot)
        return record

    @property
    def _file_name(self) -> str | None:
        if isinstance(self.image, str | os.PathLike):
            return os.fsdecode(self.image)
        return None


class Vote(NamedTuple):
    """One term of a word's raw score.

    Attributes:
        id: A training photo's id, or `(text)`, `(all photos)` or `(time or place)`.
        distance: The distance to that training photo.
        weight: How much it adds to the score.

    Examples:
        >>> votes = kintag.Annotator.load("my.kintag").explain("new.jpg")["sand"]
        >>> votes[-1]
        Vote(id='photos/...jpg', distance=..., weight=...)
    """

    id: str
    distance: float
    weight: float
