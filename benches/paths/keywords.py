"""Writing keywords and taking them back, beside ExifTool.

ExifTool gets the whole folder in one call and the same word for every photo, which is its fastest
way. It changes one list and flushes nothing. kintag also fills `lr:hierarchicalSubject` and its
marks, reads each photo back, and waits until the copy is on the disk before it replaces the photo.
"""

import os
import shutil
import subprocess
from functools import cache

import kintag
from harness import data_folder
from kintag.output.writing import KeywordWriter
from paths import Race, row
from workload import corel_sample, kintag_command, new_folder

ADD_WORD = "-XMP-dc:Subject+=new"


def exiftool(*arguments):
    subprocess.run(["exiftool", "-q", "-q", *map(str, arguments)], check=True)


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


def embedding_race(source, write):
    originals, folder = keyworded_photos(source), new_folder()
    return Race(
        ours=lambda: write("embed", folder),
        theirs=lambda: exiftool(ADD_WORD, "-overwrite_original", folder),
        reset=lambda: fresh_copy(originals, folder),
    )


@row(
    "Embedding in JPEGs",
    peer="ExifTool",
    covers=["KeywordWriter.write_all"],
    sizes={"100 photos": 100, "1,000 photos": 1000, "6 camera photos": "camera"},
    floors={"1,000 photos": 1},
)
def embedding(source):
    return embedding_race(source, write_all)


@row(
    "Embedding in JPEGs, a call for each",
    peer="ExifTool, one call for all",
    covers=["KeywordWriter.write"],
    sizes={"1,000 photos": 1000},
)
def embedding_one_by_one(count):
    return embedding_race(count, write_one_by_one)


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
