"""Finding the photos of the splits that a YOLO data set's YAML file names.

Ultralytics starts a split's path from `path`, and a relative `path` from the working folder or
its folder of data sets. Those are often another machine's, so a split that is not there is looked
for beside the YAML file, by the end of its path.
"""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kintag.collection.contents import Findings
from kintag.collection.locate import locate
from kintag.collection.options import Options
from kintag.collection.photos import find_photos
from kintag.errors import InputError, KintagWarning
from kintag.files.paths import absolute, is_file

_NULLS = ("", "~", "null", "Null", "NULL")  # The YAML file is loaded as strings.


def split_photos(
    file: Path, settings: dict[str, Any], options: Options, found: Findings
) -> list[Path]:
    """The photos of all splits. A split that is absent is noted in `found`, or else named."""
    splits = {
        "train": _paths(settings.get("train")),
        "val": _paths(settings.get("val", settings.get("validation"))),
        "test": _paths(settings.get("test")),
    }
    roots = _roots(file, settings, options)
    places = _places([path for paths in splits.values() for path in paths], roots, found.folder)
    photos: list[Path] = []
    for split, paths in splits.items():
        for path in paths:
            absent = f"the split {split} is not in {path}"
            if path in places:
                photos += _photos_at(places[path], roots, options)
            elif split == "train":
                raise InputError(f"{absent}; correct that path, or pass --photo-folder")
            elif split == "val":
                found.unreadable[roots[0] / path] = f"{absent}; correct that path in {file.name}"
            else:  # Roboflow names a test split even where it made none.
                warnings.warn(f"{file}: {absent}", KintagWarning, stacklevel=5)
    return photos


def _paths(value: Any) -> list[Path]:
    """A setting's one path or several, which may have been written on Windows."""
    if not isinstance(value, list):
        value = [value or ""]
    return [Path(text.replace("\\", "/")) for text in map(str, value) if text not in _NULLS]


def _roots(file: Path, settings: dict[str, Any], options: Options) -> list[Path]:
    """The folders that the splits' paths may start from, the likeliest first."""
    beside = file.parent
    roots = []
    if options.photo_folder:
        roots.append(options.photo_folder)
    for root in _paths(settings.get("path")):
        roots += [beside / root, beside / root.name, beside]
        # YOLOv5 keeps its YAML files in data/, and starts from the folder above that.
        roots += [root, "datasets" / root, absolute(beside).parent / root]
    return [*roots, beside]


def _places(paths: list[Path], roots: list[Path], folder: Path) -> dict[Path, Path]:
    """The folder or list of each split's path, if there is one."""
    places = {}
    for path in paths:
        if place := next(filter(os.path.exists, _as_written(path, roots)), None):
            places[path] = place
    for path in paths:
        if path in places:
            continue
        # The end of a lost split's path must not pass for another split.
        taken = set(map(absolute, places.values()))
        moved = (place for place in _by_ending(path, folder) if absolute(place) not in taken)
        if place := next(filter(os.path.exists, moved), None):
            places[path] = place
    return places


def _as_written(path: Path, roots: list[Path]) -> Iterator[Path]:
    for root in roots:
        yield root / path
        if path.parts[:1] == ("..",):  # Roboflow puts a needless ../ before each split.
            yield root.joinpath(*path.parts[1:])


def _by_ending(path: Path, folder: Path) -> Iterator[Path]:
    for start in range(1, len(path.parts)):
        if path.parts[start:] != ("images",):  # Every split has a folder of that name.
            yield folder.joinpath(*path.parts[start:])


def _photos_at(place: Path, roots: list[Path], options: Options) -> list[Path]:
    """The photos in a folder, or those that a file such as train.txt lists."""
    if not place.is_file():
        return list(find_photos(place))
    names = list(filter(None, map(str.strip, options.decoder.read(place).splitlines())))
    photos = locate(names, [place.parent, *roots, Path()], options.photo_folder).photos
    if names and not options.photo_folder and not any(map(is_file, photos)):
        # Darknet and CVAT start each path with data/, wherever the list is.
        photos = locate(names, [], place.parent).photos
    return photos
