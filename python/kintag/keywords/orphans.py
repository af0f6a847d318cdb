"""Sidecars and captions that hold kintag's marks, and whose photo is gone."""

from pathlib import Path

from kintag.files.paths import is_file
from kintag.files.suffixes import PHOTO_SUFFIXES
from kintag.keywords import companions
from kintag.keywords.caption import MARKS_ENDING, marks_path
from kintag.keywords.marks import NAMESPACE


def is_orphan(file: Path) -> bool:
    """Whether a file is a marked sidecar, or a caption's marks, that no photo leads to."""
    if file.name.lower().endswith(f".txt{MARKS_ENDING}"):
        return is_file(file) and not companions.has_photo(caption_of(file))
    is_sidecar = file.suffix.lower() == ".xmp" and is_file(file)
    return is_sidecar and not companions.has_photo(file) and _has_marks(file)


def left_by(photo: Path) -> list[Path]:
    """The orphans that are named after a photo."""
    files = [*companions.named_sidecars(photo), marks_path(companions.caption(photo))]
    return list(filter(is_orphan, files))


def mistaken_for(photo: Path) -> list[Path]:
    """The marked sidecars that are named after a photo, and say that they are no photo's."""
    marked = filter(_has_marks, companions.named_sidecars(photo))
    return [file for file in marked if companions.named_suffix(file) not in {None, *PHOTO_SUFFIXES}]


def caption_of(marks: Path) -> Path:
    """The caption that a file of marks belongs to."""
    return companions.as_on_disk(marks.with_name(marks.name[: -len(MARKS_ENDING)]))


def _has_marks(sidecar: Path) -> bool:
    """Look for marks without parsing, so that a broken file of another kind is no failure."""
    return companions.contains(sidecar, NAMESPACE.encode())
