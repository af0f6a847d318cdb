"""COCO annotations. A photo's keywords are the classes of its objects."""

from pathlib import Path
from typing import Any

from kintag.collection.contents import Entry, Findings
from kintag.collection.locate import locate
from kintag.collection.options import Options
from kintag.collection.records import as_text
from kintag.errors import InputError
from kintag.files.paths import absolute


def read(document: dict[str, Any], path: Path, options: Options) -> Findings:
    """The photos of a parsed COCO file that lies at `path`."""
    try:
        names = _by_id(document["images"], "file_name")
        classes = _by_id(document["categories"], "name")
        words: dict[str, list[str]] = {image: [] for image in names}
        for annotation in document.get("annotations", []):
            image = _known(annotation["image_id"], names, "image")
            for thing in annotation.get("segments_info", [annotation]):
                words[image].append(classes[_known(thing["category_id"], classes, "category")])
    except KeyError as error:
        raise InputError(f"is not a COCO file of objects: it lacks {error}") from error
    except (TypeError, AttributeError) as error:
        raise InputError(f"is not a COCO file of objects: {error}") from error

    # The published layout has annotations/instances_val2017.json beside val2017/.
    split = path.stem.rpartition("_")[2]
    above = absolute(path).parent.parent
    folders = [path.parent, path.parent / split, above / split, above / "images" / split, above]
    photos, folder = locate(list(names.values()), folders, options.photo_folder)
    return Findings(list(map(Entry, photos, words.values())), folder, {})


def _by_id(records: list[dict[str, Any]], field: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for record in records:
        value = as_text(record[field])
        if not value.strip():
            raise InputError(f"the entry with the id {record['id']} has an empty {field}")
        if values.setdefault(str(record["id"]), value) != value:
            raise InputError(f"the id {record['id']} is given twice, once to {value!r}")
    return values


def _known(number: object, records: dict[str, str], kind: str) -> str:
    if str(number) not in records:
        raise InputError(f"an annotation refers to the {kind} {number}, which is not listed")
    return str(number)
