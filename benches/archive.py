"""Reading and writing keywords in one large folder, beside ExifTool.

    python benches/archive.py [PHOTOS]

Every photo is a copy of one Corel5k photo with three embedded keywords. Times are CPU time,
child processes included, so that waiting for the disk does not count.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from PIL import Image

from harness import data_folder, print_setting, print_table
from kintag.collection import find_photos, read_collection
from kintag.output.writing import KeywordWriter

SMALL = 1000
FEW = 100
ROUNDS = 7


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def milliseconds_each(photos: int, run: Callable[[], object]) -> float:
    start = cpu_seconds()
    run()
    return 1000 * (cpu_seconds() - start) / photos


def in_turns(
    photos: int, ours: Callable[[], object], theirs: Callable[[], object]
) -> tuple[float, float]:
    """The median time of each of two jobs that change nothing, and so can be repeated."""
    rounds = [
        (milliseconds_each(photos, ours), milliseconds_each(photos, theirs)) for _ in range(ROUNDS)
    ]
    our_times, their_times = zip(*rounds, strict=True)
    return median(our_times), median(their_times)


def exiftool(*arguments: str | Path) -> None:
    subprocess.run(["exiftool", "-q", "-q", *arguments], check=True, stdout=subprocess.DEVNULL)


def fill(folder: Path, photo: Path, count: int) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for number in range(count):
        shutil.copyfile(photo, folder / f"{number}{photo.suffix}")
    return folder


def write(target: str, folder: Path) -> None:
    with KeywordWriter(target) as writer:
        for photo in find_photos(folder):
            if not writer.write(photo, ["new"]).words:
                sys.exit(f"nothing was written for {photo}")


def rows(scratch: Path, large: int) -> Iterator[tuple[object, ...]]:
    jpeg, png, folder = scratch / "photo.jpg", scratch / "photo.png", scratch / "photos"
    source = next(find_photos(data_folder() / "corel5k"))
    shutil.copyfile(source, jpeg)
    with Image.open(source) as image:
        image.save(png)
    exiftool("-sep", ",", "-XMP-dc:Subject=sky,sea,sand", "-overwrite_original", jpeg, png)
    lists = ("-Subject", "-HierarchicalSubject", "-TagsList", "-Keywords", "-XPKeywords")
    add = "-XMP-dc:Subject+=new"
    read = partial(read_collection, folder)
    read_by_peer = partial(exiftool, "-fast", "-json", *lists, "-ext", ".jpg", folder)
    fill(folder, jpeg, SMALL)
    kintag, peer = in_turns(SMALL, read, read_by_peer)
    yield "Read keywords", f"{SMALL:,}", kintag, peer, f"{peer / kintag:.2f}"
    write("xmp", folder)
    kintag, peer = in_turns(SMALL, read, partial(read_by_peer, "-ext", ".xmp"))
    yield "Read keywords, with sidecars", f"{SMALL:,}", kintag, peer, f"{peer / kintag:.2f}"

    fill(folder, jpeg, large)
    yield "Read keywords", f"{large:,}", milliseconds_each(large, read), "", ""
    writing = partial(write, "xmp", folder)
    yield "Write sidecars", f"{large:,}", milliseconds_each(large, writing), "", ""

    fill(folder, png, FEW)
    kintag = milliseconds_each(FEW, partial(write, "embed", folder))
    fill(folder, png, FEW)
    peer = milliseconds_each(FEW, partial(exiftool, add, "-overwrite_original", folder))
    yield "Embed in PNG, through ExifTool", f"{FEW:,}", kintag, peer, f"{peer / kintag:.2f}"


def main() -> None:
    print_setting("lxml")
    large = int(sys.argv[1]) if len(sys.argv) > 1 else 30_000
    header = ["Job", "Photos", "kintag, ms a photo", "ExifTool, ms a photo", "Ratio"]
    with tempfile.TemporaryDirectory() as scratch:
        print_table(header, rows(Path(scratch), large))


if __name__ == "__main__":
    main()
