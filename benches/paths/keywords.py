"""Reading keywords, writing them and taking them back, beside ExifTool.

ExifTool gets the whole folder in one call and the same word for every photo, which is its fastest
way. It changes one list and flushes nothing. kintag also fills `lr:hierarchicalSubject` and its
marks, reads each photo back, and waits until the copy is on the disk before it replaces the photo.
"""

import os
import shutil
import subprocess
from functools import cache

from PIL import Image

import kintag
from harness import data_folder
from kintag.collection import existing_keywords
from kintag.output.writing import KeywordWriter
from paths import Race, row
from workload import corel_sample, kintag_command, new_folder

ADD_WORD = "-XMP-dc:Subject+=new"
READ_LISTS = ("-fast", "-json", "-Subject", "-HierarchicalSubject", "-TagsList", "-Keywords")


def exiftool(*arguments):
    command = ["exiftool", "-q", "-q", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


@cache
def keyworded_photos(source):
    """A folder of the "camera" JPEGs, or of so many of Corel5k's, with three keywords in each."""
    if source == "camera":
        photos = list(kintag.find_photos(data_folder() / "camera"))
    else:
        photos, _ = corel_sample(source)
    folder = new_folder()
    for number, photo in enumerate(photos):
        shutil.copyfile(photo, folder / f"{number}.jpg")
    exiftool("-sep", ",", "-XMP-dc:Subject=sky,sea,sand", "-overwrite_original", folder)
    return folder


def fresh_copy(originals, folder):
    shutil.rmtree(folder)
    shutil.copytree(originals, folder)
    if hasattr(os, "sync"):
        os.sync()  # Or the first flush would pay for the copying.


def write_all(target, folder):
    with KeywordWriter(target) as writer:
        for change in writer.write_all((photo, ["new"]) for photo in kintag.find_photos(folder)):
            assert change.words == ["new"], change.problems


def write_one_by_one(target, folder):
    with KeywordWriter(target) as writer:
        for photo in kintag.find_photos(folder):
            assert writer.write(photo, ["new"]).words == ["new"]


def embedding_race(originals, write):
    folder = new_folder()
    return Race(
        ours=lambda: write("embed", folder),
        theirs=lambda: exiftool(ADD_WORD, "-overwrite_original", folder),
        reset=lambda: fresh_copy(originals, folder),
    )


@row(
    "Reading embedded keywords",
    peer="ExifTool",
    covers=["read_collection"],
    sizes={"100 photos": 100, "1,000 photos": 1000},
)
def reading(count):
    folder = keyworded_photos(count)
    return Race(lambda: kintag.read_collection(folder), lambda: exiftool(*READ_LISTS, folder))


@row(
    "Reading keywords with sidecars, a call for each",
    peer="ExifTool, one call for all",
    covers=["collection.existing_keywords"],
    sizes={"100 photos": 100, "1,000 photos": 1000},
)
def reading_sidecars(count):
    folder = new_folder()
    fresh_copy(keyworded_photos(count), folder)
    write_all("xmp", folder)
    return Race(
        ours=lambda: [existing_keywords(photo) for photo in kintag.find_photos(folder)],
        theirs=lambda: exiftool(*READ_LISTS, folder),
    )


@row(
    "Embedding in PNGs",
    peer="ExifTool",
    covers=["KeywordWriter.write_all"],
    sizes={"100 photos": 100},
)
def embedding_in_pngs(count):
    """kintag hands these to ExifTool itself."""
    originals = new_folder()
    for photo in kintag.find_photos(keyworded_photos(count)):
        with Image.open(photo) as image:
            image.save(originals / f"{photo.stem}.png")
    return embedding_race(originals, write_all)


@row(
    "Embedding in JPEGs",
    peer="ExifTool",
    covers=["KeywordWriter.write_all"],
    sizes={"100 photos": 100, "1,000 photos": 1000, "6 camera photos": "camera"},
    floors={"1,000 photos": 1},
)
def embedding(source):
    return embedding_race(keyworded_photos(source), write_all)


@row(
    "Embedding in JPEGs, a call for each",
    peer="ExifTool, one call for all",
    covers=["KeywordWriter.write"],
    sizes={"1,000 photos": 1000},
)
def embedding_one_by_one(count):
    return embedding_race(keyworded_photos(count), write_one_by_one)


@row(
    "Writing sidecars",
    peer="ExifTool",
    covers=["KeywordWriter.write_all"],
    sizes={"100 photos": 100, "1,000 photos": 1000},
)
def sidecars(count):
    originals, folder = keyworded_photos(count), new_folder()
    return Race(
        ours=lambda: write_all("xmp", folder),
        theirs=lambda: exiftool(ADD_WORD, "-ext", "jpg", "-o", "%d%f.xmp", folder),
        reset=lambda: fresh_copy(originals, folder),
    )


@row(
    "`kintag undo` of embedded words",
    peer="ExifTool",
    covers=["kintag undo"],
    sizes={"100 photos": 100, "1,000 photos": 1000},
)
def undoing(count):
    written, folder = new_folder(), new_folder()
    fresh_copy(keyworded_photos(count), written)
    write_all("embed", written)
    lists = ("XMP-dc:Subject", "XMP-lr:HierarchicalSubject")
    return Race(
        ours=kintag_command("undo", folder),
        theirs=lambda: exiftool(*(f"-{it}-=new" for it in lists), "-overwrite_original", folder),
        reset=lambda: fresh_copy(written, folder),
    )
