"""Pascal VOC annotations, one XML file a photo. Its keywords are the classes of its objects."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from kintag.collection.contents import Entry, Findings
from kintag.collection.locate import locate
from kintag.collection.markup import parse_xml
from kintag.collection.options import Options
from kintag.errors import InputError
from kintag.files.paths import absolute, is_file


class _VocFile(NamedTuple):
    """One XML file: its name less the suffix, the photo that it names, and its objects."""

    stem: str
    photo_name: str
    words: list[str]


def read(path: Path, options: Options) -> Findings:
    """Read a single annotation."""
    if not is_annotation(path):
        raise InputError("is not a VOC annotation; for a Mulan data set, give its .arff file")
    return read_all([path], path.parent, options)


def is_annotation(path: Path) -> bool:
    """Whether an XML file is VOC's, and not one of the many that cameras leave."""
    try:
        with path.open("rb") as file:
            return b"<annotation" in file.read(1024).replace(b"\0", b"")
    except OSError:
        return False


def read_all(files: Iterable[Path], top: Path, options: Options) -> Findings:
    """Read the annotations under the folder `top`."""
    found = Findings([], top, {})
    by_folder = defaultdict(list)
    for file in files:
        try:
            root = parse_xml(file)
        except InputError as error:
            found.unreadable[file] = str(error)
            continue
        words = [name.text or "" for name in root.iterfind("object/name")]
        stated = (root.findtext("filename") or "").strip() or file.stem
        by_folder[file.parent].append(_VocFile(file.stem, stated, words))

    for folder, annotations in by_folder.items():
        stems = [annotation.stem for annotation in annotations]
        names = [annotation.photo_name for annotation in annotations]
        folders = [folder, absolute(folder).parent]
        photos = locate(stems + names, folders, options.photo_folder).photos
        by_stem = photos[: len(stems)]
        by_name = photos[len(stems) :]
        for annotation, namesake, named in zip(annotations, by_stem, by_name, strict=True):
            # Renaming a pair of files leaves the name inside stale, so the file's own is first.
            if is_file(namesake):
                found.entries.append(Entry(namesake, annotation.words))
            else:
                found.entries.append(Entry(named, annotation.words))
    return found
