"""YOLO's labels, one text file a photo. Its keywords are the classes of its objects."""

import os
import re
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from kintag.collection.contents import Entry, Findings
from kintag.collection.options import Options
from kintag.collection.yolo_splits import split_photos
from kintag.errors import InputError, KintagWarning, cause_of
from kintag.files.paths import absolute, is_file

_NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
_OBJECT = re.compile(r"\s*(\d{1,9})(?:\.0*)?(?:\s+[-+.\deE]+){4,}\s*")
_DESCRIBES_CLASSES = re.compile(rb"names|\bnc *:")
_YAML_BYTES = 1 << 20
_LEVELS_ABOVE = 2  # From images/train, up to the folder that has the YAML file.

Classes = dict[int, str]


def read(path: Path, options: Options) -> Findings:
    """Read the photos of every split that a data set's YAML file names."""
    settings = _settings(path, options)
    classes = _classes_in(settings)
    if classes is None and "nc" in settings:
        classes = _listed_classes(path.parent, options) or _numbered_classes(settings)
    if classes is None:
        raise InputError("is not a YOLO data set: it has neither names nor nc")
    found = Findings([], options.photo_folder or path.parent, {})
    for photo in split_photos(path, settings, options, found):
        _add(photo, _label_of(photo), classes, found, options)
    return found


def read_labels(photos: list[Path], files: list[Path], found: Findings, options: Options) -> None:
    """Add those of a folder's photos that have YOLO's labels."""

    @cache
    def classes_for(folder: Path) -> Classes | None:
        if classes := _classes_at(folder, options):
            return classes
        if folder in (folder.parent, highest):
            return None
        return classes_for(folder.parent)

    highest = absolute(found.folder)
    for _ in range(_LEVELS_ABOVE):
        highest = highest.parent
    has_names = any(file.name in _NAME_LISTS for file in files)
    if not has_names and "images" not in str(absolute(found.folder)):
        photos = [photo for photo in photos if "images" in str(photo)]  # No others have labels.
    is_numbered = False
    for photo in photos:
        label = _label_of(photo, beside=has_names)
        if label and _starts_with_an_object(label):
            classes = classes_for(absolute(label).parent)
            is_numbered |= classes is None
            _add(photo, label, classes, found, options)
    if is_numbered:
        message = "no data.yaml or classes.txt names YOLO's classes, so their numbers are the words"
        warnings.warn(f"{found.folder}: {message}", KintagWarning, stacklevel=5)


def _label_of(photo: Path, *, beside: bool = True) -> Path | None:
    """Under `labels` in place of the last `images`, or beside the photo as Darknet has it."""
    folder, name = os.path.split(absolute(photo))
    name = name.removesuffix(photo.suffix) + ".txt"
    above, images, below = f"{folder}{os.sep}".rpartition(f"{os.sep}images{os.sep}")
    label = f"{above}{os.sep}labels{os.sep}{below}{name}"
    if images and is_file(label):
        return Path(label)
    if beside and is_file(photo.with_name(name)):
        return photo.with_name(name)
    return None


def _starts_with_an_object(label: Path) -> bool:
    with label.open(encoding="utf-8-sig", errors="replace") as file:
        first_line = file.read(1 << 16).strip().partition("\n")[0]
    return _OBJECT.fullmatch(first_line) is not None


def _add(
    photo: Path, label: Path | None, classes: Classes | None, found: Findings, options: Options
) -> None:
    try:
        lines = []
        if label:
            lines = options.decoder.read(label).splitlines()
        found.entries.append(Entry(photo, list(_words(lines, classes))))
    except InputError as error:
        found.unreadable[photo] = f"{label}: {error}"


def _words(lines: list[str], classes: Classes | None) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        match = _OBJECT.fullmatch(line)
        if match is None:
            if line.strip():
                raise InputError(f"line {number} is not a class and its coordinates")
        elif classes is None:
            yield match[1]
        elif int(match[1]) in classes:
            yield classes[int(match[1])]
        else:
            raise InputError(f"line {number} has the class {match[1]}, which has no name")


def _classes_at(folder: Path, options: Options) -> Classes | None:
    numbered = None
    for file in sorted([*folder.glob("*.yaml"), *folder.glob("*.yml")]):
        if _DESCRIBES_CLASSES.search(file.read_bytes()):
            settings = _settings(file, options)
            if classes := _classes_in(settings):
                return classes
            if "train" in settings:  # A network's own YAML file has `nc` too.
                numbered = numbered or _numbered_classes(settings)
    return _listed_classes(folder, options) or numbered


def _listed_classes(folder: Path, options: Options) -> Classes | None:
    for file in filter(is_file, (folder / name for name in _NAME_LISTS)):
        return dict(enumerate(map(str.strip, options.decoder.read(file).strip().splitlines())))
    return None


def _numbered_classes(settings: dict[str, Any]) -> Classes | None:
    """The names that Ultralytics gives to classes of which it knows only the number."""
    count = str(settings.get("nc"))
    if not re.fullmatch("[0-9]{1,6}", count):
        return None
    return {number: f"class_{number}" for number in range(int(count))}


def _classes_in(settings: dict[str, Any]) -> Classes | None:
    names = settings.get("names")
    if isinstance(names, list):
        names = {str(number): name for number, name in enumerate(names)}
    if not isinstance(names, dict):
        return None
    classes = {}
    for number, name in names.items():
        if number.isdecimal() and isinstance(name, str):
            classes[int(number)] = name
    return classes or None


def _settings(file: Path, options: Options) -> dict[str, Any]:
    import yaml

    if file.stat().st_size > _YAML_BYTES:
        raise InputError(f"{file.name} is larger than the limit of {_YAML_BYTES >> 20} MiB")
    try:  # This loader makes only strings, so that the class `no` is no Boolean.
        settings = yaml.load(options.decoder.read(file), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{file.name} is not valid YAML: {cause_of(error)}") from error
    if not isinstance(settings, dict):
        return {}
    return settings
