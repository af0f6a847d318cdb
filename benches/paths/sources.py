"""Finding photos, and reading each kind of collection beside its usual reader.

A peer gives each photo's path and words, and checks that the file exists.
"""

import json
import os
from functools import cache
from pathlib import Path

import numpy as np

import kintag
from harness import data_folder
from paths import Race, row
from workload import corel_photos, new_folder

SIZES = {"100 photos": 100, "10,000 photos": 10_000}
PHOTOS_PER_FOLDER = 100


def reading(what, peer, sizes=SIZES):
    return row(f"Reading {what}", peer=peer, covers=["read_collection", "Collection"], sizes=sizes)


@cache
def archive(count):
    """A folder of `count` photos, and the keywords of each by its relative name."""
    folder, corel = new_folder(), corel_photos()
    contents = corel.images[0].read_bytes()
    keywords = {}
    for number in range(count):
        name = f"images/{number // PHOTOS_PER_FOLDER:03}/{number:05}.jpg"
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents)
        keywords[name] = corel.keywords[number % len(corel)]
    return folder, keywords


def as_frame(keywords):
    import pandas as pd

    return pd.DataFrame({"file_name": list(keywords), "keywords": map(";".join, keywords.values())})


def existing(folder, names, keywords):
    photos = {folder / name: words for name, words in zip(names, keywords, strict=True)}
    return {photo: words for photo, words in photos.items() if photo.is_file()}


def table_race(count, suffix, write, read):
    folder, keywords = archive(count)
    table = folder / f"tagged{suffix}"
    write(as_frame(keywords), table)

    def theirs():
        frame = read(table)
        return existing(folder, frame["file_name"], frame["keywords"].str.split(";"))

    return Race(lambda: kintag.read_collection(table), theirs)


@row("Finding photos", peer="`Path.rglob`", covers=["find_photos"], sizes=SIZES)
def finding(count):
    folder = archive(count)[0] / "images"
    return Race(lambda: list(kintag.find_photos(folder)), lambda: sorted(folder.rglob("*.jpg")))


@reading("CSV", "pandas")
def csv_file(count):
    import pandas as pd

    return table_race(count, ".csv", lambda frame, to: frame.to_csv(to, index=False), pd.read_csv)


@reading("xlsx", "pandas")
def workbook(count):
    import pandas as pd

    return table_race(
        count, ".xlsx", lambda frame, to: frame.to_excel(to, index=False), pd.read_excel
    )


@reading("Parquet", "pandas")
def parquet_file(count):
    import pandas as pd

    return table_race(count, ".parquet", pd.DataFrame.to_parquet, pd.read_parquet)


@reading("JSONL", "pandas")
def jsonl_file(count):
    import pandas as pd

    return table_race(
        count,
        ".jsonl",
        lambda frame, to: frame.to_json(to, orient="records", lines=True),
        lambda table: pd.read_json(table, lines=True),
    )


@reading("a data frame", "pandas")
def data_frame(count):
    folder, keywords = archive(count)
    frame = as_frame(keywords)
    return Race(
        lambda: kintag.read_collection(frame, photo_folder=folder),
        lambda: existing(folder, frame["file_name"], frame["keywords"].str.split(";")),
    )


@reading("COCO", "Python's json")
def coco_file(count):
    folder, keywords = archive(count)
    numbers = {word: number for number, word in enumerate(corel_photos().words)}
    document = {
        "images": [{"id": image, "file_name": name} for image, name in enumerate(keywords)],
        "categories": [{"id": number, "name": word} for word, number in numbers.items()],
        "annotations": [
            {"image_id": image, "category_id": numbers[word], "bbox": [0, 0, 9, 9]}
            for image, words in enumerate(keywords.values())
            for word in words
        ],
    }
    path = folder / "instances.json"
    path.write_text(json.dumps(document))

    def theirs():
        read = json.loads(path.read_bytes())
        names = {category["id"]: category["name"] for category in read["categories"]}
        words = {image["id"]: [] for image in read["images"]}
        for box in read["annotations"]:
            words[box["image_id"]].append(names[box["category_id"]])
        return existing(folder, [image["file_name"] for image in read["images"]], words.values())

    return Race(lambda: kintag.read_collection(path), theirs)


def linked_photos(count, subfolder):
    """A new folder whose `subfolder` has the archive's photos, and each one's keywords."""
    (source, keywords), folder = archive(count), new_folder()
    (folder / subfolder).mkdir()
    photos = {}
    for name, words in keywords.items():
        photo = folder / subfolder / Path(name).name
        os.link(source / name, photo)
        photos[photo] = words
    return folder, photos


LABEL_FILES = {"100 photos": 100, "2,000 photos": 2000}


@reading("Pascal VOC", "Python's ElementTree", LABEL_FILES)
def voc_folder(count):
    from xml.etree import ElementTree

    folder, photos = linked_photos(count, "JPEGImages")
    (folder / "Annotations").mkdir()
    for photo, words in photos.items():
        objects = "".join(f"<object><name>{word}</name></object>" for word in words)
        document = f"<annotation><filename>{photo.name}</filename>{objects}</annotation>"
        (folder / "Annotations" / f"{photo.stem}.xml").write_text(document)

    def theirs():
        trees = [ElementTree.parse(path) for path in sorted(folder.rglob("*.xml"))]
        words = [[name.text for name in tree.findall("object/name")] for tree in trees]
        return existing(folder / "JPEGImages", [tree.findtext("filename") for tree in trees], words)

    return Race(lambda: kintag.read_collection(folder), theirs)


@reading("YOLO", "a loop over the label files", LABEL_FILES)
def yolo_folder(count):
    folder, photos = linked_photos(count, "images")
    (folder / "labels").mkdir()
    classes = corel_photos().words
    (folder / "classes.txt").write_text("\n".join(classes))
    for photo, words in photos.items():
        boxes = "".join(f"{classes.index(word)} 0.5 0.5 0.2 0.2\n" for word in words)
        (folder / "labels" / f"{photo.stem}.txt").write_text(boxes)

    def theirs():
        names, found = (folder / "classes.txt").read_text().splitlines(), {}
        for photo in sorted((folder / "images").rglob("*.jpg")):
            boxes = (folder / "labels" / f"{photo.stem}.txt").read_text().splitlines()
            found[photo] = [names[int(box.split()[0])] for box in boxes]
        return found

    return Race(lambda: kintag.read_collection(folder), theirs)


@reading("a folder for each class", "`Path.rglob`")
def class_folders(count):
    folder = archive(count)[0] / "images"
    return Race(
        lambda: kintag.read_collection(folder, class_folders=True),
        lambda: {photo: [photo.parent.name] for photo in sorted(folder.rglob("*.jpg"))},
    )


@reading("ARFF", "SciPy", {"100 rows": 100, "5,000 rows": 5000})
def arff_file(count):
    from scipy.io import arff

    vectors = np.load(data_folder() / "corel5k" / "dinov2-small.npy")[:count, :100]
    labels = vectors[:, :10] > 0
    header = ["@relation 'photos: -C 10'"]
    header += [f"@attribute word{number} {{0,1}}" for number in range(10)]
    header += [f"@attribute feature{number} numeric" for number in range(100)]
    path = new_folder() / "photos.arff"
    table = np.hstack([labels, vectors])
    np.savetxt(path, table, "%g", ",", header="\n".join([*header, "@data"]), comments="")
    return Race(lambda: kintag.read_collection(path), lambda: arff.loadarff(path))


@reading(".npz", "NumPy", {"100 rows": 100, "5,000 rows": 5000})
def npz_file(count):
    vectors = np.load(data_folder() / "corel5k" / "siglip-base.npy")[:count].astype(np.float32)
    path = new_folder() / "photos.npz"
    words = np.array(corel_photos().words)
    np.savez(path, X=vectors, Y=vectors[:, : len(words)] > vectors.std() * 2, words=words)

    def theirs():
        with np.load(path) as arrays:
            names = arrays["words"]
            return arrays["X"], [names[flags].tolist() for flags in arrays["Y"]]

    return Race(lambda: kintag.read_collection(path), theirs)
